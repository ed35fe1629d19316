/* The columns of a table of groups, and which of them a reader is shown. */
#pragma once

#include "analysis/latency/groups.h"
#include "base/table.h"

enum td_column_use {
	TD_HOLDS_TEXT = 1 << 0, // else an int64_t
	TD_HOLDS_VALUE = 1 << 1, // a struct td_value
	TD_IS_FIGURE = 1 << 2, // not part of a group's key
	TD_SORTS_UPWARD = 1 << 3,
	// It is there only for this kind of query.
	TD_ONLY_PAIRS = 1 << 4,
	TD_ONLY_CYCLES = 1 << 5,
	TD_ONLY_DEADLINE = 1 << 6,
	TD_ONLY_SUM = 1 << 7,
	// People are not shown it:
	TD_HIDE_ALWAYS = 1 << 8,
	TD_HIDE_IF_EMPTY = 1 << 9, // if it is 0 or unknown in every row
	TD_HIDE_BY_STACKS = 1 << 10, // beside stacks, which need the room
	TD_HIDE_IF_NARROW = 1 << 11, // in the report, and beside the columns of cycles and steps
	TD_HIDE_IF_OPEN = 1 << 12, // when only open samples are counted
	TD_HIDE_BY_CYCLES = 1 << 13,
	TD_HIDE_IN_REPORT = 1 << 14,
	TD_HIDE_IN_PLOT = 1 << 15,
};

/** A column that shows a member of a struct. */
struct td_group_column {
	struct td_column column;
	size_t offset;
	unsigned keys; // it is there only with one of these; 0 for always
	unsigned use; // of enum td_column_use
};

enum {
	TD_MAX_GROUP_COLUMNS = 48,
};

struct td_group_columns {
	struct td_group_column at[TD_MAX_GROUP_COLUMNS];
	size_t count;
};

/** The columns of the groups that @query and @keys give. */
struct td_group_columns td_group_columns_of(const struct td_latency_query *query, unsigned keys);
/** Whether some table of groups has a column of this name. */
bool td_is_group_column(const char *name);
/** Leave out those that have one of the @hidden uses, but for the one called @kept, which may be NULL. */
void td_group_columns_hide(struct td_group_columns *columns, unsigned hidden, const char *kept,
			   const struct td_group *groups, size_t count);
/** What people are not shown of such a table. */
unsigned td_hidden_from_people(const struct td_latency_query *query, unsigned keys);

struct td_value td_group_column_value(const struct td_group_column *column, const void *row);

/** A table of @columns, and after them @other_count @others. */
struct td_error *td_group_table_new(const struct td_group_columns *columns, const struct td_column *others,
				    size_t other_count, bool ticks, struct td_table **table);
/** Add the members of @row, and after them a value for each of the table's other columns. */
struct td_error *td_group_table_add(struct td_table *table, const struct td_group_columns *columns,
				    const void *row, const struct td_value *others);
