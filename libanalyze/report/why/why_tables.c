#include "report/why/why_tables.h"

#include "base/table.h"
#include "render/cell.h"
#include "render/escape.h"

/* Rows of parts start with their delay, which a part within a delay's JSON leaves out. */
enum {
	DELAY_COLUMNS = 4,
};

static const struct td_column part_columns[] = {
	{ "delay_ts", TD_COLUMN_TIME },
	{ "delay_dur", TD_COLUMN_DURATION },
	{ "delay_pid" },
	{ "delay_comm" },
	{ "cause" },
	{ "name" },
	{ "pid" },
	{ "cpu" },
	{ "priority", TD_COLUMN_PRIORITY },
	{ "dur", TD_COLUMN_DURATION },
	{ "detail" },
	{ "via", TD_COLUMN_JSON },
	{ "via_pids", TD_COLUMN_JSON },
	{ "reason" },
	{ "on_host", TD_COLUMN_JSON },
	{ "idle_state" },
	{ "label" },
};

static const struct td_column finding_columns[] = {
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

struct finding_row {
	struct td_value values[td_countof(finding_columns)];
};

static struct finding_row row_of(const struct td_finding *finding)
{
	return (struct finding_row){ {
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
	} };
}

struct td_error *td_findings_table(const struct td_findings *findings, bool ticks, struct td_table **table)
{
	TD_TRY(td_table_new(finding_columns, td_countof(finding_columns), ticks, table));
	td_vec_each(finding, &findings->list)
		TD_TRY(td_table_add_row(*table, row_of(finding).values, td_countof(finding_columns)));
	return NULL;
}

static void put_value(struct td_buf *out, struct td_value value, enum td_column_kind kind)
{
	if (value.type == TD_NULL)
		td_buf_puts(out, "null");
	else if (value.type == TD_TEXT && kind != TD_COLUMN_JSON)
		td_escape_json(out, value.text, value.size);
	else
		td_cell_for_programs(out, value, kind);
}

/* Add an object to the open array in @out. */
static void put_object(struct td_buf *out, const struct td_column *columns, const struct td_value *values,
		       size_t count)
{
	td_buf_puts(out, out->size > 1 ? ", {" : "{");
	for (size_t i = 0; i < count; i++) {
		td_buf_printf(out, "%s\"%s\": ", i ? ", " : "", columns[i].name);
		put_value(out, values[i], columns[i].kind);
	}
	td_buf_putc(out, '}');
}

static void put_links(struct td_buf *out, const struct td_link *link, bool pids)
{
	if (!link)
		return;
	put_links(out, link->woke, pids);
	td_buf_puts(out, link->woke ? ", " : "");
	put_value(out, pids ? td_integer_if_known(link->pid) : td_text(link->comm), TD_COLUMN_PLAIN);
}

static struct td_value chain_json(struct td_buf *out, const struct td_link *link, bool pids)
{
	td_buf_putc(out, '[');
	put_links(out, link, pids);
	td_buf_putc(out, ']');
	return td_text(td_buf_text(out));
}

/* To the open array in @json if there is one, and otherwise to @table. */
static struct td_error *add_part(const struct td_explanation *explanation, const struct td_part *part,
				 struct td_table *table, struct td_buf *json)
{
	td_scoped(buf) struct td_buf names = { 0 };
	td_scoped(buf) struct td_buf pids = { 0 };
	const struct td_value values[] = {
		td_integer(explanation->delay.ts),
		td_integer(explanation->delay.dur),
		td_integer_if_known(explanation->pid),
		td_text(explanation->comm),
		td_text(td_cause_name(part->cause)),
		td_text(part->name),
		td_integer_if_known(part->pid),
		td_integer_if_known(part->cpu),
		td_integer_if_known(part->priority),
		td_integer(part->dur),
		td_text(part->detail),
		chain_json(&names, part->via, false),
		chain_json(&pids, part->via, true),
		td_text(td_reason_name(part->reason)),
		td_text(part->on_host ? "true" : "false"),
		td_integer_if_known(part->idle_state),
		td_text(part->label),
	};
	TD_TRY(td_buf_check(&names));
	TD_TRY(td_buf_check(&pids));
	if (!json)
		return td_table_add_row(table, values, td_countof(values));
	put_object(json, part_columns + DELAY_COLUMNS, values + DELAY_COLUMNS,
		   td_countof(values) - DELAY_COLUMNS);
	return NULL;
}

struct td_error *td_why_parts_table(const struct td_why *why, struct td_table **table)
{
	td_scoped(table) struct td_table *new = NULL;
	TD_TRY(td_table_new(part_columns, td_countof(part_columns), why->ticks, &new));
	td_vec_each(explanation, &why->explanations)
		td_vec_each(part, &explanation->parts)
			TD_TRY(add_part(explanation, part, new, NULL));
	*table = td_take(new);
	return NULL;
}

static const struct td_column delay_columns[] = {
	{ "ts", TD_COLUMN_TIME },
	{ "dur", TD_COLUMN_DURATION },
	{ "pid" },
	{ "comm" },
	{ "cpu" },
	{ "priority", TD_COLUMN_PRIORITY },
	{ "kind" },
	{ "stalled", TD_COLUMN_DURATION },
	{ "unfinished", TD_COLUMN_JSON },
	{ "headline" },
	{ "verdict" },
	{ "command" },
	{ "parts", TD_COLUMN_JSON },
	{ "findings", TD_COLUMN_JSON },
	TD_REASON_COLUMN_LIST,
	{ "kernel_stack" },
	{ "user_stack" },
};

static struct td_error *add_delay(struct td_table *table, const struct td_explanation *explanation,
				  const struct td_findings *bearing)
{
	td_scoped(buf) struct td_buf parts = { 0 };
	td_buf_putc(&parts, '[');
	td_vec_each(part, &explanation->parts)
		TD_TRY(add_part(explanation, part, NULL, &parts));
	td_buf_putc(&parts, ']');
	TD_TRY(td_buf_check(&parts));

	td_scoped(buf) struct td_buf findings = { 0 };
	td_buf_putc(&findings, '[');
	td_vec_each(finding, &bearing->list)
		put_object(&findings, finding_columns, row_of(finding).values, td_countof(finding_columns));
	td_buf_putc(&findings, ']');
	TD_TRY(td_buf_check(&findings));

	const struct td_delay *delay = &explanation->delay;
	return td_table_add_row(
		table,
		TD_ROW(td_integer(delay->ts), td_integer(delay->dur), td_integer_if_known(explanation->pid),
		       td_text(explanation->comm), td_integer_if_known(explanation->cpu),
		       td_integer_if_known(explanation->priority), td_text(td_delay_kind_name(delay)),
		       td_integer(delay->stalled), td_text(delay->unfinished ? "true" : "false"),
		       td_text(explanation->headline), td_text(explanation->verdict),
		       td_text(explanation->command), td_text(parts.data), td_text(findings.data),
		       TD_REASON_VALUES(explanation), td_text(explanation->kernel_stack),
		       td_text(explanation->user_stack)));
}

struct td_error *td_why_table(const struct td_why *why, struct td_table **table)
{
	td_scoped(table) struct td_table *new = NULL;
	if (why->explanations.count)
		TD_TRY(td_table_new(delay_columns, td_countof(delay_columns), why->ticks, &new));
	else
		TD_TRY(td_findings_table(&why->findings, why->ticks, &new));
	td_vec_each(explanation, &why->explanations)
		TD_TRY(add_delay(new, explanation, &why->bearing.at[explanation - why->explanations.at]));

	td_vec_each(note, &why->findings.notes)
		TD_TRY(td_table_add_note(new, "%s", *note));
	*table = td_take(new);
	return NULL;
}
