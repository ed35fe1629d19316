/* A window of time, cut into equal columns for a chart. */
#pragma once

#include "base/scope.h"
#include "base/times.h"

struct td_columns {
	int64_t from, to;
	size_t count;
};

/** @column may be the count, for the window's end. */
static inline int64_t td_column_start(const struct td_columns *columns, size_t column)
{
	int64_t span = td_time_sub(columns->to, columns->from), count = (int64_t)columns->count;
	return columns->from + span / count * (int64_t)column + span % count * (int64_t)column / count;
}

/**
 * Take the part of *@from to @to that lies in one column, and give its length; 0 when nothing is left. The
 * search starts from *@column, and leaves that part's column there.
 */
static inline int64_t td_columns_take(const struct td_columns *columns, size_t *column, int64_t *from,
				      int64_t to)
{
	if (*from >= to)
		return 0;
	if (td_column_start(columns, *column) > *from)
		*column = 0;
	while (*column + 1 < columns->count && td_column_start(columns, *column + 1) <= *from)
		++*column;
	int64_t start = *from;
	*from = *column + 1 < columns->count ? td_min(td_column_start(columns, *column + 1), to) : to;
	return td_time_sub(*from, start);
}
