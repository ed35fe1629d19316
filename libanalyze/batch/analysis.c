#include "batch/analysis.h"

#include "analysis/findings/search.h"
#include "base/text.h"
#include "base/times.h"
#include "batch/folder.h"
#include "import/import.h"
#include "model/database/derived.h"
#include "model/facts.h"
#include "report/report.h"
#include "store/header.h"

#include <math.h>
#include <sys/stat.h>
#include <td/symbol.h>

enum {
	MAX_WARNINGS = 20,
};

struct analysis {
	const struct td_batch *batch;
	const struct td_batch_task *task;
	struct td_db *db;
	struct td_model *model;
	bool kept_db;
	struct td_scope scope;
	struct td_verdicts *verdicts;
	struct td_meta facts;
	struct td_buf rows, warnings;
	unsigned warning_count;
};

static void td_drop_analysis(struct analysis *analysis)
{
	td_buf_free(&analysis->rows);
	td_buf_free(&analysis->warnings);
	td_verdicts_free(analysis->verdicts);
	td_scope_free(&analysis->scope);
	td_model_close(analysis->model);
	td_db_close(analysis->db);
}

/* Without the file's name, equal messages can be counted together. */
static const char *without_name(const char *message, const char *path)
{
	return td_starts_with(message, path) && td_starts_with(message + strlen(path), ": ")
		       ? message + strlen(path) + 2
		       : message;
}

static void keep_warning(void *context, const char *message)
{
	struct analysis *analysis = context;
	const struct td_batch_file *file = analysis->task->file;
	struct td_batch_path kept = td_product_path(analysis->batch, file, TD_PRODUCT_DATABASE);
	message = without_name(without_name(message, file->path), kept.text);
	td_scoped(buf) struct td_buf text = { 0 };
	td_text_store(&text, message, strlen(message));
	if (analysis->warning_count++ < MAX_WARNINGS)
		td_rows_add(&analysis->warnings, TD_FLEET_WARNING, TD_ROW(td_text(td_buf_text(&text))));
}

/* Its report speaks of the trace, and not of the database. */
static struct td_error *open_kept(struct analysis *analysis, const struct td_open_options *options)
{
	const struct td_batch_file *file = analysis->task->file;
	struct td_batch_path path = td_product_path(analysis->batch, file, TD_PRODUCT_DATABASE);
	TD_TRY(td_folder_prepare(path.text));
	td_products_remove_database(analysis->batch, file);
	TD_TRY(td_import_implicitly(file->path,
				    &TD_OPTIONS(td_import_options, .output = path.text, .jobs = options->jobs,
						.observer = options->observer)));
	TD_TRY(td_db_open(path.text, options, &analysis->db));
	free(analysis->db->name);
	analysis->db->name = strdup(file->path);
	return analysis->db->name ? NULL : td_error_nomem();
}

/* A pipe would keep its worker waiting. */
static struct td_error *check_readable(const char *path)
{
	struct stat status;
	if (stat(path, &status) || access(path, R_OK))
		return td_error_errno("cannot open");
	return S_ISREG(status.st_mode) ? NULL : td_error_new(TD_E_UNSUPPORTED, "not a regular file");
}

static struct td_error *open_database(struct analysis *analysis)
{
	const struct td_batch_settings *settings = &analysis->batch->settings;
	const char *trace = analysis->task->file->path;
	const struct td_open_options options =
		TD_OPTIONS(td_open_options, .temporary = true, .jobs = analysis->task->threads,
			   .observer = { keep_warning, .context = analysis });
	analysis->kept_db = settings->keep_db && td_header_read(trace).kind != TD_FILE_OUR_DATABASE;
	TD_TRY(analysis->kept_db ? open_kept(analysis, &options)
				 : td_db_open(trace, &options, &analysis->db));
	struct td_db *db = analysis->db;
	TD_TRY(td_sql_exec(db->sqlite, "PRAGMA locking_mode = EXCLUSIVE")); // lock once, not for each query
	TD_TRY(td_model_open(db->sqlite, &analysis->model));
	TD_TRY(td_db_define(db, settings->definitions));
	return td_symbol_configure(db, &TD_OPTIONS(td_symbol_options, .sysroot = settings->sysroot));
}

static struct td_value unless_ticks(const struct analysis *analysis, int64_t time)
{
	return analysis->db->ticks ? td_null() : td_integer_if_known(time);
}

static struct td_error *add_trace(struct analysis *analysis)
{
	const struct td_db *db = analysis->db;
	const struct td_meta *facts = &analysis->facts;
	TD_TRY(td_model_meta(analysis->model, &analysis->facts));
	int64_t gaps = 0, lost = TD_UNKNOWN;
	td_vec_each(gap, &analysis->model->gaps) {
		bool by_kernel = td_text_compare(gap->kind, "damaged") != 0;
		gaps += by_kernel;
		if (by_kernel && gap->count != TD_UNKNOWN)
			lost = td_time_add(td_max(lost, 0), gap->count);
	}
	int64_t duration = db->first_ts == TD_UNKNOWN ? TD_UNKNOWN : td_time_sub(db->last_ts, db->first_ts);
	struct td_product_name report = td_product_name(analysis->task->file, TD_PRODUCT_REPORT);
	struct td_product_name database = td_product_name(analysis->task->file, TD_PRODUCT_DATABASE);
	td_rows_add(&analysis->rows, TD_FLEET_TRACE,
		    TD_ROW(td_text(facts->host), td_text(facts->kernel), td_text(facts->architecture),
			   td_integer_if_known(facts->cpus), td_text(db->ticks ? "ticks" : "ns"),
			   unless_ticks(analysis, duration), td_integer_if_known(facts->events),
			   td_integer_if_known(gaps ? lost : 0), td_integer(gaps),
			   td_text(analysis->batch->settings.no_reports ? NULL : report.text),
			   td_text(analysis->kept_db ? database.text : NULL)));
	return NULL;
}

static void add_findings(struct analysis *analysis, const struct td_findings *findings)
{
	td_vec_each(each, &findings->list)
		td_rows_add(&analysis->rows, TD_FLEET_FINDING,
			    TD_ROW(td_text(td_severity_name(each->severity)),
				   td_text(td_finding_kind_name(each->kind)), td_text(each->cause),
				   unless_ticks(analysis, each->ts), unless_ticks(analysis, each->dur),
				   td_integer_if_known(each->count), td_integer_if_known(each->pid),
				   td_text(each->comm), td_integer_if_known(each->cpu), td_text(each->text),
				   td_text(each->evidence), td_text(each->command),
				   unless_ticks(analysis, each->delay.dur),
				   td_text(td_reason_name(each->reason)),
				   td_integer_if_known(each->culprit_pid), td_text(each->culprit_comm),
				   unless_ticks(analysis, (int64_t)fmin(each->harm, 0x1p62))));
}

static struct td_error *judge(struct analysis *analysis)
{
	const struct td_batch_settings *settings = &analysis->batch->settings;
	if (!settings->budgets)
		return NULL;
	TD_TRY(td_budgets_judge(settings->budgets, analysis->db, &settings->selection, &analysis->verdicts));
	td_scoped(arena) struct td_arena texts = { 0 };
	td_vec_each(verdict, &analysis->verdicts->list) {
		struct td_value budget;
		TD_TRY(td_text_value(&texts, verdict->budget, &budget));
		td_rows_add(&analysis->rows, TD_FLEET_VERDICT,
			    TD_ROW(budget, td_text(td_outcome_name(verdict->outcome)),
				   verdict->ticks ? td_null() : td_integer_if_known(verdict->value),
				   td_integer(verdict->count), td_text(verdict->text)));
	}
	return NULL;
}

static struct td_error *write_report(struct analysis *analysis)
{
	const struct td_batch *batch = analysis->batch;
	td_scoped(report) struct td_report *report = NULL;
	TD_TRY(td_report_new(analysis->db,
			     &TD_OPTIONS(td_report_options, .selection = batch->settings.selection,
					 .verdicts = analysis->verdicts),
			     &report));
	add_findings(analysis, &report->findings);
	td_scoped(buf) struct td_buf html = { 0 };
	report->document.parent_path = "../../" TD_BATCH_INDEX;
	report->document.parent_title = "All traces";
	TD_TRY(td_document_render(&report->document, TD_REPORT_HTML, false, &html));
	return td_folder_save(td_product_path(batch, analysis->task->file, TD_PRODUCT_REPORT).text,
			      analysis->task->file->path, &html, true);
}

static struct td_error *search_findings(struct analysis *analysis)
{
	td_scoped(findings) struct td_findings findings = { 0 };
	TD_TRY(td_findings_search(analysis->db, &analysis->scope, &findings));
	add_findings(analysis, &findings);
	return NULL;
}

static struct td_error *analyse(const struct td_batch *batch, const struct td_batch_task *task)
{
	td_scoped(analysis) struct analysis analysis = { batch, task };
	TD_TRY(open_database(&analysis));
	TD_TRY(add_trace(&analysis));
	TD_TRY(td_scope_resolve(analysis.db, &batch->settings.selection, &analysis.scope));
	TD_TRY(td_batch_latency_rows(analysis.db, &analysis.scope, &analysis.rows));
	TD_TRY(judge(&analysis));
	TD_TRY(batch->settings.no_reports ? search_findings(&analysis) : write_report(&analysis));
	td_buf_add(&analysis.rows, td_buf_text(&analysis.warnings), analysis.warnings.size);

	td_scoped(buf) struct td_buf damage = { 0 }, caveat = { 0 };
	td_text_restore(&damage, analysis.facts.damage ?: "", strlen(analysis.facts.damage ?: ""));
	if (analysis.db->selection)
		td_buf_printf(&caveat, "it holds only a selection of its trace (%s)", analysis.db->selection);
	else if (analysis.db->derivation < TD_DERIVATION)
		td_buf_puts(&caveat,
			    "an earlier release derived it; name its trace for this one's corrections");
	const struct td_result_head head = {
		task->stamp,
		.status = analysis.db->partial ? TD_TRACE_PARTIAL : TD_TRACE_OK,
		.error = analysis.db->partial ? damage.data : NULL,
		.outcome = analysis.verdicts ? td_verdicts_outcome(analysis.verdicts) : TD_BUDGET_MET,
		.caveat = caveat.data,
	};
	return td_result_save(batch, task->file, &head, &analysis.rows);
}

/* For a file that the import refused. An archive that starts with a log may be refused for holding two
 * traces. */
static bool is_plain_log(const struct td_batch *batch, const struct td_batch_file *file)
{
	if (td_candidate_of(batch, file) != TD_CANDIDATE_LOG)
		return false;
	td_scoped(input) struct td_input input = { 0 };
	td_scoped(error) struct td_error *error = td_input_open(file->path, &input);
	return !error && !input.damage;
}

struct td_error *td_batch_analyse(const struct td_batch *batch, struct td_batch_task task)
{
	td_stamp_hash(task.file->path, &task.stamp);
	// After a kill, the earlier result must not pass for that of the new report.
	unlink(td_product_path(batch, task.file, TD_PRODUCT_RESULT).text);
	td_scoped(error) struct td_error *error = check_readable(task.file->path) ?: analyse(batch, &task);
	if (!error)
		return NULL;
	enum td_error_code code = td_error_code(error);
	if (code == TD_E_UNSUPPORTED && is_plain_log(batch, task.file))
		return td_result_save(batch, task.file, &(struct td_result_head){ task.stamp, TD_TRACE_NONE },
				      NULL);
	return td_batch_give_up(batch, &task, without_name(td_error_message(error), task.file->path),
				code == TD_E_IO || code == TD_E_NOMEM ? TD_RETRY_ALWAYS : TD_RETRY_NEVER);
}

struct td_error *td_batch_give_up(const struct td_batch *batch, const struct td_batch_task *task,
				  const char *reason, enum td_retry retry)
{
	td_products_remove(batch, task->file);
	return td_result_save(batch, task->file,
			      &(struct td_result_head){ task->stamp, TD_TRACE_FAILED, reason, retry }, NULL);
}
