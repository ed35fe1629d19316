/* Questions to a connection whose answer is yes or no. */
#pragma once

#include "store/sql.h"

/** Whether a query, formatted as in store/sql.h, gives a row that starts with a number above 0. */
#define td_sql_holds(sqlite, holds, ...)                                                      \
	({                                                                                    \
		int64_t answer;                                                               \
		struct td_error *asking_error = td_sql_integer(sqlite, &answer, __VA_ARGS__); \
		*(holds) = answer > 0;                                                        \
		asking_error;                                                                 \
	})

/** False for a view. A NULL @schema stands for any. */
static inline bool td_has_column(sqlite3 *sqlite, const char *schema, const char *table, const char *column)
{
	return !sqlite3_table_column_metadata(sqlite, schema, table, column, NULL, NULL, NULL, NULL, NULL);
}

static inline bool td_has_table(sqlite3 *sqlite, const char *schema, const char *table)
{
	return td_has_column(sqlite, schema, table, NULL);
}
