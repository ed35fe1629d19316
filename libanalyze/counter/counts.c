#include "counter/counts.h"

#include "base/text.h"
#include "base/times.h"

#include <inttypes.h>
#include <math.h>

void td_counts_free(struct td_counts *counts)
{
	td_vec_free(&counts->metrics);
	td_vec_free(&counts->sources);
	td_vec_free(&counts->samples);
	td_strings_free(&counts->strings);
	td_map_free(&counts->metric_by_identity);
}

struct td_error *td_position_of(struct td_strings *strings, struct td_map *positions, const void *key,
				size_t size, size_t *position)
{
	const struct td_string *kept = TD_NEED(td_strings_add(strings, key, size));
	size_t *after = TD_NEED(td_arena_item(&strings->arena, positions, kept->id, sizeof(*after)));
	*after = *after ?: *position + 1;
	*position = *after - 1;
	return NULL;
}

struct td_error *td_counts_add_source(struct td_counts *counts, const char *tool, const char *name)
{
	struct td_counter_source source = {
		.tool = tool, .name = name, .dur = TD_UNKNOWN, .end_date = TD_UNKNOWN
	};
	TD_TRY(td_text_keep(&counts->strings, &source.name));
	return td_vec_push(&counts->sources, source);
}

/** The position of @metric, which is added if it is new. */
static struct td_error *find_metric(struct td_counts *counts, struct td_metric metric, size_t *position)
{
	TD_TRY(td_text_keep(&counts->strings, &metric.name));
	TD_TRY(td_text_keep(&counts->strings, &metric.type));
	TD_TRY(td_text_keep(&counts->strings, &metric.unit));
	TD_TRY(td_text_keep(&counts->strings, &metric.description));
	TD_TRY(td_text_keep(&counts->strings, &metric.prefix));
	// Equal strings now have equal addresses, so equal metrics have equal bytes.
	*position = counts->metrics.count;
	TD_TRY(td_position_of(&counts->strings, &counts->metric_by_identity, &metric, sizeof(metric),
			      position));
	return *position == counts->metrics.count ? td_vec_push(&counts->metrics, metric) : NULL;
}

struct td_metric_sample td_metric_sample_of(size_t source, struct td_value value)
{
	return (struct td_metric_sample){
		.source = source,
		.status = TD_STATUS_OK,
		.value = value,
		.raw = value,
		.ts = TD_UNKNOWN,
		.dur = TD_UNKNOWN,
		.enabled = TD_UNKNOWN,
		.running = TD_UNKNOWN,
	};
}

struct td_error *td_counts_add(struct td_counts *counts, struct td_metric metric, const json_t *labels,
			       struct td_metric_sample sample)
{
	td_scoped(free) char *text = TD_NEED(json_dumps(labels, 0));
	counts->label_bytes += strlen(text) + strlen(metric.name);
	if (counts->max_samples && counts->samples.count >= counts->max_samples)
		return td_error_new(TD_E_LIMIT,
				    "it has more than %s samples, the limit for a counter file; split it",
				    td_count_text((int64_t)counts->max_samples).text);
	if (counts->max_label_bytes && counts->label_bytes > counts->max_label_bytes)
		return td_error_new(TD_E_LIMIT,
				    "its samples' names and labels exceed %" PRIu64 " MiB, the limit for a "
				    "counter file of this size; use shorter keys",
				    counts->max_label_bytes >> 20);
	sample.labels = text;
	TD_TRY(td_strings_keep(&counts->strings, &sample.labels));
	TD_TRY(find_metric(counts, metric, &sample.metric));
	return td_vec_push(&counts->samples, sample);
}

void td_counts_place(struct td_counts *counts, int64_t start_ts)
{
	td_vec_each(sample, &counts->samples) {
		int64_t offset = sample->ts != TD_UNKNOWN ? sample->ts : sample->dur;
		sample->ts = td_time_add(start_ts, offset != TD_UNKNOWN ? offset : 0);
	}
	td_vec_each(source, &counts->sources)
		source->clock = "placed";
}

struct td_error *td_label_add(json_t *labels, const char *name, const char *bytes)
{
	td_scoped(buf) struct td_buf key = { 0 }, text = { 0 };
	td_text_store(&key, name, strlen(name));
	size_t size = key.size;
	for (size_t suffix = 2; !key.failed && json_object_get(labels, td_buf_text(&key)); suffix++) {
		td_buf_truncate(&key, size);
		td_buf_printf(&key, "_%zu", suffix);
	}
	td_text_store(&text, bytes, strlen(bytes));
	if (key.failed || text.failed ||
	    json_object_set_new(labels, td_buf_text(&key), json_string(td_buf_text(&text))) != 0)
		return td_error_nomem();
	return NULL;
}

struct td_error *td_label_add_integer(json_t *labels, const char *name, int64_t integer)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRId64, integer);
	return td_label_add(labels, name, text);
}

double td_number_real(struct td_value number)
{
	return number.type == TD_INTEGER ? (double)number.integer : number.type == TD_REAL ? number.real : 0;
}

struct td_value td_number_of(double real)
{
	return real == trunc(real) && fabs(real) < 0x1p63 ? td_integer((int64_t)real) : td_real(real);
}

struct td_value td_number_add(struct td_value a, struct td_value b)
{
	if (a.type == TD_NULL || b.type == TD_NULL)
		return a.type == TD_NULL ? b : a;
	int64_t sum;
	if (a.type == TD_INTEGER && b.type == TD_INTEGER &&
	    !__builtin_add_overflow(a.integer, b.integer, &sum))
		return td_integer(sum);
	return td_real(td_number_real(a) + td_number_real(b));
}

struct td_value td_number_subtract(struct td_value a, struct td_value b)
{
	if (b.type == TD_NULL)
		return a;
	bool exact = b.type == TD_INTEGER && b.integer != INT64_MIN;
	return td_number_add(a, exact ? td_integer(-b.integer) : td_real(-td_number_real(b)));
}
