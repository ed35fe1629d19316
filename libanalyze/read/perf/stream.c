/* One CPU's records in order of time: a merge of its runs, each of which is read when its time comes. */
#include "base/file.h"
#include "base/heap.h"
#include "base/workers.h"
#include "format/limits.h"
#include "read/perf/perf.h"

enum {
	ROOM_STEP = 1024, // so that most runs fit the memory of the one before
};

/** A run that is being read, at a record that has not been given yet. */
struct open_run {
	int64_t ts;
	uint64_t order;
	struct td_perf_record record;
	struct td_perf_sample sample;
	size_t member; // of the sample's group, the next to give
	const uint8_t *end;
	size_t size;
	uint8_t bytes[];
};

struct stream {
	struct td_stream base;
	struct td_perf *perf;
	const struct td_perf_cpu *cpu;
	size_t next_run;
	TD_VEC(struct open_run *) open; // a heap
	bool gave_earliest;
	int64_t sole_until; // before this time, that run has all of the CPU's records
	uint8_t made[TD_PERF_MADE_SIZE];
	struct td_map counts; // by id: what its counter last read
	struct td_arena arena;
	const struct td_perf_event *last_twin;
	uint64_t last_hash; // of its record
};

static inline bool precedes(int64_t ts, uint64_t order, const struct open_run *run)
{
	return ts < run->ts || (ts == run->ts && order < run->order);
}

static inline bool is_earlier(const void *context, struct open_run *const *a, struct open_run *const *b)
{
	(void)context;
	return precedes((*a)->ts, (*a)->order, *b);
}

TD_DEFINE_HEAP(runs, struct open_run *, is_earlier)

/** Go to the first sample or switch from @at on. False at the run's end. */
static inline bool seek(const struct td_perf *perf, struct open_run *run, const uint8_t *at)
{
	for (; run->end - at >= TD_PERF_HEADER_SIZE; at += run->record.size, run->order += run->record.size) {
		run->record = td_perf_record_at(perf, at);
		struct td_bytes body;
		if (td_unlikely(run->record.size < TD_PERF_HEADER_SIZE || run->record.size > run->end - at))
			return false; // the file has changed since it was opened
		if (td_likely(run->record.type == PERF_RECORD_SAMPLE)
			    ? td_perf_read_sample(perf, &run->record, &run->sample)
			    : td_perf_is_switch(run->record.type) &&
				      td_perf_read_sample_id(perf, &run->record, &run->sample, &body)) {
			run->ts = run->sample.ts = run->sample.ts == TD_UNKNOWN ? run->ts : run->sample.ts;
			run->member = 0;
			return true;
		}
	}
	return false;
}

/** Move the earliest run to its new place, or close it if it has no more records. */
static inline void settle(struct stream *stream, bool has_record)
{
	struct open_run *run = stream->open.at[0];
	if (td_likely(has_record)) {
		runs_sift(NULL, stream->open.at, stream->open.count, 0, run);
		return;
	}
	runs_pop(NULL, stream->open.at, &stream->open.count);
	stream->base.done += run->size;
	stream->perf->run_memory -= run->size;
	free(stream->perf->spare_run);
	stream->perf->spare_run = run;
}

static struct td_error *open_run(struct stream *stream, const struct td_perf_run *run)
{
	struct td_perf *perf = stream->perf;
	if (stream->open.count == TD_MAX_CPUS || perf->run_memory + run->size > TD_MAX_PAGE_MEMORY)
		return td_error_new(TD_E_LIMIT, "its records are further out of order than the limit allows");
	TD_TRY(td_vec_reserve(&stream->open, stream->open.count + 1));
	size_t room = (sizeof(struct open_run) + run->size) | (ROOM_STEP - 1);
	perf->spare_run = TD_NEED(realloc(perf->spare_run, room));
	td_scoped(free) struct open_run *opened = td_take(perf->spare_run);
	*opened =
		(struct open_run){ run->ts, run->order, .end = opened->bytes + run->size, .size = run->size };
	size_t got;
	TD_TRY(td_read_at(run->kind == TD_RUN_COPIED ? perf->scratch : perf->fd, opened->bytes, run->size,
			  run->offset, &got));
	if (got < run->size)
		return td_error_new(TD_E_IO, "the file shrank while it was read");
	if (!seek(perf, opened, opened->bytes))
		return NULL;
	perf->run_memory += run->size;
	stream->open.at[stream->open.count++] = td_take(opened);
	runs_order(NULL, stream->open.at, stream->open.count);
	return NULL;
}

/** Open the runs, and tell the gaps, that come before every record in memory. */
static inline struct td_error *catch_up(struct stream *stream)
{
	for (; stream->next_run < stream->cpu->runs.count; stream->next_run++) {
		const struct td_perf_run *run = &stream->cpu->runs.at[stream->next_run];
		if (td_likely(stream->open.count && !precedes(run->ts, run->order, stream->open.at[0])))
			break;
		if (run->kind == TD_RUN_GAP)
			td_stream_add_gap(&stream->base, run->gap_kind, run->lost);
		else
			TD_TRY(open_run(stream, run));
	}
	return NULL;
}

/**
 * A sample that reads its group's counters stands for one of each member that has counted since the last.
 * *@event is NULL when no more have.
 */
static struct td_error *next_member(struct stream *stream, struct open_run *run,
				    const struct td_perf_event **event)
{
	const struct td_perf *perf = stream->perf;
	uint64_t count, number;
	for (*event = NULL; !*event && td_perf_read_count(perf, &run->sample, run->member, &count, &number);
	     run->member++) {
		const struct td_perf_id *id = td_map_get(&perf->ids, number);
		if (!id || !id->event->type || td_perf_is_tracepoint(id->event))
			continue;
		uint64_t key = id->event->is_inherited && perf->log.scope == TD_SCOPE_TASKS
				       ? number ^ (uint64_t)run->sample.pid << 40
				       : number;
		uint64_t *last = TD_NEED(td_arena_item(&stream->arena, &stream->counts, key, sizeof(*last)));
		run->sample.period = count - *last;
		*event = count == *last ? NULL : id->event;
		*last = count;
	}
	return NULL;
}

/** A tracepoint that was opened twice records each hit twice, which would look like two switches. */
static bool is_copy(struct stream *stream, const struct td_perf_sample *sample)
{
	uint64_t hash = td_hash_bytes(sample->raw.data, sample->raw.size);
	if (stream->last_twin && stream->last_twin != sample->event && stream->last_hash == hash)
		return true;
	stream->last_twin = sample->event;
	stream->last_hash = hash;
	return false;
}

/** Make the stream's record from @run's. It stays as it is, and so does *@gave, if that has no more to give.
 */
static inline struct td_error *give(struct stream *stream, struct open_run *run, bool is_again, bool *gave)
{
	struct td_record *record = &stream->base.record;
	struct td_perf *perf = stream->perf;
	struct td_perf_sample *sample = &run->sample;
	const struct td_perf_event *event = sample->event;
	bool is_switch = run->record.type != PERF_RECORD_SAMPLE;
	bool is_tracepoint = !is_switch && td_perf_is_tracepoint(event);
	if (td_unlikely(sample->counts.size) && event->read_format & PERF_FORMAT_ID &&
	    !(is_tracepoint && !is_again)) {
		TD_TRY(next_member(stream, run, &event));
		is_tracepoint = false;
		if (!event)
			return NULL;
	} else if (is_again || (is_tracepoint && td_unlikely(event->has_twin) && is_copy(stream, sample))) {
		return NULL;
	}
	*gave = true;
	record->ts = run->ts;
	record->chain = NULL;
	record->type = is_switch ? perf->switch_type : event->type;
	if (td_likely(is_tracepoint)) {
		record->data = sample->raw.data;
		record->size = sample->raw.size;
		record->pid = record->size >= TD_PERF_COMMON_PID + 4
				      ? (int32_t)td_perf_load(perf, record->data + TD_PERF_COMMON_PID, 4)
				      : sample->pid;
	} else {
		record->pid = td_perf_global_pid(perf, sample->pid);
		record->data = stream->made;
		record->size = is_switch ? td_perf_make_switch(perf, &run->record, record->pid, stream->made)
					 : td_perf_make_sample(perf, sample, run->record.misc, record->pid,
							       stream->made);
	}
	if (sample->chain.size || sample->registers.size || sample->branches.size)
		return td_perf_read_chain(perf, sample, run->record.misc, &record->chain);
	return NULL;
}

static int64_t sole_until(const struct stream *stream)
{
	if (stream->open.count > 1 || stream->open.at[0]->sample.counts.size)
		return INT64_MIN;
	return stream->next_run < stream->cpu->runs.count ? stream->cpu->runs.at[stream->next_run].ts
							  : INT64_MAX;
}

static __attribute__((noinline)) struct td_error *next_of_any_kind(struct stream *stream)
{
	struct td_stream *base = &stream->base;
	for (bool gave = false; !gave;) {
		if (td_likely(stream->gave_earliest)) {
			struct open_run *run = stream->open.at[0];
			if (td_unlikely(run->sample.counts.size))
				TD_TRY(give(stream, run, true, &gave));
			if (gave)
				break;
			run->order += run->record.size;
			settle(stream, seek(stream->perf, run, run->record.data + run->record.size));
		}
		stream->gave_earliest = false;
		TD_TRY(catch_up(stream));
		if (!stream->open.count) {
			base->record.type = NULL;
			break;
		}
		stream->gave_earliest = true;
		base->rank = stream->open.at[0]->order;
		stream->sole_until = sole_until(stream);
		TD_TRY(give(stream, stream->open.at[0], false, &gave));
	}
	return NULL;
}

static struct td_error *next(struct td_stream *base)
{
	struct stream *stream = (struct stream *)base;
	base->position++;
	if (td_unlikely(!stream->gave_earliest))
		return next_of_any_kind(stream);
	struct open_run *run = stream->open.at[0];
	const uint8_t *at = run->record.data + run->record.size;
	const struct td_perf_usual_sample *sample = (const void *)at;
	const struct td_perf_event *event = td_perf_usual_event(stream->perf, sample, run->end - at);
	if (td_unlikely(!event || event->has_twin || sample->ts >= stream->sole_until ||
			sample->ts == TD_UNKNOWN))
		return next_of_any_kind(stream);
	base->rank = run->order += run->record.size;
	run->ts = sample->ts;
	run->record.data = at;
	run->record.size = sample->size;
	base->record = (struct td_record){ sample->ts,	     event->type,	 sample->raw,
					   sample->raw_size, sample->common_pid, base->record.cpu };
	return NULL;
}

static void close_stream(struct td_stream *base)
{
	struct stream *stream = (struct stream *)base;
	while (stream->open.count)
		settle(stream, false);
	td_vec_free(&stream->open);
	td_map_free(&stream->counts);
	td_arena_free(&stream->arena);
	free(stream);
}

struct td_error *td_perf_open_stream(struct td_trace_source *source, size_t index, struct td_stream **opened)
{
	static const struct td_stream_ops ops = { .next = next, .close = close_stream };
	struct td_perf *perf = (struct td_perf *)source;
	struct stream *stream = TD_NEED(td_alloc_apart(sizeof(*stream)));
	*stream = (struct stream){ { &ops, .record.cpu = index }, perf, &perf->cpus.at[index] };
	*opened = &stream->base;
	return NULL;
}
