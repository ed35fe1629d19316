#include "render/document.h"

#include "render/cell.h"
#include "render/document_formats.h"
#include "render/printer.h"

#include <td/units.h>

const char *td_document_string(struct td_document *document, const char *format, ...)
{
	td_scoped(buf) struct td_buf text = { 0 };
	va_list args;
	va_start(args, format);
	td_buf_vprintf(&text, format, args);
	va_end(args);
	const char *kept = td_arena_copy(&document->arena, td_buf_text(&text), text.size);
	document->failed |= !kept || text.failed;
	return kept ?: "";
}

static void free_block(struct td_block *block)
{
	td_table_free(block->table);
	td_chart_free(block->chart);
}

void td_document_add(struct td_document *document, struct td_block block)
{
	const char **strings[] = { &block.key,	   &block.title,       &block.text,	 &block.detail,
				   &block.command, &block.link_column, &block.link_label };
	for (size_t i = 0; i < td_countof(strings); i++)
		if (*strings[i])
			*strings[i] = td_document_string(document, "%s", *strings[i]);
	td_scoped(error) struct td_error *error = td_vec_push(&document->blocks, block);
	if (error) {
		free_block(&block);
		document->failed = true;
	}
}

void td_document_section(struct td_document *document, const char *key, const char *title)
{
	td_document_add(document, (struct td_block){ TD_BLOCK_SECTION, .key = key, .title = title });
}

void td_document_free(struct td_document *document)
{
	td_vec_each(block, &document->blocks)
		free_block(block);
	td_vec_free(&document->blocks);
	td_arena_free(&document->arena);
}

struct td_error *td_document_put_rows(const struct td_table *table, size_t limit, enum td_format format,
				      bool color, struct td_buf *out)
{
	td_scoped(free) char *text = NULL;
	size_t size = 0;
	td_scoped(file) FILE *memory = TD_NEED(open_memstream(&text, &size));
	struct td_print_options options = TD_OPTIONS(td_print_options, .format = format, .color = color,
						     .ticks = td_table_in_ticks(table));
	td_scoped(printer) struct td_printer *printer = NULL;
	TD_TRY(td_printer_new(td_table_column(table, 0), td_table_column_count(table), &options, memory,
			      &printer));
	for (size_t i = 0; i < td_min(limit, td_table_row_count(table)); i++)
		TD_TRY(td_printer_row(printer, td_table_row(table, i)));
	TD_TRY(td_printer_finish(printer));
	td_buf_add(out, text, size);
	return NULL;
}

bool td_document_put_fact(const struct td_table *facts, size_t column, struct td_buf *out)
{
	struct td_value value = td_table_row(facts, 0)[column];
	enum td_column_kind kind = td_table_column(facts, column)->kind;
	if (value.type == TD_INTEGER && kind == TD_COLUMN_PLAIN)
		td_buf_puts(out, td_count_text(value.integer).text);
	else if (value.type != TD_NULL)
		td_cell_for_people(out, value, kind, td_table_in_ticks(facts));
	return value.type != TD_NULL;
}
