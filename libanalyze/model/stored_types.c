#include "model/stored_types.h"

#include "base/text.h"
#include "format/event_glob.h"
#include "format/limits.h"
#include "model/facts.h"
#include "model/rows.h"

struct type_row {
	int64_t id;
	const char *system, *name, *table_name, *format;
};

TD_SHAPE(type_shape, struct type_row, TD_MEMBER(id), TD_MEMBER(system), TD_MEMBER(name),
	 TD_MEMBER(table_name), TD_MEMBER(format));
TD_SHAPE(unused_shape, struct td_unused_type, TD_MEMBER(system), TD_MEMBER(name));
TD_SHAPE(column_shape, struct td_stored_column, TD_MEMBER(name), TD_MEMBER(column_name),
	 TD_MEMBER(declared_type), TD_MEMBER(encoding_name), TD_MEMBER(field_index), TD_MEMBER(element),
	 TD_MEMBER(is_element));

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

static struct td_error *read_columns(struct td_model *model, int64_t id, struct td_stored_type *type)
{
	TD_TRY(td_model_all(
		model, &column_shape, &type->columns,
		"SELECT ifnull(CASE WHEN element IS NULL THEN name ELSE column_name END, '') AS name,"
		" ifnull(column_name, '') AS column_name, ifnull(declared_type, '') AS declared_type,"
		" encoding AS encoding_name, field_index, ifnull(element, 0) AS element, element NOTNULL AS is_element"
		" FROM main.event_field WHERE type_id = ?1 ORDER BY position LIMIT ?2",
		TD_ROW(td_integer(id), td_integer(sqlite3_limit(model->sqlite, SQLITE_LIMIT_COLUMN, -1)))));
	td_vec_each(column, &type->columns)
		column->encoding = encoding_named(column->encoding_name ?: "");
	return NULL;
}

static struct td_error *read_format(struct td_stored_types *types, const char *stored, const char **format)
{
	if (!stored || !*stored)
		return NULL;
	td_scoped(buf) struct td_buf bytes = { 0 };
	td_text_restore(&bytes, stored, strlen(stored));
	*format = td_arena_copy(&types->arena, bytes.data, bytes.size);
	return *format ? td_buf_check(&bytes) : td_error_nomem();
}

struct td_error *td_stored_types_open(sqlite3 *sqlite, struct td_stored_types *types)
{
	TD_TRY(td_model_open(sqlite, &types->model));
	struct td_meta meta;
	TD_TRY(td_model_meta(types->model, &meta));
	types->abi = (struct td_abi){ meta.long_size == 4 ? 4 : 8, !td_text_compare(meta.byte_order, "big") };
	types->cpus = td_min(td_max(meta.cpus, 1), TD_MAX_CPUS);
	td_scoped(vec) TD_VEC(struct type_row) rows = { 0 };
	TD_TRY(td_model_all(types->model, &type_shape, &rows,
			    "SELECT id, system, name, table_name, format FROM main.event_type LIMIT ?1",
			    TD_ROW(td_integer(TD_MAX_FORMATS))));
	TD_TRY(td_vec_extend(&types->all, rows.count));
	td_vec_each(row, &rows) {
		struct td_stored_type *type = &types->all.at[row - rows.at];
		type->kernel = (struct td_event_type){ row->id, row->system ?: "", row->name ?: "" };
		type->table = row->table_name ?: "";
		TD_TRY(read_format(types, row->format, &type->kernel.format));
		TD_TRY(read_columns(types->model, row->id, type));
	}
	return NULL;
}

struct td_error *td_stored_types_read(struct td_db *db, struct td_stored_types *types)
{
	return td_error_wrap(td_stored_types_open(db->sqlite, types), "%s", db->name);
}

struct td_error *td_unused_types_read(struct td_model *model, td_unused_types *unused)
{
	return td_model_all(
		model, &unused_shape, unused,
		"SELECT ifnull(system, '') AS system, ifnull(name, '') AS name FROM td_unused_type",
		TD_NO_PARAMETERS);
}

/* An event that the kernel has, but that never occurred, is no mistake of the user's. */
static struct td_error *select_matches(struct td_db *db, struct td_stored_types *const *types, size_t count,
				       const char *glob)
{
	bool found = false;
	for (size_t i = 0; i < count; i++)
		td_vec_each(type, &types[i]->all)
			if (td_event_glob_matches(glob, type->kernel.system, type->kernel.name))
				found = type->selected = true;
	if (found)
		return NULL;
	td_scoped(vec) td_unused_types unused = { 0 };
	for (size_t i = 0; i < count; i++)
		TD_TRY(td_unused_types_read(types[i]->model, &unused));
	td_vec_each(type, &unused) {
		if (td_event_glob_matches(glob, type->system, type->name)) {
			td_warn(&db->observer, "%s holds no '%s' events", db->name, glob);
			return NULL;
		}
	}
	return td_error_wrap(td_event_glob_unmatched(glob), "%s", db->name);
}

struct td_error *td_stored_types_select_among(struct td_db *db, struct td_stored_types *const *types,
					      size_t count, const char *const *lists)
{
	for (size_t i = 0; i < count; i++)
		td_vec_each(type, &types[i]->all)
			type->selected = !lists;
	for (; lists && *lists; lists++) {
		td_scoped(free) char *list = TD_NEED(strdup(*lists));
		for (char *rest = list, *glob; (glob = strsep(&rest, ","));)
			TD_TRY(select_matches(db, types, count, glob));
	}
	return NULL;
}

struct td_error *td_stored_types_select(struct td_db *db, struct td_stored_types *types,
					const char *const *lists)
{
	return td_stored_types_select_among(db, &types, 1, lists);
}

void td_stored_types_free(struct td_stored_types *types)
{
	td_vec_each(type, &types->all) {
		td_vec_free(&type->columns);
		sqlite3_finalize(type->by_key);
	}
	td_vec_free(&types->all);
	td_vec_free(&types->recent);
	td_arena_free(&types->arena);
	td_model_close(td_take(types->model));
}

struct td_stored_type *td_stored_type_named(const struct td_stored_types *types, const char *name)
{
	td_vec_each(type, &types->all)
		if (sqlite3_stricmp(type->table, name) == 0)
			return type;
	const char *colon = strchr(name, ':');
	td_vec_each(type, &types->all) {
		const char *system = type->kernel.system;
		if (strcmp(type->kernel.name, colon ? colon + 1 : name) == 0 &&
		    (!colon ||
		     (strlen(system) == (size_t)(colon - name) && strncmp(system, name, colon - name) == 0)))
			return type;
	}
	return NULL;
}

struct td_error *td_stored_type_parse(struct td_stored_types *types, struct td_stored_type *type)
{
	if (type->is_parsed || !type->kernel.format)
		return NULL;
	type->is_parsed = true;
	td_scoped(error) struct td_error *error =
		td_fields_parse(&type->kernel, types->abi, &types->arena, NULL);
	if (error)
		return td_error_code(error) == TD_E_LIMIT ? NULL : td_take(error);
	return td_wording_parse(&type->kernel, types->abi, &types->arena, &type->wording);
}

int td_stored_column_find(const struct td_stored_type *type, const char *name)
{
	td_vec_each(column, &type->columns)
		if (strcmp(column->name, name) == 0)
			return (int)(column - type->columns.at);
	return -1;
}

const struct td_field *td_stored_column_field(const struct td_stored_type *type,
					      const struct td_stored_column *column)
{
	bool is_known = (uint64_t)column->field_index < type->kernel.field_count;
	return is_known ? &type->kernel.fields[column->field_index] : NULL;
}
