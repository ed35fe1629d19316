#include "query/kinds.h"

#include "model/any_trace.h"

#include <ctype.h>

enum td_column_kind td_column_kind_by_name(struct td_token name)
{
	static const char *const endings[] = {
		[TD_COLUMN_TIME] = "ts",
		[TD_COLUMN_DURATION] = "dur",
		[TD_COLUMN_ADDRESS] = "addr address ip ptr site",
		[TD_COLUMN_PRIORITY] = "priority prio",
		[TD_COLUMN_PERCENT] = "percent",
	};
	name = td_token_name(name);
	const char *underscore = memrchr(name.text, '_', name.size);
	if (underscore)
		name = (struct td_token){ underscore + 1, name.text + name.size - underscore - 1 };
	for (size_t kind = TD_COLUMN_TIME; kind < td_countof(endings); kind++)
		if (td_token_is_any(name, endings[kind]))
			return kind;
	return TD_COLUMN_PLAIN;
}

/* A batch's fleet.db has the names of tdlat's figures. A histogram's percentile is a duration too. */
static bool is_fleet_duration(sqlite3_stmt *stmt, struct td_token name)
{
	return td_token_is_any(td_token_name(name),
			       "duration total min mean p50 p90 p99 p999 max open_max histogram") &&
	       td_has_table(sqlite3_db_handle(stmt), NULL, "td_trace_latency");
}

static bool is_time(enum td_column_kind kind)
{
	return kind == TD_COLUMN_TIME || kind == TD_COLUMN_DURATION;
}

static bool is_number(struct td_token token)
{
	return isdigit((uint8_t)*token.text) || (*token.text == '.' && token.size > 1);
}

/* Whether the text from @at to @end is dur, w.dur, max(dur), percentile(dur, 99) or the like. */
static bool passes_column_on(const char *at, const char *end, struct td_token *column)
{
	static const char keeps_unit[] =
		"min max sum total avg stddev median percentile percentile_cont "
		"percentile_disc nearest_rank merged_percentile round abs coalesce ifnull";
	*column = (struct td_token){ "" };
	struct td_token token, previous = { "" };
	for (; td_token_next(&at, &token) && token.text < end; previous = token) {
		bool starts_name = !ispunct((uint8_t)*token.text) || strchr("_\"`[", *token.text);
		if (td_token_is(token, "(") || td_token_is(token, ".")) {
			if (*token.text == '(' && !td_token_is_any(previous, keeps_unit))
				return false;
			*column = (struct td_token){ "" };
		} else if (starts_name && !is_number(token) && !column->size) {
			*column = token;
		} else if (!is_number(token) && !td_token_is_any(token, ") ,")) {
			return false;
		}
	}
	return column->size;
}

/* As in dur / 1000, dur * 1e-6 and dur / :unit, whose results are in another unit. */
static bool is_scaled(const char *at, const char *end)
{
	struct td_token token, previous = { "" };
	for (; td_token_next(&at, &token) && token.text < end; previous = token)
		if ((td_token_is_any(previous, "/ *") &&
		     (is_number(token) || td_token_is_any(token, "ns : ("))) ||
		    (is_number(previous) && td_token_is(token, "*")))
			return true;
	return false;
}

enum {
	DEEPEST_NESTING = 32,
	LONGEST_ALIAS_CHAIN = 3,
};

static bool same_name(struct td_token a, struct td_token b)
{
	a = td_token_name(a);
	b = td_token_name(b);
	return a.size == b.size && strncasecmp(a.text, b.text, a.size) == 0;
}

/* Find the next expression of *@rest that is given @name: "expression [AS] name". */
static bool next_definition(const char *sql, const char **rest, struct td_token name, struct td_token *found)
{
	const char *starts[DEEPEST_NESTING] = { sql };
	size_t depth = 0;
	struct td_token token, previous = { "" };
	for (; td_token_next(&sql, &token); previous = token) {
		bool after_as = td_token_is(previous, "AS");
		if (sql > *rest && same_name(token, name) &&
		    (after_as || is_number(previous) || *previous.text == ')')) {
			*found = (struct td_token){ starts[depth],
						    (after_as ? previous : token).text - starts[depth] };
			*rest = sql;
			return true;
		}
		if (*token.text == '(' && ++depth == DEEPEST_NESTING)
			return false;
		if (*token.text == ')' && depth)
			depth--;
		if (td_token_is_any(token, "( , SELECT DISTINCT"))
			starts[depth] = sql;
	}
	return false;
}

static enum td_column_kind kind_in_statement(sqlite3_stmt *stmt, struct td_token name, int aliases_left)
{
	enum td_column_kind kind = td_column_kind_by_name(name);
	bool of_fleet = is_fleet_duration(stmt, name);
	const char *sql = sqlite3_sql(stmt), *rest = sql;
	for (struct td_token definition, column; next_definition(sql, &rest, name, &definition);) {
		const char *end = definition.text + definition.size;
		if (is_time(kind) && is_scaled(definition.text, end))
			return TD_COLUMN_PLAIN;
		bool passes_on = passes_column_on(definition.text, end, &column);
		of_fleet &= passes_on && same_name(column, name); // unlike count(*) AS total
		if (aliases_left && passes_on && !same_name(column, name)) {
			enum td_column_kind inherited = kind_in_statement(stmt, column, aliases_left - 1);
			if (inherited || is_time(td_column_kind_by_name(column)))
				return inherited;
		}
	}
	return of_fleet ? TD_COLUMN_DURATION : kind;
}

/* An event's field has the kernel's name, which says nothing of its unit. */
static struct td_error *kind_of_field(sqlite3_stmt *stmt, int column, enum td_column_kind *kind)
{
	bool is_field, is_pointer;
	TD_TRY(td_column_as_field(sqlite3_db_handle(stmt), sqlite3_column_database_name(stmt, column),
				  sqlite3_column_table_name(stmt, column),
				  sqlite3_column_origin_name(stmt, column), &is_field, &is_pointer));
	if (is_pointer)
		*kind = TD_COLUMN_ADDRESS;
	else if (is_field && (is_time(*kind) || *kind == TD_COLUMN_PERCENT))
		*kind = TD_COLUMN_PLAIN;
	return NULL;
}

struct td_error *td_result_column_kind(sqlite3_stmt *stmt, int column, enum td_column_kind *kind)
{
	const char *origin = sqlite3_column_origin_name(stmt, column);
	const char *name = sqlite3_column_name(stmt, column) ?: "";
	*kind = TD_COLUMN_PLAIN;
	if (origin) {
		struct td_token token = { origin, strlen(origin) };
		*kind = is_fleet_duration(stmt, token) ? TD_COLUMN_DURATION : td_column_kind_by_name(token);
		TD_TRY(kind_of_field(stmt, column, kind));
	}
	struct td_token inner;
	if (origin && !*kind && sqlite3_stricmp(name, origin) != 0)
		*kind = td_column_kind_by_name((struct td_token){ name, strlen(name) });
	else if (!origin && passes_column_on(name, name + strlen(name), &inner))
		*kind = kind_in_statement(stmt, inner, LONGEST_ALIAS_CHAIN);
	return NULL;
}
