#include "analysis/why/ranking.h"

static int worst_first(const void *left, const void *right)
{
	const struct td_candidate *a = left, *b = right;
	if (a->delay.stalled != b->delay.stalled)
		return td_compare(b->delay.stalled, a->delay.stalled);
	if (a->priority != b->priority)
		return td_compare(a->priority, b->priority);
	return a->delay.ts != b->delay.ts ? td_compare(a->delay.ts, b->delay.ts)
					  : td_compare(a->delay.utid, b->delay.utid);
}

static int by_thread(const void *left, const void *right)
{
	const struct td_candidate *a = left, *b = right;
	return a->delay.utid != b->delay.utid ? td_compare(a->delay.utid, b->delay.utid) : worst_first(a, b);
}

static int by_incident(const void *left, const void *right)
{
	const struct td_candidate *a = left, *b = right;
	return a->woken != b->woken ? td_compare(a->woken, b->woken) : by_thread(a, b);
}

/** Keep only those that have a place, the worst first, and raise the bar as far as they allow. */
static void settle(struct td_ranking *ranking)
{
	const struct td_delay_query *query = ranking->query;
	td_vec_sort(&ranking->best, query->one_per_thread ? by_thread : by_incident);
	size_t kept = 0;
	td_vec_each(next, &ranking->best) {
		const struct td_candidate *last = kept ? &ranking->best.at[kept - 1] : NULL;
		if (!last || last->delay.utid != next->delay.utid ||
		    (!query->one_per_thread && last->woken != next->woken))
			ranking->best.at[kept++] = *next;
	}
	ranking->best.count = kept;
	td_vec_sort(&ranking->best, worst_first);
	if (kept >= query->count) {
		ranking->best.count = query->count;
		ranking->bar = ranking->best.at[query->count - 1].delay.stalled;
	}
}

struct td_error *td_ranking_offer(struct td_ranking *ranking, const struct td_candidate *candidate)
{
	if (candidate->delay.stalled < td_max(ranking->bar, 1))
		return NULL;
	TD_TRY(td_vec_push(&ranking->best, *candidate));
	if (ranking->best.count / 2 >= ranking->query->count)
		settle(ranking);
	return NULL;
}

/* SQLite drops rows far faster than it hands them over, so the scan restarts each time that the bar rises. */
static struct td_error *rank_waits(struct td_ranking *ranking)
{
	struct td_history *history = ranking->history;
	const struct td_scope *scope = ranking->query->scope;
	td_scoped(buf) struct td_buf sql = { 0 };
	td_sql_append(&sql,
		      "SELECT " TD_WAIT_COLUMNS " FROM sched_wait WHERE ts >= ?2 AND "
		      "(dur >= ?1 OR dur IS NULL OR expiry_ts NOT NULL AND ts + dur - expiry_ts >= ?1) AND "
		      "quality != 'cut'");
	if (ranking->query->realtime)
		td_sql_append(&sql, " AND priority < %d", TD_FIRST_NORMAL_PRIORITY);
	td_scope_where(scope, &(struct td_scope_columns){ NULL, NULL, "pid", "comm", "cpu", "buffer_id" },
		       &sql);
	TD_TRY(td_buf_check(&sql));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(history->db->sqlite, &rows, "%s ORDER BY ts", sql.data));

	int64_t bound_bar = ranking->bar;
	TD_TRY(td_sql_bind(rows, TD_ROW(td_integer(bound_bar), td_integer(INT64_MIN))));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_wait wait;
		TD_TRY(td_wait_read(history, rows, &wait));
		struct td_delay delay = td_delay_from_wait(&wait);
		if (td_scope_overlaps(scope, delay.ts, delay.dur) &&
		    (!ranking->query->realtime || td_is_urgent(wait.priority, wait.comm)))
			TD_TRY(td_ranking_offer(ranking,
						&(struct td_candidate){ delay, wait.ts, wait.priority }));
		if (ranking->bar != bound_bar) {
			bound_bar = ranking->bar;
			TD_TRY(td_sql_bind(rows, TD_ROW(td_integer(bound_bar), td_integer(wait.ts))));
		}
	}
	return error;
}

struct td_error *td_delays_worst(struct td_history *history, const struct td_delay_query *query,
				 td_delays *delays)
{
	if (!query->count)
		return NULL;
	struct td_ranking ranking = { .history = history, .query = query };
	struct td_error *error = query->waits_only ? NULL : td_rank_timerlat(&ranking);
	if (!error && !ranking.best.count) {
		error = rank_waits(&ranking);
		settle(&ranking);
		if (!error && !query->waits_only)
			error = td_rank_sleeps(&ranking);
	}
	settle(&ranking);
	for (size_t i = 0; i < ranking.best.count && !error; i++)
		error = td_vec_push(delays, ranking.best.at[i].delay);
	td_vec_free(&ranking.best);
	return error;
}
