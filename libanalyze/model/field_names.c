#include "model/field_names.h"

#include "base/embedded.h"
#include "base/text.h"
#include "format/pointed.h"
#include "format/value_names.h"
#include "model/database/derived.h"

enum {
	MOST_CONTEXTS = 64,
};

struct td_field_namer {
	struct td_value_names names;
	const char *address_letters; // or NULL
	size_t context_count; // 0 if it has no names
	int64_t contexts[][TD_MAX_NAME_DEPENDENCIES]; // the values that the other fields have together
};

static bool may_have_names(const struct td_stored_type *type)
{
	return type->kernel.format &&
	       (strstr(type->kernel.format, "__print_") || strstr(type->kernel.format, "%p"));
}

static struct td_error *read_contexts(sqlite3 *sqlite, const struct td_stored_type *type,
				      struct td_field_namer *namer)
{
	td_scoped(buf) struct td_buf columns = { 0 };
	for (size_t i = 0; i < namer->names.other_count; i++) {
		int other = td_stored_column_find(type, namer->names.others[i]->name);
		if (other < 0)
			return NULL;
		td_sql_append(&columns, "%s\"%w\"", i ? ", " : "", type->columns.at[other].column_name);
	}
	TD_TRY(td_buf_check(&columns));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(sqlite, &rows, "SELECT DISTINCT %s FROM main.\"%w\"", columns.data,
			      type->table));
	struct td_error *error = NULL;
	size_t count = 0;
	for (; td_sql_next(rows, &error); count++) {
		if (count == MOST_CONTEXTS)
			return NULL;
		for (size_t i = 0; i < namer->names.other_count; i++)
			namer->contexts[count][i] = sqlite3_column_int64(rows, (int)i);
	}
	namer->context_count = count;
	return error;
}

struct td_error *td_field_namer_find(struct td_stored_types *types, struct td_stored_type *type,
				     struct td_stored_column *column, const struct td_field_namer **namer)
{
	*namer = column->namer;
	if (column->sought_namer || !may_have_names(type))
		return NULL;
	TD_TRY(td_stored_type_parse(types, type));
	const struct td_field *field = td_stored_column_field(type, column);
	struct td_field_namer found = { .address_letters = td_address_letters(type->wording, field) };
	bool has_names = td_value_names_find(type->wording, types->abi, field, &found.names);
	if (has_names || found.address_letters) {
		size_t room = found.names.other_count ? MOST_CONTEXTS : 1;
		struct td_field_namer *made = TD_NEED(
			td_arena_alloc(&types->arena, sizeof(*made) + room * sizeof(*made->contexts)));
		*made = found;
		if (found.names.other_count)
			TD_TRY(read_contexts(types->model->sqlite, type, made));
		else
			made->context_count = has_names;
		*namer = column->namer = made;
	}
	column->sought_namer = true;
	return NULL;
}

bool td_put_value_name(const struct td_field_namer *namer, int64_t value, struct td_buf *out)
{
	td_scoped(buf) struct td_buf first = { 0 };
	td_scoped(buf) struct td_buf other = { 0 };
	for (size_t i = 0; i < namer->context_count; i++) {
		td_buf_truncate(&other, 0);
		if (!td_value_name_given(&namer->names, value, namer->contexts[i], i ? &other : &first) ||
		    (i && strcmp(first.data, other.data) != 0))
			return false;
	}
	td_text_store(out, td_buf_text(&first), first.size);
	return first.size;
}

bool td_put_value_as_address(const struct td_field_namer *namer, struct td_value value, struct td_buf *out)
{
	if (!namer->address_letters || (value.type != TD_BLOB && value.type != TD_INTEGER))
		return false;
	const struct td_field *field = namer->names.field;
	struct td_bytes bytes = { value.blob, value.size };
	uint8_t number[sizeof(value.integer)];
	if (value.type == TD_INTEGER) {
		bytes = (struct td_bytes){ number, field->element_size };
		for (size_t i = 0; i < bytes.size; i++)
			number[field->big_endian ? bytes.size - 1 - i : i] = (uint64_t)value.integer >> 8 * i;
	}
	return td_put_pointed(out, namer->address_letters, 0, bytes, field->big_endian);
}

struct storing {
	sqlite3_stmt *insert;
	const struct td_stored_type *type;
	const struct td_stored_column *column;
};

static struct td_error *store_name(void *context, int64_t value, const char *name, bool is_flag)
{
	const struct storing *storing = context;
	td_scoped(buf) struct td_buf text = { 0 };
	td_text_store(&text, name, strlen(name));
	TD_TRY(td_buf_check(&text));
	return td_sql_run(storing->insert,
			  TD_ROW(td_integer(storing->type->kernel.id), td_text(storing->column->name),
				 td_integer(value), td_text(td_buf_text(&text)), td_integer(is_flag)));
}

static struct td_error *store_all(sqlite3 *sqlite)
{
	td_scoped(stored_types) struct td_stored_types types = { 0 };
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_stored_types_open(sqlite, &types));
	// Of two names for one value, the kernel prints the first.
	TD_TRY(td_sql_prepare(sqlite, &insert, "INSERT OR IGNORE INTO td_field_name VALUES (?, ?, ?, ?, ?)"));
	td_vec_each(type, &types.all) {
		if (!type->kernel.format || !strstr(type->kernel.format, "__print_"))
			continue;
		td_vec_each(column, &type->columns) {
			const struct td_field_namer *namer;
			TD_TRY(td_field_namer_find(&types, type, column, &namer));
			if (namer && namer->context_count == 1) // or else a value may have several names
				TD_TRY(td_value_names_each(&namer->names, namer->contexts[0], store_name,
							   &(struct storing){ insert, type, column }));
		}
	}
	return NULL;
}

/* @create is SQL to run first, which is undone with the rest after a failure. */
static struct td_error *store_at_once(sqlite3 *sqlite, const char *create)
{
	TD_TRY(td_sql_exec(sqlite, "SAVEPOINT field_names"));
	struct td_error *error = td_sql_exec(sqlite, "%s", create) ?: store_all(sqlite);
	if (!error)
		return td_sql_exec(sqlite, "RELEASE field_names");
	td_error_free(td_sql_exec(sqlite, "ROLLBACK TO field_names; RELEASE field_names"));
	return error;
}

struct td_error *td_field_names_store(sqlite3 *sqlite)
{
	return store_at_once(sqlite, "");
}

struct td_error *td_field_names_provide(sqlite3 *sqlite)
{
	bool derived;
	TD_TRY(td_is_derived(sqlite, "td_field_name", &derived));
	if (derived)
		return NULL;
	td_scoped(buf) struct td_buf create = { 0 };
	td_buf_printf(&create, "CREATE TEMP %s",
		      strstr(td_embedded_text("schemas/field_names.sql"), "TABLE"));
	return td_buf_check(&create) ?: store_at_once(sqlite, create.data);
}
