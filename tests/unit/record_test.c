/* What needs no hardware counters: encodings for a made-up sysfs, multiplexing, and the rules of regions. */
#include "base/table.h"
#include "record/btf_json.h"
#include "record/counters.h"
#include "record/groups.h"
#include "record/meter.h"
#include "support/check.h"

#include <errno.h>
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
	td_scoped(file) FILE *file = fopen(full, "w");
	cr_assert(file && fputs(text, file) >= 0);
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
		{ "power/type", "30\n" },
		{ "power/cpumask", "0\n" },
		{ "power/format/event", "config:0-7\n" },
		{ "power/events/energy-pkg", "event=0x02\n" },
		{ "power/events/energy-pkg.scale", "2.3283064365386962890625e-10\n" },
		{ "power/events/energy-pkg.unit", "Joules\n" },
		{ "power/events/level", "event=0x03\n" },
		{ "power/events/level.snapshot", "1\n" },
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

/* Require each encoding of an event, as "unit type config", and the levels that it counts unless that is all.
 */
static void assert_encodes(const char *spelling, const char *expected)
{
	td_scoped(bundles) struct td_bundles *bundles = NULL;
	assert_ok(td_bundles_load(NULL, &bundles));
	struct td_counter_event event;
	assert_ok(td_bundles_event(bundles, NULL, spelling, &bundles->arena, &event));
	td_scoped(vec) td_encodings encodings = { 0 };
	assert_ok(td_encode_event(sysfs, &(struct td_bundle){ .events = &event }, 0, &encodings));
	td_scoped(buf) struct td_buf found = { 0 };
	td_vec_each(one, &encodings) {
		const struct perf_event_attr *attr = &one->attr;
		td_buf_printf(&found, "%s %u %#llx", one->pmu.name, attr->type, attr->config);
		if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv)
			td_buf_printf(&found, " %s%s%s", attr->exclude_user ? "" : "u",
				      attr->exclude_kernel ? "" : "k", attr->exclude_hv ? "" : "h");
		td_buf_putc(&found, ';');
	}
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
	assert_encodes("page-faults:h", " 1 0x2 h;");
	assert_encodes("page-faults:uk", " 1 0x2 uk;");
	assert_encodes("cpu_core/r1a8/", "cpu_core 4 0x1a8;");
	assert_encodes("cpu_core/r0x1a8,name=loops/k", "cpu_core 4 0x1a8 k;");
	assert_encodes("cpu_core/rest/", "");
	assert_encodes("imc/cas_count_read/", "uncore_imc_0 20 0x304;");
}

/* Take a reading of @spelling on CPU 0 for each of the counter's @totals. */
static void take_readings(const char *spelling, bool sparse, const struct td_tally *totals, size_t count,
			  struct td_counts *counts)
{
	td_scoped(bundles) struct td_bundles *bundles = NULL;
	assert_ok(td_bundles_load(NULL, &bundles));
	struct td_counter_event event;
	assert_ok(td_bundles_event(bundles, NULL, spelling, &bundles->arena, &event));
	const struct td_bundle bundle = { .events = &event, .event_count = 1 };
	td_scoped(meter) struct td_meter meter = { .watch.sparse = sparse,
						   .counters = { &bundle, &meter.watch } };
	assert_ok(td_vec_push(&meter.watch.places, (struct td_watched){ -1, 0 }));
	assert_ok(td_encode_event(sysfs, &bundle, 0, &meter.counters.encodings));
	assert_ok(td_vec_push(&meter.counters.all, (struct td_counter){ .fd = -1 }));
	assert_ok(td_vec_extend(&meter.tallies, 2));
	for (size_t i = 0; i < count; i++) {
		meter.tallies.at[1] = totals[i];
		assert_ok(td_meter_read(&meter, td_metric_sample_of(0, td_null()), counts));
	}
}

Test(record, readings_follow_what_sysfs_says, .init = make_sysfs, .fini = remove_sysfs)
{
	const struct td_tally totals[] = { { UINT64_C(1) << 31, 10, 10 }, { UINT64_C(5) << 31, 20, 20 } };
	td_scoped(counts) struct td_counts energy = { 0 }, level = { 0 };
	take_readings("power/energy-pkg,name=package/", false, totals, 2, &energy);
	cr_assert(energy.samples.at[0].value.real == 0.5 && energy.samples.at[1].value.integer == 2);
	cr_assert_str_eq(energy.metrics.at->unit, "Joules");
	cr_assert_str_eq(energy.metrics.at->name, "package");
	take_readings("power/level/", false, totals, 2, &level);
	cr_assert_eq(level.samples.at[1].value.integer, INT64_C(5) << 31);
	cr_assert_str_eq(level.metrics.at->type, "gauge");
}

Test(record, a_thread_that_ran_has_a_count_even_of_zero, .init = make_sysfs, .fini = remove_sysfs)
{
	td_scoped(counts) struct td_counts counts = { 0 };
	take_readings("major-faults", true, (struct td_tally[]){ { 0, 10, 10 }, { 0, 10, 10 } }, 2, &counts);
	cr_assert_eq(counts.samples.count, 1);
	cr_assert(counts.samples.at->value.type == TD_INTEGER && counts.samples.at->value.integer == 0);
}

Test(record, a_threads_time_on_two_kinds_of_core_adds_up_once, .init = make_sysfs, .fini = remove_sysfs)
{
	td_scoped(bundles) struct td_bundles *bundles = NULL;
	assert_ok(td_bundles_load(NULL, &bundles));
	struct td_counter_event event;
	assert_ok(td_bundles_event(bundles, NULL, "instructions", &bundles->arena, &event));
	const struct td_bundle bundle = { .events = &event, .event_count = 1 };
	td_scoped(watch) struct td_watch watch = { 0 };
	td_scoped(counters) struct td_counters counters = { &bundle, &watch };
	assert_ok(td_watch_thread(&watch, gettid()));
	assert_ok(td_encode_event(sysfs, &bundle, 0, &counters.encodings));
	const struct td_counter atom = { .encoding = 0 }, core = { .encoding = 1 };
	const struct td_tally on_atom = { 1, 100, 30 }, on_core = { 1, 100, 70 };
	cr_assert_eq(td_counter_share(&counters, &atom, on_atom).enabled, 30);
	cr_assert_eq(td_counter_share(&counters, &core, on_core).enabled, 70);
	watch.places.at->cpu = 4; // on one CPU, the rest of the time went to other groups
	cr_assert_eq(td_counter_share(&counters, &atom, on_atom).enabled, 100);
}

/* A processor with four counters, of which the watchdog has one, and that lacks the event 0. */
static bool runs_beside_watchdog(const struct perf_event_attr *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!events[i].config)
			return false;
	return count <= 3;
}

Test(record, a_group_that_would_never_run_is_split)
{
	td_scoped(vec) td_encodings encodings = { 0 };
	for (const char *config = "12034s567"; *config; config++)
		assert_ok(td_vec_push(
			&encodings,
			(struct td_encoding){ .attr = { *config == 's' ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
							.config = *config - '0' } }));
	assert_ok(td_groups_plan(&encodings, runs_beside_watchdog));
	for (size_t i = 0; i < encodings.count; i++)
		cr_assert_eq(encodings.at[i].starts_group, i == 4 || i == 8, "event %zu", i);
}

Test(record, a_trial_tells_whether_a_group_runs)
{
	struct perf_event_attr events[] = {
		{ PERF_TYPE_SOFTWARE, sizeof(*events), PERF_COUNT_SW_PAGE_FAULTS },
		{ PERF_TYPE_SOFTWARE, sizeof(*events), PERF_COUNT_SW_TASK_CLOCK }
	};
	if (!td_group_runs(events, 1) && (errno == EACCES || errno == EPERM || errno == ENOSYS))
		cr_skip_test("this kernel refuses perf events");
	cr_assert(td_group_runs(events, 2));
	events[1].config = UINT32_MAX;
	cr_assert(!td_group_runs(events, 2));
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
	td_scoped(error) struct td_error *refusal = td_regions_open(bundles, "page-faults", NULL, &regions);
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
	cr_assert_eq(cell(table, 1, "items"), 6);
	td_regions_leave(regions, 0);
	assert_fails(td_regions_table(regions, &table), TD_E_INVALID, "had not been entered");
	td_regions_close(regions);
}

/* Without the struct's kind flag, which older compilers do not set, the integer's type has the width. */
Test(record, a_bit_field_is_read_in_either_form_of_btf)
{
	struct btf *btf = btf__new_empty();
	int whole = btf__add_int(btf, "u8", 1, 0), narrow = btf__add_int(btf, "u3", 1, 0);
	*(uint32_t *)(btf__type_by_id(btf, narrow) + 1) = 3;
	int old = btf__add_struct(btf, "old", 1);
	cr_assert_eq(btf__add_field(btf, "bits", narrow, 0, 0), 0);
	int flagged = btf__add_struct(btf, "flagged", 1);
	cr_assert_eq(btf__add_field(btf, "bits", whole, 0, 3), 0);
	const int types[] = { old, flagged };
	for (size_t i = 0; i < td_countof(types); i++) {
		td_scoped(json) json_t *value = NULL;
		assert_ok(td_btf_json(btf, types[i], "\xbd", 1, &value)); // 101 at either end
		cr_assert_eq(json_integer_value(json_object_get(value, "bits")), 5);
	}
	btf__free(btf);
}
