/*
 * The overlaps of two sets of intervals. One set is held in memory, sorted, and each row of the other finds
 * its overlaps there by bisection. An interval is [ts, ts + dur); one whose dur is 0 is an instant.
 */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "store/sql.h"

/** The positions of a set's columns; -1 where it has no such column. */
struct td_interval_set {
	sqlite3_stmt *rows; // borrowed
	const char *label; // for messages
	int ts, dur, partition, buffer_id;
};

struct td_interval {
	int64_t ts, end;
	uint32_t partition;
	const struct td_value *values; // of a held row
};

/** Set the first two members, and leave the rest zero. */
struct td_intersection {
	struct td_interval_set streamed, held; // if held has a partition, so has streamed

	struct td_interval current; // the row that streamed.rows is on
	const struct td_interval *match; // the held row that overlaps it; NULL at the end
	int64_t ts, end; // their overlap

	bool loaded;
	TD_VEC(struct td_interval) intervals;
	size_t next, stop; // the held rows that may yet overlap current
	struct td_arena values;
	struct td_strings partitions;
	enum td_value_type partition_type;
	struct {
		bool seen;
		int64_t buffer_id, clock_id;
	} last;
};

/** Go to the first overlap. Refuses rows that would give a wrong answer, here and below. */
struct td_error *td_intersection_start(struct td_intersection *join);
struct td_error *td_intersection_next(struct td_intersection *join);
void td_intersection_free(struct td_intersection *join);
