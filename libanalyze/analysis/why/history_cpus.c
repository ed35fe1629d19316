/* The history of a CPU: who held it, who queued for it, and what it was in the middle of. */
#include "analysis/why/history.h"
#include "base/times.h"

/* A call is looked for this far before its sleep: spans have no index by thread, and some last for ever. */
static const int64_t CALL_TO_SLEEP = 20000000;
/* A thread's noise is recorded when it ends, which may be this long after a window. */
static const int64_t LONGEST_NOISE = 100000000;

/*
 * Without sched_switch, the osnoise tracer's events still tell who ran. Their start is on the local clock,
 * whatever the trace's is, and their duration is net of interrupts.
 */
static struct td_error *prepare_slices(struct td_history *history, sqlite3_stmt **rows)
{
	const char *noise = history->tables[TD_EVENT_THREAD_NOISE];
	if (history->has_slices || !noise)
		return td_sql_prepare(
			history->db->sqlite, rows,
			"SELECT ts, ts + dur, utid, priority, quality = 'cut' FROM sched_slice "
			"WHERE cpu = ?1 AND ts < ?3 AND ts >= coalesce("
			"(SELECT ts FROM sched_slice WHERE cpu = ?1 AND ts <= ?2 ORDER BY ts DESC), ?2) "
			"ORDER BY ts, id");
	return td_sql_prepare(
		history->db->sqlite, rows,
		"SELECT CASE WHEN ts - duration - start BETWEEN 0 AND 100000000 AND buffer_id IN "
		"(SELECT buffer_id FROM buffer WHERE clock = 'local') THEN start ELSE ts - duration END, "
		"ts, common_utid, NULL, 0 FROM \"%w\" WHERE common_cpu = ?1 AND "
		"ts > ?2 AND ts <= ?3 + %lld AND buffer_id = %lld ORDER BY ts",
		noise, LONGEST_NOISE, history->buffer_id);
}

static struct td_error *add_opening(struct td_history *history, int64_t number, int64_t from,
				    td_slices *slices)
{
	struct td_slice opening = { .utid = TD_UNKNOWN };
	td_vec_each(cpu, &history->cpus)
		if (cpu->number == number)
			TD_TRY(td_history_opening(history, cpu, &opening));
	return opening.utid != TD_UNKNOWN && opening.end > from ? td_vec_push(slices, opening) : NULL;
}

struct td_error *td_history_slices(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				   td_slices *slices)
{
	sqlite3_stmt **rows = &history->queries[TD_QUERY_SLICES];
	if (!*rows)
		TD_TRY(prepare_slices(history, rows));
	TD_TRY(td_history_run(history, TD_QUERY_SLICES,
			      TD_ROW(td_integer(cpu), td_integer(from), td_integer(to))));
	slices->count = 0;
	struct td_error *error = NULL;
	bool more = td_sql_next(*rows, &error);
	TD_TRY(error);
	if (!more || sqlite3_column_int64(*rows, 0) > from)
		TD_TRY(add_opening(history, cpu, from, slices));
	for (; more && sqlite3_column_int64(*rows, 0) < to; more = td_sql_next(*rows, &error)) {
		int64_t end = td_sql_column_integer(*rows, 1);
		struct td_slice slice = {
			.ts = sqlite3_column_int64(*rows, 0),
			.end = end == TD_UNKNOWN ? history->last_ts : end,
			.utid = td_sql_column_integer(*rows, 2),
			.priority = td_sql_column_integer(*rows, 3),
			.cut = sqlite3_column_int(*rows, 4),
		};
		history->effort++;
		if (slice.end > from)
			TD_TRY(td_vec_push(slices, slice));
	}
	return error;
}

static struct td_error *add_leg(td_route *route, struct td_leg leg)
{
	return leg.end > leg.ts ? td_vec_push(route, leg) : NULL;
}

/* A migration before sched_wakeup is the choice of a run queue, so the thread never waited on the old one. */
static struct td_error *follow_migrations(struct td_history *history, const struct td_wait *wait,
					  td_route *route)
{
	sqlite3_stmt **rows = &history->queries[TD_QUERY_MIGRATIONS];
	if (!*rows)
		TD_TRY(td_sql_prepare(
			history->db->sqlite, rows,
			"SELECT ts, orig_cpu, dest_cpu FROM \"%w\" WHERE ts > ?2 AND ts <= ?3 AND "
			"pid = ?1 AND buffer_id IN %s ORDER BY ts, eid",
			history->tables[TD_EVENT_MIGRATE], history->same_clock));
	TD_TRY(td_history_run(
		history, TD_QUERY_MIGRATIONS,
		TD_ROW(td_integer(wait->pid), td_integer(wait->queued), td_integer(wait->end))));
	struct td_leg leg = { .cpu = wait->cpu, .ts = wait->ts };
	struct td_error *error = NULL;
	while (td_sql_next(*rows, &error)) {
		if (route->count && sqlite3_column_int64(*rows, 2) == leg.cpu)
			continue; // the same move, from another buffer
		leg.end = sqlite3_column_int64(*rows, 0);
		leg.cpu = sqlite3_column_int64(*rows, 1);
		TD_TRY(add_leg(route, leg));
		leg = (struct td_leg){ .cpu = sqlite3_column_int64(*rows, 2), .ts = leg.end };
	}
	TD_TRY(error);
	leg.end = wait->end;
	return add_leg(route, leg);
}

static struct td_error *find_first_cpu(struct td_history *history, const struct td_wait *wait, int64_t *cpu)
{
	*cpu = TD_UNKNOWN;
	if (wait->preempted) {
		struct td_state running;
		TD_TRY(td_history_state(history, wait->utid, td_time_sub(wait->ts, 1), &running));
		*cpu = running.cpu;
		return NULL;
	}
	if (!history->tables[TD_EVENT_WAKEUP])
		return NULL;
	sqlite3_stmt **row = &history->queries[TD_QUERY_TARGET_CPU];
	if (!*row)
		TD_TRY(td_sql_prepare(history->db->sqlite, row,
				      "SELECT target_cpu FROM \"%w\" WHERE ts = ?2 AND pid = ?1",
				      history->tables[TD_EVENT_WAKEUP]));
	TD_TRY(td_history_run(history, TD_QUERY_TARGET_CPU,
			      TD_ROW(td_integer(wait->pid), td_integer(wait->queued))));
	struct td_error *error = NULL;
	if (td_sql_next(*row, &error))
		*cpu = td_sql_column_integer(*row, 0);
	return error;
}

/* With no sched_migrate_task, a thread is taken to stay where it was queued until it ran, or that CPU idled.
 */
static struct td_error *guess_route(struct td_history *history, const struct td_wait *wait, td_route *route)
{
	struct td_leg leg = { .ts = wait->ts, .end = wait->end };
	TD_TRY(find_first_cpu(history, wait, &leg.cpu));
	if (leg.cpu == TD_UNKNOWN)
		leg.cpu = wait->cpu;
	leg.guessed = wait->cpu != TD_UNKNOWN && leg.cpu != wait->cpu;
	td_scoped(vec) td_slices slices = { 0 };
	if (leg.guessed)
		TD_TRY(td_history_slices(history, leg.cpu, wait->queued, wait->end, &slices));
	td_vec_each(slice, &slices) {
		struct td_who who;
		TD_TRY(td_history_who(history, slice->utid, slice->ts, &who));
		if (who.is_idle && slice->ts >= wait->queued) {
			leg.end = slice->ts;
			break;
		}
	}
	TD_TRY(add_leg(route, leg));
	return add_leg(route, (struct td_leg){ .cpu = wait->cpu, .ts = leg.end, .end = wait->end });
}

struct td_error *td_history_route(struct td_history *history, const struct td_wait *wait, td_route *route)
{
	route->count = 0;
	if (history->tables[TD_EVENT_MIGRATE])
		return follow_migrations(history, wait, route);
	return guess_route(history, wait, route);
}

struct td_error *td_history_span(struct td_history *history, enum td_span_kind kind, int64_t owner,
				 int64_t ts, struct td_span *span)
{
	*span = (struct td_span){ .ts = TD_UNKNOWN, .end = TD_UNKNOWN };
	if (history->longest_span[kind] == TD_UNKNOWN || owner == TD_UNKNOWN)
		return NULL;
	bool of_thread = kind == TD_SPAN_SYSCALL || kind == TD_SPAN_LOCK;
	int64_t reach = history->longest_span[kind];
	int64_t earliest = td_time_sub(ts, of_thread ? td_min(reach, CALL_TO_SLEEP) : reach);
	sqlite3_stmt **rows = &history->queries[TD_QUERY_SPAN];
	if (!*rows)
		TD_TRY(td_sql_prepare(history->db->sqlite, rows,
				      "SELECT ts, ts + dur, name, depth FROM span WHERE kind = ?1 AND "
				      "ts BETWEEN ?2 AND ?3 AND (utid = ?4 OR cpu = ?5) AND buffer_id IN %s "
				      "ORDER BY ts DESC, id DESC",
				      history->same_clock));
	TD_TRY(td_history_run(history, TD_QUERY_SPAN,
			      TD_ROW(td_text(td_span_kind_names[kind]), td_integer(earliest), td_integer(ts),
				     of_thread ? td_integer(owner) : td_null(),
				     of_thread ? td_null() : td_integer(owner))));
	struct td_error *error = NULL;
	while (td_sql_next(*rows, &error)) {
		int64_t end = td_sql_column_integer(*rows, 1);
		if (end >= ts) {
			*span = (struct td_span){ .ts = sqlite3_column_int64(*rows, 0), .end = end };
			return td_history_text(history, *rows, 2, &span->name);
		}
		if (sqlite3_column_int(*rows, 3) == 0)
			break; // nothing encloses this one, so nothing earlier reaches further
	}
	return error;
}

struct td_error *td_history_has_completion(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					   bool *found)
{
	*found = false;
	if (!history->tables[TD_EVENT_BLOCK_COMPLETE])
		return NULL;
	sqlite3_stmt **row = &history->queries[TD_QUERY_COMPLETION];
	if (!*row)
		TD_TRY(td_sql_prepare(
			history->db->sqlite, row,
			"SELECT 1 FROM \"%w\" WHERE ts BETWEEN ?2 AND ?3 AND common_cpu = ?1 AND "
			"buffer_id IN %s",
			history->tables[TD_EVENT_BLOCK_COMPLETE], history->same_clock));
	TD_TRY(td_history_run(history, TD_QUERY_COMPLETION,
			      TD_ROW(td_integer(cpu), td_integer(from), td_integer(to))));
	struct td_error *error = NULL;
	*found = td_sql_next(*row, &error);
	return error;
}
