#include "query/result_rows.h"

#include "model/probe.h"
#include "query/kinds.h"
#include "query/steps.h"

static struct td_error *find_namer(struct td_result_rows *rows, int position)
{
	sqlite3_stmt *stmt = rows->stmt;
	sqlite3 *sqlite = sqlite3_db_handle(stmt);
	const char *table = sqlite3_column_table_name(stmt, position);
	// Only an event's table has this column, which saves reading the formats for any other.
	if (!table || strcmp(sqlite3_column_database_name(stmt, position), "main") != 0 ||
	    !td_has_column(sqlite, "main", table, "common_preempt_count") ||
	    !td_has_table(sqlite, "main", "event_field"))
		return NULL;
	if (!rows->types.model)
		TD_TRY(td_stored_types_open(sqlite, &rows->types));
	struct td_stored_type *type = td_stored_type_named(&rows->types, table);
	if (!type || strcmp(type->table, table) != 0)
		return NULL;
	const struct td_field_namer *namer = NULL;
	td_vec_each(column, &type->columns)
		if (strcmp(column->column_name, sqlite3_column_origin_name(stmt, position)) == 0)
			TD_TRY(td_field_namer_find(&rows->types, type, column, &namer));
	return namer ? td_vec_push(&rows->named, (struct td_named_column){ position, namer }) : NULL;
}

struct td_error *td_result_rows_open(struct td_result_rows *rows, sqlite3_stmt *stmt, unsigned with)
{
	*rows = (struct td_result_rows){ stmt };
	for (int i = 0; i < sqlite3_column_count(stmt); i++) {
		struct td_column column = { sqlite3_column_name(stmt, i) ?: "" };
		TD_TRY(with & TD_WITH_UNITS ? td_result_column_kind(stmt, i, &column.kind) : NULL);
		TD_TRY(with & TD_WITH_NAMES ? find_namer(rows, i) : NULL);
		TD_TRY(td_vec_push(&rows->columns, column));
	}
	// SQLite tells the origin of one arm of a UNION only, and its names would be wrong for the others.
	if (rows->named.count && td_plan_has_union(stmt))
		rows->named.count = 0;
	return td_vec_extend(&rows->values, rows->columns.count);
}

struct td_error *td_result_rows_read(struct td_result_rows *rows)
{
	for (size_t i = 0; i < rows->values.count; i++)
		rows->values.at[i] = td_sql_value(rows->stmt, (int)i);
	td_vec_each(column, &rows->named) {
		struct td_value *value = &rows->values.at[column->position];
		td_buf_truncate(&column->text, 0);
		if ((value->type == TD_INTEGER &&
		     td_put_value_name(column->namer, value->integer, &column->text)) ||
		    td_put_value_as_address(column->namer, *value, &column->text))
			*value = td_sized_text(td_buf_text(&column->text), column->text.size);
		TD_TRY(td_buf_check(&column->text));
	}
	return NULL;
}

void td_drop_result_rows(struct td_result_rows *rows)
{
	td_vec_each(column, &rows->named)
		td_buf_free(&column->text);
	td_vec_free(&rows->named);
	td_vec_free(&rows->columns);
	td_vec_free(&rows->values);
	td_stored_types_free(&rows->types);
}
