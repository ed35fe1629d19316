/* A histogram as rows with bars: SELECT * FROM buckets((SELECT histogram(dur) FROM sched_wait)) */
#include "base/vec.h"
#include "sql/call.h"

#include <jansson.h>
#include <math.h>

enum column {
	LOW,
	HIGH,
	COUNT,
	PERCENT,
	BAR,
	HISTOGRAM
};

static const char longest_bar[] = "########################################";

struct bucket {
	json_int_t low, high, count;
};

struct cursor {
	sqlite3_vtab_cursor base;
	TD_VEC(struct bucket) buckets;
	size_t row;
	double total, highest;
};

TD_DEFINE_DROP(json, json_t, json_decref)

static int connect_table(sqlite3 *sqlite, void *unused, int count, const char *const *arguments,
			 sqlite3_vtab **table, char **message)
{
	(void)unused, (void)count, (void)arguments, (void)message;
	int status = sqlite3_declare_vtab(sqlite, "CREATE TABLE x (low INTEGER, high INTEGER, count INTEGER,"
						  " percent REAL, bar TEXT, histogram HIDDEN)");
	if (status)
		return status;
	sqlite3_vtab_config(sqlite, SQLITE_VTAB_INNOCUOUS);
	*table = calloc(1, sizeof(**table));
	return *table ? SQLITE_OK : SQLITE_NOMEM;
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
	for (int i = 0; i < info->nConstraint; i++) {
		if (info->aConstraint[i].iColumn != HISTOGRAM ||
		    info->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_EQ)
			continue;
		if (!info->aConstraint[i].usable)
			return SQLITE_CONSTRAINT;
		info->aConstraintUsage[i] =
			(struct sqlite3_index_constraint_usage){ .argvIndex = 1, .omit = 1 };
		info->estimatedCost = 1;
		return SQLITE_OK;
	}
	return td_sql_status(&table->zErrMsg, td_error_new(TD_E_INVALID, "buckets() needs a histogram"));
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
	(void)table;
	struct cursor *made = calloc(1, sizeof(*made));
	*cursor = (sqlite3_vtab_cursor *)made;
	return made ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	td_vec_free(&((struct cursor *)base)->buckets);
	free(base);
	return SQLITE_OK;
}

static struct td_error *not_a_histogram(void)
{
	return td_error_new(TD_E_INVALID, "buckets() takes what histogram() gives: "
					  "buckets((SELECT histogram(dur) FROM sched_wait))");
}

static struct td_error *read_buckets(struct cursor *cursor, const char *text)
{
	td_scoped(json) json_t *array = json_loads(text, 0, NULL);
	if (!json_is_array(array))
		return not_a_histogram();
	for (size_t i = 0; i < json_array_size(array); i++) {
		struct bucket bucket;
		if (json_unpack(json_array_get(array, i), "{sI sI sI}", "low", &bucket.low, "high",
				&bucket.high, "count", &bucket.count) ||
		    bucket.count < 0)
			return not_a_histogram();
		TD_TRY(td_vec_push(&cursor->buckets, bucket));
		cursor->total += (double)bucket.count;
		cursor->highest = fmax(cursor->highest, (double)bucket.count);
	}
	return NULL;
}

static int start(sqlite3_vtab_cursor *base, int plan_id, const char *plan_text, int count,
		 sqlite3_value **arguments)
{
	(void)plan_id, (void)plan_text, (void)count;
	struct cursor *cursor = (struct cursor *)base;
	cursor->buckets.count = cursor->row = 0;
	cursor->total = 0;
	cursor->highest = 1;
	const char *text = (const char *)sqlite3_value_text(arguments[0]);
	return td_sql_status(&base->pVtab->zErrMsg, text ? read_buckets(cursor, text) : NULL);
}

static int next(sqlite3_vtab_cursor *base)
{
	((struct cursor *)base)->row++;
	return SQLITE_OK;
}

static int is_done(sqlite3_vtab_cursor *base)
{
	const struct cursor *cursor = (struct cursor *)base;
	return cursor->row >= cursor->buckets.count;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	const struct cursor *cursor = (struct cursor *)base;
	const struct bucket *bucket = &cursor->buckets.at[cursor->row];
	double count = (double)bucket->count;
	if (column <= COUNT)
		sqlite3_result_int64(context, column == LOW    ? bucket->low
					      : column == HIGH ? bucket->high
							       : bucket->count);
	else if (column == PERCENT && cursor->total > 0)
		sqlite3_result_double(context, 100 * count / cursor->total);
	else if (column == BAR) // rounded up, since the one slow case is what people look for
		sqlite3_result_text(context, longest_bar,
				    (int)ceil(count / cursor->highest * (sizeof(longest_bar) - 1)),
				    SQLITE_STATIC);
	return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	*rowid = (sqlite3_int64)((struct cursor *)base)->row;
	return SQLITE_OK;
}

const sqlite3_module td_buckets_module = {
	.xConnect = connect_table,
	.xBestIndex = plan,
	.xDisconnect = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = start,
	.xNext = next,
	.xEof = is_done,
	.xColumn = give_column,
	.xRowid = give_rowid,
};
