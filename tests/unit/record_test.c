/* What needs no hardware counters: encodings for a made-up sysfs, multiplexing, and the rules of regions. */
#include "base/file.h"
#include "base/table.h"
#include "record/counters.h"
#include "support/check.h"

#include <ftw.h>
#include <sys/stat.h>
#include <td/record.h>

static char sysfs[] = "/tmp/tdtools-sysfs-XXXXXX";

static void put(const char *path, const char *text)
{
	char full[256];
	snprintf(full, sizeof(full), "%s/%s", sysfs, path);
	for (char *slash = full + strlen(sysfs); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(full, 0700);
	}
	assert_ok(td_file_replace(full, text, strlen(text)));
}

static void make_sysfs(void)
{
	static const char *const files[][2] = {
		{ "cpu_atom/type", "10\n" },
		{ "cpu_atom/cpus", "4-7\n" },
		{ "cpu_atom/format/event", "config:0-7\n" },
		{ "cpu_core/type", "4\n" },
		{ "cpu_core/cpus", "0-3\n" },
		{ "cpu_core/format/event", "config:0-7,32-35\n" },
		{ "cpu_core/format/umask", "config:8-15\n" },
		{ "cpu_core/events/slots", "event=0x00,umask=0x4\n" },
		{ "uncore_imc_0/type", "20\n" },
		{ "uncore_imc_0/cpumask", "0\n" },
		{ "uncore_imc_0/format/event", "config:0-7\n" },
		{ "uncore_imc_0/format/umask", "config:8-15\n" },
		{ "uncore_imc_0/events/cas_count_read", "event=0x04,umask=0x03\n" },
		{ "uncore_imc_free_running_0/type", "21\n" },
		{ "uncore_imc_free_running_0/events/cas_count_read", "config=1\n" },
	};
	cr_assert(mkdtemp(sysfs));
	for (size_t i = 0; i < td_countof(files); i++)
		put(files[i][0], files[i][1]);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static void remove_sysfs(void)
{
	nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Require each encoding of an event, as "unit type config", with a u if the kernel is excluded. */
static void assert_encodes(const char *spelling, const char *expected)
{
	td_scoped(bundles) struct td_bundles *bundles = NULL;
	assert_ok(td_bundles_load(NULL, &bundles));
	struct td_counter_event event;
	assert_ok(td_bundles_event(bundles, NULL, spelling, &bundles->arena, &event));
	td_scoped(vec) td_encodings encodings = { 0 };
	assert_ok(td_encode_event(sysfs, &(struct td_bundle){ .events = &event }, 0, &encodings));
	td_scoped(buf) struct td_buf found = { 0 };
	td_vec_each(one, &encodings)
		td_buf_printf(&found, "%s %u %#llx%s;", one->pmu.name, one->attr.type, one->attr.config,
			      one->attr.exclude_kernel ? " u" : "");
	cr_assert_str_eq(td_buf_text(&found), expected, "%s is %s", spelling, td_buf_text(&found));
}

Test(record, events_are_encoded_for_each_unit, .init = make_sysfs, .fini = remove_sysfs)
{
	assert_encodes("page-faults:u", " 1 0x2 u;");
	assert_encodes("instructions", "cpu_atom 0 0xa00000001;cpu_core 0 0x400000001;");
	assert_encodes("r01c2", "cpu_core 4 0x1c2;");
	assert_encodes("cpu/event=0x3c,umask=0x0/u", "cpu_atom 10 0x3c u;cpu_core 4 0x3c u;");
	assert_encodes("cpu/event=0x1c2,umask=0x3/", "cpu_core 4 0x1000003c2;");
	assert_encodes("cpu/event=1,umask=0x100/", "");
	assert_encodes("cas_count_read", "uncore_imc_0 20 0x304;");
	assert_encodes("cpu/slots/", "cpu_core 4 0x400;");
	assert_encodes("no-such-event", "");
}

Test(record, a_count_is_scaled_by_enabled_over_running)
{
	struct td_metric_sample blank = td_metric_sample_of(0, td_null());
	struct td_metric_sample part = td_tally_sample((struct td_tally){ 100, 4000, 1000 }, true, blank);
	cr_assert(part.value.integer == 400 && part.raw.integer == 100 && part.percent_running.real == 25);
	cr_assert(part.enabled == 4000 && part.running == 1000);
	struct td_metric_sample never = td_tally_sample((struct td_tally){ 0, 4000, 0 }, true, blank);
	cr_assert_eq(never.value.type, TD_NULL);
	cr_assert_str_eq(never.status, "not counted");
}

static int64_t cell(const struct td_table *table, size_t row, const char *column)
{
	return td_table_row(table, row)[td_table_find_column(table, column)].integer;
}

Test(record, only_whole_calls_while_counting_are_counted)
{
	td_scoped(bundles) struct td_bundles *bundles = NULL;
	struct td_regions *regions;
	assert_ok(td_bundles_load(NULL, &bundles));
	td_scoped(error) struct td_error *refusal =
		td_regions_open(bundles, "inst-and-clock", NULL, &regions);
	if (refusal)
		cr_skip_test("%s", td_error_message(refusal));
	unsigned outer, inner;
	assert_ok(td_regions_define(regions, "outer", &outer));
	assert_ok(td_regions_define(regions, "inner", &inner));
	td_regions_enter(regions, outer);
	assert_ok(td_regions_start(regions));
	for (uint64_t items = 1; items <= 3; items++) {
		td_regions_enter(regions, inner);
		td_regions_leave(regions, items);
	}
	td_regions_leave(regions, 100);
	assert_ok(td_regions_stop(regions));
	td_regions_enter(regions, inner);
	td_regions_leave(regions, 100);

	td_scoped(table) struct td_table *table = NULL;
	assert_ok(td_regions_table(regions, &table));
	cr_assert(cell(table, 0, "calls") == 0 && cell(table, 1, "calls") == 3);
	cr_assert_eq(cell(table, 1, "items_per_call"), 2);
	td_regions_leave(regions, 0);
	assert_fails(td_regions_table(regions, &table), TD_E_INVALID, "had not been entered");
	td_regions_close(regions);
}
