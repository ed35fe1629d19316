/* A document for a terminal: whole, or the summary with no room wasted. */
#include "render/characters.h"
#include "render/document_formats.h"
#include "render/escape.h"

enum {
	LINE_WIDTH = 100,
	INDENT = 2,
};

struct writer {
	struct td_buf *out;
	bool summary, color;
	size_t column;
	const char *heading; // of a section that has shown nothing yet
};

static const char bold[] = "1", faint[] = "2";

static void end_line(struct writer *writer)
{
	if (writer->column)
		td_buf_putc(writer->out, '\n');
	writer->column = 0;
}

/** Add @text to the line, going on at @indent in the next when it is full. @style may be NULL. */
static void put_words(struct writer *writer, const char *text, size_t indent, const char *style)
{
	td_scoped(buf) struct td_buf safe = { 0 };
	td_escape_terminal(&safe, text, strlen(text));
	writer->out->failed |= safe.failed;
	bool styled = style && writer->color;
	if (styled)
		td_buf_printf(writer->out, "\033[%sm", style);
	for (const char *word = td_buf_text(&safe); *word;) {
		size_t size = strcspn(word, " ");
		size_t width = td_text_width(word, size);
		if (writer->column + 1 + width > LINE_WIDTH)
			end_line(writer);
		size_t gap = writer->column ? 1 : indent;
		td_buf_printf(writer->out, "%*s%.*s", (int)gap, "", (int)size, word);
		writer->column += gap + width;
		word += size + (word[size] == ' ');
	}
	td_buf_puts(writer->out, styled ? "\033[0m" : "");
}

static void put_paragraph(struct writer *writer, const char *text, const char *style)
{
	if (text)
		put_words(writer, text, INDENT, style);
	end_line(writer);
}

/** On one line however long, so that it can be copied. */
static void put_command(struct writer *writer, const char *command)
{
	if (!command)
		return;
	td_buf_printf(writer->out, "%*s%s$ ", INDENT, "", writer->color ? "\033[2m" : "");
	td_put_safely(writer->out, "", command, writer->color ? "\033[0m\n" : "\n");
	writer->column = 0;
}

static void put_callout(struct writer *writer, const struct td_block *block)
{
	static const struct {
		const char *sign, *style;
	} tones[] = {
		[TD_TONE_NOTE] = { "-", "1" },
		[TD_TONE_GOOD] = { "+", "1;32" },
		[TD_TONE_WARNING] = { "?", "1;33" },
		[TD_TONE_BAD] = { "!", "1;31" },
	};
	const size_t hanging = INDENT + 2;
	put_words(writer, tones[block->tone].sign, INDENT, tones[block->tone].style);
	put_words(writer, block->title, hanging, tones[block->tone].style);
	td_buf_putc(writer->out, ':');
	writer->column++;
	put_words(writer, block->text, hanging, NULL);
	if (block->detail && !writer->summary)
		put_words(writer, block->detail, hanging, faint);
	end_line(writer);
}

static void put_facts(struct writer *writer, const struct td_table *facts)
{
	td_scoped(buf) struct td_buf value = { 0 };
	for (size_t i = 0; i < td_table_column_count(facts); i++) {
		td_buf_truncate(&value, 0);
		td_buf_printf(&value, "%-12s ", td_table_column(facts, i)->name);
		if (td_document_put_fact(facts, i, &value))
			put_paragraph(writer, td_buf_text(&value), NULL);
	}
	writer->out->failed |= value.failed;
}

static struct td_error *put_table(struct writer *writer, const struct td_block *block)
{
	put_paragraph(writer, writer->summary ? NULL : block->title, bold);
	td_scoped(buf) struct td_buf rows = { 0 };
	TD_TRY(td_document_put_rows(block->table, writer->summary ? block->summary : SIZE_MAX,
				    TD_FORMAT_TABLE, writer->color, &rows));
	for (const char *line = td_buf_text(&rows); *line;) {
		size_t size = strcspn(line, "\n");
		td_buf_printf(writer->out, "%*s%.*s\n", INDENT, "", (int)size, line);
		line += size + (line[size] == '\n');
	}
	for (size_t i = 0; !writer->summary && td_table_note(block->table, i); i++)
		put_paragraph(writer, td_table_note(block->table, i), NULL);
	return td_buf_check(&rows);
}

/** In the summary, a section's first sentence shares the heading's line. */
static void put_heading(struct writer *writer, const struct td_block *first)
{
	td_buf_puts(writer->out, writer->summary ? "" : "\n");
	if (!writer->heading)
		return;
	put_words(writer, writer->heading, 0, writer->summary ? bold : "1;4");
	writer->heading = NULL;
	if (writer->summary && (first->kind == TD_BLOCK_TEXT || first->kind == TD_BLOCK_COMMAND)) {
		td_buf_putc(writer->out, ':');
		writer->column++;
	} else {
		end_line(writer);
	}
}

static struct td_error *put_block(struct writer *writer, const struct td_block *block)
{
	put_heading(writer, block);
	switch (block->kind) {
	case TD_BLOCK_SUBSECTION:
		put_paragraph(writer, block->title, bold);
		break;
	case TD_BLOCK_CALLOUT:
		put_callout(writer, block);
		break;
	case TD_BLOCK_FACTS:
		put_facts(writer, block->table);
		break;
	case TD_BLOCK_TABLE:
		TD_TRY(put_table(writer, block));
		break;
	default:
		put_words(writer, block->text ?: "", INDENT, NULL);
		if (!writer->summary || !block->command)
			end_line(writer);
	}
	if (!writer->summary || block->kind == TD_BLOCK_COMMAND)
		put_command(writer, block->command);
	return NULL;
}

struct td_error *td_document_as_text(const struct td_document *document, bool summary, bool color,
				     struct td_buf *out)
{
	struct writer writer = { out, summary, color };
	if (document->title)
		put_words(&writer, document->title, 0, bold);
	end_line(&writer);
	put_paragraph(&writer, document->subtitle, NULL);
	td_vec_each(block, &document->blocks) {
		bool drawn = block->kind == TD_BLOCK_CHART || block->kind == TD_BLOCK_FLAME;
		if (block->kind == TD_BLOCK_SECTION)
			writer.heading = block->title;
		else if (summary ? block->summary : !drawn && td_block_is_for(block, TD_FOR_PEOPLE))
			TD_TRY(put_block(&writer, block));
	}
	return NULL;
}
