#include "analysis/delay/ranking.h"

/* A few seconds of work. Only a large trace whose chains all stall very little comes near it. */
static const int64_t MOST_EFFORT = 5000000;

int64_t td_query_effort(const struct td_delay_query *query)
{
	return query->effort ?: MOST_EFFORT;
}

bool td_query_selects(const struct td_delay_query *query, const char *comm, int64_t cpu, int64_t priority)
{
	return (!query->realtime || priority == TD_UNKNOWN || td_is_urgent(priority, comm)) &&
	       td_ranges_hold(&query->scope->cpus, cpu) && td_scope_has_comm(query->scope, comm ?: "");
}

TD_DEFINE_ORDER(worst_first, struct td_contender,
		(td_compare(b->delay.stalled, a->delay.stalled) ?: td_compare(a->priority, b->priority))
			?: (td_compare(a->delay.ts, b->delay.ts)
				    ?: td_compare(a->delay.utid, b->delay.utid)));

TD_DEFINE_ORDER(by_thread, struct td_contender,
		td_compare(a->delay.utid, b->delay.utid) ?: worst_first(a, b));

TD_DEFINE_ORDER(by_incident, struct td_contender, td_compare(a->woken, b->woken) ?: by_thread(a, b));

TD_DEFINE_ORDER(by_start, struct td_delay,
		(td_compare(a->utid, b->utid) ?: td_compare(a->ts, b->ts))
			?: (td_compare(b->dur, a->dur) ?: worst_first(a, b)));

/* A delay that lies within a widened one of its thread is a part of that. */
static void drop_the_held(struct td_ranking *ranking)
{
	td_vec_sort(&ranking->best, by_start);
	size_t kept = 0;
	td_vec_each(next, &ranking->best) {
		const struct td_delay *last = kept ? &ranking->best.at[kept - 1].delay : NULL;
		if (!last || last->kind != TD_DELAY_SAMPLE || last->utid != next->delay.utid ||
		    td_delay_end(last) < td_delay_end(&next->delay))
			ranking->best.at[kept++] = *next;
	}
	ranking->best.count = kept;
}

void td_ranking_settle(struct td_ranking *ranking)
{
	const struct td_delay_query *query = ranking->query;
	drop_the_held(ranking);
	td_vec_sort(&ranking->best, query->one_per_thread ? by_thread : by_incident);
	size_t kept = 0;
	td_vec_each(next, &ranking->best) {
		const struct td_contender *last = kept ? &ranking->best.at[kept - 1] : NULL;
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

struct td_error *td_ranking_offer(struct td_ranking *ranking, const struct td_contender *candidate)
{
	if (candidate->delay.stalled < td_max(ranking->bar, 1))
		return NULL;
	TD_TRY(td_vec_push(&ranking->best, *candidate));
	if (ranking->best.count / 2 >= ranking->query->count)
		td_ranking_settle(ranking);
	return NULL;
}
