/* SQLite hands rows to an aggregate function faster than it steps them. */
#include "model/samples/scan.h"

#define SCAN_FUNCTION "td_scan_samples"

static inline int64_t read_integer(const struct td_scan *scan, sqlite3_value **arguments,
				   enum td_sample_field field)
{
	if (!scan->argument[field])
		return TD_UNKNOWN;
	sqlite3_value *value = arguments[scan->argument[field]];
	int64_t integer = sqlite3_value_int64(value);
	return integer || sqlite3_value_type(value) != SQLITE_NULL ? integer : TD_UNKNOWN;
}

static inline struct td_error *read_name(const struct td_scan *scan, sqlite3_value **arguments,
					 const char **name)
{
	sqlite3_value *value = arguments[scan->argument[TD_SAMPLE_NAME]];
	const unsigned char *bytes = scan->argument[TD_SAMPLE_NAME] ? sqlite3_value_text(value) : NULL;
	if (!bytes)
		return NULL;
	const struct td_string *string = td_strings_add(scan->names, bytes, sqlite3_value_bytes(value));
	if (!string)
		return td_error_nomem();
	*name = string->text;
	return NULL;
}

static enum td_quality read_quality(const struct td_scan *scan, sqlite3_value **arguments)
{
	const unsigned char *word = scan->argument[TD_SAMPLE_QUALITY]
					    ? sqlite3_value_text(arguments[scan->argument[TD_SAMPLE_QUALITY]])
					    : NULL;
	return word ? td_quality_of((const char *)word) : TD_EXACT;
}

static struct td_error *take_row(const struct td_scan *scan, sqlite3_value **arguments)
{
	struct td_sample_row row;
	struct td_sample *sample = &row.sample;
	*sample = td_blank_sample;
	sample->ts = read_integer(scan, arguments, TD_SAMPLE_TS);
	sample->dur = read_integer(scan, arguments, TD_SAMPLE_DUR);
	sample->utid = read_integer(scan, arguments, TD_SAMPLE_UTID);
	sample->cpu = read_integer(scan, arguments, TD_SAMPLE_CPU);
	sample->priority = read_integer(scan, arguments, TD_SAMPLE_PRIORITY);
	sample->kernel_stack_id = read_integer(scan, arguments, TD_SAMPLE_KERNEL_STACK);
	sample->user_stack_id = read_integer(scan, arguments, TD_SAMPLE_USER_STACK);
	sample->buffer_id = scan->argument[TD_SAMPLE_BUFFER] ? read_integer(scan, arguments, TD_SAMPLE_BUFFER)
							     : scan->only_buffer_id;
	sample->quality = read_quality(scan, arguments);
	TD_TRY(read_name(scan, arguments, &sample->name));
	row.depth = read_integer(scan, arguments, TD_SAMPLE_DEPTH);
	row.self_dur = read_integer(scan, arguments, TD_SAMPLE_SELF_DUR);
	if (scan->argument[TD_SAMPLE_SELF_DUR] && row.self_dur == TD_UNKNOWN && sample->dur != TD_UNKNOWN)
		sample->quality = TD_CUT;
	return scan->take(scan->context, &row);
}

static void scan_step(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	struct td_scan **kept = sqlite3_aggregate_context(call, sizeof(struct td_scan *));
	if (kept && !*kept && count)
		*kept = sqlite3_value_pointer(arguments[0], SCAN_FUNCTION);
	struct td_scan *scan = kept ? *kept : NULL;
	if (scan)
		scan->error = take_row(scan, arguments);
	if (!scan || scan->error)
		sqlite3_result_error(call, SCAN_FUNCTION "() is for the library's own use", -1);
}

static void scan_final(sqlite3_context *call)
{
	sqlite3_result_null(call);
}

/* SQLite refuses to define a function again while a statement runs, as one does in a nested visit. */
static struct td_error *define_function(sqlite3 *sqlite)
{
	td_scoped(stmt) sqlite3_stmt *probe = NULL;
	if (sqlite3_prepare_v2(sqlite, "SELECT " SCAN_FUNCTION "()", -1, &probe, NULL) == SQLITE_OK)
		return NULL;
	if (sqlite3_create_function(sqlite, SCAN_FUNCTION, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, NULL,
				    scan_step, scan_final))
		return td_error_sqlite(sqlite);
	return NULL;
}

struct td_error *td_scan_prepare(struct td_scan *scan, sqlite3 *sqlite, const struct td_feed *feed,
				 const struct td_sample_table *table, bool sliced)
{
	scan->only_buffer_id = feed->only_buffer_id;
	td_scoped(buf) struct td_buf arguments = { 0 };
	int count = 0;
	for (enum td_sample_field field = 0; field < TD_SAMPLE_FIELDS; field++) {
		if (table->fields[field]) {
			scan->argument[field] = ++count;
			td_buf_printf(&arguments, ", %s", table->fields[field]);
		}
	}
	TD_TRY(td_buf_check(&arguments));
	TD_TRY(td_buf_check(&table->where));
	TD_TRY(define_function(sqlite));
	return td_sql_prepare(sqlite, &scan->stmt, "SELECT " SCAN_FUNCTION "(?1%s) FROM \"%w\" WHERE %s%s",
			      td_buf_text(&arguments), table->name, sliced ? "ts BETWEEN ?2 AND ?3" : "1",
			      td_buf_text(&table->where));
}

struct td_error *td_scan_run(struct td_scan *scan, int64_t from, int64_t to)
{
	sqlite3_stmt *stmt = scan->stmt;
	bool sliced = sqlite3_bind_parameter_count(stmt) > 1;
	struct td_error *error = NULL;
	if (sqlite3_bind_pointer(stmt, 1, scan, SCAN_FUNCTION, NULL) ||
	    (sliced && (sqlite3_bind_int64(stmt, 2, from) || sqlite3_bind_int64(stmt, 3, to))) ||
	    sqlite3_step(stmt) != SQLITE_ROW)
		error = td_take(scan->error) ?: td_error_sqlite(sqlite3_db_handle(stmt));
	sqlite3_reset(stmt);
	return error;
}

void td_scan_free(struct td_scan *scan)
{
	sqlite3_finalize(td_take(scan->stmt));
}
