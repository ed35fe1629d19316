/* A sample of latency, explained in a few words. */
#pragma once

#include "analysis/delay/delay.h"
#include "analysis/latency/latency.h"

/** Set *@cause to what took most of @sample, kept in @arena; or leave it, if the trace cannot tell. */
struct td_error *td_sample_cause(struct td_history *history, const struct td_latency_kind *kind,
				 const struct td_sample *sample, struct td_arena *arena, const char **cause);
