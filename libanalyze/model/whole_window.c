#include "model/whole_window.h"

#include "model/probe.h"
#include "model/threads.h"

TD_SHAPE(span_shape, struct td_span_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(self_dur), TD_MEMBER(utid),
	 TD_MEMBER(cpu), TD_MEMBER(value), TD_MEMBER(buffer_id), TD_MEMBER(name), TD_MEMBER(quality));
TD_SHAPE(wakeup_shape, struct td_wakeup_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(pid), TD_MEMBER(cpu),
	 TD_MEMBER(priority), TD_MEMBER(waker_utid), TD_MEMBER(waker_cpu), TD_MEMBER(comm),
	 TD_MEMBER(at_switch_out));
TD_SHAPE(state_shape, struct td_state_row, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(cpu),
	 TD_MEMBER(state));
TD_SHAPE(eid_shape, struct td_eid_row, TD_MEMBER(eid));

#define IN_WINDOW " ts <= ?2 AND (dur IS NULL OR ts + dur >= ?1)"

struct td_error *td_model_read_all_spans(struct td_model *model, enum td_span_kind kind, int64_t from,
					 int64_t to, struct td_reading *reading)
{
	return td_reading_start(
		reading, model, &span_shape,
		"SELECT ts, dur, self_dur, utid, cpu, value, buffer_id, name, quality FROM span"
		" WHERE kind = ?3 AND" IN_WINDOW " ORDER BY ts, id",
		TD_ROW(td_integer(from), td_integer(to), td_span_kinds[kind].name));
}

struct td_error *td_model_read_wakeups(struct td_model *model, int64_t from, int64_t to,
				       struct td_reading *reading)
{
	return td_reading_start(
		reading, model, &wakeup_shape,
		"SELECT ts, dur, pid, cpu, priority, waker_utid, waker_cpu, comm, (SELECT state = 'Running'"
		" FROM thread_state s WHERE s.utid = w.utid AND s.ts < w.ts ORDER BY s.ts DESC, s.id DESC)"
		" AS at_switch_out FROM sched_wait w WHERE kind != 'preempt' AND" IN_WINDOW,
		TD_ROW(td_integer(from), td_integer(to)));
}

struct td_error *td_model_read_cut_states(struct td_model *model, int64_t from, int64_t to,
					  struct td_reading *reading)
{
	return td_reading_start(reading, model, &state_shape,
				"SELECT utid, ts, dur, cpu, state FROM thread_state"
				" WHERE quality = 'cut' AND state != 'Running' AND" IN_WINDOW
				" ORDER BY utid, ts, id",
				TD_ROW(td_integer(from), td_integer(to)));
}

struct td_error *td_model_has_slices(struct td_model *model, bool *has)
{
	return td_sql_holds(model->sqlite, has, "SELECT 1 FROM sched_slice");
}

struct switch_row {
	int64_t pid, priority;
};

TD_SHAPE(switch_shape, struct switch_row, TD_MEMBER(pid), TD_MEMBER(priority));

struct td_error *td_model_leaving(struct td_model *model, int64_t cpu, int64_t ts, struct td_leaving_row *row)
{
	*row = (struct td_leaving_row){ TD_UNKNOWN };
	if (!td_has_column(model->sqlite, "main", "sched_switch", "prev_pid") ||
	    !td_has_column(model->sqlite, "main", "sched_switch", "prev_prio"))
		return NULL;
	struct switch_row event;
	TD_TRY(td_model_first(model, &switch_shape, &event,
			      "SELECT prev_pid AS pid, prev_prio AS priority FROM sched_switch"
			      " WHERE ts = ?1 AND common_cpu = ?2 ORDER BY eid",
			      TD_ROW(td_integer(ts), td_integer(cpu))));
	if (event.pid <= 0)
		return NULL;
	struct td_thread_row thread;
	struct td_state_row state;
	TD_TRY(td_model_thread_with_pid(model, event.pid, ts, &thread));
	TD_TRY(td_model_first(
		model, &state_shape, &state,
		"SELECT state FROM thread_state WHERE utid = ?1 AND ts = ?2 AND state != 'Running' ORDER BY id",
		TD_ROW(td_integer(thread.utid), td_integer(ts))));
	if (state.state)
		*row = (struct td_leaving_row){ thread.utid, event.priority, state.state };
	return NULL;
}

struct td_error *td_model_idle_wakings(struct td_model *model, td_eid_list *events)
{
	if (!td_has_column(model->sqlite, "main", "sched_waking", "pid"))
		return NULL;
	return td_model_all(
		model, &eid_shape, events,
		"SELECT eid FROM sched_waking WHERE ts || ' ' || pid NOT IN (SELECT waking_ts || ' ' || pid"
		" FROM sched_wait WHERE kind != 'preempt' AND waking_ts + pid NOTNULL) ORDER BY eid",
		TD_NO_PARAMETERS);
}

struct td_error *td_model_count_earlier_events(struct td_model *model, int64_t buffer_id, int64_t ts,
					       int64_t eid, int64_t *count)
{
	return td_sql_integer(
		model->sqlite, count,
		"SELECT count(*) FROM events WHERE buffer_id = %lld AND ts <= %lld AND eid < %lld", buffer_id,
		ts, eid);
}

struct td_error *td_model_count_ended_gaps(struct td_model *model, int64_t buffer_id, int64_t ts,
					   int64_t *count)
{
	return td_sql_integer(model->sqlite, count,
			      "SELECT count(*) FROM lost WHERE buffer_id = %lld AND end_ts <= %lld",
			      buffer_id, ts);
}
