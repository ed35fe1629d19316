#include "track/filters.h"

static const struct td_anomaly missing_switch = {
	"missing_switch",
	"Times that threads changed places with no sched_switch, and no loss to explain it",
};

struct td_error *td_filter_start(struct td_filter *filter, struct td_tracker *tracker)
{
	static const uint8_t recorder[] = "trace-cmd";
	*filter = (struct td_filter){
		.stats = tracker->options->stats,
		.recorder_name =
			td_tracker_text(tracker, (struct td_bytes){ recorder, sizeof(recorder) - 1 }),
		.hole_ts = TD_UNKNOWN,
	};
	return filter->recorder_name ? NULL : td_error_nomem();
}

void td_filter_note_hole(struct td_filter *filter, const struct td_thread *thread,
			 struct td_visibility *visibility, int64_t ts)
{
	visibility->elusive = !visibility->followed;
	if (thread->comm == filter->recorder_name) {
		filter->hides_recorder = true;
	} else if (filter->hole_ts != ts) { // both threads of one hole come here
		td_stats_add(filter->stats, &missing_switch, 1);
		filter->hole_ts = ts;
		filter->holes += visibility->elusive;
	}
}
