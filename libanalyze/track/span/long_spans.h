/* td_long_span. Its rows come in no order that the loader could use, so they are sorted here. */
#pragma once

#include "store/bulk/sorter.h"
#include "track/span/span.h"

/** All zeros is empty. */
struct td_long_span_list {
	struct td_scratch scratch;
	struct td_sorter *sorter;
};

struct td_error *td_long_spans_add(struct td_long_span_list *list, const struct td_open_span *span,
				   int64_t end);
struct td_error *td_long_spans_write(struct td_long_span_list *list, struct td_loader *loader);
void td_long_spans_free(struct td_long_span_list *list);
