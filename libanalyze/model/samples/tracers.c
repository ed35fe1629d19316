/* What the timerlat and osnoise tracers measured. Each sample ends at its event. */
#include "base/times.h"
#include "model/samples/feed.h"
#include "model/samples/table.h"

#include <inttypes.h>

struct measurement {
	const char *event, *dur_column;
	int64_t unit; // of that column, in nanoseconds
	const char *name; // NULL for timerlat's context
};

struct measuring {
	struct td_feed *feed;
	const struct measurement *measurement;
	int64_t buffer_id;
};

static struct td_error *take_event(struct td_sample_scan *scan, const struct td_value *values)
{
	static const char *const contexts[] = { "irq", "thread", "user" };
	const struct measuring *measuring = scan->context;
	struct td_sample sample;
	td_read_sample(measuring->feed, values, &sample);
	if (sample.buffer_id != measuring->buffer_id || sample.dur == TD_UNKNOWN ||
	    __builtin_mul_overflow(sample.dur, measuring->measurement->unit, &sample.dur))
		return NULL;
	if (!measuring->feed->db->ticks)
		sample.ts = td_time_sub(sample.ts, sample.dur);
	struct td_value context = values[TD_SAMPLE_NAME], name = td_text(measuring->measurement->name);
	char number[24];
	if (context.type == TD_INTEGER && (uint64_t)context.integer < td_countof(contexts))
		name = td_text(contexts[context.integer]);
	else if (context.type == TD_INTEGER)
		name = td_sized_text(number, snprintf(number, sizeof(number), "%" PRId64, context.integer));
	else if (context.type == TD_TEXT)
		name = context;
	return td_feed_named(measuring->feed, &sample, name, TD_UNKNOWN);
}

static struct td_error *read_events(struct td_feed *feed, const struct measurement *measurement, bool *found)
{
	td_scoped(buf) struct td_buf table = { 0 };
	TD_TRY(td_db_event_table(feed->db, measurement->event, &table));
	*found = table.size;
	if (!*found)
		return NULL;
	struct measuring measuring = { feed, measurement };
	TD_TRY(td_feed_pick_buffer(feed, table.data, TD_UNKNOWN, &measuring.buffer_id));
	struct td_sample_scan scan = {
		.table = table.data,
		.columns = { [TD_SAMPLE_TS] = "ts",
			     [TD_SAMPLE_DUR] = measurement->dur_column,
			     [TD_SAMPLE_UTID] = "common_utid",
			     [TD_SAMPLE_CPU] = "common_cpu",
			     [TD_SAMPLE_BUFFER] = "buffer_id",
			     [TD_SAMPLE_NAME] = measurement->name ? NULL : "context" },
		.take = take_event,
		.context = &measuring,
	};
	return td_feed_scan(feed, &scan);
}

struct td_error *td_feed_timerlat(struct td_feed *feed)
{
	bool found;
	return read_events(feed, &(struct measurement){ "timerlat", "timer_latency", 1 }, &found);
}

struct td_error *td_feed_osnoise(struct td_feed *feed)
{
	static const struct measurement each = { "sample_threshold", "duration", 1, "noise" };
	static const struct measurement longest = { "osnoise", "max_sample", TD_NS_PER_US,
						    "longest in period" };
	bool found;
	TD_TRY(read_events(feed, &each, &found));
	return found ? NULL : read_events(feed, &longest, &found);
}
