/* For groups.c: which group a sample belongs to, and what the cycles of a group tell. */
#pragma once

#include "analysis/latency/groups.h"
#include "model/topology.h"

struct td_grouping {
	struct td_db *db;
	const struct td_latency_query *query;
	unsigned keys;
	struct td_groups *groups;

	td_topology topology;
	struct td_map known; // by the hash of a key; those that collide take the following numbers
	struct td_arena arena;
	struct td_strings seen_stacks; // a stack's id is its index in stacks
	TD_VEC(const char *) stacks;
};

/** Set the first four members of @grouping, and leave the rest zero. Free it even after an error. */
struct td_error *td_grouping_start(struct td_grouping *grouping, struct td_model *model);
/** The index of the group of @sample, which is added if it is new. */
struct td_error *td_grouping_find(struct td_grouping *grouping, const struct td_sample *sample,
				  size_t *index);
void td_grouping_free(struct td_grouping *grouping);

/** All zeros is empty. */
struct td_periods {
	td_durations periods, runs;
	int64_t least_delay, most_delay;
	bool has_delays;
};

struct td_error *td_periods_add(struct td_periods *periods, const struct td_cycle *cycle);
/** Fill in period to is_regular of @figures. */
void td_periods_figure(struct td_periods *periods, struct td_figures *figures);
void td_periods_free(struct td_periods *periods);
