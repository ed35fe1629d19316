#include "track/sched/rows.h"

/* R+, S... The text lasts as long as *@state. */
static struct td_value state_value(const struct td_task_state *state, struct td_value otherwise)
{
	if (!state->letter)
		return otherwise;
	return state->preempted ? td_text("R+") : td_sized_text(&state->letter, 1);
}

struct td_error *td_write_slices(struct td_sink *sink, const void *rows, size_t count)
{
	for (const struct td_posted_slice *row = rows; count--; row++)
		TD_TRY(td_sink_append(
			sink,
			TD_ROW(td_integer(row->is.cpu), td_integer(row->is.ts), td_integer(row->is.id),
			       td_duration_value(row->is.ts, row->is.end), td_integer(row->is.utid),
			       state_value(&row->end_state, td_null()), td_integer_if_known(row->priority),
			       td_quality_value(row->is.quality), td_integer(row->is.buffer))));
	return NULL;
}

struct td_error *td_write_states(struct td_sink *sink, const void *rows, size_t count)
{
	for (const struct td_posted_state *row = rows; count--; row++)
		TD_TRY(td_sink_append(
			sink,
			TD_ROW(td_integer(row->is.utid), td_integer(row->is.ts), td_integer(row->is.id),
			       td_duration_value(row->is.ts, row->is.end),
			       state_value(&row->state, td_text("Running")), td_integer_if_known(row->is.cpu),
			       td_id_value(row->waker_utid), td_id_value(row->stack.kernel_stack_id),
			       td_id_value(row->stack.user_stack_id), td_text(row->stack.blocked_function),
			       td_quality_value(row->is.quality), td_integer(row->is.buffer))));
	return NULL;
}

struct td_error *td_write_waits(struct td_sink *sink, const void *rows, size_t count)
{
	static const char *const contexts[TD_CONTEXTS] = {
		[TD_CONTEXT_TASK] = "task",
		[TD_CONTEXT_SOFTIRQ] = "softirq",
		[TD_CONTEXT_IRQ] = "irq",
		[TD_CONTEXT_NMI] = "nmi",
	};
	for (const struct td_posted_wait *row = rows; count--; row++)
		TD_TRY(td_sink_append(
			sink, TD_ROW(td_integer(row->is.ts), td_integer(row->is.id),
				     td_duration_value(row->is.ts, row->is.end), td_integer(row->is.utid),
				     td_integer(row->pid), td_string_value(row->comm),
				     td_integer_if_known(row->is.cpu), td_integer_if_known(row->priority),
				     td_text(row->kind), td_integer_if_known(row->expiry_ts),
				     td_integer_if_known(row->waking_ts), td_integer_if_known(row->wakeup_ts),
				     td_id_value(row->waker_utid), td_text(contexts[row->context]),
				     td_integer_if_known(row->waker_cpu), td_quality_value(row->is.quality),
				     td_integer(row->is.buffer))));
	return NULL;
}
