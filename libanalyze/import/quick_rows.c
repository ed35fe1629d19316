#include "import/quick_rows.h"

#include "import/event_table.h"
#include "store/bulk/row_writer.h"
#include "store/bulk/table.h"

/* One column. A number is ((bits >> shift & mask) ^ sign) - sign, whatever its width and sign. */
struct step {
	uint64_t mask, sign;
	uint32_t offset, shift;
	const struct td_field *string; // NULL for a number
	const struct step *numbers_end; // the next string after this step, or else the step of zeros
};

enum {
	CONTEXT_COLUMNS = TD_LEADING_COLUMNS - 2, // all but ts and eid
};

struct td_quick_plan {
	struct td_strand *rows;
	bool big_endian;
	uint64_t least_size; // of a record that holds every number
	size_t column_count, step_count;
	struct step steps[]; // the flags, the preemption count, the event's own columns, and one of zeros
};

static bool add_step(struct td_quick_plan *plan, const struct td_field *field,
		     enum td_column_encoding encoding)
{
	struct step *step = &plan->steps[plan->step_count++];
	if (!field || encoding != TD_ENCODING_NUMBER || field->class != TD_CLASS_NUMBER ||
	    field->is_optional) {
		*step = (struct step){ .string = field };
		return encoding == TD_ENCODING_STRING;
	}
	uint64_t top_bit = UINT64_C(1) << (8 * field->value_size - 1);
	*step = (struct step){
		.mask = top_bit | (top_bit - 1),
		.sign = field->is_signed ? top_bit : 0,
		.offset = field->offset,
		.shift = field->big_endian ? 64 - 8 * field->element_size : 0,
	};
	plan->big_endian = field->big_endian;
	plan->least_size = td_max(plan->least_size, (uint64_t)field->offset + field->element_size);
	return true;
}

struct td_error *td_quick_plan_new(const struct td_event_table *table, struct td_quick_plan **plan)
{
	td_scoped(free) struct td_quick_plan *made =
		TD_NEED(calloc(1, sizeof(*made) + (3 + table->columns.count) * sizeof(struct step)));
	struct td_bulk_table *bulk = td_sink_bulk_table(table->sink);
	made->rows = bulk ? td_bulk_table_strand(bulk) : NULL;
	made->column_count = TD_LEADING_COLUMNS + table->columns.count;
	bool suits = made->rows && !table->type->lacks_cpu && made->column_count <= TD_SHORT_ROW_VALUES &&
		     add_step(made, table->type->flags, TD_ENCODING_NUMBER) &&
		     add_step(made, table->type->preempt_count, TD_ENCODING_NUMBER);
	td_vec_each(column, &table->columns)
		suits = suits && add_step(made, &column->field, column->encoding);
	const struct step *end = made->steps + made->step_count;
	for (size_t i = made->step_count; i--;) {
		struct step *step = &made->steps[i];
		step->numbers_end = end;
		end = step->string ? step : end;
	}
	*plan = suits ? td_take(made) : NULL;
	return NULL;
}

/* The top bit of the first byte of @word that is NUL, a backslash or not ASCII, and maybe of later ones. */
static inline uint64_t special_bytes(uint64_t word)
{
	const uint64_t ones = UINT64_MAX / 255;
	return ((word - ones) | ((word ^ ones * '\\') - ones) | word) & ones * 0x80;
}

static inline bool put_string(struct td_row_writer *row, const struct td_field *field,
			      const struct td_record *record)
{
	struct td_bytes room = td_field_bytes(field, record);
	size_t size = 0;
	for (size_t most = td_min(room.size, (size_t)TD_SHORT_BYTES - 1); size < most;
	     size += sizeof(uint64_t)) {
		memcpy(row->body + size, room.data + size, sizeof(uint64_t));
		uint64_t special = special_bytes(td_load(room.data + size, sizeof(uint64_t), false));
		if (special) {
			size += __builtin_ctzll(special) / 8;
			break;
		}
	}
	if (size >= room.size)
		size = room.size;
	else if (room.data[size])
		return false;
	*row->type++ = TD_SERIAL_TEXT + 2 * size;
	row->body += size;
	return room.data;
}

static inline int64_t number_at(const struct step *step, const uint8_t *data, bool big_endian)
{
	uint64_t bits =
		td_load(data + step->offset, sizeof(bits), big_endian) >> (big_endian ? step->shift : 0);
	return (int64_t)(((bits & step->mask) ^ step->sign) - step->sign);
}

/* The columns buffer_id to common_preempt_count, which the next event of a type mostly repeats. */
struct context {
	const struct td_event *event; // that had them
	int64_t flags, preempt_count;
	const uint8_t *types, *bytes; // in its row
	size_t size;
};

static inline bool is_by_same_thread(const struct td_event *a, const struct td_event *b)
{
	return a->utid == b->utid && a->comm == b->comm && a->record.pid == b->record.pid &&
	       a->record.cpu == b->record.cpu && a->record.buffer == b->record.buffer;
}

__attribute__((always_inline)) static inline bool put_context(struct td_row_writer *row,
							      const struct step *steps,
							      const struct td_event *event,
							      struct context *last, bool big_endian)
{
	const struct td_record *record = &event->record;
	int64_t flags = number_at(&steps[0], record->data, big_endian);
	int64_t preempt_count = number_at(&steps[1], record->data, big_endian);
	if (last->event && is_by_same_thread(event, last->event) && flags == last->flags &&
	    preempt_count == last->preempt_count) {
		memcpy(row->type, last->types, CONTEXT_COLUMNS);
		td_copy_short(row->body, last->bytes, last->size);
		*row = (struct td_row_writer){ row->type + CONTEXT_COLUMNS, row->body + last->size };
		return true;
	}
	if (td_unlikely(!event->comm || event->comm->size > TD_SHORT_BYTES))
		return false;
	*last = (struct context){ event, flags, preempt_count, row->type, row->body };
	td_row_put_integer(row, record->buffer);
	td_row_put_integer(row, event->utid);
	td_row_put_integer(row, record->cpu);
	td_row_put_integer(row, record->pid);
	td_row_put_bytes(row, TD_SERIAL_TEXT, event->comm->text, event->comm->size);
	td_row_put_integer(row, flags);
	td_row_put_integer(row, preempt_count);
	last->size = row->body - last->bytes;
	return true;
}

/* Gives the row's size, or 0. */
__attribute__((always_inline)) static inline size_t encode(const struct td_quick_plan *plan,
							   const struct td_event *event, uint8_t *space,
							   struct context *last, bool big_endian)
{
	const struct td_record *record = &event->record;
	struct td_row_writer row = td_row_start(space, plan->column_count);
	td_row_put_integer(&row, record->ts);
	td_row_put_integer(&row, event->eid);
	if (td_unlikely(record->size < plan->least_size) ||
	    !put_context(&row, plan->steps, event, last, big_endian))
		return 0;
	const uint8_t *data = record->data;
	for (const struct step *step = &plan->steps[1];;) {
		for (const struct step *end = step++->numbers_end; step < end; step++)
			td_row_put_signed(&row, number_at(step, data, big_endian));
		if (!step->string)
			return row.body - space;
		if (!put_string(&row, step->string, record))
			return 0;
	}
}

static inline struct td_key key_of(const struct td_event *event)
{
	return (struct td_key){ { event->record.ts, event->eid } };
}

/* Inlined for each byte order, so that the loops do not ask. */
__attribute__((always_inline)) static inline struct td_error *
append(const struct td_quick_plan *plan, const struct td_event **event, bool big_endian)
{
	struct td_strand *rows = plan->rows;
	struct context last = { 0 };
	const struct td_event *at = *event;
	for (; at; at = at->next_of_type) {
		uint8_t *space = td_chain_space(&rows->leaves);
		size_t size = encode(plan, at, space, &last, big_endian);
		if (td_likely(td_strand_keep(rows, key_of(at), size)))
			continue;
		if (!size || !td_strand_admits(rows, key_of(at)))
			break;
		TD_TRY(td_strand_append(rows, key_of(at), (struct td_row){ space, size }));
		last.event = NULL; // its row has moved
	}
	*event = at;
	return NULL;
}

TD_ENCODER struct td_error *td_quick_rows_append(const struct td_quick_plan *plan,
						 const struct td_event **event)
{
	return plan->big_endian ? append(plan, event, true) : append(plan, event, false);
}
