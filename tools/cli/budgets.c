/* The options that give budgets. */
#include "cli/cli.h"

#include <td/budget.h>

struct td_error *cli_read_budgets(const struct cli_list *files, const struct cli_list *texts,
				  struct td_budgets **budgets)
{
	if (!texts->count && !files->count)
		return NULL;
	struct td_error *error = td_budgets_new(budgets);
	for (size_t i = 0; !error && i < files->count; i++)
		error = td_budgets_read(*budgets, files->items[i]);
	for (size_t i = 0; !error && i < texts->count; i++)
		error = td_budgets_add(*budgets, texts->items[i]);
	return error;
}
