/* The verdicts on budgets, with the incidents that broke them. */
#include "analysis/budget/budget.h"
#include "render/document_formats.h"
#include "report/report.h"

#include <inttypes.h>

enum {
	OFFENDERS_IN_SUMMARY = 5,
};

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

static void add_callout(struct td_document *document, const struct td_verdict *verdict)
{
	static const struct {
		const char *word;
		enum td_tone tone;
	} outcomes[] = {
		[TD_BUDGET_MET] = { "is met", TD_TONE_GOOD },
		[TD_BUDGET_UNKNOWN] = { "cannot be judged", TD_TONE_WARNING },
		[TD_BUDGET_EXCEEDED] = { "is exceeded", TD_TONE_BAD },
	};
	const char *title =
		td_document_string(document, "%s %s", verdict->budget, outcomes[verdict->outcome].word);
	td_document_add(document, (struct td_block){ TD_BLOCK_CALLOUT, .title = title, .text = verdict->text,
						     .tone = outcomes[verdict->outcome].tone,
						     .audience = TD_FOR_PEOPLE, .summary = 1 });
}

static struct td_error *add_offenders(struct td_document *document, const char *trace,
				      const struct td_verdict *verdict)
{
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_verdict_offenders(verdict, &table));
	const struct td_sample *worst = verdict->offenders.all.at;
	struct td_short_text from = td_time_text(worst->ts, verdict->ticks);
	struct td_short_text to = td_time_text(td_time_add(worst->ts, worst->dur), verdict->ticks);
	bool explained = verdict->causes[0] != NULL;
	struct td_selection window = { from.text, to.text,
				       .pids = explained
						       ? td_document_string(document, "%" PRId64, worst->pid)
						       : NULL };
	const char *command =
		td_report_command(document, explained ? "tdwhy" : "tdshow", trace, NULL, &window);
	td_document_add(document,
			(struct td_block){ TD_BLOCK_TABLE, .table = td_take(table), .command = command,
					   .audience = TD_FOR_PEOPLE, .summary = OFFENDERS_IN_SUMMARY });
	td_document_add(document, (struct td_block){ TD_BLOCK_COMMAND, .command = command,
						     .audience = TD_FOR_SUMMARY, .summary = 1 });
	return NULL;
}

struct td_error *td_report_budgets(struct td_reporter *reporter)
{
	const struct td_verdicts *verdicts = reporter->options.verdicts;
	struct td_document *document = reporter->document;
	if (!verdicts)
		return NULL;
	td_document_section(document, "budgets", "Budgets");
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_verdicts_table(verdicts, &table));
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .table = td_take(table),
						     .audience = TD_FOR_PROGRAMS });
	td_vec_each(verdict, &verdicts->list) {
		add_callout(document, verdict);
		if (verdict->offenders.all.count)
			TD_TRY(add_offenders(document, verdicts->trace, verdict));
	}
	return NULL;
}
