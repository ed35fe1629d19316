/* The run queues that a waiting thread was on. */
#include "model/history.h"

#include "model/rows.h"

struct move {
	int64_t ts, orig_cpu, dest_cpu;
};

TD_SHAPE(move_shape, struct move, TD_MEMBER(ts), TD_MEMBER(orig_cpu), TD_MEMBER(dest_cpu));

static struct td_error *add_leg(td_route *route, struct td_leg leg)
{
	return leg.end > leg.ts ? td_vec_push(route, leg) : NULL;
}

/* A migration before sched_wakeup is the choice of a run queue, so the thread never waited on the old one. */
static struct td_error *follow_migrations(struct td_history *history, const struct td_wait *wait,
					  td_route *route)
{
	const char *sql =
		td_model_sql(history->model,
			     "SELECT ts, orig_cpu, dest_cpu FROM \"%w\" WHERE ts > ?2 AND ts <= ?3 AND "
			     "pid = ?1 AND %s ORDER BY ts, eid",
			     history->tables[TD_EVENT_MIGRATE], history->on_clock);
	td_scoped(vec) TD_VEC(struct move) moves = { 0 };
	TD_TRY(td_model_all(history->model, &move_shape, &moves, sql,
			    TD_ROW(td_integer(wait->pid), td_integer(wait->queued), td_integer(wait->end))));
	struct td_leg leg = { .cpu = wait->cpu, .ts = wait->ts };
	td_vec_each(move, &moves) {
		if (route->count && move->dest_cpu == leg.cpu)
			continue; // the same move, from another buffer
		TD_TRY(add_leg(route, (struct td_leg){ move->orig_cpu, leg.ts, move->ts }));
		leg = (struct td_leg){ .cpu = move->dest_cpu, .ts = move->ts };
	}
	leg.end = wait->end;
	return add_leg(route, leg);
}

static struct td_error *find_first_cpu(struct td_history *history, const struct td_wait *wait, int64_t *cpu)
{
	*cpu = TD_UNKNOWN;
	if (wait->preempted) {
		struct td_state running;
		TD_TRY(td_history_state(history, wait->utid, td_time_sub(wait->ts, 1), &running));
		*cpu = running.cpu;
		return NULL;
	}
	if (!history->tables[TD_EVENT_WAKEUP])
		return NULL;
	const char *sql = td_model_sql(history->model,
				       "SELECT target_cpu AS dest_cpu FROM \"%w\" WHERE ts = ?2 AND pid = ?1",
				       history->tables[TD_EVENT_WAKEUP]);
	struct move wakeup;
	TD_TRY(td_model_first(history->model, &move_shape, &wakeup, sql,
			      TD_ROW(td_integer(wait->pid), td_integer(wait->queued))));
	*cpu = wakeup.dest_cpu;
	return NULL;
}

/* With no sched_migrate_task, a thread is taken to stay where it was queued until it ran, or that CPU idled.
 */
static struct td_error *guess_route(struct td_history *history, const struct td_wait *wait, td_route *route)
{
	struct td_leg leg = { .ts = wait->ts, .end = wait->end };
	TD_TRY(find_first_cpu(history, wait, &leg.cpu));
	if (leg.cpu == TD_UNKNOWN)
		leg.cpu = wait->cpu;
	leg.guessed = wait->cpu != TD_UNKNOWN && leg.cpu != wait->cpu;
	td_scoped(vec) td_slices slices = { 0 };
	if (leg.guessed)
		TD_TRY(td_history_slices(history, leg.cpu, wait->queued, wait->end, &slices));
	td_vec_each(slice, &slices) {
		struct td_who who;
		TD_TRY(td_history_who(history, slice->utid, slice->ts, &who));
		if (who.is_idle && slice->ts >= wait->queued) {
			leg.end = slice->ts;
			break;
		}
	}
	TD_TRY(add_leg(route, leg));
	return add_leg(route, (struct td_leg){ .cpu = wait->cpu, .ts = leg.end, .end = wait->end });
}

struct td_error *td_history_route(struct td_history *history, const struct td_wait *wait, td_route *route)
{
	route->count = 0;
	if (history->tables[TD_EVENT_MIGRATE])
		return follow_migrations(history, wait, route);
	return guess_route(history, wait, route);
}
