/*
 * Samples of the timerlat tracer. Each period has one from the timer's interrupt and one from the thread,
 * and both give the time since the timer was due.
 */
#pragma once

#include "model/database/selection.h"
#include "model/history.h"

struct td_timerlat_row {
	int64_t due, ts, cpu; // TD_UNKNOWN if there is no such sample
	int64_t utid;
	bool from_interrupt;
};

typedef struct td_error *td_timerlat_visitor(void *context, const struct td_timerlat_row *sample);

/**
 * Visit the threads' samples. A trace that a late interrupt stopped ends with that interrupt's sample, since
 * the thread's never came; it is visited too, with the utid of the tracer's thread.
 */
struct td_error *td_timerlat_visit(struct td_history *history, const struct td_scope *scope,
				   td_timerlat_visitor *visit, void *context);
/** If @wait led to a sample, set when its timer was due. */
struct td_error *td_timerlat_date(struct td_history *history, struct td_wait *wait);
/** The last sample that an interrupt took on @cpu between @from and @to. Its utid is whom it interrupted. */
struct td_error *td_timerlat_of_interrupt(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					  struct td_timerlat_row *sample);
