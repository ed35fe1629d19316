/* Stacks merged by their common callers, each with a weight. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/table.h"
#include "base/vec.h"

struct td_call {
	const struct td_call *caller; // NULL for an outermost one
	const struct td_string *frames;
	uint32_t id; // from 1
	int64_t weight; // of the stacks that end here
};

/** All zeros is empty. */
struct td_call_tree {
	struct td_map calls; // by the ids of the caller and the frames
	struct td_strings frames;
	struct td_arena arena;
	struct td_buf scratch;
};

/** Move *@call (NULL to start a stack) to its callee @name, which may hold any text. */
struct td_error *td_call_tree_enter(struct td_call_tree *tree, struct td_call **call, const char *name);
/** Likewise for several @frames, joined by ';'. */
struct td_error *td_call_tree_enter_all(struct td_call_tree *tree, struct td_call **call, const char *frames);
/** Add a row of folded stack and weight to @table for each call that has a weight, sorted by stack. */
struct td_error *td_call_tree_fold(const struct td_call_tree *tree, struct td_table *table);
void td_call_tree_free(struct td_call_tree *tree);
