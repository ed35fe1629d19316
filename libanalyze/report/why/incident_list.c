#include "report/why/incident_list.h"

#include "analysis/delay/ranking.h"
#include "model/suspects.h"

enum {
	REALTIME_WEIGHT =
		100, // a real-time thread misses its deadline by a delay that another would not notice
	KERNEL_DIVISOR = 10,
};

struct ranked {
	struct td_delay delay;
	double harm;
};

typedef TD_VEC(struct ranked) ranked_list;

static struct td_error *add(td_delays *incidents, const struct td_delay *delay, size_t count)
{
	td_vec_each(other, incidents)
		if (other->utid == delay->utid)
			return NULL;
	return incidents->count < count ? td_vec_push(incidents, *delay) : NULL;
}

static struct td_error *add_worst(struct td_history *history, const struct td_scope *scope, bool realtime,
				  size_t count, ranked_list *ranked)
{
	// Among all threads, the longest sleeps are those that wait for others to finish, which is no
	// incident.
	bool named = td_scope_names_threads(scope);
	const struct td_delay_query query = { scope,
					      count,
					      realtime,
					      .waits_only = !realtime && !named,
					      .one_per_thread = true,
					      .rule = named ? TD_STALL_ALL : TD_STALL_STARVED,
					      .widened = named };
	td_scoped(vec) td_delays worst = { 0 };
	TD_TRY(td_delays_worst(history, &query, &worst));
	td_vec_each(delay, &worst) {
		struct td_who who;
		TD_TRY(td_history_who(history, delay->utid, td_delay_end(delay), &who));
		double harm = (double)delay->stalled * (realtime ? REALTIME_WEIGHT : 1);
		bool housekeeping = td_is_kernel_thread(who.comm) && delay->kind != TD_DELAY_TIMERLAT;
		TD_TRY(td_vec_push(ranked,
				   (struct ranked){ *delay, housekeeping ? harm / KERNEL_DIVISOR : harm }));
	}
	return NULL;
}

TD_DEFINE_ORDER(most_harm_first, struct ranked,
		td_compare(b->harm, a->harm) ?: td_longest_delay_first(&a->delay, &b->delay));

struct td_error *td_incidents_choose(struct td_history *history, const struct td_scope *scope,
				     const struct td_findings *findings, size_t count, td_delays *incidents)
{
	td_scoped(vec) ranked_list ranked = { 0 };
	TD_TRY(add_worst(history, scope, true, (count + 1) / 2, &ranked));
	TD_TRY(add_worst(history, scope, false, count, &ranked));
	td_vec_sort(&ranked, most_harm_first);
	td_vec_each(finding, &findings->list) {
		// Waits for a CPU and late timers are ranked above, with all the others like them.
		bool is_ranked = finding->reason == TD_REASON_CPU || finding->reason == TD_REASON_TIMER_LATE;
		if (finding->delay.dur == TD_UNKNOWN || finding->severity == TD_SEVERITY_INFO ||
		    (is_ranked && finding->severity != TD_SEVERITY_CRITICAL))
			continue;
		const struct td_delay *delay = &finding->delay;
		td_vec_each(each, &ranked)
			if (each->delay.utid == delay->utid && each->delay.ts <= delay->ts &&
			    td_delay_end(&each->delay) >= td_delay_end(delay))
				delay = &each->delay;
		TD_TRY(add(incidents, delay, (count + 1) / 2));
	}
	td_vec_each(each, &ranked)
		TD_TRY(add(incidents, &each->delay, count));
	return NULL;
}

size_t td_incident_of(const td_delays *incidents, const struct td_finding *finding)
{
	const struct td_delay *delay = &finding->delay;
	for (size_t i = 0; i < incidents->count && delay->dur != TD_UNKNOWN; i++)
		if (incidents->at[i].utid == delay->utid && incidents->at[i].ts < td_delay_end(delay) &&
		    td_delay_end(&incidents->at[i]) > delay->ts)
			return i + 1;
	return 0;
}
