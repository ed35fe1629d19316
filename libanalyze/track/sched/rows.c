#include "track/sched/rows.h"

#include "model/database/quick_sink.h"

/* R+, S... */
static inline void put_state(struct td_row_writer *row, struct td_task_state state)
{
	if (state.preempted)
		td_row_put(row, td_sized_text((const char[]){ state.letter, '+' }, 2));
	else
		td_row_put(row, td_sized_text(&state.letter, 1));
}

static inline void put_quality_and_buffer(struct td_row_writer *row, const struct td_posted_interval *is)
{
	td_row_put(row, td_quality_value(is->quality));
	td_row_put_integer(row, is->buffer);
}

TD_ENCODER struct td_error *td_write_slices(struct td_quick_sink *sink, const void *rows, size_t count)
{
	for (const struct td_posted_slice *slice = rows; count--; slice++) {
		const struct td_posted_interval *is = &slice->is;
		struct td_row_writer row = td_quick_sink_start(sink, td_integer(is->cpu));
		td_row_put_integer(&row, is->ts);
		td_row_put_integer(&row, is->id);
		td_row_put(&row, td_duration_value(is->ts, is->end));
		td_row_put_integer(&row, is->utid);
		if (slice->end_state.letter)
			put_state(&row, slice->end_state);
		else
			td_row_put_null(&row);
		td_row_put(&row, td_integer_if_known(slice->priority));
		put_quality_and_buffer(&row, is);
		TD_TRY(td_quick_sink_end(sink, row, (struct td_key){ { is->cpu, is->ts, is->id } }));
	}
	return NULL;
}

TD_ENCODER struct td_error *td_write_states(struct td_quick_sink *sink, const void *rows, size_t count)
{
	for (const struct td_posted_state *state = rows; count--; state++) {
		const struct td_posted_interval *is = &state->is;
		struct td_row_writer row = td_quick_sink_start(sink, td_integer(is->utid));
		td_row_put_integer(&row, is->ts);
		td_row_put_integer(&row, is->id);
		td_row_put(&row, td_duration_value(is->ts, is->end));
		if (state->state.letter)
			put_state(&row, state->state);
		else
			td_row_put(&row, td_text("Running"));
		td_row_put(&row, td_integer_if_known(is->cpu));
		td_row_put(&row, td_id_value(state->waker_utid));
		td_row_put(&row, td_id_value(state->stack.kernel_stack_id));
		td_row_put(&row, td_id_value(state->stack.user_stack_id));
		td_quick_sink_put_text(sink, &row, td_text(state->stack.blocked_function));
		put_quality_and_buffer(&row, is);
		TD_TRY(td_quick_sink_end(sink, row, (struct td_key){ { is->utid, is->ts, is->id } }));
	}
	return NULL;
}

TD_ENCODER struct td_error *td_write_waits(struct td_quick_sink *sink, const void *rows, size_t count)
{
	const struct td_value contexts[TD_CONTEXTS] = {
		[TD_CONTEXT_UNKNOWN] = td_null(),	   [TD_CONTEXT_TASK] = td_text("task"),
		[TD_CONTEXT_SOFTIRQ] = td_text("softirq"), [TD_CONTEXT_IRQ] = td_text("irq"),
		[TD_CONTEXT_NMI] = td_text("nmi"),
	};
	for (const struct td_posted_wait *wait = rows; count--; wait++) {
		const struct td_posted_interval *is = &wait->is;
		struct td_row_writer row = td_quick_sink_start(sink, td_integer(is->ts));
		td_row_put_integer(&row, is->id);
		td_row_put(&row, td_duration_value(is->ts, is->end));
		td_row_put_integer(&row, is->utid);
		td_row_put_integer(&row, wait->pid);
		td_quick_sink_put_text(sink, &row, td_string_value(wait->comm));
		td_row_put(&row, td_integer_if_known(is->cpu));
		td_row_put(&row, td_integer_if_known(wait->priority));
		td_row_put(&row, td_text(wait->kind));
		td_row_put(&row, td_integer_if_known(wait->expiry_ts));
		td_row_put(&row, td_integer_if_known(wait->waking_ts));
		td_row_put(&row, td_integer_if_known(wait->wakeup_ts));
		td_row_put(&row, td_id_value(wait->waker_utid));
		td_row_put(&row, contexts[wait->context]);
		td_row_put(&row, td_integer_if_known(wait->waker_cpu));
		put_quality_and_buffer(&row, is);
		TD_TRY(td_quick_sink_end(sink, row, (struct td_key){ { is->ts, is->id } }));
	}
	return NULL;
}
