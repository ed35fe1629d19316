#include "query/named_values.h"

#include "model/probe.h"
#include "query/plan.h"

static struct td_error *add_column(sqlite3_stmt *stmt, int position, struct td_named_values *named)
{
	sqlite3 *sqlite = sqlite3_db_handle(stmt);
	const char *table = sqlite3_column_table_name(stmt, position);
	// Only an event's table has this column, which saves reading the formats for any other.
	if (!table || strcmp(sqlite3_column_database_name(stmt, position), "main") != 0 ||
	    !td_has_column(sqlite, "main", table, "common_preempt_count") ||
	    !td_has_table(sqlite, "main", "event_field"))
		return NULL;
	if (!named->types.model)
		TD_TRY(td_stored_types_open(sqlite, &named->types));
	struct td_stored_type *type = td_stored_type_named(&named->types, table);
	if (!type || strcmp(type->table, table) != 0)
		return NULL;
	const struct td_field_namer *namer = NULL;
	td_vec_each(column, &type->columns)
		if (strcmp(column->column_name, sqlite3_column_origin_name(stmt, position)) == 0)
			TD_TRY(td_field_namer_find(&named->types, type, column, &namer));
	return namer ? td_vec_push(&named->columns, (struct td_named_column){ position, namer }) : NULL;
}

struct td_error *td_named_values_find(sqlite3_stmt *stmt, struct td_named_values *named)
{
	for (int i = 0; i < sqlite3_column_count(stmt); i++)
		TD_TRY(add_column(stmt, i, named));
	// SQLite tells the origin of one arm of a UNION only, and its names would be wrong for the others.
	if (named->columns.count && td_plan_has_union(stmt))
		named->columns.count = 0;
	return NULL;
}

struct td_error *td_named_values_apply(struct td_named_values *named, struct td_value *values)
{
	td_vec_each(column, &named->columns) {
		struct td_value *value = &values[column->position];
		td_buf_truncate(&column->text, 0);
		if ((value->type == TD_INTEGER &&
		     td_put_value_name(column->namer, value->integer, &column->text)) ||
		    td_put_value_as_address(column->namer, *value, &column->text))
			*value = td_sized_text(td_buf_text(&column->text), column->text.size);
		TD_TRY(td_buf_check(&column->text));
	}
	return NULL;
}

void td_named_values_free(struct td_named_values *named)
{
	td_vec_each(column, &named->columns)
		td_buf_free(&column->text);
	td_vec_free(&named->columns);
	td_stored_types_free(&named->types);
}
