/*
 * A CPU's stream can lack its start with no mark on a page and no overrun counted, as in a snapshot, or when
 * an earlier reader took the first events. Such a CPU begins late, and so does one that was merely quiet.
 * A late start therefore counts as a loss only if the CPU is never again nearly as quiet, and something
 * confirms it: the kernel counted more events, the stream fills a buffer as another CPU's does, or threads
 * were queued on the CPU while it was silent.
 */
#include "read/late_starts.h"

#include "base/times.h"

enum {
	FEWEST_EVENTS = 64, // a shorter stream says nothing of how quiet its CPU can be
	FEWEST_PAGES = 8, // of a full ring buffer
	FEWEST_WAKEUPS = 8,
	LONGEST_IDLE_WAKE_NS = 20000000, // no CPU stays silent this long with a thread queued on it
};

struct cpu_survey {
	size_t index;
	struct td_stream_start *start;
	int64_t first_ts, last_ts;
	int64_t events, pages; // 0 unless it was read to its end
	bool was_read, has_switches;
};

typedef TD_VEC(struct cpu_survey) cpu_surveys;

static struct td_error *open_stream(struct td_trace_source *source, size_t index, struct td_stream **stream)
{
	TD_TRY(td_stream_open(source, index, stream));
	return td_stream_next(*stream);
}

/* Count the stream's events and pages, unless it has a gap or a pause of @quiet. */
static struct td_error *measure(struct td_trace_source *source, struct cpu_survey *cpu, int64_t quiet)
{
	td_scoped(stream) struct td_stream *stream = NULL;
	TD_TRY(open_stream(source, cpu->index, &stream));
	int64_t events = 0;
	uint64_t position = 0;
	for (int64_t ts = cpu->first_ts; stream->record.type; events++) {
		if (stream->gap_count || td_time_sub(stream->record.ts, ts) >= quiet)
			return NULL;
		cpu->has_switches = cpu->has_switches || !strcmp(stream->record.type->name, "sched_switch");
		ts = cpu->last_ts = stream->record.ts;
		position = stream->position;
		TD_TRY(td_stream_next(stream));
	}
	cpu->events = events;
	cpu->pages = cpu->start->page_size ? (int64_t)(position / cpu->start->page_size) + 1 : 0;
	return NULL;
}

/* Ring buffers that have wrapped are equally long, and reach back for as long as each took to fill. */
static struct td_error *fills_buffer(struct td_trace_source *source, cpu_surveys *cpus,
				     const struct cpu_survey *late, int64_t silence, bool *fills)
{
	*fills = false;
	td_vec_each(other, cpus) {
		if (!other->was_read)
			TD_TRY(measure(source, other, INT64_MAX));
		other->was_read = true;
		if (other->pages > late->pages + 1) {
			*fills = false;
			return NULL;
		}
		int64_t apart = td_max(td_time_sub(other->first_ts, late->first_ts),
				       td_time_sub(late->first_ts, other->first_ts));
		*fills |= other->pages >= late->pages - 1 && apart >= silence / 8;
	}
	return NULL;
}

/* Count the threads that @other's events woke onto @late long before its first event. */
static struct td_error *count_wakeups(struct td_trace_source *source, const struct cpu_survey *other,
				      const struct cpu_survey *late, int64_t *wakeups)
{
	td_scoped(stream) struct td_stream *stream = NULL;
	TD_TRY(open_stream(source, other->index, &stream));
	for (const struct td_record *record = &stream->record;
	     record->type && *wakeups < FEWEST_WAKEUPS &&
	     td_time_sub(late->first_ts, record->ts) > LONGEST_IDLE_WAKE_NS;) {
		if (td_starts_with(record->type->name, "sched_wak"))
			*wakeups += td_field_number(td_type_field(record->type, "target_cpu"), record, -1) ==
				    late->start->cpu;
		TD_TRY(td_stream_next(stream));
	}
	return NULL;
}

static struct td_error *judge(struct td_trace_source *source, cpu_surveys *cpus, const struct cpu_survey *cpu,
			      int64_t earliest)
{
	int64_t silence = td_time_sub(cpu->first_ts, earliest);
	struct cpu_survey late = { cpu->index, cpu->start, cpu->first_ts };
	TD_TRY(measure(source, &late, silence / 2));
	if (late.events < FEWEST_EVENTS)
		return NULL;
	cpu->start->is_late = silence > td_max(td_time_sub(late.last_ts, earliest) / 8, LONGEST_IDLE_WAKE_NS);
	int64_t counted = cpu->start->counted;
	// A smaller count is that of another buffer, such as the one that took a snapshot's place.
	if (counted >= late.events) {
		*cpu->start->is_lacking = counted - late.events > late.events / 16;
		return NULL;
	}
	int64_t wakeups = 0;
	for (size_t i = 0; late.has_switches && i < cpus->count; i++)
		TD_TRY(count_wakeups(source, &cpus->at[i], &late, &wakeups));
	*cpu->start->is_lacking = wakeups >= FEWEST_WAKEUPS;
	if (*cpu->start->is_lacking || late.pages < FEWEST_PAGES)
		return NULL;
	return fills_buffer(source, cpus, &late, silence, cpu->start->is_lacking);
}

/* The streams from @first on that share its buffer. Gives how many they are in *@count. */
static struct td_error *survey_buffer(struct td_trace_source *source, td_stream_starts *starts, size_t first,
				      size_t *count)
{
	td_scoped(vec) cpu_surveys cpus = { 0 };
	int64_t earliest = INT64_MAX;
	for (*count = 0; first + *count < starts->count; ++*count) {
		size_t index = first + *count;
		if (starts->at[index].buffer != starts->at[first].buffer)
			break;
		td_scoped(stream) struct td_stream *stream = NULL;
		TD_TRY(open_stream(source, index, &stream));
		if (!stream->record.type)
			continue;
		earliest = td_min(earliest, stream->record.ts);
		if (!stream->gap_count)
			TD_TRY(td_vec_push(
				&cpus, (struct cpu_survey){ index, &starts->at[index], stream->record.ts }));
	}
	td_vec_each(cpu, &cpus)
		TD_TRY(judge(source, &cpus, cpu, earliest));
	return NULL;
}

struct td_error *td_find_late_starts(struct td_trace_source *source, td_stream_starts *starts)
{
	for (size_t first = 0, count; first < starts->count; first += count)
		TD_TRY(survey_buffer(source, starts, first, &count));
	return NULL;
}
