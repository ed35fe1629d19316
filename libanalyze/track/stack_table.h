/* The rows of stack_frame, each written once, and the function in which each kernel stack blocked. */
#pragma once

#include "track/tracker.h"

struct td_stack_facts {
	bool written, analysed;
	const char *blocked_function;
};

/** A stack is an interned string of 64-bit addresses, the innermost first. Free by_id when done. */
struct td_stack_table {
	struct td_sink *sink;
	TD_VEC(struct td_stack_facts) by_id;
};

/** The stack_id of @stack; 0 for NULL. */
static inline uint32_t td_stack_id(const struct td_string *stack)
{
	return stack ? stack->id + 1 : 0;
}

/** @stack may be NULL. */
struct td_error *td_stack_write(struct td_stack_table *table, const struct td_string *stack);
/** Note that a thread left its CPU with the kernel's @stack, which may be NULL. */
struct td_error *td_stack_note_switch(struct td_stack_table *table, const struct td_tracker *tracker,
				      const struct td_string *stack, struct td_switch_stack *left_at);
