/* What tables and columns mean. The words are the comments of each CREATE TABLE in the database itself. */
#include "base/table.h"
#include "query/inventory.h"
#include "query/steps.h"
#include "query/tokens.h"

#include <td/query.h>

/* The comment between two tokens, or NULL. */
static struct td_value comment_between(const char *start, const char *end)
{
	const char *comment = memmem(start, end - start, "--", 2);
	if (!comment)
		return td_null();
	comment += 2 + strspn(comment + 2, " ");
	return td_sized_text(comment, strcspn(comment, "\r\n"));
}

/* The comment that follows a column's definition; for a NULL @column, the opening parenthesis. */
static struct td_value comment_on(const char *sql, const char *column)
{
	int depth = 0;
	bool starts_item = false, is_ours = !column;
	const char *gap = sql;
	for (struct td_token token; td_token_next(&sql, &token); gap = sql) {
		struct td_value comment = comment_between(gap, token.text);
		if (is_ours && (comment.type != TD_NULL || starts_item))
			return comment;
		is_ours |= starts_item && td_token_is(token, column);
		depth += (*token.text == '(') - (*token.text == ')');
		starts_item = depth == 1 && (*token.text == '(' || *token.text == ',');
	}
	return td_null();
}

static bool is_in_main(const struct td_relation *relation)
{
	return strcmp(relation->schema, "main") == 0;
}

static const char *full_name(struct td_inventory *inventory, const struct td_relation *relation)
{
	return is_in_main(relation)
		       ? relation->name
		       : td_arena_printf(&inventory->text, "%s.%s", relation->schema, relation->name);
}

struct td_error *td_query_tables(struct td_db *db, const char *glob, struct td_table **table)
{
	static const struct td_column columns[] = { { "name" }, { "rows" }, { "description" } };
	td_scoped(inventory) struct td_inventory inventory = { 0 };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_inventory_read(db->sqlite, &inventory));
	TD_TRY(td_table_new(columns, td_countof(columns), false, &made));
	td_vec_each(relation, &inventory.relations) {
		const char *name = TD_NEED(full_name(&inventory, relation));
		if (glob && sqlite3_strglob(glob, name))
			continue;
		int64_t rows = TD_UNKNOWN; // counting a view runs it, which can take any time
		if (relation->is_table)
			TD_TRY(td_sql_integer(db->sqlite, &rows, "SELECT count(*) FROM \"%w\".\"%w\"",
					      relation->schema, relation->name));
		TD_TRY(td_table_add_row(made, TD_ROW(td_text(name), td_integer_if_known(rows),
						     comment_on(relation->sql, NULL))));
	}
	*table = td_take(made);
	return NULL;
}

static struct td_error *describe(sqlite3 *sqlite, const struct td_relation *relation, struct td_table **table)
{
	static const struct td_column columns[] = { { "column" }, { "type" }, { "meaning" } };
	td_scoped(table) struct td_table *made = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), false, &made));
	struct td_value purpose = comment_on(relation->sql, NULL);
	if (purpose.type == TD_TEXT)
		TD_TRY(td_table_set_title(made, "%s: %.*s", relation->name, (int)purpose.size, purpose.text));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(sqlite, &rows, "PRAGMA \"%w\".table_info(%Q)", relation->schema,
			      relation->name));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		const char *name = td_sql_column_text(rows, 1);
		TD_TRY(td_table_add_row(
			made, TD_ROW(td_text(name), td_sql_value(rows, 2), comment_on(relation->sql, name))));
	}
	if (!error)
		*table = td_take(made);
	return error;
}

struct td_error *td_query_describe(struct td_db *db, const char *name, struct td_table **table)
{
	td_scoped(inventory) struct td_inventory inventory = { 0 };
	TD_TRY(td_inventory_read(db->sqlite, &inventory));
	td_vec_each(relation, &inventory.relations)
		if (sqlite3_stricmp(relation->name, name) == 0 ||
		    sqlite3_stricmp(full_name(&inventory, relation), name) == 0)
			return describe(db->sqlite, relation, table);
	return td_add_hint(db, "", td_error_new(TD_E_SQL, "no such table: %s", name));
}
