/* A file of budgets and definitions. */
#include "fuzz/support.h"

#include <td/budget.h>

/* The C library's regcomp() has no limits on repetition and back references. */
static bool may_have_costly_pattern(const uint8_t *data, size_t size)
{
	return memchr(data, '~', size) && (memchr(data, '\\', size) || memmem(data, size, "**", 2));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (may_have_costly_pattern(data, size))
		return 0;
	td_scoped(fd) int fd = file_of(data, size);
	struct td_budgets *budgets, *again;
	require(succeeds(td_budgets_new(&budgets)) && succeeds(td_budgets_new(&again)));
	succeeds(td_budgets_read(budgets, path_of(fd).text));
	// What was defined once can be handed on as text, as it is to a database or a batch's job.
	require(succeeds(td_budgets_define(again, td_budgets_definitions(budgets))));
	td_budgets_free(budgets);
	td_budgets_free(again);
	return 0;
}
