#include "support/check.h"
#include "symbol/kallsyms.h"
#include "symbol/maps.h"

static struct td_kallsyms table;

static void free_table(void)
{
	td_kallsyms_free(&table);
}

TestSuite(kallsyms, .fini = free_table);

static void parse(const char *text)
{
	td_buf_puts(&table.text, text);
	assert_ok(td_kallsyms_parse(&table));
}

static const char *name_at(uint64_t addr)
{
	const struct td_ksym *function = td_kallsyms_find(&table, addr);
	return function ? function->name : "none";
}

Test(kallsyms, a_function_ends_at_the_next_symbol_of_any_kind)
{
	parse("c1000000 T first\nc1000040 T __pfx_second\nc1000050 T second\nc1000080 r constant\nc1000100 W third\n");
	cr_expect_str_eq(name_at(0xc0ffffff), "none");
	cr_expect_str_eq(name_at(0xc1000000), "first");
	cr_expect_str_eq(name_at(0xc100003f), "first");
	cr_expect_str_eq(name_at(0xc1000040), "none");
	cr_expect_str_eq(name_at(0xc100007f), "second");
	cr_expect_str_eq(name_at(0xc1000080), "none");
	cr_expect_str_eq(name_at(0xc1000101), "third");
	cr_expect_eq(td_kallsyms_named(&table, "constant")->addr, 0xc1000080);
}

Test(kallsyms, a_hole_belongs_to_no_function)
{
	parse("1000000 T before_hole\n2000000 t last_of_one\t[one]\n2008000 t last_of_all [two]\n");
	cr_expect_str_eq(name_at(0x1000fff), "before_hole");
	cr_expect_str_eq(name_at(0x1001000), "none");
	cr_expect_str_eq(name_at(0x2007000), "none");
	cr_expect_str_eq(name_at(0x2009000), "none");
	cr_expect_str_eq(td_kallsyms_find(&table, 0x2008001)->module, "two");
}

Test(kallsyms, markers_and_data_with_the_letter_of_code_are_no_functions)
{
	parse("1000 T _stext\n1000 T _text\n1000 t startup\n1000 T other_name\n1100 T __sched_text_end\n"
	      "1200 T __start_timer\n1300 T _etext\n1400 T rcu_state\n1500 T _sinittext\n1500 t init_it\n"
	      "1600 T _einittext\n");
	cr_expect_str_eq(name_at(0x1001), "startup");
	cr_expect_str_eq(name_at(0x1101), "none");
	cr_expect_str_eq(name_at(0x1201), "__start_timer");
	cr_expect_str_eq(name_at(0x1300), "none");
	cr_expect_str_eq(name_at(0x1401), "none");
	cr_expect_str_eq(name_at(0x1501), "init_it");
	cr_expect_str_eq(name_at(0x1601), "none");
	cr_expect_eq(td_kallsyms_named(&table, "other_name")->alias, 3);
}

Test(kallsyms, odd_lines_cost_only_themselves)
{
	parse("0000 A per_cpu\n1000 T good\n1004 t $x\n1008 t .L12\n\nnonsense\n1010\n1010 T\n         U absent\n"
	      "11111111111111111 T too_wide\n1020 0008 T sized\n1040 T caf\xe9\r\n1050 T no_newline");
	cr_expect_eq(table.symbols.count, 4);
	cr_expect_str_eq(name_at(0x101f), "good");
	cr_expect_str_eq(name_at(0x1027), "sized");
	cr_expect_str_eq(name_at(0x1028), "none");
	cr_expect_str_eq(name_at(0x1040), "caf\\xe9");
	cr_expect_str_eq(name_at(0x1050), "no_newline");
}

Test(kallsyms, a_nul_does_not_end_a_name)
{
	td_buf_add(&table.text, "1000 T \0a\n", 10);
	parse("");
	cr_expect_str_eq(name_at(0x1000), "\\x00a");
}

Test(kallsyms, zeros_name_nothing)
{
	parse("00000000 T a\n00000000 T b\n00000000 T c\n00001000 t shown_all_the_same\n");
	cr_expect(table.hidden);
	cr_expect_eq(table.symbols.count, 0);
}

Test(kallsyms, any_order_gives_the_same_table)
{
	enum {
		COUNT = 997
	};
	for (unsigned i = 0; i < COUNT; i++) {
		unsigned place = i < 300 ? 2 * i : i < 600 ? 2 * (599 - i) + 1 : 600 + i * 7 % (COUNT - 600);
		td_buf_printf(&table.text, "%x t f%u\n", 0x1000 + 16 * place, place);
	}
	assert_ok(td_kallsyms_parse(&table));
	for (unsigned place = 0; place < COUNT; place++)
		cr_assert_eq(strtoul(name_at(0x100f + 16 * place) + 1, NULL, 10), place);
}

Test(maps, paths_keep_their_blanks_and_smaps_details_are_skipped)
{
	static const char text[] =
		"1000-3000 r-xp 00002000 fe:01 12    /opt/my app/run (deleted)\nSize: 8 kB\n"
		"3000-4000 rw-p 00000000 00:00 0 \n5000-4000 r--p 0 0:0 0 /backwards\n"
		"7000-8000 r-xp 00000000 00:00 0 [vdso] ";
	td_scoped(arena) struct td_arena arena = { 0 };
	td_scoped(vec) td_mappings maps = { 0 };
	assert_ok(td_maps_parse(text, strlen(text), &arena, &maps));
	cr_assert_eq(maps.count, 2);
	cr_expect(maps.at[0].start == 0x1000 && maps.at[0].end == 0x3000 && maps.at[0].file_offset == 0x2000);
	cr_expect_str_eq(maps.at[0].path, "/opt/my app/run (deleted)");
	cr_expect_str_eq(maps.at[1].path, "[vdso]");
}

Test(maps, a_script_keeps_the_maps_from_its_exec_until_the_pid_is_reused)
{
	struct td_mapping shell = { .path = "/bin/dash" };
	struct td_image list[] = {
		{ 40, "/bin/ls" }, { 30, "other", true }, { 20, "/job.sh" }, { TD_UNKNOWN, NULL, true }
	};
	td_maps_set_times(&(td_mappings){ &shell, 1 }, &(td_images){ list, td_countof(list) });
	cr_expect(shell.start_ts == 20 && shell.end_ts == 30);
}
