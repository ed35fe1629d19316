/* Interrupts, and the pieces of time in which each was the innermost one on its CPU. */
#pragma once

#include "model/history.h"

struct td_interrupt {
	int64_t cpu, ts, end;
	int64_t utid; // the thread that it interrupted, or that ran it
	int64_t self_dur; // of the whole interrupt, without what interrupted it
	enum td_span_kind kind;
	const char *name;
};

typedef TD_VEC(struct td_interrupt) td_interrupts;

typedef struct td_error *td_interrupt_visitor(void *context, const struct td_interrupt *interrupt);

/** Visit the whole interrupts that overlap @from to @to: one kind after another, each in time order. */
struct td_error *td_interrupts_visit(struct td_history *history, int64_t from, int64_t to,
				     td_interrupt_visitor *visit, void *context);

/** Fill the empty @pieces with those that overlap @from to @to, by CPU and then by time. @cpu may be
 * TD_UNKNOWN, for all. */
struct td_error *td_interrupts_read(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				    td_interrupts *pieces);

/** Likewise, from some @whole ones, which are reordered. */
struct td_error *td_interrupts_cut(td_interrupts *whole, td_interrupts *pieces);

/** A time in which the thread @holder, which may be TD_UNKNOWN, had a CPU. */
struct td_stretch {
	int64_t cpu, holder, from, to;
};

/** The one of @pieces that took time from @stretch next after @last, or first if that is NULL; or NULL. */
const struct td_interrupt *td_interrupts_next(const td_interrupts *pieces, const struct td_stretch *stretch,
					      const struct td_interrupt *last);
