#include "batch/analysis.h"

#include "base/text.h"
#include "base/times.h"
#include "batch/folder.h"
#include "import/import.h"
#include "report/report.h"
#include "sql/functions.h"
#include "store/header.h"

#include <sys/stat.h>
#include <td/symbol.h>

struct analysis {
	const struct td_batch *batch;
	const struct td_batch_task *task;
	struct td_db *db;
	bool kept_db;
	struct td_scope scope;
	struct td_verdicts *verdicts;
	struct td_buf damage, rows;
};

static void td_drop_analysis(struct analysis *analysis)
{
	td_buf_free(&analysis->rows);
	td_buf_free(&analysis->damage);
	td_verdicts_free(analysis->verdicts);
	td_scope_free(&analysis->scope);
	td_db_close(analysis->db);
}

static struct td_error *import(struct analysis *analysis)
{
	const struct td_batch_task *task = analysis->task;
	const char *trace = task->file->path;
	td_scoped(buf) struct td_buf path = { 0 };
	analysis->kept_db = analysis->batch->settings.keep_db;
	if (analysis->kept_db)
		td_buf_puts(&path, td_product_path(analysis->batch, task->file, TD_PRODUCT_DATABASE).text);
	else
		td_buf_printf(&path, "%s/%s.db", task->scratch, td_file_digest(task->file).text);
	TD_TRY(td_buf_check(&path));
	TD_TRY(td_folder_prepare(path.data));
	if (td_header_read(path.data)
		    .sealed) // otherwise someone added to it, and the import keeps it as .old
		unlink(path.data);
	TD_TRY(td_import_quietly(trace,
				 &TD_OPTIONS(td_import_options, .output = path.data, .jobs = task->threads),
				 !analysis->kept_db));
	TD_TRY(td_db_open_file(path.data, trace, NULL, &analysis->db));
	analysis->db->temporary = !analysis->kept_db;
	return NULL;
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
	const char *trace = analysis->task->file->path;
	if (td_header_read(trace).kind == TD_FILE_OUR_DATABASE)
		TD_TRY(td_db_open_file(trace, trace, NULL, &analysis->db));
	else
		TD_TRY(import(analysis));
	struct td_db *db = analysis->db;
	TD_TRY(td_sql_exec(db->sqlite, "PRAGMA locking_mode = EXCLUSIVE")); // lock once, not for each query
	TD_TRY(td_sql_register_functions(db->sqlite, NULL, &db->resolver));
	return td_symbol_configure(
		db, &TD_OPTIONS(td_symbol_options, .sysroot = analysis->batch->settings.sysroot));
}

static struct td_value unless_ticks(const struct analysis *analysis, int64_t time)
{
	return analysis->db->ticks ? td_null() : td_integer_if_known(time);
}

static struct td_error *add_trace(struct analysis *analysis)
{
	static const char sql[] =
		"SELECT (SELECT value FROM meta WHERE key = 'host'),"
		" (SELECT value FROM meta WHERE key = 'kernel'),"
		" (SELECT value FROM meta WHERE key = 'architecture'),"
		" (SELECT value FROM meta WHERE key = 'cpus'), %Q, ?,"
		" (SELECT value FROM meta WHERE key = 'events'),"
		" iif(count(*) AND NOT count(count), NULL, CAST(total(count) AS INTEGER)), count(*), %Q, %Q"
		" FROM lost WHERE kind != 'damaged'";
	const struct td_db *db = analysis->db;
	int64_t duration = db->first_ts == TD_UNKNOWN ? TD_UNKNOWN : td_time_sub(db->last_ts, db->first_ts);
	const struct td_batch_settings *settings = &analysis->batch->settings;
	const struct td_batch_file *file = analysis->task->file;
	TD_TRY(td_sql_text(db->sqlite, &analysis->damage, "SELECT value FROM meta WHERE key = 'damage'"));
	td_scoped(stmt) sqlite3_stmt *facts = NULL;
	TD_TRY(td_sql_prepare(db->sqlite, &facts, sql, db->ticks ? "ticks" : "ns",
			      settings->no_reports ? NULL : td_product_name(file, TD_PRODUCT_REPORT).text,
			      analysis->kept_db ? td_product_name(file, TD_PRODUCT_DATABASE).text : NULL));
	TD_TRY(td_sql_bind(facts, TD_ROW(unless_ticks(analysis, duration))));
	struct td_error *error = NULL;
	if (!td_sql_next(facts, &error))
		return error;
	struct td_row row = { .count = sqlite3_column_count(facts) };
	for (size_t i = 0; i < row.count; i++)
		row.cells[i] = td_sql_value(facts, (int)i);
	td_rows_add(&analysis->rows, TD_RESULT_TRACE, row.cells, row.count);
	return NULL;
}

static void add_findings(struct analysis *analysis, const struct td_findings *findings)
{
	td_vec_each(each, &findings->list)
		td_rows_add(&analysis->rows, TD_RESULT_FINDING,
			    TD_ROW(td_text(td_severity_name(each->severity)),
				   td_text(td_finding_kind_name(each->kind)), td_text(each->cause),
				   unless_ticks(analysis, each->ts), unless_ticks(analysis, each->dur),
				   td_integer_if_known(each->count), td_integer_if_known(each->pid),
				   td_text(each->comm), td_integer_if_known(each->cpu), td_text(each->text),
				   td_text(each->evidence), td_text(each->command)));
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
		td_rows_add(&analysis->rows, TD_RESULT_VERDICT,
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
	TD_TRY(td_document_render(&report->document, TD_REPORT_HTML, false, &html));
	return td_folder_save(td_product_path(batch, analysis->task->file, TD_PRODUCT_REPORT).text, &html);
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
	TD_TRY(td_buf_check(&analysis.damage));

	td_scoped(buf) struct td_buf damage = { 0 };
	td_text_restore(&damage, td_buf_text(&analysis.damage), analysis.damage.size);
	const struct td_result_head head = {
		task->stamp,
		.status = analysis.db->partial ? TD_TRACE_PARTIAL : TD_TRACE_OK,
		.error = analysis.db->partial ? damage.data : NULL,
		.outcome = analysis.verdicts ? td_verdicts_outcome(analysis.verdicts) : TD_BUDGET_MET,
	};
	return td_result_save(batch, task->file, &head, &analysis.rows);
}

/* Without the file's name, equal failures can be counted together. */
static const char *reason_of(const struct td_error *error, const char *path)
{
	const char *message = td_error_message(error);
	size_t size = strlen(path);
	return strncmp(message, path, size) == 0 && strncmp(message + size, ": ", 2) == 0 ? message + size + 2
											  : message;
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
	return td_batch_give_up(batch, &task, reason_of(error, task.file->path),
				code == TD_E_IO || code == TD_E_NOMEM ? TD_RETRY_ALWAYS : TD_RETRY_NEVER);
}

struct td_error *td_batch_give_up(const struct td_batch *batch, const struct td_batch_task *task,
				  const char *reason, enum td_retry retry)
{
	char temporary[32];
	snprintf(temporary, sizeof(temporary), "*%s*", td_file_digest(task->file).text);
	td_folder_remove(task->scratch, temporary);
	td_products_remove(batch, task->file);
	return td_result_save(batch, task->file,
			      &(struct td_result_head){ task->stamp, TD_TRACE_FAILED, reason, retry }, NULL);
}
