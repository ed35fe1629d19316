#include "render/document.h"
#include "render/flame.h"
#include "support/check.h"

static void assert_holds(const struct td_buf *text, const char *part)
{
	cr_assert(strstr(td_buf_text(text), part), "no '%s' in:\n%s", part, td_buf_text(text));
}

static size_t occurrences(const struct td_buf *text, const char *part)
{
	size_t count = 0;
	for (const char *at = td_buf_text(text); (at = strstr(at, part)); at++)
		count++;
	return count;
}

struct row {
	const char *text;
	int64_t number;
};

static struct td_table *table_of(const struct row *rows, size_t count)
{
	static const struct td_column columns[] = { { "text" }, { "count" } };
	struct td_table *table;
	assert_ok(td_table_new(columns, td_countof(columns), false, &table));
	for (size_t i = 0; i < count; i++)
		assert_ok(td_table_add_row(table, TD_ROW(td_text(rows[i].text), td_integer(rows[i].number))));
	return table;
}

static struct td_error *draw_flame(const struct row *rows, size_t count, size_t max_frames,
				   struct td_buf *svg)
{
	td_scoped(table) struct td_table *stacks = table_of(rows, count);
	return td_flame_draw(stacks, &(struct td_flame_options){ "A <title>", max_frames }, svg);
}

// As plain text, "a.x" would sort between "a" and "a;b".
static const struct row stacks[] = {
	{ "a;b", 30 }, { "a.x", 10 }, { "a", 20 }, { "c\\x3b<d>", 5 }, { "a;b", 35 }
};

Test(flame, merges_callers_and_places_callees)
{
	td_scoped(buf) struct td_buf svg = { 0 };
	assert_ok(draw_flame(stacks, td_countof(stacks), 0, &svg));
	cr_assert_eq(occurrences(&svg, "<svg class=\"frame"), 5);
	assert_holds(&svg, "data-start=\"0\" data-weight=\"85\"><title>a (85, 85.00%)");
	assert_holds(&svg, "data-start=\"20\" data-weight=\"65\"><title>b (");
	assert_holds(&svg, "data-start=\"85\" data-weight=\"10\"><title>a.x (");
	assert_holds(&svg, "<title>c;&lt;d&gt; (5, ");
	assert_holds(&svg, "A &lt;title&gt;");
}

Test(flame, keeps_the_widest_frames_and_says_so)
{
	td_scoped(buf) struct td_buf svg = { 0 };
	assert_ok(draw_flame(stacks, td_countof(stacks), 3, &svg));
	cr_assert_eq(occurrences(&svg, "<svg class=\"frame"), 3);
	assert_holds(&svg, "<title>b (65, 65.00%)");
	assert_holds(&svg, "The 2 narrowest");
}

Test(flame, takes_no_stacks_and_refuses_an_overflow)
{
	td_scoped(buf) struct td_buf svg = { 0 };
	assert_ok(draw_flame((struct row[]){ { "a", 0 } }, 1, 0, &svg));
	assert_holds(&svg, "There are no stacks.");
	assert_fails(draw_flame((struct row[]){ { "a", INT64_MAX }, { "b", 1 } }, 2, 0, &svg), TD_E_LIMIT,
		     "64 bits");
}

Test(chart, stays_on_the_page_whatever_the_numbers)
{
	static const int64_t numbers[] = { -INT64_MAX, -1, 0, 1, INT64_MAX };
	for (enum td_chart_kind kind = TD_CHART_HISTOGRAM; kind <= TD_CHART_LANES; kind++) {
		for (size_t i = 0; i < td_countof(numbers) * td_countof(numbers); i++) {
			int64_t a = numbers[i / td_countof(numbers)], b = numbers[i % td_countof(numbers)];
			td_scoped(chart) struct td_chart *chart = NULL;
			assert_ok(td_chart_new(kind, false, &chart));
			chart->from = chart->origin = a;
			chart->to = b;
			assert_ok(td_vec_push(&chart->marks, (struct td_mark){ a, b, td_max(b, 0) }));
			td_scoped(buf) struct td_buf html = { 0 };
			td_chart_draw(chart, "extremes", &html);
			cr_assert(!strstr(html.data, "nan") && !strstr(html.data, "inf") &&
					  !strstr(html.data, "=\"-"),
				  "%s", html.data);
		}
	}
}

Test(document, links_are_relative_whatever_they_hold)
{
	static const struct row rows[] = { { "a b/r#1.html" }, { "javascript:x()" }, { "//host/x" } };
	td_scoped(document) struct td_document document = { 0 };
	td_document_add(&document,
			(struct td_block){ TD_BLOCK_TABLE, .table = table_of(rows, td_countof(rows)),
					   .link_column = "text" });
	td_scoped(buf) struct td_buf html = { 0 };
	assert_ok(td_document_render(&document, TD_REPORT_HTML, false, &html));
	assert_holds(&html, "href=\"./a%20b/r%231.html\"");
	assert_holds(&html, "href=\"./javascript%3Ax%28%29\"");
	assert_holds(&html, "href=\".///host/x\"");
}

Test(document, a_name_starts_no_markdown_block)
{
	td_scoped(document) struct td_document document = { 0 };
	static const char *const names[] = { "- a", "1. b", "    c", "# d", "1.5 ms" };
	for (size_t i = 0; i < td_countof(names); i++)
		td_document_text(&document, "%s", names[i]);
	td_scoped(buf) struct td_buf markdown = { 0 };
	assert_ok(td_document_render(&document, TD_REPORT_MARKDOWN, false, &markdown));
	cr_assert_str_eq(markdown.data, "\\- a\n\n1\\. b\n\nc\n\n\\# d\n\n1.5 ms\n");
}

Test(document, the_summary_has_only_what_is_marked_for_it)
{
	static const struct row rows[] = { { "first", 1 }, { "second", 2 } };
	td_scoped(document) struct td_document document = { 0 };
	td_document_section(&document, "a", "Hidden");
	td_document_text(&document, "Details.");
	td_document_section(&document, "b", "Shown");
	td_document_add(&document,
			(struct td_block){ TD_BLOCK_TEXT, .text = "In \033 short.", .summary = 1 });
	td_document_add(&document,
			(struct td_block){ TD_BLOCK_TABLE, .table = table_of(rows, 2), .summary = 1 });
	td_scoped(buf) struct td_buf text = { 0 };
	assert_ok(td_document_render(&document, TD_REPORT_SUMMARY, false, &text));
	cr_assert_str_eq(text.data, "Shown: In \\x1b short.\n  text   count\n  first      1\n");
}
