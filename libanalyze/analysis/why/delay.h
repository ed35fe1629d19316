/*
 * Finding the delays that are worth explaining.
 *
 *	td_scoped(history) struct td_history *history = NULL;
 *	TD_TRY(td_history_open(db, &history));
 *	td_scoped(vec) td_delays delays = { 0 };
 *	TD_TRY(td_delays_worst(history, &(struct td_delay_query){ .scope = &scope, .count = 3 }, &delays));
 *	td_vec_each(delay, &delays) {
 *		td_scoped(explanation) struct td_explanation explanation = { 0 };
 *		TD_TRY(td_explain(history, delay, &explanation));
 *	}
 */
#pragma once

#include "base/times.h"
#include "store/selection.h"

enum {
	TD_LONGEST_CHAIN = 64, // of wakers
};

/** Reads what threads and CPUs were doing. One serves any number of delays; close it before its database. */
struct td_history;

struct td_error *td_history_open(struct td_db *db, struct td_history **history);
/** NULL is fine. */
void td_history_close(struct td_history *history);
TD_DEFINE_DROP(history, struct td_history, td_history_close)

enum td_delay_kind {
	TD_DELAY_WAIT, // for a CPU, from when the timer was due if one woke the thread
	TD_DELAY_SLEEP, // asleep, and then waiting for a CPU
	TD_DELAY_TIMERLAT, // a sample of the timerlat tracer
	TD_DELAY_WINDOW, // any stretch of a thread's life
};

/** A stretch of one thread's life. */
struct td_delay {
	enum td_delay_kind kind;
	int64_t utid, ts, dur;
	int64_t cpu; // where it ended, or TD_UNKNOWN
	int64_t stalled; // what it is ranked by: how long it, or its chain of wakers, was kept from running
	bool unfinished; // the trace ended first
};

typedef TD_VEC(struct td_delay) td_delays;

static inline int64_t td_delay_end(const struct td_delay *delay)
{
	return td_time_add(delay->ts, delay->dur);
}

/** For td_vec_sort(). */
int td_longest_delay_first(const void *left, const void *right);

struct td_delay_query {
	const struct td_scope *scope;
	size_t count;
	bool realtime; // only real-time threads, without the kernel's housekeepers
	bool waits_only; // no sleeps, and no samples of timerlat
	bool one_per_thread; // only the worst of each thread
	int64_t *unranked; // optional: if the search of sleeps gave up, set to the longest that it left
};

/**
 * Fill the empty @delays, the worst first; there may be none. Those that lost events cut are left out. In a
 * timerlat trace they are the tracer's samples, if the scope holds any.
 */
struct td_error *td_delays_worst(struct td_history *history, const struct td_delay_query *query,
				 td_delays *delays);

/** The whole time off the CPU that holds @ts; TD_E_NOT_FOUND if the thread was running, or unknown. */
struct td_error *td_delay_at(struct td_history *history, int64_t utid, int64_t ts, struct td_delay *delay);
/** The part of the thread's known life from @from to @to; TD_E_NOT_FOUND if there is none. */
struct td_error *td_delay_of_window(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				    struct td_delay *delay);
