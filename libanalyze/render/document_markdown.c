/* A document as GitHub's Markdown. */
#include "render/document_formats.h"
#include "render/escape.h"

/** A sentence may start with a thread's name, which must not start a list, a rule or a block of code. */
static void put_paragraph(struct td_buf *out, const char *text)
{
	if (!text)
		return;
	text += strspn(text, " ");
	size_t digits = strspn(text, "0123456789");
	td_buf_add(out, text, digits);
	text += digits;
	bool marker =
		digits ? (*text == '.' || *text == ')') && text[1] == ' ' : *text == '-' || *text == '+';
	td_put_markdown(out, marker ? "\\" : "", text, "\n\n");
}

static struct td_error *put_facts(struct td_buf *out, const struct td_table *facts)
{
	td_scoped(buf) struct td_buf value = { 0 };
	for (size_t i = 0; i < td_table_column_count(facts); i++) {
		td_buf_truncate(&value, 0);
		if (!td_document_put_fact(facts, i, &value))
			continue;
		td_put_markdown(out, "- ", td_table_column(facts, i)->name, ": ");
		td_put_markdown(out, "", td_buf_text(&value), "\n");
	}
	td_buf_putc(out, '\n');
	return td_buf_check(&value);
}

static struct td_error *put_table(struct td_buf *out, const struct td_block *block)
{
	td_put_markdown(out, "**", block->title, "**\n\n");
	TD_TRY(td_document_put_rows(block->table, SIZE_MAX, TD_FORMAT_MARKDOWN, false, out));
	td_buf_putc(out, '\n');
	for (size_t i = 0; td_table_note(block->table, i); i++)
		put_paragraph(out, td_table_note(block->table, i));
	return NULL;
}

static struct td_error *put_block(struct td_buf *out, const struct td_block *block)
{
	switch (block->kind) {
	case TD_BLOCK_SECTION:
	case TD_BLOCK_SUBSECTION:
		td_put_markdown(out, block->kind == TD_BLOCK_SECTION ? "## " : "### ", block->title, "\n\n");
		break;
	case TD_BLOCK_TEXT:
	case TD_BLOCK_COMMAND:
		put_paragraph(out, block->text);
		break;
	case TD_BLOCK_CALLOUT:
		td_put_markdown(out, "> **", block->title, "**: ");
		td_put_markdown(out, "", block->text, block->detail ? " " : "\n\n");
		td_put_markdown(out, "", block->detail, "\n\n");
		break;
	case TD_BLOCK_FACTS:
		TD_TRY(put_facts(out, block->table));
		break;
	case TD_BLOCK_TABLE:
		TD_TRY(put_table(out, block));
		break;
	case TD_BLOCK_CHART:
	case TD_BLOCK_FLAME:
		return NULL;
	}
	// The command stays on one line, behind a prompt, so nothing in it can close the fence.
	td_put_safely(out, "```console\n$ ", block->command, "\n```\n\n");
	return NULL;
}

struct td_error *td_document_as_markdown(const struct td_document *document, struct td_buf *out)
{
	td_put_markdown(out, "# ", document->title, "\n\n");
	put_paragraph(out, document->subtitle);
	td_vec_each(block, &document->blocks)
		if (td_block_is_for(block, TD_FOR_PEOPLE))
			TD_TRY(put_block(out, block));
	if (out->size)
		td_buf_truncate(out, out->size - 1); // the last block needs no blank line after it
	return NULL;
}
