/* A stack to its locations and its text. */
#include "symbol/frames.h"
#include "symbol/state.h"

#include <inttypes.h>

/** All that a stack's names depend on. */
struct stack_key {
	int64_t stack_id;
	const struct td_process *process;
	int64_t period;
};

/** Times at which the same mappings hold get the same number. */
static int64_t period_of(const struct td_process *process, int64_t ts)
{
	if (!process || ts == TD_UNKNOWN)
		return -1;
	int64_t changes = 0;
	td_vec_each(mapping, &process->maps)
		changes +=
			(ts >= mapping->start_ts) + (mapping->end_ts != TD_UNKNOWN && ts >= mapping->end_ts);
	return changes;
}

static struct td_error *read_user_stacks(struct td_symbols *symbols)
{
	td_scoped(buf) struct td_buf table = { 0 };
	TD_TRY(td_symbols_event_table(symbols, "ftrace", "user_stack", &table));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		symbols->sqlite, &rows,
		"SELECT user_stack_id FROM event_stack UNION SELECT user_stack_id FROM thread_state"
		" UNION SELECT %s FROM \"%w\"",
		table.size ? "stack_id" : "user_stack_id", table.size ? table.data : "event_stack"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(td_map_put(&symbols->user_stacks, sqlite3_column_int64(rows, 0), symbols));
	symbols->user_stacks_read = !error;
	return error;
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

/** Offsets from there are the same in every process. */
static uint64_t lowest_address(const struct td_process *process, const char *path)
{
	td_vec_each(mapping, &process->maps)
		if (!strcmp(mapping->path, path))
			return mapping->start;
	return 0;
}

static void add_frame(struct td_buf *text, const struct td_process *process, uint64_t addr,
		      const struct td_location *location)
{
	if (location->function) {
		add_callers(text, location->inlined_by);
		add_name(text, location->function);
	} else if (location->object && process) {
		add_name(text, basename(location->object));
		td_buf_printf(text, "+0x%" PRIx64, addr - lowest_address(process, location->object));
	} else {
		td_buf_printf(text, "%s0x%" PRIx64, text->size ? ";" : "", addr);
	}
}

static struct td_error *build_stack(struct td_resolver *resolver, const struct stack_key *key,
				    struct td_address address, struct td_stack *stack)
{
	struct td_symbols *symbols = resolver->symbols;
	td_scoped(vec) td_addresses frames = { 0 };
	TD_TRY(td_symbols_frames(symbols, key->stack_id, &frames));
	if (!frames.count)
		return NULL;
	const struct td_location **locations =
		td_arena_alloc(&symbols->arena, frames.count * sizeof(*locations));
	if (!locations)
		return td_error_nomem();
	for (size_t i = 0; i < frames.count; i++) {
		address.addr = frames.at[i];
		TD_TRY(locate_frame(resolver, address, i ? locations[i - 1] : NULL, &locations[i]));
	}
	td_scoped(buf) struct td_buf text = { 0 };
	for (size_t i = frames.count; i--;)
		add_frame(&text, key->process, frames.at[i], locations[i]);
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
	struct td_process *process = NULL;
	if (pid != TD_SYMBOL_ANY)
		TD_TRY(td_symbols_process(symbols, pid, ts, &process));
	struct stack_key key;
	memset(&key, 0, sizeof(key)); // its padding is hashed too
	key.stack_id = stack_id;
	key.process = process;
	key.period = period_of(process, ts);
	const struct td_string *known = td_strings_add(&symbols->stack_keys, &key, sizeof(key));
	if (!known)
		return td_error_nomem();
	*stack = td_map_get(&symbols->stacks, known->id);
	if (*stack)
		return NULL;
	struct td_stack *fresh = td_arena_alloc(&symbols->arena, sizeof(*fresh));
	if (!fresh)
		return td_error_nomem();
	TD_TRY(build_stack(resolver, &key, (struct td_address){ .pid = pid, .ts = ts }, fresh));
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
		add_frame(text, NULL, stack->frames[i]->addr, stack->frames[i]);
	return td_buf_check(text);
}
