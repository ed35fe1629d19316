/* A delay: a stretch of one thread's life that is worth explaining. */
#pragma once

#include "model/database/selection.h"
#include "model/history.h"

enum td_delay_kind {
	TD_DELAY_WAIT, // for a CPU, from when the timer was due if one woke the thread
	TD_DELAY_SLEEP, // asleep, and then waiting for a CPU
	TD_DELAY_TIMERLAT, // a sample of the timerlat tracer
	TD_DELAY_WINDOW, // any stretch of a thread's life
	TD_DELAY_SAMPLE, // one that is a whole of some kind, such as a system call or a cycle
	TD_DELAY_CPU, // a stretch of one CPU's time; its thread, if it has one, measured a noise
};

/** A stretch of one thread's life. */
struct td_delay {
	enum td_delay_kind kind;
	int64_t utid, ts, dur;
	int64_t cpu; // where it ended, or TD_UNKNOWN
	int64_t stalled; // what it is ranked by: how much of it held the thread up
	bool unfinished; // the trace ended first
	const char *sample; // the kind of a TD_DELAY_SAMPLE
	bool is_among_all; // it was ranked among all threads, which measures a sleep by TD_STALL_STARVED
};

typedef TD_VEC(struct td_delay) td_delays;

static inline int64_t td_delay_end(const struct td_delay *delay)
{
	return td_time_add(delay->ts, delay->dur);
}

/** For td_vec_sort(). */
int td_longest_delay_first(const void *left, const void *right);

/** The whole time off the CPU that holds @ts; TD_E_NOT_FOUND if the thread was running, or unknown. */
struct td_error *td_delay_at(struct td_history *history, int64_t utid, int64_t ts, struct td_delay *delay);
/** The part of the thread's known life from @from to @to; TD_E_NOT_FOUND if there is none. */
struct td_error *td_delay_of_window(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				    struct td_delay *delay);
/** The delay that @wait is. */
struct td_delay td_delay_from_wait(const struct td_wait *wait);
/** "wait", "sleep", "timerlat", "window", "cpu", or the kind of a sample */
const char *td_delay_kind_name(const struct td_delay *delay);

/** The part of the trace from @from to @to; TD_E_NOT_FOUND if there is none, or no such CPU. */
struct td_error *td_delay_of_cpu(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				 struct td_delay *delay);
/**
 * The disturbance that holds @ts: a noise that the osnoise tracer measured, whose thread is then the delay's;
 * or the time for which the CPU's usual holder did not have it. Where there is none, that holder's slice.
 */
struct td_error *td_delay_of_cpu_at(struct td_history *history, int64_t cpu, int64_t ts,
				    struct td_delay *delay);

/** Widen @delay to the system call, request or cycle that it is a piece of, if it is one of several. */
struct td_error *td_delay_widen(struct td_history *history, struct td_delay *delay);
/** The burst of reclaim that starts with the chore at *@index, which moves past it. */
struct td_delay td_delay_from_reclaims(const td_chores *reclaims, size_t *index);
