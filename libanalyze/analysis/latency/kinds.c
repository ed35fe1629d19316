#include "analysis/latency/kinds.h"

#include "base/table.h"
#include "model/samples/feed.h"
#include "model/span_kinds.h"

#include <pthread.h>
#include <td/latency.h>

enum {
	RUN_KEYS = TD_PLAIN_KEYS | TD_BY_PRIORITY,
	SLEEP_KEYS = TD_PLAIN_KEYS | TD_BY_STACK,
	STATE = TD_KIND_OF_SCHEDULER | TD_KIND_OF_THREAD,
	WAIT = STATE | TD_KIND_WAIT,
};

#define SCHEDULER "-e sched_switch -e sched_waking -e sched_wakeup -e sched_wakeup_new"
#define WAKEUPS .needs = { "sched_switch", TD_ANY_WAKEUP }, .record = SCHEDULER
#define SWITCHES .needs = { "sched_switch" }, .record = "-e sched_switch"
#define TIMERS                                                                               \
	.needs = { "sched_switch", TD_ANY_WAKEUP, "hrtimer_start", "hrtimer_expire_entry" }, \
	.record = "-C mono " SCHEDULER " -e 'timer:hrtimer_*'"

/* The kinds of span follow these. */
static const struct td_latency_kind own_kinds[] = {
	{ "wakeup", "Time from being woken to running", td_feed_wakeups, WAIT | TD_KIND_FROM_WAKEUP, RUN_KEYS,
	  TD_BY_PID, WAKEUPS },
	{ "preempt", "Time from being preempted to running again", td_feed_preemptions, WAIT, RUN_KEYS,
	  TD_BY_PID, SWITCHES },
	{ "runq", "Time waiting for a CPU, woken or preempted", td_feed_waits,
	  WAIT | TD_KIND_FROM_WAKEUP | TD_KIND_REPEATS, RUN_KEYS, TD_BY_PID, WAKEUPS },
	{ "sleep", "Time in interruptible sleep (S)", td_feed_sleeps, STATE | TD_KIND_BY_CHOICE, SLEEP_KEYS,
	  TD_BY_PID, WAKEUPS },
	{ "blocked", "Time in uninterruptible sleep (D)", td_feed_blocks, STATE, SLEEP_KEYS, TD_BY_PID,
	  WAKEUPS },
	{ "stopped", "Time stopped by a signal or a debugger, or frozen", td_feed_stops, STATE, TD_PLAIN_KEYS,
	  TD_BY_PID, .needs = { "sched_switch", TD_ANY_WAKEUP }, .record = SCHEDULER " -e signal -e cgroup",
	  .is_new = true, .section = "other", .noun = "stop" },
	{ "run", "Time on a CPU, from switch-in to switch-out", td_feed_slices,
	  TD_KIND_OF_SCHEDULER | TD_KIND_REPEATS, RUN_KEYS, TD_BY_PID, SWITCHES },
	{ "timer_wakeup", "Time from a timer's due time until the thread that it woke ran",
	  td_feed_timer_wakeups, WAIT | TD_KIND_FROM_TIMER, RUN_KEYS, TD_BY_PID, TIMERS },
	{ "cycle", "Time from the due time of a periodic thread's timer until it set the next",
	  td_feed_cycles, TD_KIND_OF_THREAD | TD_KIND_FROM_TIMER | TD_KIND_PERIODIC, RUN_KEYS, TD_BY_PID,
	  TIMERS, .is_new = true },
	{ "timerlat", "Timer latency that the timerlat tracer measured", td_feed_timerlat,
	  TD_KIND_MEASURED | TD_KIND_OF_THREAD, TD_PLAIN_KEYS, TD_BY_CPU | TD_BY_NAME,
	  .needs = { "timerlat" }, .record = "-p timerlat -e osnoise", .section = "tracers",
	  .noun = "timerlat sample", .main_name = "thread" },
	{ "osnoise", "Noise that the osnoise tracer measured", td_feed_osnoise, TD_KIND_MEASURED,
	  TD_PLAIN_KEYS, TD_BY_CPU, .needs = { "sample_threshold osnoise" },
	  .record = "-p osnoise -e osnoise", .section = "tracers", .noun = "noise sample" },
};

/* Where a kind of span differs from the usual. */
static const struct {
	unsigned more_keys, default_keys;
	bool is_new;
	bool (*is_rest)(const char *name);
} span_details[TD_SPAN_KIND_COUNT] = {
	[TD_SPAN_SYSCALL] = { .default_keys = TD_BY_PID },
	[TD_SPAN_FUNCTION] = { .more_keys = TD_BY_CALLER },
	[TD_SPAN_MARKER] = { .more_keys = TD_BY_CALLER },
	[TD_SPAN_VMEXIT] = { .is_new = true, .is_rest = td_vmexit_is_halt },
	[TD_SPAN_HWLAT] = { .default_keys = TD_BY_CPU, .is_new = true },
};

static struct td_latency_kind built_in[td_countof(own_kinds) + TD_SPAN_KIND_COUNT + 1];

static struct td_latency_kind kind_of_span(enum td_span_kind kind)
{
	static const unsigned traits[] = {
		[TD_OF_THREAD] = TD_KIND_OF_THREAD, [TD_OF_CPU] = TD_KIND_OF_CPU, [TD_OF_DEVICE] = 0
	};
	const struct td_span_class *span = &td_span_kinds[kind];
	return (struct td_latency_kind){
		span->name.text,
		span->summary,
		td_feed_spans,
		.traits = TD_KIND_SPAN | traits[span->owner],
		.keys = TD_PLAIN_KEYS | span_details[kind].more_keys,
		.default_keys = span_details[kind].default_keys ?: TD_BY_NAME,
		.needs = { span->needs[0], span->needs[1] },
		.record = span->record,
		.is_new = span_details[kind].is_new,
		.is_rest = span_details[kind].is_rest,
		.section = span->section ?: "other",
		.noun = span->noun,
	};
}

static void list_built_in(void)
{
	memcpy(built_in, own_kinds, sizeof(own_kinds));
	for (enum td_span_kind kind = 0; kind < TD_SPAN_KIND_COUNT; kind++)
		built_in[td_countof(own_kinds) + kind] = kind_of_span(kind);
}

const struct td_latency_kind *td_latency_kinds_of(const struct td_db *db)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, list_built_in);
	return db && db->kinds ? db->kinds : built_in;
}

struct td_error *td_latency_kind_named(const struct td_latency_kind *kinds, const char *name,
				       const struct td_latency_kind **kind)
{
	td_scoped(buf) struct td_buf names = { 0 };
	for (const struct td_latency_kind *each = kinds; each->name; each++) {
		if (!strcmp(each->name, name)) {
			*kind = each;
			return NULL;
		}
		td_buf_printf(&names, "%s%s", names.size ? ", " : "", each->name);
	}
	return td_error_new(TD_E_INVALID, "\"%s\" is not a kind of latency; the kinds are %s", name,
			    td_buf_text(&names));
}

struct td_error *td_latency_kinds(struct td_table **table)
{
	static const struct td_column columns[] = { { "kind" }, { "summary" }, { "record" } };
	td_scoped(table) struct td_table *kinds = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &kinds));
	for (const struct td_latency_kind *kind = td_latency_kinds_of(NULL); kind->name; kind++) {
		td_scoped(buf) struct td_buf command = { 0 };
		td_buf_printf(&command, "trace-cmd record %s", kind->record);
		TD_TRY(td_buf_check(&command));
		TD_TRY(td_table_add_row(
			kinds, TD_ROW(td_text(kind->name), td_text(kind->summary), td_text(command.data))));
	}
	*table = td_take(kinds);
	return NULL;
}

/* They are HLT and MWAIT on Intel; hlt, idle-halt and mwait on AMD; WFx on arm64. */
bool td_vmexit_is_halt(const char *reason)
{
	static const char *const words[] = { "hlt", "halt", "mwait", "wfx", "wfi" };
	for (size_t i = 0; reason && i < td_countof(words); i++)
		if (strcasestr(reason, words[i]))
			return true;
	return false;
}
