/* Pieces that many sections need: commands to show, tables from SQL, and short phrases. */
#include "analysis/causes/wording.h"
#include "render/escape.h"
#include "report/report.h"

#include <math.h>

const char *td_report_keep(struct td_document *document, const struct td_buf *text)
{
	document->failed |= text->failed;
	return td_document_string(document, "%s", td_buf_text(text));
}

static void put_option(struct td_buf *command, const char *option, const char *value)
{
	if (!value)
		return;
	td_buf_printf(command, " --%s ", option);
	td_escape_shell(command, value, strlen(value));
}

const char *td_report_selection(struct td_document *document, const struct td_selection *selection)
{
	td_scoped(buf) struct td_buf options = { 0 };
	put_option(&options, "pid", selection->pids);
	const char *comms = selection->comm;
	for (struct td_comm_term term; td_comm_next(&comms, &term);) {
		td_buf_puts(&options, term.unwanted ? " --not-comm " : " --comm ");
		td_escape_shell(&options, term.glob, term.size);
	}
	put_option(&options, "cpu", selection->cpus);
	put_option(&options, "buffer", selection->buffer);
	put_option(&options, "from", selection->from);
	put_option(&options, "to", selection->to);
	return td_report_keep(document, &options);
}

const char *td_report_command(struct td_document *document, const char *tool, const char *trace,
			      const char *arguments, const struct td_selection *selection)
{
	td_scoped(buf) struct td_buf command = { 0 };
	td_put_command(&command, tool, trace);
	if (arguments)
		td_buf_printf(&command, " %s", arguments);
	if (selection)
		td_buf_puts(&command, td_report_selection(document, selection));
	return td_report_keep(document, &command);
}

static bool is_safe_in_double_quotes(const char *text)
{
	while (*text >= ' ' && *text <= '~' && !strchr("\"$`\\!", *text))
		text++;
	return !*text;
}

const char *td_report_sql_command(struct td_reporter *reporter, const char *lines)
{
	td_scoped(buf) struct td_buf line = { 0 };
	for (const char *at = lines; *at; at += strspn(at, "\n ")) {
		size_t size = strcspn(at, "\n");
		td_buf_printf(&line, "%s%.*s", line.size ? " " : "", (int)size, at);
		at += size;
	}
	const char *sql = td_report_keep(reporter->document, &line);
	td_scoped(buf) struct td_buf word = { 0 };
	if (is_safe_in_double_quotes(sql)) // which spares SQL's own quotes their escapes
		td_buf_printf(&word, "\"%s\"", sql);
	else
		td_escape_shell(&word, sql, strlen(sql));
	return td_report_command(reporter->document, "tdsql", reporter->db->name,
				 td_report_keep(reporter->document, &word), NULL);
}

struct td_error *td_report_query(struct td_reporter *reporter, const char *sql,
				 const enum td_column_kind *kinds, size_t kind_count, struct td_table **table)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(reporter->db->sqlite, &rows, "%s", sql));
	size_t count = sqlite3_column_count(rows);
	td_scoped(free) struct td_column *columns = TD_NEED(calloc(count, sizeof(*columns)));
	td_scoped(free) struct td_value *values = TD_NEED(calloc(count, sizeof(*values)));
	for (size_t i = 0; i < count; i++)
		columns[i] = (struct td_column){ sqlite3_column_name(rows, i) ?: "",
						 i < kind_count ? kinds[i] : TD_COLUMN_PLAIN };
	TD_TRY(td_table_new(columns, count, reporter->db->ticks, table));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		for (size_t i = 0; i < count; i++)
			values[i] = td_sql_value(rows, i);
		TD_TRY(td_table_add_row(*table, values, count));
	}
	return error;
}

struct td_error *td_report_add_query(struct td_reporter *reporter, struct td_block block, const char *sql,
				     const enum td_column_kind *kinds, size_t kind_count)
{
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_report_query(reporter, sql, kinds, kind_count, &table));
	if (!td_table_row_count(table))
		block.audience = TD_FOR_PROGRAMS;
	block.table = td_take(table);
	block.command = td_report_sql_command(reporter, sql);
	td_document_add(reporter->document, block);
	return NULL;
}

void td_report_say(struct td_reporter *reporter, const char *format, ...)
{
	td_scoped(buf) struct td_buf text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	td_buf_vprintf(&text, format, arguments);
	va_end(arguments);
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_TEXT, .text = td_report_keep(reporter->document, &text),
					   .summary = 1 });
}

void td_report_say_in_summary(struct td_reporter *reporter, const char *text)
{
	td_document_add(reporter->document, (struct td_block){ TD_BLOCK_TEXT, .text = text,
							       .audience = TD_FOR_SUMMARY, .summary = 1 });
}

void td_report_lack(struct td_reporter *reporter, const char *lacks, const char *arguments)
{
	struct td_document *document = reporter->document;
	const char *command = td_document_string(document, "trace-cmd record %s", arguments);
	const char *text = td_document_string(document, "The trace has no %s. To fill this section:", lacks);
	td_document_add(document, (struct td_block){ TD_BLOCK_COMMAND, .text = text, .command = command });
	td_document_add(document,
			(struct td_block){ TD_BLOCK_COMMAND, .text = "Not recorded.", .command = command,
					   .audience = TD_FOR_SUMMARY, .summary = 1 });
}

const char *td_report_count(struct td_document *document, int64_t count, const char *noun)
{
	return td_document_string(document, "%s %s%s", td_count_text(count).text, noun,
				  count == 1 ? "" : "s");
}

const char *td_report_spark(double percent)
{
	static const char *const levels[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t highest = td_countof(levels) - 1;
	return isnan(percent) ? "·" : levels[lround(fmax(fmin(percent, 100), 0) / 100 * highest)];
}

struct td_error *td_report_time_chart(const struct td_reporter *reporter, enum td_chart_kind kind,
				      struct td_chart **chart)
{
	TD_TRY(td_chart_new(kind, reporter->history->ticks, chart));
	(*chart)->from = (*chart)->origin = reporter->from;
	(*chart)->to = reporter->to;
	return NULL;
}
