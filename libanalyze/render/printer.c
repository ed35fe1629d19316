/* Streaming rows in the five shared formats. */
#include "render/printer.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/value.h"
#include "render/cell.h"
#include "render/escape.h"
#include "render/grid.h"

struct td_printer {
	struct td_print_options options;
	FILE *out;
	enum td_field_guard guard;
	struct td_strings names;
	TD_VEC(struct td_column) columns;
	struct td_grid grid;
	struct td_buf pending;
	uint64_t rows;
};

struct td_error *td_format_parse(const char *name, enum td_format *format)
{
	static const char *const names[] = {
		[TD_FORMAT_TABLE] = "table", [TD_FORMAT_CSV] = "csv",		[TD_FORMAT_TSV] = "tsv",
		[TD_FORMAT_JSON] = "json",   [TD_FORMAT_MARKDOWN] = "markdown",
	};
	for (size_t i = 0; i < td_countof(names); i++) {
		if (strcmp(name, names[i]) == 0) {
			*format = (enum td_format)i;
			return NULL;
		}
	}
	return td_error_new(TD_E_INVALID, "'%s' is not a format: use table, csv, tsv, json or markdown",
			    name);
}

struct td_error *td_write_out(struct td_buf *text, FILE *out)
{
	TD_TRY(td_buf_check(text) ?: td_stream_write(out, text->data, text->size));
	td_buf_truncate(text, 0);
	return NULL;
}

static void put_field(struct td_printer *printer, size_t column, struct td_value value)
{
	bool csv = printer->options.format == TD_FORMAT_CSV;
	struct td_buf *out = &printer->pending;
	if (column)
		td_buf_putc(out, csv ? ',' : '\t');
	if (value.type == TD_TEXT)
		(csv ? td_escape_csv : td_escape_tsv)(out, value.text, value.size, printer->guard);
	else if (value.type == TD_NULL && csv && printer->columns.count == 1)
		td_buf_puts(out, "\"\""); // readers skip an empty line
	else
		td_cell_for_programs(out, value, printer->columns.at[column].kind);
	if (column + 1 == printer->columns.count)
		td_buf_putc(out, '\n');
}

static void put_json_object(struct td_printer *printer, const struct td_value *values)
{
	struct td_buf *out = &printer->pending;
	td_buf_puts(out, printer->rows ? ",\n  {" : "[\n  {");
	for (size_t i = 0; i < printer->columns.count; i++) {
		const struct td_column *column = &printer->columns.at[i];
		td_put_escaped(out, td_escape_json, i ? ", " : "", column->name, ": ");
		td_cell_as_json(out, values[i], column->kind);
	}
	td_buf_putc(out, '}');
}

/* A JSON reader keeps one value of a repeated key, so the second "ts" of a join becomes "ts_2". */
static struct td_error *add_column(struct td_printer *printer, struct td_column column)
{
	td_scoped(buf) struct td_buf name = { 0 };
	td_buf_puts(&name, column.name);
	size_t size = name.size;
	for (int n = 2; printer->options.format == TD_FORMAT_JSON && !name.failed &&
			td_strings_find(&printer->names, td_buf_text(&name), name.size);
	     n++) {
		td_buf_truncate(&name, size);
		td_buf_printf(&name, "_%d", n);
	}
	const struct td_string *kept = td_strings_add(&printer->names, td_buf_text(&name), name.size);
	if (!kept || name.failed)
		return td_error_nomem();
	return td_vec_push(&printer->columns, (struct td_column){ kept->text, column.kind });
}

static struct td_error *hold_header(struct td_printer *printer)
{
	if (td_is_for_people(&printer->options)) {
		printer->grid =
			(struct td_grid){ printer->columns.at, printer->columns.count, &printer->options };
		return td_grid_start(&printer->grid);
	}
	if (printer->options.format != TD_FORMAT_JSON)
		for (size_t i = 0; i < printer->columns.count; i++)
			put_field(printer, i, td_text(printer->columns.at[i].name));
	return NULL;
}

struct td_error *td_printer_new(const struct td_column *columns, size_t count,
				const struct td_print_options *options, FILE *out,
				struct td_printer **printer)
{
	td_scoped(printer) struct td_printer *made = TD_NEED(calloc(1, sizeof(*made)));
	TD_TRY(td_options_copy(&made->options, sizeof(made->options), options));
	if ((unsigned)made->options.format > TD_FORMAT_MARKDOWN)
		return td_error_new(TD_E_INVALID, "there is no format %d", made->options.format);
	made->out = out;
	if (made->options.raw_text)
		made->guard = isatty(fileno(out)) ? TD_GUARD_TERMINAL : TD_GUARD_NONE;
	for (size_t i = 0; i < count; i++)
		TD_TRY(add_column(made, columns[i]));
	TD_TRY(hold_header(made));
	*printer = td_take(made);
	return NULL;
}

struct td_error *td_printer_row(struct td_printer *printer, const struct td_value *values)
{
	if (td_is_for_people(&printer->options)) {
		TD_TRY(td_grid_add_row(&printer->grid, values));
		if (td_grid_is_full(&printer->grid))
			td_grid_flush(&printer->grid, &printer->pending);
	} else if (printer->options.format == TD_FORMAT_JSON) {
		put_json_object(printer, values);
	} else {
		for (size_t i = 0; i < printer->columns.count; i++)
			put_field(printer, i, values[i]);
	}
	printer->rows++;
	return td_write_out(&printer->pending, printer->out);
}

struct td_error *td_printer_finish(struct td_printer *printer)
{
	if (td_is_for_people(&printer->options))
		td_grid_flush(&printer->grid, &printer->pending);
	if (printer->options.format == TD_FORMAT_TABLE && !printer->rows)
		td_buf_puts(&printer->pending, "(no rows)\n");
	if (printer->options.format == TD_FORMAT_JSON)
		td_buf_puts(&printer->pending, printer->rows ? "\n]\n" : "[]\n");
	TD_TRY(td_write_out(&printer->pending, printer->out));
	return fflush(printer->out) ? td_error_errno("cannot write the output") : NULL;
}

void td_printer_free(struct td_printer *printer)
{
	if (!printer)
		return;
	td_grid_free(&printer->grid);
	td_strings_free(&printer->names);
	td_vec_free(&printer->columns);
	td_buf_free(&printer->pending);
	free(printer);
}

/* A title or a note, in the formats that have a place for it. */
static void put_caption(struct td_printer *printer, const char *before, const char *text, const char *after)
{
	bool markdown = printer->options.format == TD_FORMAT_MARKDOWN;
	if (td_is_for_people(&printer->options))
		td_put_escaped(&printer->pending, markdown ? td_escape_markdown : td_escape_terminal, before,
			       text, after);
}

static struct td_error *print_table(struct td_printer *printer, const struct td_table *table)
{
	printer->options.ticks = td_table_in_ticks(table);
	bool markdown = printer->options.format == TD_FORMAT_MARKDOWN;
	put_caption(printer, markdown ? "### " : "", td_table_title(table), "\n\n");
	for (size_t i = 0; i < td_table_row_count(table); i++)
		TD_TRY(td_printer_row(printer, td_table_row(table, i)));
	TD_TRY(td_printer_finish(printer));
	for (size_t i = 0; td_table_note(table, i); i++)
		put_caption(printer, markdown || !i ? "\nNote: " : "Note: ", td_table_note(table, i), "\n");
	return td_write_out(&printer->pending, printer->out);
}

struct td_error *td_table_print(const struct td_table *table, const struct td_print_options *options,
				FILE *out)
{
	td_scoped(printer) struct td_printer *printer = NULL;
	struct td_error *error = td_printer_new(td_table_column(table, 0), td_table_column_count(table),
						options, out, &printer);
	return printer ? print_table(printer, table) : error;
}
