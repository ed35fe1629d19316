/* Samples to groups, and each group's figures. */
#pragma once

#include "model/samples/samples.h"

/** Of finished samples that are not cut. With a count of 0, min to max_ts are TD_UNKNOWN. */
struct td_figures {
	int64_t count, total, min, mean, p50, p90, p99, p999, max, max_ts;
	int64_t cut, inferred;
	int64_t unmatched_starts, unmatched_ends;
	int64_t open, open_max; // unfinished samples; the longest so far, or TD_UNKNOWN
	int64_t sum; // of the query's field
	int64_t missed; // samples that are longer than the query's deadline, unfinished ones too
	int64_t period, jitter, run_p50, run_max; // of cycles; else TD_UNKNOWN
	bool is_regular; // most of its cycles came at that period
};

typedef TD_VEC(int64_t) td_durations;

struct td_group {
	// The key; the rest is unknown. TD_BY_PID gives utid, pid, tgid and the latest comm too, and
	// TD_BY_TGID alone gives the process's comm.
	int64_t utid, pid, tgid, cpu, priority, node, socket, core;
	int64_t ts; // when its step begins
	const char *comm, *name, *stack, *caller;
	struct td_value fields[TD_MAX_FIELDS];
	struct td_figures figures;
	td_durations durations; // figures.count of them, in no particular order
};

/** All zeros is empty. */
struct td_groups {
	TD_VEC(struct td_group) all; // worst max first
	struct td_samples worst; // the query's number of the longest among those counted, longest first
	struct td_samples open; // the unfinished samples that are not cut, longest first
	int64_t stray_ends; // unmatched ends, if the groups go by fields of the start event
	struct td_strings texts;
	bool ticks; // durations are not nanoseconds
};

/**
 * @keys is of enum td_latency_key; with 0, all samples, if there are any, make one group. If the query wants
 * only open samples, they count as if they had finished, and groups.open stays empty.
 */
struct td_error *td_groups_collect(struct td_db *db, const struct td_latency_query *query, unsigned keys,
				   struct td_groups *groups);
void td_groups_free(struct td_groups *groups);
#define td_drop_groups td_groups_free

/** A group with no key and no samples. */
extern const struct td_group td_empty_group;

/** Compare two values of a column of groups. */
int td_value_order(struct td_value a, struct td_value b);
/** Compare the keys of two groups, but for their steps. */
int td_group_key_order(const struct td_group *a, const struct td_group *b);

/**
 * The percentile by nearest rank, with @millionths 990000 for p99; TD_UNKNOWN if @count is 0. It reorders
 * @values, in linear time.
 */
int64_t td_nearest_rank(int64_t *values, size_t count, uint32_t millionths);
