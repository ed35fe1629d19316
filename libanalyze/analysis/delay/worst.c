/*
 * Waits, sleeps and runs compete for the places. A sleep cannot stall for longer than it lasts, so the
 * longest are measured first, and one that is shorter than the bar is passed over.
 */
#include "analysis/delay/worst.h"

#include "analysis/causes/cause.h"
#include "analysis/delay/episode.h"
#include "analysis/delay/timerlat.h"
#include "model/suspects.h"

/* A few seconds of work. Only a large trace whose chains all stall very little comes near it. */
static const int64_t MOST_EFFORT = 5000000;
static const int64_t SHORTEST_RUN = 500000;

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

static bool is_selected(const struct td_delay_query *query, const char *comm, int64_t cpu, int64_t priority)
{
	return (!query->realtime || priority == TD_UNKNOWN || td_is_urgent(priority, comm)) &&
	       td_ranges_hold(&query->scope->cpus, cpu) && td_scope_has_comm(query->scope, comm ?: "");
}

static struct td_error *rank_sleep(struct td_ranking *ranking, struct td_stalls *stalls,
				   const struct td_suspect *suspect)
{
	struct td_history *history = ranking->history;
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
	if (!is_selected(ranking->query, who.comm, cpu, wait.priority))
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
				  .unfinished = wait.open || state.open };
	TD_TRY(td_sleep_stall(stalls, &sleep, &delay.stalled));
	return td_ranking_offer(ranking, &(struct td_contender){ delay, wait.ts, wait.priority });
}

/* Those in state S come last, since they take far more work to measure, and most are no delay. */
static int longest_first(const void *left, const void *right)
{
	const struct td_suspect *a = left, *b = right;
	return td_compare(a->state[0] == 'S', b->state[0] == 'S') ?: td_compare(b->dur, a->dur) ?: td_compare(a->ts, b->ts) ?: td_compare(a->utid, b->utid);
}

static struct td_error *rank_sleeps(struct td_ranking *ranking)
{
	const struct td_delay_query *query = ranking->query;
	td_scoped(vec) td_suspects sleeps = { 0 };
	TD_TRY(td_history_long_sleeps(ranking->history, query->scope, query->realtime, ranking->bar,
				      td_max(ranking->bar, query->at_least), &sleeps));
	td_vec_sort(&sleeps, longest_first);
	td_scoped(stalls) struct td_stalls stalls = { ranking->history, query->rule };
	int64_t limit = td_stalls_effort(&stalls) + (query->effort ?: MOST_EFFORT);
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
	return NULL;
}

/* Reclaim is the job of kswapd and kcompactd, and delays neither. */
static struct td_error *rank_reclaims(struct td_ranking *ranking)
{
	struct td_history *history = ranking->history;
	const struct td_delay_query *query = ranking->query;
	const td_chores *all;
	TD_TRY(td_history_reclaims(history, &all));
	td_scoped(vec) td_slices slices = { 0 };
	for (size_t next = 0; next < all->count;) {
		struct td_delay delay = td_delay_from_reclaims(all, &next);
		if (delay.stalled < ranking->bar || !td_scope_overlaps(query->scope, delay.ts, delay.dur))
			continue;
		struct td_who who;
		struct td_state state;
		TD_TRY(td_history_who(history, delay.utid, td_delay_end(&delay), &who));
		TD_TRY(td_history_state(history, delay.utid, delay.ts, &state));
		TD_TRY(td_history_slices(history, state.cpu, delay.ts, td_time_add(delay.ts, 1), &slices));
		int64_t priority = slices.count ? slices.at[0].priority : TD_DEFAULT_PRIORITY;
		delay.cpu = state.cpu;
		if (state.activity == TD_RUNNING && !td_is_kernel_thread(who.comm) &&
		    td_ranges_hold(&query->scope->pids, who.pid) &&
		    is_selected(query, who.comm, state.cpu, priority))
			TD_TRY(td_ranking_offer(ranking,
						&(struct td_contender){ delay, delay.ts, priority }));
	}
	return NULL;
}

static struct td_error *rank_run(struct td_ranking *ranking, const struct td_suspect *run,
				 enum td_cause cause)
{
	struct td_history *history = ranking->history;
	td_scoped(vec) td_claims claims = { 0 };
	td_scoped(vec) td_slices slices = { 0 };
	int64_t end = td_time_add(run->ts, run->dur);
	TD_TRY(td_causes[cause].in_run(history, run->utid, run->ts, end, &claims));
	td_vec_each(claim, &claims) {
		int64_t ts = td_max(claim->ts, run->ts), dur = td_time_sub(td_min(claim->end, end), ts);
		if (dur < ranking->bar)
			continue;
		struct td_who who;
		TD_TRY(td_history_who(history, run->utid, end, &who));
		TD_TRY(td_history_slices(history, run->cpu, ts, td_time_add(ts, 1), &slices));
		int64_t priority = slices.count ? slices.at[0].priority : TD_DEFAULT_PRIORITY;
		const struct td_delay delay = {
			TD_DELAY_SAMPLE, run->utid, ts, dur, run->cpu, dur, .sample = td_cause_name(cause)
		};
		if (is_selected(ranking->query, who.comm, run->cpu, priority))
			TD_TRY(td_ranking_offer(ranking, &(struct td_contender){ delay, ts, priority }));
	}
	return NULL;
}

/* What holds a thread up while it has the CPU. Reclaim is ranked apart, since its bursts span many runs. */
static struct td_error *rank_runs(struct td_ranking *ranking)
{
	struct td_history *history = ranking->history;
	const struct td_delay_query *query = ranking->query;
	if (query->rule == TD_STALL_STARVED || history->ticks)
		return NULL;
	td_scoped(vec) td_suspects runs = { 0 };
	TD_TRY(td_history_long_runs(history, query->scope, td_max(SHORTEST_RUN, query->at_least), &runs));
	td_vec_sort(&runs, longest_first);
	int64_t limit = td_history_effort(history) + (query->effort ?: MOST_EFFORT) / 10;
	td_vec_each(run, &runs)
		for (enum td_cause cause = 0; cause < TD_CAUSE_COUNT; cause++)
			if (td_causes[cause].in_run && td_causes[cause].reason && cause != TD_CAUSE_RECLAIM &&
			    run->dur >= ranking->bar && td_history_effort(history) < limit)
				TD_TRY(rank_run(ranking, run, cause));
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
	int64_t limit = td_history_effort(ranking->history) + (query.effort ?: MOST_EFFORT) / 3;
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
				    query->waits_only ? NULL : rank_reclaims,
				    query->waits_only ? NULL : rank_runs };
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
