#include "show/stored_types.h"

#include "base/text.h"
#include "format/event_glob.h"
#include "format/limits.h"

static const char *keep(struct td_stored_types *types, sqlite3_stmt *row, int column)
{
	const char *text = td_sql_column_text(row, column);
	return td_arena_copy(&types->arena, text, strlen(text));
}

static enum td_stored_encoding encoding_named(const char *name)
{
	static const char *const names[] = {
		[TD_STORED_INT] = "int",     [TD_STORED_UINT] = "uint",	      [TD_STORED_STRING] = "string",
		[TD_STORED_BYTES] = "bytes", [TD_STORED_ARRAY] = "array",     [TD_STORED_CPUMASK] = "cpumask",
		[TD_STORED_STACK] = "stack", [TD_STORED_MESSAGE] = "message",
	};
	for (size_t i = 0; i < td_countof(names); i++)
		if (strcmp(names[i], name) == 0)
			return i;
	return TD_STORED_BYTES;
}

static struct td_error *read_columns(struct td_stored_types *types, sqlite3_stmt *fields, int64_t id,
				     struct td_stored_type *type)
{
	TD_TRY(td_sql_bind(fields, TD_ROW(td_integer(id))));
	struct td_error *error = NULL;
	while (td_sql_next(fields, &error)) {
		struct td_stored_column column = {
			.name = keep(types, fields, 0),
			.column_name = keep(types, fields, 1),
			.declared_type = keep(types, fields, 2),
			.encoding = encoding_named(td_sql_column_text(fields, 3)),
			.field_index = td_sql_column_integer(fields, 4),
			.element = sqlite3_column_int64(fields, 5),
		};
		if (!column.name || !column.column_name || !column.declared_type)
			return td_error_nomem();
		TD_TRY(td_vec_push(&type->columns, column));
	}
	return error;
}

static struct td_error *read_format(struct td_stored_types *types, const char *stored, const char **format)
{
	if (!*stored)
		return NULL;
	td_scoped(buf) struct td_buf bytes = { 0 };
	td_text_restore(&bytes, stored, strlen(stored));
	*format = td_arena_copy(&types->arena, bytes.data, bytes.size);
	return *format ? td_buf_check(&bytes) : td_error_nomem();
}

static struct td_error *read_machine(struct td_db *db, struct td_stored_types *types)
{
	int64_t narrow, big_endian;
	TD_TRY(td_sql_integer(db->sqlite, &narrow, "SELECT value = 4 FROM meta WHERE key = 'long_size'"));
	TD_TRY(td_sql_integer(db->sqlite, &big_endian,
			      "SELECT value = 'big' FROM meta WHERE key = 'byte_order'"));
	TD_TRY(td_sql_integer(db->sqlite, &types->cpus, "SELECT value FROM meta WHERE key = 'cpus'"));
	types->abi = (struct td_abi){ narrow == 1 ? 4 : 8, big_endian == 1 };
	types->cpus = td_min(td_max(types->cpus, 1), TD_MAX_CPUS);
	return NULL;
}

struct td_error *td_stored_types_read(struct td_db *db, struct td_stored_types *types)
{
	TD_TRY(read_machine(db, types));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	td_scoped(stmt) sqlite3_stmt *fields = NULL;
	TD_TRY(td_sql_prepare(db->sqlite, &rows,
			      "SELECT id, system, name, table_name, format FROM event_type LIMIT %d",
			      TD_MAX_FORMATS));
	TD_TRY(td_sql_prepare(db->sqlite, &fields,
			      "SELECT iif(element IS NULL, name, column_name), column_name, declared_type,"
			      " encoding, field_index, element FROM event_field WHERE type_id = ?"
			      " ORDER BY position LIMIT %d",
			      sqlite3_limit(db->sqlite, SQLITE_LIMIT_COLUMN, -1)));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		int64_t id = sqlite3_column_int64(rows, 0);
		TD_TRY(td_vec_extend(&types->all, types->all.count + 1));
		struct td_stored_type *type = &types->all.at[types->all.count - 1];
		type->kernel = (struct td_event_type){ id, keep(types, rows, 1), keep(types, rows, 2) };
		type->table = keep(types, rows, 3);
		if (!type->kernel.system || !type->kernel.name || !type->table)
			return td_error_nomem();
		TD_TRY(read_format(types, td_sql_column_text(rows, 4), &type->kernel.format));
		TD_TRY(read_columns(types, fields, id, type));
	}
	return error;
}

/* An event that the kernel has, but that never occurred, is no mistake of the user's. */
static struct td_error *explain_no_match(struct td_db *db, const char *glob)
{
	td_scoped(stmt) sqlite3_stmt *unused = NULL;
	TD_TRY(td_sql_prepare(db->sqlite, &unused, "SELECT system, name FROM td_unused_type"));
	struct td_error *error = NULL;
	while (td_sql_next(unused, &error)) {
		if (td_event_glob_matches(glob, td_sql_column_text(unused, 0),
					  td_sql_column_text(unused, 1))) {
			td_warn(&db->observer, "%s holds no '%s' events", db->name, glob);
			return NULL;
		}
	}
	return error ?: td_error_wrap(td_event_glob_unmatched(glob), "%s", db->name);
}

static struct td_error *select_matches(struct td_db *db, struct td_stored_types *types, const char *text,
				       size_t size)
{
	td_scoped(free) char *glob = strndup(text, size);
	if (!glob)
		return td_error_nomem();
	bool found = false;
	td_vec_each(type, &types->all)
		if (td_event_glob_matches(glob, type->kernel.system, type->kernel.name))
			found = type->selected = true;
	return found ? NULL : explain_no_match(db, glob);
}

struct td_error *td_stored_types_select(struct td_db *db, struct td_stored_types *types,
					const char *const *lists)
{
	td_vec_each(type, &types->all)
		type->selected = !lists;
	for (; lists && *lists; lists++) {
		const char *at = *lists;
		do {
			size_t size = strcspn(at, ",");
			TD_TRY(select_matches(db, types, at, size));
			at += size;
		} while (*at++);
	}
	return NULL;
}

void td_stored_types_free(struct td_stored_types *types)
{
	td_vec_each(type, &types->all)
		td_vec_free(&type->columns);
	td_vec_free(&types->all);
	td_arena_free(&types->arena);
}

int td_stored_column_find(const struct td_stored_type *type, const char *name)
{
	td_vec_each(column, &type->columns)
		if (strcmp(column->name, name) == 0)
			return (int)(column - type->columns.at);
	return -1;
}
