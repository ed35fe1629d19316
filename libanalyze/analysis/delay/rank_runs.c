/* Ranking what holds a thread up while it has a CPU. */
#include "analysis/delay/ranking.h"

#include "analysis/causes/cause.h"
#include "analysis/delay/delay.h"
#include "model/host.h"
#include "model/interrupts.h"
#include "model/suspects.h"

static const int64_t SHORTEST_RUN = 500000;

/* It starts on a CPU. Reclaim is the job of kswapd, and interrupts are that of ksoftirqd, which delays
 * neither. */
static struct td_error *offer(struct td_ranking *ranking, struct td_delay delay)
{
	struct td_history *history = ranking->history;
	const struct td_delay_query *query = ranking->query;
	if (delay.stalled < ranking->bar || !td_scope_overlaps(query->scope, delay.ts, delay.dur))
		return NULL;
	struct td_who who;
	struct td_state state;
	td_scoped(vec) td_slices slices = { 0 };
	TD_TRY(td_history_who(history, delay.utid, td_delay_end(&delay), &who));
	TD_TRY(td_history_state(history, delay.utid, delay.ts, &state));
	TD_TRY(td_history_slices(history, state.cpu, delay.ts, td_time_add(delay.ts, 1), &slices));
	int64_t priority = slices.count ? slices.at[0].priority : TD_DEFAULT_PRIORITY;
	delay.cpu = state.cpu;
	bool is_its_job =
		td_is_kernel_thread(who.comm) && td_name_is_among(delay.sample, "reclaim interrupt");
	if (state.activity != TD_RUNNING || who.is_idle || is_its_job ||
	    !td_ranges_hold(&query->scope->pids, who.pid) ||
	    !td_query_selects(query, who.comm, state.cpu, priority))
		return NULL;
	return td_ranking_offer(ranking, &(struct td_contender){ delay, delay.ts, priority });
}

struct td_error *td_rank_reclaims(struct td_ranking *ranking)
{
	const td_chores *all;
	TD_TRY(td_history_reclaims(ranking->history, &all));
	for (size_t next = 0; next < all->count;)
		TD_TRY(offer(ranking, td_delay_from_reclaims(all, &next)));
	return NULL;
}

static struct td_error *offer_part(struct td_ranking *ranking, const struct td_suspect *run, int64_t ts,
				   int64_t end, const char *sample)
{
	ts = td_max(ts, run->ts);
	int64_t dur = td_time_sub(td_min(end, td_time_add(run->ts, run->dur)), ts);
	return offer(ranking, (struct td_delay){ TD_DELAY_SAMPLE, run->utid, ts, dur, run->cpu, dur,
						 .sample = sample });
}

/* A storm lasts while interrupts have taken a third of its time, and ends where they were furthest ahead. */
static struct td_error *rank_storms(struct td_ranking *ranking, const struct td_suspect *run)
{
	const struct td_stretch held = { run->cpu, run->utid, run->ts, td_time_add(run->ts, run->dur) };
	td_scoped(vec) td_interrupts pieces = { 0 };
	TD_TRY(td_interrupts_read(ranking->history, held.cpu, held.from, held.to, &pieces));
	for (const struct td_interrupt *piece = td_interrupts_next(&pieces, &held, NULL); piece;) {
		struct td_delay storm = { TD_DELAY_SAMPLE, run->utid, td_max(piece->ts, held.from),
					  .sample = "interrupt" };
		int64_t taken = 0, best_lead = 0;
		do {
			int64_t end = td_min(piece->end, held.to), dur = td_time_sub(end, storm.ts);
			taken += td_time_sub(end, td_max(piece->ts, held.from));
			if (taken - dur / 3 > best_lead) {
				best_lead = taken - dur / 3;
				storm.dur = dur;
				storm.stalled = taken;
			}
			piece = td_interrupts_next(&pieces, &held, piece);
		} while (piece && taken > td_time_sub(piece->ts, storm.ts) / 3);
		if (storm.stalled >= SHORTEST_RUN)
			TD_TRY(offer(ranking, storm));
	}
	return NULL;
}

static struct td_error *rank_run(struct td_ranking *ranking, const struct td_suspect *run)
{
	int64_t end = td_time_add(run->ts, run->dur);
	td_scoped(vec) td_chores absences = { 0 };
	TD_TRY(td_history_absences(ranking->history, run->cpu, run->ts, end, &absences));
	td_vec_each(absence, &absences)
		TD_TRY(offer_part(ranking, run, absence->ts, absence->end, "stolen"));
	for (enum td_cause cause = 0; cause < TD_CAUSE_COUNT && ranking->query->rule != TD_STALL_STARVED;
	     cause++) {
		td_scoped(vec) td_claims claims = { 0 };
		if (td_causes[cause].in_run && td_causes[cause].reason && cause != TD_CAUSE_RECLAIM)
			TD_TRY(td_causes[cause].in_run(ranking->history, run->utid, run->ts, end, &claims));
		td_vec_each(claim, &claims)
			TD_TRY(offer_part(ranking, run, claim->ts, claim->end, td_cause_name(cause)));
	}
	return ranking->query->rule == TD_STALL_ALL ? rank_storms(ranking, run) : NULL;
}

TD_DEFINE_ORDER(longest_first, struct td_suspect,
		td_compare(b->dur, a->dur) ?: (td_compare(a->ts, b->ts) ?: td_compare(a->utid, b->utid)));

struct td_error *td_rank_runs(struct td_ranking *ranking)
{
	struct td_history *history = ranking->history;
	const struct td_delay_query *query = ranking->query;
	bool has_signs = query->rule == TD_STALL_ALL || td_history_has_spans(history, TD_SPAN_LOCK) ||
			 history->tables[TD_EVENT_BOOST] || history->tables[TD_EVENT_PAGE_FAULT];
	if (!history->host && (query->rule == TD_STALL_STARVED || !has_signs))
		return NULL;
	td_scoped(vec) td_suspects runs = { 0 };
	TD_TRY(td_history_long_runs(history, query->scope,
				    td_max(SHORTEST_RUN, td_max(ranking->bar, query->at_least)), &runs));
	td_vec_sort(&runs, longest_first);
	int64_t limit = td_history_effort(history) + td_query_effort(query) / 10;
	td_vec_each(run, &runs) {
		if (run->dur < ranking->bar || td_history_effort(history) > limit)
			break;
		TD_TRY(rank_run(ranking, run));
	}
	return NULL;
}
