/* All of a source's streams as one, in time order. */
#include "base/heap.h"
#include "base/workers.h"
#include "format/limits.h"
#include "read/source.h"

/* The key is kept beside the stream's number, so that sifting touches only the heap. */
struct entry {
	int64_t ts;
	uint64_t tie; // the record's rank, above its stream's number
};

enum {
	INDEX_BITS = 16,
};
_Static_assert(TD_MAX_STREAMS < 1 << INDEX_BITS, "an entry must hold any stream's number");

static inline struct entry entry_of(const struct td_stream *stream)
{
	return (struct entry){ stream->record.ts, stream->rank << INDEX_BITS | stream->index };
}

static inline size_t index_of(struct entry entry)
{
	return entry.tie & ((1U << INDEX_BITS) - 1);
}

struct td_merge {
	TD_VEC(struct td_stream *) streams;
	TD_VEC(struct entry) heap; // the streams that have an event, the earliest first
	struct td_stream *given; // the first of those, if its event was the last to be given
	int64_t second_ts; // of the earliest other stream; until then, the first's entry may be stale
	size_t gaps_from, gaps_to; // the streams that may have gaps to tell
	unsigned gaps_told; // of the first of those
	struct td_record gap;
};

void td_merge_free(struct td_merge *merge)
{
	if (!merge)
		return;
	td_vec_each(stream, &merge->streams)
		td_stream_close(*stream);
	td_vec_free(&merge->streams);
	td_vec_free(&merge->heap);
	free(merge);
}
TD_DEFINE_DROP(merge, struct td_merge, td_merge_free)

static inline bool precedes(const void *context, const struct entry *a, const struct entry *b)
{
	(void)context;
	// The tie's carry decides between equal times, without a branch.
	return a->ts < (int64_t)((uint64_t)b->ts + (a->tie < b->tie));
}
TD_DEFINE_HEAP(entries, struct entry, precedes)

static __attribute__((noinline)) struct td_error *start(struct td_trace *trace)
{
	td_scoped(merge) struct td_merge *merge = TD_NEED(td_alloc_apart(sizeof(*merge)));
	struct td_trace_source *source = trace->source;
	TD_TRY(td_vec_extend(&merge->streams, source->stream_count));
	for (size_t i = 0; i < source->stream_count; i++) {
		TD_TRY(td_stream_open(source, i, &merge->streams.at[i]));
		struct td_stream *stream = merge->streams.at[i];
		TD_TRY(td_stream_next(stream));
		if (stream->record.type)
			TD_TRY(td_vec_push(&merge->heap, entry_of(stream)));
	}
	entries_order(NULL, merge->heap.at, merge->heap.count);
	merge->gaps_to = source->stream_count;
	trace->merge = td_take(merge);
	return NULL;
}

static inline void settle_top(struct td_merge *merge, const struct td_stream *stream)
{
	if (td_likely(stream->record.type))
		entries_sift(NULL, merge->heap.at, merge->heap.count, 0, entry_of(stream));
	else
		entries_pop(NULL, merge->heap.at, &merge->heap.count);
	if (td_unlikely(stream->gap_count)) {
		merge->gaps_from = stream->index;
		merge->gaps_to = stream->index + 1;
	}
}

static __attribute__((noinline)) const struct td_record *next_gap(struct td_merge *merge)
{
	for (; merge->gaps_from < merge->gaps_to; merge->gaps_from++, merge->gaps_told = 0) {
		const struct td_stream *stream = merge->streams.at[merge->gaps_from];
		if (merge->gaps_told == stream->gap_count)
			continue;
		const struct td_gap *gap = &stream->gaps[merge->gaps_told++];
		int64_t first_ts = merge->heap.count ? merge->heap.at[0].ts : 0;
		merge->gap = (struct td_record){
			.ts = gap->start_ts == TD_UNKNOWN ? first_ts : gap->start_ts,
			.data = (const uint8_t *)gap,
			.size = sizeof(*gap),
			.cpu = stream->record.cpu,
			.buffer = stream->record.buffer,
		};
		return &merge->gap;
	}
	return NULL;
}

static __attribute__((noinline)) const struct td_record *choose(struct td_merge *merge)
{
	if (td_likely(merge->given))
		settle_top(merge, td_take(merge->given));
	const struct td_record *gap = td_unlikely(merge->gaps_from < merge->gaps_to) ? next_gap(merge) : NULL;
	size_t count = merge->heap.count;
	if (td_unlikely(gap || !count))
		return gap;
	const struct entry *heap = merge->heap.at;
	merge->given = merge->streams.at[index_of(heap[0])];
	merge->second_ts = count > 2 ? td_min(heap[1].ts, heap[2].ts) : count > 1 ? heap[1].ts : INT64_MAX;
	return &merge->given->record;
}

struct td_error *td_trace_merge_next(struct td_trace *trace, const struct td_record **record)
{
	if (td_unlikely(!trace->merge))
		return start(trace) ?: td_trace_merge_next(trace, record);
	struct td_merge *merge = trace->merge;
	struct td_stream *stream = merge->given;
	if (td_likely(stream))
		TD_TRY(td_stream_next(stream));
	bool is_still_first =
		stream && stream->record.ts < merge->second_ts && stream->record.type && !stream->gap_count;
	*record = is_still_first ? &stream->record : choose(merge);
	return NULL;
}

const struct td_stream *td_merge_stream(const struct td_merge *merge)
{
	return merge->streams.at[index_of(merge->heap.at[0])];
}

struct td_error *td_trace_merge_rewind(struct td_trace *trace)
{
	td_merge_free(td_take(trace->merge));
	return start(trace);
}

void td_trace_merge_progress(const struct td_trace *trace, uint64_t *done, uint64_t *total)
{
	*total = trace->source->size;
	*done = 0;
	if (trace->merge)
		td_vec_each(stream, &trace->merge->streams)
			*done += (*stream)->done;
	*done = td_min(*done, *total);
}
