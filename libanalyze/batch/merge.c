/* td_batch_merge(): the results, one at a time, into a new fleet.db; and from that, index.html. */
#include "base/embedded.h"
#include "base/text.h"
#include "batch/folder.h"
#include "batch/result.h"
#include "sql/functions.h"
#include "store/header.h"
#include "store/output.h"
#include "store/schema.h"

enum {
	SQL_STEPS_BETWEEN_CHECKS = 100000,
	HEAD_COLUMNS = 5, // of the table trace, those that do not come from a result's row
};

static const char trace_insertion[] =
	"trace (trace_id, path, status, error, outcome, host, kernel, architecture, cpus, ts_unit, duration,"
	" events, lost, gaps, report, database) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

static const char *const insertions[TD_RESULT_HEAD] = {
	[TD_RESULT_TRACE] = trace_insertion,
	[TD_RESULT_LATENCY] = "latency VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[TD_RESULT_TRACE_LATENCY] = "td_trace_latency VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[TD_RESULT_FINDING] = "finding VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[TD_RESULT_VERDICT] = "td_verdict VALUES (?, ?, ?, ?, ?, ?)",
};

struct merge {
	struct td_batch *batch;
	struct td_batch_summary *summary;
	sqlite3 *sqlite;
	sqlite3_stmt *inserts[TD_RESULT_HEAD], *insert_skipped;
	struct td_result result;
};

static void td_drop_merge(struct merge *merge)
{
	td_result_free(&merge->result);
	for (size_t i = 0; i < td_countof(merge->inserts); i++)
		sqlite3_finalize(merge->inserts[i]);
	sqlite3_finalize(merge->insert_skipped);
	sqlite3_close(merge->sqlite);
}

/* As strverscmp(), but 6.2.0-rc1 comes before 6.2.0 and 6.2.0-1-amd64. */
static int compare_kernels(void *context, int a_size, const void *a_bytes, int b_size, const void *b_bytes)
{
	(void)context;
	char a[256], b[256];
	snprintf(a, sizeof(a), "%.*s", a_size, (const char *)a_bytes);
	snprintf(b, sizeof(b), "%.*s", b_size, (const char *)b_bytes);
	size_t number = strspn(a, "0123456789.");
	if (number == strspn(b, "0123456789.") && memcmp(a, b, number) == 0) {
		int order = (strncmp(b + number, "-rc", 3) == 0) - (strncmp(a + number, "-rc", 3) == 0);
		if (order)
			return order;
	}
	return strverscmp(a, b);
}

/* The SQL that sums up has no measure of its progress, but can be cancelled. */
static int stops_sql(void *context)
{
	const struct merge *merge = context;
	size_t count = merge->batch->files.count;
	td_scoped(error) struct td_error *cancelled = td_progress(&merge->batch->observer, count, count + 1);
	return cancelled != NULL;
}

static struct td_error *create(struct merge *merge, const char *path)
{
	TD_TRY(td_sql_open(path, SQLITE_OPEN_READWRITE, NULL, &merge->sqlite));
	sqlite3 *sqlite = merge->sqlite;
	TD_TRY(td_sql_register_functions(sqlite, NULL, NULL));
	if (sqlite3_create_collation(sqlite, "kernel_version", SQLITE_UTF8, NULL, compare_kernels))
		return td_error_sqlite(sqlite);
	TD_TRY(td_sql_exec(sqlite, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; %s",
			   td_embedded_text("schemas/fleet/fleet.sql")));
	for (size_t i = 0; i < td_countof(insertions); i++)
		TD_TRY(td_sql_prepare(sqlite, &merge->inserts[i], "INSERT INTO %s", insertions[i]));
	TD_TRY(td_sql_prepare(sqlite, &merge->insert_skipped, "INSERT INTO td_skipped VALUES (?)"));
	return td_schema_mark(sqlite);
}

/* Insert @lead and then the cells of @row. Columns that are left over get NULL. */
static struct td_error *insert(struct merge *merge, const struct td_value *lead, size_t lead_count,
			       const struct td_row *row)
{
	if (row->tag >= td_countof(merge->inserts))
		return td_error_new(TD_E_CORRUPT, "a result has a row of no known table; remove results/");
	struct td_value values[HEAD_COLUMNS + TD_ROW_MAX_CELLS];
	memcpy(values, lead, lead_count * sizeof(*lead));
	memcpy(values + lead_count, row->cells, sizeof(row->cells));
	sqlite3_stmt *stmt = merge->inserts[row->tag];
	return td_sql_run(stmt, values, sqlite3_bind_parameter_count(stmt));
}

static struct td_error *add_file(struct merge *merge, const struct td_batch_file *file)
{
	static const char *const statuses[] = {
		[TD_TRACE_OK] = "ok",
		[TD_TRACE_PARTIAL] = "partial",
		[TD_TRACE_FAILED] = "failed",
	};
	struct td_result *result = &merge->result;
	td_result_load(merge->batch, file, result);
	td_result_count(merge->batch, file, result, merge->summary);
	td_scoped(arena) struct td_arena texts = { 0 };
	struct td_value id = td_integer(merge->summary->traces), path, error;
	TD_TRY(td_text_value(&texts, file->path, &path));
	if (!result->is_trace)
		return td_sql_run(merge->insert_skipped, &path, 1);

	const struct td_result_head *head = &result->head;
	TD_TRY(td_text_value(&texts, head->error, &error));
	bool judged = merge->batch->settings.budgets && head->status != TD_TRACE_FAILED;
	const struct td_value lead[HEAD_COLUMNS] = { id, path, td_text(statuses[head->status]), error,
						     td_text(judged ? td_outcome_name(head->outcome)
								    : NULL) };
	struct td_row row = { TD_RESULT_TRACE };
	td_rows_next(&result->rows, &row); // a failure has none
	TD_TRY(insert(merge, lead, HEAD_COLUMNS, &row));
	while (td_rows_next(&result->rows, &row))
		TD_TRY(insert(merge, &id, 1, &row));
	return NULL;
}

static struct td_error *fill(struct td_batch *batch, const char *path, struct td_batch_summary *summary)
{
	td_scoped(merge) struct merge merge = { batch, summary };
	TD_TRY(create(&merge, path));
	for (size_t i = 0; i < batch->files.count; i++) {
		TD_TRY(td_progress(&batch->observer, i, batch->files.count + 1));
		TD_TRY(add_file(&merge, &batch->files.at[i]));
	}
	td_results_counted(batch);
	sqlite3_progress_handler(merge.sqlite, SQL_STEPS_BETWEEN_CHECKS, stops_sql, &merge);
	return td_sql_exec(merge.sqlite, "%s COMMIT", td_embedded_text("schemas/fleet/summaries.sql"));
}

/* The earlier fleet.db is worth keeping only if someone added to it. */
static struct td_error *commit(const struct td_batch *batch, struct td_output *output)
{
	struct td_batch_path fleet = td_folder_path(batch, TD_BATCH_FLEET);
	TD_TRY(td_header_seal(td_output_partial_path(output)));
	bool untouched = td_header_read(fleet.text).sealed;
	struct td_batch_path old = td_folder_path(batch, TD_BATCH_FLEET ".old");
	if (untouched && access(old.text, F_OK) == 0) // so that it does not take the place of such a one
		unlink(fleet.text);
	TD_TRY(td_output_commit(output));
	if (td_header_read(old.text).sealed)
		unlink(old.text);
	return NULL;
}

struct td_error *td_batch_merge(struct td_batch *batch, struct td_batch_summary *summary)
{
	struct td_batch_summary counted = { 0 };
	td_scoped(output) struct td_output *output = NULL;
	td_scoped(buf) struct td_buf html = { 0 };
	TD_TRY(td_output_begin(td_folder_path(batch, TD_BATCH_FLEET).text, -1, true, &output));
	const char *partial = td_output_partial_path(output);
	TD_TRY(td_error_wrap(fill(batch, partial, &counted) ?: td_batch_index(batch, partial, &html),
			     "%s/" TD_BATCH_FLEET, batch->name));
	TD_TRY(td_progress(&batch->observer, 1, 1));
	TD_TRY(commit(batch, output));
	td_hand_over(summary, &counted, sizeof(counted));
	return td_folder_save(td_folder_path(batch, TD_BATCH_INDEX).text, &html);
}
