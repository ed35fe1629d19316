/* The samples that the switches and wakeups give: waits, sleeps, stops and runs. */
#include "base/times.h"
#include "model/samples/feed.h"
#include "model/samples/table.h"
#include "model/scheduling.h"

enum {
	// sched_wait
	START_EVENT = TD_SAMPLE_OWN, // its time
	// td_timer_sleep
	RUN_TS = TD_SAMPLE_OWN,
	FIRED_TS,
	WAITED,
	// thread_state
	STATE = TD_SAMPLE_OWN,
	KERNEL_STACK,
	USER_STACK,
};

#define WAIT_COLUMNS TD_DERIVED_COLUMNS, [TD_SAMPLE_PRIORITY] = "priority", [TD_SAMPLE_NAME] = "kind"

/* The same end, from another start. */
static void start_at(struct td_sample *sample, int64_t ts)
{
	if (sample->dur != TD_UNKNOWN)
		sample->dur = td_time_add(td_time_sub(sample->ts, ts), sample->dur);
	sample->ts = ts;
}

static struct td_error *take_wait(struct td_sample_scan *scan, const struct td_value *values)
{
	struct td_feed *feed = scan->context;
	struct td_sample sample;
	td_read_sample(feed, values, &sample);
	scan->is_done = sample.ts > feed->scope->to;
	if (feed->query->start != TD_START_FIRST && td_value_is(values[TD_SAMPLE_NAME], "wakeup")) {
		int64_t event_ts = td_known_integer(values[START_EVENT]);
		if (event_ts == TD_UNKNOWN)
			sample.quality = TD_CUT;
		else if (feed->query->start == TD_START_WAKEUP && event_ts > sample.ts)
			start_at(&sample, event_ts);
	}
	return td_feed_named(feed, &sample, values[TD_SAMPLE_NAME], TD_UNKNOWN);
}

static struct td_error *take_wakeup(struct td_sample_scan *scan, const struct td_value *values)
{
	return td_value_is(values[TD_SAMPLE_NAME], "preempt") ? NULL : take_wait(scan, values);
}

static struct td_error *take_preemption(struct td_sample_scan *scan, const struct td_value *values)
{
	return td_value_is(values[TD_SAMPLE_NAME], "preempt") ? take_wait(scan, values) : NULL;
}

static struct td_error *scan_waits(struct td_feed *feed, typeof(take_wait) *take)
{
	static const char *const start_events[] = {
		[TD_START_WAKING] = "waking_ts", [TD_START_WAKEUP] = "wakeup_ts"
	};
	struct td_sample_scan scan = { .table = "sched_wait",
				       .columns = { WAIT_COLUMNS, [START_EVENT] =
									  start_events[feed->query->start] },
				       .take = take };
	return td_feed_scan(feed, &scan);
}

struct td_error *td_feed_waits(struct td_feed *feed)
{
	return scan_waits(feed, take_wait);
}

struct td_error *td_feed_wakeups(struct td_feed *feed)
{
	return scan_waits(feed, take_wakeup);
}

struct td_error *td_feed_preemptions(struct td_feed *feed)
{
	return scan_waits(feed, take_preemption);
}

static struct td_error *take_timer_wait(struct td_sample_scan *scan, const struct td_value *values)
{
	if (values[START_EVENT].type != TD_INTEGER)
		return NULL;
	struct td_sample sample;
	td_read_sample(scan->context, values, &sample);
	start_at(&sample, values[START_EVENT].integer);
	return td_feed_named(scan->context, &sample, values[TD_SAMPLE_NAME], TD_UNKNOWN);
}

/* Some timers come due with no wait to show for it: the thread had not left its CPU yet, or was frozen. */
static struct td_error *take_timer_sleep(struct td_sample_scan *scan, const struct td_value *values)
{
	struct td_sample sample;
	td_read_sample(scan->context, values, &sample);
	int64_t run_ts = td_known_integer(values[RUN_TS]);
	if (td_known_integer(values[WAITED]) != 0 || sample.ts == TD_UNKNOWN ||
	    (run_ts == TD_UNKNOWN ? td_known_integer(values[FIRED_TS]) : run_ts) < sample.ts)
		return NULL;
	sample.dur = run_ts == TD_UNKNOWN ? TD_UNKNOWN : td_time_sub(run_ts, sample.ts);
	return td_feed_named(scan->context, &sample, td_text("wakeup"), TD_UNKNOWN);
}

struct td_error *td_feed_timer_wakeups(struct td_feed *feed)
{
	struct td_sample_scan waits = { .table = "sched_wait",
					.columns = { WAIT_COLUMNS, [START_EVENT] = "expiry_ts" },
					.take = take_timer_wait };
	TD_TRY(td_feed_scan(feed, &waits));
	struct td_sample_scan sleeps = {
		.table = "td_timer_sleep",
		.columns = { "due_ts", NULL, "utid", "cpu", "priority", "buffer_id", NULL,
			     "quality", [RUN_TS] = "run_ts", [FIRED_TS] = "fired_ts", [WAITED] = "waited" },
		.take = take_timer_sleep,
	};
	bool found; // the kind's blind spot tells of a database that lacks it
	TD_TRY(td_model_has_table(feed->model, sleeps.table, &found));
	return found ? td_feed_scan(feed, &sleeps) : NULL;
}

static struct td_error *take_state(struct td_feed *feed, const struct td_value *values)
{
	struct td_sample sample;
	td_read_sample(feed, values, &sample);
	sample.kernel_stack_id = td_known_integer(values[KERNEL_STACK]);
	sample.user_stack_id = td_known_integer(values[USER_STACK]);
	return td_feed_named(feed, &sample, values[TD_SAMPLE_NAME], TD_UNKNOWN);
}

static struct td_error *take_sleep(struct td_sample_scan *scan, const struct td_value *values)
{
	return td_value_is(values[STATE], "S") ? take_state(scan->context, values) : NULL;
}

static struct td_error *take_block(struct td_sample_scan *scan, const struct td_value *values)
{
	return td_value_is(values[STATE], "D") ? take_state(scan->context, values) : NULL;
}

static struct td_error *scan_states(struct td_feed *feed, typeof(take_sleep) *take)
{
	bool wants_stacks = !(feed->query->unwanted & TD_BY_STACK);
	struct td_sample_scan scan = {
		.table = "thread_state",
		.columns = { TD_DERIVED_COLUMNS, [TD_SAMPLE_NAME] = "blocked_function", [STATE] = "state",
			     [KERNEL_STACK] = wants_stacks ? "kernel_stack_id" : NULL,
			     [USER_STACK] = wants_stacks ? "user_stack_id" : NULL },
		.take = take,
	};
	return td_feed_scan(feed, &scan);
}

struct td_error *td_feed_sleeps(struct td_feed *feed)
{
	return scan_states(feed, take_sleep);
}

struct td_error *td_feed_blocks(struct td_feed *feed)
{
	return scan_states(feed, take_block);
}

/* Its CPU is in the thread's state of the same time. */
static struct td_error *take_stop(struct td_sample_scan *scan, const struct td_value *values)
{
	struct td_feed *feed = scan->context;
	struct td_sample sample;
	td_read_sample(feed, values, &sample);
	td_scoped(vec) td_state_list states = { 0 };
	TD_TRY(td_model_states(feed->model, sample.utid, sample.ts, td_time_add(sample.ts, 1), &states));
	sample.cpu = states.count ? states.at[states.count - 1].cpu : TD_UNKNOWN;
	return td_feed_named(feed, &sample, values[TD_SAMPLE_NAME], TD_UNKNOWN);
}

struct td_error *td_feed_stops(struct td_feed *feed)
{
	struct td_sample_scan scan = { .table = "td_stop",
				       .columns = { TD_DERIVED_COLUMNS, [TD_SAMPLE_NAME] = "reason" },
				       .take = take_stop };
	scan.columns[TD_SAMPLE_CPU] = NULL;
	bool found; // the kind's advice tells of a database that lacks it
	TD_TRY(td_model_has_table(feed->model, scan.table, &found));
	return found ? td_feed_scan(feed, &scan) : NULL;
}

static struct td_error *take_slice(struct td_sample_scan *scan, const struct td_value *values)
{
	struct td_feed *feed = scan->context;
	struct td_sample sample;
	td_read_sample(feed, values, &sample);
	if (!feed->query->with_idle && td_feed_is_idle(feed, sample.utid))
		return NULL;
	return td_feed_named(feed, &sample, values[TD_SAMPLE_NAME], TD_UNKNOWN);
}

struct td_error *td_feed_slices(struct td_feed *feed)
{
	struct td_sample_scan scan = {
		.table = "sched_slice",
		.columns = { TD_DERIVED_COLUMNS, [TD_SAMPLE_PRIORITY] = "priority",
			     [TD_SAMPLE_NAME] = "end_state" },
		.take = take_slice,
	};
	return td_feed_scan(feed, &scan);
}
