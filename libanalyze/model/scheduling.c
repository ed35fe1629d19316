#include "model/scheduling.h"

TD_SHAPE(slice_shape, struct td_slice_row, TD_MEMBER(cpu), TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(end),
	 TD_MEMBER(utid), TD_MEMBER(priority), TD_MEMBER(end_state), TD_MEMBER(quality));
TD_SHAPE(state_shape, struct td_state_row, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(end),
	 TD_MEMBER(cpu), TD_MEMBER(waker_utid), TD_MEMBER(kernel_stack_id), TD_MEMBER(user_stack_id),
	 TD_MEMBER(state), TD_MEMBER(blocked_function), TD_MEMBER(quality));
TD_SHAPE(wait_shape, struct td_wait_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(end), TD_MEMBER(utid),
	 TD_MEMBER(pid), TD_MEMBER(cpu), TD_MEMBER(priority), TD_MEMBER(expiry_ts), TD_MEMBER(waking_ts),
	 TD_MEMBER(wakeup_ts), TD_MEMBER(waker_utid), TD_MEMBER(waker_cpu), TD_MEMBER(comm), TD_MEMBER(kind),
	 TD_MEMBER(waker_context), TD_MEMBER(quality));

/* Every statement here has the same parameters: the CPU or thread, the window, and the end of the trace. */
#define PARAMETERS(owner) \
	TD_ROW(td_integer_if_known(owner), td_integer(from), td_integer(to), td_integer(model->main->last_ts))
#define INTERVAL "SELECT ts, dur, coalesce(ts + dur, max(ts, ?4)) AS \"end\", quality, utid, cpu, "
/* One owner's rows do not overlap, so only the last that starts before the window can reach into it. */
#define IN_WINDOW(table, owner)                                                                      \
	" FROM " table " WHERE " owner " = ?1 AND ts < ?3 AND ts >= coalesce((SELECT ts FROM " table \
	" WHERE " owner                                                                              \
	" = ?1 AND ts <= ?2 ORDER BY ts DESC), ?2) AND (ts >= ?2 OR \"end\" > ?2) ORDER BY ts, id"
#define WAITS                                                                                         \
	INTERVAL "pid, priority, expiry_ts, waking_ts, wakeup_ts, waker_utid, waker_cpu, comm, kind," \
		 " waker_context FROM sched_wait WHERE ts >= ?2 AND ts < ?3 AND (?1 IS NULL OR utid = ?1)"

static const char slices_sql[] = INTERVAL "priority, end_state" IN_WINDOW("sched_slice", "cpu");
static const char states_sql[] = INTERVAL
	"waker_utid, kernel_stack_id, user_stack_id, state, blocked_function" IN_WINDOW("thread_state",
											"utid");
static const char waits_sql[] = WAITS " ORDER BY ts, id";

struct td_error *td_model_slices(struct td_model *model, int64_t cpu, int64_t from, int64_t to,
				 td_slice_list *slices)
{
	return td_model_all(model, &slice_shape, slices, slices_sql, PARAMETERS(cpu));
}

struct td_error *td_model_states(struct td_model *model, int64_t utid, int64_t from, int64_t to,
				 td_state_list *states)
{
	return td_model_all(model, &state_shape, states, states_sql, PARAMETERS(utid));
}

struct td_error *td_model_waits(struct td_model *model, int64_t utid, int64_t from, int64_t to,
				td_wait_list *waits)
{
	return td_model_all(model, &wait_shape, waits, waits_sql, PARAMETERS(utid));
}

struct td_error *td_model_wait(struct td_model *model, int64_t utid, int64_t ts, struct td_wait_row *wait)
{
	int64_t from = ts, to = ts + (ts < INT64_MAX);
	return td_model_first(model, &wait_shape, wait, WAITS " ORDER BY ts DESC, id DESC", PARAMETERS(utid));
}

struct td_error *td_model_read_slices(struct td_model *model, int64_t cpu, int64_t from, int64_t to,
				      struct td_reading *reading)
{
	return td_reading_start(reading, model, &slice_shape, slices_sql, PARAMETERS(cpu));
}

struct td_error *td_model_read_states(struct td_model *model, int64_t utid, int64_t from, int64_t to,
				      struct td_reading *reading)
{
	return td_reading_start(reading, model, &state_shape, states_sql, PARAMETERS(utid));
}
