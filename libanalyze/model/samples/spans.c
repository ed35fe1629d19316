/* Spans as samples, with their callers. */
#include "base/times.h"
#include "model/rows.h"
#include "model/samples/feed.h"
#include "model/samples/table.h"
#include "model/span_kinds.h"

enum {
	SELF_DUR = TD_SAMPLE_OWN,
	DEPTH,
};

struct call {
	const char *name;
	int64_t end;
};

TD_SHAPE(call_shape, struct call, TD_MEMBER(name));

struct spans {
	struct td_feed *feed;
	enum td_span_kind kind;
	struct td_strings places; // of a thread and a depth
	TD_VEC(struct call) latest; // by the id of its place
};

static void td_drop_spans_being_read(struct spans *spans)
{
	td_strings_free(&spans->places);
	td_vec_free(&spans->latest);
}

/* Spans come by start, outer first. So a span's caller is its thread's latest that is a level further out. */
static struct td_error *find_caller(struct spans *spans, const struct td_value *values,
				    struct td_sample *sample)
{
	int64_t depth = td_known_integer(values[DEPTH]), place[] = { sample->utid, td_time_sub(depth, 1) };
	const struct td_string *outer = td_strings_find(&spans->places, place, sizeof(place));
	if (outer && spans->latest.at[outer->id].end >= sample->ts)
		sample->caller = spans->latest.at[outer->id].name;

	place[1] = depth;
	struct td_value name = values[TD_SAMPLE_NAME];
	const struct td_string *own = TD_NEED(td_strings_add(&spans->places, place, sizeof(place)));
	const struct td_string *kept =
		TD_NEED(td_strings_add(&spans->feed->model->texts, name.size ? name.text : "", name.size));
	TD_TRY(td_vec_extend(&spans->latest, (size_t)own->id + 1));
	int64_t end = sample->dur == TD_UNKNOWN ? INT64_MAX : td_time_add(sample->ts, sample->dur);
	spans->latest.at[own->id] = (struct call){ name.size ? kept->text : NULL, end };
	return NULL;
}

/* The calls that end a thread never return, so they are no delay. */
static bool is_last_call(const struct spans *spans, const struct td_sample *sample, struct td_value name)
{
	if (sample->dur != TD_UNKNOWN)
		return false;
	if (spans->kind == TD_SPAN_SYSCALL)
		return td_value_is(name, "exit") || td_value_is(name, "exit_group");
	return (spans->kind == TD_SPAN_FUNCTION || spans->kind == TD_SPAN_VMEXIT) &&
	       sample->quality != TD_CUT && td_feed_thread_end(spans->feed, sample->utid) != TD_UNKNOWN;
}

static struct td_error *take_span(struct td_sample_scan *scan, const struct td_value *values)
{
	struct spans *spans = scan->context;
	struct td_feed *feed = spans->feed;
	struct td_sample sample;
	td_read_sample(feed, values, &sample);
	scan->is_done = sample.ts > feed->scope->to;
	// In a graph that was printed without durations, a leaf has ended, but nothing tells when.
	if (spans->kind == TD_SPAN_FUNCTION && sample.dur == TD_UNKNOWN && sample.quality == TD_INFERRED) {
		sample.dur = 0;
		sample.quality = TD_CUT;
	}
	if (feed->query->callers)
		TD_TRY(find_caller(spans, values, &sample));
	if (is_last_call(spans, &sample, values[TD_SAMPLE_NAME]))
		return NULL;
	int64_t self_dur = td_known_integer(values[SELF_DUR]);
	if (feed->query->self && self_dur == TD_UNKNOWN && sample.dur != TD_UNKNOWN)
		sample.quality = TD_CUT;
	return td_feed_named(feed, &sample, values[TD_SAMPLE_NAME], self_dur);
}

struct td_error *td_feed_spans(struct td_feed *feed)
{
	const struct td_latency_query *query = feed->query;
	// Most kinds have none, and this is cheaper than to set up a scan.
	struct call any;
	TD_TRY(td_model_first(feed->model, &call_shape, &any, "SELECT kind AS name FROM span WHERE kind = ?1",
			      TD_ROW(td_text(query->kind->name))));
	if (!any.name)
		return NULL;
	td_scoped(spans_being_read) struct spans spans = { feed, td_span_kind_named(query->kind->name) };
	struct td_sample_scan scan = {
		.table = "span",
		.kind = query->kind->name,
		.columns = { TD_DERIVED_COLUMNS, [TD_SAMPLE_NAME] = "name",
			     [SELF_DUR] = query->self ? "self_dur" : NULL,
			     [DEPTH] = query->callers ? "depth" : NULL },
		.take = take_span,
		.context = &spans,
	};
	return td_feed_scan(feed, &scan);
}
