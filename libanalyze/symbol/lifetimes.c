/* Whose maps a thread used at a time: its process's, or until its exec those that it was born with. */
#include "symbol/state.h"

/** One of the threads that had a pid. */
struct lifetime {
	int64_t start_ts;
	int64_t exec_ts; // when it may first have left the maps that it was born with; INT64_MAX if never
	struct td_process *process, *inherited; // NULL where there are no maps
	const struct lifetime *earlier;
};

/** The maps of a process are one snapshot, so they all have the same times. */
static bool has_maps_at(const struct td_process *process, int64_t ts)
{
	return process && process->maps.count && td_mapping_holds_at(process->maps.at, ts);
}

static struct td_process *process_at(const struct lifetime *lifetime, int64_t ts)
{
	bool before_exec = ts == TD_UNKNOWN ? lifetime->exec_ts == INT64_MAX : ts < lifetime->exec_ts;
	return lifetime->inherited && before_exec && !has_maps_at(lifetime->process, ts) ? lifetime->inherited
											 : lifetime->process;
}

/** A query for each thread's execs. Where some may be missing, any new name could be one. */
static struct td_error *select_execs(struct td_symbols *symbols, struct td_buf *select)
{
	td_scoped(buf) struct td_buf table = { 0 };
	TD_TRY(td_symbols_event_table(symbols, "sched", "sched_process_exec", &table));
	int64_t partial;
	TD_TRY(td_sql_integer(symbols->sqlite, &partial,
			      "SELECT EXISTS (SELECT * FROM lost) OR"
			      " EXISTS (SELECT * FROM meta WHERE key = 'selection' AND value != '')"));
	td_sql_append(select,
		      "SELECT utid, ts FROM thread_name JOIN thread USING (utid) WHERE ts > start_ts AND %d",
		      partial || !table.size);
	if (table.size)
		td_sql_append(select, " UNION ALL SELECT common_utid, ts FROM \"%w\"", table.data);
	return td_buf_check(select);
}

struct td_error *td_symbols_read_lifetimes(struct td_symbols *symbols)
{
	td_scoped(buf) struct td_buf execs = { 0 };
	TD_TRY(select_execs(symbols, &execs));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		symbols->sqlite, &rows,
		"SELECT pid, coalesce(tgid, pid), coalesce(start_ts, lag(end_ts) OVER lives),"
		" coalesce(exec_ts, %lld), utid, parent_utid FROM thread"
		" LEFT JOIN (SELECT utid, min(ts) AS exec_ts FROM (%s) GROUP BY utid) USING (utid)"
		" WINDOW lives AS (PARTITION BY pid ORDER BY utid) ORDER BY utid",
		INT64_MAX, execs.data));
	td_scoped(map) struct td_map by_utid = { 0 };
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		int64_t pid = sqlite3_column_int64(rows, 0);
		struct lifetime *lifetime = td_arena_alloc(&symbols->arena, sizeof(*lifetime));
		if (!lifetime)
			return td_error_nomem();
		lifetime->process = td_map_get(&symbols->processes, sqlite3_column_int64(rows, 1));
		lifetime->start_ts = td_sql_column_integer(rows, 2);
		lifetime->exec_ts = sqlite3_column_int64(rows, 3);
		lifetime->earlier = td_map_get(&symbols->lifetimes, pid);
		const struct lifetime *parent = td_map_get(&by_utid, sqlite3_column_int64(rows, 5));
		struct td_process *at_birth = parent ? process_at(parent, lifetime->start_ts) : NULL;
		if (has_maps_at(at_birth, lifetime->start_ts))
			lifetime->inherited = at_birth;
		TD_TRY(td_map_put(&by_utid, sqlite3_column_int64(rows, 4), lifetime));
		TD_TRY(td_map_put(&symbols->lifetimes, pid, lifetime));
	}
	return error;
}

/** With no time to go by, a pid that was in two processes is in neither. */
static struct td_process *only_process(const struct lifetime *lifetime)
{
	struct td_process *only = NULL;
	for (; lifetime; lifetime = lifetime->earlier) {
		struct td_process *process = process_at(lifetime, TD_UNKNOWN);
		if (only && process && process != only)
			return NULL;
		only = process ?: only;
	}
	return only;
}

struct td_error *td_symbols_process(struct td_symbols *symbols, int64_t pid, int64_t ts,
				    struct td_process **process)
{
	TD_TRY(td_symbols_read_processes(symbols));
	const struct lifetime *lifetime = td_map_get(&symbols->lifetimes, pid);
	struct td_process *own = td_map_get(&symbols->processes, pid);
	if (ts == TD_UNKNOWN) {
		*process = own ?: only_process(lifetime);
		return NULL;
	}
	while (lifetime && lifetime->start_ts > ts)
		lifetime = lifetime->earlier;
	*process = (lifetime ? process_at(lifetime, ts) : NULL) ?: own;
	return NULL;
}
