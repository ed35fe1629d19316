/* The counters that were imported or recorded beside the trace, if there are any. */
#include "report/report.h"

#include <td/counter.h>

enum {
	ROWS_IN_SUMMARY = 6,
};

struct td_error *td_report_counters(struct td_reporter *reporter)
{
	struct td_document *document = reporter->document;
	const struct td_selection *selection = &reporter->options.selection;
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_counter_summary(reporter->db, selection, &table));
	size_t rows = td_table_row_count(table);
	if (!rows)
		return NULL;
	td_document_section(document, "counters", "Counters");
	if (rows > ROWS_IN_SUMMARY)
		td_document_add(document,
				(struct td_block){ TD_BLOCK_TEXT, .audience = TD_FOR_SUMMARY, .summary = 1,
						   .text = "The first few; --format text has all." });
	const char *command =
		td_report_command(document, "tdstat show", reporter->db->name, "--raw", selection);
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .table = td_take(table),
						     .command = command, .summary = ROWS_IN_SUMMARY });
	return NULL;
}
