/* What a reader must know to trust a table of latencies. */
#include "analysis/latency/request.h"

#include "analysis/latency/kinds.h"
#include "model/facts.h"
#include "model/samples/recorded.h"

#include <inttypes.h>
#include <td/units.h>

enum {
	MOST_NAMED = 5,
};

static struct td_figures add_up(const struct td_groups *groups)
{
	struct td_figures sum = { .unmatched_ends = groups->stray_ends };
	td_vec_each(group, &groups->all) {
		sum.count += group->figures.count;
		sum.cut += group->figures.cut;
		sum.inferred += group->figures.inferred;
		sum.unmatched_starts += group->figures.unmatched_starts;
		sum.unmatched_ends += group->figures.unmatched_ends;
	}
	return sum;
}

static struct td_error *note_start(struct td_db *db, const struct td_latency_query *query,
				   struct td_table *table)
{
	unsigned traits = query->kind->traits;
	if (traits & TD_KIND_PERIODIC && !query->run_times)
		return NULL;
	if (traits & TD_KIND_PERIODIC)
		return td_table_add_note(
			table,
			"p50, p99 and max are response times, and run_p50 and run_max the time on a CPU. "
			"jitter is how much the delay from the due time to running varied.");
	td_scoped(buf) struct td_buf start = { 0 };
	if (traits & TD_KIND_FROM_TIMER)
		td_buf_puts(&start, "the timer's due time");
	else if (!(traits & TD_KIND_FROM_WAKEUP))
		return NULL;
	else if (query->start != TD_START_FIRST)
		td_buf_puts(&start, query->start == TD_START_WAKING ? "sched_waking" : "sched_wakeup");
	else
		TD_TRY(td_meta_text(db->sqlite, "sched_wait_start", &start));
	TD_TRY(td_buf_check(&start));
	if (!start.size)
		return NULL;
	return td_table_add_note(
		table, "The clock starts at %s, and stops at the sched_switch that runs the thread.",
		start.data);
}

static struct td_error *note_filter(struct td_db *db, const struct td_latency_request *request,
				    struct td_table *table)
{
	struct td_figures sum = add_up(&request->groups);
	if (!(request->query.kind->traits & TD_KIND_OF_SCHEDULER) || !(sum.cut || sum.inferred))
		return NULL;
	bool filtered;
	TD_TRY(td_recorded_some_switches(db, &filtered));
	if (!filtered)
		return NULL;
	return td_table_add_note(
		table,
		"Switches are missing, as when only some threads are recorded (-F, -P). The others may have run unseen, so their inferred samples can be too long; select with --pid or --comm.");
}

static struct td_error *note_counts(const struct td_latency_request *request, struct td_table *table)
{
	struct td_figures sum = add_up(&request->groups);
	td_scoped(buf) struct td_buf note = { 0 };
	td_buf_printf(&note, "%s sample%s; %s left out as cut", td_count_text(sum.count).text,
		      sum.count == 1 ? "" : "s", td_count_text(sum.cut).text);
	if (sum.cut)
		td_buf_puts(&note, ", because events are missing from them");
	if (sum.inferred)
		td_buf_printf(&note, "; %s inferred, where an event had to be assumed%s",
			      td_count_text(sum.inferred).text,
			      request->query.kind->traits & TD_KIND_PERIODIC ? " or the thread exited" : "");
	TD_TRY(td_buf_check(&note));
	TD_TRY(td_table_add_note(table, "%s.", note.data));
	if (!(request->query.kind->traits & TD_KIND_PAIRED) || request->query.only_open ||
	    request->query.over)
		return NULL;
	return td_table_add_note(table, "Unmatched: %s of the start events, %s of the end events.",
				 td_count_text(sum.unmatched_starts).text,
				 td_count_text(sum.unmatched_ends).text);
}

static struct td_error *note_open(const struct td_latency_request *request, struct td_table *table)
{
	const struct td_samples *open = &request->groups.open;
	if (!open->all.count)
		return NULL;
	unsigned traits = request->query.kind->traits;
	td_scoped(buf) struct td_buf note = { 0 };
	td_buf_puts(&note, traits & TD_KIND_WAIT ? "Still waiting at the end:" : "Unfinished at the end:");
	size_t named = td_min(open->all.count, MOST_NAMED);
	for (size_t i = 0; i < named; i++) {
		const struct td_sample *sample = &open->all.at[i];
		td_buf_printf(&note, "%s %s", i ? "," : "", sample->comm ? sample->comm : "<...>");
		if (sample->pid != TD_UNKNOWN)
			td_buf_printf(&note, " (%" PRId64 ")", sample->pid);
		if (traits & TD_KIND_SPAN && sample->name)
			td_buf_printf(&note, " in %s", sample->name);
		td_buf_printf(&note, " for %s", td_duration_text(sample->dur, request->groups.ticks).text);
	}
	if (open->all.count > named)
		td_buf_printf(&note, ", and %s more", td_count_text((int64_t)(open->all.count - named)).text);
	TD_TRY(td_buf_check(&note));
	return td_table_add_note(table, "%s.", note.data);
}

static struct td_error *note_unsteady(const struct td_latency_request *request, struct td_table *table)
{
	if (!(request->query.kind->traits & TD_KIND_PERIODIC) || !request->query.run_times)
		return NULL;
	td_scoped(buf) struct td_buf pids = { 0 };
	size_t count = 0;
	td_vec_each(group, &request->groups.all) {
		if (group->figures.is_regular || group->figures.period == TD_UNKNOWN)
			continue;
		if (++count <= MOST_NAMED && group->pid != TD_UNKNOWN)
			td_buf_printf(&pids, "%s%" PRId64, pids.size ? ", " : " (pid ", group->pid);
	}
	if (pids.size)
		td_buf_puts(&pids, count > MOST_NAMED ? " and more)" : ")");
	TD_TRY(td_buf_check(&pids));
	if (!count)
		return NULL;
	return td_table_add_note(
		table,
		"In %zu of the groups%s, due times keep no steady period, so period is only their median distance.",
		count, td_buf_text(&pids));
}

static bool selects(const struct td_latency_options *options)
{
	const struct td_selection *selection = &options->selection;
	return selection->from || selection->to || selection->pids || selection->cpus || selection->comm ||
	       selection->buffer || options->name || options->over || options->open || options->priorities;
}

static struct td_error *note_other_buffer(struct td_db *db, const struct td_latency_request *request,
					  struct td_table *table)
{
	const struct td_latency_kind *kind = request->query.kind;
	if (request->groups.all.count || request->scope.buffer_id == TD_UNKNOWN ||
	    !(kind->traits & (TD_KIND_OF_SCHEDULER | TD_KIND_PERIODIC | TD_KIND_SPAN)))
		return NULL;
	td_scoped(buf) struct td_buf name = { 0 };
	TD_TRY(td_recorded_buffer(db, kind->traits & TD_KIND_SPAN ? kind->name : NULL,
				  request->scope.buffer_id, &name));
	if (!name.size)
		return NULL;
	return td_table_add_note(table, "Each kind is derived from one buffer, and %s is from \"%s\".",
				 kind->name, name.data);
}

static struct td_error *note_nothing(const struct td_latency_request *request, struct td_table *table)
{
	const struct td_latency_kind *kind = request->query.kind;
	if (request->groups.all.count)
		return NULL;
	if (selects(&request->options))
		return td_table_add_note(table, "No %s sample matches the selection.", kind->name);
	if (kind->traits & TD_KIND_PERIODIC)
		return td_table_add_note(table, "No thread slept on a timer of its own more than once.");
	if (kind->traits & TD_KIND_FROM_TIMER)
		return td_table_add_note(
			table,
			"No thread was woken by a timer whose due time is known on this trace's clock. Record with: trace-cmd record %s",
			kind->record);
	if (kind->traits & TD_KIND_PAIRED)
		return td_table_add_note(table, "No event meets the conditions.");
	if (kind->traits & TD_KIND_DEFINED)
		return td_table_add_note(table, "The query gives no rows.");
	if (!strcmp(kind->name, "marker"))
		return td_table_add_note(table, "No line written to trace_marker has the form B|PID|NAME.");
	return td_table_add_note(
		table, "The trace has the events that %s needs, but they show no such delay.", kind->name);
}

static struct td_error *note_no_stacks(const struct td_latency_request *request, struct td_table *table)
{
	if (!(request->query.kind->keys & TD_BY_STACK) || !(request->keys & (TD_BY_STACK | TD_BY_NAME)) ||
	    !request->groups.all.count)
		return NULL;
	td_vec_each(group, &request->groups.all)
		if (group->stack || group->name)
			return NULL;
	return td_table_add_note(
		table,
		"Nothing tells where these threads slept: that takes stacks, and kernel symbols. Record with: trace-cmd record %s -O stacktrace -O userstacktrace --proc-map -F COMMAND",
		request->query.kind->record);
}

static struct td_error *note_no_tgids(const struct td_latency_request *request, struct td_table *table)
{
	if ((request->keys & (TD_BY_TGID | TD_BY_PID)) != TD_BY_TGID)
		return NULL;
	td_vec_each(group, &request->groups.all)
		if (group->tgid == TD_UNKNOWN)
			return td_table_add_note(
				table,
				"Threads whose process the trace does not tell are together, with no tgid.");
	return NULL;
}

static struct td_error *note_no_switches(struct td_db *db, const struct td_latency_query *query,
					 struct td_table *table)
{
	bool has_switches = true;
	if (query->self)
		TD_TRY(td_recorded_scheduling(db, &has_switches));
	if (has_switches)
		return NULL;
	return td_table_add_note(
		table, "The trace has no sched_switch events, so time off the CPU could not be left out.");
}

static struct td_error *note_source(struct td_db *db, const struct td_latency_request *request,
				    struct td_table *table)
{
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_request_advice(db, request, &advice));
	const char *effect = request->query.kind->keys & TD_BY_STACK
				     ? "Each sleep includes the wait for a CPU after it"
				     : "These figures are incomplete";
	if (advice.size)
		TD_TRY(td_table_add_note(table, "%s: %s", effect, advice.data));
	td_scoped(buf) struct td_buf blind_spot = { 0 };
	TD_TRY(td_latency_kind_blind_spot(db, request->query.kind, &blind_spot));
	if (blind_spot.size)
		TD_TRY(td_table_add_note(table, "%s", blind_spot.data));
	if (request->groups.ticks)
		TD_TRY(td_table_add_note(
			table,
			"Times are ticks of the trace's clock, not nanoseconds; tdimport --clock-hz converts them."));
	if (strcmp(request->query.kind->name, "osnoise") != 0)
		return NULL;
	td_scoped(buf) struct td_buf single_noises = { 0 };
	TD_TRY(td_db_event_table(db, "sample_threshold", &single_noises));
	return td_table_add_note(
		table, "A sample is %s.",
		single_noises.size ? "one noise, from sample_threshold"
				   : "the longest noise of one period; record -e osnoise for each noise");
}

static struct td_error *set_title(const struct td_latency_request *request, struct td_table *table)
{
	const struct td_latency_query *query = &request->query;
	td_scoped(buf) struct td_buf title = { 0 };
	if (query->kind == &request->pair)
		td_buf_printf(&title, "Time from %s to %s", query->kind->start, query->kind->end);
	else
		td_buf_puts(&title, query->kind->summary);
	if (query->self)
		td_buf_puts(&title, ", without nested spans, interrupts and time off the CPU");
	if (query->over)
		td_buf_printf(&title, ", where over %s", td_duration_text(query->over, false).text);
	if (query->only_open)
		td_buf_puts(&title, ": those that never ended, with their time so far");
	return td_buf_check(&title) ?: td_table_set_title(table, "%s", title.data);
}

struct td_error *td_latency_describe(struct td_db *db, const struct td_latency_request *request,
				     struct td_table *table)
{
	const struct td_latency_query *query = &request->query;
	TD_TRY(set_title(request, table));
	TD_TRY(note_start(db, query, table));
	TD_TRY(note_unsteady(request, table));
	TD_TRY(note_counts(request, table));
	TD_TRY(note_filter(db, request, table));
	TD_TRY(note_open(request, table));
	TD_TRY(note_nothing(request, table));
	TD_TRY(note_other_buffer(db, request, table));
	TD_TRY(note_no_stacks(request, table));
	TD_TRY(note_no_tgids(request, table));
	TD_TRY(note_no_switches(db, query, table));
	return note_source(db, request, table);
}
