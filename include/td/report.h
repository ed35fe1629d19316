/* The post-mortem report on one trace. docs/report.md describes its sections. */
#ifndef TD_REPORT_H
#define TD_REPORT_H

#include <td/budget.h>
#include <td/output.h>

enum td_report_format {
	TD_REPORT_SUMMARY, // one screen of a terminal
	TD_REPORT_TEXT,
	TD_REPORT_MARKDOWN,
	TD_REPORT_HTML, // one file that needs no network
	TD_REPORT_JSON, // an object with a member for each section
};

/** By its name, such as "markdown", or by the extension of its files, such as "md". */
TD_API struct td_error *td_report_format_parse(const char *name, enum td_report_format *format);

struct td_report_options {
	size_t size;
	struct td_selection selection;
	const struct td_verdicts *verdicts; // to show in the report; or NULL
	unsigned incidents; // the most delays to explain; 0 is 5
	unsigned rows; // the most rows of a ranking; 0 is 20, and 100 for wakeups
	bool no_stacks; // leave out the flame graphs, which need the traced programs' files
	const char *const *plots; // each "EVENT.FIELD" or "EVENT.FIELD:KEY"; a NULL follows the last
	struct td_db *host; // for a guest's trace, that of its host; or NULL
};

/** It refers neither to the database nor to the options. */
struct td_report;

/** @options may be NULL. */
TD_API struct td_error *td_report_new(struct td_db *db, const struct td_report_options *options,
				      struct td_report **report);
/** A report of nothing but @verdicts. */
TD_API struct td_error *td_report_of_verdicts(const struct td_verdicts *verdicts, struct td_report **report);
/** NULL is fine. */
TD_API void td_report_free(struct td_report *report);

/** @color matters to the formats for a terminal. */
TD_API struct td_error *td_report_print(const struct td_report *report, enum td_report_format format,
					bool color, FILE *out);
/** See td/output.h for what the file may replace. */
TD_API struct td_error *td_report_save(const struct td_report *report, enum td_report_format format,
				       const char *path);
TD_API struct td_error *td_report_save_with(const struct td_report *report, enum td_report_format format,
					    const char *path, const struct td_output_options *options);
/** td_verdicts_save_junit() with options. */
TD_API struct td_error *td_verdicts_save_junit_with(const struct td_verdicts *const *verdicts, size_t count,
						    const char *path,
						    const struct td_output_options *options);
/** Whether those may write @path, to be asked before the work. */
TD_API struct td_error *td_report_check_output(const char *path, const struct td_output_options *options);
TD_API struct td_error *td_junit_check_output(const char *path, const struct td_output_options *options);

#endif
