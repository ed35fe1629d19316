#include "model/suspects.h"

#include "model/evidence.h"
#include "model/scheduling.h"

TD_SHAPE(thread_shape, struct td_suspect, TD_MEMBER(utid));
TD_SHAPE(loss_shape, struct td_loss_summary, TD_MEMBER(kind), TD_MEMBER(cpus), TD_MEMBER(gaps),
	 TD_MEMBER(counted), TD_MEMBER(events), TD_MEMBER(ts), TD_MEMBER(end));

static const struct td_scope_columns thread_columns = { .pid = "pid", .comm = "coalesce(n.comm, t.comm)" };

struct td_error *td_history_threads(struct td_history *history, const struct td_scope *scope, int64_t from,
				    int64_t to, td_utids *utids)
{
	const char *sql = td_model_sql(
		history->model,
		"SELECT DISTINCT utid FROM thread t LEFT JOIN thread_name n USING (utid) WHERE NOT is_idle"
		" AND coalesce(start_ts <= ?2, 1) AND coalesce(end_ts >= ?1, 1)%s",
		td_model_within(history->model, scope, &thread_columns));
	td_scoped(vec) td_suspects threads = { 0 };
	TD_TRY(td_model_all(history->model, &thread_shape, &threads, sql,
			    TD_ROW(td_integer(from), td_integer(to))));
	td_vec_each(thread, &threads)
		TD_TRY(td_vec_push(utids, thread->utid));
	return NULL;
}

struct wait_search {
	const struct td_scope *scope;
	const int64_t *shortest;
	bool realtime;
	int64_t late;
};

static bool is_long_wait(const void *context, const void *row)
{
	const struct wait_search *search = context;
	const struct td_wait_row *wait = row;
	return (wait->dur >= *search->shortest || wait->dur == TD_UNKNOWN ||
		(wait->expiry_ts != TD_UNKNOWN &&
		 td_time_sub(wait->end, wait->expiry_ts) >= *search->shortest)) &&
	       (!search->realtime || td_is_realtime(wait->priority));
}

static bool is_notable_wait(const void *context, const void *row)
{
	const struct wait_search *search = context;
	const struct td_wait_row *wait = row;
	bool is_late =
		wait->expiry_ts != TD_UNKNOWN && td_time_sub(wait->ts, wait->expiry_ts) >= search->late;
	return (wait->dur >= *search->shortest || wait->dur == TD_UNKNOWN ||
		(td_is_realtime(wait->priority) && (wait->waker_utid != TD_UNKNOWN || is_late))) &&
	       td_scope_overlaps(search->scope, wait->ts, wait->dur);
}

/* All of scheduling is from one buffer. */
static bool selects_scheduling(const struct td_history *history, const struct td_scope *scope)
{
	return scope->buffer_id == TD_UNKNOWN || scope->buffer_id == history->buffer_id;
}

static struct td_error *visit_waits(struct td_history *history, const struct wait_search *search,
				    typeof(is_long_wait) *wants, td_wait_visitor *visit, void *context)
{
	const struct td_scope *scope = search->scope;
	td_scoped(reading) struct td_reading rows = { 0 };
	if (selects_scheduling(history, scope))
		TD_TRY(td_model_read_waits(history->model, INT64_MIN, INT64_MAX, &rows));
	rows.wants = wants;
	rows.context = search;
	struct td_error *error = NULL;
	for (struct td_wait_row row; td_reading_next(&rows, &row, &error);) {
		struct td_wait wait = td_wait_of_row(&row);
		if (!wait.cut && td_ranges_hold(&scope->pids, wait.pid) &&
		    td_ranges_hold(&scope->cpus, wait.cpu) && td_scope_has_comm(scope, wait.comm))
			TD_TRY(visit(context, &wait));
	}
	return error;
}

struct td_error *td_history_long_waits(struct td_history *history, const struct td_scope *scope,
				       bool realtime, const int64_t *shortest, td_wait_visitor *visit,
				       void *context)
{
	return visit_waits(history, &(struct wait_search){ scope, shortest, realtime }, is_long_wait, visit,
			   context);
}

struct td_error *td_history_notable_waits(struct td_history *history, const struct td_scope *scope,
					  int64_t shortest, int64_t late, td_wait_visitor *visit,
					  void *context)
{
	return visit_waits(history, &(struct wait_search){ scope, &shortest, .late = late }, is_notable_wait,
			   visit, context);
}

struct state_search {
	int64_t shortest, shortest_s;
	bool runs; // or else sleeps
	const struct td_map *among; // if not NULL, only the threads whose utids it has
};

static bool is_of_new_realtime_thread(const void *threads, const void *row)
{
	const struct td_wait_row *wait = row;
	return td_is_realtime(wait->priority) && !td_map_get(threads, wait->utid);
}

static struct td_error *find_realtime_threads(struct td_history *history, struct td_map *threads)
{
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_model_read_waits(history->model, INT64_MIN, INT64_MAX, &rows));
	rows.wants = is_of_new_realtime_thread;
	rows.context = threads;
	struct td_error *error = NULL;
	for (struct td_wait_row wait; td_reading_next(&rows, &wait, &error);)
		TD_TRY(td_map_put(threads, wait.utid, history));
	return error;
}

static bool is_long_state(const void *context, const void *row)
{
	const struct td_state_row *state = row;
	return state->dur >= ((const struct state_search *)context)->shortest || state->dur == TD_UNKNOWN;
}

static bool is_sought(const struct state_search *search, const struct td_scope *scope,
		      const struct td_state_row *row)
{
	if (!row->state || !*row->state || row->quality == TD_CUT)
		return false;
	if (search->runs)
		return !strcmp(row->state, "Running") && row->dur != TD_UNKNOWN &&
		       td_ranges_hold(&scope->cpus, row->cpu);
	return *row->state == 'S' ? td_time_sub(row->end, row->ts) >= search->shortest_s
				  : strchr("DTt", *row->state) != NULL;
}

static struct td_error *find_states(struct td_history *history, const struct td_scope *scope,
				    const struct state_search *search, td_suspects *found)
{
	td_scoped(vec) td_utids threads = { 0 };
	if (selects_scheduling(history, scope))
		TD_TRY(td_history_threads(history, scope, INT64_MIN, INT64_MAX, &threads));
	td_scoped(reading) struct td_reading rows = { 0 };
	struct td_error *error = NULL;
	td_vec_each(utid, &threads) {
		if (search->among && !td_map_get(search->among, *utid))
			continue;
		TD_TRY(td_model_read_states(history->model, *utid, td_time_sub(scope->from, 1),
					    td_time_add(scope->to, 1), &rows));
		rows.wants = is_long_state;
		rows.context = search;
		for (struct td_state_row row; td_reading_next(&rows, &row, &error);)
			if (is_sought(search, scope, &row) && td_scope_overlaps(scope, row.ts, row.dur))
				TD_TRY(td_vec_push(found, (struct td_suspect){ *utid, row.ts,
									       td_time_sub(row.end, row.ts),
									       row.cpu, row.state }));
		TD_TRY(error);
	}
	return NULL;
}

struct td_error *td_history_long_sleeps(struct td_history *history, const struct td_scope *scope,
					bool realtime, int64_t shortest, int64_t shortest_s,
					td_suspects *sleeps)
{
	td_scoped(map) struct td_map threads = { 0 };
	TD_TRY(realtime ? find_realtime_threads(history, &threads) : NULL);
	return find_states(
		history, scope,
		&(struct state_search){ shortest, shortest_s, .among = realtime ? &threads : NULL }, sleeps);
}

struct td_error *td_history_long_runs(struct td_history *history, const struct td_scope *scope,
				      int64_t shortest, td_suspects *runs)
{
	return find_states(history, scope, &(struct state_search){ shortest, .runs = true }, runs);
}

static bool is_notable_slice(const void *shortest, const void *row)
{
	const struct td_slice_row *slice = row;
	return td_is_realtime(slice->priority) || slice->dur >= *(const int64_t *)shortest ||
	       slice->dur == TD_UNKNOWN;
}

/*
 * A thread may make itself real-time as it runs, so a long slice that was not cut short by another thread is
 * judged by the switch that ends it too.
 */
struct td_error *td_history_notable_slices(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					   int64_t idle, int64_t hog, td_slices *realtime, td_slices *idles)
{
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_model_read_slices(history->model, cpu, from, to, &rows));
	rows.wants = is_notable_slice;
	rows.context = &idle;
	struct td_error *error = NULL;
	for (struct td_slice_row row; td_reading_next(&rows, &row, &error);) {
		if (row.quality == TD_CUT)
			continue;
		struct td_who who;
		int64_t last = TD_UNKNOWN;
		TD_TRY(td_history_who(history, row.utid, row.ts, &who));
		if (!who.is_idle && !td_is_realtime(row.priority) && row.dur >= hog && row.end_state &&
		    *row.end_state != 'R')
			TD_TRY(td_history_leaving_priority(history, cpu, row.end, &last));
		struct td_slice slice = { row.ts, row.end, row.utid,
					  td_is_realtime(last) ? last : row.priority };
		if (who.is_idle || td_is_realtime(slice.priority))
			TD_TRY(td_vec_push(who.is_idle ? idles : realtime, slice));
	}
	return error;
}

struct td_error *td_history_sum_losses(struct td_history *history, const struct td_scope *scope,
				       td_loss_summaries *summaries)
{
	static const struct td_scope_columns columns = {
		.ts = "since", .dur = "(until - since)", .cpu = "cpu", .buffer_id = "buffer_id"
	};
	const char *sql = td_model_sql(
		history->model,
		"SELECT kind, count(*) AS gaps, count(count) AS counted, total(count) AS events, "
		"min(since) AS ts, max(until) AS \"end\", group_concat(DISTINCT cpu) AS cpus FROM (SELECT *, "
		"coalesce(start_ts, min(?1, end_ts), 0) AS since, coalesce(end_ts, ?2) AS until "
		"FROM lost ORDER BY cpu) WHERE 1%s GROUP BY kind",
		td_model_within(history->model, scope, &columns));
	return td_model_all(history->model, &loss_shape, summaries, sql,
			    TD_ROW(td_integer(history->first_ts), td_integer(history->last_ts)));
}
