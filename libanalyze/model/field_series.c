#include "model/field_series.h"

#include "model/stored_types.h"

TD_SHAPE(shape, struct td_field_point, TD_MEMBER(ts), TD_MEMBER(value), TD_MEMBER(key));

static struct td_error *refuse_field(const struct td_stored_type *type, const char *name, const char *fault)
{
	td_scoped(buf) struct td_buf names = { 0 };
	td_vec_each(column, &type->columns)
		if (!td_starts_with(column->name, "common_"))
			td_buf_printf(&names, "%s%s", names.size ? ", " : "", column->name);
	return td_error_new(TD_E_INVALID, "'%s' is %s of %s, whose fields are: %s", name, fault, type->table,
			    td_buf_text(&names));
}

static struct td_error *append_key(const struct td_stored_type *type, const char *key, struct td_buf *sql)
{
	int at = td_stored_column_find(type, key);
	if (at >= 0)
		td_sql_append(sql, ", \"%w\" AS key", type->columns.at[at].column_name);
	else if (strcmp(key, "cpu") == 0 || strcmp(key, "pid") == 0 || strcmp(key, "comm") == 0)
		td_sql_append(sql, ", common_%s AS key", key);
	else
		return refuse_field(type, key, "neither cpu, pid, comm nor a field");
	return NULL;
}

static struct td_error *write_query(struct td_stored_types *types, char *name, struct td_buf *sql)
{
	char *field = strchr(name, '.');
	if (!field)
		return td_error_new(TD_E_INVALID, "write it as EVENT.FIELD or EVENT.FIELD:KEY");
	*field++ = '\0';
	char *key = field;
	strsep(&key, ":");
	const struct td_stored_type *type = td_stored_type_named(types, name);
	if (!type)
		return td_error_new(TD_E_INVALID,
				    "the trace has no event '%s'; tdshow --info lists its events", name);
	int at = td_stored_column_find(type, field);
	if (at < 0 || type->columns.at[at].encoding > TD_STORED_UINT)
		return refuse_field(type, field, "not a numeric field");
	const char *column = type->columns.at[at].column_name;
	td_sql_append(sql, "SELECT ts, \"%w\" AS value", column);
	TD_TRY(key ? append_key(type, key, sql) : NULL);
	td_sql_append(sql, " FROM \"%w\" WHERE \"%w\" NOTNULL", type->table, column);
	return NULL;
}

struct td_error *td_model_read_field(struct td_db *db, struct td_model *model, const char *name,
				     const struct td_scope *scope, struct td_reading *reading,
				     struct td_buf *sql)
{
	static const struct td_scope_columns columns = { "ts",		NULL,	      "common_pid",
							 "common_comm", "common_cpu", "buffer_id" };
	td_scoped(stored_types) struct td_stored_types types = { 0 };
	td_scoped(free) char *parts = strdup(name);
	TD_TRY(parts ? td_stored_types_read(db, &types) : td_error_nomem());
	TD_TRY(td_error_wrap(write_query(&types, parts, sql), "%s", name));
	td_scope_where(scope, &columns, sql);
	return td_buf_check(sql) ?: td_reading_start(reading, model, &shape, sql->data, TD_NO_PARAMETERS);
}
