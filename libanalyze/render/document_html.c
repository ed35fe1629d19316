/* A document as one HTML file that loads nothing. */
#include "base/embedded.h"
#include "render/cell.h"
#include "render/document_formats.h"
#include "render/escape.h"
#include "render/flame.h"

#include <ctype.h>

enum {
	FLAME_FRAMES = 1200,
	LONG_TEXT = 48, // a cell with more may wrap
};

static void put_command(struct td_buf *out, const char *command)
{
	td_put_html(out, "<p class=\"command\"><code>", command, "</code></p>\n");
}

/** With ':' encoded, and behind "./", no path can name a scheme or a host. */
static void open_link(struct td_buf *out, const char *path)
{
	td_buf_puts(out, "<a href=\"./");
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		td_buf_printf(out, (*at < 0x80 && isalnum(*at)) || strchr("/-_.", *at) ? "%c" : "%%%02X",
			      *at);
	td_buf_puts(out, "\">");
}

static bool is_number(struct td_value value)
{
	return value.type == TD_INTEGER || value.type == TD_REAL;
}

static bool holds_numbers(const struct td_table *table, size_t column)
{
	for (size_t row = 0; row < td_table_row_count(table); row++)
		if (is_number(td_table_row(table, row)[column]))
			return true;
	return false;
}

static void put_cell(struct td_buf *out, const struct td_table *table, size_t column, struct td_value value,
		     bool among_numbers, const char *link)
{
	enum td_column_kind kind = td_table_column(table, column)->kind;
	td_scoped(buf) struct td_buf shown = { 0 };
	td_cell_for_people(&shown, value, kind, td_table_in_ticks(table));
	if (is_number(value)) {
		td_buf_puts(out, "<td class=\"number\" data-value=\"");
		td_cell_for_programs(out, value, kind);
		td_buf_puts(out, "\">");
	} else if (value.type == TD_NULL) {
		td_buf_puts(out, among_numbers ? "<td class=\"null number\">" : "<td class=\"null\">");
	} else if (shown.size > LONG_TEXT) {
		td_buf_puts(out, "<td class=\"long\">");
	} else {
		td_buf_puts(out, among_numbers ? "<td class=\"number\">" : "<td>");
	}
	if (link)
		open_link(out, link);
	// A newline or a tab in a name is spelled out, as in a terminal.
	td_scoped(buf) struct td_buf line = { 0 };
	td_escape_terminal(&line, td_buf_text(&shown), shown.size);
	td_put_html(out, "", td_buf_text(&line), link ? "</a></td>" : "</td>");
	out->failed |= shown.failed || line.failed;
}

static void put_grid(struct td_buf *out, const struct td_block *block)
{
	const struct td_table *table = block->table;
	int columns = (int)td_table_column_count(table);
	int target = block->link_column ? td_table_find_column(table, block->link_column) : -1;
	int label = block->link_label ? td_table_find_column(table, block->link_label) : target;
	int hidden = label == target ? -1 : target;
	td_scoped(free) bool *numbers = calloc(columns + 1, sizeof(*numbers));
	if (!numbers) {
		out->failed = true;
		return;
	}
	for (int i = 0; i < columns; i++)
		numbers[i] = holds_numbers(table, i);
	td_buf_puts(out, "<div class=\"scroll\"><table><thead><tr>");
	for (int i = 0; i < columns; i++)
		if (i != hidden)
			td_put_html(out, numbers[i] ? "<th class=\"number\"><button>" : "<th><button>",
				    td_table_column(table, i)->name, "</button></th>");
	td_buf_puts(out, "</tr></thead><tbody>\n");
	for (size_t row = 0; row < td_table_row_count(table); row++) {
		td_buf_puts(out, "<tr>");
		const struct td_value *cells = td_table_row(table, row);
		const char *link = target >= 0 && cells[target].type == TD_TEXT ? cells[target].text : NULL;
		for (int i = 0; i < columns; i++)
			if (i != hidden)
				put_cell(out, table, i, cells[i], numbers[i], i == label ? link : NULL);
		td_buf_puts(out, "</tr>\n");
	}
	td_buf_puts(out, "</tbody></table></div>\n");
}

static void put_notes(struct td_buf *out, const struct td_block *block)
{
	for (size_t i = 0; td_table_note(block->table, i); i++)
		td_put_html(out, "<p class=\"aside\">", td_table_note(block->table, i), "</p>\n");
	put_command(out, block->command);
}

static void put_table(struct td_buf *out, const struct td_block *block)
{
	td_buf_puts(out, block->collapsed ? "<details>" : "<figure>");
	td_put_html(out, block->collapsed ? "<summary>" : "<figcaption>", block->title,
		    block->collapsed ? "</summary>" : "</figcaption>");
	put_grid(out, block);
	put_notes(out, block);
	td_buf_puts(out, block->collapsed ? "</details>\n" : "</figure>\n");
}

static void put_facts(struct td_buf *out, const struct td_table *facts)
{
	td_scoped(buf) struct td_buf value = { 0 };
	td_buf_puts(out, "<dl>");
	for (size_t i = 0; i < td_table_column_count(facts); i++) {
		td_buf_truncate(&value, 0);
		if (!td_document_put_fact(facts, i, &value))
			continue;
		td_put_html(out, "<div><dt>", td_table_column(facts, i)->name, "</dt>");
		td_put_html(out, "<dd>", td_buf_text(&value), "</dd></div>");
	}
	td_buf_puts(out, "</dl>\n");
	out->failed |= value.failed;
}

static void put_callout(struct td_buf *out, const struct td_block *block)
{
	static const char *const tones[] = {
		[TD_TONE_NOTE] = "note",
		[TD_TONE_GOOD] = "good",
		[TD_TONE_WARNING] = "warning",
		[TD_TONE_BAD] = "bad",
	};
	td_buf_printf(out, "<div class=\"callout %s\">", tones[block->tone]);
	td_put_html(out, "<strong>", block->title, "</strong>");
	td_put_html(out, "<p>", block->text, "</p>");
	td_put_html(out, "<p class=\"aside\">", block->detail, "</p>");
	td_put_html(out, "<p><a href=\"#", block->key, "\">Go to the incident</a></p>");
	put_command(out, block->command);
	td_buf_puts(out, "</div>\n");
}

static void put_chart(struct td_buf *out, const struct td_block *block)
{
	td_buf_puts(out, block->chart->kind == TD_CHART_HISTOGRAM ? "<figure class=\"half\">" : "<figure>");
	td_put_html(out, "<figcaption>", block->title, "</figcaption>");
	td_buf_puts(out, "<div class=\"drawing\">");
	td_chart_draw(block->chart, block->title ?: "Chart", out);
	td_buf_puts(out, "</div>");
	td_put_html(out, "<p class=\"aside\">", block->text, "</p>");
	td_buf_puts(out, "</figure>"); // a blank after it would keep two halves from sharing a line
}

static struct td_error *put_flame(struct td_buf *out, const struct td_block *block)
{
	td_buf_puts(out, "<figure>");
	td_put_html(out, "<figcaption>", block->title, "</figcaption>");
	td_buf_puts(out, "<div class=\"drawing\">");
	TD_TRY(td_flame_draw(block->table,
			     &(struct td_flame_options){ .max_frames = FLAME_FRAMES, .embedded = true },
			     out));
	td_buf_puts(out, "</div>");
	put_notes(out, block);
	td_buf_puts(out, "</figure>\n");
	return NULL;
}

static struct td_error *put_block(struct td_buf *out, const struct td_block *block)
{
	switch (block->kind) {
	case TD_BLOCK_SECTION:
		td_put_html(out, "<section id=\"", block->key, "\">");
		td_put_html(out, "<h2>", block->title, "</h2>\n");
		break;
	case TD_BLOCK_SUBSECTION:
		td_buf_puts(out, "<h3");
		td_put_html(out, " id=\"", block->key, "\"");
		td_put_html(out, ">", block->title ?: "", "</h3>\n");
		break;
	case TD_BLOCK_TEXT:
	case TD_BLOCK_COMMAND:
		td_put_html(out, "<p>", block->text, "</p>\n");
		put_command(out, block->command);
		break;
	case TD_BLOCK_CALLOUT:
		put_callout(out, block);
		break;
	case TD_BLOCK_FACTS:
		put_facts(out, block->table);
		put_command(out, block->command);
		break;
	case TD_BLOCK_TABLE:
		put_table(out, block);
		break;
	case TD_BLOCK_CHART:
		put_chart(out, block);
		break;
	case TD_BLOCK_FLAME:
		return put_flame(out, block);
	}
	return NULL;
}

static void put_head(struct td_buf *out, const struct td_document *document)
{
	td_buf_printf(out,
		      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<style>\n%s</style>\n",
		      td_embedded_text("libanalyze/render/document.css"));
	td_put_html(out, "<title>", document->title, "</title>\n");
	td_buf_puts(out, "</head>\n<body>\n<header>");
	td_put_html(out, "<h1>", document->title, "</h1>");
	td_put_html(out, "<p>", document->subtitle, "</p>");
	td_buf_puts(out, "</header>\n<nav><div>");
	if (document->parent_path) {
		open_link(out, document->parent_path);
		td_put_html(out, "&larr; ", document->parent_title, "</a>");
	}
	td_vec_each(block, &document->blocks) {
		if (block->kind != TD_BLOCK_SECTION)
			continue;
		td_put_html(out, "<a href=\"#", block->key, "\">");
		td_put_html(out, "", block->title, "</a>");
	}
	td_buf_puts(out, "<button id=\"theme\">Light / dark</button></div></nav>\n");
}

struct td_error *td_document_as_html(const struct td_document *document, struct td_buf *out)
{
	put_head(out, document);
	td_buf_puts(out, "<main>\n");
	const char *close_section = "";
	td_vec_each(block, &document->blocks) {
		if (block->kind == TD_BLOCK_SECTION) {
			td_buf_puts(out, close_section);
			close_section = "</section>\n";
		}
		if (td_block_is_for(block, TD_FOR_PEOPLE))
			TD_TRY(put_block(out, block));
	}
	td_buf_printf(
		out,
		"%s</main>\n<footer>Made by tdtools %s.</footer>\n<script>\n%s</script>\n</body>\n</html>\n",
		close_section, td_version(), td_embedded_text("libanalyze/render/document.js"));
	return NULL;
}
