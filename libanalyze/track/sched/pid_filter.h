/*
 * What a filter kept out of the recording. The file does not say; it shows as holes, where threads change
 * places with no switch and no loss. A pid filter keeps the switches that involve the threads that it
 * follows. trace-cmd's default filter drops only those between its own threads.
 */
#pragma once

#include "track/tracker.h"

struct td_pid_filter {
	struct td_stats *stats;
	const struct td_string *recorder_name;
	int64_t holes; // those that a pid filter would explain
	int64_t first_hole_ts, hole_ts; // of the first of those, and of the latest of all; or TD_UNKNOWN
	bool hides_recorder;
	struct td_buf unfollowed; // the utids of such threads that have ended, with commas
};

/** One for each thread. */
struct td_visibility {
	bool followed; // if there is a pid filter, it follows this thread
	bool active; // it had an event that a pid filter keeps only for the threads that it follows
	bool elusive; // a hole has involved it
};

/** How many of a thread's switches the recording has, as far as is known yet. */
enum td_sight {
	TD_SIGHT_FULL,
	TD_SIGHT_PARTIAL,
	TD_SIGHT_GLIMPSES,
};

/** Whether perf made the recording, be it perf.data or the text of perf script. */
static inline bool td_is_by_perf(const struct td_trace_info *info)
{
	return info->tasks || (info->recorder && !strcmp(info->recorder, "perf"));
}

struct td_error *td_pid_filter_start(struct td_pid_filter *filter, struct td_tracker *tracker);
/** A switch of @thread turns out to be missing at @ts, and no loss explains it. */
void td_pid_filter_note_hole(struct td_pid_filter *filter, const struct td_thread *thread,
			     struct td_visibility *visibility, int64_t ts);

/** @record, in the buffer of the switches, is an event of the thread with @visibility. */
void td_pid_filter_note_event(struct td_visibility *visibility, const struct td_record *record);
void td_pid_filter_note_end(struct td_pid_filter *filter, const struct td_thread *thread,
			    const struct td_visibility *visibility);
/** Doubt the rows that were written before the filter showed, of the threads that it did not follow. */
struct td_error *td_pid_filter_amend(const struct td_pid_filter *filter, struct sqlite3 *sqlite);
void td_pid_filter_free(struct td_pid_filter *filter);

static inline bool td_pid_filter_follows(const struct td_visibility *visibility)
{
	return visibility->followed || (visibility->active && !visibility->elusive);
}

/** Each recorded switch has a followed thread on one side, and a pid filter never follows the idle one. */
static inline void td_pid_filter_note_partner(const struct td_thread *thread,
					      struct td_visibility *visibility,
					      const struct td_thread *partner,
					      const struct td_visibility *of_partner)
{
	if (thread->pid && !visibility->elusive && (!partner->pid || of_partner->elusive))
		visibility->followed = true;
}

static inline enum td_sight td_pid_filter_sight(const struct td_pid_filter *filter,
						const struct td_thread *thread,
						const struct td_visibility *visibility)
{
	// A single hole may be an accident.
	if (filter->holes && !td_pid_filter_follows(visibility))
		return filter->holes > 1 ? TD_SIGHT_GLIMPSES : TD_SIGHT_PARTIAL;
	return filter->hides_recorder && thread->comm == filter->recorder_name ? TD_SIGHT_PARTIAL
									       : TD_SIGHT_FULL;
}

/** Whether @thread is likely to have run unseen, if something hints at it. */
static inline bool td_pid_filter_may_hide(const struct td_pid_filter *filter, const struct td_thread *thread,
					  const struct td_visibility *visibility)
{
	return thread->comm == filter->recorder_name ||
	       td_pid_filter_sight(filter, thread, visibility) != TD_SIGHT_FULL;
}

/** The quality of a row that an assumed switch begins or ends. Between glimpses, nothing can be assumed. */
static inline enum td_quality td_assumed_quality(enum td_sight sight)
{
	return sight == TD_SIGHT_GLIMPSES ? TD_CUT : TD_INFERRED;
}
