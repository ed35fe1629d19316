/* The power tables as the import derives them, against those that SQL computes for a database without them.
 */
#include "model/cpu_series.h"
#include "model/database/db.h"
#include "support/check.h"

struct sums {
	int64_t rows, time, unknown, weighted;
};

static struct td_error *add_level(void *context, const struct td_cpu_level *level)
{
	struct sums *sums = context;
	sums->rows++;
	sums->time += level->dur;
	if (level->value == TD_UNKNOWN)
		sums->unknown += level->dur;
	else
		sums->weighted += level->dur * (level->value % 1009 + level->cpu);
	return NULL;
}

static struct sums sum_up(struct td_model *model, enum td_cpu_series series, int64_t from, int64_t to)
{
	struct sums sums = { 0 };
	assert_ok(td_cpu_series_each(model, series, TD_UNKNOWN, from, to, add_level, &sums));
	return sums;
}

static void open_sample(struct td_db **db, struct td_model **model)
{
	assert_ok(td_db_open("samples/traces/sched-mix.dat",
			     &TD_OPTIONS(td_open_options, .temporary = true, .writable = true), db));
	assert_ok(td_model_open((*db)->sqlite, model));
}

static void forget_derivation(struct td_db *db)
{
	assert_ok(td_sql_exec(db->sqlite,
			      "DELETE FROM meta WHERE key IN ('derivation', 'derived_tables');"
			      "DROP TABLE td_cpu_idle; DROP TABLE td_cpu_frequency; DROP TABLE td_runqueue"));
}

Test(cpu_series, an_earlier_database_gives_the_same_power_rows)
{
	td_scoped(db) struct td_db *db = NULL;
	td_scoped(model) struct td_model *model = NULL;
	open_sample(&db, &model);
	struct sums stored[] = { sum_up(model, TD_CPU_IDLE, INT64_MIN, INT64_MAX),
				 sum_up(model, TD_CPU_FREQUENCY, INT64_MIN, INT64_MAX) };
	cr_assert_gt(stored[0].rows, 1000);
	cr_assert_eq(stored[1].time, 4 * (db->last_ts - db->first_ts));
	forget_derivation(db);
	struct sums computed[] = { sum_up(model, TD_CPU_IDLE, INT64_MIN, INT64_MAX),
				   sum_up(model, TD_CPU_FREQUENCY, INT64_MIN, INT64_MAX) };
	cr_assert_arr_eq(computed, stored, sizeof(stored));

	td_scoped(error) struct td_error *error = td_cpu_series_provide(model, TD_RUNQUEUE);
	cr_assert(error && strstr(td_error_message(error), "import the trace again"));
}

Test(cpu_series, rows_are_clipped_to_the_window)
{
	td_scoped(db) struct td_db *db = NULL;
	td_scoped(model) struct td_model *model = NULL;
	open_sample(&db, &model);
	int64_t from = db->first_ts + 1000000007;
	cr_assert_eq(sum_up(model, TD_RUNQUEUE, from, from + 5000000).time, 4 * 5000000);
	struct td_cpu_level level;
	assert_ok(td_cpu_series_at(model, TD_RUNQUEUE, 2, from, &level));
	cr_assert(level.ts <= from && level.ts + level.dur >= from && level.cpu == 2);
}
