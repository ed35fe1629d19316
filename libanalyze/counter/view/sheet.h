/* A table whose rows have labels: each label that occurs becomes a column, before the fixed ones. */
#pragma once

#include "base/table.h"
#include "counter/view/series.h"

struct td_sheet_row {
	const struct td_series *series; // gives its source and time
	json_t *labels;
	struct td_value *cells; // one for each fixed column
};

/** Set the first three members. */
struct td_sheet {
	const struct td_column *columns;
	size_t column_count;
	size_t leading; // how many of the fixed columns stand before the labels
	TD_VEC(struct td_sheet_row) rows;
	struct td_arena arena;
};

/** Keeps a reference to @labels, and a copy of @cells. */
struct td_error *td_sheet_add(struct td_sheet *sheet, const struct td_series *series, json_t *labels,
			      const struct td_value *cells);
/** There are columns for the source if there are several, and for the time if @set is by reading. */
struct td_error *td_sheet_table(const struct td_sheet *sheet, const struct td_series_set *set,
				struct td_table **table);
void td_sheet_free(struct td_sheet *sheet);
#define td_drop_sheet td_sheet_free

/** Note what makes @set's values less sure than they look. */
struct td_error *td_series_add_notes(const struct td_series_set *set, struct td_table *table);
