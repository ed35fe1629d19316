/* The readings of perf stat, BPF maps and tdstat, as counter tracks. */
#include "base/times.h"
#include "counter/counts.h"
#include "export/perfetto.h"

#include <td/units.h>

struct counter_writer {
	struct td_perfetto *perfetto;
	TD_VEC(int64_t) sources; // those whose times are on the trace's clock, by id
	uint64_t group; // 0 until a track needs it
	struct td_strings keys;
	TD_VEC(uint64_t) tracks; // by the id of a key
	struct td_buf text;
	int64_t left_out;
};

static void td_drop_counter_writer(struct counter_writer *writer)
{
	td_vec_free(&writer->sources);
	td_strings_free(&writer->keys);
	td_vec_free(&writer->tracks);
	td_buf_free(&writer->text);
}

static bool is_word(const char *text, const char *word)
{
	return text && strcmp(text, word) == 0;
}

/* With no trace, any clock will do. */
static struct td_error *add_source(void *context, int64_t id, const struct td_counter_source *source)
{
	struct counter_writer *writer = context;
	bool on_timeline = is_word(source->clock, "placed") || !writer->perfetto->db->has_events;
	td_vec_each(buffer, &writer->perfetto->model->buffers)
		on_timeline |= is_word(source->clock, "mono") && is_word(buffer->clock, "mono");
	return on_timeline ? td_vec_push(&writer->sources, id) : NULL;
}

static struct td_error *add_track(struct counter_writer *writer, const struct td_metric *metric,
				  const struct td_metric_sample *sample, bool is_rate, size_t rank)
{
	if (!writer->group)
		TD_TRY(td_perfetto_add_track(
			writer->perfetto, (struct td_perfetto_track){ .name = "Counters" }, &writer->group));
	struct td_buf *name = &writer->text;
	td_buf_truncate(name, 0);
	td_buf_printf(name, "%s%s", metric->name, is_rate ? " per second" : "");
	td_scoped(json) json_t *labels = json_loads(sample->labels ?: "", 0, NULL);
	const char *label;
	json_t *value;
	json_object_foreach(labels, label, value)
		td_buf_printf(name, " %s=%s", label, json_string_value(value) ?: "");
	const struct td_perfetto_track track = { 0, writer->group, td_buf_text(name), (int64_t)rank,
						 metric->unit ?: "" };
	return td_buf_check(name) ?: td_perfetto_add_track(writer->perfetto, track, &writer->tracks.at[rank]);
}

static struct td_error *find_track(struct counter_writer *writer, const struct td_metric *metric,
				   const struct td_metric_sample *sample, bool is_rate, uint64_t *track)
{
	td_buf_truncate(&writer->text, 0);
	td_buf_printf(&writer->text, "%zu %zu %d %s", sample->source, sample->metric, is_rate,
		      sample->labels ?: "");
	TD_TRY(td_buf_check(&writer->text));
	const struct td_string *key =
		TD_NEED(td_strings_add(&writer->keys, writer->text.data, writer->text.size));
	TD_TRY(td_vec_extend(&writer->tracks, key->id + 1));
	if (!writer->tracks.at[key->id])
		TD_TRY(add_track(writer, metric, sample, is_rate, key->id));
	*track = writer->tracks.at[key->id];
	return NULL;
}

static struct td_error *write_value(struct td_perfetto *perfetto, int64_t ts, uint64_t track, double value)
{
	td_perfetto_begin_event(perfetto, ts, track, PF_COUNTER);
	td_proto_double(&perfetto->out, PF_EVENT_DOUBLE_VALUE, value);
	return td_perfetto_end_packet(perfetto);
}

/* A track holds a value from its time onwards, while a count tells of the time before its reading. */
static struct td_error *write_reading(void *context, const struct td_metric *metric,
				      const struct td_metric_sample *sample)
{
	struct counter_writer *writer = context;
	bool is_counter = is_word(metric->type, "counter"), is_rate = is_counter && sample->dur > 0;
	if (sample->value.type == TD_NULL || !(is_counter || is_word(metric->type, "gauge")))
		return NULL;
	int64_t source = (int64_t)sample->source;
	size_t at = td_vec_bisect(id, &writer->sources, *id < source);
	if (sample->ts == TD_UNKNOWN || at == writer->sources.count || writer->sources.at[at] != source) {
		writer->left_out++;
		return NULL;
	}
	double value = td_number_real(sample->value);
	uint64_t track = 0;
	TD_TRY(find_track(writer, metric, sample, is_rate, &track));
	if (is_rate) {
		value *= (double)TD_NS_PER_SECOND / (double)sample->dur;
		TD_TRY(write_value(writer->perfetto, td_time_sub(sample->ts, sample->dur), track, value));
	}
	return write_value(writer->perfetto, sample->ts, track, value);
}

struct td_error *td_perfetto_counters(struct td_perfetto *perfetto)
{
	struct td_db *db = perfetto->db;
	td_scoped(counter_writer) struct counter_writer writer = { perfetto };
	TD_TRY(td_counters_visit(
		db, &perfetto->job->scope,
		&(struct td_counter_visitor){ add_source, write_reading, &writer, .every_reading = true }));
	if (writer.left_out)
		td_warn(&db->observer,
			"%s: left out %s readings of counters that have no time on the trace's clock; "
			"tdimport --into with --at places them",
			db->name, td_count_text(writer.left_out).text);
	return NULL;
}
