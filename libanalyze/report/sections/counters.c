/* The counters that were imported or recorded beside the trace, if there are any. */
#include "report/report.h"

#include <td/counter.h>

enum {
	ROWS_IN_SUMMARY = 6,
	MOST_ROWS = 200, // unless the report's rankings have more
};

/* Replace *@table by its first @rows, with its title and notes. */
static struct td_error *shorten(struct td_table **table, size_t rows)
{
	td_scoped(table) struct td_table *all = td_take(*table);
	size_t columns = td_table_column_count(all);
	TD_TRY(td_table_new(td_table_column(all, 0), columns, false, table));
	TD_TRY(td_table_set_title(*table, "%s", td_table_title(all)));
	for (size_t i = 0; i < rows; i++)
		TD_TRY(td_table_add_row(*table, td_table_row(all, i), columns));
	for (size_t i = 0; td_table_note(all, i); i++)
		TD_TRY(td_table_add_note(*table, "%s", td_table_note(all, i)));
	return td_table_add_note(*table, "These are the first %zu of %s rows; tdstat show has all.", rows,
				 td_count_text((int64_t)td_table_row_count(all)).text);
}

struct td_error *td_report_counters(struct td_reporter *reporter)
{
	struct td_document *document = reporter->document;
	const struct td_selection *selection = &reporter->options.selection;
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_counter_summary(reporter->db, selection, &table));
	size_t rows = td_table_row_count(table);
	if (!rows)
		return NULL;
	size_t most = td_max(reporter->options.rows, MOST_ROWS);
	if (rows > most)
		TD_TRY(shorten(&table, most));
	td_document_section(document, "counters", "Counters");
	if (rows > ROWS_IN_SUMMARY)
		td_report_say_in_summary(reporter, "These are the first few; --format text has more.");
	const char *command =
		td_report_command(document, "tdstat show", reporter->db->name, "--raw", selection);
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .table = td_take(table),
						     .command = command, .summary = ROWS_IN_SUMMARY });
	return NULL;
}
