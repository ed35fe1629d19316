/* Whether an event came from a task or from an interrupt. */
#pragma once

#include "track/tracking.h"

enum td_context {
	TD_CONTEXT_UNKNOWN,
	TD_CONTEXT_TASK,
	TD_CONTEXT_SOFTIRQ,
	TD_CONTEXT_IRQ,
	TD_CONTEXT_NMI,
	TD_CONTEXTS,
};

/** What the CPU was doing, by common_flags. */
static inline enum td_context td_record_context(const struct td_record *record)
{
	const struct td_field *field = record->type->flags;
	bool is_plain_byte =
		field && field->element_size == 1 && !field->is_optional && field->offset < record->size;
	int64_t flags =
		is_plain_byte ? record->data[field->offset] : td_field_number(field, record, TD_UNKNOWN);
	if (flags == TD_UNKNOWN)
		return TD_CONTEXT_UNKNOWN;
	if (flags & TD_FLAG_NMI)
		return TD_CONTEXT_NMI;
	if (flags & TD_FLAG_HARDIRQ)
		return TD_CONTEXT_IRQ;
	return flags & TD_FLAG_SOFTIRQ ? TD_CONTEXT_SOFTIRQ : TD_CONTEXT_TASK;
}
