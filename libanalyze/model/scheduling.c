#include "model/scheduling.h"

#include "base/times.h"

TD_SHAPE(slice_shape, struct td_slice_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(priority), TD_MEMBER(cpu),
	 TD_MEMBER(utid), TD_MEMBER(end_state), TD_MEMBER(quality));
TD_SHAPE(state_shape, struct td_state_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(utid), TD_MEMBER(cpu),
	 TD_MEMBER(waker_utid), TD_MEMBER(kernel_stack_id), TD_MEMBER(user_stack_id), TD_MEMBER(state),
	 TD_MEMBER(blocked_function), TD_MEMBER(quality));
TD_SHAPE(wait_shape, struct td_wait_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(utid), TD_MEMBER(priority),
	 TD_MEMBER(expiry_ts), TD_MEMBER(waker_utid), TD_MEMBER(end), TD_MEMBER(pid), TD_MEMBER(cpu),
	 TD_MEMBER(wakeup_ts), TD_MEMBER(waker_cpu), TD_MEMBER(comm), TD_MEMBER(kind),
	 TD_MEMBER(waker_context), TD_MEMBER(quality));

static const struct td_intervals all_slices = { "sched_slice", "cpu", &slice_shape, .early = 3 };
static const struct td_intervals all_states = { "thread_state", "utid", &state_shape, .early = 2 };
static const struct td_intervals all_waits = { "sched_wait", NULL, &wait_shape, .early = 6 };

/* One owner's rows do not overlap, so only the last that starts before the window can reach into it. */
struct td_error *td_model_read_slices(struct td_model *model, int64_t cpu, int64_t from, int64_t to,
				      struct td_reading *reading)
{
	return td_reading_seek(reading, model, &all_slices,
			       (struct td_scan_range){ td_integer(cpu), from, to, true });
}

struct td_error *td_model_read_states(struct td_model *model, int64_t utid, int64_t from, int64_t to,
				      struct td_reading *reading)
{
	return td_reading_seek(reading, model, &all_states,
			       (struct td_scan_range){ td_integer(utid), from, to, true });
}

struct td_error *td_model_read_waits(struct td_model *model, int64_t from, int64_t to,
				     struct td_reading *reading)
{
	return td_reading_seek(reading, model, &all_waits, (struct td_scan_range){ .from = from, .to = to });
}

struct td_error *td_model_slices(struct td_model *model, int64_t cpu, int64_t from, int64_t to,
				 td_slice_list *slices)
{
	td_scoped(reading) struct td_reading rows = { 0 };
	return td_model_read_slices(model, cpu, from, to, &rows) ?: td_reading_all(&rows, slices);
}

struct td_error *td_model_states(struct td_model *model, int64_t utid, int64_t from, int64_t to,
				 td_state_list *states)
{
	td_scoped(reading) struct td_reading rows = { 0 };
	return td_model_read_states(model, utid, from, to, &rows) ?: td_reading_all(&rows, states);
}

static bool is_of_thread(const void *utid, const void *wait)
{
	return ((const struct td_wait_row *)wait)->utid == *(const int64_t *)utid;
}

struct td_error *td_model_wait(struct td_model *model, int64_t utid, int64_t ts, struct td_wait_row *wait)
{
	td_row_clear(&wait_shape, wait);
	td_scoped(reading) struct td_reading rows = { 0 };
	struct td_error *error = td_model_read_waits(model, ts, td_time_add(ts, 1), &rows);
	rows.wants = is_of_thread;
	rows.context = &utid;
	for (struct td_wait_row row; !error && td_reading_next(&rows, &row, &error);)
		*wait = row;
	return error;
}
