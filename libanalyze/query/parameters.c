#include "query/parameters.h"

#include "query/inventory.h"
#include "query/prepare.h"
#include "query/tokens.h"
#include "store/selection.h"

#include <fnmatch.h>
#include <td/units.h>

/* Take the value of the next "-- @key: value" off *@rest. False once the statement itself begins. */
static bool next_header(const char **rest, const char *key, struct td_buf *value)
{
	for (;;) {
		const char *at = *rest + strspn(*rest, " \t\r\n");
		if (strncmp(at, "--", 2) != 0)
			return false;
		*rest = at + strcspn(at, "\r\n");
		at += 2 + strspn(at + 2, " ");
		if (strncmp(at, key, strlen(key)) != 0)
			continue;
		at += strlen(key) + strspn(at + strlen(key), " ");
		td_buf_truncate(value, 0);
		td_buf_add(value, at, *rest - at);
		return value->size;
	}
}

static bool has_rows(struct td_db *db, const char *table)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	td_sql_append(&sql, "SELECT 1 FROM \"%w\"", table);
	td_scoped(error) struct td_error *error =
		td_buf_check(&sql) ?: td_query_prepare(db, sql.data, &rows, NULL);
	return !error && td_sql_next(rows, &error);
}

/* An event that the import's selection left out counts, since the derived tables have seen it. */
static struct td_error *check_any_event(struct td_db *db, const char *events)
{
	td_scoped(buf) struct td_buf names = { 0 };
	for (const char *at = events; *at; at += strspn(at, " ")) {
		const char *end = strchrnul(at, ' '), *colon = memchr(at, ':', end - at);
		if (!colon)
			return NULL; // an ordinary comment
		size_t start = names.size + (names.size ? strlen(" or ") : 0);
		td_buf_printf(&names, "%s%.*s", names.size ? " or " : "", (int)(end - colon - 1), colon + 1);
		TD_TRY(td_buf_check(&names));
		if (!td_has_table(db->sqlite, "main", "event_type"))
			return td_error_new(TD_E_NOT_FOUND,
					    "%s: this query needs a trace, not a batch of them", db->name);
		int64_t found;
		TD_TRY(td_sql_integer(db->sqlite, &found,
				      "SELECT 1 FROM event_type WHERE name GLOB %Q UNION ALL"
				      " SELECT 1 FROM td_unused_type WHERE name GLOB %Q AND skipped > 0",
				      names.data + start, names.data + start));
		if (found == 1)
			return NULL;
		at = end;
	}
	return td_error_new(TD_E_NOT_FOUND,
			    "%s: this query needs %s events, which were not recorded or did not occur; "
			    "record with: trace-cmd record -e %.*s",
			    db->name, td_buf_text(&names), (int)strcspn(events, " "), events);
}

/* A table after the events settles it: perf's switch records give slices, and one thread's switches give
 * none. */
static struct td_error *check_line(struct td_db *db, char *line)
{
	char *table = strrchr(line, ' ');
	if (!table || !table[1] || strchr(table, ':') || !memchr(line, ':', strcspn(line, " ")))
		return check_any_event(db, line);
	*table++ = '\0';
	if (has_rows(db, table))
		return NULL;
	TD_TRY(check_any_event(db, line));
	if (!td_has_table(db->sqlite, NULL, table))
		return NULL; // the word was a comment's
	return td_error_new(TD_E_NOT_FOUND,
			    "%s: this query needs the table %s, for which the trace's events gave no rows",
			    db->name, table);
}

struct td_error *td_check_needs(struct td_db *db, const char *sql)
{
	td_scoped(buf) struct td_buf line = { 0 };
	while (next_header(&sql, "needs:", &line))
		TD_TRY(check_line(db, line.data));
	return td_buf_check(&line);
}

static bool has_parameter(const char *sql, const char *name)
{
	struct td_token token, previous = { "" };
	for (; td_token_next(&sql, &token); previous = token)
		if (td_token_is_any(previous, ": @ $") && td_token_is(token, name))
			return true;
	return false;
}

struct td_error *td_check_parameters(const char *sql, const struct td_query_options *options)
{
	for (const char *const *given = options->parameters; given && *given; given++)
		if (**given == '=' || !strchr(*given, '='))
			return td_error_new(TD_E_INVALID, "a parameter is name=value, not '%s'", *given);
	const struct td_selection *selection = options->selection ?: &(struct td_selection){ 0 };
	const struct {
		const char *given, *option, *parameter;
	} parts[] = {
		{ selection->from, "from", "from" },
		{ selection->to, "to", "to" },
		{ selection->buffer, "buffer", "buffer_id" },
	};
	for (size_t i = 0; i < td_countof(parts); i++)
		if (parts[i].given && !has_parameter(sql, parts[i].parameter))
			return td_error_new(TD_E_INVALID,
					    "--%s only sets :%s, which the SQL does not use; "
					    "write WHERE ts BETWEEN :from AND :to, or buffer_id = :buffer_id",
					    parts[i].option, parts[i].parameter);
	return NULL;
}

/* An event that two instances recorded must count once. */
static struct td_error *choose_buffer(struct td_db *db, const char *rows, int64_t *buffer_id)
{
	int64_t buffers, chosen = *buffer_id;
	TD_TRY(td_sql_integer(db->sqlite, &buffers, "SELECT count(*) FROM buffer"));
	if (buffers < 2)
		return NULL;
	td_scoped(stmt) sqlite3_stmt *counts = NULL;
	TD_TRY(td_sql_prepare(
		db->sqlite, &counts,
		"SELECT buffer_id, coalesce(nullif(name, ''), 'top') FROM buffer JOIN"
		" (SELECT buffer_id, count(*) AS n FROM %s\nGROUP BY buffer_id) USING (buffer_id)"
		" ORDER BY n DESC, buffer_id",
		rows));
	td_scoped(buf) struct td_buf names = { 0 };
	struct td_error *error = NULL;
	size_t count = 0;
	bool has_chosen = false;
	for (; td_sql_next(counts, &error); count++) {
		if (*buffer_id == TD_UNKNOWN)
			*buffer_id = sqlite3_column_int64(counts, 0);
		has_chosen |= sqlite3_column_int64(counts, 0) == chosen;
		td_buf_printf(&names, "%s%s", count ? ", " : "", td_sql_column_text(counts, 1));
	}
	if (!error && chosen != TD_UNKNOWN && count && !has_chosen)
		return td_error_new(TD_E_NOT_FOUND,
				    "%s: that buffer has none of this query's rows; try --buffer with: %s",
				    db->name, td_buf_text(&names));
	if (chosen == TD_UNKNOWN && count > 1)
		td_warn(&db->observer,
			"%s: several buffers have these events (%s); this shows the first, "
			"and --buffer picks another",
			db->name, td_buf_text(&names));
	return error;
}

static struct td_error *warn_of_filters(struct td_db *db)
{
	td_scoped(buf) struct td_buf selection = { 0 };
	int64_t filtered;
	TD_TRY(td_sql_text(db->sqlite, &selection, "SELECT value FROM meta WHERE key = 'selection'"));
	TD_TRY(td_sql_integer(db->sqlite, &filtered, "SELECT value FROM meta WHERE key = 'sched_filtered'"));
	if (selection.size)
		td_warn(&db->observer, "%s was imported with %s, so this query may miss events", db->name,
			selection.data);
	if (filtered == 1)
		td_warn(&db->observer,
			"%s was recorded with a filter: figures hold only for the threads that it followed",
			db->name);
	return NULL;
}

static struct td_error *clip_to_buffer(struct td_db *db, struct td_scope *scope)
{
	static const char extent[] = "SELECT %s FROM cpu_stat WHERE buffer_id = %lld";
	int64_t first, last;
	TD_TRY(td_sql_integer(db->sqlite, &first, extent, "min(first_ts)", scope->buffer_id));
	TD_TRY(td_sql_integer(db->sqlite, &last, extent, "max(last_ts)", scope->buffer_id));
	if (first == TD_UNKNOWN)
		return NULL;
	first = td_max(first, db->first_ts);
	last = td_min(last, db->last_ts);
	scope->from = td_max(scope->from, first);
	scope->to = td_min(scope->to, last);
	if (scope->from <= scope->to)
		return NULL;
	return td_error_new(TD_E_INVALID, "%s: the window is outside the trace, which runs from %s to %s",
			    db->name, td_time_text(first, db->ticks).text,
			    td_time_text(last, db->ticks).text);
}

/* The selection, within the times of the trace; with a "rows" line, within those of the buffer. */
static struct td_error *resolve_scope(struct td_db *db, const char *sql, const struct td_selection *selection,
				      struct td_scope *scope)
{
	TD_TRY(td_scope_resolve(db, selection, scope));
	if (db->first_ts == TD_UNKNOWN)
		return NULL;
	scope->from = td_max(scope->from, db->first_ts);
	scope->to = td_min(scope->to, db->last_ts);
	td_scoped(buf) struct td_buf rows = { 0 };
	if (next_header(&sql, "rows:", &rows)) {
		TD_TRY(choose_buffer(db, rows.data, &scope->buffer_id));
		TD_TRY(warn_of_filters(db));
	}
	if (scope->buffer_id == TD_UNKNOWN)
		TD_TRY(td_sql_integer(db->sqlite, &scope->buffer_id,
				      "SELECT min(buffer_id) FROM cpu_stat WHERE events"));
	return rows.size ? clip_to_buffer(db, scope) : NULL;
}

static const char *given_value(const struct td_query_options *options, const char *name)
{
	const char *value = NULL;
	for (const char *const *given = options->parameters; given && *given; given++) {
		const char *bare = *given + strspn(*given, ":@$");
		if (strncmp(bare, name, strlen(name)) == 0 && bare[strlen(name)] == '=')
			value = bare + strlen(name) + 1;
	}
	return value;
}

/* A whole number with a leading zero is more likely a name. */
static bool is_number(const char *text)
{
	static const char *const forms[] = {
		"?(-)@(0|[1-9]*([0-9]))",
		"0[xX]+([0-9a-fA-F])",
		"?(-)+([0-9]).+([0-9])",
		"?(-)+([0-9])?(.+([0-9]))[eE]?([-+])+([0-9])",
	};
	const size_t longest = 40;
	for (size_t i = 0; i < td_countof(forms) && strlen(text) <= longest; i++)
		if (fnmatch(forms[i], text, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

/* A number is read as SQL reads it. Anything else is text, without the single quotes that it may have. */
static struct td_error *bind_text(sqlite3_stmt *stmt, int index, const char *text)
{
	sqlite3 *sqlite = sqlite3_db_handle(stmt);
	size_t size = strlen(text);
	if (!is_number(text)) {
		bool quoted = size >= 2 && text[0] == '\'' && text[size - 1] == '\'';
		int status = sqlite3_bind_text64(stmt, index, text + quoted, size - 2 * quoted,
						 SQLITE_TRANSIENT, SQLITE_UTF8);
		return status ? td_error_sqlite(sqlite) : NULL;
	}
	td_scoped(stmt) sqlite3_stmt *literal = NULL;
	struct td_error *error = td_sql_prepare(sqlite, &literal, "SELECT %s", text);
	if (!error && td_sql_next(literal, &error))
		sqlite3_bind_value(stmt, index, sqlite3_column_value(literal, 0));
	return error;
}

struct td_error *td_bind_parameters(struct td_db *db, const char *sql, const struct td_query_options *options,
				    sqlite3_stmt *stmt)
{
	td_scoped(scope) struct td_scope scope = { 0 };
	td_scoped(buf) struct td_buf limit = { 0 };
	const char *rest = sql;
	bool has_limit = next_header(&rest, "limit:", &limit), resolved = false;
	for (int i = 1; i <= sqlite3_bind_parameter_count(stmt); i++) {
		const char *marked = sqlite3_bind_parameter_name(stmt, i);
		if (!marked)
			return td_error_new(TD_E_INVALID,
					    "a parameter needs a name: write :name, and --param name=value");
		const char *name = marked + 1, *value = given_value(options, name);
		if (!value && strcmp(name, "limit") == 0)
			value = has_limit ? limit.data : "-1";
		if (value) {
			TD_TRY(bind_text(stmt, i, value));
			continue;
		}
		const int64_t *part = strcmp(name, "from") == 0	       ? &scope.from
				      : strcmp(name, "to") == 0	       ? &scope.to
				      : strcmp(name, "buffer_id") == 0 ? &scope.buffer_id
								       : NULL;
		if (!part)
			return td_error_new(TD_E_INVALID, "%s has no value: give it with --param %s=VALUE",
					    marked, name);
		if (!resolved)
			TD_TRY(resolve_scope(db, sql, options->selection, &scope));
		resolved = true;
		sqlite3_bind_int64(stmt, i, *part);
	}
	return NULL;
}
