#include "query/inventory.h"

#include "base/table.h"
#include "query/tokens.h"
#include "sql/functions.h"

#include <td/query.h>

static const char *keep(struct td_inventory *inventory, sqlite3_stmt *rows, int column)
{
	const char *text = td_sql_column_text(rows, column);
	return td_arena_copy(&inventory->text, text, strlen(text));
}

static struct td_error *read_schema(sqlite3 *sqlite, const char *schema, struct td_inventory *inventory)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		sqlite, &rows,
		"SELECT %Q, name, sql, type = 'table' AND rootpage > 0 FROM \"%w\".sqlite_master"
		" WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' AND sql != %Q ORDER BY name",
		schema, schema, TD_EVENTS_TABLE_SQL));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_relation relation = { TD_NEED(keep(inventory, rows, 0)),
						TD_NEED(keep(inventory, rows, 1)),
						TD_NEED(keep(inventory, rows, 2)),
						sqlite3_column_int(rows, 3) };
		TD_TRY(td_vec_push(&inventory->relations, relation));
	}
	return error;
}

struct td_error *td_inventory_read(sqlite3 *sqlite, struct td_inventory *inventory)
{
	td_scoped(stmt) sqlite3_stmt *schemas = NULL;
	TD_TRY(td_sql_prepare(sqlite, &schemas, "PRAGMA database_list"));
	struct td_error *error = NULL;
	while (td_sql_next(schemas, &error))
		TD_TRY(read_schema(sqlite, td_sql_column_text(schemas, 1), inventory));
	return error;
}

static struct td_error *add_names(struct td_inventory *inventory, sqlite3_stmt *rows, int column)
{
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(td_vec_push(&inventory->names, TD_NEED(keep(inventory, rows, column))));
	return error;
}

struct td_error *td_inventory_add_columns(sqlite3 *sqlite, struct td_inventory *inventory,
					  const struct td_relation *relation)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	td_scoped(error) struct td_error *unreadable = td_sql_prepare(
		sqlite, &rows, "PRAGMA \"%w\".table_info(%Q)", relation->schema, relation->name);
	return unreadable ? NULL : add_names(inventory, rows, 1);
}

struct td_error *td_inventory_add_functions(sqlite3 *sqlite, struct td_inventory *inventory)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		sqlite, &rows,
		"SELECT name FROM pragma_function_list UNION SELECT name FROM pragma_module_list"
		" WHERE name NOT GLOB 'pragma_*' AND name NOT GLOB 'td_*'"));
	return add_names(inventory, rows, 0);
}

void td_inventory_free(struct td_inventory *inventory)
{
	td_arena_free(&inventory->text);
	td_vec_free(&inventory->relations);
	td_vec_free(&inventory->names);
}

static bool expects_table(const char *sql)
{
	struct td_token last = { "" };
	for (struct td_token token; td_token_next(&sql, &token);)
		last = token;
	return td_token_is_any(last, "FROM JOIN INTO UPDATE TABLE describe tables schema");
}

/* The columns of the tables that @sql names; of all tables while it names none. */
static struct td_error *add_likely_columns(sqlite3 *sqlite, struct td_inventory *inventory, const char *sql)
{
	bool names_table = false;
	td_vec_each(relation, &inventory->relations)
		names_table |= td_sql_mentions(sql, relation->name);
	td_vec_each(relation, &inventory->relations)
		if (!names_table || td_sql_mentions(sql, relation->name))
			TD_TRY(td_inventory_add_columns(sqlite, inventory, relation));
	return NULL;
}

TD_DEFINE_ORDER(compare_names, const char *, strcmp(*a, *b));

struct td_error *td_query_complete(struct td_db *db, const char *sql, const char *prefix,
				   struct td_table **table)
{
	td_scoped(inventory) struct td_inventory inventory = { 0 };
	TD_TRY(td_inventory_read(db->sqlite, &inventory));
	td_vec_each(relation, &inventory.relations)
		TD_TRY(td_vec_push(&inventory.names, relation->name));
	if (!expects_table(sql)) {
		TD_TRY(add_likely_columns(db->sqlite, &inventory, sql));
		TD_TRY(td_inventory_add_functions(db->sqlite, &inventory));
	}
	td_vec_sort(&inventory.names, compare_names);
	td_scoped(table) struct td_table *names = NULL;
	TD_TRY(td_table_new(&(struct td_column){ "name" }, 1, false, &names));
	td_vec_each(name, &inventory.names)
		if (strncasecmp(*name, prefix, strlen(prefix)) == 0 &&
		    (name == inventory.names.at || strcmp(*name, name[-1]) != 0))
			TD_TRY(td_table_add_row(names, TD_ROW(td_text(*name))));
	*table = td_take(names);
	return NULL;
}

struct td_error *td_query_attach(struct td_db *db, const char *name, struct td_db *other)
{
	td_scoped(free) char *path = realpath(td_db_path(other), NULL);
	if (!path)
		return td_error_errno("%s: cannot attach", other->name);
	// Only a URI can keep it read-only beside a database that is not.
	td_scoped(buf) struct td_buf uri = { 0 };
	for (const char *at = path; *at; at++)
		td_buf_printf(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
	TD_TRY(td_buf_check(&uri));
	return td_error_wrap(td_sql_exec(db->sqlite, "ATTACH 'file:%q?mode=ro' AS %Q", uri.data, name),
			     "%s: cannot attach it as %s", other->name, name);
}
