/* A stack to its locations and its text. */
#include "symbol/frames.h"
#include "symbol/resolver/state.h"

#include <inttypes.h>

/** Times at which the same mappings hold get the same number. */
static int64_t period_of(const struct td_mapped_process *process, int64_t ts)
{
	return process && ts != TD_UNKNOWN ? (int64_t)td_vec_bisect(change, &process->changes, *change <= ts)
					   : -1;
}

static struct td_error *read_user_stacks(struct td_symbols *symbols)
{
	td_scoped(vec) td_address_list ids = { 0 };
	TD_TRY(td_symbols_read(symbols, td_model_user_stack_ids, &ids));
	td_vec_each(id, &ids)
		TD_TRY(td_map_put(&symbols->user_stacks, id->addr, symbols));
	symbols->user_stacks_read = true;
	return NULL;
}

/** Where an address does not tell whose it is, the kind of record that had the stack does. */
static struct td_error *choose_space(struct td_symbols *symbols, int64_t stack_id, int64_t *pid)
{
	if (!symbols->spaces_overlap)
		return NULL;
	if (!symbols->user_stacks_read)
		TD_TRY(read_user_stacks(symbols));
	if (!td_map_get(&symbols->user_stacks, stack_id))
		*pid = TD_SYMBOL_ANY;
	else if (*pid == TD_SYMBOL_ANY)
		*pid = 0;
	return NULL;
}

/** @inner is the frame before, or NULL. Only a user stack starts with the very instruction. */
static struct td_error *locate_frame(struct td_resolver *resolver, struct td_address address,
				     const struct td_location *inner, const struct td_location **location)
{
	const struct td_ksym *function = NULL;
	if (address.pid == TD_SYMBOL_ANY || !resolver->symbols->spaces_overlap)
		TD_TRY(td_symbols_function(resolver->symbols, address.addr, &function));
	if (function && function->addr == address.addr)
		address.is_return = inner && !td_frame_is_entry(function->name, inner->symbol);
	else
		address.is_return = inner || function;
	return td_resolver_locate(resolver, &address, location);
}

static void add_name(struct td_buf *text, const char *name)
{
	if (text->size)
		td_buf_putc(text, ';');
	for (; *name; name++)
		td_buf_putc(text, *name == ';' ? ',' : *name);
}

static void add_callers(struct td_buf *text, const struct td_caller *innermost)
{
	size_t count = 0;
	for (const struct td_caller *caller = innermost; caller; caller = caller->next)
		count++;
	while (count--) {
		const struct td_caller *caller = innermost;
		for (size_t i = 0; i < count; i++)
			caller = caller->next;
		if (caller->function)
			add_name(text, caller->function);
	}
}

/** An offset that is the same in every process: in the file, or for a snapshot from its lowest mapping. */
static uint64_t offset_in_object(const struct td_symbols *symbols, const struct td_mapped_process *process,
				 const struct td_address *address, const struct td_location *location)
{
	const struct td_mapping *mapping = td_process_mapping(process, location->addr, address->ts);
	if (mapping && td_process_is_logged(symbols, process))
		return address->addr - mapping->start + mapping->file_offset;
	td_vec_each(other, &process->maps)
		if (!strcmp(other->path, location->object))
			return address->addr - other->start;
	return address->addr;
}

/** @offset is in the location's object if it has one, and else its address. */
static void add_frame(struct td_buf *text, const struct td_location *location, uint64_t offset)
{
	if (location->function) {
		add_callers(text, location->inlined_by);
		add_name(text, location->function);
	} else if (location->object) {
		add_name(text, basename(location->object));
		td_buf_printf(text, "+0x%" PRIx64, offset);
	} else {
		td_buf_printf(text, "%s0x%" PRIx64, text->size ? ";" : "", offset);
	}
}

static struct td_error *build_stack(struct td_resolver *resolver, int64_t stack_id,
				    const struct td_mapped_process *process, struct td_address address,
				    struct td_stack *stack)
{
	struct td_symbols *symbols = resolver->symbols;
	td_scoped(vec) td_addresses frames = { 0 };
	TD_TRY(td_symbols_frames(symbols, stack_id, &frames));
	if (!frames.count)
		return NULL;
	const struct td_location **locations =
		TD_NEED(td_arena_alloc(&symbols->arena, frames.count * sizeof(*locations)));
	for (size_t i = 0; i < frames.count; i++) {
		address.addr = frames.at[i];
		TD_TRY(locate_frame(resolver, address, i ? locations[i - 1] : NULL, &locations[i]));
	}
	td_scoped(buf) struct td_buf text = { 0 };
	for (size_t i = frames.count; i--;) {
		address.addr = frames.at[i];
		bool by_object = process && locations[i]->object && !locations[i]->function;
		add_frame(&text, locations[i],
			  by_object ? offset_in_object(symbols, process, &address, locations[i])
				    : address.addr);
	}
	TD_TRY(td_buf_check(&text));
	*stack = (struct td_stack){ locations, frames.count,
				    td_arena_copy(&symbols->arena, td_buf_text(&text), text.size) };
	return stack->text ? NULL : td_error_nomem();
}

struct td_error *td_resolver_stack(struct td_resolver *resolver, int64_t stack_id, int64_t pid, int64_t ts,
				   const struct td_stack **stack)
{
	struct td_symbols *symbols = resolver->symbols;
	TD_TRY(td_symbols_start(symbols));
	TD_TRY(choose_space(symbols, stack_id, &pid));
	struct td_mapped_process *process = NULL;
	if (pid != TD_SYMBOL_ANY)
		TD_TRY(td_symbols_process(symbols, pid, ts, &process));
	const uint64_t identity[] = { stack_id, (uintptr_t)process,
				      period_of(process, ts) }; // all that its names depend on
	const struct td_string *known =
		TD_NEED(td_strings_add(&symbols->stack_keys, identity, sizeof(identity)));
	*stack = td_map_get(&symbols->stacks, known->id);
	if (*stack)
		return NULL;
	struct td_stack *fresh = TD_NEED(td_arena_alloc(&symbols->arena, sizeof(*fresh)));
	TD_TRY(build_stack(resolver, stack_id, process, (struct td_address){ .pid = pid, .ts = ts }, fresh));
	*stack = fresh;
	return td_map_put(&symbols->stacks, known->id, fresh);
}

static const char *symbol_at(const void *stack, size_t depth)
{
	return ((const struct td_stack *)stack)->frames[depth]->symbol;
}

struct td_error *td_resolver_blocked_path(struct td_resolver *resolver, int64_t stack_id, struct td_buf *text)
{
	const struct td_stack *stack = &(struct td_stack){ 0 };
	TD_TRY(td_resolver_stack(resolver, stack_id, TD_SYMBOL_ANY, TD_SYMBOL_ANY, &stack));
	size_t depth = td_blocked_depth(symbol_at, stack, stack->count);
	size_t innermost = depth < stack->count ? depth : 0;
	for (size_t i = stack->count; i-- > innermost;)
		add_frame(text, stack->frames[i], stack->frames[i]->addr);
	return td_buf_check(text);
}
