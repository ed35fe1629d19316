#include "render/grid.h"

#include "base/value.h"
#include "render/cell.h"
#include "render/characters.h"
#include "render/escape.h"

enum {
	MOST_CELLS = 1 << 15,
	MOST_BYTES = 1 << 20,
	WIDEST_COLUMN = 100, // a longer cell is printed whole, but does not widen the other rows
	NARROWEST_MARKDOWN_COLUMN = 3,
};

static bool is_markdown(const struct td_grid *grid)
{
	return grid->options->format == TD_FORMAT_MARKDOWN;
}

static struct td_error *add_cell(struct td_grid *grid, size_t column, struct td_value value)
{
	td_buf_truncate(&grid->unescaped, 0);
	td_cell_for_people(&grid->unescaped, value, grid->columns[column].kind, grid->options->ticks);
	struct td_grid_cell cell = { .start = grid->text.size };
	(is_markdown(grid) ? td_escape_markdown : td_escape_terminal)(
		&grid->text, td_buf_text(&grid->unescaped), grid->unescaped.size);
	TD_TRY(td_buf_check(&grid->unescaped));
	TD_TRY(td_buf_check(&grid->text));
	cell.size = grid->text.size - cell.start;
	cell.width = td_text_width(td_buf_text(&grid->text) + cell.start, cell.size);
	struct td_grid_column *layout = &grid->layout.at[column];
	if (cell.width <= WIDEST_COLUMN)
		layout->width = td_max(layout->width, cell.width);
	return td_vec_push(&grid->cells, cell);
}

struct td_error *td_grid_start(struct td_grid *grid)
{
	TD_TRY(td_vec_extend(&grid->layout, grid->column_count));
	for (size_t i = 0; i < grid->column_count; i++) {
		grid->layout.at[i].width = is_markdown(grid) ? NARROWEST_MARKDOWN_COLUMN : 0;
		TD_TRY(add_cell(grid, i, td_text(grid->columns[i].name)));
	}
	return NULL;
}

struct td_error *td_grid_add_row(struct td_grid *grid, const struct td_value *values)
{
	for (size_t i = 0; i < grid->column_count; i++) {
		enum td_value_type type = values[i].type;
		if (!grid->header_written) {
			grid->layout.at[i].has_text |= type == TD_TEXT || type == TD_BLOB;
			grid->layout.at[i].has_numbers |= type == TD_INTEGER || type == TD_REAL;
		}
		TD_TRY(add_cell(grid, i, values[i]));
	}
	return NULL;
}

bool td_grid_is_full(const struct td_grid *grid)
{
	return grid->cells.count >= MOST_CELLS || grid->text.size >= MOST_BYTES;
}

static bool aligns_right(const struct td_grid_column *column)
{
	return column->has_numbers && !column->has_text;
}

static void repeat(struct td_buf *out, char c, size_t count)
{
	while (count--)
		td_buf_putc(out, c);
}

static void put_line(const struct td_grid *grid, const struct td_grid_cell *cells, struct td_buf *out)
{
	bool markdown = is_markdown(grid);
	size_t owed = 0; // spaces wait for the text after them, so that no line ends in one
	for (size_t i = 0; i < grid->column_count; i++) {
		const struct td_grid_column *column = &grid->layout.at[i];
		size_t padding = column->width - td_min(column->width, cells[i].width);
		if (markdown) {
			repeat(out, ' ', owed);
			td_buf_putc(out, '|');
			owed = 1;
		}
		owed += aligns_right(column) ? padding : 0;
		if (cells[i].size) {
			repeat(out, ' ', owed);
			td_buf_add(out, grid->text.data + cells[i].start, cells[i].size);
			owed = 0;
		}
		owed += (aligns_right(column) ? 0 : padding) + (markdown ? 1 : 2);
	}
	if (markdown) {
		repeat(out, ' ', owed);
		td_buf_putc(out, '|');
	}
}

static void put_markdown_rule(const struct td_grid *grid, struct td_buf *out)
{
	td_vec_each(column, &grid->layout) {
		td_buf_puts(out, "| ");
		repeat(out, '-', column->width - 1);
		td_buf_puts(out, aligns_right(column) ? ": " : "- ");
	}
	td_buf_puts(out, "|\n");
}

static void put_header(const struct td_grid *grid, struct td_buf *out)
{
	bool bold = grid->options->color && !is_markdown(grid);
	td_buf_puts(out, bold ? "\033[1m" : "");
	put_line(grid, grid->cells.at, out);
	td_buf_puts(out, bold ? "\033[0m\n" : "\n");
	if (is_markdown(grid))
		put_markdown_rule(grid, out);
}

void td_grid_flush(struct td_grid *grid, struct td_buf *out)
{
	for (size_t at = 0; at < grid->cells.count; at += grid->column_count) {
		if (grid->header_written) {
			put_line(grid, grid->cells.at + at, out);
			td_buf_putc(out, '\n');
		} else {
			put_header(grid, out);
			grid->header_written = true;
		}
	}
	grid->cells.count = 0;
	td_buf_truncate(&grid->text, 0);
}

void td_grid_free(struct td_grid *grid)
{
	td_vec_free(&grid->layout);
	td_vec_free(&grid->cells);
	td_buf_free(&grid->text);
	td_buf_free(&grid->unescaped);
}
