/* Verdicts as JUnit XML. One that cannot be judged is an error, since CI systems take a skip for a pass. */
#include "analysis/budget/budget.h"
#include "render/document_formats.h"
#include "render/escape.h"
#include "store/guard.h"

#include <td/report.h>

#define START "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"Latency budgets\""

static void put_attribute(struct td_buf *xml, const char *name, const char *value)
{
	td_buf_printf(xml, " %s=\"", name);
	td_escape_html(xml, value, strlen(value));
	td_buf_putc(xml, '"');
}

static void put_counts(struct td_buf *xml, const struct td_verdicts *const *verdicts, size_t count)
{
	size_t tests = 0, outcomes[TD_BUDGET_EXCEEDED + 1] = { 0 };
	for (size_t i = 0; i < count; i++) {
		tests += verdicts[i]->list.count;
		td_vec_each(verdict, &verdicts[i]->list)
			outcomes[verdict->outcome]++;
	}
	td_buf_printf(xml, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"0\">\n", tests,
		      outcomes[TD_BUDGET_EXCEEDED], outcomes[TD_BUDGET_UNKNOWN]);
}

static struct td_error *put_case(struct td_buf *xml, const char *trace, const struct td_verdict *verdict)
{
	static const char *const elements[] = {
		[TD_BUDGET_MET] = "system-out",
		[TD_BUDGET_UNKNOWN] = "error",
		[TD_BUDGET_EXCEEDED] = "failure",
	};
	td_scoped(buf) struct td_buf body = { 0 };
	td_buf_printf(&body, "%s\n", verdict->text);
	if (verdict->offenders.all.count) {
		td_scoped(table) struct td_table *offenders = NULL;
		TD_TRY(td_verdict_offenders(verdict, &offenders));
		TD_TRY(td_document_put_rows(offenders, SIZE_MAX, TD_FORMAT_TABLE, false, &body));
	}
	td_buf_puts(xml, "    <testcase");
	put_attribute(xml, "classname", trace);
	put_attribute(xml, "name", verdict->budget);
	td_buf_printf(xml, " time=\"0\">\n      <%s", elements[verdict->outcome]);
	if (verdict->outcome != TD_BUDGET_MET) {
		put_attribute(xml, "type", td_outcome_name(verdict->outcome));
		put_attribute(xml, "message", verdict->text);
	}
	td_buf_putc(xml, '>');
	td_escape_html(xml, td_buf_text(&body), body.size);
	td_buf_printf(xml, "</%s>\n    </testcase>\n", elements[verdict->outcome]);
	return td_buf_check(&body);
}

static bool is_junit(const char *head, size_t size)
{
	(void)size;
	return td_starts_with(head, START);
}

static const struct td_output_kind kind = { "an earlier JUnit file of budgets", is_junit };

struct td_error *td_junit_check_output(const char *path, const struct td_output_options *options)
{
	return td_target_save(&(struct td_target){ path, &kind }, options, NULL);
}

struct td_error *td_verdicts_save_junit_with(const struct td_verdicts *const *verdicts, size_t count,
					     const char *path, const struct td_output_options *options)
{
	td_scoped(inputs) struct td_inputs inputs = { 0 };
	td_scoped(buf) struct td_buf xml = { 0 };
	td_buf_puts(&xml, START);
	put_counts(&xml, verdicts, count);
	for (size_t i = 0; i < count; i++) {
		TD_TRY(td_inputs_add_all(&inputs, &verdicts[i]->inputs));
		td_buf_puts(&xml, "  <testsuite");
		put_attribute(&xml, "name", verdicts[i]->trace);
		put_counts(&xml, &verdicts[i], 1);
		td_vec_each(verdict, &verdicts[i]->list)
			TD_TRY(put_case(&xml, verdicts[i]->trace, verdict));
		td_buf_puts(&xml, "  </testsuite>\n");
	}
	td_buf_puts(&xml, "</testsuites>\n");
	return td_target_save(&(struct td_target){ path, &kind, &inputs }, options, &xml);
}

struct td_error *td_verdicts_save_junit(const struct td_verdicts *const *verdicts, size_t count,
					const char *path)
{
	return td_verdicts_save_junit_with(verdicts, count, path, NULL);
}
