#include "track/stack_table.h"

#include "symbol/frames.h"
#include "track/symbols.h"

struct td_error *td_stack_write(struct td_stack_table *table, const struct td_string *stack)
{
	TD_TRY(td_vec_extend(&table->by_id, td_stack_id(stack)));
	if (!stack || table->by_id.at[stack->id].written)
		return NULL;
	table->by_id.at[stack->id].written = true;
	const int64_t *frames = (const void *)stack->text;
	for (size_t depth = 0; depth < stack->size / sizeof(*frames); depth++)
		TD_TRY(td_sink_append(table->sink,
				      TD_ROW(td_integer(td_stack_id(stack)), td_integer((int64_t)depth),
					     td_integer(frames[depth]))));
	return NULL;
}

struct td_error *td_stack_note_switch(struct td_stack_table *table, const struct td_tracker *tracker,
				      const struct td_string *stack, struct td_switch_stack *left_at)
{
	TD_TRY(td_vec_extend(&table->by_id, td_stack_id(stack)));
	struct td_stack_facts *facts = stack ? &table->by_id.at[stack->id] : NULL;
	if (facts && !facts->analysed) {
		facts->analysed = true;
		facts->blocked_function =
			td_blocked_function(td_tracked_symbols(tracker), (const void *)stack->text,
					    stack->size / sizeof(uint64_t));
	}
	left_at->kernel_stack_id = td_stack_id(stack);
	left_at->blocked_function = facts ? facts->blocked_function : NULL;
	return NULL;
}
