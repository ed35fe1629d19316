#include "import/event_table.h"

#include "base/text.h"
#include "import/table_names.h"

enum {
	MOST_SPREAD_ELEMENTS = 16,
	SQLITE_MOST_COLUMNS = 2000,
};

static const struct leading_column {
	const char *name, *type, *meaning;
} leading[TD_LEADING_COLUMNS] = {
	{ "ts", "INTEGER NOT NULL", "When it was recorded" },
	{ "eid", "INTEGER NOT NULL", "Unique, in merge order; sort by (ts, eid)" },
	{ "buffer_id", "INTEGER", "See buffer" },
	{ "common_utid", "INTEGER", "The thread that was running; see thread" },
	{ "common_cpu", "INTEGER", "The CPU that recorded it" },
	{ "common_pid", "INTEGER", "The id of the thread that was running" },
	{ "common_comm", "TEXT", "That thread's name at the time" },
	{ "common_flags", "INTEGER", "The kernel's context flags" },
	{ "common_preempt_count", "INTEGER", "The kernel's preemption depth" },
};

static const struct {
	const char *name, *sql_type, *remark;
} encodings[] = {
	[TD_ENCODING_NUMBER] = { "int", "INTEGER", "" },
	[TD_ENCODING_STRING] = { "string", "TEXT", "" },
	[TD_ENCODING_LINE] = { "string", "TEXT", ", without its final newline" },
	[TD_ENCODING_BYTES] = { "bytes", "BLOB", "" },
	[TD_ENCODING_ARRAY] = { "array", "TEXT", ", as a JSON array" },
	[TD_ENCODING_CPUMASK] = { "cpumask", "TEXT", ", as a JSON array of CPUs" },
	[TD_ENCODING_STACK] = { "stack", "INTEGER", "; see stack_frame" },
	[TD_ENCODING_MESSAGE] = { "message", "TEXT", "The formatted text" },
};

static enum td_column_encoding encoding_of(const struct td_event_type *type, const struct td_field *field)
{
	static const enum td_column_encoding by_class[] = {
		[TD_CLASS_NUMBER] = TD_ENCODING_NUMBER,	  [TD_CLASS_STRING] = TD_ENCODING_STRING,
		[TD_CLASS_BYTES] = TD_ENCODING_BYTES,	  [TD_CLASS_ARRAY] = TD_ENCODING_ARRAY,
		[TD_CLASS_CPUMASK] = TD_ENCODING_CPUMASK, [TD_CLASS_STACK] = TD_ENCODING_STACK,
	};
	bool marker = strcmp(type->system, "ftrace") == 0 && strcmp(type->name, "print") == 0;
	return marker && field->class == TD_CLASS_STRING ? TD_ENCODING_LINE : by_class[field->class];
}

static struct td_error *add_column(struct td_event_table *table, struct td_strings *taken, const char *stem,
				   struct td_event_column column)
{
	td_scoped(buf) struct td_buf name = { 0 };
	td_text_store(&name, stem, strlen(stem));
	if (column.element >= 0)
		td_buf_printf(&name, "_%d", column.element);
	TD_TRY(td_claim_name(taken, &name));
	column.name = td_arena_copy(&table->names, name.data, name.size);
	return column.name ? td_vec_push(&table->columns, column) : td_error_nomem();
}

static struct td_error *add_field(struct td_event_table *table, struct td_strings *taken,
				  const struct td_field *field)
{
	struct td_event_column column = { encoding_of(table->type, field), *field, field, -1 };
	size_t elements = field->class == TD_CLASS_ARRAY && field->place == TD_PLACE_FIXED
				  ? field->size / field->element_size
				  : 0;
	size_t columns_at_most =
		TD_LEADING_COLUMNS + table->columns.count + elements + table->type->field_count;
	if (!elements || elements > MOST_SPREAD_ELEMENTS || columns_at_most > SQLITE_MOST_COLUMNS)
		return add_column(table, taken, field->class == TD_CLASS_STACK ? "stack_id" : field->name,
				  column);
	column.encoding = TD_ENCODING_NUMBER;
	column.field.class = TD_CLASS_NUMBER;
	column.field.size = field->element_size;
	for (column.element = 0; column.element < (int)elements; column.element++) {
		TD_TRY(add_column(table, taken, field->name, column));
		column.field.offset += field->element_size;
	}
	return NULL;
}

static bool has_leading_column(const struct td_event_type *type, const struct td_field *field)
{
	bool common = field < type->fields + type->common_count;
	return field == type->flags || field == type->preempt_count ||
	       (common &&
		(strcmp(field->name, "common_type") == 0 || strcmp(field->name, "common_pid") == 0));
}

static struct td_error *plan_columns(struct td_event_table *table)
{
	const struct td_event_type *type = table->type;
	td_scoped(strings) struct td_strings taken = { 0 };
	for (size_t i = 0; i < TD_LEADING_COLUMNS; i++)
		if (!td_strings_add(&taken, leading[i].name, strlen(leading[i].name)))
			return td_error_nomem();
	for (size_t i = 0; i < type->field_count; i++)
		if (!has_leading_column(type, &type->fields[i]))
			TD_TRY(add_field(table, &taken, &type->fields[i]));
	if (!type->has_message)
		return NULL;
	return add_column(table, &taken, "message",
			  (struct td_event_column){ TD_ENCODING_MESSAGE, .element = -1 });
}

/* The file's words go into a SQL comment, which a line break would end. */
static void append_comment_text(struct td_buf *sql, const char *text)
{
	for (; text && *text; text++)
		td_buf_putc(sql, *text >= ' ' && *text <= '~' ? *text : '?');
}

static void append_create(struct td_buf *sql, const struct td_event_table *table)
{
	td_sql_append(sql, "CREATE TABLE \"%w\" ( -- Events of ", table->name);
	append_comment_text(sql, table->type->system);
	td_buf_putc(sql, ':');
	append_comment_text(sql, table->type->name);
	for (size_t i = 0; i < TD_LEADING_COLUMNS; i++)
		td_buf_printf(sql, "\n\t%s %s, -- %s", leading[i].name, leading[i].type, leading[i].meaning);
	td_vec_each(column, &table->columns) {
		td_sql_append(sql, "\n\t\"%w\" %s, -- ", column->name, encodings[column->encoding].sql_type);
		append_comment_text(sql, column->field.declared_type);
		td_buf_puts(sql, encodings[column->encoding].remark);
	}
	td_buf_puts(sql, "\n\tPRIMARY KEY (ts, eid)\n) WITHOUT ROWID");
}

struct td_error *td_event_table_new(const struct td_event_type *type, const char *name,
				    struct td_loader *loader, struct td_event_table **table)
{
	struct td_event_table *made = TD_NEED(*table = calloc(1, sizeof(*made)));
	*made = (struct td_event_table){ .type = type, .name = name };
	TD_TRY(plan_columns(made));
	made->row = calloc(TD_LEADING_COLUMNS + made->columns.count, sizeof(*made->row));
	made->texts = calloc(made->columns.count + 1, sizeof(*made->texts));
	td_scoped(buf) struct td_buf sql = { 0 };
	append_create(&sql, made);
	if (!made->row || !made->texts || sql.failed)
		return td_error_nomem();
	TD_TRY(td_error_wrap(td_loader_add_table(loader, name, sql.data, &made->sink), "event %s", name));
	return td_quick_plan_new(made, &made->quick);
}

void td_event_table_free(struct td_event_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; table->texts && i < table->columns.count; i++)
		td_buf_free(&table->texts[i]);
	free(table->texts);
	free(table->row);
	free(table->quick);
	td_vec_free(&table->columns);
	td_arena_free(&table->names);
	free(table);
}

struct td_error *td_event_table_describe(const struct td_event_table *table, struct td_loader *loader)
{
	struct td_sink *fields;
	TD_TRY(td_loader_sink(loader, "event_field", &fields));
	td_scoped(arena) struct td_arena texts = { 0 };
	td_vec_each(column, &table->columns) {
		const struct td_field *field = column->declared;
		bool is_unsigned = column->encoding == TD_ENCODING_NUMBER && !column->field.is_signed;
		struct td_value name, declared_type;
		TD_TRY(td_text_value(&texts, field ? field->name : "message", &name));
		TD_TRY(td_text_value(&texts, column->field.declared_type, &declared_type));
		TD_TRY(td_sink_append(
			fields, TD_ROW(td_integer(table->type->id), td_integer(column - table->columns.at),
				       name, td_text(column->name),
				       td_text(is_unsigned ? "uint" : encodings[column->encoding].name),
				       field ? td_integer(field - table->type->fields) : td_null(),
				       column->element >= 0 ? td_integer(column->element) : td_null(),
				       declared_type)));
	}
	return NULL;
}
