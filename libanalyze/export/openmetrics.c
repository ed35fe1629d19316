/* A database's counters and latencies as families of metrics. */
#include "analysis/latency/latency.h"
#include "base/times.h"
#include "counter/view/series.h"
#include "export/exposition.h"
#include "model/gaps.h"

#include <math.h>
#include <td/counter.h>
#include <time.h>

/* A series that has a value, ready to be written. */
struct point {
	const struct td_series *series;
	json_t *labels;
	char *group; // a histogram's labels as text
	double bound; // and this bucket's upper bound
};

typedef TD_VEC(struct point) point_list;

static void td_drop_points(point_list *points)
{
	td_vec_each(point, points) {
		json_decref(point->labels);
		free(point->group);
	}
	td_vec_free(points);
}

TD_DEFINE_ORDER(compare_points, struct point, td_compare(a->series->metric_id, b->series->metric_id)
		       ?: strcmp(a->group ?: "", b->group ?: "")
		       ?: td_compare(a->bound, b->bound) ?: td_compare(a->series, b->series));

static struct td_error *describe_point(struct point *point, bool several_sources)
{
	point->labels = TD_NEED(td_series_labels(point->series));
	if (several_sources)
		TD_TRY(td_label_add_integer(point->labels, "source", point->series->source_id));
	if (!td_series_is(point->series, "histogram"))
		return NULL;
	const char *max = json_string_value(json_object_get(point->labels, "max"));
	point->bound = max ? strtod(max, NULL) : INFINITY;
	json_object_del(point->labels, "min");
	json_object_del(point->labels, "max");
	point->group = json_dumps(point->labels, 0);
	return point->group ? NULL : td_error_nomem();
}

/* OpenMetrics has no negative counter, and no type that a database may have been given by hand. */
static const char *family_type(const struct point *first, const struct point *end)
{
	if (td_series_is(first->series, "histogram") || td_series_is(first->series, "info"))
		return first->series->metric.type;
	for (const struct point *point = first; point < end; point++)
		if (!td_series_is(point->series, "counter") || td_number_real(point->series->value) < 0)
			return "gauge";
	return "counter";
}

/* Write @point, which is a bucket; @so_far counts the values in its histogram's lower ones. */
static struct td_error *write_bucket(struct td_exposition *exposition, const struct point *point,
				     const struct point *end, struct td_value *so_far)
{
	bool last = point + 1 == end || strcmp(point[1].group, point->group) != 0;
	*so_far = td_number_add(*so_far, point->series->value);
	if (isfinite(point->bound) && (last || point[1].bound > point->bound))
		TD_TRY(td_expose_bucket(exposition, point->labels, point->bound, *so_far));
	if (!last)
		return NULL;
	TD_TRY(td_expose_bucket(exposition, point->labels, INFINITY, *so_far));
	*so_far = td_null();
	return NULL;
}

static struct td_error *write_family(struct td_exposition *exposition, const struct td_series_set *set,
				     const struct point *first, const struct point *end)
{
	int64_t now = exposition->date;
	struct td_metric metric = first->series->metric;
	metric.type = family_type(first, end);
	TD_TRY(td_expose_family(exposition, &metric));
	struct td_value so_far = td_null();
	for (const struct point *point = first; point < end; point++) {
		int64_t date = td_series_source(set, point->series->source_id)->end_date;
		exposition->date = date != TD_UNKNOWN ? date : now;
		struct td_value value =
			td_series_is(point->series, "info") ? td_integer(1) : point->series->value;
		TD_TRY(point->group ? write_bucket(exposition, point, end, &so_far)
				    : td_expose_sample(exposition, NULL, point->labels, value));
	}
	exposition->date = now;
	return NULL;
}

static struct td_error *write_counters(struct td_exposition *exposition, struct td_db *db,
				       const struct td_selection *selection)
{
	td_scoped(series_set) struct td_series_set set = { 0 };
	td_scoped(points) point_list points = { 0 };
	TD_TRY(td_series_collect(db, selection, &set));
	td_vec_each(series, &set.all)
		if (series->value.type != TD_NULL)
			TD_TRY(td_vec_push(&points, (struct point){ series }));
	// The label is needed only where one metric comes from two sources.
	td_scoped(map) struct td_map first_of = { 0 };
	bool shared = false;
	td_vec_each(point, &points) {
		const struct td_series *first = td_map_get(&first_of, point->series->metric_id);
		shared |= first && first->source_id != point->series->source_id;
		TD_TRY(td_map_put(&first_of, point->series->metric_id, (void *)point->series));
	}
	td_vec_each(point, &points)
		TD_TRY(describe_point(point, shared));
	td_vec_sort(&points, compare_points);
	for (size_t first = 0, end = 0; first < points.count; first = end) {
		while (end < points.count &&
		       points.at[end].series->metric_id == points.at[first].series->metric_id)
			end++;
		TD_TRY(write_family(exposition, &set, points.at + first, points.at + end));
	}
	return NULL;
}

/* Fixed, so that the histograms of different traces add up. */
static const int64_t latency_bounds_us[] = { 1,	      2,       5,	10,	 20,	 50,
					     100,     200,     500,	1000,	 2000,	 5000,
					     10000,   20000,   50000,	100000,	 200000, 500000,
					     1000000, 2000000, 5000000, 10000000 };

static struct td_error *write_latency_group(struct td_exposition *exposition, const char *kind,
					    const struct td_group *group)
{
	int64_t counts[td_countof(latency_bounds_us) + 1] = { 0 };
	td_vec_each(duration, &group->durations) {
		size_t bucket = 0;
		while (bucket < td_countof(latency_bounds_us) && *duration > latency_bounds_us[bucket] * 1000)
			bucket++;
		counts[bucket]++;
	}
	td_scoped(json) json_t *labels =
		json_pack("{ss ss* ss*}", "kind", kind, "comm", group->comm, "name", group->name);
	if (!labels)
		return td_error_new(TD_E_CORRUPT,
				    "a name in the database is not UTF-8; import the trace again");
	int64_t so_far = 0;
	for (size_t i = 0; i < td_countof(counts); i++) {
		double bound =
			i < td_countof(latency_bounds_us) ? (double)latency_bounds_us[i] / 1e6 : INFINITY;
		so_far += counts[i];
		TD_TRY(td_expose_bucket(exposition, labels, bound, td_integer(so_far)));
	}
	TD_TRY(td_expose_sample(exposition, "_count", labels, td_integer(so_far)));
	return td_expose_sample(exposition, "_sum", labels,
				td_real((double)group->figures.total / TD_NS_PER_SECOND));
}

/* A kind by thread is split by comm, which unlike a pid means the same in the next trace. */
static struct td_error *write_latency_kind(struct td_exposition *exposition, struct td_db *db,
					   const struct td_latency_query *query, bool *begun)
{
	static const struct td_metric family = { "latency_seconds", "histogram", "seconds",
						 "Finished delays in the trace, as tdlat measures them",
						 "td" };
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_kind_advice(db, query->kind, &advice));
	if (advice.size)
		return NULL;
	unsigned keys = query->kind->default_keys;
	keys = (keys & TD_BY_NAME) | (keys & (TD_BY_PID | TD_BY_COMM) ? TD_BY_COMM : 0);
	td_scoped(groups) struct td_groups groups = { 0 };
	TD_TRY(td_groups_collect(db, query, keys, &groups));
	int64_t cut = 0;
	td_vec_each(group, &groups.all) {
		cut += group->figures.cut;
		if (groups.ticks || !group->figures.count)
			continue;
		if (!*begun)
			TD_TRY(td_expose_family(exposition, &family));
		*begun = true;
		TD_TRY(write_latency_group(exposition, query->kind->name, group));
	}
	if (groups.ticks && groups.all.count)
		td_warn(&db->observer, "%s: left out %s latency, which is in ticks; import with --clock-hz",
			db->name, query->kind->name);
	else if (cut)
		td_warn(&db->observer, "%s: left out %s samples of %s latency that lost events cut", db->name,
			td_count_text(cut).text, query->kind->name);
	return NULL;
}

/* Whoever reads the histograms must be able to tell that they are incomplete. */
static struct td_error *write_losses(struct td_exposition *exposition, struct td_db *db,
				     const struct td_scope *scope)
{
	static const struct td_metric families[] = {
		{ "gaps", "gauge", NULL, "Stretches of the trace in which a CPU lost events", "td" },
		{ "lost_events", "gauge", NULL, "Events lost in those gaps whose size is known", "td" },
	};
	td_scoped(vec) td_stored_gaps gaps = { 0 };
	TD_TRY(td_gaps_read(db, scope, &gaps));
	int64_t values[] = { (int64_t)gaps.count, 0 };
	td_vec_each(gap, &gaps)
		values[1] = td_time_add(values[1], td_max(gap->count, 0));
	json_auto_t *no_labels = json_object();
	for (size_t i = 0; gaps.count && i < td_countof(families); i++) {
		TD_TRY(td_expose_family(exposition, &families[i]));
		TD_TRY(td_expose_sample(exposition, NULL, no_labels, td_integer(values[i])));
	}
	return NULL;
}

static struct td_error *export(struct td_db *db, const struct td_selection *selection, bool csit, FILE *out)
{
	td_scoped(exposition) struct td_exposition exposition = { out, csit, time(NULL) * TD_NS_PER_SECOND };
	td_scoped(scope) struct td_scope scope = { 0 };
	TD_TRY(td_scope_resolve(db, selection, &scope));
	bool begun = false;
	for (const struct td_latency_kind *kind = td_latency_kinds_of(db); kind->name; kind++)
		TD_TRY(write_latency_kind(&exposition, db, &(struct td_latency_query){ kind, &scope },
					  &begun));
	TD_TRY(write_losses(&exposition, db, &scope));
	TD_TRY(write_counters(&exposition, db, selection));
	return csit || fputs("# EOF\n", out) != EOF ? NULL : td_error_errno("cannot write the metrics");
}

struct td_error *td_export_openmetrics(struct td_db *db, const struct td_selection *selection, FILE *out)
{
	return export(db, selection, false, out);
}

struct td_error *td_export_csit(struct td_db *db, const struct td_selection *selection, FILE *out)
{
	return export(db, selection, true, out);
}
