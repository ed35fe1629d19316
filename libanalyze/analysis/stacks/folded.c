#include "analysis/stacks/folded.h"

#include "analysis/stacks/folder.h"
#include "base/times.h"
#include "model/loan.h"

#include <td/units.h>

enum {
	MAX_DEPTH = 1024,
};

/** Leave @thread with the @depth callers of a call at @ts. Those that have no span are unknown. */
static struct td_error *find_callers(struct td_stack_folder *folder, struct td_folded_thread *thread,
				     size_t depth, int64_t ts, struct td_call **caller)
{
	size_t known = td_min(thread->calls.count, depth);
	while (known && thread->calls.at[known - 1].end < ts)
		known--;
	thread->calls.count = known;
	*caller = known ? thread->calls.at[known - 1].call : thread->root;
	while (thread->calls.count < depth) {
		TD_TRY(td_call_tree_enter(&folder->tree, caller, "[unknown]"));
		TD_TRY(td_vec_push(&thread->calls, (struct td_open_call){ *caller, INT64_MAX }));
	}
	return NULL;
}

static struct td_error *fold_call(struct td_stack_folder *folder, const struct td_call_row *row)
{
	struct td_folded_thread *thread;
	struct td_call *call;
	TD_TRY(td_folder_thread(folder, row->utid, row->ts, &thread));
	size_t depth = row->depth == TD_UNKNOWN ? 0 : td_min((uint64_t)row->depth, MAX_DEPTH);
	TD_TRY(find_callers(folder, thread, depth, row->ts, &call));
	TD_TRY(td_call_tree_enter(&folder->tree, &call, row->name ?: ""));
	// A caller may have begun on another CPU, so CPUs are selected row by row.
	if (thread->selected && td_ranges_hold(&folder->scope->cpus, row->cpu)) {
		if (row->is_cut || row->self_dur == TD_UNKNOWN)
			folder->cut++;
		else
			call->weight = td_time_add(call->weight, row->self_dur);
	}
	int64_t end = row->dur == TD_UNKNOWN ? INT64_MAX : td_time_add(row->ts, row->dur);
	return td_vec_push(&thread->calls, (struct td_open_call){ call, end });
}

static struct td_error *fold_functions(struct td_stack_folder *folder)
{
	td_scoped(reading) struct td_reading reading = { 0 };
	struct td_error *error = td_model_read_calls(&reading, folder->model, folder->scope);
	for (struct td_call_row row; !error && td_reading_next(&reading, &row, &error);)
		TD_TRY(fold_call(folder, &row));
	return error;
}

static struct td_error *fold_type(struct td_stack_folder *folder, const struct td_stacked_type *type,
				  bool is_named)
{
	const char *label = TD_NEED(td_arena_printf(&folder->tree.arena, "[%s]", type->name));
	td_scoped(reading) struct td_reading reading = { 0 };
	struct td_error *error = td_model_read_stacked_events(&reading, folder->model, type, folder->scope);
	for (struct td_stacked_row row; !error && td_reading_next(&reading, &row, &error);) {
		struct td_call *call = NULL;
		TD_TRY(td_call_tree_enter(&folder->tree, &call, row.comm ?: ""));
		TD_TRY(td_folder_enter_stacks(folder, &row, type->is_sample, &call));
		if (type->is_sample && row.user_stack_id == TD_UNKNOWN && row.kernel_stack_id == TD_UNKNOWN)
			TD_TRY(td_folder_enter_address(folder, &row, &call));
		if (is_named)
			TD_TRY(td_call_tree_enter(&folder->tree, &call, label));
		call->weight++;
	}
	return error;
}

static struct td_error *fold_types(struct td_stack_folder *folder, bool of_samples)
{
	td_scoped(vec) td_stacked_types types = { 0 };
	TD_TRY(td_model_stacked_types(folder->model, &types));
	size_t sampled = 0;
	td_vec_each(type, &types)
		sampled += type->is_sample;
	td_vec_each(type, &types)
		if (type->is_sample == of_samples)
			TD_TRY(fold_type(folder, type, !of_samples || sampled > 1));
	return NULL;
}

static struct td_error *fold_samples(struct td_stack_folder *folder)
{
	return fold_types(folder, true);
}

static struct td_error *fold_events(struct td_stack_folder *folder)
{
	return fold_types(folder, false);
}

static struct td_error *enter_state(struct td_stack_folder *folder, const char *state, struct td_call **call)
{
	char name[32];
	snprintf(name, sizeof(name), "[%s]", state);
	return td_call_tree_enter(&folder->tree, call,
				  *state == 'R'	  ? "[waiting for a CPU]"
				  : *state == 'S' ? "[asleep]"
				  : *state == 'D' ? "[blocked in D]"
				  : *state == 'I' ? "[idle]"
						  : name);
}

static struct td_error *fold_state(struct td_stack_folder *folder, struct td_stacked_row *row)
{
	const char *state = row->state ?: "";
	struct td_folded_thread *thread;
	TD_TRY(td_folder_thread(folder, row->utid, row->ts, &thread));
	if (thread->idle || strcmp(state, "Running") == 0 || *state == 'Z' || *state == 'X') {
		thread->left_at = NULL;
		return NULL;
	}
	// The wait that follows a sleep has no stack of its own.
	if (!thread->left_at || *state != 'R') {
		thread->left_at = thread->root;
		row->pid = thread->pid;
		TD_TRY(td_folder_enter_stacks(folder, row, false, &thread->left_at));
	}
	if (!thread->selected || !td_scope_overlaps(folder->scope, row->ts, row->dur) ||
	    !td_ranges_hold(&folder->scope->cpus, row->cpu))
		return NULL;
	if (row->dur == TD_UNKNOWN || row->is_cut) {
		folder->cut++;
		return NULL;
	}
	struct td_call *call = thread->left_at;
	TD_TRY(enter_state(folder, state, &call));
	call->weight = td_time_add(call->weight, row->dur);
	return NULL;
}

static struct td_error *fold_off_cpu(struct td_stack_folder *folder)
{
	td_scoped(reading) struct td_reading reading = { 0 };
	struct td_error *error = td_model_read_stacked_states(&reading, folder->model, folder->scope);
	for (struct td_stacked_row row; !error && td_reading_next(&reading, &row, &error);)
		TD_TRY(fold_state(folder, &row));
	return error;
}

#define SUPPLY(member) offsetof(struct td_stack_supply, member)

static const struct {
	const char *name, *title, *rows;
	struct td_column weight;
	size_t evidence; // the member of td_stack_supply that tells whether there are such stacks
	struct td_error *(*fold)(struct td_stack_folder *folder);
	const char *recording;
} sources[TD_STACK_SOURCE_COUNT] = {
	[TD_STACKS_FUNCTIONS] = { "functions",
				  "Self time of kernel functions",
				  "calls",
				  { "dur", TD_COLUMN_DURATION },
				  SUPPLY(has_calls),
				  fold_functions,
				  "trace-cmd record -p function_graph" },
	[TD_STACKS_SAMPLES] = { "samples",
				"Samples by stack",
				"samples",
				{ "count" },
				SUPPLY(has_samples),
				fold_samples,
				"perf record -g" },
	[TD_STACKS_EVENTS] = { "events",
			       "Events by stack",
			       "events",
			       { "count" },
			       SUPPLY(has_event_stacks),
			       fold_events,
			       "trace-cmd record -e EVENT -T" },
	[TD_STACKS_OFF_CPU] = { "offcpu",
				"Time off the CPU",
				"sleeps and waits",
				{ "dur", TD_COLUMN_DURATION },
				SUPPLY(has_switch_stacks),
				fold_off_cpu,
				"trace-cmd record -e sched_switch -e sched_waking -T" },
};

const char *td_stack_source_name(enum td_stack_source source)
{
	return sources[source].name;
}

const char *td_stack_source_command(enum td_stack_source source)
{
	return sources[source].recording;
}

const char *td_stack_source_recording(enum td_stack_source source)
{
	const char *command = sources[source].recording;
	return td_starts_with(command, "trace-cmd") ? strstr(command, " -") + 1 : command;
}

struct td_error *td_folded_has_stacks(struct td_db *db, enum td_stack_source source, bool *has)
{
	td_scoped(loan) struct td_loan loan = { db };
	struct td_stack_supply supply;
	TD_TRY(td_model_borrow(db, &loan.model) ?: td_model_stack_supply(loan.model, &supply));
	memcpy(has, (const char *)&supply + sources[source].evidence, sizeof(*has));
	return NULL;
}

struct td_error *td_folded_stacks(struct td_db *db, const struct td_scope *scope, enum td_stack_source source,
				  struct td_table **table, bool *lacks_user_names)
{
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_model_open(db->sqlite, &model));
	td_scoped(stack_folder) struct td_stack_folder folder = { db, model, scope };
	TD_TRY(sources[source].fold(&folder));

	const struct td_column columns[] = { { "stack" }, sources[source].weight };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), db->ticks, &made));
	TD_TRY(td_table_set_title(made, "%s", sources[source].title));
	TD_TRY(td_call_tree_fold(&folder.tree, made));
	if (folder.cut)
		TD_TRY(td_table_add_note(made, "Left out: %s %s that lost events or the trace's edges cut.",
					 td_count_text(folder.cut).text, sources[source].rows));
	if (lacks_user_names)
		*lacks_user_names |= folder.lacks_user_names;
	*table = td_take(made);
	return NULL;
}
