/* A flame graph for each kind of stack that the trace has. */
#include "analysis/stacks/folded.h"
#include "report/report.h"

TD_DEFINE_ORDER(heaviest_first, const struct td_value *,
		td_compare((*b)[1].integer, (*a)[1].integer) ?: strcmp((*a)[0].text, (*b)[0].text));

/** For the formats that have no graph. */
static struct td_error *list_heaviest(const struct td_table *stacks, size_t limit, struct td_table **table)
{
	td_scoped(vec) TD_VEC(const struct td_value *) rows = { 0 };
	for (size_t i = 0; i < td_table_row_count(stacks); i++)
		TD_TRY(td_vec_push(&rows, td_table_row(stacks, i)));
	td_vec_sort(&rows, heaviest_first);
	const struct td_column columns[] = { *td_table_column(stacks, 1), *td_table_column(stacks, 0) };
	TD_TRY(td_table_new(columns, td_countof(columns), td_table_in_ticks(stacks), table));
	for (size_t i = 0; i < td_min(limit, rows.count); i++)
		TD_TRY(td_table_add_row(*table, TD_ROW(rows.at[i][1], rows.at[i][0])));
	return NULL;
}

static struct td_error *add_graph(struct td_reporter *reporter, enum td_stack_source source,
				  bool *lacks_user_names)
{
	struct td_document *document = reporter->document;
	td_scoped(table) struct td_table *stacks = NULL;
	td_scoped(table) struct td_table *heaviest = NULL;
	TD_TRY(td_folded_stacks(reporter->db, &reporter->scope, source, &stacks, lacks_user_names));
	TD_TRY(list_heaviest(stacks, reporter->options.rows, &heaviest));
	const char *title = td_table_title(stacks);
	td_document_add(document,
			(struct td_block){ TD_BLOCK_FLAME, .title = title, .table = td_take(stacks) });
	const char *name = td_stack_source_name(source);
	const char *command =
		td_report_command(document, "tdexport", reporter->db->name,
				  td_document_string(document, "--format folded --stacks %s", name),
				  &reporter->options.selection);
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .key = name, .collapsed = true,
						     .title = td_document_string(
							     document, "%s: the heaviest stacks", title),
						     .table = td_take(heaviest), .command = command });
	return NULL;
}

/* A profile is the point of its recording, so even a report without flame graphs tells of it. */
static struct td_error *point_to_samples(struct td_reporter *reporter)
{
	struct td_document *document = reporter->document;
	bool has;
	TD_TRY(td_folded_has_stacks(reporter->db, TD_STACKS_SAMPLES, &has));
	if (!has)
		return NULL;
	const char *command = td_report_command(document, "tdsym", reporter->db->name, "--top samples",
						&reporter->options.selection);
	td_document_section(document, "stacks", "Stacks");
	td_document_add(document, (struct td_block){ TD_BLOCK_COMMAND, .text = "The trace has samples.",
						     .command = command, .summary = 1 });
	return NULL;
}

struct td_error *td_report_stacks(struct td_reporter *reporter)
{
	if (reporter->options.no_stacks)
		return point_to_samples(reporter);
	td_document_section(reporter->document, "stacks", "Stacks");
	bool any = false, lacks_user_names = false;
	for (enum td_stack_source source = 0; source < TD_STACK_SOURCE_COUNT; source++) {
		bool has;
		TD_TRY(td_folded_has_stacks(reporter->db, source, &has));
		if (has)
			TD_TRY(add_graph(reporter, source, &lacks_user_names));
		any |= has;
	}
	if (lacks_user_names)
		td_document_text(
			reporter->document,
			"Some user frames show a file and an offset, because the file that ran is not on this "
			"machine. To name them, copy the traced machine's programs and libraries to a folder, "
			"and give it as --sysroot.");
	if (!any)
		td_report_lack(reporter, "stacks for a flame graph", "-e sched_switch -e sched_waking -T");
	return NULL;
}
