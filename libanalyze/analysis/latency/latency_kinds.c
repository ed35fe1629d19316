/* The kinds of delay, and what to tell a user whose trace cannot show one. */
#include "analysis/latency/latency.h"
#include "base/table.h"

#include <td/latency.h>

enum {
	PLAIN_KEYS = TD_BY_PID | TD_BY_COMM | TD_BY_TGID | TD_BY_CPU | TD_BY_NAME,
	RUN_KEYS = PLAIN_KEYS | TD_BY_PRIORITY,
	SLEEP_KEYS = PLAIN_KEYS | TD_BY_STACK,
};

#define ANY_WAKEUP "sched_waking sched_wakeup"
#define SCHEDULER "-e sched_switch -e sched_waking -e sched_wakeup -e sched_wakeup_new"
#define SPANS(key) .source = TD_FROM_SPANS, .keys = PLAIN_KEYS, .default_keys = (key)

const struct td_latency_kind td_latency_kind_list[] = {
	{ "wakeup", "Time from being woken to running", TD_FROM_WAITS, "kind <> 'preempt'", RUN_KEYS,
	  TD_BY_PID, .needs = { "sched_switch", ANY_WAKEUP }, .record = SCHEDULER },
	{ "preempt", "Time from being preempted to running again", TD_FROM_WAITS, "kind = 'preempt'",
	  RUN_KEYS, TD_BY_PID, .needs = { "sched_switch" }, .record = "-e sched_switch" },
	{ "runq", "Time waiting for a CPU, woken or preempted", TD_FROM_WAITS, NULL, RUN_KEYS, TD_BY_PID,
	  .needs = { "sched_switch", ANY_WAKEUP }, .record = SCHEDULER },
	{ "sleep", "Time in interruptible sleep (S)", TD_FROM_STATES, "state = 'S'", SLEEP_KEYS, TD_BY_PID,
	  .needs = { "sched_switch", ANY_WAKEUP }, .record = SCHEDULER },
	{ "blocked", "Time in uninterruptible sleep (D)", TD_FROM_STATES, "state = 'D'", SLEEP_KEYS,
	  TD_BY_PID, .needs = { "sched_switch", ANY_WAKEUP }, .record = SCHEDULER },
	{ "run", "Time on a CPU, from switch-in to switch-out", TD_FROM_SLICES,
	  "utid NOT IN (SELECT utid FROM thread WHERE is_idle)", RUN_KEYS, TD_BY_PID,
	  .needs = { "sched_switch" }, .record = "-e sched_switch" },
	{ "timer_wakeup", "Time from a timer's due time until the thread that it woke ran",
	  TD_FROM_TIMER_WAITS, "expiry_ts IS NOT NULL", RUN_KEYS, TD_BY_PID,
	  .needs = { "sched_switch", ANY_WAKEUP, "hrtimer_start", "hrtimer_expire_entry" },
	  .record = "-C mono " SCHEDULER " -e 'timer:hrtimer_*'" },
	{ "syscall", "Time in system calls", SPANS(TD_BY_PID),
	  .needs = { "sys_enter sys_enter_*", "sys_exit sys_exit_*" },
	  .record = "-e raw_syscalls -e sched_switch" },
	{ "irq", "Time in hard interrupt handlers", SPANS(TD_BY_NAME),
	  .needs = { "irq_handler_entry irq_vectors:*_entry ipi_entry timer_interrupt_entry irq_noise",
		     "irq_handler_exit irq_vectors:*_exit ipi_exit timer_interrupt_exit irq_noise" },
	  .record = "-e irq -e irq_vectors -e ipi -i" }, // -i: no machine has all of these
	{ "softirq", "Time in soft interrupts", SPANS(TD_BY_NAME),
	  .needs = { "softirq_entry softirq_noise", "softirq_exit softirq_noise" }, .record = "-e irq" },
	{ "nmi", "Time in non-maskable interrupts", SPANS(TD_BY_NAME), .needs = { "nmi_handler nmi_noise" },
	  .record = "-e nmi" },
	{ "function", "Time in kernel functions", SPANS(TD_BY_NAME), .needs = { "funcgraph_exit" },
	  .record = "-p function_graph -g FUNCTION -e sched_switch" },
	{ "block", "Time from issuing a block request to its completion", SPANS(TD_BY_NAME),
	  .needs = { "block_rq_issue", "block_rq_complete" },
	  .record = "-e block_rq_issue -e block_rq_requeue -e block_rq_complete" },
	{ "workqueue", "Time running workqueue items", SPANS(TD_BY_NAME),
	  .needs = { "workqueue_execute_start", "workqueue_execute_end" },
	  .record = "-e workqueue -e sched_switch" },
	{ "timer", "Time in the callbacks of hrtimers", SPANS(TD_BY_NAME),
	  .needs = { "hrtimer_expire_entry", "hrtimer_expire_exit" }, .record = "-e 'timer:hrtimer_*'" },
	{ "lock", "Time waiting for contended kernel locks", SPANS(TD_BY_NAME),
	  .needs = { "contention_begin", "contention_end" },
	  .record = "-e contention_begin -e contention_end" },
	{ "irqsoff", "Time with interrupts disabled", SPANS(TD_BY_NAME),
	  .needs = { "irq_disable", "irq_enable" }, .record = "-e irq_disable -e irq_enable -e cpu_idle" },
	{ "preemptoff", "Time with preemption disabled", SPANS(TD_BY_NAME),
	  .needs = { "preempt_disable", "preempt_enable" },
	  .record = "-e preempt_disable -e preempt_enable -e sched_switch" },
	{ "marker", "Time between the B| and E| lines that a program wrote to trace_marker",
	  SPANS(TD_BY_NAME), .needs = { "print tracing_mark_write" },
	  .record = "-e ftrace:print -e sched_switch" },
	{ "timerlat", "Timer latency that the timerlat tracer measured", TD_FROM_TIMERLAT, NULL, PLAIN_KEYS,
	  TD_BY_CPU | TD_BY_NAME, .needs = { "timerlat" }, .record = "-p timerlat -e osnoise" },
	{ "osnoise", "Noise that the osnoise tracer measured", TD_FROM_OSNOISE, NULL, PLAIN_KEYS, TD_BY_CPU,
	  .needs = { "sample_threshold osnoise" }, .record = "-p osnoise -e osnoise" },
	{ 0 },
};

const struct td_latency_kind td_pair_kind = { "pair", "Time between two events", TD_FROM_PAIR,
					      .keys = PLAIN_KEYS };

struct td_error *td_latency_kind_find(const char *name, const struct td_latency_kind **kind)
{
	td_scoped(buf) struct td_buf names = { 0 };
	for (const struct td_latency_kind *each = td_latency_kind_list; each->name; each++) {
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
	for (const struct td_latency_kind *kind = td_latency_kind_list; kind->name; kind++) {
		td_scoped(buf) struct td_buf command = { 0 };
		td_buf_printf(&command, "trace-cmd record %s", kind->record);
		TD_TRY(td_buf_check(&command));
		TD_TRY(td_table_add_row(
			kinds, TD_ROW(td_text(kind->name), td_text(kind->summary), td_text(command.data))));
	}
	*table = td_take(kinds);
	return NULL;
}

/* Derived tables are made from all events, so for them it is enough that the file had one. */
static struct td_error *has_any(struct td_db *db, const char *globs, bool derived, bool *found)
{
	*found = false;
	for (const char *at = globs; *at && !*found; at += strspn(at, " ")) {
		int length = (int)strcspn(at, " ");
		int64_t count;
		TD_TRY(td_sql_integer(
			db->sqlite, &count,
			"SELECT count(*) FROM (SELECT system, name FROM event_type WHERE count UNION ALL "
			"SELECT system, name FROM td_unused_type WHERE skipped AND %d) "
			"WHERE name GLOB '%.*q' OR system || ':' || name GLOB '%.*q'",
			derived, length, at, length, at));
		*found = count > 0;
		at += length;
	}
	return NULL;
}

static void add_alternatives(struct td_buf *text, const char *globs)
{
	size_t first = strcspn(globs, " ");
	td_buf_add(text, globs, first);
	if (!globs[first])
		return;
	td_buf_puts(text, " (or ");
	for (const char *at = globs + first + 1; *at; at++) {
		if (*at == ' ')
			td_buf_putc(text, ',');
		td_buf_putc(text, *at);
	}
	td_buf_putc(text, ')');
}

struct td_error *td_latency_kind_advice(struct td_db *db, const struct td_latency_kind *kind,
					struct td_buf *advice)
{
	bool derived = kind->source != TD_FROM_TIMERLAT && kind->source != TD_FROM_OSNOISE;
	size_t missing = 0;
	for (const char *const *need = kind->needs; *need; need++) {
		bool found;
		TD_TRY(has_any(db, *need, derived, &found));
		if (found)
			continue;
		td_buf_puts(advice, missing++ ? " and no " : "the trace has no ");
		add_alternatives(advice, *need);
	}
	if (missing)
		td_buf_printf(advice, " events, which %s needs. Record with: trace-cmd record %s", kind->name,
			      kind->record);
	return td_buf_check(advice);
}
