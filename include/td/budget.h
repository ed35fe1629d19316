/* Latency budgets for CI, such as "wakeup comm=audio* p99<200us". docs/budgets.md has the rules. */
#ifndef TD_BUDGET_H
#define TD_BUDGET_H

#include <td/latency.h>

/** A list of budgets. It can judge any number of traces, from several threads at once. */
struct td_budgets;

TD_API struct td_error *td_budgets_new(struct td_budgets **budgets);
/** NULL is fine. */
TD_API void td_budgets_free(struct td_budgets *budgets);
/** TD_E_INVALID if @text is neither a budget nor "define NAME=...". After an error, the list is as it was. */
TD_API struct td_error *td_budgets_add(struct td_budgets *budgets, const char *text);
/** Add a budget for each line of the file at @path ("-" is standard input). A file with none is an error. */
TD_API struct td_error *td_budgets_read(struct td_budgets *budgets, const char *path);
/** Let the budgets that are added from now on name these kinds too. It keeps a copy. */
TD_API struct td_error *td_budgets_define(struct td_budgets *budgets,
					  const struct td_definitions *definitions);
/** The kinds that they were given, or that their lines defined, for td_db_define(). NULL for NULL. */
TD_API const struct td_definitions *td_budgets_definitions(const struct td_budgets *budgets);

/** From best to worst. */
enum td_outcome {
	TD_BUDGET_MET,
	TD_BUDGET_UNKNOWN, // nothing matched, or what the trace lacks could hide a breach
	TD_BUDGET_EXCEEDED,
};

/** How one trace did. It refers neither to the database nor to the budgets. */
struct td_verdicts;

/** @selection, which may be NULL, applies wherever a budget does not select for itself. */
TD_API struct td_error *td_budgets_judge(const struct td_budgets *budgets, struct td_db *db,
					 const struct td_selection *selection, struct td_verdicts **verdicts);
/** NULL is fine. */
TD_API void td_verdicts_free(struct td_verdicts *verdicts);

/** The worst outcome of any budget. */
TD_API enum td_outcome td_verdicts_outcome(const struct td_verdicts *verdicts);
/** A row for each limit: budget, outcome (met, unknown or exceeded), value, limit, count, over, text, and
 * offenders as JSON. */
TD_API struct td_error *td_verdicts_table(const struct td_verdicts *verdicts, struct td_table **table);
/** Write JUnit XML: a test suite for each of @count traces, and a test case for each limit. */
TD_API struct td_error *td_verdicts_save_junit(const struct td_verdicts *const *verdicts, size_t count,
					       const char *path);

#endif
