/* A thread's open spans of one tracker, outermost first. It is that tracker's slot in the thread. */
#pragma once

#include "track/span/span.h"

typedef TD_VEC(struct td_open_span) td_nest;

/** The hooks of a tracker whose thread slot is a td_nest. */
#define TD_NEST_HOOKS \
	.thread_size = sizeof(td_nest), .thread_end = td_nest_thread_end, .thread_free = td_nest_free

/** NULL if none is open. */
static inline struct td_open_span *td_nest_top(const td_nest *nest)
{
	return nest->count ? &nest->at[nest->count - 1] : NULL;
}

/** How many spans are open up to and including the innermost with @key; 0 if none has it. */
size_t td_nest_find(const td_nest *nest, uint64_t key);

/** Open a span within the innermost. */
struct td_error *td_nest_push(struct td_tracker *tracker, const struct td_visit *visit,
			      enum td_span_kind kind, const struct td_string *name, uint64_t key);
/** Abandon all but the outer @count spans. */
struct td_error *td_nest_unwind(struct td_tracker *tracker, td_nest *nest, size_t count);
/** Abandon the spans whose end may have been lost by now. */
struct td_error *td_nest_unwind_cut(struct td_tracker *tracker, const struct td_visit *visit);
/** Close the span at the depth @count, from 1, and abandon those within it. 0 closes none. */
struct td_error *td_nest_pop(struct td_tracker *tracker, size_t count, const struct td_span_end *end);

struct td_error *td_nest_thread_end(struct td_tracker *tracker, struct td_thread *thread);
void td_nest_free(void *slot);
