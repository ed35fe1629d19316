#include "base/table.h"
#include "render/characters.h"
#include "render/escape.h"
#include "support/check.h"

#include <math.h>

static void expect_escaped(void (*escape)(struct td_buf *, const char *, size_t), const char *text,
			   const char *expected)
{
	td_scoped(buf) struct td_buf out = { 0 };
	escape(&out, text, strlen(text));
	cr_expect_str_eq(td_buf_text(&out), expected);
}

Test(render, nothing_steers_a_terminal)
{
	expect_escaped(td_escape_terminal, "a\033[2J\r\n\x7f", "a\\x1b[2J\\x0d\\x0a\\x7f");
	expect_escaped(td_escape_terminal, "\xc2\x9b \x9b \xe2\x80\x8f", "\\xc2\\x9b \\x9b \\xe2\\x80\\x8f");
	expect_escaped(td_escape_terminal, "é 日本 \xe6\x97", "é 日本 \\xe6\\x97");
	expect_escaped(td_escape_lines, "a\n\tb", "a\n\\x09b");
}

Test(render, each_format_keeps_text_as_text)
{
	expect_escaped(td_escape_json, "\"\\\n\033\xff</", "\"\\\"\\\\\\n\\u001b\\\\xff\\u003c/\"");
	expect_escaped(td_escape_json_value, "[1,\n\"\xc2\x9b\"]", "[1, \"\\u009b\"]");
	expect_escaped(td_escape_json_value, "1}, {", "\"1}, {\"");
	expect_escaped(td_escape_html, "<a b='&'>\"\1", "&lt;a b=&#39;&amp;&#39;&gt;&quot;\\x01");
	expect_escaped(td_escape_markdown, "_a_b_|[x]<i>\n", "\\_a_b\\_\\|\\[x\\]&lt;i&gt;\\x0a");
	expect_escaped(td_escape_shell, "traces/a-1.dat", "traces/a-1.dat");
	expect_escaped(td_escape_shell, "", "''");
	expect_escaped(td_escape_shell, "it's $x", "'it'\\''s $x'");
	expect_escaped(td_escape_shell, "'\n", "$'\\x27\\x0a'");
}

Test(render, widths_count_cells)
{
	cr_expect_eq(td_text_width("日本a", 7), 5);
	cr_expect_eq(td_text_width("e\xcc\x81", 3), 1);
}

static void expect_printed(enum td_format format, bool raw_text, const char *expected)
{
	static const struct td_column columns[] = {
		{ "comm" },
		{ "dur", TD_COLUMN_DURATION },
		{ "priority", TD_COLUMN_PRIORITY },
		{ "comm" },
	};
	td_scoped(table) struct td_table *table = NULL;
	assert_ok(td_table_new(columns, td_countof(columns), false, &table));
	assert_ok(td_table_add_row(table,
				   TD_ROW(td_text("=1,2"), td_integer(1500000), td_integer(19), td_null())));
	assert_ok(td_table_add_row(
		table, TD_ROW(td_text("日\"\033"), td_real(-7.6), td_integer(120), td_real(INFINITY))));
	assert_ok(td_table_set_title(table, "Waits"));
	assert_ok(td_table_add_note(table, "1 cut"));
	td_scoped(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	assert_ok(td_table_print(table, &TD_OPTIONS(td_print_options, .format = format, .raw_text = raw_text),
				 out));
	fclose(out);
	cr_expect_str_eq(text, expected);
}

Test(render, formats_for_people)
{
	expect_printed(TD_FORMAT_TABLE, false,
		       "Waits\n\n"
		       "comm         dur    priority  comm\n"
		       "=1,2     1.50 ms  19 (rt 80)     -\n"
		       "日\"\\x1b    -8 ns         120   inf\n"
		       "\nNote: 1 cut\n");
	expect_printed(TD_FORMAT_MARKDOWN, false,
		       "### Waits\n\n"
		       "| comm    |     dur |   priority | comm |\n"
		       "| ------- | ------: | ---------: | ---: |\n"
		       "| =1,2    | 1.50 ms | 19 (rt 80) |    - |\n"
		       "| 日\"\\x1b |   -8 ns |        120 |  inf |\n"
		       "\nNote: 1 cut\n");
}

Test(render, formats_for_programs)
{
	expect_printed(TD_FORMAT_CSV, false,
		       "comm,dur,priority,comm\n\"'=1,2\",1500000,19,\n\"日\"\"\\x1b\",-8,120,inf\n");
	expect_printed(TD_FORMAT_CSV, true,
		       "comm,dur,priority,comm\n\"=1,2\",1500000,19,\n\"日\"\"\033\",-8,120,inf\n");
	expect_printed(TD_FORMAT_TSV, false,
		       "comm\tdur\tpriority\tcomm\n'=1,2\t1500000\t19\t\n日\"\\x1b\t-8\t120\tinf\n");
	expect_printed(TD_FORMAT_JSON, false,
		       "[\n"
		       "  {\"comm\": \"=1,2\", \"dur\": 1500000, \"priority\": 19, \"comm_2\": null},\n"
		       "  {\"comm\": \"日\\\"\\u001b\", \"dur\": -8, \"priority\": 120, \"comm_2\": null}\n"
		       "]\n");
}

Test(render, rows_leave_before_the_last_one_comes)
{
	for (enum td_format format = TD_FORMAT_TABLE; format <= TD_FORMAT_MARKDOWN; format++) {
		td_scoped(file) FILE *out = tmpfile();
		struct td_printer *printer;
		assert_ok(td_printer_new(&(struct td_column){ "n" }, 1,
					 &TD_OPTIONS(td_print_options, .format = format), out, &printer));
		for (int i = 0; i < 40000; i++)
			assert_ok(td_printer_row(printer, (struct td_value[]){ td_integer(i) }));
		cr_expect_gt(ftell(out), 100000);
		td_printer_free(printer);
	}
}
