/* The history of a CPU: who held it. */
#include "model/history.h"

#include "model/scheduling.h"

/* A thread's noise is recorded when it ends, which may be this long after a window. */
static const int64_t LONGEST_NOISE = 100000000;

TD_SHAPE(slice_shape, struct td_slice, TD_MEMBER(ts), TD_MEMBER(end), TD_MEMBER(utid), TD_MEMBER(priority));

/*
 * No slice covers a CPU before its first switch, yet the thread that ran then may have had it for the whole
 * recording.
 */
static struct td_error *read_opening(struct td_history *history, struct td_cpu *cpu)
{
	const char *sql = td_model_sql(
		history->model,
		"SELECT ts AS \"end\", common_utid AS utid, prev_prio AS priority FROM \"%w\" WHERE "
		"common_cpu = ?1 AND buffer_id = ?2 AND "
		"ts = (SELECT min(ts) FROM sched_slice WHERE cpu = ?1)",
		history->tables[TD_EVENT_SWITCH]);
	struct td_slice *opening = &cpu->opening;
	TD_TRY(td_model_first(history->model, &slice_shape, opening, sql,
			      TD_ROW(td_integer(cpu->number), td_integer(history->buffer_id))));
	if (opening->utid == TD_UNKNOWN)
		TD_TRY(td_model_first(history->model, &slice_shape, opening,
				      "SELECT utid FROM events WHERE ts = ?2 AND cpu = ?1 AND NOT EXISTS "
				      "(SELECT 1 FROM sched_slice WHERE cpu = ?1)",
				      TD_ROW(td_integer(cpu->number), td_integer(cpu->first_ts))));
	opening->is_opening = true;
	opening->ts = history->first_ts;
	if (opening->end == TD_UNKNOWN)
		opening->end = history->last_ts;
	td_vec_each(loss, &history->losses)
		opening->cut |= loss->cpu == cpu->number && loss->ts < opening->end;
	return NULL;
}

struct td_error *td_history_opening(struct td_history *history, struct td_cpu *cpu, struct td_slice *opening)
{
	if (!cpu->opening_read && history->has_slices && history->tables[TD_EVENT_SWITCH] &&
	    !history->misses_switches)
		TD_TRY(read_opening(history, cpu));
	cpu->opening_read = true;
	*opening = cpu->opening;
	return NULL;
}

/*
 * Without sched_switch, the osnoise tracer's events still tell who ran. Their start is on the local clock,
 * whatever the trace's is, and their duration is net of interrupts.
 */
static struct td_error *read_noise(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				   td_slices *slices)
{
	const char *sql = td_model_sql(
		history->model,
		"SELECT * FROM (SELECT CASE WHEN ts - duration - start BETWEEN 0 AND ?4 AND buffer_id IN "
		"(SELECT buffer_id FROM buffer WHERE clock = 'local') THEN start ELSE ts - duration END AS ts, "
		"ts AS \"end\", common_utid AS utid FROM \"%w\" n WHERE common_cpu = ?1 AND n.ts > ?2 AND "
		"n.ts <= ?6 AND buffer_id = ?5) WHERE ts < ?3 ORDER BY \"end\"",
		history->tables[TD_EVENT_THREAD_NOISE]);
	return td_model_all(history->model, &slice_shape, slices, sql,
			    TD_ROW(td_integer(cpu), td_integer(from), td_integer(to),
				   td_integer(LONGEST_NOISE), td_integer(history->buffer_id),
				   td_integer(td_time_add(to, LONGEST_NOISE))));
}

struct td_error *td_history_slices(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				   td_slices *slices)
{
	slices->count = 0;
	if (!history->has_slices && history->tables[TD_EVENT_THREAD_NOISE])
		return read_noise(history, cpu, from, to, slices);
	struct td_cpu *known = td_history_cpu(history, cpu);
	struct td_slice opening = { .utid = TD_UNKNOWN };
	if (known)
		TD_TRY(td_history_opening(history, known, &opening));
	if (opening.utid != TD_UNKNOWN && opening.end > from)
		TD_TRY(td_vec_push(slices, opening));
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_model_read_slices(history->model, cpu, from, to, &rows));
	struct td_error *error = NULL;
	for (struct td_slice_row row; td_reading_next(&rows, &row, &error);)
		if (row.end > from)
			TD_TRY(td_vec_push(slices,
					   (struct td_slice){ row.ts, row.end, row.utid, row.priority,
							      row.end_state, row.quality == TD_CUT }));
	return error;
}
