/* What to do about a mistake in SQL. */
#include "model/any_trace.h"
#include "query/inventory.h"
#include "query/steps.h"
#include "query/tokens.h"

#include <td/guess.h>

enum {
	MOST_TABLES_NAMED = 4,
};

struct mistake {
	struct td_db *db;
	const char *sql;
	const char *subject; // what SQLite's message is about
	struct td_inventory inventory;
	struct td_buf hint;
};

static const char *without_qualifier(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot ? dot + 1 : name;
}

static bool has_name(const struct td_inventory *inventory, const char *prefix, const char *wanted)
{
	td_vec_each(name, &inventory->names)
		if (td_starts_with(*name, prefix) && sqlite3_stricmp(*name + strlen(prefix), wanted) == 0)
			return true;
	return false;
}

static bool suggest_spelling(struct mistake *mistake, const char *word)
{
	struct td_guess guess = { .word = word };
	td_vec_each(name, &mistake->inventory.names)
		td_guess_offer(&guess, *name);
	if (guess.best)
		td_buf_printf(&mistake->hint, "did you mean %s?", guess.best);
	return guess.best;
}

/* Leave the columns of the statement's tables in the inventory's names, and those tables in @tables. */
static struct td_error *read_mentioned_columns(struct mistake *mistake, struct td_buf *tables)
{
	struct td_inventory *inventory = &mistake->inventory;
	td_vec_each(relation, &inventory->relations) {
		bool in_reach = strcmp(relation->schema, "main") == 0 ||
				strcmp(relation->schema, "temp") == 0 ||
				td_sql_mentions(mistake->sql, relation->schema);
		if (!in_reach || !td_sql_mentions(mistake->sql, relation->name))
			continue;
		TD_TRY(td_inventory_add_columns(mistake->db->sqlite, inventory, relation));
		td_buf_printf(tables, "%s%s", tables->size ? " and " : "", relation->name);
	}
	return NULL;
}

static void name_tables_with_column(struct mistake *mistake, const char *column)
{
	size_t count = 0;
	td_vec_each(relation, &mistake->inventory.relations) {
		if (strcmp(relation->schema, "main") != 0 ||
		    !td_has_column(mistake->db->sqlite, "main", relation->name, column))
			continue;
		if (count++ == MOST_TABLES_NAMED) {
			td_buf_puts(&mistake->hint, " and others");
			return;
		}
		td_buf_printf(&mistake->hint, "%s%s", count == 1 ? "; it is a column of " : ", ",
			      relation->name);
	}
}

static bool is_double_quoted(const char *sql, const char *word)
{
	for (struct td_token token; td_token_next(&sql, &token);)
		if (*token.text == '"' && td_token_is(token, word))
			return true;
	return false;
}

static struct td_error *missing_column(struct mistake *mistake)
{
	static const char common[] = "common_";
	const char *column = without_qualifier(mistake->subject);
	const struct td_inventory *inventory = &mistake->inventory;
	struct td_buf *hint = &mistake->hint;
	td_scoped(buf) struct td_buf tables = { 0 };
	TD_TRY(read_mentioned_columns(mistake, &tables));
	if (has_name(inventory, common, column)) {
		td_buf_printf(hint,
			      "did you mean %s%s? In an event's table, %s columns tell where it was recorded",
			      common, column, common);
	} else if (td_starts_with(column, common) && has_name(inventory, "", column + strlen(common))) {
		td_buf_printf(hint, "did you mean %s?", column + strlen(common));
	} else if (is_double_quoted(mistake->sql, mistake->subject)) {
		td_buf_printf(hint, "double quotes make a name; text takes single ones: '%s'",
			      mistake->subject);
	} else if (has_name(inventory, "", column)) {
		return NULL; // the column is right, and its qualifier or its place is not
	} else if (has_name(inventory, "", "utid") &&
		   td_token_is_any((struct td_token){ column, strlen(column) }, "pid tgid comm")) {
		td_buf_printf(hint, "%s is in the table thread: JOIN thread USING (utid)", column);
	} else if (!suggest_spelling(mistake, column) && inventory->names.count) {
		td_buf_printf(hint, "the columns of %s are", td_buf_text(&tables));
		td_vec_each(name, &inventory->names)
			td_buf_printf(hint, "%s %s", name == inventory->names.at ? "" : ",", *name);
		name_tables_with_column(mistake, column);
	}
	return NULL;
}

static struct td_error *explain_event(sqlite3 *sqlite, const char *schema, const char *name,
				      struct td_buf *hint)
{
	td_scoped(buf) struct td_buf table = { 0 }, event = { 0 };
	bool was_left_out;
	TD_TRY(td_renamed_event_table(sqlite, schema, name, &table));
	TD_TRY(td_absent_event(sqlite, schema, name, &event, &was_left_out));
	if (table.size)
		td_buf_printf(hint, "these events are in the table %s", table.data);
	else if (event.size)
		td_buf_printf(
			hint,
			was_left_out
				? "the import's selection left out every %s event; import the trace again without it"
				: "the trace has no %s events: they were not recorded, or none occurred; "
				  "record with: trace-cmd record -e %s",
			event.data + event.size - strlen(name), event.data);
	return NULL;
}

static struct td_error *missing_table(struct mistake *mistake)
{
	sqlite3 *sqlite = mistake->db->sqlite;
	const char *name = without_qualifier(mistake->subject);
	const char *schema = name == mistake->subject
				     ? "main"
				     : TD_NEED(td_arena_copy(&mistake->inventory.text, mistake->subject,
							     name - 1 - mistake->subject));
	if (!sqlite3_db_filename(sqlite, schema) && sqlite3_stricmp(schema, "temp")) {
		td_buf_printf(&mistake->hint, "nothing is attached as %s; use --attach %s=TRACE", schema,
			      schema);
		return NULL;
	}
	bool is_trace = td_is_trace(sqlite, schema);
	if (is_trace)
		TD_TRY(explain_event(sqlite, schema, name, &mistake->hint));
	td_vec_each(relation, &mistake->inventory.relations)
		if (sqlite3_stricmp(relation->schema, schema) == 0)
			TD_TRY(td_vec_push(&mistake->inventory.names, relation->name));
	if (mistake->hint.size)
		return NULL;
	if (!suggest_spelling(mistake, name))
		td_buf_puts(&mistake->hint, ".tables lists the tables.");
	// A file describes only the events that were enabled, so it cannot tell a typo from another event.
	if (is_trace)
		td_buf_printf(&mistake->hint,
			      " If %s is an event, it was not recorded: trace-cmd record -e %s", name, name);
	return NULL;
}

static struct td_error *missing_function(struct mistake *mistake)
{
	TD_TRY(td_inventory_add_functions(mistake->db->sqlite, &mistake->inventory));
	suggest_spelling(mistake, mistake->subject);
	return NULL;
}

/* The kernel has fields called order, group and index, and an event called select. */
static struct td_error *syntax_error(struct mistake *mistake)
{
	td_scoped(buf) struct td_buf tables = { 0 };
	TD_TRY(read_mentioned_columns(mistake, &tables));
	const char *rest = mistake->subject;
	struct td_token word;
	td_token_next(&rest, &word);
	td_vec_each(name, &mistake->inventory.names)
		if (!mistake->hint.size && td_token_is(word, *name) &&
		    sqlite3_keyword_check(*name, (int)strlen(*name)))
			td_buf_printf(&mistake->hint,
				      "that is a keyword of SQL; for the column, write \"%s\"", *name);
	return NULL;
}

static struct td_error *refused_write(struct mistake *mistake)
{
	td_buf_puts(&mistake->hint,
		    sqlite3_db_readonly(mistake->db->sqlite, "main")
			    ? "use --write to change the database, or CREATE TEMP TABLE and CREATE TEMP VIEW"
			    : "attached traces are read-only, and so may be the database's folder");
	return NULL;
}

/* Newer releases of SQLite quote a name that was in double quotes, and add advice of their own. */
static char *subject_of(const char *rest)
{
	const char *advice = *rest == '"' ? strstr(rest + 1, "\" - should this be") : NULL;
	return advice ? strndup(rest + 1, advice - rest - 1) : strdup(rest);
}

struct td_error *td_add_hint(struct td_db *db, const char *sql, struct td_error *error)
{
	static const struct {
		const char *start;
		struct td_error *(*explain)(struct mistake *);
	} messages[] = {
		{ "no such column: ", missing_column },
		{ "no such table: ", missing_table },
		{ "no such function: ", missing_function },
		{ "near ", syntax_error },
		{ "attempt to write a readonly database", refused_write },
	};
	const char *message = td_error_message(error);
	size_t i = 0;
	while (i < td_countof(messages) && !td_starts_with(message, messages[i].start))
		i++;
	td_scoped(free) char *statement = strndup(sql, td_sql_first_length(sql));
	if (i == td_countof(messages) || !statement)
		return error;
	td_scoped(free) char *subject = subject_of(message + strlen(messages[i].start));
	if (!subject)
		return error;
	struct mistake mistake = { db, statement, subject };
	// The mistake is what the user must hear of, even if looking for a hint fails too.
	td_scoped(error) struct td_error *failure =
		td_inventory_read(db->sqlite, &mistake.inventory) ?: messages[i].explain(&mistake);
	td_scoped(buf) struct td_buf hint = mistake.hint;
	td_inventory_free(&mistake.inventory);
	if (failure || !hint.size)
		return error;
	td_scoped(error) struct td_error *plain = error;
	return td_error_new(td_error_code(plain), "%s\nHint: %s", message, hint.data);
}
