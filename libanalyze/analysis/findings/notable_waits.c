/* The waits that the finders look into: read once, and bounded in number however large the trace is. */
#include "analysis/findings/finders.h"

#include "analysis/causes/thread_roles.h"
#include "analysis/latency/percentiles.h"
#include "model/suspects.h"

enum {
	MOST_WAITS = 1 << 17, // of urgent threads, and of the others; the shorter half is then dropped
};

/* A wait does no more harm than it lasts, so the shortest are the ones to do without. */
struct pool {
	td_waits waits;
	TD_VEC(int64_t) lengths;
	int64_t dropped; // up to this length; 0 if none was
};

struct pools {
	struct td_history *history;
	struct pool others, urgent;
};

static void td_drop_pools(struct pools *pools)
{
	td_vec_free(&pools->others.waits);
	td_vec_free(&pools->others.lengths);
	td_vec_free(&pools->urgent.waits);
	td_vec_free(&pools->urgent.lengths);
}

/* Of those that are as long as the median, just enough are kept to make up the half. */
static struct td_error *drop_shorter_half(struct pool *pool)
{
	td_scoped(vec) TD_VEC(int64_t) ranked = { 0 };
	td_vec_each(length, &pool->lengths)
		TD_TRY(td_vec_push(&ranked, *length));
	pool->dropped = td_max(td_nearest_rank(ranked.at, ranked.count, 500000), 1);
	size_t kept = 0, equals = MOST_WAITS / 2;
	td_vec_each(length, &pool->lengths)
		equals -= *length > pool->dropped;
	for (size_t i = 0; i < pool->waits.count; i++) {
		if (pool->lengths.at[i] < pool->dropped || (pool->lengths.at[i] == pool->dropped && !equals))
			continue;
		equals -= pool->lengths.at[i] == pool->dropped;
		pool->waits.at[kept] = pool->waits.at[i];
		pool->lengths.at[kept++] = pool->lengths.at[i];
	}
	pool->waits.count = pool->lengths.count = kept;
	return NULL;
}

static struct td_error *add_wait(void *context, const struct td_wait *wait)
{
	struct pools *pools = context;
	struct pool *pool = td_is_urgent(wait->priority, wait->comm) ? &pools->urgent : &pools->others;
	// The sleep before it may hold an inversion.
	struct td_state sleep = { .ts = wait->due };
	if (pool == &pools->urgent && !wait->by_timer && wait->waker != TD_UNKNOWN)
		TD_TRY(td_history_state(pools->history, wait->utid, td_time_sub(wait->ts, 1), &sleep));
	int64_t length = td_time_sub(wait->end, sleep.ts);
	if (pool->dropped && length <= pool->dropped)
		return NULL;
	TD_TRY(pool->waits.count == MOST_WAITS ? drop_shorter_half(pool) : NULL);
	return td_vec_push(&pool->waits, *wait) ?: td_vec_push(&pool->lengths, length);
}

static struct td_error *note_dropped(const struct pools *pools, const struct pool *pool, const char *what,
				     struct td_findings *findings)
{
	if (!pool->dropped)
		return NULL;
	return td_findings_note(
		findings,
		"%s of %s or less were not all searched or counted; select a thread or a window to search them.",
		what, td_dur_of(pools->history, pool->dropped));
}

struct td_error *td_notable_waits_read(struct td_history *history, const struct td_scope *scope,
				       struct td_findings *findings, td_waits *waits)
{
	td_scoped(pools) struct pools pools = { history };
	TD_TRY(td_history_notable_waits(history, scope, history->ticks ? INT64_MAX : TD_SHORTEST_IDLE_WAIT,
					TD_LATE_TIMER, add_wait, &pools));
	*waits = pools.others.waits;
	pools.others.waits = (td_waits){ 0 };
	td_vec_each(wait, &pools.urgent.waits)
		TD_TRY(td_vec_push(waits, *wait));
	return note_dropped(&pools, &pools.others, "Waits", findings)
		       ?: note_dropped(&pools, &pools.urgent, "Real-time threads' sleeps and waits",
				       findings);
}
