/* td_batch_merge(): the results, one at a time, into a new fleet.db; and from that, index.html. */
#include "base/text.h"
#include "batch/folder.h"
#include "batch/result.h"
#include "model/database/output.h"
#include "sql/functions.h"
#include "store/header.h"

enum {
	SQL_STEPS_BETWEEN_CHECKS = 100000,
	HEAD_COLUMNS = 5, // of the table trace, those that do not come from a result's row
};

static const struct td_output_kind index_output = { "the index of a batch", td_batch_is_index };

struct merge {
	struct td_batch *batch;
	struct td_batch_summary *summary;
	struct td_fleet fleet;
	struct td_result result;
};

static void td_drop_merge(struct merge *merge)
{
	td_result_free(&merge->result);
	td_fleet_close(&merge->fleet);
}

/* The SQL that sums up has no measure of its progress, but can be cancelled. */
static int stops_sql(void *context)
{
	const struct merge *merge = context;
	size_t count = merge->batch->files.count;
	td_scoped(error) struct td_error *cancelled = td_progress(&merge->batch->observer, count, count + 1);
	return cancelled != NULL;
}

/* Insert @lead and then the cells of @row. */
static struct td_error *insert(struct merge *merge, const struct td_value *lead, size_t lead_count,
			       const struct td_batch_row *row)
{
	if (row->tag >= TD_FLEET_TABLE_COUNT)
		return td_error_new(TD_E_CORRUPT, "a result has a row of no known table; remove results/");
	struct td_value values[HEAD_COLUMNS + TD_ROW_MAX_CELLS];
	memcpy(values, lead, lead_count * sizeof(*lead));
	memcpy(values + lead_count, row->cells, sizeof(row->cells));
	return td_fleet_add(&merge->fleet, row->tag, values, lead_count + row->count);
}

static struct td_error *add_file(struct merge *merge, const struct td_batch_file *file)
{
	static const char *const statuses[] = {
		[TD_TRACE_OK] = "ok",
		[TD_TRACE_PARTIAL] = "partial",
		[TD_TRACE_FAILED] = "failed",
	};
	struct td_batch *batch = merge->batch;
	struct td_result *result = &merge->result;
	td_result_load(batch, file, result);
	td_result_count(batch, file, result, merge->summary);
	td_scoped(arena) struct td_arena texts = { 0 };
	struct td_value id = td_integer(merge->summary->traces), path, error;
	TD_TRY(td_text_value(&texts, file->path, &path));
	if (!result->is_trace)
		return td_fleet_add_skipped(&merge->fleet, path);

	TD_TRY(td_text_value(&texts, result->head.error, &error));
	const char *outcome =
		batch->settings.budgets ? td_outcome_name(td_result_outcome(batch, result)) : NULL;
	const struct td_value lead[HEAD_COLUMNS] = { id, path, td_text(statuses[result->head.status]), error,
						     td_text(outcome) };
	struct td_batch_row row = { TD_FLEET_TRACE };
	td_rows_next(&result->rows, &row); // a failure has none
	TD_TRY(insert(merge, lead, HEAD_COLUMNS, &row));
	while (td_rows_next(&result->rows, &row))
		TD_TRY(insert(merge, &id, 1, &row));
	return NULL;
}

static struct td_error *fill(struct td_batch *batch, const char *path, struct td_batch_summary *summary,
			     struct td_buf *html)
{
	td_scoped(merge) struct merge merge = { batch, summary };
	TD_TRY(td_fleet_create(&merge.fleet, path));
	TD_TRY(td_sql_register_functions(merge.fleet.sqlite, NULL, NULL));
	for (size_t i = 0; i < batch->files.count; i++) {
		TD_TRY(td_progress(&batch->observer, i, batch->files.count + 1));
		TD_TRY(add_file(&merge, &batch->files.at[i]));
	}
	td_results_counted(batch);
	// To sleep or to run for long is no delay.
	for (const struct td_latency_kind *kind = td_latency_kinds_of(NULL); kind->name; kind++)
		if (kind->traits & TD_KIND_BY_CHOICE || strcmp(kind->name, "run") == 0)
			TD_TRY(td_fleet_ignore_outliers(&merge.fleet, kind->name));
	sqlite3_progress_handler(merge.fleet.sqlite, SQL_STEPS_BETWEEN_CHECKS, stops_sql, &merge);
	return td_fleet_finish(&merge.fleet) ?: td_batch_index(batch, merge.fleet.sqlite, html);
}

/* A million traces have few different rights, and only the first file with each is kept. */
static struct td_error *add_rights(struct td_inputs *inputs, const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return NULL;
	td_vec_each(known, &inputs->files)
		if (known->st_mode == status.st_mode && known->st_gid == status.st_gid)
			return NULL;
	return td_inputs_add(inputs, path);
}

/* A result keeps the rights of a trace that is gone. */
static struct td_error *gather_inputs(const struct td_batch *batch, struct td_inputs *inputs)
{
	td_vec_each(file, &batch->files) {
		TD_TRY(td_progress(&batch->observer, 0, 1));
		struct td_batch_path result = td_product_path(batch, file, TD_PRODUCT_RESULT);
		if (access(result.text, F_OK) == 0)
			TD_TRY(add_rights(inputs, access(file->path, F_OK) == 0 ? file->path : result.text));
	}
	return NULL;
}

struct td_error *td_batch_check_outputs(const struct td_batch *batch)
{
	struct td_batch_path fleet = td_folder_path(batch, TD_BATCH_FLEET),
			     index = td_folder_path(batch, TD_BATCH_INDEX);
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	td_vec_each(file, &batch->files)
		if (strcmp(file->path, fleet.text) == 0 || strcmp(file->path, index.text) == 0)
			TD_TRY(td_inputs_add(&inputs, file->path));
	TD_TRY(td_target_check(
		&(struct td_target){ fleet.text, &td_database_output, &inputs, batch->force }));
	return td_target_check(&(struct td_target){ index.text, &index_output, &inputs, batch->force });
}

struct td_error *td_batch_merge(struct td_batch *batch, struct td_batch_summary *summary)
{
	struct td_batch_path fleet = td_folder_path(batch, TD_BATCH_FLEET),
			     index = td_folder_path(batch, TD_BATCH_INDEX);
	struct td_batch_summary counted = { 0 };
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	td_scoped(output) struct td_output *output = NULL;
	td_scoped(buf) struct td_buf html = { 0 };
	td_folder_refresh(batch);
	TD_TRY(td_batch_check_outputs(batch) ?: gather_inputs(batch, &inputs));
	TD_TRY(td_output_open(&(struct td_target){ fleet.text, &td_database_output, &inputs, batch->force },
			      TD_REGENERATED, &output));
	TD_TRY(td_error_wrap(fill(batch, td_output_partial_path(output), &counted, &html),
			     "%s/" TD_BATCH_FLEET, batch->name));
	TD_TRY(td_progress(&batch->observer, 1, 1));
	TD_TRY(td_header_seal(td_output_partial_path(output)) ?: td_output_commit(output));
	td_hand_over(summary, &counted, sizeof(counted));
	return td_target_write(&(struct td_target){ index.text, &index_output, &inputs, batch->force },
			       html.data, html.size);
}
