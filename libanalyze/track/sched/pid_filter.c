#include "track/sched/pid_filter.h"

#include "model/amend.h"

static const struct td_anomaly missing_switch = {
	"missing_switch",
	"Times that threads changed places with no sched_switch, and no loss to explain it",
};

struct td_error *td_pid_filter_start(struct td_pid_filter *filter, struct td_tracker *tracker)
{
	const char *recorder = td_is_by_perf(tracker->info) ? "perf" : "trace-cmd";
	*filter = (struct td_pid_filter){
		.stats = tracker->options->stats,
		.recorder_name = td_tracker_text(tracker, td_bytes_of(recorder)),
		.first_hole_ts = TD_UNKNOWN,
		.hole_ts = TD_UNKNOWN,
	};
	return filter->recorder_name ? NULL : td_error_nomem();
}

void td_pid_filter_note_hole(struct td_pid_filter *filter, const struct td_thread *thread,
			     struct td_visibility *visibility, int64_t ts)
{
	visibility->elusive = !visibility->followed;
	if (thread->comm == filter->recorder_name) {
		filter->hides_recorder = true;
	} else if (filter->hole_ts != ts) { // both threads of one hole come here
		td_stats_add(filter->stats, &missing_switch, 1);
		filter->hole_ts = ts;
		if (visibility->elusive && !filter->holes++)
			filter->first_hole_ts = ts;
	}
}

/* A switch or a wakeup may be kept for the other thread's sake, and a tracer's records have their own filter.
 */
void td_pid_filter_note_event(struct td_visibility *visibility, const struct td_record *record)
{
	const char *system = record->type->system;
	if (record->pid && !visibility->followed && !visibility->active)
		visibility->active = strcmp(system, "sched") != 0 && strcmp(system, "ftrace") != 0;
}

void td_pid_filter_note_end(struct td_pid_filter *filter, const struct td_thread *thread,
			    const struct td_visibility *visibility)
{
	if (filter->holes && !td_pid_filter_follows(visibility) && thread->start_ts <= filter->first_hole_ts)
		td_buf_printf(&filter->unfollowed, "%s%u", filter->unfollowed.size ? "," : "", thread->utid);
}

struct td_error *td_pid_filter_amend(const struct td_pid_filter *filter, struct sqlite3 *sqlite)
{
	TD_TRY(td_buf_check(&filter->unfollowed));
	return filter->unfollowed.size
		       ? td_amend_quality(sqlite, filter->unfollowed.data, filter->first_hole_ts)
		       : NULL;
}

void td_pid_filter_free(struct td_pid_filter *filter)
{
	td_buf_free(&filter->unfollowed);
}
