#include "counter/view/series.h"

#include <inttypes.h>
#include <math.h>

void td_series_set_free(struct td_series_set *set)
{
	td_vec_free(&set->all);
	td_vec_free(&set->sources);
	td_strings_free(&set->strings);
	td_strings_free(&set->keys);
}

const struct td_counter_source *td_series_source(const struct td_series_set *set, int64_t source_id)
{
	static const struct td_counter_source unknown = { .dur = TD_UNKNOWN, .end_date = TD_UNKNOWN };
	size_t at = td_vec_bisect(source, &set->sources, source->id < source_id);
	return at < set->sources.count && set->sources.at[at].id == source_id ? &set->sources.at[at].facts
									      : &unknown;
}

bool td_series_is(const struct td_series *series, const char *type)
{
	return strcmp(series->metric.type ?: "", type) == 0;
}

json_t *td_series_labels(const struct td_series *series)
{
	td_scoped(json) json_t *labels = json_loads(series->labels ?: "", 0, NULL);
	return json_is_object(labels) ? td_take(labels) : json_object();
}

/* perf writes up to six decimals; any more in a sum are the noise of binary fractions. */
static struct td_value add_decimals(struct td_value a, struct td_value b)
{
	struct td_value sum = td_number_add(a, b);
	bool noisy = sum.type == TD_REAL && fabs(sum.real) >= 0.01 && fabs(sum.real) < 1e9;
	return noisy ? td_real(round(sum.real * 1e6) / 1e6) : sum;
}

/* A total of which one part is not known is not known either. */
static bool lacks(const struct td_series *series, struct td_value part)
{
	return series->value.type != TD_NULL && part.type == TD_NULL;
}

static void merge(struct td_series *series, const struct td_series *other)
{
	if (series->value.type == TD_NULL)
		series->status = other->status;
	series->reading = td_max(series->reading, other->reading);
	series->ts = td_max(series->ts, other->ts);
	bool lacks_raw = lacks(series, series->raw) || lacks(other, other->raw);
	bool lacks_enabled = lacks(series, series->enabled) || lacks(other, other->enabled);
	series->value = add_decimals(series->value, other->value);
	series->raw = lacks_raw ? td_null() : add_decimals(series->raw, other->raw);
	series->enabled = lacks_enabled ? td_null() : td_number_add(series->enabled, other->enabled);
	series->running = td_number_add(series->running, other->running);
	series->percent_error = td_null();
	series->missed += other->missed;
	if (other->percent_running.type != TD_NULL &&
	    (series->percent_running.type == TD_NULL ||
	     td_number_real(other->percent_running) < td_number_real(series->percent_running)))
		series->percent_running = other->percent_running;
}

struct td_error *td_series_put(struct td_series_set *set, const struct td_buf *key,
			       const struct td_series *series)
{
	TD_TRY(td_buf_check(key));
	size_t position = TD_NEED(td_strings_add(&set->keys, key->data, key->size))->id;
	if (position == set->all.count)
		return td_vec_push(&set->all, *series);
	merge(&set->all.at[position], series);
	return NULL;
}

/* Replace each text that @texts lists, up to a NULL, by a copy that lasts as long as @set. */
static struct td_error *keep_texts(struct td_series_set *set, const char **texts[])
{
	for (; *texts; texts++)
		TD_TRY(td_strings_keep(&set->strings, *texts));
	return NULL;
}

static struct td_error *add_source(void *context, int64_t id, const struct td_counter_source *source)
{
	struct td_series_set *set = context;
	struct td_counter_source facts = *source;
	TD_TRY(keep_texts(set, (const char **[]){ &facts.tool, &facts.name, &facts.bundle, &facts.clock,
						  &facts.note, NULL }));
	return td_vec_push(&set->sources, (struct td_selected_source){ id, facts });
}

static struct td_error *add_sample(void *context, const struct td_metric *metric,
				   const struct td_metric_sample *sample)
{
	struct td_series_set *set = context;
	struct td_series series = {
		.source_id = (int64_t)sample->source,
		.metric_id = (int64_t)sample->metric,
		.metric = *metric,
		.labels = sample->labels,
		.status = sample->status,
		.reading = sample->reading,
		.ts = sample->ts,
		.dur = sample->dur,
		.value = sample->value,
		.raw = sample->raw,
		.enabled = td_integer_if_known(sample->enabled),
		.running = td_integer_if_known(sample->running),
		.percent_running = sample->percent_running,
		.percent_error = sample->percent_error,
	};
	struct td_metric *kept = &series.metric;
	TD_TRY(keep_texts(set, (const char **[]){ &series.labels, &series.status, &kept->name, &kept->type,
						  &kept->unit, &kept->description, &kept->prefix, NULL }));
	if (series.value.type == TD_NULL) {
		series.missed = series.percent_running.type != TD_NULL &&
				td_number_real(series.percent_running) < 100;
		series.percent_running = td_null();
	}
	if (!set->by_reading)
		series.dur = td_series_source(set, series.source_id)->dur;
	td_scoped(buf) struct td_buf key = { 0 };
	td_buf_printf(&key, "%" PRId64 " %" PRId64 " %" PRId64 " %s", series.source_id, series.metric_id,
		      set->by_reading ? series.reading : 0, series.labels ?: "");
	return td_series_put(set, &key, &series);
}

struct td_error *td_series_collect(struct td_db *db, const struct td_selection *selection,
				   struct td_series_set *set)
{
	td_scoped(scope) struct td_scope scope = { 0 };
	TD_TRY(td_scope_resolve(db, selection, &scope));
	return td_counters_visit(
		db, &scope, &(struct td_counter_visitor){ add_source, add_sample, set, set->by_reading });
}
