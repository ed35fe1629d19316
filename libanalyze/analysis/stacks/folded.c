#include "analysis/stacks/folded.h"

#include "analysis/stacks/call_tree.h"
#include "base/times.h"
#include "symbol/frames.h"

#include <td/symbol.h>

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
	const struct td_scope *scope;
	struct td_call_tree tree;
	struct td_map threads; // by utid
	sqlite3_stmt *thread_query;
	struct td_map kernel_stacks; // by id: the frames, less the tracer's
	int64_t cut; // rows left out
};

static void td_drop_folder(struct folder *folder)
{
	td_map_each(slot, &folder->threads)
		td_vec_free(&((struct thread *)slot->value)->calls);
	td_map_free(&folder->threads);
	td_map_free(&folder->kernel_stacks);
	td_call_tree_free(&folder->tree);
	sqlite3_finalize(folder->thread_query);
}

static struct td_error *read_thread(struct folder *folder, int64_t utid, int64_t ts, struct thread *thread)
{
	sqlite3_stmt *query = folder->thread_query;
	TD_TRY(td_sql_bind(query, TD_ROW(td_integer(utid), td_integer(ts))));
	struct td_error *error = NULL;
	if (!td_sql_next(query, &error))
		return error ?: td_error_new(TD_E_CORRUPT, "%s: a thread is missing", folder->db->name);
	const char *comm = td_sql_column_text(query, 2);
	thread->pid = td_sql_column_integer(query, 0);
	thread->idle = sqlite3_column_int(query, 1);
	thread->selected =
		td_ranges_hold(&folder->scope->pids, thread->pid) && td_scope_has_comm(folder->scope, comm);
	thread->name_from = td_sql_column_integer(query, 3);
	thread->name_until = sqlite3_column_int64(query, 4);
	thread->root = NULL;
	return td_call_tree_enter(&folder->tree, &thread->root, comm);
}

/** The thread, under the name that it had at @ts. */
static struct td_error *thread_at(struct folder *folder, int64_t utid, int64_t ts, struct thread **found)
{
	struct thread *thread = *found = td_map_get(&folder->threads, utid);
	if (thread && ts >= thread->name_from && ts < thread->name_until)
		return NULL;
	if (!thread) {
		thread = *found = td_arena_alloc(&folder->tree.arena, sizeof(*thread));
		TD_TRY(thread ? td_map_put(&folder->threads, utid, thread) : td_error_nomem());
	}
	return read_thread(folder, utid, ts, thread);
}

static struct td_error *prepare_thread_query(struct folder *folder)
{
	return td_sql_prepare(folder->db->sqlite, &folder->thread_query,
			      "SELECT pid, is_idle, coalesce("
			      " (SELECT comm FROM thread_name WHERE utid = ?1 AND ts <= ?2 ORDER BY ts DESC),"
			      " (SELECT comm FROM thread_name WHERE utid = ?1 ORDER BY ts), comm),"
			      " (SELECT max(ts) FROM thread_name WHERE utid = ?1 AND ts <= ?2),"
			      " (SELECT coalesce(min(ts), %lld) FROM thread_name WHERE utid = ?1 AND ts > ?2)"
			      " FROM thread WHERE utid = ?1",
			      INT64_MAX);
}

/** Run @select, which ends in a WHERE clause, within the scope, and hand each row to @fold. */
static struct td_error *fold_rows(struct folder *folder, const char *select,
				  const struct td_scope_columns *columns, const char *order,
				  struct td_error *(*fold)(struct folder *, sqlite3_stmt *))
{
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(folder->scope, columns, &where);
	TD_TRY(td_buf_check(&where));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(folder->db->sqlite, &rows, "%s%s %s", select, td_buf_text(&where), order));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(fold(folder, rows));
	return error;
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

static struct td_error *fold_function(struct folder *folder, sqlite3_stmt *row)
{
	enum {
		UTID,
		TS,
		DUR,
		SELF_DUR,
		NAME,
		DEPTH,
		CPU,
		CUT
	};
	int64_t ts = sqlite3_column_int64(row, TS), dur = td_sql_column_integer(row, DUR);
	int64_t self = td_sql_column_integer(row, SELF_DUR), depth = sqlite3_column_int64(row, DEPTH);
	struct thread *thread;
	struct td_call *call;
	TD_TRY(thread_at(folder, sqlite3_column_int64(row, UTID), ts, &thread));
	TD_TRY(find_callers(folder, thread, td_min((uint64_t)depth, MAX_DEPTH), ts, &call));
	TD_TRY(td_call_tree_enter(&folder->tree, &call, td_sql_column_text(row, NAME)));
	if (thread->selected && td_ranges_hold(&folder->scope->cpus, sqlite3_column_int64(row, CPU))) {
		if (sqlite3_column_int(row, CUT) || self == TD_UNKNOWN)
			folder->cut++;
		else
			call->weight = td_time_add(call->weight, self);
	}
	return td_vec_push(&thread->calls,
			   (struct open_call){ call, dur == TD_UNKNOWN ? INT64_MAX : td_time_add(ts, dur) });
}

static struct td_error *fold_functions(struct folder *folder)
{
	// A caller may have begun on another CPU, so CPUs are selected row by row.
	return fold_rows(folder,
			 "SELECT utid, ts, dur, self_dur, name, depth, cpu, quality = 'cut' FROM span"
			 " WHERE kind = 'function' AND utid NOTNULL",
			 &(struct td_scope_columns){ .ts = "ts", .dur = "dur", .buffer_id = "buffer_id" },
			 "ORDER BY ts, id", fold_function);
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

static struct td_error *enter_kernel_stack(struct folder *folder, int64_t stack_id, struct td_call **call)
{
	char *frames = td_map_get(&folder->kernel_stacks, stack_id);
	if (!frames) {
		const struct td_stack *stack;
		TD_TRY(td_symbol_stack(folder->db, stack_id, TD_SYMBOL_ANY, TD_SYMBOL_ANY, &stack));
		frames = td_arena_printf(&folder->tree.arena, "%s", stack->text ?: "");
		TD_TRY(frames ? td_map_put(&folder->kernel_stacks, stack_id, frames) : td_error_nomem());
		drop_tracer_frames(frames);
	}
	return *frames ? td_call_tree_enter_all(&folder->tree, call, frames) : NULL;
}

/** The first three columns of @row are the time, the user stack and the kernel stack. */
static struct td_error *enter_stacks(struct folder *folder, sqlite3_stmt *row, int64_t pid,
				     struct td_call **call)
{
	int64_t user_id = td_sql_column_integer(row, 1), kernel_id = td_sql_column_integer(row, 2);
	if (user_id != TD_UNKNOWN) {
		const struct td_stack *stack;
		TD_TRY(td_symbol_stack(folder->db, user_id, pid, sqlite3_column_int64(row, 0), &stack));
		if (stack->text)
			TD_TRY(td_call_tree_enter_all(&folder->tree, call, stack->text));
	}
	return kernel_id == TD_UNKNOWN ? NULL : enter_kernel_stack(folder, kernel_id, call);
}

static struct td_error *fold_event(struct folder *folder, sqlite3_stmt *row)
{
	enum {
		PID = 3,
		COMM,
		NAME
	};
	struct td_call *call = NULL;
	TD_TRY(td_call_tree_enter(&folder->tree, &call, td_sql_column_text(row, COMM)));
	TD_TRY(enter_stacks(folder, row, sqlite3_column_int64(row, PID), &call));
	TD_TRY(td_call_tree_enter(&folder->tree, &call, td_sql_column_text(row, NAME)));
	call->weight++;
	return NULL;
}

static struct td_error *fold_events(struct folder *folder)
{
	static const struct td_scope_columns columns = { .ts = "e.ts",
							 .pid = "common_pid",
							 .comm = "common_comm",
							 .cpu = "common_cpu",
							 .buffer_id = "buffer_id" };
	td_scoped(stmt) sqlite3_stmt *types = NULL;
	TD_TRY(td_sql_prepare(
		folder->db->sqlite, &types,
		"SELECT name, table_name, count < (SELECT count(*) FROM event_stack) FROM event_type"));
	struct td_error *error = NULL;
	while (td_sql_next(types, &error)) {
		// CROSS JOIN fixes the order: the smaller table is scanned.
		td_scoped(buf) struct td_buf select = { 0 };
		td_sql_append(
			&select,
			"SELECT e.ts, s.user_stack_id, s.kernel_stack_id, common_pid, common_comm, '[%q]'",
			td_sql_column_text(types, 0));
		td_sql_append(&select,
			      sqlite3_column_int(types, 2) ? " FROM \"%w\" e CROSS JOIN event_stack s"
							   : " FROM event_stack s CROSS JOIN \"%w\" e",
			      td_sql_column_text(types, 1));
		td_buf_puts(&select, " WHERE e.ts = s.ts AND e.eid = s.eid");
		TD_TRY(td_buf_check(&select));
		TD_TRY(fold_rows(folder, select.data, &columns, "", fold_event));
	}
	return error;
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

static struct td_error *fold_state(struct folder *folder, sqlite3_stmt *row)
{
	enum {
		TS,
		UTID = 3,
		DUR,
		STATE,
		CPU,
		CUT
	};
	int64_t ts = sqlite3_column_int64(row, TS), dur = td_sql_column_integer(row, DUR);
	const char *state = td_sql_column_text(row, STATE);
	struct thread *thread;
	TD_TRY(thread_at(folder, sqlite3_column_int64(row, UTID), ts, &thread));
	if (thread->idle || strcmp(state, "Running") == 0 || *state == 'Z' || *state == 'X') {
		thread->left_at = NULL;
		return NULL;
	}
	// The wait that follows a sleep has no stack of its own.
	if (!thread->left_at || *state != 'R') {
		thread->left_at = thread->root;
		TD_TRY(enter_stacks(folder, row, thread->pid, &thread->left_at));
	}
	if (!thread->selected || !td_scope_overlaps(folder->scope, ts, dur) ||
	    !td_ranges_hold(&folder->scope->cpus, td_sql_column_integer(row, CPU)))
		return NULL;
	if (dur == TD_UNKNOWN || sqlite3_column_int(row, CUT)) {
		folder->cut++;
		return NULL;
	}
	struct td_call *call = thread->left_at;
	TD_TRY(enter_state(folder, state, &call));
	call->weight = td_time_add(call->weight, dur);
	return NULL;
}

static struct td_error *fold_off_cpu(struct folder *folder)
{
	return fold_rows(folder,
			 "SELECT ts, user_stack_id, kernel_stack_id, utid, dur, state, cpu, quality = 'cut'"
			 " FROM thread_state WHERE 1",
			 &(struct td_scope_columns){ .buffer_id = "buffer_id" }, "ORDER BY utid, ts, id",
			 fold_state);
}

static const struct {
	const char *name, *title, *rows;
	struct td_column weight;
	const char *evidence; // SQL that gives a row if there are such stacks
	struct td_error *(*fold)(struct folder *folder);
	const char *recording;
} sources[TD_STACK_SOURCE_COUNT] = {
	[TD_STACKS_FUNCTIONS] = { "functions",
				  "Self time of kernel functions",
				  "calls",
				  { "dur", TD_COLUMN_DURATION },
				  "SELECT 1 FROM span WHERE kind = 'function'",
				  fold_functions,
				  "-p function_graph" },
	[TD_STACKS_EVENTS] = { "events",
			       "Events by stack",
			       "events",
			       { "count" },
			       "SELECT 1 FROM event_stack",
			       fold_events,
			       "-e EVENT -T" },
	[TD_STACKS_OFF_CPU] = { "offcpu",
				"Time off the CPU",
				"sleeps and waits",
				{ "dur", TD_COLUMN_DURATION },
				"SELECT 1 FROM (SELECT 1 FROM event_stack LIMIT 1) CROSS JOIN thread_state"
				" WHERE coalesce(kernel_stack_id, user_stack_id) NOTNULL",
				fold_off_cpu,
				"-e sched_switch -e sched_waking -T" },
};

const char *td_stack_source_name(enum td_stack_source source)
{
	return sources[source].name;
}

const char *td_stack_source_recording(enum td_stack_source source)
{
	return sources[source].recording;
}

struct td_error *td_folded_has_stacks(struct td_db *db, enum td_stack_source source, bool *has)
{
	int64_t found;
	TD_TRY(td_sql_integer(db->sqlite, &found, "%s", sources[source].evidence));
	*has = found != TD_UNKNOWN;
	return NULL;
}

struct td_error *td_folded_stacks(struct td_db *db, const struct td_scope *scope, enum td_stack_source source,
				  struct td_table **table)
{
	td_scoped(folder) struct folder folder = { db, scope };
	TD_TRY(prepare_thread_query(&folder));
	TD_TRY(sources[source].fold(&folder));

	const struct td_column columns[] = { { "stack" }, sources[source].weight };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), db->ticks, &made));
	TD_TRY(td_table_set_title(made, "%s", sources[source].title));
	TD_TRY(td_call_tree_fold(&folder.tree, made));
	if (folder.cut)
		TD_TRY(td_table_add_note(made, "Left out: %s %s that lost events or the trace's edges cut.",
					 td_count_text(folder.cut).text, sources[source].rows));
	*table = td_take(made);
	return NULL;
}
