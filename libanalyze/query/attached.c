/* Functions that answer for the first trace must not quietly name the addresses of an attached one. */
#include "model/any_trace.h"
#include "query/steps.h"
#include "query/tokens.h"

#define SYMBOL_FUNCTIONS \
	"ksym ksymoff kmodule ksymaddr objfile objaddr usym srcline stack_text printed symbolic"

struct uses {
	bool machines_differ, asks_machine;
	char function[16]; // one that answers for the first trace; or empty
	bool reads_first, reads_attached, reads_temp;
};

/* @sql follows a function's name. */
static bool has_one_argument(const char *sql)
{
	int depth = 0;
	for (struct td_token token; td_token_next(&sql, &token);) {
		depth += td_token_is(token, "(") - td_token_is(token, ")");
		if (depth <= 0 || (depth == 1 && td_token_is(token, ",")))
			break;
	}
	return depth <= 0;
}

/* Whether every syscall_name() that the statement may reach is told its machine. */
static bool names_machine(const char *sql)
{
	const char *end = sql + td_sql_first_length(sql);
	bool seen = false;
	for (struct td_token token; td_token_next(&sql, &token) && token.text < end;) {
		if (td_token_is(token, "syscall_name") && has_one_argument(sql))
			return false;
		seen |= td_token_is(token, "syscall_name");
	}
	return seen;
}

static int observe(void *context, int action, const char *table, const char *name, const char *schema,
		   const char *view)
{
	(void)view;
	struct uses *uses = context;
	if (action == SQLITE_READ && schema) {
		bool temp = strcmp(schema, "temp") == 0 && strcmp(table, "events") != 0;
		bool first = !temp && (strcmp(schema, "main") == 0 || strcmp(schema, "temp") == 0);
		uses->reads_first |= first;
		uses->reads_temp |= temp;
		uses->reads_attached |= !first && !temp;
	} else if (action == SQLITE_FUNCTION) {
		struct td_token function = { name, strlen(name) };
		bool by_machine = td_token_is(function, "errno_name") ||
				  (td_token_is(function, "syscall_name") && uses->asks_machine);
		if (td_token_is_any(function, SYMBOL_FUNCTIONS) || (by_machine && uses->machines_differ))
			snprintf(uses->function, sizeof(uses->function), "%s", name);
	}
	return SQLITE_OK;
}

struct td_error *td_check_attached(struct td_db *db, const char *sql)
{
	struct uses uses = { 0 };
	bool any;
	TD_TRY(td_attached_traces(db->sqlite, &any, &uses.machines_differ));
	if (!any)
		return NULL;
	uses.asks_machine = !names_machine(sql);
	td_scoped(stmt) sqlite3_stmt *trial = NULL;
	sqlite3_set_authorizer(db->sqlite, observe, &uses);
	int status = sqlite3_prepare_v2(db->sqlite, sql, -1, &trial, NULL);
	sqlite3_set_authorizer(db->sqlite, NULL, NULL);
	if (status || !*uses.function || (!uses.reads_attached && !uses.reads_temp))
		return NULL;
	if (!uses.reads_first && !uses.reads_temp)
		return td_error_new(
			TD_E_SQL,
			"%s() answers for %s, but these rows are an attached trace's; open that one first%s",
			uses.function, db->name,
			strcmp(uses.function, "syscall_name") == 0
				? ", or name its machine: syscall_name(nr, 'aarch64')"
				: "");
	td_warn(&db->observer, "%s() answers for %s, so it is wrong for any row of an attached trace",
		uses.function, db->name);
	return NULL;
}
