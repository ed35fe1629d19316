/* Events and rows that show what a thread waited for. Whatever the trace lacks reads as nothing found. */
#pragma once

#include "model/history.h"

/** A clue is one event, with two of its fields. A table in evidence.c tells which they are for each type. */
struct td_clue {
	int64_t ts, utid, cpu; // TD_UNKNOWN if there is no such event
	int64_t first, second;
	bool in_hard_interrupt, in_soft_interrupt;
};

/** The events from @from to @to, both included. TD_UNKNOWN matches any thread, CPU or first field. */
struct td_clue_search {
	enum td_history_event event;
	int64_t from, to;
	int64_t utid, cpu, first;
};

/** The last event that matches. */
struct td_error *td_history_clue(struct td_history *history, struct td_clue_search search,
				 struct td_clue *clue);

/** The last of one thread's. */
static inline struct td_error *td_thread_clue(struct td_history *history, enum td_history_event event,
					      int64_t utid, int64_t from, int64_t to, struct td_clue *clue)
{
	return td_history_clue(
		history, (struct td_clue_search){ event, from, to, utid, TD_UNKNOWN, TD_UNKNOWN }, clue);
}

/** The last of one CPU's. */
static inline struct td_error *td_cpu_clue(struct td_history *history, enum td_history_event event,
					   int64_t cpu, int64_t from, int64_t to, struct td_clue *clue)
{
	return td_history_clue(history,
			       (struct td_clue_search){ event, from, to, TD_UNKNOWN, cpu, TD_UNKNOWN }, clue);
}

/** The last with this @first field. */
static inline struct td_error *td_field_clue(struct td_history *history, enum td_history_event event,
					     int64_t first, int64_t from, int64_t to, struct td_clue *clue)
{
	return td_history_clue(
		history, (struct td_clue_search){ event, from, to, TD_UNKNOWN, TD_UNKNOWN, first }, clue);
}

typedef TD_VEC(struct td_clue) td_clues;

/** Append all that match, the last first. */
struct td_error *td_history_clues(struct td_history *history, struct td_clue_search search, td_clues *clues);

/** The priority with which a thread left @cpu at @ts; TD_UNKNOWN if no switch tells. */
struct td_error *td_history_leaving_priority(struct td_history *history, int64_t cpu, int64_t ts,
					     int64_t *priority);

/** The osnoise tracer's longest noise on @cpu that holds @ts. Its ts is the end, and its first field the
 * length. */
struct td_error *td_history_noise(struct td_history *history, int64_t cpu, int64_t ts, struct td_clue *noise);

/** Every stretch of direct reclaim and compaction, by thread and then by time. They do not overlap. */
struct td_error *td_history_reclaims(struct td_history *history, const td_chores **reclaims);
/** The index of the thread's first chore that ends after @ts, or else of the next thread's first. */
size_t td_chores_after(const td_chores *chores, int64_t utid, int64_t ts);

/** Every run of the scheduler's timers that end throttling, in time order. */
struct td_error *td_history_refills(struct td_history *history, const td_refills **refills);

/** Every change of a priority by inheritance, by pid and then by time. */
struct td_error *td_history_boosts(struct td_history *history, const td_boosts **boosts);
/** The start of every system call that sets a scheduling policy or priority, by thread and then by time. */
struct td_error *td_history_policy_calls(struct td_history *history, const td_chores **calls);

/** A row of td_stop. */
struct td_stop_row {
	const char *reason; // NULL if there is none
	int64_t by_utid;
	enum td_quality quality;
};

/** The thread's stop that starts at @ts. */
struct td_error *td_history_stop(struct td_history *history, int64_t utid, int64_t ts,
				 struct td_stop_row *stop);

/** A row of td_timer_sleep. */
struct td_timer_sleep_row {
	int64_t ts, due_ts, fired_ts, run_ts, next_ts; // TD_UNKNOWN if there is none
};

/** The last timer that the thread had set to sleep on by @ts. */
struct td_error *td_history_timer_sleep(struct td_history *history, int64_t utid, int64_t ts,
					struct td_timer_sleep_row *sleep);
