/* Searches of a whole trace for the rows that may be a delay. Those that lost events cut are left out. */
#pragma once

#include "model/database/selection.h"
#include "model/history.h"

/** A stretch of one thread's life. */
struct td_suspect {
	int64_t utid, ts, dur, cpu;
	const char *state;
};

typedef TD_VEC(struct td_suspect) td_suspects;
typedef TD_VEC(int64_t) td_utids;

static inline bool td_scope_names_threads(const struct td_scope *scope)
{
	return scope->picks_comms || scope->pids.count;
}

/** Append the selected threads that may have lived between @from and @to, under any of their names. */
struct td_error *td_history_threads(struct td_history *history, const struct td_scope *scope, int64_t from,
				    int64_t to, td_utids *utids);

typedef struct td_error *td_wait_visitor(void *context, const struct td_wait *wait);

/**
 * Visit the waits of the selected threads and CPUs that last *@shortest, counted from when a timer was due,
 * or that never ended. The visitor may raise *@shortest.
 */
struct td_error *td_history_long_waits(struct td_history *history, const struct td_scope *scope,
				       bool realtime, const int64_t *shortest, td_wait_visitor *visit,
				       void *context);
/** Visit the selected waits that last @shortest, and the real-time ones that a thread, or a timer @late,
 * began. */
struct td_error *td_history_notable_waits(struct td_history *history, const struct td_scope *scope,
					  int64_t shortest, int64_t late, td_wait_visitor *visit,
					  void *context);
/** Append the selected threads' sleeps and stops that last @shortest (in state S, @shortest_s), or that the
 * trace's end cut short. */
struct td_error *td_history_long_sleeps(struct td_history *history, const struct td_scope *scope,
					bool realtime, int64_t shortest, int64_t shortest_s,
					td_suspects *sleeps);

/** Append the selected threads' times on a CPU that last @shortest. */
struct td_error *td_history_long_runs(struct td_history *history, const struct td_scope *scope,
				      int64_t shortest, td_suspects *runs);

/** Append the CPU's real-time slices, and other slices if they are idle for @idle or may be a hog of @hog. */
struct td_error *td_history_notable_slices(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					   int64_t idle, int64_t hog, td_slices *realtime, td_slices *idles);

/** The gaps of one kind in the selection, taken together. */
struct td_loss_summary {
	const char *kind, *cpus;
	int64_t gaps, counted, events; // counted: the gaps that tell how many events they hold
	int64_t ts, end;
};

typedef TD_VEC(struct td_loss_summary) td_loss_summaries;

struct td_error *td_history_sum_losses(struct td_history *history, const struct td_scope *scope,
				       td_loss_summaries *summaries);
