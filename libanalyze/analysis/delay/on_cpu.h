/* The stretch of a CPU's time that a question is about. */
#pragma once

#include "analysis/delay/delay.h"

/** The part of the trace from @from to @to; TD_E_NOT_FOUND if there is none, or no such CPU. */
struct td_error *td_delay_of_cpu(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				 struct td_delay *delay);
/**
 * The disturbance that holds @ts: a noise that the osnoise tracer measured, whose thread is then the delay's;
 * or the time for which the CPU's usual holder did not have it. Where there is none, that holder's slice.
 */
struct td_error *td_delay_of_cpu_at(struct td_history *history, int64_t cpu, int64_t ts,
				    struct td_delay *delay);
