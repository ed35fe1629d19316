#include "model/timerlat.h"

#include "model/rows.h"

#include "model/suspects.h"

TD_SHAPE(sample_shape, struct td_timerlat_row, TD_MEMBER(due), TD_MEMBER(ts), TD_MEMBER(cpu), TD_MEMBER(utid),
	 TD_MEMBER(from_interrupt));

#define SAMPLES "SELECT ts - timer_latency AS due, ts, common_cpu AS cpu, context = 0 AS from_interrupt, "

struct td_error *td_timerlat_visit(struct td_history *history, const struct td_scope *scope,
				   td_timerlat_visitor *visit, void *context)
{
	const char *table = history->tables[TD_EVENT_TIMERLAT];
	if (!table || history->ticks)
		return NULL;
	static const struct td_scope_columns columns = { "(ts - timer_latency)", "timer_latency",
							 "common_pid",		 "common_comm",
							 "common_cpu",		 "buffer_id" };
	const char *sql = td_model_sql(
		history->model,
		SAMPLES "CASE context WHEN 1 THEN common_utid ELSE (SELECT common_utid FROM \"%w\" WHERE "
			"context = 1 AND common_cpu = s.common_cpu) END AS utid FROM \"%w\" s WHERE "
			"timer_latency > 0 AND %s AND (context = 1 OR context = 0 AND NOT EXISTS (SELECT 1 "
			"FROM \"%w\" WHERE ts >= s.ts AND context = 1 AND common_cpu = s.common_cpu))%s%s",
		table, table, history->on_clock, table, td_model_within(history->model, scope, &columns),
		td_scope_names_threads(scope) ? " AND context = 1" : "");
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_reading_start(&rows, history->model, &sample_shape, sql, TD_NO_PARAMETERS));
	struct td_error *error = NULL;
	for (struct td_timerlat_row sample; td_reading_next(&rows, &sample, &error);)
		TD_TRY(visit(context, &sample));
	return error;
}

static struct td_error *find(struct td_history *history, const char *condition, int64_t owner, int64_t from,
			     int64_t to, struct td_timerlat_row *sample)
{
	const char *sql = td_model_sql(
		history->model,
		SAMPLES "common_utid AS utid FROM \"%w\" WHERE ts BETWEEN ?2 AND ?3 AND %s AND %s",
		history->tables[TD_EVENT_TIMERLAT], history->on_clock, condition);
	return td_model_first(history->model, &sample_shape, sample, sql,
			      TD_ROW(td_integer(owner), td_integer(from), td_integer(to)));
}

struct td_error *td_timerlat_of_interrupt(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					  struct td_timerlat_row *sample)
{
	return find(history, "context = 0 AND common_cpu = ?1 ORDER BY ts DESC", cpu, from, to, sample);
}

struct td_error *td_timerlat_date(struct td_history *history, struct td_wait *wait)
{
	if (!history->tables[TD_EVENT_TIMERLAT] || history->ticks || wait->by_timer ||
	    wait->utid == TD_UNKNOWN || wait->open)
		return NULL;
	struct td_state run;
	struct td_timerlat_row sample;
	TD_TRY(td_history_state(history, wait->utid, wait->end, &run));
	TD_TRY(find(history, "context = 1 AND common_utid = ?1 ORDER BY ts", wait->utid, wait->end, run.end,
		    &sample));
	if (sample.ts != TD_UNKNOWN && sample.due <= wait->ts) {
		wait->due = sample.due;
		wait->by_timer = true;
	}
	return NULL;
}
