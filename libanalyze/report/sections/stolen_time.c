/* How much time the host took from each of a guest's CPUs. */
#include "model/host.h"
#include "report/report.h"

struct td_error *td_report_steal(struct td_reporter *reporter)
{
	static const struct td_column columns[] = {
		{ "cpu" },
		{ "host_pid" },
		{ "stolen", TD_COLUMN_DURATION },
		{ "share", TD_COLUMN_PERCENT },
		{ "count" },
		{ "max", TD_COLUMN_DURATION },
		{ "max_ts", TD_COLUMN_TIME },
	};
	struct td_history *history = reporter->history;
	if (!history->host)
		return NULL;
	td_scoped(vec) td_steals steals = { 0 };
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_steal_measure(history, &reporter->scope, &steals));
	TD_TRY(td_table_new(columns, td_countof(columns), history->ticks, &table));
	int64_t span = td_time_sub(reporter->to, reporter->from);
	td_vec_each(steal, &steals)
		TD_TRY(td_table_add_row(
			table,
			TD_ROW(td_integer(steal->cpu), td_integer_if_known(steal->host_pid),
			       td_integer(steal->total),
			       span > 0 ? td_real(100.0 * (double)steal->total / (double)span) : td_null(),
			       td_integer(steal->count), td_integer_if_known(steal->max),
			       td_integer_if_known(steal->max_ts))));
	td_document_section(reporter->document, "steal", "Stolen time");
	td_document_text(
		reporter->document,
		"The time in which each virtual CPU's thread was runnable on the host, but did not run.");
	td_document_add(reporter->document, (struct td_block){ TD_BLOCK_TABLE, .table = td_take(table) });
	return NULL;
}
