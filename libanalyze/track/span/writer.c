#include "track/span/writer.h"

#include "format/limits.h"
#include "model/span_kinds.h"
#include "store/bulk/row_writer.h"
#include "store/bulk/table.h"

enum {
	COLUMNS = 12,
};

_Static_assert(TD_MAX_CPUS <= UINT16_MAX && TD_MAX_BUFFERS <= UINT16_MAX,
	       "a posted span must hold any of them");

static struct td_error *append_any(struct td_sink *sink, const struct td_posted_span *span)
{
	return td_sink_append(sink, TD_ROW(td_span_kinds[span->kind].name, td_integer(span->ts),
					   td_integer(span->id), td_integer_if_known(span->dur),
					   td_integer_if_known(span->self_dur), td_string_value(span->name),
					   td_id_value(span->utid), td_integer(span->cpu),
					   td_integer(span->depth), td_integer_if_known(span->value),
					   td_quality_value(span->quality), td_integer(span->buffer)));
}

static inline void put_if_known(struct td_row_writer *row, int64_t integer)
{
	if (integer == TD_UNKNOWN)
		td_row_put_null(row);
	else
		td_row_put_integer(row, integer);
}

/* The same row as append_any() makes, in half the time. A trace can have a span for every other event. */
static struct td_error *append_short(struct td_bulk_table *table, const struct td_posted_span *span,
				     uint8_t *space)
{
	const struct td_value *kind = &td_span_kinds[span->kind].name;
	struct td_row_writer row = td_row_start(space, COLUMNS);
	td_row_put_bytes(&row, TD_SERIAL_TEXT, kind->text, kind->size);
	td_row_put_integer(&row, span->ts);
	td_row_put_integer(&row, span->id);
	put_if_known(&row, span->dur);
	put_if_known(&row, span->self_dur);
	td_row_put_bytes(&row, TD_SERIAL_TEXT, span->name->text, span->name->size);
	td_row_put_integer(&row, span->utid);
	td_row_put_integer(&row, span->cpu);
	td_row_put_integer(&row, span->depth);
	put_if_known(&row, span->value);
	td_row_put_bytes(&row, TD_SERIAL_TEXT, "exact", strlen("exact"));
	td_row_put_integer(&row, span->buffer);
	return td_bulk_table_add(table, kind, &(struct td_key){ { span->ts, span->id } },
				 (struct td_row){ space, row.body - space });
}

struct td_error *td_write_spans(struct td_sink *sink, const void *rows, size_t count)
{
	struct td_bulk_table *table = td_sink_bulk_table(sink);
	uint8_t space[TD_SHORT_ROW_SPACE];
	for (const struct td_posted_span *span = rows; count--; span++) {
		bool is_usual = span->quality == TD_EXACT && span->utid && span->name &&
				span->name->size <= TD_SHORT_BYTES;
		TD_TRY(table && is_usual ? append_short(table, span, space) : append_any(sink, span));
	}
	return NULL;
}
