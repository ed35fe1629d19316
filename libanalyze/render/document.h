/*
 * A document is a list of blocks that can be written as text, Markdown, HTML or JSON. All strings are plain
 * text, which each format escapes. Running out of memory is remembered, and td_document_render() reports it.
 *
 *	td_document_section(document, "cpus", "CPU use");
 *	td_document_text(document, "%d CPUs were busy.", count);
 *	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .table = td_take(table) });
 */
#pragma once

#include "base/table.h"
#include "render/chart.h"

#include <td/report.h>

enum td_block_kind {
	TD_BLOCK_SECTION, // key, title
	TD_BLOCK_SUBSECTION, // title
	TD_BLOCK_TEXT, // text
	TD_BLOCK_CALLOUT, // tone, title, text, detail, command
	TD_BLOCK_COMMAND, // text, command: something to run, and why
	TD_BLOCK_FACTS, // table, command: one row, shown as names and values
	TD_BLOCK_TABLE, // key, title, table, command
	TD_BLOCK_CHART, // title, text, chart; only HTML draws it
	TD_BLOCK_FLAME, // title, table of folded stacks, command; only HTML draws it
};

enum td_tone {
	TD_TONE_NOTE,
	TD_TONE_GOOD,
	TD_TONE_WARNING,
	TD_TONE_BAD,
};

enum td_audience {
	TD_FOR_ALL,
	TD_FOR_PEOPLE, // not in JSON
	TD_FOR_PROGRAMS, // only in JSON
	TD_FOR_SUMMARY, // nowhere else
};

struct td_block {
	enum td_block_kind kind;
	const char *key; // its name in JSON; a table with none gives its rows to the section itself
	const char *title, *text, *detail;
	const char *command; // the shell command that gives the same data, or more of it
	struct td_table *table;
	struct td_chart *chart;
	enum td_tone tone;
	enum td_audience audience;
	const char *link_column; // a column of relative paths, which HTML makes into links
	const char *link_label; // a column that HTML puts the links on instead, hiding link_column
	bool collapsed; // HTML hides a table until it is asked for
	unsigned summary; // 0 to leave it out of the summary; for a table, the rows to show there
};

static inline bool td_block_is_for(const struct td_block *block, enum td_audience audience)
{
	return block->audience == TD_FOR_ALL || block->audience == audience;
}

/** All zeros is an empty one. */
struct td_document {
	const char *title, *subtitle; // borrowed, or from td_document_string()
	const char *parent_path, *parent_title; // HTML links to the page that lists this one; or NULL
	TD_VEC(struct td_block) blocks;
	struct td_arena arena;
	bool failed;
};

/** Text that lasts as long as the document. Never NULL. */
const char *td_document_string(struct td_document *document, const char *format, ...) TD_PRINTF(2, 3);
/** Copies the block's strings, and takes its table and chart. */
void td_document_add(struct td_document *document, struct td_block block);
void td_document_section(struct td_document *document, const char *key, const char *title);
/** Add a paragraph, formatted as by printf(). */
#define td_document_text(document, ...)                             \
	td_document_add(document, (struct td_block){ TD_BLOCK_TEXT, \
						     .text = td_document_string(document, __VA_ARGS__) })
void td_document_free(struct td_document *document);
#define td_drop_document td_document_free

/** Append the document to @out. The summary has only the blocks that are marked for it. */
struct td_error *td_document_render(const struct td_document *document, enum td_report_format format,
				    bool color, struct td_buf *out);
