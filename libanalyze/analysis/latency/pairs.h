/* Samples between any two events: each end is matched with the latest start that has its key. */
#pragma once

#include "model/samples/samples.h"

/** The kind that runs from the side @start to the side @end, which must outlast it. It checks their syntax.
 */
struct td_error *td_pair_kind(const char *name, const char *start, const char *end,
			      struct td_latency_kind *kind);
