#include "view/call.h"

#include "render/cell.h"
#include "render/escape.h"

#include <errno.h>
#include <math.h>

const char *td_view_text(const struct td_view_call *call, const char *name)
{
	const struct td_view_request *request = call->session->request;
	const char *text = request->parameter(request->context, name);
	return text && *text ? text : NULL;
}

struct td_error *td_view_parse_integer(const char *text, int64_t *integer)
{
	char *end;
	errno = 0;
	*integer = strtoll(text, &end, 10);
	if (errno || *end || end == text || *integer == TD_UNKNOWN)
		return td_error_new(TD_E_INVALID, "\"%s\" is not an integer", text);
	return NULL;
}

struct td_error *td_view_integer(const struct td_view_call *call, const char *name, int64_t *integer)
{
	return td_error_wrap(td_view_parse_integer(td_view_text(call, name) ?: "", integer), "%s", name);
}

void td_view_put_real(struct td_buf *out, double real)
{
	bool is_whole = fabs(real) < 0x1p53 && real == (double)(int64_t)real;
	td_cell_as_json(out, is_whole ? td_integer((int64_t)real) : td_real(real), TD_COLUMN_PLAIN);
}

/* The page computes with these, so an address stays a number. */
static void put_value(struct td_buf *out, struct td_value value, enum td_column_kind kind)
{
	if (value.type == TD_REAL)
		td_view_put_real(out, value.real);
	else
		td_cell_as_json(out, value.type == TD_BLOB ? td_null() : value,
				kind == TD_COLUMN_JSON ? kind : TD_COLUMN_PLAIN);
}

static void separate(struct td_buf *out)
{
	if (out->size && !strchr("[{:", out->data[out->size - 1]))
		td_buf_putc(out, ',');
}

void td_view_json(struct td_buf *out, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	if (!strchr("]}", *format))
		separate(out);
	for (const char *at = format; *at; at++) {
		if (*at != '%') {
			td_buf_putc(out, *at == '\'' ? '"' : *at);
		} else if (*++at == 'd') {
			td_buf_puts(out, va_arg(args, int) ? "true" : "false");
		} else if (*at == 's') {
			put_value(out, td_text(va_arg(args, const char *)), TD_COLUMN_PLAIN);
		} else {
			put_value(out, td_integer_if_known(va_arg(args, intmax_t)), TD_COLUMN_PLAIN);
			at++;
		}
	}
	va_end(args);
}

static void put_rows(struct td_buf *out, const struct td_table *table, bool for_people)
{
	td_scoped(buf) struct td_buf cell = { 0 };
	td_buf_putc(out, '[');
	for (size_t row = 0; row < td_table_row_count(table); row++) {
		td_view_json(out, "[");
		for (size_t column = 0; column < td_table_column_count(table); column++) {
			struct td_value value = td_table_row(table, row)[column];
			enum td_column_kind kind = td_table_column(table, column)->kind;
			separate(out);
			if (!for_people) {
				put_value(out, value, kind);
				continue;
			}
			td_buf_truncate(&cell, 0);
			td_cell_for_people(&cell, value, kind, td_table_in_ticks(table));
			td_escape_json(out, td_buf_text(&cell), cell.size);
		}
		td_buf_putc(out, ']');
	}
	td_buf_putc(out, ']');
	out->failed |= cell.failed;
}

void td_view_put_table(struct td_buf *out, const struct td_table *table)
{
	td_view_json(out, "{'columns':[");
	for (size_t column = 0; column < td_table_column_count(table); column++)
		td_view_json(out, "%s", td_table_column(table, column)->name);
	td_view_json(out, "],'rows':");
	put_rows(out, table, false);
	td_view_json(out, "'cells':");
	put_rows(out, table, true);
	td_view_json(out, "'notes':[");
	for (size_t note = 0; td_table_note(table, note); note++)
		td_view_json(out, "%s", td_table_note(table, note));
	td_view_json(out, "]}");
}
