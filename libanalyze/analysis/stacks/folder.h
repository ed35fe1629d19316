/* What the kinds of folded stack share: the tree, threads under their names, and recorded stacks as frames.
 */
#pragma once

#include "analysis/stacks/call_tree.h"
#include "model/stacks.h"

struct td_open_call {
	struct td_call *call;
	int64_t end;
};

struct td_folded_thread {
	int64_t pid;
	bool idle, selected;
	struct td_call *root; // its name, which holds from name_from until name_until
	int64_t name_from, name_until;
	TD_VEC(struct td_open_call) calls; // by depth
	struct td_call *left_at; // the stack with which it last left its CPU; NULL while it runs
};

/** Set the first three, and leave the rest zero. */
struct td_stack_folder {
	struct td_db *db;
	struct td_model *model;
	const struct td_scope *scope;
	struct td_call_tree tree;
	struct td_map threads; // by utid
	struct td_map kernel_stacks; // by id: the frames, less the tracer's
	int64_t cut; // rows left out
	bool lacks_user_names; // some frame lies in a mapped file that gave it no name
};

void td_drop_stack_folder(struct td_stack_folder *folder);

/** The thread, under the name that it had at @ts. */
struct td_error *td_folder_thread(struct td_stack_folder *folder, int64_t utid, int64_t ts,
				  struct td_folded_thread **found);
/** Move *@call through the user stack of @row, and then its kernel stack. Only a sample keeps the tracer's.
 */
struct td_error *td_folder_enter_stacks(struct td_stack_folder *folder, const struct td_stacked_row *row,
					bool is_sample, struct td_call **call);
/** Move *@call to the function at the address of @row. */
struct td_error *td_folder_enter_address(struct td_stack_folder *folder, const struct td_stacked_row *row,
					 struct td_call **call);
