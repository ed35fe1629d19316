/*
 * Comparing CPU time and event rates. Load comes in bursts, so each trace is cut into equal bins,
 * and how much those differ among themselves is the measure of noise.
 */
#include "analysis/diff/diff.h"
#include "analysis/diff/significance.h"
#include "base/times.h"

#include <math.h>

enum {
	BINS = 11,
	BURST_RATIO = 3, // a change this large stands however uneven the bins are, if there is enough of it
};

/* Enough of a change in CPU time is both of these. */
static const double NOTABLE_CPU_SHARE = 0.01;
static const double NOTABLE_CPU_TIME = 20e6;

struct load {
	const char *key;
	double bins[TD_SIDES][BINS];
	int64_t counts[TD_SIDES];
};

struct loads {
	struct td_comparison *comparison;
	enum td_side side; // being read
	struct td_strings keys;
	TD_VEC(struct load) all; // by the id of their key
};

static void td_drop_loads(struct loads *loads)
{
	td_strings_free(&loads->keys);
	td_vec_free(&loads->all);
}

/* NULL when out of memory. */
static struct load *find_load(struct loads *loads, const char *name)
{
	const struct td_string *key = td_strings_add(&loads->keys, name, strlen(name));
	td_scoped(error) struct td_error *error = NULL;
	if (key && key->id == loads->all.count)
		error = td_vec_push(&loads->all, (struct load){ .key = key->text });
	return key && !error ? &loads->all.at[key->id] : NULL;
}

static int64_t bin_start(const struct td_diff_side *side, size_t bin)
{
	if (bin == BINS)
		return td_time_add(side->to, 1);
	return td_time_add(side->from, td_time_sub(side->to, side->from) / BINS * (int64_t)bin);
}

/* Fill in @row, whose values are what a bin holds for each nanosecond, times @scale. */
static void measure(const struct td_comparison *comparison, const struct load *load, double scale,
		    struct td_difference *row)
{
	double rates[TD_SIDES][BINS];
	for (size_t side = 0; side < TD_SIDES; side++) {
		row->counts[side] = load->counts[side];
		for (size_t bin = 0; bin < BINS; bin++) {
			rates[side][bin] =
				load->bins[side][bin] * BINS / comparison->sides[side].length * scale;
			row->values[side] += rates[side][bin] / BINS;
		}
	}
	row->p_value = td_test_means(rates[TD_BEFORE], rates[TD_AFTER], BINS);
}

static bool is_burst(const struct td_difference *row)
{
	return td_ratio(row->values[TD_BEFORE], row->values[TD_AFTER]) >= BURST_RATIO;
}

static struct td_error *add_slice(void *context, const struct td_sample *sample)
{
	struct loads *loads = context;
	const struct td_diff_side *side = &loads->comparison->sides[loads->side];
	if (sample->quality == TD_CUT)
		return NULL;
	struct load *load = find_load(loads, sample->comm ? td_diff_comm(sample->comm) : "<...>");
	if (!load)
		return td_error_nomem();
	load->counts[loads->side]++;
	int64_t end = td_time_add(sample->ts, sample->dur);
	for (size_t bin = 0; bin < BINS; bin++) {
		int64_t from = td_max(sample->ts, bin_start(side, bin)),
			to = td_min(end, bin_start(side, bin + 1));
		if (to > from)
			load->bins[loads->side][bin] += (double)td_time_sub(to, from);
	}
	return NULL;
}

static struct td_error *add_cpu_row(struct td_comparison *comparison, const struct load *load)
{
	struct td_difference row = {
		.kind = "cpu", .metric = "share", .comm = load->key, .unit = TD_UNIT_CPU_SHARE
	};
	TD_TRY(td_comparison_keep(comparison, &row.comm));
	measure(comparison, load, 100, &row);
	double was = row.values[TD_BEFORE] / 100, is = row.values[TD_AFTER] / 100;
	// The same work in a longer trace is a smaller share, but no gain.
	double before = comparison->sides[TD_BEFORE].length, after = comparison->sides[TD_AFTER].length;
	row.time = fmax(fmin(fabs(is - was) * after, fabs(is * after - was * before)), 1);
	bool notable = fabs(is - was) >= NOTABLE_CPU_SHARE && row.time >= NOTABLE_CPU_TIME;
	td_difference_judge(&row, row.p_value < TD_SIGNIFICANT || (notable && is_burst(&row)));
	return td_vec_push(&comparison->rows, row);
}

struct td_error *td_compare_cpu_time(struct td_comparison *comparison)
{
	const struct td_latency_kind *runs;
	TD_TRY(td_latency_kind_find("run", &runs));
	bool can;
	TD_TRY(td_comparison_can(comparison, runs, &can));
	if (!can)
		return NULL;
	td_scoped(loads) struct loads loads = { .comparison = comparison };
	for (loads.side = TD_BEFORE; loads.side < TD_SIDES; loads.side++) {
		const struct td_diff_side *side = &comparison->sides[loads.side];
		const struct td_latency_query query = { .kind = runs,
							.scope = &side->scope,
							.unwanted = TD_BY_CPU | TD_BY_NAME | TD_BY_PRIORITY };
		TD_TRY(td_samples_visit(side->db, &query, add_slice, &loads));
	}
	td_vec_each(load, &loads.all)
		TD_TRY(add_cpu_row(comparison, load));
	return NULL;
}

static struct td_error *count_events(struct loads *loads, const char *name, const char *table)
{
	const struct td_diff_side *side = &loads->comparison->sides[loads->side];
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(&side->scope,
		       &(struct td_scope_columns){ .pid = "common_pid",
						   .comm = "common_comm",
						   .cpu = "common_cpu",
						   .buffer_id = "buffer_id" },
		       &where);
	TD_TRY(td_buf_check(&where));
	struct load *load = find_load(loads, name);
	if (!load)
		return td_error_nomem();
	for (size_t bin = 0; bin < BINS; bin++) {
		int64_t count;
		TD_TRY(td_sql_integer(side->db->sqlite, &count,
				      "SELECT count(*) FROM \"%w\" WHERE ts >= %lld AND ts < %lld%s", table,
				      bin_start(side, bin), bin_start(side, bin + 1), td_buf_text(&where)));
		load->bins[loads->side][bin] = (double)count;
		load->counts[loads->side] += count;
	}
	return NULL;
}

static struct td_error *read_events(struct loads *loads)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(loads->comparison->sides[loads->side].db->sqlite, &rows,
			      "SELECT system || ':' || name, table_name FROM event_type"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(count_events(loads, td_sql_column_text(rows, 0), td_sql_column_text(rows, 1)));
	return error;
}

struct td_error *td_compare_events(struct td_comparison *comparison)
{
	const struct td_diff_side *sides = comparison->sides;
	for (size_t side = 0; side < TD_SIDES; side++)
		if (sides[side].to <= sides[side].from)
			return sides[!side].to <= sides[!side].from
				       ? NULL
				       : td_comparison_note(
						 comparison,
						 "Event rates were not compared: what is selected of %s takes no time.",
						 sides[side].db->name);
	td_scoped(loads) struct loads loads = { .comparison = comparison };
	for (loads.side = TD_BEFORE; loads.side < TD_SIDES; loads.side++)
		TD_TRY(read_events(&loads));
	td_vec_each(load, &loads.all) {
		if (!load->counts[TD_BEFORE] && !load->counts[TD_AFTER])
			continue;
		struct td_difference row = {
			.kind = "event", .metric = "rate", .name = load->key, .unit = TD_UNIT_RATE
		};
		TD_TRY(td_comparison_keep(comparison, &row.name));
		measure(comparison, load, TD_NS_PER_SECOND, &row);
		double by_count = td_test_counts((double)row.counts[TD_BEFORE], sides[TD_BEFORE].length,
						 (double)row.counts[TD_AFTER], sides[TD_AFTER].length);
		row.p_value = is_burst(&row) ? by_count : fmax(row.p_value, by_count);
		td_difference_judge(&row, row.p_value < TD_SIGNIFICANT);
		TD_TRY(td_vec_push(&comparison->rows, row));
	}
	return NULL;
}
