/* Opening a batch. Its plan, the settings and the list of files, is kept in the folder for later steps. */
#include "base/file.h"
#include "base/times.h"
#include "batch/folder.h"
#include "batch/rows.h"

#define DEFAULT_TIMEOUT (600 * TD_NS_PER_SECOND)

enum tag {
	HEAD, // the settings, and the time limit
	LISTED_FILE,
};

/* The plan that is in the folder. */
struct plan {
	struct td_buf file;
	struct td_batch_row head;
	struct td_rows files;
	bool valid;
};

static void td_drop_plan(struct plan *plan)
{
	td_buf_free(&plan->file);
}

static void read_plan(const struct td_batch *batch, struct plan *plan)
{
	td_scoped(error) struct td_error *unreadable =
		td_file_read(td_folder_path(batch, TD_BATCH_PLAN).text, SIZE_MAX / 2, &plan->file);
	plan->valid = !unreadable && td_rows_unpack(&plan->file, &plan->files) &&
		      td_rows_next(&plan->files, &plan->head) && td_row_text(&plan->head, 0);
}

static bool same_bytes(const struct td_buf *a, const struct td_buf *b)
{
	return a->size == b->size && memcmp(td_buf_text(a), td_buf_text(b), a->size) == 0;
}

/* Replace the given @settings, which must be the plan's or the defaults, by the plan's. */
static struct td_error *keep_settings(struct td_batch *batch, const struct plan *plan,
				      struct td_buf *settings)
{
	if (!plan->valid)
		return td_error_new(TD_E_NOT_FOUND,
				    "%s: no batch has run here; start one with \"tdbatch DIR -o %s\"",
				    batch->name, batch->name);
	td_scoped(buf) struct td_buf defaults = { 0 };
	td_scoped(buf) struct td_buf kept = { 0 };
	TD_TRY(td_settings_encode(&(struct td_batch_options){ 0 }, &defaults));
	td_buf_add(&kept, plan->head.cells[0].text, plan->head.cells[0].size);
	TD_TRY(td_buf_check(&kept));
	if (!same_bytes(settings, &defaults) && !same_bytes(settings, &kept))
		return td_error_new(TD_E_INVALID,
				    "%s: its batch has other options; leave them out, or run it again with "
				    "its traces and the new options",
				    batch->name);
	td_buf_truncate(settings, 0);
	td_buf_add(settings, kept.data, kept.size);
	batch->timeout = batch->timeout ?: td_row_integer(&plan->head, 1);
	return td_buf_check(settings);
}

static struct td_error *keep_files(struct td_batch *batch, struct td_rows rows)
{
	for (struct td_batch_row row; td_rows_next(&rows, &row);) {
		const char *path = td_row_text(&row, 0);
		if (!path || *path != '/')
			return td_error_new(TD_E_CORRUPT, "%s: its list is damaged; run the batch again",
					    batch->name);
		path = TD_NEED(td_arena_copy(&batch->arena, path, strlen(path)));
		TD_TRY(td_vec_push(&batch->files,
				   (struct td_batch_file){ path, td_row_integer(&row, 1) == 1 }));
	}
	return NULL;
}

/* Shards that start together all come here, mostly to find that there is nothing to write. */
static struct td_error *save_plan(const struct td_batch *batch, const struct td_buf *settings,
				  const struct plan *earlier)
{
	td_scoped(buf) struct td_buf rows = { 0 };
	td_scoped(buf) struct td_buf file = { 0 };
	td_rows_add(&rows, HEAD,
		    TD_ROW(td_sized_text(settings->data, settings->size), td_integer(batch->timeout)));
	td_vec_each(each, &batch->files)
		td_rows_add(&rows, LISTED_FILE, TD_ROW(td_text(each->path), td_integer(each->named)));
	td_rows_pack(&rows, &file);
	TD_TRY(td_folder_claim(batch));
	return same_bytes(&file, &earlier->file)
		       ? NULL
		       : td_folder_save(td_folder_path(batch, TD_BATCH_PLAN).text, NULL, &file, true);
}

static struct td_error *make_plan(struct td_batch *batch, const struct td_batch_options *options)
{
	td_scoped(buf) struct td_buf settings = { 0 };
	td_scoped(plan) struct plan earlier = { 0 };
	bool has_inputs = options->list || (options->inputs && *options->inputs);
	TD_TRY(td_settings_encode(options, &settings));
	read_plan(batch, &earlier);
	if (options->keep_settings || !has_inputs)
		TD_TRY(keep_settings(batch, &earlier, &settings));
	batch->timeout = batch->timeout > 0 ? batch->timeout : DEFAULT_TIMEOUT;
	TD_TRY(td_settings_decode(batch, &settings));
	if (!has_inputs)
		return keep_files(batch, earlier.files);
	TD_TRY(td_batch_scan(batch, options));
	return save_plan(batch, &settings, &earlier);
}

struct td_error *td_batch_open(const struct td_batch_options *given, struct td_batch **batch)
{
	struct td_batch_options options;
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	if (!options.output || !*options.output)
		return td_error_new(TD_E_INVALID, "a batch needs a folder for its output");
	td_scoped(batch) struct td_batch *made = TD_NEED(calloc(1, sizeof(*made)));
	made->name = TD_NEED(td_arena_printf(&made->arena, "%s", options.output));
	made->timeout = options.timeout;
	made->jobs = options.jobs;
	made->force = options.force;
	made->observer = options.observer;
	TD_TRY(td_folder_locate(made));
	TD_TRY(make_plan(made, &options));
	*batch = td_take(made);
	return NULL;
}

void td_batch_close(struct td_batch *batch)
{
	if (!batch)
		return;
	td_budgets_free(batch->settings.budgets);
	td_definitions_free(batch->settings.definitions);
	td_vec_free(&batch->files);
	td_arena_free(&batch->arena);
	free(batch);
}
