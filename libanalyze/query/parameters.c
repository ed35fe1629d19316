/* The values of a statement's parameters, and the comments that open it. */
#include "model/any_trace.h"
#include "model/database/selection.h"
#include "model/facts.h"
#include "query/steps.h"
#include "query/tokens.h"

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
		if (!td_is_trace(db->sqlite, "main"))
			return td_error_new(TD_E_NOT_FOUND,
					    "%s: this query needs a trace, not a batch of them", db->name);
		bool had;
		TD_TRY(td_had_event(db->sqlite, names.data + start, &had));
		if (had)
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
static struct td_error *choose_buffer(struct td_db *db, const char *rows, struct td_buffer_choice *choice)
{
	bool was_given = choice->id != TD_UNKNOWN;
	struct td_error *error = td_choose_buffer(db->sqlite, rows, choice);
	td_scoped(buf) struct td_buf names = choice->names;
	if (!error && names.size && !choice->has_chosen)
		return td_error_new(TD_E_NOT_FOUND,
				    "%s: that buffer has none of this query's rows; try --buffer with: %s",
				    db->name, names.data);
	if (!was_given && choice->has_several)
		td_warn(&db->observer,
			"%s: several buffers have these events (%s); this shows the first, "
			"and --buffer picks another",
			db->name, names.data);
	return error;
}

static struct td_error *warn_of_filters(struct td_db *db)
{
	td_scoped(buf) struct td_buf filtered = { 0 };
	TD_TRY(td_meta_text(db->sqlite, "sched_filtered", &filtered));
	if (db->selection)
		td_warn(&db->observer, "%s was imported with %s, so this query may miss events", db->name,
			db->selection);
	if (*td_buf_text(&filtered) == '1')
		td_warn(&db->observer,
			"%s was recorded with a filter: figures hold only for the threads that it followed",
			db->name);
	return NULL;
}

static struct td_error *clip_to_buffer(struct td_db *db, const struct td_buffer_choice *buffer,
				       struct td_scope *scope)
{
	if (buffer->first_ts == TD_UNKNOWN)
		return NULL;
	int64_t first = td_max(buffer->first_ts, db->first_ts), last = td_min(buffer->last_ts, db->last_ts);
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
	bool has_rows_line = next_header(&sql, "rows:", &rows);
	struct td_buffer_choice buffer = { scope->buffer_id };
	TD_TRY(choose_buffer(db, has_rows_line ? rows.data : NULL, &buffer));
	scope->buffer_id = buffer.id;
	return has_rows_line ? warn_of_filters(db) ?: clip_to_buffer(db, &buffer, scope) : NULL;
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
