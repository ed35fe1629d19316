#include "cli/internal.h"

#include <stdlib.h>
#include <td/budget.h>

static struct cli_list texts, files;
static struct td_definitions *definitions;

const struct cli_option cli_definition_options[] = {
	{ "define", 0, "NAME=START..END",
	  "Define a kind of latency as the time between two events, or by SQL as NAME=SELECT ts, dur...; may be repeated",
	  .list = &texts },
	{ "definitions", 0, "FILE",
	  "Read such definitions from the lines of FILE that start with 'define'; may be repeated",
	  .list = &files },
	{ 0 },
};

const struct td_definitions *cli_definitions(void)
{
	if (definitions)
		return definitions;
	struct td_error *error = td_definitions_new(&definitions);
	for (size_t i = 0; !error && i < files.count; i++)
		error = td_definitions_read(definitions, files.items[i]);
	for (size_t i = 0; !error && i < texts.count; i++)
		error = td_definitions_add(definitions, texts.items[i]);
	if (error)
		exit(cli_finish(error, NULL));
	return definitions;
}

struct td_error *cli_read_budgets(const struct cli_list *budget_files, const struct cli_list *budget_texts,
				  struct td_budgets **budgets)
{
	if (!budget_texts->count && !budget_files->count)
		return NULL;
	struct td_error *error = td_budgets_new(budgets);
	if (!error)
		error = td_budgets_define(*budgets, cli_definitions());
	for (size_t i = 0; !error && i < budget_files->count; i++)
		error = td_budgets_read(*budgets, budget_files->items[i]);
	for (size_t i = 0; !error && i < budget_texts->count; i++)
		error = td_budgets_add(*budgets, budget_texts->items[i]);
	// What the budgets define is a kind for the rest of the tool too.
	const char *text;
	for (size_t i = 0; !error && (text = td_definitions_text(td_budgets_definitions(*budgets), i)); i++)
		error = td_definitions_add(definitions, text);
	return error;
}
