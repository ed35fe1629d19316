/* The tables span and td_span_kind, and the clocks that self times are read from. */
#include "base/times.h"
#include "track/span/long_spans.h"
#include "track/span/writer.h"

static const struct td_anomaly unended = {
	"span_end_missing", "Spans whose end is not in the trace, though later events show that they ended"
};

struct td_span_rows {
	struct td_tracker base;
	struct td_outbox *outbox;
	struct td_long_span_list long_spans;
	unsigned switch_buffer;
	struct summary {
		int64_t count, open, max_dur; // of the rows kept
		int64_t closed, abandoned;
	} summaries[TD_SPAN_KIND_COUNT];
};

/* A thread's time in interrupts. */
struct interrupted {
	uint32_t level; // how many it is in now
	uint32_t doubts; // how often that had to be guessed
	uint64_t since; // when level last changed, in the thread's time on a CPU
	uint64_t above[TD_INTERRUPT_LEVELS + 1]; // the time until then that it was in more than each number
};

static struct td_span_rows *rows_of(const struct td_tracker *tracker)
{
	return ((const struct td_span_tracker *)tracker)->rows;
}

static struct interrupted *interrupted_of(const struct td_tracker *tracker, struct td_thread *thread)
{
	return td_thread_slot(&rows_of(tracker)->base, thread);
}

struct td_error *td_span_tracker_start(struct td_tracker *tracker)
{
	((struct td_span_tracker *)tracker)->rows =
		(struct td_span_rows *)td_tracker_find(tracker, &td_span_rows_tracker);
	return NULL;
}

/* Switches and interrupts can be set against a span only if all are in one order of time. */
static bool on_switch_clock(const struct td_tracker *tracker, unsigned buffer)
{
	unsigned switch_buffer = rows_of(tracker)->switch_buffer;
	return buffer == switch_buffer || td_same_clock(tracker, buffer, switch_buffer);
}

static uint64_t running_clock(const struct td_thread *thread, int64_t ts)
{
	return (uint64_t)ts - (uint64_t)thread->off_cpu;
}

uint64_t td_foreign_clock(const struct td_tracker *tracker, struct td_thread *thread, unsigned level,
			  int64_t ts)
{
	const struct interrupted *interrupted = interrupted_of(tracker, thread);
	uint64_t in_progress =
		interrupted->level > level ? running_clock(thread, ts) - interrupted->since : 0;
	return (uint64_t)thread->off_cpu + interrupted->above[level] + in_progress;
}

void td_interrupt_level_set(struct td_tracker *tracker, struct td_thread *thread,
			    const struct td_record *record, unsigned level, bool certain)
{
	if (!on_switch_clock(tracker, record->buffer))
		return;
	struct interrupted *interrupted = interrupted_of(tracker, thread);
	uint64_t now = running_clock(thread, record->ts);
	for (unsigned below = 0; below < interrupted->level; below++)
		interrupted->above[below] += now - interrupted->since;
	interrupted->since = now;
	interrupted->level = level;
	interrupted->doubts += !certain;
}

void td_interrupt_time_add(struct td_tracker *tracker, const struct td_visit *visit, int64_t dur)
{
	if (!on_switch_clock(tracker, visit->event->record.buffer))
		return;
	struct interrupted *interrupted = interrupted_of(tracker, visit->thread);
	interrupted->above[interrupted->level] += (uint64_t)dur; // the levels below have counted it already
}

void td_span_begin(struct td_tracker *tracker, const struct td_visit *visit, enum td_span_kind kind,
		   const struct td_string *name, struct td_open_span *span)
{
	const struct td_record *record = &visit->event->record;
	const struct interrupted *interrupted = interrupted_of(tracker, visit->thread);
	*span = (struct td_open_span){
		.ts = record->ts,
		.id = visit->event->eid,
		.name = name,
		.foreign = -td_foreign_clock(tracker, visit->thread, interrupted->level, record->ts),
		.utid = visit->thread->utid,
		.cpu = record->cpu,
		.buffer = record->buffer,
		.level = interrupted->level,
		.doubts = interrupted->doubts,
		.kind = kind,
		.self_known = on_switch_clock(tracker, record->buffer),
	};
}

static bool lost_in(const struct td_tracker *tracker, unsigned buffer, const struct td_open_span *span,
		    int64_t ts)
{
	if (td_span_kinds[span->kind].owner == TD_OF_CPU)
		return td_lost_on_cpu(tracker, buffer, span->cpu, span->ts, ts);
	return td_lost_anywhere(tracker, buffer, span->ts, ts);
}

bool td_span_is_cut(const struct td_tracker *tracker, const struct td_open_span *span, int64_t ts)
{
	return lost_in(tracker, span->buffer, span, ts);
}

static struct td_error *append_long(struct td_span_rows *rows, const struct td_open_span *span, int64_t end)
{
	return td_keeps(&rows->base, span->cpu, span->ts, TD_UNKNOWN)
		       ? td_long_spans_add(&rows->long_spans, span, end)
		       : NULL;
}

static struct td_error *append(struct td_span_rows *rows, const struct td_open_span *span,
			       enum td_quality quality, int64_t dur, int64_t self_dur, int64_t value)
{
	if (!td_keeps(&rows->base, span->cpu, span->ts,
		      dur == TD_UNKNOWN ? TD_UNKNOWN : td_time_add(span->ts, dur)))
		return NULL;
	struct summary *summary = &rows->summaries[span->kind];
	summary->count++;
	summary->open += dur == TD_UNKNOWN;
	summary->max_dur = td_max(summary->max_dur, dur);
	if (td_unlikely(dur >= TD_LONG_SPAN))
		TD_TRY(append_long(rows, span, td_time_add(span->ts, dur)));
	struct td_posted_span *row = TD_NEED(td_outbox_post(rows->outbox));
	*row = (struct td_posted_span){
		.ts = span->ts,
		.id = span->id,
		.dur = dur,
		.self_dur = quality == TD_CUT ? TD_UNKNOWN : self_dur,
		.value = value,
		.name = span->name,
		.utid = span->utid,
		.depth = span->depth,
		.cpu = (uint16_t)span->cpu,
		.buffer = (uint16_t)span->buffer,
		.kind = span->kind,
		.quality = quality,
	};
	return NULL;
}

struct td_error *td_span_write(struct td_tracker *tracker, const struct td_open_span *span, int64_t dur,
			       int64_t self_dur, int64_t value)
{
	bool cut = td_span_is_cut(tracker, span, dur == TD_UNKNOWN ? TD_UNKNOWN : td_time_add(span->ts, dur));
	return append(rows_of(tracker), span, cut ? TD_CUT : span->quality, dur, self_dur, value);
}

struct td_error *td_span_leave_open(struct td_tracker *tracker, const struct td_open_span *span,
				    const struct td_thread *thread, int64_t value)
{
	const struct summary *summary = &rows_of(tracker)->summaries[span->kind];
	if (summary->abandoned && !summary->closed) // the ends of this kind were not recorded
		return td_span_abandon(tracker, span);
	bool ended =
		thread && thread->end_ts != TD_UNKNOWN && td_span_kinds[span->kind].owner == TD_OF_THREAD;
	int64_t end = ended ? thread->end_ts : td_min(td_last_ts(tracker), tracker->options->to);
	if (span->quality != TD_CUT && !td_span_is_cut(tracker, span, TD_UNKNOWN))
		TD_TRY(append_long(rows_of(tracker), span, td_max(end, span->ts)));
	return td_span_write(tracker, span, TD_UNKNOWN, TD_UNKNOWN, value);
}

struct td_error *td_span_abandon(struct td_tracker *tracker, const struct td_open_span *span)
{
	rows_of(tracker)->summaries[span->kind].abandoned++;
	return append(rows_of(tracker), span, TD_CUT, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN);
}

int64_t td_span_duration(const struct td_open_span *span, const struct td_span_end *end)
{
	int64_t dur = end->dur != TD_UNKNOWN ? end->dur : td_time_sub(end->record->ts, span->ts);
	return td_max(dur, 0);
}

static int64_t self_duration(const struct td_tracker *tracker, const struct td_open_span *span,
			     const struct td_span_end *end, int64_t dur)
{
	const struct interrupted *interrupted = interrupted_of(tracker, end->thread);
	unsigned switch_buffer = rows_of(tracker)->switch_buffer;
	if (!span->self_known || span->utid != end->thread->utid || span->doubts != interrupted->doubts ||
	    interrupted->level > span->level)
		return TD_UNKNOWN;
	if (span->buffer != switch_buffer && lost_in(tracker, switch_buffer, span, end->record->ts))
		return TD_UNKNOWN;
	int64_t foreign = (int64_t)(span->foreign +
				    td_foreign_clock(tracker, end->thread, span->level, end->record->ts));
	return foreign >= dur ? 0 : dur - td_max(foreign, 0);
}

struct td_error *td_span_close(struct td_tracker *tracker, const struct td_open_span *span,
			       const struct td_span_end *end)
{
	const struct td_record *record = end->record;
	bool cut = td_span_is_cut(tracker, span, record->ts);
	if (td_unlikely(record->buffer != span->buffer)) {
		if (!td_same_clock(tracker, record->buffer, span->buffer))
			return td_span_abandon(tracker, span);
		cut = cut || lost_in(tracker, record->buffer, span, record->ts);
	}
	rows_of(tracker)->summaries[span->kind].closed++;
	int64_t dur = td_span_duration(span, end);
	return append(rows_of(tracker), span, cut ? TD_CUT : span->quality, dur,
		      self_duration(tracker, span, end, dur), end->value);
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct td_span_rows *rows = (struct td_span_rows *)tracker;
	rows->switch_buffer = td_switch_buffer(tracker);
	for (size_t kind = 0; kind < TD_SPAN_KIND_COUNT; kind++)
		rows->summaries[kind].max_dur = TD_UNKNOWN;
	return td_tracker_outbox(tracker, TD_POSTED_SPANS, "span", sizeof(struct td_posted_span),
				 td_write_spans, &rows->outbox);
}

static struct td_error *finish(struct td_tracker *tracker)
{
	struct td_span_rows *rows = (struct td_span_rows *)tracker;
	TD_TRY(td_long_spans_write(&rows->long_spans, tracker->options->loader));
	struct td_sink *sink;
	TD_TRY(td_loader_sink(tracker->options->loader, "td_span_kind", &sink));
	for (size_t kind = 0; kind < TD_SPAN_KIND_COUNT; kind++) {
		const struct summary *summary = &rows->summaries[kind];
		td_stats_add(tracker->options->stats, &unended, summary->abandoned);
		if (summary->count)
			TD_TRY(td_sink_append(sink,
					      TD_ROW(td_span_kinds[kind].name, td_integer(summary->count),
						     td_integer_if_known(summary->max_dur),
						     td_integer(summary->open))));
	}
	return NULL;
}

static void free_rows(struct td_tracker *tracker)
{
	td_long_spans_free(&((struct td_span_rows *)tracker)->long_spans);
}

const struct td_tracker_class td_span_rows_tracker = {
	.size = sizeof(struct td_span_rows),
	.thread_size = sizeof(struct interrupted),
	.start = start,
	.finish = finish,
	.free = free_rows,
};
