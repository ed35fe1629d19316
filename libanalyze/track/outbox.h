/*
 * Encoding and sorting rows costs more than deriving them. A tracker with many rows therefore posts each as a
 * plain struct, and another thread writes them while the tracker goes on.
 */
#pragma once

#include "base/workers.h"
#include "track/tracking.h"

struct td_quick_sink;

/** Append @count structs at @rows to @sink. It may read only them, and text that lasts. */
typedef struct td_error *td_row_writer_fn(struct td_quick_sink *sink, const void *rows, size_t count);

struct td_outbox {
	struct td_sink *sink;
	size_t row_size;
	td_row_writer_fn *write;
	struct td_buf rows; // posted since the last td_tracking_collect()
};

/** Room for one more row; NULL when out of memory. */
static inline void *td_outbox_post(struct td_outbox *outbox)
{
	struct td_buf *rows = &outbox->rows;
	if (td_unlikely(rows->capacity - rows->size <= outbox->row_size) &&
	    !td_buf_reserve(rows, outbox->row_size))
		return NULL;
	td_claim_ahead(rows->data + rows->size);
	rows->size += outbox->row_size;
	return rows->data + rows->size - outbox->row_size;
}
