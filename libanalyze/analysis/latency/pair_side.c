#include "analysis/latency/pair_side.h"

#include <inttypes.h>

enum {
	FIRST_KEY_COLUMN = 4,
};

static struct td_error *missing_event(struct td_db *db, const char *event)
{
	int64_t count;
	TD_TRY(td_db_event_count(db, event, &count));
	if (count > 0)
		return td_error_new(TD_E_NOT_FOUND,
				    "the %s events were left out at import; import the trace whole", event);
	return td_error_new(TD_E_NOT_FOUND, "the trace has no %s events. Record with: trace-cmd record -e %s",
			    event, event);
}

/* "a:b" is an event and its field, unless a is a system. Leaves *@fields NULL if there are none. */
static struct td_error *split_words(struct td_db *db, char *words, char **fields)
{
	char *first = strchr(words, ':'), *last = strrchr(words, ':');
	if (!last)
		return NULL;
	int64_t is_event = 0;
	if (first == last)
		TD_TRY(td_sql_integer(
			db->sqlite, &is_event,
			"SELECT count(*) FROM (SELECT system, name FROM event_type UNION ALL "
			"SELECT system, name FROM td_unused_type) WHERE system || ':' || name = %Q",
			words));
	if (!is_event) {
		*last = '\0';
		*fields = last + 1;
	}
	return NULL;
}

static struct td_error *missing_field(struct td_db *db, const char *table, const char *field)
{
	td_scoped(buf) struct td_buf names = { 0 };
	TD_TRY(td_sql_text(
		db->sqlite, &names,
		"SELECT group_concat(name, ', ') FROM pragma_table_info(%Q) WHERE name NOT IN ('ts', 'eid', 'buffer_id')",
		table));
	return td_error_new(TD_E_NOT_FOUND, "%s has no field \"%s\"; it has %s", table, field,
			    td_buf_text(&names));
}

/* The kernel's name of a field comes first, then a column's, then cpu or pid for common_cpu or common_pid. */
static struct td_error *add_key(struct td_db *db, const char *field, struct td_pair_side *side)
{
	const char *table = side->table.data;
	td_scoped(buf) struct td_buf column = { 0 };
	TD_TRY(td_sql_text(
		db->sqlite, &column,
		"SELECT column_name, 0 FROM event_field AS f JOIN event_type AS t ON t.id = f.type_id "
		"WHERE t.table_name = %Q AND f.name = %Q AND element IS NULL UNION ALL "
		"SELECT name, 1 + (name <> %Q) FROM pragma_table_info(%Q) WHERE name IN (%Q, 'common_' || %Q) ORDER BY 2",
		table, field, field, table, field, field));
	if (!column.size)
		return missing_field(db, table, field);
	td_sql_append(&side->key_columns, ", \"%w\"", column.data);
	side->key_count++;
	return td_buf_check(&side->key_columns);
}

struct td_error *td_pair_side_resolve(struct td_db *db, const char *words, struct td_pair_side *side)
{
	td_scoped(free) char *event = strdup(words);
	if (!event)
		return td_error_nomem();
	char *fields = NULL;
	TD_TRY(split_words(db, event, &fields));
	TD_TRY(td_db_event_table(db, event, &side->table));
	if (!side->table.size)
		return missing_event(db, event);
	while (fields) {
		const char *field = strsep(&fields, ", ");
		if (*field)
			TD_TRY(add_key(db, field, side));
	}
	return side->key_count ? NULL : add_key(db, "common_utid", side);
}

struct td_error *td_pair_side_start(struct td_db *db, int64_t buffer_id, struct td_pair_side *side)
{
	TD_TRY(td_sql_prepare(
		db->sqlite, &side->rows,
		"SELECT ts, eid, common_utid, common_cpu%s FROM \"%w\" WHERE buffer_id = %lld ORDER BY ts, eid",
		side->key_columns.data, side->table.data, buffer_id));
	return td_pair_side_next(side);
}

/* A comma within a text is written as stored text could, so that different keys stay different. */
static void add_value(struct td_buf *key, struct td_value value)
{
	const unsigned char *bytes = value.blob;
	if (value.type == TD_INTEGER && value.integer < INT32_MIN) { // a kernel address
		td_buf_printf(key, "0x%" PRIx64, (uint64_t)value.integer);
	} else if (value.type == TD_INTEGER) {
		td_buf_printf(key, "%" PRId64, value.integer);
	} else if (value.type == TD_REAL) {
		td_buf_printf(key, "%.17g", value.real);
	} else if (value.type != TD_NULL) {
		for (size_t i = 0; i < value.size; i++) {
			if (value.type == TD_BLOB || bytes[i] == ',')
				td_buf_printf(key, "\\x%02x", bytes[i]);
			else
				td_buf_putc(key, (char)bytes[i]);
		}
	}
}

struct td_error *td_pair_side_next(struct td_pair_side *side)
{
	struct td_error *error = NULL;
	side->has_event = td_sql_next(side->rows, &error);
	if (!side->has_event)
		return error;
	side->ts = td_sql_column_integer(side->rows, 0);
	side->eid = td_sql_column_integer(side->rows, 1);
	side->utid = td_sql_column_integer(side->rows, 2);
	side->cpu = td_sql_column_integer(side->rows, 3);
	td_buf_truncate(&side->key, 0);
	for (int i = 0; i < side->key_count; i++) {
		if (i)
			td_buf_putc(&side->key, ',');
		add_value(&side->key, td_sql_value(side->rows, FIRST_KEY_COLUMN + i));
	}
	return td_buf_check(&side->key);
}

void td_pair_side_free(struct td_pair_side *side)
{
	sqlite3_finalize(side->rows);
	td_buf_free(&side->table);
	td_buf_free(&side->key_columns);
	td_buf_free(&side->key);
}
