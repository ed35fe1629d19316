#include "analysis/stacks/call_tree.h"

struct folded {
	const char *stack;
	int64_t weight;
};

static struct td_error *enter(struct td_call_tree *tree, struct td_call **call, const char *text,
			      bool one_frame)
{
	td_buf_truncate(&tree->scratch, 0);
	for (const unsigned char *at = (const unsigned char *)(*text ? text : "[unknown]"); *at; at++) {
		if (*at < ' ' || *at == 0x7f || (one_frame && *at == ';'))
			td_buf_printf(&tree->scratch, "\\x%02x", *at);
		else
			td_buf_putc(&tree->scratch, *at);
	}
	TD_TRY(td_buf_check(&tree->scratch));
	const struct td_string *frames =
		TD_NEED(td_strings_add(&tree->frames, tree->scratch.data, tree->scratch.size));

	uint64_t key = (uint64_t)(*call ? (*call)->id : 0) << 32 | frames->id;
	struct td_call *callee = td_map_get(&tree->calls, key);
	if (!callee) {
		callee = TD_NEED(td_arena_alloc(&tree->arena, sizeof(*callee)));
		*callee = (struct td_call){ *call, frames, tree->calls.count + 1 };
		TD_TRY(td_map_put(&tree->calls, key, callee));
	}
	*call = callee;
	return NULL;
}

struct td_error *td_call_tree_enter(struct td_call_tree *tree, struct td_call **call, const char *name)
{
	return enter(tree, call, name, true);
}

struct td_error *td_call_tree_enter_all(struct td_call_tree *tree, struct td_call **call, const char *frames)
{
	return enter(tree, call, frames, false);
}

/** NULL when out of memory. */
static const char *stack_text(const struct td_call *innermost, struct td_arena *arena)
{
	size_t size = 0;
	for (const struct td_call *call = innermost; call; call = call->caller)
		size += call->frames->size + 1;
	char *text = td_arena_alloc(arena, size);
	for (const struct td_call *call = innermost; text && call; call = call->caller) {
		text[--size] = call == innermost ? '\0' : ';';
		size -= call->frames->size;
		memcpy(text + size, call->frames->text, call->frames->size);
	}
	return text;
}

TD_DEFINE_ORDER(compare_folded, struct folded, strcmp(a->stack, b->stack));

struct td_error *td_call_tree_fold(const struct td_call_tree *tree, struct td_table *table)
{
	td_scoped(arena) struct td_arena arena = { 0 };
	td_scoped(vec) TD_VEC(struct folded) rows = { 0 };
	td_map_each(slot, &tree->calls) {
		const struct td_call *call = slot->value;
		if (call->weight <= 0)
			continue;
		const char *stack = stack_text(call, &arena);
		TD_TRY(stack ? td_vec_push(&rows, (struct folded){ stack, call->weight }) : td_error_nomem());
	}
	td_vec_sort(&rows, compare_folded);
	td_vec_each(row, &rows)
		TD_TRY(td_table_add_row(table, TD_ROW(td_text(row->stack), td_integer(row->weight))));
	return NULL;
}

void td_call_tree_free(struct td_call_tree *tree)
{
	td_map_free(&tree->calls);
	td_strings_free(&tree->frames);
	td_arena_free(&tree->arena);
	td_buf_free(&tree->scratch);
}
