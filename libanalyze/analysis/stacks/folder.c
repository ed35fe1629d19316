#include "analysis/stacks/folder.h"

#include "model/threads.h"
#include "symbol/frames.h"

#include <td/symbol.h>

void td_drop_stack_folder(struct td_stack_folder *folder)
{
	td_map_each(slot, &folder->threads)
		td_vec_free(&((struct td_folded_thread *)slot->value)->calls);
	td_map_free(&folder->threads);
	td_map_free(&folder->kernel_stacks);
	td_call_tree_free(&folder->tree);
}

static struct td_error *read_thread(struct td_stack_folder *folder, int64_t utid, int64_t ts,
				    struct td_folded_thread *thread)
{
	struct td_thread_row row;
	TD_TRY(td_model_thread_at(folder->model, utid, ts, &row));
	if (row.utid == TD_UNKNOWN)
		return td_error_new(TD_E_CORRUPT, "%s: a thread is missing", folder->db->name);
	thread->pid = row.pid;
	thread->idle = row.is_idle;
	thread->selected = td_ranges_hold(&folder->scope->pids, row.pid) &&
			   td_scope_has_comm(folder->scope, row.comm ?: "");
	thread->name_from = row.named_from;
	thread->name_until = row.named_until == TD_UNKNOWN ? INT64_MAX : row.named_until;
	thread->root = NULL;
	return td_call_tree_enter(&folder->tree, &thread->root, row.comm ?: "");
}

struct td_error *td_folder_thread(struct td_stack_folder *folder, int64_t utid, int64_t ts,
				  struct td_folded_thread **found)
{
	struct td_folded_thread *thread = *found = td_map_get(&folder->threads, utid);
	if (thread && ts >= thread->name_from && ts < thread->name_until)
		return NULL;
	if (!thread) {
		thread = *found = td_arena_alloc(&folder->tree.arena, sizeof(*thread));
		TD_TRY(thread ? td_map_put(&folder->threads, utid, thread) : td_error_nomem());
	}
	return read_thread(folder, utid, ts, thread);
}

/* Only the innermost go: further out, they show that an interrupt came while the tracer ran. */
static void drop_tracer_frames(char *frames)
{
	while (*frames) {
		char *separator = strrchr(frames, ';');
		if (!td_frame_is_tracer(separator ? separator + 1 : frames))
			return;
		*(separator ?: frames) = '\0';
	}
}

static struct td_error *enter_kernel_stack(struct td_stack_folder *folder, int64_t stack_id, bool is_sample,
					   struct td_call **call)
{
	char *frames = td_map_get(&folder->kernel_stacks, stack_id);
	if (!frames) {
		const struct td_stack *stack;
		TD_TRY(td_symbol_stack(folder->db, stack_id, TD_SYMBOL_ANY, TD_SYMBOL_ANY, &stack));
		frames = td_arena_printf(&folder->tree.arena, "%s", stack->text ?: "");
		TD_TRY(frames ? td_map_put(&folder->kernel_stacks, stack_id, frames) : td_error_nomem());
		if (!is_sample)
			drop_tracer_frames(frames);
	}
	return *frames ? td_call_tree_enter_all(&folder->tree, call, frames) : NULL;
}

static void note_name(struct td_stack_folder *folder, const struct td_location *location)
{
	folder->lacks_user_names |= location->object && location->object[0] == '/' &&
				    location->object[1] != '/' && !location->has_elf_addr;
}

struct td_error *td_folder_enter_stacks(struct td_stack_folder *folder, const struct td_stacked_row *row,
					bool is_sample, struct td_call **call)
{
	if (row->user_stack_id != TD_UNKNOWN) {
		const struct td_stack *stack;
		TD_TRY(td_symbol_stack(folder->db, row->user_stack_id, row->pid, row->ts, &stack));
		for (size_t i = 0; i < stack->count && !folder->lacks_user_names; i++)
			note_name(folder, stack->frames[i]);
		if (stack->text)
			TD_TRY(td_call_tree_enter_all(&folder->tree, call, stack->text));
	}
	return row->kernel_stack_id == TD_UNKNOWN
		       ? NULL
		       : enter_kernel_stack(folder, row->kernel_stack_id, is_sample, call);
}

struct td_error *td_folder_enter_address(struct td_stack_folder *folder, const struct td_stacked_row *row,
					 struct td_call **call)
{
	const struct td_location *location = &(struct td_location){ 0 };
	if (row->addr != TD_UNKNOWN)
		TD_TRY(td_symbol_resolve(folder->db, &(struct td_address){ row->addr, row->pid, row->ts },
					 &location));
	note_name(folder, location);
	const char *name = location->symbol ?: location->function;
	return td_call_tree_enter(&folder->tree, call,
				  name		     ? name
				  : location->object ? basename(location->object)
						     : "[unknown]");
}
