/*
 * Waits, sleeps and runs compete for the places. A sleep cannot stall for longer than it lasts, so the
 * longest are measured first, and one that is shorter than the bar is passed over.
 */
#include "analysis/delay/ranking.h"

#include "model/suspects.h"
#include "model/timerlat.h"

enum {
	MOST_PIECES = 100, // a delay is sought by its pieces down to this fraction of the least that counts
	RUNNERS_UP = 32, // of each source, that may yet win a place once they are widened
};

static struct td_error *rank_wait(void *context, const struct td_wait *wait)
{
	struct td_ranking *ranking = context;
	struct td_delay delay = td_delay_from_wait(wait);
	if (!td_scope_overlaps(ranking->query->scope, delay.ts, delay.dur) ||
	    (ranking->query->realtime && !td_is_urgent(wait->priority, wait->comm)))
		return NULL;
	return td_ranking_offer(ranking, &(struct td_contender){ delay, wait->ts, wait->priority });
}

static struct td_error *rank_waits(struct td_ranking *ranking)
{
	return td_history_long_waits(ranking->history, ranking->query->scope, ranking->query->realtime,
				     &ranking->bar, rank_wait, ranking);
}

static struct td_error *rank_sample(void *ranking, const struct td_timerlat_row *sample)
{
	struct td_delay delay = {
		.kind = TD_DELAY_TIMERLAT,
		.ts = sample->due,
		.dur = td_time_sub(sample->ts, sample->due),
		.cpu = sample->cpu,
		.unfinished = sample->from_interrupt,
		.utid = sample->utid,
	};
	delay.stalled = delay.dur;
	return td_ranking_offer(ranking, &(struct td_contender){ .delay = delay, .woken = sample->ts });
}

struct td_error *td_rank_timerlat(struct td_ranking *ranking)
{
	return td_timerlat_visit(ranking->history, ranking->query->scope, rank_sample, ranking);
}

static struct td_error *rank_sleep(struct td_ranking *ranking, struct td_stalls *stalls,
				   const struct td_suspect *suspect)
{
	struct td_history *history = ranking->history;
	struct td_who sleeper;
	TD_TRY(td_history_who(history, suspect->utid, suspect->ts, &sleeper));
	if (stalls->rule != TD_STALL_ALL && suspect->state[0] == 'S' &&
	    td_sleep_is_idle(suspect->state, sleeper.comm))
		return NULL;
	struct td_wait wait;
	TD_TRY(td_history_wait(history, suspect->utid, td_time_add(suspect->ts, suspect->dur), &wait));
	bool interruptible = suspect->state[0] == 'S';
	// Most long sleeps end here.
	if (wait.cut || (interruptible && wait.by_timer) ||
	    (interruptible && stalls->rule == TD_STALL_STARVED && wait.waker == TD_UNKNOWN &&
	     !history->has_stops))
		return NULL;
	struct td_who who = { .comm = wait.comm };
	if (wait.utid == TD_UNKNOWN)
		TD_TRY(td_history_who(history, suspect->utid, wait.ts, &who));
	int64_t cpu = wait.utid == TD_UNKNOWN ? suspect->cpu : wait.cpu;
	if (!td_query_selects(ranking->query, who.comm, cpu, wait.priority))
		return NULL;
	struct td_state state;
	struct td_sleep sleep;
	TD_TRY(td_history_state(history, suspect->utid, suspect->ts, &state));
	TD_TRY(td_sleep_read(history, suspect->utid, &state, &sleep));
	struct td_delay delay = { TD_DELAY_SLEEP,
				  suspect->utid,
				  suspect->ts,
				  td_time_sub(wait.end, suspect->ts),
				  cpu,
				  .unfinished = wait.open || state.open,
				  .is_among_all = stalls->rule == TD_STALL_STARVED };
	TD_TRY(td_sleep_stall(stalls, &sleep, &delay.stalled));
	return td_ranking_offer(ranking, &(struct td_contender){ delay, wait.ts, wait.priority });
}

/* Those in state S come last, since they take far more work to measure, and most are no delay. */
TD_DEFINE_ORDER(longest_first, struct td_suspect,
		(td_compare(a->state[0] == 'S', b->state[0] == 'S') ?: td_compare(b->dur, a->dur))
			?: (td_compare(a->ts, b->ts) ?: td_compare(a->utid, b->utid)));

static struct td_error *rank_sleeps(struct td_ranking *ranking)
{
	const struct td_delay_query *query = ranking->query;
	td_scoped(vec) td_suspects sleeps = { 0 };
	TD_TRY(td_history_long_sleeps(ranking->history, query->scope, query->realtime, ranking->bar,
				      td_max(ranking->bar, query->at_least), &sleeps));
	td_vec_sort(&sleeps, longest_first);
	td_scoped(stalls) struct td_stalls stalls = { ranking->history, query->rule };
	int64_t limit = td_stalls_effort(&stalls) + td_query_effort(query);
	td_vec_each(sleep, &sleeps) {
		if (sleep->dur < ranking->bar)
			continue;
		if (td_stalls_effort(&stalls) > limit) {
			if (query->unranked)
				*query->unranked = td_max(*query->unranked, sleep->dur);
			continue;
		}
		TD_TRY(rank_sleep(ranking, &stalls, sleep));
	}
	if (query->doubtful)
		*query->doubtful = stalls.doubtful;
	return NULL;
}

typedef struct td_error *source(struct td_ranking *ranking);

static bool is_within(const struct td_delay *delay, const td_delays *wholes)
{
	td_vec_each(whole, wholes)
		if (whole->utid == delay->utid && whole->ts <= delay->ts &&
		    td_delay_end(whole) >= td_delay_end(delay))
			return true;
	return false;
}

static struct td_error *rank_widened(struct td_ranking *ranking, source *rank)
{
	struct td_delay_query query = *ranking->query;
	query.count = query.count > SIZE_MAX - RUNNERS_UP ? SIZE_MAX : query.count + RUNNERS_UP;
	td_scoped(ranking) struct td_ranking narrow = { ranking->history, &query,
							.bar = query.at_least / MOST_PIECES };
	TD_TRY(rank(&narrow));
	td_ranking_settle(&narrow);
	int64_t limit = td_history_effort(ranking->history) + td_query_effort(&query) / 3;
	td_scoped(vec) td_delays wholes = { 0 };
	td_vec_each(candidate, &narrow.best) {
		struct td_delay *delay = &candidate->delay;
		if (td_history_effort(ranking->history) < limit && !is_within(delay, &wholes)) {
			TD_TRY(td_delay_widen(ranking->history, delay));
			if (delay->kind == TD_DELAY_SAMPLE)
				TD_TRY(td_vec_push(&wholes, *delay));
		}
		TD_TRY(td_ranking_offer(ranking, candidate));
	}
	return NULL;
}

struct td_error *td_delays_worst(struct td_history *history, const struct td_delay_query *query,
				 td_delays *delays)
{
	if (!query->count)
		return NULL;
	td_scoped(ranking) struct td_ranking ranking = { history, query, .bar = query->at_least };
	if (!query->waits_only && !query->sleeps_only)
		TD_TRY(td_rank_timerlat(&ranking));
	source *const sources[] = { query->sleeps_only ? NULL : rank_waits,
				    query->waits_only ? NULL : rank_sleeps,
				    query->waits_only ? NULL : td_rank_reclaims,
				    query->waits_only ? NULL : td_rank_runs };
	bool sampled = ranking.best.count;
	for (size_t i = 0; i < td_countof(sources) && !sampled; i++) {
		if (sources[i])
			TD_TRY(query->widened ? rank_widened(&ranking, sources[i]) : sources[i](&ranking));
		td_ranking_settle(&ranking);
	}
	td_ranking_settle(&ranking);
	td_vec_each(candidate, &ranking.best)
		TD_TRY(td_vec_push(delays, candidate->delay));
	return NULL;
}
