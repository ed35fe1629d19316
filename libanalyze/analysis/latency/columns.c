#include "analysis/latency/columns.h"

#define KEY(member, kind, keys, use)                                                                \
	{                                                                                           \
		{ #member, kind }, offsetof(struct td_group, member), keys, TD_SORTS_UPWARD | (use) \
	}
#define FIGURE(member, kind, use)                                                                     \
	{                                                                                             \
		{ #member, kind }, offsetof(struct td_group, figures.member), 0, TD_IS_FIGURE | (use) \
	}

enum {
	SPREAD = TD_HIDE_BY_STACKS | TD_HIDE_IF_OPEN,
	MOST_OTHERS = 4,
};

static const struct td_group_column all_columns[] = {
	KEY(pid, TD_COLUMN_PLAIN, TD_BY_PID, 0),
	KEY(tgid, TD_COLUMN_PLAIN, TD_BY_TGID, 0),
	KEY(comm, TD_COLUMN_PLAIN, TD_BY_PID | TD_BY_TGID | TD_BY_COMM, TD_HOLDS_TEXT),
	KEY(node, TD_COLUMN_PLAIN, TD_BY_NODE, 0),
	KEY(socket, TD_COLUMN_PLAIN, TD_BY_SOCKET, 0),
	KEY(core, TD_COLUMN_PLAIN, TD_BY_CORE, 0),
	KEY(cpu, TD_COLUMN_PLAIN, TD_BY_CPU, 0),
	KEY(caller, TD_COLUMN_PLAIN, TD_BY_CALLER, TD_HOLDS_TEXT),
	KEY(name, TD_COLUMN_PLAIN, TD_BY_NAME, TD_HOLDS_TEXT),
	KEY(priority, TD_COLUMN_PRIORITY, TD_BY_PRIORITY, 0),
	KEY(fields, TD_COLUMN_PLAIN, TD_BY_FIELDS, TD_HOLDS_VALUE), // one for each that the query names
	KEY(ts, TD_COLUMN_TIME, TD_BY_STEP, 0),
	FIGURE(count, TD_COLUMN_PLAIN, 0),
	FIGURE(sum, TD_COLUMN_PLAIN, TD_ONLY_SUM),
	FIGURE(missed, TD_COLUMN_PLAIN, TD_ONLY_DEADLINE),
	FIGURE(period, TD_COLUMN_DURATION, TD_HIDE_IN_PLOT | TD_ONLY_CYCLES),
	FIGURE(jitter, TD_COLUMN_DURATION, TD_ONLY_CYCLES),
	FIGURE(run_p50, TD_COLUMN_DURATION, TD_HIDE_IN_PLOT | TD_ONLY_CYCLES),
	FIGURE(run_max, TD_COLUMN_DURATION, TD_ONLY_CYCLES),
	FIGURE(total, TD_COLUMN_DURATION, TD_HIDE_IN_PLOT | TD_HIDE_IF_OPEN | TD_HIDE_BY_CYCLES),
	FIGURE(min, TD_COLUMN_DURATION, TD_HIDE_BY_STACKS | TD_HIDE_IF_NARROW),
	FIGURE(mean, TD_COLUMN_DURATION, TD_HIDE_IF_OPEN | TD_HIDE_IF_NARROW),
	FIGURE(p50, TD_COLUMN_DURATION, SPREAD),
	FIGURE(p90, TD_COLUMN_DURATION, SPREAD | TD_HIDE_IF_NARROW),
	FIGURE(p99, TD_COLUMN_DURATION, SPREAD),
	FIGURE(p999, TD_COLUMN_DURATION, SPREAD | TD_HIDE_IF_NARROW),
	FIGURE(max, TD_COLUMN_DURATION, 0),
	FIGURE(max_ts, TD_COLUMN_TIME, TD_HIDE_IN_PLOT | TD_SORTS_UPWARD),
	FIGURE(cut, TD_COLUMN_PLAIN, TD_HIDE_IF_EMPTY),
	FIGURE(open, TD_COLUMN_PLAIN, TD_HIDE_IF_EMPTY | TD_HIDE_IF_OPEN),
	FIGURE(open_max, TD_COLUMN_DURATION, TD_HIDE_IF_EMPTY | TD_HIDE_IF_OPEN),
	FIGURE(inferred, TD_COLUMN_PLAIN, TD_HIDE_IF_EMPTY | TD_HIDE_IN_REPORT | TD_HIDE_BY_CYCLES),
	FIGURE(unmatched_starts, TD_COLUMN_PLAIN, TD_HIDE_ALWAYS | TD_ONLY_PAIRS),
	FIGURE(unmatched_ends, TD_COLUMN_PLAIN, TD_HIDE_ALWAYS | TD_ONLY_PAIRS),
	KEY(utid, TD_COLUMN_PLAIN, TD_BY_PID, TD_HIDE_ALWAYS),
	KEY(stack, TD_COLUMN_PLAIN, TD_BY_STACK, TD_HOLDS_TEXT),
};

_Static_assert(td_countof(all_columns) + TD_MAX_FIELDS <= TD_MAX_GROUP_COLUMNS, "every column must fit");

struct td_group_columns td_group_columns_of(const struct td_latency_query *query, unsigned keys)
{
	unsigned traits = query->kind->traits;
	unsigned absent = (traits & TD_KIND_PAIRED ? 0 : TD_ONLY_PAIRS) |
			  (traits & TD_KIND_PERIODIC ? 0 : TD_ONLY_CYCLES) |
			  (query->deadline ? 0 : TD_ONLY_DEADLINE) | (query->sum ? 0 : TD_ONLY_SUM);
	struct td_group_columns columns = { .count = 0 };
	for (size_t i = 0; i < td_countof(all_columns); i++) {
		struct td_group_column column = all_columns[i];
		if ((column.keys && !(column.keys & keys)) || column.use & absent)
			continue;
		if (column.keys != TD_BY_FIELDS)
			columns.at[columns.count++] = column;
		for (size_t field = 0; column.keys == TD_BY_FIELDS && query->fields[field]; field++) {
			column.column.name = query->fields[field];
			columns.at[columns.count++] = column;
			column.offset += sizeof(struct td_value);
		}
	}
	return columns;
}

bool td_is_group_column(const char *name)
{
	for (size_t i = 0; i < td_countof(all_columns); i++)
		if (all_columns[i].keys != TD_BY_FIELDS && !strcmp(all_columns[i].column.name, name))
			return true;
	return false;
}

struct td_value td_group_column_value(const struct td_group_column *column, const void *row)
{
	const void *member = (const char *)row + column->offset;
	if (column->use & TD_HOLDS_VALUE)
		return *(const struct td_value *)member;
	return column->use & TD_HOLDS_TEXT ? td_text(*(const char *const *)member)
					   : td_integer_if_known(*(const int64_t *)member);
}

static bool is_hidden(const struct td_group_column *column, unsigned hidden, const struct td_group *groups,
		      size_t count)
{
	unsigned reasons = column->use & hidden;
	for (size_t i = 0; reasons == TD_HIDE_IF_EMPTY && i < count; i++)
		if (td_group_column_value(column, &groups[i]).integer)
			return false;
	return reasons;
}

void td_group_columns_hide(struct td_group_columns *columns, unsigned hidden, const char *kept,
			   const struct td_group *groups, size_t count)
{
	size_t shown = 0;
	td_vec_each(column, columns)
		if ((kept && !strcmp(column->column.name, kept)) || !is_hidden(column, hidden, groups, count))
			columns->at[shown++] = *column;
	columns->count = shown;
}

unsigned td_hidden_from_people(const struct td_latency_query *query, unsigned keys)
{
	return TD_HIDE_ALWAYS | TD_HIDE_IF_EMPTY | (keys & TD_BY_STACK ? TD_HIDE_BY_STACKS : 0) |
	       (query->only_open ? TD_HIDE_IF_OPEN : 0) | (keys & TD_BY_STEP ? TD_HIDE_IF_NARROW : 0) |
	       (query->kind->traits & TD_KIND_PERIODIC ? TD_HIDE_BY_CYCLES | TD_HIDE_IF_NARROW : 0);
}

struct td_error *td_group_table_new(const struct td_group_columns *columns, const struct td_column *others,
				    size_t other_count, bool ticks, struct td_table **table)
{
	struct td_column all[TD_MAX_GROUP_COLUMNS + MOST_OTHERS];
	size_t count = 0;
	td_vec_each(column, columns)
		all[count++] = column->column;
	for (size_t i = 0; i < td_min(other_count, MOST_OTHERS); i++)
		all[count++] = others[i];
	return td_table_new(all, count, ticks, table);
}

struct td_error *td_group_table_add(struct td_table *table, const struct td_group_columns *columns,
				    const void *row, const struct td_value *others)
{
	struct td_value values[TD_MAX_GROUP_COLUMNS + MOST_OTHERS];
	size_t count = td_table_column_count(table);
	for (size_t i = 0; i < count; i++)
		values[i] = i < columns->count ? td_group_column_value(&columns->at[i], row)
			    : others	       ? others[i - columns->count]
					       : td_null();
	return td_table_add_row(table, values, count);
}
