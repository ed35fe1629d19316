/* Rows held back until their columns' widths are known: the table and markdown formats. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

#include <td/table.h>

struct td_grid_column {
	size_t width;
	bool has_text, has_numbers;
};

struct td_grid_cell {
	size_t start, size, width;
};

/** Set the first three members, and leave the rest zero. */
struct td_grid {
	const struct td_column *columns;
	size_t column_count;
	const struct td_print_options *options;

	TD_VEC(struct td_grid_column) layout;
	TD_VEC(struct td_grid_cell) cells;
	struct td_buf text, unescaped;
	bool header_written;
};

/** Hold back the header. */
struct td_error *td_grid_start(struct td_grid *grid);
struct td_error *td_grid_add_row(struct td_grid *grid, const struct td_value *values);
/** Whether it holds as much as it should. */
bool td_grid_is_full(const struct td_grid *grid);
/** Append the lines that were held back. Later lines are laid out at least as wide. */
void td_grid_flush(struct td_grid *grid, struct td_buf *out);
void td_grid_free(struct td_grid *grid);
