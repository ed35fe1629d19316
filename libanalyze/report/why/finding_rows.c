#include "report/why/finding_rows.h"

const struct td_column td_finding_columns[TD_FINDING_COLUMNS] = {
	{ "severity" },
	{ "kind" },
	{ "cause" },
	{ "ts", TD_COLUMN_TIME },
	{ "dur", TD_COLUMN_DURATION },
	{ "count" },
	{ "pid" },
	{ "comm" },
	{ "cpu" },
	{ "text" },
	{ "evidence" },
	{ "command" },
	{ "delay", TD_COLUMN_DURATION },
	{ "reason" },
	{ "culprit_pid" },
	{ "culprit_comm" },
};

void td_finding_values(const struct td_finding *finding, struct td_value values[TD_FINDING_COLUMNS])
{
	const struct td_value row[TD_FINDING_COLUMNS] = {
		td_text(td_severity_name(finding->severity)),
		td_text(td_finding_kind_name(finding->kind)),
		td_text(finding->cause),
		td_integer_if_known(finding->ts),
		td_integer_if_known(finding->dur),
		td_integer_if_known(finding->count),
		td_integer_if_known(finding->pid),
		td_text(finding->comm),
		td_integer_if_known(finding->cpu),
		td_text(finding->text),
		td_text(finding->evidence),
		td_text(finding->command),
		td_integer_if_known(finding->delay.dur),
		td_text(td_reason_name(finding->reason)),
		td_integer_if_known(finding->culprit_pid),
		td_text(finding->culprit_comm),
	};
	memcpy(values, row, sizeof(row));
}

struct td_error *td_findings_table(const struct td_findings *findings, bool ticks, struct td_table **table)
{
	TD_TRY(td_table_new(td_finding_columns, TD_FINDING_COLUMNS, ticks, table));
	td_vec_each(finding, &findings->list) {
		struct td_value values[TD_FINDING_COLUMNS];
		td_finding_values(finding, values);
		TD_TRY(td_table_add_row(*table, values, TD_FINDING_COLUMNS));
	}
	return NULL;
}
