/*
 * Ranking sleeps that another thread ended. A chain cannot stall for longer than the sleep lasts, so the
 * longest sleeps are followed first, and the search ends at the first that is shorter than the bar.
 */
#include "analysis/delay/worst.h"

#include "analysis/causes/thread_roles.h"
#include "analysis/delay/stall.h"
#include "analysis/delay/timerlat.h"
#include "model/suspects.h"

/* A few seconds of work. Only a large trace whose chains all stall very little comes near it. */
static const int64_t MOST_EFFORT = 5000000;

static struct td_error *list_sleeps(const struct td_ranking *ranking, td_delays *sleeps)
{
	td_scoped(vec) td_suspects rows = { 0 };
	TD_TRY(td_history_long_sleeps(ranking->history, ranking->query->scope, ranking->query->realtime,
				      ranking->bar, &rows));
	td_vec_each(row, &rows)
		TD_TRY(td_vec_push(sleeps,
				   (struct td_delay){ .utid = row->utid, .ts = row->ts, .dur = row->dur }));
	td_vec_sort(sleeps, td_longest_delay_first);
	return NULL;
}

static bool is_selected(const struct td_delay_query *query, const struct td_wait *wait)
{
	return wait->utid != TD_UNKNOWN && !wait->cut &&
	       (!query->realtime || td_is_urgent(wait->priority, wait->comm)) &&
	       td_ranges_hold(&query->scope->cpus, wait->cpu) &&
	       td_scope_has_comm(query->scope, wait->comm ? wait->comm : "");
}

static struct td_error *rank_sleep(struct td_ranking *ranking, const struct td_delay *sleep)
{
	struct td_wait wait;
	TD_TRY(td_history_wait(ranking->history, sleep->utid, td_time_add(sleep->ts, sleep->dur), &wait));
	if (!is_selected(ranking->query, &wait) || wait.by_timer || wait.waker == TD_UNKNOWN)
		return NULL;
	struct td_state state;
	TD_TRY(td_history_state(ranking->history, sleep->utid, sleep->ts, &state));
	if (!state.name || td_sleep_is_idle(state.name, wait.comm))
		return NULL;
	struct td_delay delay = td_delay_from_wait(&wait);
	delay.kind = TD_DELAY_SLEEP;
	delay.ts = sleep->ts;
	delay.dur = td_time_sub(wait.end, sleep->ts);
	delay.stalled = 0;
	TD_TRY(td_chain_stall(ranking->history, sleep->utid, &state, &delay.stalled));
	return td_ranking_offer(ranking, &(struct td_candidate){ delay, wait.ts, wait.priority });
}

static struct td_error *rank_sleeps(struct td_ranking *ranking)
{
	const struct td_delay_query *query = ranking->query;
	td_scoped(vec) td_delays sleeps = { 0 };
	TD_TRY(list_sleeps(ranking, &sleeps));
	int64_t limit = td_history_effort(ranking->history) + MOST_EFFORT;
	td_vec_each(sleep, &sleeps) {
		if (sleep->dur < ranking->bar)
			break;
		if (td_history_effort(ranking->history) > limit) {
			if (query->unranked)
				*query->unranked = sleep->dur;
			break;
		}
		TD_TRY(rank_sleep(ranking, sleep));
	}
	return NULL;
}

static struct td_error *rank_wait(void *context, const struct td_wait *wait)
{
	struct td_ranking *ranking = context;
	struct td_delay delay = td_delay_from_wait(wait);
	if (!td_scope_overlaps(ranking->query->scope, delay.ts, delay.dur) ||
	    (ranking->query->realtime && !td_is_urgent(wait->priority, wait->comm)))
		return NULL;
	return td_ranking_offer(ranking, &(struct td_candidate){ delay, wait->ts, wait->priority });
}

struct td_error *td_delays_worst(struct td_history *history, const struct td_delay_query *query,
				 td_delays *delays)
{
	if (!query->count)
		return NULL;
	struct td_ranking ranking = { .history = history, .query = query };
	struct td_error *error = query->waits_only ? NULL : td_rank_timerlat(&ranking);
	if (!error && !ranking.best.count) {
		error = td_history_long_waits(history, query->scope, query->realtime, &ranking.bar, rank_wait,
					      &ranking);
		td_ranking_settle(&ranking);
		if (!error && !query->waits_only)
			error = rank_sleeps(&ranking);
	}
	td_ranking_settle(&ranking);
	for (size_t i = 0; i < ranking.best.count && !error; i++)
		error = td_vec_push(delays, ranking.best.at[i].delay);
	td_vec_free(&ranking.best);
	return error;
}
