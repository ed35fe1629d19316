/* A trace's latency figures, of every kind that it can show, with their histograms. */
#include "analysis/latency/percentiles.h"
#include "base/log_histogram.h"
#include "batch/analysis.h"

static struct td_error *write_histogram(const int64_t *durations, size_t count, struct td_buf *text)
{
	struct td_log_histogram histogram = { 0 };
	for (size_t i = 0; i < count; i++)
		td_log_histogram_add(&histogram, durations[i]);
	td_log_histogram_write(&histogram, text);
	return td_buf_check(text);
}

static struct td_error *add_group(const char *kind, const struct td_group *group, struct td_buf *rows)
{
	td_scoped(buf) struct td_buf histogram = { 0 };
	TD_TRY(write_histogram(group->durations.at, group->durations.count, &histogram));
	const struct td_figures *figures = &group->figures;
	td_rows_add(rows, TD_FLEET_LATENCY,
		    TD_ROW(td_text(kind), td_text(group->comm), td_integer(figures->count),
			   td_integer(figures->total), td_integer_if_known(figures->min),
			   td_integer_if_known(figures->mean), td_integer_if_known(figures->p50),
			   td_integer_if_known(figures->p90), td_integer_if_known(figures->p99),
			   td_integer_if_known(figures->p999), td_integer_if_known(figures->max),
			   td_integer_if_known(figures->max_ts), td_integer(figures->cut),
			   td_integer(figures->open), td_integer_if_known(figures->open_max),
			   td_text(histogram.data)));
	return NULL;
}

static struct td_error *add_total(const char *kind, const struct td_groups *groups, struct td_buf *rows)
{
	td_scoped(vec) TD_VEC(int64_t) durations = { 0 };
	struct td_figures all = { .max = TD_UNKNOWN, .open_max = TD_UNKNOWN };
	td_vec_each(group, &groups->all) {
		td_vec_each(duration, &group->durations)
			TD_TRY(td_vec_push(&durations, *duration));
		all.cut += group->figures.cut;
		all.max = td_max(all.max, group->figures.max);
		all.open_max = td_max(all.open_max, group->figures.open_max);
	}
	td_figures_rank(&all, durations.at, durations.count);
	td_scoped(buf) struct td_buf histogram = { 0 };
	TD_TRY(write_histogram(durations.at, durations.count, &histogram));
	td_rows_add(rows, TD_FLEET_TRACE_LATENCY,
		    TD_ROW(td_text(kind), td_integer(durations.count), td_integer_if_known(all.p50),
			   td_integer_if_known(all.p99), td_integer_if_known(all.max), td_integer(all.cut),
			   td_integer_if_known(all.open_max), td_text(histogram.data)));
	return NULL;
}

static struct td_error *add_kind(struct td_db *db, const struct td_latency_query *query, struct td_buf *rows)
{
	td_scoped(buf) struct td_buf lacking = { 0 };
	TD_TRY(td_latency_kind_advice(db, query->kind, &lacking));
	if (lacking.size)
		return NULL;
	td_scoped(groups) struct td_groups groups = { 0 };
	TD_TRY(td_groups_collect(db, query, TD_BY_COMM, &groups));
	if (groups.ticks || !groups.all.count) // ticks compare with nothing else in a fleet
		return NULL;
	td_vec_each(group, &groups.all)
		TD_TRY(add_group(query->kind->name, group, rows));
	return add_total(query->kind->name, &groups, rows);
}

struct td_error *td_batch_latency_rows(struct td_db *db, const struct td_scope *scope, struct td_buf *rows)
{
	for (const struct td_latency_kind *kind = td_latency_kinds_of(db); kind->name; kind++)
		TD_TRY(add_kind(db, &(struct td_latency_query){ kind, scope }, rows));
	return NULL;
}
