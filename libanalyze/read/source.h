/*
 * Between a trace and the kind of file that it comes from. A source fills in the trace's info and catalog
 * when it is opened, and then offers one stream of records for each CPU of each buffer.
 */
#pragma once

#include "format/catalog.h"
#include "read/damage.h"
#include "read/trace.h"
#include "symbol/kallsyms.h"

/** A position in one CPU's records. A source embeds it at the start of its own struct. */
struct td_stream {
	const struct td_stream_ops *ops;
	size_t index; // within the source
	struct td_record record; // the current event; its type is NULL before the first and after the last
	uint64_t position; // of the record: rises along the stream, and is below 2^48
	uint64_t rank; // below 2^48: orders the streams' records of one time, if the source knows how
	uint64_t done; // this stream's share of the source's size that has been read
	struct td_gap gaps[2]; // before the current event: the kernel's, and damage
	unsigned gap_count;
};

struct td_stream_ops {
	/** Go to the next event. The one before need not last. */
	struct td_error *(*next)(struct td_stream *stream);
	/** On a new stream, skip any number of the records before @position. May be NULL. */
	void (*skip_towards)(struct td_stream *stream, uint64_t position);
	void (*close)(struct td_stream *stream);
};

/** Embedded at the start of a source's own struct. */
struct td_trace_source {
	const struct td_trace_source_ops *ops;
	size_t stream_count; // they are numbered in order of buffer, then CPU
	uint64_t size; // the sum of what the streams will have done at their ends
};

struct td_trace_source_ops {
	/** A stream before its first event, with record.buffer and record.cpu set. Many may be open. */
	struct td_error *(*open_stream)(struct td_trace_source *source, size_t index,
					struct td_stream **stream);
	/** May be NULL. */
	struct td_error *(*kallsyms)(struct td_trace_source *source, struct td_buf *text);
	void (*close)(struct td_trace_source *source);
	/** May be NULL. */
	struct td_error *(*unread_lines)(struct td_trace_source *source, td_line_visitor *visit,
					 void *context);
};

struct td_trace {
	int fd;
	struct td_read_options options;
	struct td_trace_info info;
	struct td_arena arena; // what info points at
	struct td_map names; // of info, by pid
	struct td_catalog catalog;
	struct td_damage damage;
	struct td_trace_source *source;
	struct td_merge *merge;
	pthread_mutex_t symbols_lock;
	bool has_read_symbols;
	struct td_kallsyms symbols; // for messages and filters
	struct td_reader *reader; // only if it was opened by td_trace_open()
	void (*free_reader)(struct td_reader *reader);
};

/** Describe an event by the @text of its format file. @system must last as long as the trace. */
struct td_error *td_trace_add_format(struct td_trace *trace, const char *system, struct td_bytes text);

/**
 * Note that events are missing after @stream's current one; @count may be TD_UNKNOWN. What the kernel
 * dropped before the first event is called overwritten.
 */
void td_stream_add_gap(struct td_stream *stream, enum td_gap_kind kind, int64_t count);

struct td_error *td_stream_open(struct td_trace_source *source, size_t index, struct td_stream **stream);

static inline void td_stream_close(struct td_stream *stream)
{
	if (stream)
		stream->ops->close(stream);
}
TD_DEFINE_DROP(stream, struct td_stream, td_stream_close)

/** Go to the next event, and end the gaps before it there. */
static inline struct td_error *td_stream_next(struct td_stream *stream)
{
	stream->gap_count = 0;
	TD_TRY(stream->ops->next(stream));
	if (td_unlikely(stream->gap_count) && stream->record.type)
		for (unsigned i = 0; i < stream->gap_count; i++)
			stream->gaps[i].end_ts = stream->record.ts;
	return NULL;
}

/* merge.c */
/** The stream of the event that td_trace_merge_next() gave last. */
const struct td_stream *td_merge_stream(const struct td_merge *merge);
/** NULL is fine. */
void td_merge_free(struct td_merge *merge);

/* message.c */
/** Append the name of the kernel function that holds @addr, or give false. @trace is a struct td_trace. */
bool td_trace_function(void *trace, uint64_t addr, bool with_offset, struct td_buf *out);
