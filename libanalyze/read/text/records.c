/* An entry of a CPU's spool is a struct spooled_event, then each struct spooled_value and its bytes. */
#include "read/dat/clock.h"
#include "read/text/text.h"

/* A locator that lies outside any record. */
#define NO_STRING UINT32_MAX

struct spooled_event {
	int64_t ts; // for a gap, its count
	int32_t pid;
	int16_t type; // for a gap, its kind with the bits inverted
	uint16_t width;
	uint64_t rank; // the lines are in the order of the nanoseconds that they do not print
};

struct __attribute__((packed)) spooled_value {
	int64_t number;
	uint16_t column, size;
};

struct text_stream {
	struct td_stream stream;
	const struct td_text_trace *text;
	const struct td_text_cpu *cpu;
	struct td_spool_position position;
	struct td_buf record;
};

static void append_string(struct td_buf *entry, struct td_chars text)
{
	struct td_chars array = text;
	size_t start = entry->size;
	for (uint8_t byte; td_chars_start(text, "ARRAY[") && td_take_array_byte(&array, &byte);)
		td_buf_putc(entry, (char)byte);
	if (entry->size > start && td_chars_are(array, "]"))
		return;
	td_buf_truncate(entry, start);
	td_buf_add(entry, text.at, td_chars_size(text));
}

static struct td_error *append_value(struct td_text_trace *text, struct td_text_type *type,
				     struct td_printed value, size_t *column)
{
	if (value.style == TD_AS_FUNCTION && !value.is_number) {
		TD_TRY(td_placeholder_of(&text->placeholders, value.text, (uint64_t *)&value.number));
		value.is_number = true;
	}
	TD_TRY(td_text_type_note(&text->types, type, &value, column));
	struct spooled_value spooled = { value.number, (*column)++ };
	if (value.is_hidden)
		return NULL;

	struct td_buf *entry = &text->entry;
	size_t start = entry->size;
	td_buf_add(entry, &spooled, sizeof(spooled));
	if (value.style == TD_AS_FRAMES)
		TD_TRY(td_placeholders_of_stack(&text->placeholders, value.text, entry));
	else if (value.style == TD_AS_TEXT || value.style == TD_AS_COMM)
		append_string(entry, value.text);
	else if (value.style == TD_AS_UNKNOWN || value.style == TD_AS_HEX) // its column may yet be text
		td_buf_add(entry, value.text.at, td_chars_size(value.text));
	TD_TRY(td_buf_check(entry));
	spooled.size = entry->size - start - sizeof(spooled);
	memcpy(entry->data + start, &spooled, sizeof(spooled));
	return NULL;
}

static struct td_printed common_value(const char *name, int32_t number)
{
	return (struct td_printed){ td_chars_of(name), .style = TD_AS_UNSIGNED, .is_number = true,
				    .number = number };
}

static struct td_error *add_entry(struct td_text_trace *text, struct td_text_cpu *cpu,
				  struct spooled_event event, size_t size)
{
	event.rank = text->source.size;
	text->source.size += sizeof(event) + size;
	return td_spool_add(&cpu->spool, &event, sizeof(event), td_buf_text(&text->entry), size);
}

struct td_error *td_text_add_event(struct td_text_trace *text, struct td_text_cpu *cpu,
				   const struct td_head *head, const struct td_body *body, size_t width)
{
	struct td_text_type *type;
	TD_TRY(td_text_types_note(&text->types, body, &type));
	cpu->lacks_pids |= head->pid == TD_UNTOLD;
	td_buf_truncate(&text->entry, 0);
	size_t column = 0;
	if (head->flags != TD_UNTOLD) {
		TD_TRY(append_value(text, type, common_value(TD_FLAGS_FIELD, head->flags), &column));
		if (head->preempt_count != TD_UNTOLD)
			TD_TRY(append_value(text, type,
					    common_value(TD_PREEMPT_COUNT_FIELD, head->preempt_count),
					    &column));
	}
	for (size_t i = 0; i < body->count; i++)
		TD_TRY(append_value(text, type, body->values[i], &column));
	text->trace->info.buffers.at[cpu->buffer].is_empty = false;
	return add_entry(text, cpu, (struct spooled_event){ head->ts, head->pid, (int16_t)type->id, width },
			 text->entry.size);
}

struct td_error *td_text_add_gap(struct td_text_trace *text, struct td_text_cpu *cpu, enum td_gap_kind kind,
				 int64_t count)
{
	cpu->starts_with_gap |= kind == TD_GAP_DROPPED && td_spool_is_empty(&cpu->spool);
	return add_entry(text, cpu, (struct spooled_event){ count, .type = (int16_t)~kind }, 0);
}

struct td_error *td_text_add_holes(struct td_text_trace *text, struct td_text_cpu *cpu)
{
	static const enum td_gap_kind kinds[] = {
		[TD_HOLE_UNREAD] = TD_GAP_DAMAGED, [TD_HOLE_PAUSE] = TD_GAP_DROPPED
	};
	for (size_t hole = 0; hole < td_countof(kinds); hole++) {
		if (cpu->holes[hole] != text->holes[hole])
			TD_TRY(td_text_add_gap(text, cpu, kinds[hole], TD_UNKNOWN));
		cpu->holes[hole] = text->holes[hole];
	}
	return NULL;
}

static void put_value(struct text_stream *self, const struct td_text_column *column,
		      struct spooled_value value, const uint8_t *bytes)
{
	if (!column->field)
		return;
	struct td_buf *record = &self->record;
	char *slot = record->data + column->field->offset;
	slot[-1] = true;
	if (column->field->class == TD_CLASS_NUMBER) {
		int64_t number = column->style == TD_AS_STATE && value.number & TD_STATE_NOTED
					 ? td_state_settle(&self->text->states, value.number)
					 : value.number;
		memcpy(slot, &number, sizeof(number));
		return;
	}
	uint32_t locator = (uint32_t)value.size << 16 | record->size;
	memcpy(slot, &locator, sizeof(locator));
	td_buf_add(record, bytes, value.size);
}

_Static_assert(TD_SLOTS_START + TD_MAX_FIELDS * TD_SLOT_SIZE + TD_MAX_LINE <= UINT16_MAX,
	       "a locator must reach every string");

static struct td_error *make_record(struct text_stream *self, struct spooled_event event,
				    struct td_bytes values)
{
	const struct td_text_type *type = self->text->types.by_id.at[event.type];
	struct td_buf *bytes = &self->record;
	td_buf_truncate(bytes, 0);
	// With room for the strings now, a slot stays where it is.
	if (!td_buf_reserve(bytes, type->fixed_size + values.size))
		return td_error_nomem();
	memset(bytes->data, 0, bytes->size = type->fixed_size);
	td_vec_each(column, &type->columns)
		if (column->field && column->field->is_optional && column->field->class != TD_CLASS_NUMBER)
			memcpy(bytes->data + column->field->offset, &(uint32_t){ NO_STRING },
			       sizeof(uint32_t));
	struct spooled_value value;
	for (size_t at = 0; at < values.size; at += sizeof(value) + value.size) {
		memcpy(&value, values.data + at, sizeof(value));
		put_value(self, &type->columns.at[value.column], value, values.data + at + sizeof(value));
	}

	struct td_record *record = &self->stream.record;
	record->type = type->settled;
	record->pid = event.pid < 0 ? self->cpu->first_pid : event.pid;
	const struct td_text_thread *thread =
		self->text->has_idle_pids ? td_map_get(&self->text->threads, record->pid) : NULL;
	if (thread && thread->is_idle)
		record->pid = 0;
	memcpy(bytes->data, &record->pid, sizeof(record->pid));
	record->data = (const uint8_t *)bytes->data;
	record->size = bytes->size;
	const struct td_trace *trace = self->text->trace;
	bool converts = trace->options.clock_hz && self->text->clocks[record->buffer] == TD_TEXT_TICKS;
	record->ts = converts
			     ? td_clock_convert(&(struct td_clock){ 0 }, 0, trace->options.clock_hz, event.ts)
			     : event.ts;
	return NULL;
}

static struct td_error *next_record(struct td_stream *stream)
{
	struct text_stream *self = (struct text_stream *)stream;
	if (!stream->done && (self->text->was_overwritten || self->cpu->lacks_start) &&
	    !self->cpu->starts_with_gap)
		td_stream_add_gap(stream, TD_GAP_OVERWRITTEN, TD_UNKNOWN);
	for (;;) {
		struct spooled_event event;
		struct td_bytes values;
		TD_TRY(td_spool_read(&self->cpu->spool, &self->position, &event, sizeof(event), &values.data,
				     &values.size));
		if (!values.data) {
			stream->record.type = NULL;
			return NULL;
		}
		stream->position = stream->done;
		stream->rank = event.rank;
		stream->done += sizeof(event) + values.size;
		if (event.type < 0)
			td_stream_add_gap(stream, ~event.type, event.ts);
		else if (event.width && event.width == self->text->doubts.cut_width)
			td_stream_add_gap(stream, TD_GAP_DAMAGED, TD_UNKNOWN);
		else
			return make_record(self, event, values);
	}
}

static void close_stream(struct td_stream *stream)
{
	struct text_stream *self = (struct text_stream *)stream;
	td_drop_spool_position(&self->position);
	td_buf_free(&self->record);
	free(self);
}

struct td_error *td_text_open_stream(struct td_trace_source *source, size_t index, struct td_stream **stream)
{
	static const struct td_stream_ops ops = { .next = next_record, .close = close_stream };
	const struct td_text_trace *text = (struct td_text_trace *)source;
	const struct td_text_cpu *cpu = text->streams.at[index];
	struct text_stream *self = TD_NEED(malloc(sizeof(*self)));
	*self = (struct text_stream){
		.stream = { &ops, .record = { .cpu = cpu->cpu, .buffer = cpu->buffer } },
		.text = text,
		.cpu = cpu,
	};
	*stream = &self->stream;
	return NULL;
}
