#include "base/table.h"

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

#include <assert.h>

struct td_table {
	struct td_arena arena;
	TD_VEC(struct td_column) columns;
	TD_VEC(struct td_value *) rows;
	TD_VEC(const char *) notes;
	const char *title;
	bool ticks;
};

struct td_error *td_table_new(const struct td_column *columns, size_t count, bool ticks,
			      struct td_table **table)
{
	td_scoped(table) struct td_table *made = TD_NEED(calloc(1, sizeof(*made)));
	made->ticks = ticks;
	for (size_t i = 0; i < count; i++) {
		const char *name =
			TD_NEED(td_arena_copy(&made->arena, columns[i].name, strlen(columns[i].name)));
		TD_TRY(td_vec_push(&made->columns, (struct td_column){ name, columns[i].kind }));
	}
	*table = td_take(made);
	return NULL;
}

void td_table_free(struct td_table *table)
{
	if (!table)
		return;
	td_arena_free(&table->arena);
	td_vec_free(&table->columns);
	td_vec_free(&table->rows);
	td_vec_free(&table->notes);
	free(table);
}

struct td_error *td_table_add_row(struct td_table *table, const struct td_value *values, size_t count)
{
	assert(count == table->columns.count);
	struct td_value *row = TD_NEED(td_arena_alloc(&table->arena, count * sizeof(*row)));
	for (size_t i = 0; i < count; i++) {
		row[i] = values[i];
		if (row[i].type == TD_TEXT || row[i].type == TD_BLOB)
			row[i].text = TD_NEED(td_arena_copy(&table->arena, values[i].blob, values[i].size));
	}
	return td_vec_push(&table->rows, row);
}

TD_PRINTF(3, 0)
static struct td_error *keep_text(struct td_table *table, const char **kept, const char *format, va_list args)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_vprintf(&text, format, args);
	*kept = td_arena_copy(&table->arena, text.data, text.size);
	return *kept ? td_buf_check(&text) : td_error_nomem();
}

struct td_error *td_table_set_title(struct td_table *table, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct td_error *error = keep_text(table, &table->title, format, args);
	va_end(args);
	return error;
}

struct td_error *td_table_add_note(struct td_table *table, const char *format, ...)
{
	const char *note;
	va_list args;
	va_start(args, format);
	struct td_error *error = keep_text(table, &note, format, args);
	va_end(args);
	return error ? error : td_vec_push(&table->notes, note);
}

size_t td_table_column_count(const struct td_table *table)
{
	return table->columns.count;
}

const struct td_column *td_table_column(const struct td_table *table, size_t column)
{
	return column < table->columns.count ? &table->columns.at[column] : NULL;
}

int td_table_find_column(const struct td_table *table, const char *name)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (strcmp(table->columns.at[i].name, name) == 0)
			return (int)i;
	return -1;
}

size_t td_table_row_count(const struct td_table *table)
{
	return table->rows.count;
}

const struct td_value *td_table_row(const struct td_table *table, size_t row)
{
	return row < table->rows.count ? table->rows.at[row] : NULL;
}

const char *td_table_title(const struct td_table *table)
{
	return table->title;
}

const char *td_table_note(const struct td_table *table, size_t note)
{
	return note < table->notes.count ? table->notes.at[note] : NULL;
}

bool td_table_in_ticks(const struct td_table *table)
{
	return table->ticks;
}
