/* The hwlat tracer's samples. Each is the longest gap of a window, and is reported when that window ends. */
#include "base/times.h"
#include "track/span/labels.h"
#include "track/span/span.h"

enum {
	FIELD_INNER,
	FIELD_OUTER,
	FIELD_COUNT,
};

static struct td_error *on_sample(struct td_tracker *tracker, const struct td_visit *visit)
{
	int64_t inner = td_visit_number(visit, FIELD_INNER, 0),
		outer = td_visit_number(visit, FIELD_OUTER, 0), dur;
	if (__builtin_mul_overflow(td_max(inner, outer), TD_NS_PER_US, &dur) || dur < 0 ||
	    tracker->info->buffers.at[visit->event->record.buffer].ticks)
		return NULL;
	const struct td_string *name;
	TD_TRY(td_label_printf(tracker, &name, "%s", inner >= outer ? "inner" : "outer"));
	struct td_open_span span;
	td_span_begin(tracker, visit, TD_SPAN_HWLAT, name, &span);
	span.ts = td_time_sub(span.ts, dur);
	return td_span_write(tracker, &span, dur, dur, td_visit_number(visit, FIELD_COUNT, TD_UNKNOWN));
}

const struct td_tracker_class td_hwlat_tracker = {
	.size = sizeof(struct td_span_tracker),
	.subscriptions =
		(const struct td_subscription[]){
			{ "ftrace", "hwlat", { "duration", "outer_duration", "count" }, on_sample },
			{ 0 },
		},
	.start = td_span_tracker_start,
};
