/* Building a result table. It keeps copies of all that it is given. */
#pragma once

#include "base/error.h"
#include "base/scope.h"
#include "base/value.h"

#include <td/table.h>

struct td_error *td_table_new(const struct td_column *columns, size_t count, bool ticks,
			      struct td_table **table);
/** @count must be the table's number of columns. */
struct td_error *td_table_add_row(struct td_table *table, const struct td_value *values, size_t count);
struct td_error *td_table_set_title(struct td_table *table, const char *format, ...) TD_PRINTF(2, 3);
struct td_error *td_table_add_note(struct td_table *table, const char *format, ...) TD_PRINTF(2, 3);

TD_DEFINE_DROP(table, struct td_table, td_table_free)
