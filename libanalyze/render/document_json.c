/*
 * A document as JSON. Each section is a member, by its key, and holds its title, "text" and "commands" if
 * it has any, each table by its key, and its subsections, which have the same shape, in "items".
 */
#include "render/cell.h"
#include "render/document_formats.h"

struct blocks {
	const struct td_block *at, *end;
};

static void put_string(struct td_buf *out, const char *before, const char *text)
{
	td_buf_puts(out, before);
	td_cell_as_json(out, td_text(text), TD_COLUMN_PLAIN);
}

/** The first of @blocks that is of @kind, or their end. */
static const struct td_block *find(struct blocks blocks, enum td_block_kind kind)
{
	while (blocks.at < blocks.end && blocks.at->kind != kind)
		blocks.at++;
	return blocks.at;
}

static void put_strings(struct td_buf *out, struct blocks blocks, bool commands)
{
	const char *separator = commands ? ",\n\"commands\": [" : ",\n\"text\": [";
	bool any = false;
	for (const struct td_block *block = blocks.at; block < blocks.end; block++) {
		const char *text = commands ? block->command : block->text;
		if (!text || block->table || block->chart || !td_block_is_for(block, TD_FOR_PROGRAMS))
			continue;
		put_string(out, any ? ", " : separator, text);
		any = true;
	}
	td_buf_puts(out, any ? "]" : "");
}

static struct td_error *put_table(struct td_buf *out, const struct td_block *block)
{
	if (block->key) {
		put_string(out, ",\n", block->key);
		put_string(out, ": {\"title\": ", block->title);
	}
	put_string(out, ",\n\"command\": ", block->command);
	td_buf_puts(out, ",\n\"notes\": [");
	for (size_t i = 0; td_table_note(block->table, i); i++)
		put_string(out, i ? ", " : "", td_table_note(block->table, i));
	td_buf_puts(out, "],\n\"rows\": ");
	TD_TRY(td_document_put_rows(block->table, SIZE_MAX, TD_FORMAT_JSON, false, out));
	td_buf_truncate(out, out->size - 1);
	td_buf_puts(out, block->key ? "}" : "");
	return NULL;
}

/** The members of the one row become the section's own. */
static struct td_error *put_facts(struct td_buf *out, const struct td_table *facts)
{
	td_scoped(buf) struct td_buf rows = { 0 };
	TD_TRY(td_document_put_rows(facts, 1, TD_FORMAT_JSON, false, &rows));
	const char *open = strchr(td_buf_text(&rows), '{'), *close = strrchr(td_buf_text(&rows), '}');
	if (open && close) {
		td_buf_puts(out, ",\n");
		td_buf_add(out, open + 1, close - open - 1);
	}
	return td_buf_check(&rows);
}

/** Leaves the object open. The first of @blocks is the heading. */
static struct td_error *put_content(struct td_buf *out, struct blocks blocks)
{
	put_string(out, "{\n\"title\": ", blocks.at->title);
	put_strings(out, blocks, false);
	put_strings(out, blocks, true);
	for (const struct td_block *block = blocks.at; block < blocks.end; block++) {
		if (!td_block_is_for(block, TD_FOR_PROGRAMS))
			continue;
		if (block->kind == TD_BLOCK_FACTS)
			TD_TRY(put_facts(out, block->table));
		else if (block->kind == TD_BLOCK_TABLE)
			TD_TRY(put_table(out, block));
	}
	return NULL;
}

static struct td_error *put_section(struct td_buf *out, struct blocks section)
{
	const struct td_block *first = find(section, TD_BLOCK_SUBSECTION);
	put_string(out, ",\n", section.at->key);
	td_buf_puts(out, ": ");
	TD_TRY(put_content(out, (struct blocks){ section.at, first }));
	for (struct blocks item = { first }; item.at < section.end; item.at = item.end) {
		item.end = find((struct blocks){ item.at + 1, section.end }, TD_BLOCK_SUBSECTION);
		td_buf_puts(out, item.at == first ? ",\n\"items\": [" : ", ");
		TD_TRY(put_content(out, item));
		td_buf_puts(out, item.end == section.end ? "\n}]" : "\n}");
	}
	td_buf_puts(out, "\n}");
	return NULL;
}

struct td_error *td_document_as_json(const struct td_document *document, struct td_buf *out)
{
	put_string(out, "{\n\"title\": ", document->title);
	put_string(out, ",\n\"summary\": ", document->subtitle);
	put_string(out, ",\n\"version\": ", td_version());
	td_vec_each(block, &document->blocks) {
		if (block->kind != TD_BLOCK_SECTION)
			continue;
		struct blocks rest = { block + 1, document->blocks.at + document->blocks.count };
		TD_TRY(put_section(out, (struct blocks){ block, find(rest, TD_BLOCK_SECTION) }));
	}
	td_buf_puts(out, "\n}\n");
	return NULL;
}
