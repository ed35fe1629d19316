/* Spans, and the samples of the kinds that the user defined, as slices. */
#include "analysis/latency/kinds.h"
#include "base/times.h"
#include "export/perfetto_slices.h"
#include "model/whole_window.h"

/* A cut span with no end gets no length: later events showed that it ended, but not when. */
static int64_t end_of(const struct td_perfetto *perfetto, const struct td_span_row *span,
		      enum td_span_owner owner)
{
	if (span->dur != TD_UNKNOWN)
		return td_time_add(span->ts, td_max(span->dur, 0));
	if (span->quality == TD_CUT)
		return span->ts;
	int64_t thread_end =
		owner == TD_OF_THREAD ? td_perfetto_thread(perfetto, span->utid)->end_ts : TD_UNKNOWN;
	return td_max(span->ts, thread_end == TD_UNKNOWN ? perfetto->db->last_ts : thread_end);
}

static const char *remark_on(enum td_quality quality, bool unfinished)
{
	return quality == TD_CUT ? "cut" : unfinished ? "unfinished" : NULL;
}

static struct td_error *write_span(struct td_slice_writer *writer, const struct td_span_row *span,
				   enum td_span_owner owner)
{
	const struct td_perfetto *perfetto = writer->perfetto;
	const struct td_scope *scope = &perfetto->job->scope;
	const struct td_perfetto_slice slice = {
		.ts = span->ts,
		.end = end_of(perfetto, span, owner),
		.utid = owner == TD_OF_THREAD ? span->utid : TD_UNKNOWN,
		.cpu = owner == TD_OF_DEVICE ? TD_UNKNOWN : span->cpu,
		.name = span->name ?: "",
		.remark = remark_on(span->quality, span->dur == TD_UNKNOWN),
		.value = span->value,
		.self_dur = span->self_dur == span->dur ? TD_UNKNOWN : span->self_dur,
	};
	bool selected = slice.end >= scope->from && td_ranges_hold(&scope->cpus, span->cpu) &&
			td_perfetto_has_buffer(perfetto, span->buffer_id) &&
			td_perfetto_has_thread(perfetto, span->utid, slice.end);
	return selected ? td_slice_write(writer, &slice) : NULL;
}

static struct td_error *write_span_kind(struct td_perfetto *perfetto, enum td_span_kind kind)
{
	enum td_span_owner owner = td_span_kinds[kind].owner;
	td_scoped(slice_writer) struct td_slice_writer writer = { perfetto, td_span_kind_name(kind),
								  .flat = owner == TD_OF_DEVICE };
	td_scoped(reading) struct td_reading spans = { 0 };
	TD_TRY(td_model_read_all_spans(perfetto->model, kind, perfetto->job->scope.from,
				       perfetto->job->scope.to, &spans));
	struct td_error *error = NULL;
	for (struct td_span_row span; td_reading_next(&spans, &span, &error);)
		TD_TRY(write_span(&writer, &span, owner));
	return error;
}

struct td_error *td_perfetto_spans(struct td_perfetto *perfetto)
{
	for (enum td_span_kind kind = 0; kind < TD_SPAN_KIND_COUNT; kind++)
		TD_TRY(write_span_kind(perfetto, kind));
	return NULL;
}

static struct td_error *keep_interval(void *samples, const struct td_sample *sample)
{
	return td_sample_is_interval(sample) ? td_samples_add(samples, sample) : NULL;
}

TD_DEFINE_ORDER(compare_starts, struct td_sample, td_compare(a->ts, b->ts) ?: td_compare(b->dur, a->dur));

static struct td_error *write_defined_kind(struct td_perfetto *perfetto, const struct td_latency_kind *kind)
{
	struct td_db *db = perfetto->db;
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_kind_advice(db, kind, &advice));
	if (advice.size) {
		td_warn(&db->observer, "%s: left out %s: %s", db->name, kind->name, advice.data);
		return NULL;
	}
	td_scoped(samples) struct td_samples samples = { 0 };
	TD_TRY(td_samples_visit(db, &(struct td_latency_query){ kind, &perfetto->job->scope }, keep_interval,
				&samples));
	td_vec_sort(&samples.all, compare_starts);
	td_scoped(slice_writer) struct td_slice_writer writer = { perfetto, kind->name, .flat = true };
	td_vec_each(sample, &samples.all) {
		const struct td_perfetto_slice slice = {
			.ts = sample->ts,
			.end = td_time_add(sample->ts, td_max(sample->dur, 0)),
			.utid = sample->utid,
			.cpu = sample->cpu,
			.name = sample->name && *sample->name ? sample->name : kind->name,
			.remark = remark_on(sample->quality, sample->open),
			.value = TD_UNKNOWN,
			.self_dur = TD_UNKNOWN,
		};
		TD_TRY(td_slice_write(&writer, &slice));
	}
	return NULL;
}

struct td_error *td_perfetto_defined(struct td_perfetto *perfetto)
{
	for (const struct td_latency_kind *kind = td_latency_kinds_of(perfetto->db); kind->name; kind++)
		if (kind->traits & TD_KIND_DEFINED)
			TD_TRY(write_defined_kind(perfetto, kind));
	return NULL;
}
