#include "import/event_table.h"

#include "base/text.h"

#include <inttypes.h>

static const struct td_anomaly field_outside_record = {
	"field_outside_record",
	"Fields that do not lie within their record, and are NULL",
};

static inline struct td_value number_value(const struct td_field *field, const struct td_record *record)
{
	if (td_unlikely(!td_field_has_number(field, record)))
		return td_null();
	return td_integer(td_field_element(field, record->data + field->offset));
}

static struct td_value built_text(const struct td_buf *text)
{
	return td_sized_text(td_buf_text(text), text->size);
}

static struct td_value string_value(struct td_bytes string, bool drop_newline, struct td_buf *text)
{
	if (!string.data)
		return td_null();
	string.size -= drop_newline && string.size && string.data[string.size - 1] == '\n';
	if (td_likely(td_text_is_plain(string.data, string.size)))
		return td_sized_text((const char *)string.data, string.size);
	td_text_store(text, string.data, string.size);
	return built_text(text);
}

static struct td_value message_value(const struct td_trace *trace, const struct td_record *record,
				     struct td_buf *text)
{
	td_scoped(buf) struct td_buf raw = { 0 };
	td_record_message(trace, record, &raw);
	td_text_store(text, raw.data, raw.size - (raw.size && raw.data[raw.size - 1] == '\n'));
	text->failed |= raw.failed;
	return built_text(text);
}

/* Unsigned 64-bit elements keep their bits, as columns do: JSON's readers would round larger numbers. */
static struct td_value array_value(const struct td_event_column *column, struct td_bytes bytes,
				   struct td_buf *text)
{
	const struct td_field *field = &column->field;
	td_buf_putc(text, '[');
	for (size_t at = 0; bytes.size - at >= field->element_size; at += field->element_size) {
		if (column->encoding == TD_ENCODING_ARRAY) {
			td_buf_printf(text, "%s%" PRId64, at ? "," : "",
				      td_field_element(field, bytes.data + at));
			continue;
		}
		uint64_t bits = td_load(bytes.data + at, field->element_size, field->big_endian);
		for (; bits; bits &= bits - 1)
			td_buf_printf(text, "%s%zu", text->size > 1 ? "," : "",
				      8 * at + __builtin_ctzll(bits));
	}
	td_buf_putc(text, ']');
	return built_text(text);
}

static struct td_value other_value(const struct td_event_column *column, const struct td_event *event,
				   const struct td_trace *trace, struct td_buf *text)
{
	const struct td_record *record = &event->record;
	td_buf_truncate(text, 0);
	if (column->encoding == TD_ENCODING_STRING || column->encoding == TD_ENCODING_LINE)
		return string_value(td_field_string(&column->field, record),
				    column->encoding == TD_ENCODING_LINE, text);
	if (column->encoding == TD_ENCODING_STACK)
		return event->stack_id ? td_integer(event->stack_id) : td_null();
	if (column->encoding == TD_ENCODING_MESSAGE)
		return message_value(trace, record, text);
	struct td_bytes bytes = td_field_bytes(&column->field, record);
	if (!bytes.data)
		return td_null();
	return column->encoding == TD_ENCODING_BYTES ? td_blob(bytes.data, bytes.size)
						     : array_value(column, bytes, text);
}

static struct td_error *append_any(struct td_event_table *table, const struct td_event *event,
				   const struct td_trace *trace, struct td_stats *stats)
{
	const struct td_record *record = &event->record;
	const struct td_event_type *type = table->type;
	struct td_value *value = table->row;
	*value++ = td_integer(record->ts);
	*value++ = td_integer(event->eid);
	*value++ = td_integer(record->buffer);
	*value++ = td_integer(event->utid);
	*value++ = type->lacks_cpu ? td_null() : td_integer(record->cpu);
	*value++ = td_integer(record->pid);
	*value++ = event->comm ? td_sized_text(event->comm->text, event->comm->size) : td_null();
	*value++ = type->flags ? number_value(type->flags, record) : td_null();
	*value++ = type->preempt_count ? number_value(type->preempt_count, record) : td_null();
	const struct td_event_column *columns = table->columns.at;
	for (size_t i = 0, count = table->columns.count; i < count; i++, value++) {
		if (td_likely(columns[i].encoding == TD_ENCODING_NUMBER)) {
			*value = number_value(&columns[i].field, record);
		} else {
			*value = other_value(&columns[i], event, trace, &table->texts[i]);
			TD_TRY(td_buf_check(&table->texts[i]));
		}
		if (td_unlikely(value->type == TD_NULL) && columns[i].encoding != TD_ENCODING_STACK &&
		    !columns[i].field.is_optional)
			td_stats_add(stats, &field_outside_record, 1);
	}
	return td_sink_append(table->sink, table->row, value - table->row);
}

struct td_error *td_event_table_append(struct td_event_table *table, const struct td_event *event,
				       const struct td_trace *trace, struct td_stats *stats)
{
	for (; event; event = event->next_of_type) {
		if (table->quick)
			TD_TRY(td_quick_rows_append(table->quick, &event));
		if (!event)
			break;
		TD_TRY(append_any(table, event, trace, stats));
	}
	return NULL;
}
