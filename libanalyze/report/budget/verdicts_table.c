/* Verdicts as a table, with the offenders of each nested in its row. */
#include "analysis/budget/budget.h"
#include "render/document_formats.h"

static struct td_error *add_verdict(struct td_table *table, const struct td_verdict *verdict)
{
	td_scoped(table) struct td_table *offenders = NULL;
	td_scoped(buf) struct td_buf json = { 0 };
	TD_TRY(td_verdict_offenders(verdict, &offenders));
	TD_TRY(td_document_put_rows(offenders, SIZE_MAX, TD_FORMAT_JSON, false, &json));
	TD_TRY(td_buf_check(&json));
	return td_table_add_row(table,
				TD_ROW(td_text(verdict->budget), td_text(td_outcome_name(verdict->outcome)),
				       td_integer_if_known(verdict->value), td_integer(verdict->limit),
				       td_integer(verdict->count), td_integer_if_known(verdict->over),
				       td_text(verdict->text), td_text(json.data)));
}

struct td_error *td_verdicts_table(const struct td_verdicts *verdicts, struct td_table **table)
{
	static const struct td_column columns[] = {
		{ "budget" }, { "outcome" }, { "value" }, { "limit" },
		{ "count" },  { "over" },    { "text" },  { "offenders", TD_COLUMN_JSON },
	};
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &made));
	td_vec_each(verdict, &verdicts->list)
		TD_TRY(add_verdict(made, verdict));
	*table = td_take(made);
	return NULL;
}
