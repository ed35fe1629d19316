/* The interrupts of a stretch of time, cut into pieces so that each instant of a CPU has its innermost one.
 */
#pragma once

#include "analysis/why/history.h"

struct td_interrupt {
	int64_t cpu, ts, end;
	int64_t utid; // the thread that it interrupted, or that ran it
	enum td_span_kind kind;
	const char *name;
};

typedef TD_VEC(struct td_interrupt) td_interrupts;

/** Whether the trace has any hard interrupts to read. */
bool td_history_has_interrupts(const struct td_history *history);

/**
 * Select the whole interrupts of one @kind, in time order: all that overlap @from to @to.
 * *@rows is the history's, or NULL if the trace has none of the kind.
 */
struct td_error *td_interrupts_select(struct td_history *history, enum td_span_kind kind, int64_t from,
				      int64_t to, sqlite3_stmt **rows);
/** Read one of those rows. @self_dur, which leaves out what interrupted it, may be NULL. */
struct td_error *td_interrupt_read(struct td_history *history, sqlite3_stmt *row, enum td_span_kind kind,
				   struct td_interrupt *interrupt, int64_t *self_dur);

/** Fill the empty @pieces with those that overlap @from to @to, by CPU and then by time. */
struct td_error *td_interrupts_read(struct td_history *history, int64_t from, int64_t to,
				    td_interrupts *pieces);

/** A time in which the thread @holder, which may be TD_UNKNOWN, had a CPU. */
struct td_stretch {
	int64_t cpu, holder, from, to;
};

/** The one of @pieces that took time from @stretch next after @last, or first if that is NULL; or NULL. */
const struct td_interrupt *td_interrupts_next(const td_interrupts *pieces, const struct td_stretch *stretch,
					      const struct td_interrupt *last);
