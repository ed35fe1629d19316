#include "track/span/writer.h"

#include "format/limits.h"
#include "model/database/quick_sink.h"
#include "model/span_kinds.h"

_Static_assert(TD_MAX_CPUS <= UINT16_MAX && TD_MAX_BUFFERS <= UINT16_MAX,
	       "a posted span must hold any of them");

TD_ENCODER struct td_error *td_write_spans(struct td_quick_sink *sink, const void *rows, size_t count)
{
	for (const struct td_posted_span *span = rows; count--; span++) {
		const struct td_value *kind = &td_span_kinds[span->kind].name;
		struct td_row_writer row = td_quick_sink_start(sink, td_sized_text(kind->text, kind->size));
		td_row_put_integer(&row, span->ts);
		td_row_put_integer(&row, span->id);
		td_row_put(&row, td_integer_if_known(span->dur));
		td_row_put(&row, td_integer_if_known(span->self_dur));
		td_quick_sink_put_text(sink, &row, td_string_value(span->name));
		td_row_put(&row, td_id_value(span->utid));
		td_row_put_integer(&row, span->cpu);
		td_row_put_integer(&row, span->depth);
		td_row_put(&row, td_integer_if_known(span->value));
		td_row_put(&row, td_quality_value(span->quality));
		td_row_put_integer(&row, span->buffer);
		TD_TRY(td_quick_sink_end(sink, row, (struct td_key){ { span->ts, span->id } }));
	}
	return NULL;
}
