/* The model's searches against plain scans of the same tables. */
#include "model/database/db.h"
#include "model/scheduling.h"
#include "model/spans.h"
#include "model/threads.h"
#include "support/check.h"

static struct td_db *db;
static struct td_model *model;

static void open_sample(const char *path)
{
	assert_ok(td_db_open(path, &TD_OPTIONS(td_open_options, .temporary = true, .writable = true), &db));
	assert_ok(td_model_open(db->sqlite, &model));
}

static void close_sample(void)
{
	td_model_close(model);
	td_db_close(db);
}

TestSuite(model, .fini = close_sample);

static void choose_window(uint64_t *seed, int64_t *from, int64_t *to)
{
	*from = db->first_ts + (int64_t)(next_random(seed) % (db->last_ts - db->first_ts));
	*to = *from + (INT64_C(1) << next_random(seed) % 28);
}

static void check_spans(void)
{
	uint64_t seed = 1;
	size_t begun_long_before = 0;
	for (int round = 0; round < 30 * TD_SPAN_KIND_COUNT; round++) {
		struct td_span_search search = { round % TD_SPAN_KIND_COUNT, .utid = TD_UNKNOWN,
						 .cpu = TD_UNKNOWN };
		choose_window(&seed, &search.from, &search.to);
		td_scoped(vec) td_span_list spans = { 0 };
		assert_ok(td_model_spans(model, &search, &spans));
		int64_t expected, ids = 0;
		td_vec_each(span, &spans) {
			ids += span->id + 1;
			begun_long_before += span->ts < search.from - TD_LONG_SPAN;
		}
		assert_ok(td_sql_integer(
			db->sqlite, &expected,
			"SELECT total(id + 1) FROM span LEFT JOIN thread USING (utid) WHERE kind = %Q AND ts < %lld"
			" AND (ts >= %lld OR coalesce(ts + dur, CASE WHEN quality = 'cut' THEN ts WHEN %d THEN end_ts"
			" END, %lld) > %lld)",
			td_span_kind_name(search.kind), search.to, search.from,
			td_span_kinds[search.kind].owner == TD_OF_THREAD, db->last_ts, search.from));
		cr_assert_eq(ids, expected, "%s from %lld", td_span_kind_name(search.kind),
			     (long long)search.from);
	}
	cr_assert_gt(begun_long_before, 10);
}

Test(model, spans_in_a_window_are_those_that_a_scan_finds)
{
	open_sample("samples/traces/all-events.dat");
	check_spans();
}

Test(model, spans_are_found_in_a_database_without_the_list_of_long_ones)
{
	open_sample("samples/traces/all-events.dat");
	assert_ok(td_sql_exec(db->sqlite, "DROP TABLE IF EXISTS td_long_span"));
	check_spans();
}

Test(model, slices_and_states_in_a_window_are_those_that_a_scan_finds)
{
	open_sample("samples/traces/sched-mix.dat");
	static const char scan[] = "SELECT count(*) FROM %s = %lld AND ts < %lld AND"
				   " (ts >= %lld OR coalesce(ts + dur, %lld) > %lld)";
	uint64_t seed = 2;
	for (int round = 0; round < 100; round++) {
		int64_t from, to, expected, cpu = round % 2;
		choose_window(&seed, &from, &to);
		td_scoped(vec) td_slice_list slices = { 0 };
		assert_ok(td_model_slices(model, cpu, from, to, &slices));
		assert_ok(td_sql_integer(db->sqlite, &expected, scan, "sched_slice WHERE cpu", cpu, to, from,
					 db->last_ts, from));
		cr_assert_eq((int64_t)slices.count, expected);
		td_scoped(vec) td_state_list states = { 0 };
		int64_t utid = slices.count ? slices.at[0].utid : 1;
		assert_ok(td_model_states(model, utid, from, to, &states));
		assert_ok(td_sql_integer(db->sqlite, &expected, scan, "thread_state WHERE utid", utid, to,
					 from, db->last_ts, from));
		cr_assert_eq((int64_t)states.count, expected);
	}
}

Test(model, a_thread_has_the_name_that_its_wait_recorded)
{
	open_sample("samples/traces/pidreuse.dat");
	td_scoped(vec) TD_VEC(struct td_wait_row) waits = { 0 };
	td_scoped(reading) struct td_reading rows = { 0 };
	td_scoped(vec) td_name_list names = { 0 };
	assert_ok(td_model_read_waits(model, db->first_ts, db->last_ts, &rows)
			  ?: td_reading_all(&rows, &waits));
	assert_ok(td_model_names(model, &names));
	cr_assert_gt(waits.count, 100);
	td_vec_each(wait, &waits) {
		struct td_thread_row thread, by_pid;
		assert_ok(td_model_thread_at(model, wait->utid, wait->end, &thread));
		assert_ok(td_model_thread_with_pid(model, wait->pid, wait->end, &by_pid));
		cr_assert_eq(thread.comm, wait->comm);
		cr_assert_eq(td_name_at(&names, wait->utid, wait->end), wait->comm);
		cr_assert_eq(by_pid.utid, wait->utid);
	}
}
