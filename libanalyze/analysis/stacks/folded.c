#include "analysis/stacks/folded.h"

#include "analysis/stacks/call_tree.h"
#include "base/times.h"
#include "model/stacks.h"
#include "model/threads.h"
#include "symbol/frames.h"

#include <td/symbol.h>
#include <td/units.h>

enum {
	MAX_DEPTH = 1024,
};

struct open_call {
	struct td_call *call;
	int64_t end;
};

struct thread {
	int64_t pid;
	bool idle, selected;
	struct td_call *root; // its name, which holds from name_from until name_until
	int64_t name_from, name_until;
	TD_VEC(struct open_call) calls; // by depth
	struct td_call *left_at; // the stack with which it last left its CPU; NULL while it runs
};

struct folder {
	struct td_db *db;
	struct td_model *model;
	const struct td_scope *scope;
	struct td_call_tree tree;
	struct td_map threads; // by utid
	struct td_map kernel_stacks; // by id: the frames, less the tracer's
	int64_t cut; // rows left out
	bool lacks_user_names; // some frame lies in a mapped file that gave it no name
};

static void td_drop_folder(struct folder *folder)
{
	td_map_each(slot, &folder->threads)
		td_vec_free(&((struct thread *)slot->value)->calls);
	td_map_free(&folder->threads);
	td_map_free(&folder->kernel_stacks);
	td_call_tree_free(&folder->tree);
}

/* Give @thread the name that it had at @ts. */
static struct td_error *name_thread(struct folder *folder, int64_t utid, int64_t ts, struct thread *thread)
{
	if (thread->root && ts >= thread->name_from && ts < thread->name_until)
		return NULL;
	struct td_thread_row row;
	TD_TRY(td_model_thread_at(folder->model, utid, ts, &row));
	if (row.utid == TD_UNKNOWN)
		return td_error_new(TD_E_CORRUPT, "%s: a thread is missing", folder->db->name);
	thread->pid = row.pid;
	thread->idle = row.is_idle;
	thread->selected = td_ranges_hold(&folder->scope->pids, row.pid) &&
			   td_scope_has_comm(folder->scope, row.comm ?: "");
	thread->name_from = row.named_from;
	thread->name_until = row.named_until == TD_UNKNOWN ? INT64_MAX : row.named_until;
	thread->root = NULL;
	return td_call_tree_enter(&folder->tree, &thread->root, row.comm ?: "");
}

/* NULL when out of memory. */
static struct thread *find_thread(struct folder *folder, int64_t utid)
{
	return td_arena_item(&folder->tree.arena, &folder->threads, utid, sizeof(struct thread));
}

/* Only the innermost go: further out, they show that an interrupt came while the tracer ran. */
static void drop_tracer_frames(char *frames)
{
	while (*frames) {
		char *separator = strrchr(frames, ';');
		if (!td_frame_is_tracer(separator ? separator + 1 : frames))
			return;
		*(separator ?: frames) = '\0';
	}
}

static struct td_error *enter_kernel_stack(struct folder *folder, int64_t stack_id, bool is_sample,
					   struct td_call **call)
{
	char *frames = td_map_get(&folder->kernel_stacks, stack_id);
	if (!frames) {
		const struct td_stack *stack;
		TD_TRY(td_symbol_stack(folder->db, stack_id, TD_SYMBOL_ANY, TD_SYMBOL_ANY, &stack));
		frames = td_arena_printf(&folder->tree.arena, "%s", stack->text ?: "");
		TD_TRY(frames ? td_map_put(&folder->kernel_stacks, stack_id, frames) : td_error_nomem());
		if (!is_sample)
			drop_tracer_frames(frames);
	}
	return *frames ? td_call_tree_enter_all(&folder->tree, call, frames) : NULL;
}

static void note_name(struct folder *folder, const struct td_location *location)
{
	folder->lacks_user_names |= location->object && location->object[0] == '/' &&
				    location->object[1] != '/' && !location->has_elf_addr;
}

/* Move *@call through the user stack of @row, and then its kernel stack. Only a sample keeps the tracer's
 * frames. */
static struct td_error *enter_stacks(struct folder *folder, const struct td_stacked_row *row, bool is_sample,
				     struct td_call **call)
{
	if (row->user_stack_id != TD_UNKNOWN) {
		const struct td_stack *stack;
		TD_TRY(td_symbol_stack(folder->db, row->user_stack_id, row->pid, row->ts, &stack));
		for (size_t i = 0; i < stack->count && !folder->lacks_user_names; i++)
			note_name(folder, stack->frames[i]);
		if (stack->text)
			TD_TRY(td_call_tree_enter_all(&folder->tree, call, stack->text));
	}
	return row->kernel_stack_id == TD_UNKNOWN
		       ? NULL
		       : enter_kernel_stack(folder, row->kernel_stack_id, is_sample, call);
}

/* Move *@call to the function at the address of @row. */
static struct td_error *enter_address(struct folder *folder, const struct td_stacked_row *row,
				      struct td_call **call)
{
	const struct td_location *location = &(struct td_location){ 0 };
	if (row->addr != TD_UNKNOWN)
		TD_TRY(td_symbol_resolve(folder->db, &(struct td_address){ row->addr, row->pid, row->ts },
					 &location));
	note_name(folder, location);
	const char *name = location->symbol ?: location->function;
	return td_call_tree_enter(&folder->tree, call,
				  name		     ? name
				  : location->object ? basename(location->object)
						     : "[unknown]");
}

/** Leave @thread with the @depth callers of a call at @ts. Those that have no span are unknown. */
static struct td_error *find_callers(struct folder *folder, struct thread *thread, size_t depth, int64_t ts,
				     struct td_call **caller)
{
	size_t known = td_min(thread->calls.count, depth);
	while (known && thread->calls.at[known - 1].end < ts)
		known--;
	thread->calls.count = known;
	*caller = known ? thread->calls.at[known - 1].call : thread->root;
	while (thread->calls.count < depth) {
		TD_TRY(td_call_tree_enter(&folder->tree, caller, "[unknown]"));
		TD_TRY(td_vec_push(&thread->calls, (struct open_call){ *caller, INT64_MAX }));
	}
	return NULL;
}

static struct td_error *fold_call(struct folder *folder, const struct td_call_row *row)
{
	struct thread *thread = TD_NEED(find_thread(folder, row->utid));
	struct td_call *call;
	TD_TRY(name_thread(folder, row->utid, row->ts, thread));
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
	return td_vec_push(&thread->calls, (struct open_call){ call, end });
}

static struct td_error *fold_functions(struct folder *folder)
{
	td_scoped(reading) struct td_reading reading = { 0 };
	struct td_error *error = td_model_read_calls(&reading, folder->model, folder->scope);
	for (struct td_call_row row; !error && td_reading_next(&reading, &row, &error);)
		TD_TRY(fold_call(folder, &row));
	return error;
}

static struct td_error *fold_type(struct folder *folder, const struct td_stacked_type *type, bool is_named)
{
	const char *label = TD_NEED(td_arena_printf(&folder->tree.arena, "[%s]", type->name));
	td_scoped(reading) struct td_reading reading = { 0 };
	struct td_error *error = td_model_read_stacked_events(&reading, folder->model, type, folder->scope);
	for (struct td_stacked_row row; !error && td_reading_next(&reading, &row, &error);) {
		struct td_call *call = NULL;
		TD_TRY(td_call_tree_enter(&folder->tree, &call, row.comm ?: ""));
		TD_TRY(enter_stacks(folder, &row, type->is_sample, &call));
		if (type->is_sample && row.user_stack_id == TD_UNKNOWN && row.kernel_stack_id == TD_UNKNOWN)
			TD_TRY(enter_address(folder, &row, &call));
		if (is_named)
			TD_TRY(td_call_tree_enter(&folder->tree, &call, label));
		call->weight++;
	}
	return error;
}

static struct td_error *fold_types(struct folder *folder, bool of_samples)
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

static struct td_error *fold_samples(struct folder *folder)
{
	return fold_types(folder, true);
}

static struct td_error *fold_events(struct folder *folder)
{
	return fold_types(folder, false);
}

static struct td_error *enter_state(struct folder *folder, const char *state, struct td_call **call)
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

static struct td_error *fold_state(struct folder *folder, struct td_stacked_row *row)
{
	const char *state = row->state ?: "";
	struct thread *thread = TD_NEED(find_thread(folder, row->utid));
	TD_TRY(name_thread(folder, row->utid, row->ts, thread));
	if (thread->idle || strcmp(state, "Running") == 0 || *state == 'Z' || *state == 'X') {
		thread->left_at = NULL;
		return NULL;
	}
	// The wait that follows a sleep has no stack of its own.
	if (!thread->left_at || *state != 'R') {
		thread->left_at = thread->root;
		row->pid = thread->pid;
		TD_TRY(enter_stacks(folder, row, false, &thread->left_at));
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

static struct td_error *fold_off_cpu(struct folder *folder)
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
	struct td_error *(*fold)(struct folder *folder);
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
	td_scoped(model) struct td_model *model = NULL;
	struct td_stack_supply supply;
	TD_TRY(td_model_borrow(db, &model) ?: td_model_stack_supply(model, &supply));
	memcpy(has, (const char *)&supply + sources[source].evidence, sizeof(*has));
	return NULL;
}

struct td_error *td_folded_stacks(struct td_db *db, const struct td_scope *scope, enum td_stack_source source,
				  struct td_table **table, bool *lacks_user_names)
{
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_model_open(db->sqlite, &model));
	td_scoped(folder) struct folder folder = { db, model, scope };
	TD_TRY(sources[source].fold(&folder));

	const struct td_column columns[] = { { "stack" }, sources[source].weight };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), db->ticks, &made));
	TD_TRY(td_table_set_title(made, "%s", sources[source].title));
	TD_TRY(td_call_tree_fold(&folder.tree, made));
	if (folder.cut)
		TD_TRY(td_table_add_note(made, "Left out: %s %s, cut by lost events or by the trace's edges.",
					 td_count_text(folder.cut).text, sources[source].rows));
	if (lacks_user_names)
		*lacks_user_names |= folder.lacks_user_names;
	*table = td_take(made);
	return NULL;
}
