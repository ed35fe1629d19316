/*
 * The intersection of two sets of intervals as a virtual table, written as in Perfetto:
 *
 *	CREATE VIRTUAL TABLE temp.j USING span_join(a PARTITIONED cpu, (SELECT ...) PARTITIONED cpu);
 *
 * Its columns are the overlap's ts and dur, then the other columns of each set.
 */
#include "sql/call.h"
#include "sql/intersection.h"

#include <ctype.h>
#include <strings.h>

enum {
	FIRST_ARGUMENT = 3, // after the names of the module, the schema and the table
	TIME_COLUMNS = 2,
};

struct source {
	int set, column;
};

struct table {
	sqlite3_vtab base;
	sqlite3 *sqlite;
	struct td_arena text;
	const char *from[2], *partition[2];
	TD_VEC(struct source) sources; // of the columns after ts and dur
	bool running;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct td_interval_set sets[2];
	struct td_intersection join;
	int64_t row;
};

static int disconnect_table(sqlite3_vtab *base)
{
	struct table *table = (struct table *)base;
	td_arena_free(&table->text);
	td_vec_free(&table->sources);
	free(table);
	return SQLITE_OK;
}

/* The word that ends at *@end, which moves to the end of the text before it. */
static const char *take_last_word(struct td_arena *arena, const char *text, const char **end)
{
	const char *start = *end;
	while (start > text && (isalnum((uint8_t)start[-1]) || start[-1] == '_'))
		start--;
	const char *word = td_arena_copy(arena, start, *end - start);
	for (*end = start; *end > text && isspace((uint8_t)(*end)[-1]);)
		--*end;
	return word;
}

static struct td_error *read_argument(struct table *table, int set, const char *text)
{
	const char *end = text + strlen(text);
	const char *column = TD_NEED(take_last_word(&table->text, text, &end));
	const char *keyword = TD_NEED(take_last_word(&table->text, text, &end));
	bool partitioned = strcasecmp(keyword, "PARTITIONED") == 0;
	table->partition[set] = partitioned ? column : NULL;
	table->from[set] =
		td_arena_copy(&table->text, text, partitioned ? (size_t)(end - text) : strlen(text));
	return table->from[set] ? NULL : td_error_nomem();
}

static int find_column(sqlite3_stmt *rows, const char *name)
{
	for (int i = 0; name && i < sqlite3_column_count(rows); i++)
		if (sqlite3_stricmp(sqlite3_column_name(rows, i), name) == 0)
			return i;
	return -1;
}

static struct td_error *prepare_set(const struct table *table, int which, struct td_interval_set *set)
{
	set->label = which ? "span_join's second set" : "span_join's first set";
	TD_TRY(td_sql_prepare(table->sqlite, &set->rows, "SELECT * FROM %s", table->from[which]));
	set->ts = find_column(set->rows, "ts");
	set->dur = find_column(set->rows, "dur");
	set->partition = find_column(set->rows, table->partition[which]);
	set->buffer_id = find_column(set->rows, "buffer_id");
	const char *missing = set->ts < 0	   ? "ts"
			      : set->dur < 0	   ? "dur"
			      : set->partition < 0 ? table->partition[which]
						   : NULL;
	return missing ? td_error_new(TD_E_INVALID, "%s has no column %s", set->label, missing) : NULL;
}

/* A name that is taken gets _2, _3..., as the fields of an event do. */
static struct td_error *declare_column(struct td_strings *taken, const char *name, struct td_buf *sql)
{
	td_scoped(buf) struct td_buf unique = { 0 };
	for (const char *at = name; *at; at++)
		td_buf_putc(&unique, (char)tolower((uint8_t)*at));
	size_t size = unique.size;
	for (int n = 2; !unique.failed && td_strings_find(taken, td_buf_text(&unique), unique.size); n++) {
		td_buf_truncate(&unique, size);
		td_buf_printf(&unique, "_%d", n);
	}
	if (unique.failed || !td_strings_add(taken, td_buf_text(&unique), unique.size))
		return td_error_nomem();
	td_sql_append(sql, ", \"%w%s\"", name, td_buf_text(&unique) + size);
	return NULL;
}

static struct td_error *declare_set(struct table *table, int which, struct td_strings *taken,
				    struct td_buf *sql)
{
	struct td_interval_set set = { 0 };
	struct td_error *error = prepare_set(table, which, &set);
	td_scoped(stmt) sqlite3_stmt *rows = set.rows;
	TD_TRY(error);
	bool repeats_partition = which == 1 && table->partition[0] &&
				 sqlite3_stricmp(table->partition[0], table->partition[1]) == 0;
	for (int i = 0; i < sqlite3_column_count(rows); i++) {
		if (i == set.ts || i == set.dur || (i == set.partition && repeats_partition))
			continue;
		TD_TRY(declare_column(taken, sqlite3_column_name(rows, i) ?: "", sql));
		TD_TRY(td_vec_push(&table->sources, (struct source){ which, i }));
	}
	return NULL;
}

static struct td_error *declare(struct table *table, int count, const char *const *arguments)
{
	// The arguments run as trusted SQL, so they must never come from a database file.
	if (count != FIRST_ARGUMENT + 2 || strcmp(arguments[1], "temp") != 0)
		return td_error_new(TD_E_INVALID,
				    "write it as: CREATE VIRTUAL TABLE temp.NAME USING "
				    "span_join(a [PARTITIONED column], b [PARTITIONED column])");
	td_scoped(strings) struct td_strings taken = { 0 };
	td_scoped(buf) struct td_buf sql = { 0 };
	td_buf_puts(&sql, "CREATE TABLE x (ts INTEGER, dur INTEGER");
	for (int set = 0; set < 2; set++) {
		TD_TRY(read_argument(table, set, arguments[FIRST_ARGUMENT + set]));
		TD_TRY(declare_set(table, set, &taken, &sql));
	}
	td_buf_putc(&sql, ')');
	TD_TRY(td_buf_check(&sql));
	return sqlite3_declare_vtab(table->sqlite, sql.data) ? td_error_sqlite(table->sqlite) : NULL;
}

static int connect_table(sqlite3 *sqlite, void *unused, int count, const char *const *arguments,
			 sqlite3_vtab **made, char **message)
{
	(void)unused;
	struct table *table = calloc(1, sizeof(*table));
	if (!table)
		return SQLITE_NOMEM;
	table->sqlite = sqlite;
	int status = td_sql_status(message, declare(table, count, arguments));
	if (status)
		disconnect_table(&table->base);
	else
		*made = &table->base;
	return status;
}

/* There is only the full scan. Its cost keeps it in the outermost loop of a join. */
static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
	(void)table;
	info->estimatedCost = 1e15;
	return SQLITE_OK;
}

static int held_set(const struct table *table)
{
	return table->partition[1] && !table->partition[0] ? 0 : 1;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = (struct cursor *)base;
	sqlite3_finalize(cursor->sets[0].rows);
	sqlite3_finalize(cursor->sets[1].rows);
	td_intersection_free(&cursor->join);
	free(cursor);
	return SQLITE_OK;
}

static struct td_error *prepare_cursor(const struct table *table, struct cursor *cursor)
{
	if (table->running)
		return td_error_new(TD_E_INVALID, "a span_join cannot read itself");
	TD_TRY(prepare_set(table, 0, &cursor->sets[0]));
	TD_TRY(prepare_set(table, 1, &cursor->sets[1]));
	td_vec_each(source, &table->sources)
		if (source->column >= sqlite3_column_count(cursor->sets[source->set].rows))
			return td_error_new(TD_E_INVALID,
					    "a set of this span_join has changed: create it again");
	cursor->join.held = cursor->sets[held_set(table)];
	cursor->join.streamed = cursor->sets[!held_set(table)];
	return NULL;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **made)
{
	struct cursor *cursor = calloc(1, sizeof(*cursor));
	if (!cursor)
		return SQLITE_NOMEM;
	int status = td_sql_status(&base->zErrMsg, prepare_cursor((struct table *)base, cursor));
	if (status)
		close_cursor(&cursor->base);
	else
		*made = &cursor->base;
	return status;
}

static int move(sqlite3_vtab_cursor *base, struct td_error *(*step)(struct td_intersection *))
{
	struct table *table = (struct table *)base->pVtab;
	table->running = true;
	struct td_error *error = step(&((struct cursor *)base)->join);
	table->running = false;
	return td_sql_status(&table->base.zErrMsg, error);
}

static int start(sqlite3_vtab_cursor *base, int plan_id, const char *plan_text, int count,
		 sqlite3_value **arguments)
{
	(void)plan_id, (void)plan_text, (void)count, (void)arguments;
	((struct cursor *)base)->row = 0;
	return move(base, td_intersection_start);
}

static int next(sqlite3_vtab_cursor *base)
{
	((struct cursor *)base)->row++;
	return move(base, td_intersection_next);
}

static int is_done(sqlite3_vtab_cursor *base)
{
	return !((struct cursor *)base)->join.match;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	const struct table *table = (struct table *)base->pVtab;
	const struct td_intersection *join = &((struct cursor *)base)->join;
	if (column < TIME_COLUMNS) {
		sqlite3_result_int64(context, column ? join->end - join->ts : join->ts);
		return SQLITE_OK;
	}
	struct source source = table->sources.at[column - TIME_COLUMNS];
	if (source.set == held_set(table))
		td_sql_give(context, join->match->values[source.column]);
	else
		sqlite3_result_value(context, sqlite3_column_value(join->streamed.rows, source.column));
	return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	*rowid = ((struct cursor *)base)->row;
	return SQLITE_OK;
}

const sqlite3_module td_span_join_module = {
	.xCreate = connect_table,
	.xConnect = connect_table,
	.xBestIndex = plan,
	.xDisconnect = disconnect_table,
	.xDestroy = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = start,
	.xNext = next,
	.xEof = is_done,
	.xColumn = give_column,
	.xRowid = give_rowid,
};
