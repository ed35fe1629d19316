/* Finding memory for oneself: direct reclaim, compaction, and the pause for a cgroup's memory.high. */
#include "analysis/causes/cause.h"

/* The pause follows the last attempt to reclaim at once. */
static const int64_t RECLAIM_TO_PAUSE = 2000000;

static const char high_pause[] = "a pause for its cgroup's memory.high";

const char *td_reclaim_of_stack(const struct td_sleep *sleep)
{
	if (td_sleep_is_under(sleep, "try_to_free_mem_cgroup_pages"))
		return "reclaim for its cgroup's limit";
	if (td_sleep_is_under(sleep, "mem_cgroup_handle_over_high __mem_cgroup_handle_over_high"))
		return high_pause;
	if (td_sleep_is_under(sleep, "try_to_compact_pages __alloc_pages_direct_compact compact_zone"))
		return "compaction";
	if (td_sleep_is_under(sleep,
			      "try_to_free_pages throttle_direct_reclaim reclaim_throttle node_reclaim"))
		return "direct reclaim";
	return NULL;
}

struct td_error *td_slept_in_reclaim(struct td_history *history, struct td_sleep *sleep,
				     struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	const td_chores *all;
	TD_TRY(td_history_reclaims(history, &all));
	size_t next = td_chores_after(all, sleep->utid, state->ts);
	if (next < all->count && all->at[next].utid == sleep->utid && all->at[next].ts <= state->ts) {
		*claim = td_claim_of(state->ts, state->end, all->at[next].name, NULL);
		return NULL;
	}
	if (!td_is_d_state(state))
		return NULL;
	TD_TRY(td_sleep_look(history, sleep));
	const char *name = td_reclaim_of_stack(sleep);
	if (name)
		*claim = td_claim_of(state->ts, state->end, name, NULL);
	const struct td_chore *last =
		next && all->at[next - 1].utid == sleep->utid ? &all->at[next - 1] : NULL;
	if (sleep->stack || !last || last->end < sleep->run_ts || !td_sleep_timed_out(sleep))
		return NULL;
	// A tick or a stall may come between the two, and nothing else makes such a sleep outside a call.
	if (td_time_sub(state->ts, last->end) <= RECLAIM_TO_PAUSE || sleep->outside_calls)
		*claim = td_claim_of(state->ts, state->end,
				     strstr(last->name, "cgroup") ? high_pause : last->name,
				     "an uninterruptible sleep right after reclaim, which a timeout ended");
	return NULL;
}

struct td_error *td_ran_in_reclaim(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				   td_claims *claims)
{
	const td_chores *all;
	TD_TRY(td_history_reclaims(history, &all));
	for (size_t i = td_chores_after(all, utid, from);
	     i < all->count && all->at[i].utid == utid && all->at[i].ts < to; i++)
		TD_TRY(td_vec_push(claims,
				   td_claim_of(all->at[i].ts, all->at[i].end, all->at[i].name, NULL)));
	return NULL;
}
