/*
 * The steps of each CPU's run queue, from the order in which they become known to the order of time. Nearly
 * all belong a few places back; only the rest go through a sorter.
 */
#pragma once

#include "store/bulk/sorter.h"

/** A change in how many threads are queued or, with no threads, in how many reasons for doubt there are. */
struct td_step {
	int64_t ts;
	int32_t change;
	uint16_t threads, quality;
};

struct td_steps;

/** Takes the next steps of @cpu, which lie in a row and may be unaligned. */
typedef struct td_error *td_step_visitor(void *context, unsigned cpu, struct td_row steps);

struct td_error *td_steps_new(unsigned cpu_count, struct td_steps **steps);
void td_steps_free(struct td_steps *steps);
struct td_error *td_steps_add(struct td_steps *steps, unsigned cpu, struct td_step step);
/** Visit every step, by CPU and then by time. Call it once. */
struct td_error *td_steps_drain(struct td_steps *steps, td_step_visitor *visit, void *context);
