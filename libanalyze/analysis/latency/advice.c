/* What to tell a user whose trace cannot show a kind of latency, or not all of it. */
#include "analysis/latency/kinds.h"
#include "model/database/derived.h"
#include "model/facts.h"
#include "model/samples/feed.h"
#include "model/samples/recorded.h"
#include "model/span_kinds.h"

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

static struct td_error *has_fact(struct td_db *db, const char *key, const char *value, bool *found)
{
	td_scoped(buf) struct td_buf fact = { 0 };
	TD_TRY(td_meta_text(db->sqlite, key, &fact));
	*found = fact.size && (!value || !strcmp(fact.data, value));
	return NULL;
}

/* Switches and wakeups can come from other events too: perf's own records, a co-kernel's, a tracer's. */
static struct td_error *has_need(struct td_db *db, const struct td_latency_kind *kind, const char *need,
				 bool *found)
{
	TD_TRY(td_recorded_any(db, need, !(kind->traits & TD_KIND_MEASURED), found));
	if (!*found && !strcmp(need, "sched_switch"))
		return td_recorded_scheduling(db, found);
	return !*found && !strcmp(need, TD_ANY_WAKEUP) ? has_fact(db, "sched_wait_start", NULL, found) : NULL;
}

static struct td_error *advise_of_events(struct td_db *db, const struct td_latency_kind *kind,
					 struct td_buf *advice)
{
	size_t missing = 0;
	for (const char *const *need = kind->needs; *need; need++) {
		bool found;
		TD_TRY(has_need(db, kind, *need, &found));
		if (found)
			continue;
		td_buf_puts(advice, missing++ ? " and no " : "the trace has no ");
		add_alternatives(advice, *need);
	}
	bool is_perf = false, of_tasks = false, has_scheduling = true;
	if (missing)
		TD_TRY(has_fact(db, "source_format", "perf.data", &is_perf));
	else if (kind->needs[0] && !strcmp(kind->needs[0], "sched_switch"))
		TD_TRY(has_fact(db, "scope", "tasks", &of_tasks));
	if (of_tasks)
		TD_TRY(td_recorded_scheduling(db, &has_scheduling));
	if (missing)
		td_buf_printf(advice, " events, which %s needs. %s: trace-cmd record %s", kind->name,
			      is_perf ? "Add them to perf record -a with -e, or record with" : "Record with",
			      kind->record);
	else if (!has_scheduling)
		td_buf_printf(
			advice,
			"perf recorded only some tasks, which does not show when they ran again, as %s needs. "
			"Add -a or --switch-events to perf record",
			kind->name);
	return td_buf_check(advice);
}

struct td_error *td_latency_kind_advice(struct td_db *db, const struct td_latency_kind *kind,
					struct td_buf *advice)
{
	if (kind->advise)
		return kind->advise(db, kind, advice);
	bool has_spans = false;
	if (kind->traits & TD_KIND_SPAN) // a tracer may give them without the usual events
		TD_TRY(td_recorded_spans(db, kind->name, &has_spans));
	if (has_spans)
		return NULL;
	size_t before = advice->size;
	TD_TRY(advise_of_events(db, kind, advice));
	if (advice->size == before && kind->is_new && db->derivation == TD_FIRST_DERIVATION)
		td_buf_printf(advice,
			      "an earlier release made this database, and did not derive the kind %s. "
			      "Import the trace again",
			      kind->name);
	return td_buf_check(advice);
}

static struct td_error *tell_of_untimed_interrupts(struct td_db *db, struct td_buf *text)
{
	td_scoped(buf) struct td_buf events = { 0 };
	TD_TRY(td_meta_text(db->sqlite, "irq_unrecorded", &events));
	bool has_cpus_own = true; // the interrupts that no device's handler stands for
	if (db->derivation == TD_FIRST_DERIVATION)
		TD_TRY(td_recorded_any(db, "irq_vectors:*_entry ipi_entry timer_interrupt_entry irq_noise",
				       true, &has_cpus_own));
	if (events.size)
		td_buf_printf(text,
			      "The trace shows interrupts whose handlers it did not time. Record %s too.",
			      events.data);
	else if (!has_cpus_own)
		td_buf_puts(text,
			    "An earlier release made this database, and did not check whether all interrupts "
			    "were timed. Import the trace again.");
	return NULL;
}

struct td_error *td_latency_kind_blind_spot(struct td_db *db, const struct td_latency_kind *kind,
					    struct td_buf *text)
{
	if (kind->read == td_feed_timer_wakeups && db->derivation == TD_FIRST_DERIVATION)
		td_buf_puts(text,
			    "An earlier release made this database, and left out the timers that came due "
			    "while their thread was running or frozen. Import the trace again.");
	bool of_tasks = false;
	if (kind->traits & (TD_KIND_FROM_WAKEUP | TD_KIND_FROM_TIMER))
		TD_TRY(has_fact(db, "scope", "tasks", &of_tasks));
	if (of_tasks)
		td_buf_puts(text,
			    "perf recorded only some tasks, so the wakeups by other threads, timers and "
			    "interrupts are missing. Add -a to perf record.");
	if (kind->traits & TD_KIND_SPAN && td_span_kind_named(kind->name) == TD_SPAN_IRQ)
		TD_TRY(tell_of_untimed_interrupts(db, text));
	return td_buf_check(text);
}
