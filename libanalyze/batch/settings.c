/* A batch's settings as rows, so that a job on another host can take them up, and a change shows. */
#include "base/times.h"
#include "batch/folder.h"
#include "batch/rows.h"
#include "model/database/derived.h"
#include "model/fleet.h"

enum tag {
	OPTIONS,
	BUDGET,
	DEFINITION,
};

/* A mistake in the selection would otherwise fail each trace in turn. */
static struct td_error *check_list(const char *text, const char *what)
{
	td_scoped(vec) td_ranges ranges = { 0 };
	return td_ranges_parse(text, what, &ranges);
}

static struct td_error *check_moment(const char *text)
{
	struct td_moment moment;
	td_scoped(error) struct td_error *not_ticks = text ? td_moment_parse(text, true, &moment) : NULL;
	return not_ticks ? td_moment_parse(text, false, &moment) : NULL;
}

static void add_definitions(const struct td_definitions *definitions, struct td_buf *bytes)
{
	const char *text;
	for (size_t i = 0; (text = td_definitions_text(definitions, i)); i++)
		td_rows_add(bytes, DEFINITION, TD_ROW(td_text(text)));
}

struct td_error *td_settings_encode(const struct td_batch_options *options, struct td_buf *bytes)
{
	const struct td_selection *selection = &options->selection;
	TD_TRY(check_list(selection->pids, "--pid") ?: check_list(selection->cpus, "--cpu"));
	TD_TRY(check_moment(selection->from) ?: check_moment(selection->to));
	td_scoped(free) char *sysroot = options->sysroot ? realpath(options->sysroot, NULL) : NULL;
	if (options->sysroot && !sysroot)
		return td_error_errno("%s", options->sysroot);
	td_rows_add(bytes, OPTIONS,
		    TD_ROW(td_text(selection->from), td_text(selection->to), td_text(selection->pids),
			   td_text(selection->cpus), td_text(selection->comm), td_text(selection->buffer),
			   td_text(sysroot), td_integer(options->keep_db), td_integer(options->no_reports)));
	add_definitions(options->definitions, bytes);
	add_definitions(td_budgets_definitions(options->budgets), bytes);
	if (options->budgets)
		td_vec_each(budget, &options->budgets->list)
			td_rows_add(bytes, BUDGET, TD_ROW(td_text(budget->text)));
	return td_buf_check(bytes);
}

static void take_options(struct td_batch_settings *settings, const struct td_batch_row *row)
{
	const char **texts[] = { &settings->selection.from, &settings->selection.to,
				 &settings->selection.pids, &settings->selection.cpus,
				 &settings->selection.comm, &settings->selection.buffer,
				 &settings->sysroot };
	size_t cell = 0;
	for (; cell < td_countof(texts); cell++)
		*texts[cell] = td_row_text(row, cell);
	settings->keep_db = td_row_integer(row, cell) == 1;
	settings->no_reports = td_row_integer(row, cell + 1) == 1;
}

static struct td_error *take_definition(struct td_batch_settings *settings, const struct td_batch_row *row)
{
	if (!settings->definitions)
		TD_TRY(td_definitions_new(&settings->definitions));
	return td_definitions_add(settings->definitions, td_row_text(row, 0) ?: "");
}

/* The definitions stand before the budgets. */
static struct td_error *take_budget(struct td_batch_settings *settings, const struct td_batch_row *row)
{
	if (!settings->budgets)
		TD_TRY(td_budgets_new(&settings->budgets)
			       ?: td_budgets_define(settings->budgets, settings->definitions));
	return td_budgets_add(settings->budgets, td_row_text(row, 0) ?: "");
}

/* Another release, or other tables, may give other results from the same settings. */
static struct td_error *take_fingerprint(struct td_batch_settings *settings, const struct td_buf *bytes)
{
	td_scoped(buf) struct td_buf all = { 0 };
	td_buf_printf(&all, "%s %d %s", td_version(), TD_DERIVATION, td_fleet_schema());
	td_buf_add(&all, td_buf_text(bytes), bytes->size);
	settings->fingerprint = (int64_t)(td_digest_of(all.data, all.size).fnv >> 1);
	return td_buf_check(&all);
}

struct td_error *td_settings_decode(struct td_batch *batch, const struct td_buf *bytes)
{
	const uint8_t *kept =
		(uint8_t *)TD_NEED(td_arena_copy(&batch->arena, td_buf_text(bytes), bytes->size));
	struct td_rows rows = { kept, kept + bytes->size };
	for (struct td_batch_row row; td_rows_next(&rows, &row);) {
		if (row.tag == OPTIONS)
			take_options(&batch->settings, &row);
		else if (row.tag == DEFINITION)
			TD_TRY(take_definition(&batch->settings, &row));
		else
			TD_TRY(take_budget(&batch->settings, &row));
	}
	return take_fingerprint(&batch->settings, bytes);
}
