#include "counter/bundle/formula.h"

enum {
	MAX_VALUE_BYTES = 64 << 10,
};

static const char *const input_names[TD_INPUT_EVENTS] = { "calls", "items", "seconds", "cpu_seconds" };

bool td_formula_reserves(const char *name)
{
	for (int i = 0; i < TD_INPUT_EVENTS; i++)
		if (sqlite3_stricmp(name, input_names[i]) == 0)
			return true;
	return false;
}

/* An expression needs no more than this; without recursion it cannot run for ever. */
static int authorize(void *context, int action, const char *a, const char *b, const char *c, const char *d)
{
	(void)context, (void)a, (void)b, (void)c, (void)d;
	return action == SQLITE_SELECT || action == SQLITE_FUNCTION ? SQLITE_OK : SQLITE_DENY;
}

struct td_error *td_calculator_open(sqlite3 **calculator)
{
	TD_TRY(td_sql_open(NULL, SQLITE_OPEN_READWRITE, NULL, calculator));
	sqlite3_db_config(*calculator, SQLITE_DBCONFIG_DQS_DML, 0, NULL); // "a typo" must not pass as text
	sqlite3_limit(*calculator, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
	sqlite3_set_authorizer(*calculator, authorize, NULL);
	return NULL;
}

/* @hidden has a bit for each of the fixed inputs that the formulas may not use. */
static struct td_error *prepare(sqlite3 *calculator, const struct td_bundle *bundle,
				const struct td_bundle_column *columns, size_t count, unsigned hidden,
				sqlite3_stmt **stmt)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	for (size_t i = 0; i < count; i++)
		td_buf_printf(&sql, "%s (%s\n)", i ? "," : "SELECT", columns[i].formula);
	for (size_t i = 0; i < bundle->event_count; i++)
		td_sql_append(&sql, "%s ?%d AS \"%w\"", i ? "," : " FROM (SELECT",
			      (int)i + TD_INPUT_EVENTS + 1, bundle->events[i].name);
	for (int i = 0; i < TD_INPUT_EVENTS; i++)
		if (!(hidden >> i & 1))
			td_buf_printf(&sql, ", ?%d AS %s", i + 1, input_names[i]);
	TD_TRY(td_buf_check(&sql));
	TD_TRY(td_sql_prepare(calculator, stmt, "%s)", sql.data));
	if ((size_t)sqlite3_column_count(*stmt) != count)
		return td_error_new(TD_E_SQL, "not a single expression");
	return NULL;
}

struct td_error *td_formulas_prepare(sqlite3 *calculator, const struct td_bundle *bundle,
				     const struct td_bundle_column *columns, size_t count,
				     sqlite3_stmt **stmt)
{
	return prepare(calculator, bundle, columns, count, 0, stmt);
}

static bool needs(sqlite3 *calculator, const struct td_bundle *bundle, const struct td_bundle_column *column,
		  unsigned inputs)
{
	td_scoped(stmt) sqlite3_stmt *stmt = NULL;
	td_scoped(error) struct td_error *error = prepare(calculator, bundle, column, 1, inputs, &stmt);
	return error != NULL;
}

struct td_error *td_formula_check(sqlite3 *calculator, const struct td_bundle *bundle,
				  struct td_bundle_column *column)
{
	td_scoped(stmt) sqlite3_stmt *stmt = NULL;
	TD_TRY(prepare(calculator, bundle, column, 1, 0, &stmt));
	column->needs_region = needs(calculator, bundle, column, 1 << TD_INPUT_CALLS | 1 << TD_INPUT_ITEMS);
	column->needs_seconds = needs(calculator, bundle, column, 1 << TD_INPUT_SECONDS);
	return NULL;
}
