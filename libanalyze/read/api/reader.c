/* Opening a trace by its path, and the ways to go through its records. */
#include "read/api/reader.h"

#include <inttypes.h>

enum {
	POSITION_BITS = 48, // an offset is a stream's number above a position in it
};

static void close_cpus(struct td_reader *reader)
{
	td_vec_each(cpu, &reader->cpus) {
		td_stream_close(cpu->stream);
		td_buf_free(&cpu->read.bytes);
		td_buf_free(&cpu->peeked.bytes);
	}
	td_vec_free(&reader->cpus);
	td_map_free(&reader->cpus_by_place);
}

/* The trace's source must still be open. */
static void free_reader(struct td_reader *reader)
{
	close_cpus(reader);
	td_buf_free(&reader->merged.bytes);
	td_buf_free(&reader->sought.bytes);
	td_vec_free(&reader->handlers);
	td_input_close(&reader->input);
	free(reader);
}

static struct td_error *open_trace(const char *path, const struct td_trace_options *options,
				   struct td_trace **trace)
{
	td_scoped(input) struct td_input input = { 0 };
	td_scoped(trace) struct td_trace *opened = NULL;
	struct td_read_options reading = { .strict = options->strict, .clock_hz = options->clock_hz };
	TD_TRY(td_input_open(path, &input));
	TD_TRY(td_trace_open_fd(input.fd, &reading, &opened));
	if (input.damage)
		TD_TRY(td_damage_note(&opened->damage, "%s", input.damage));
	opened->reader = TD_NEED(calloc(1, sizeof(*opened->reader)));
	opened->free_reader = free_reader;
	opened->reader->input = input;
	input = (struct td_input){ 0 };
	*trace = td_take(opened);
	return NULL;
}

struct td_error *td_trace_open(const char *path, const struct td_trace_options *options,
			       struct td_trace **trace)
{
	struct td_trace_options ours;
	*trace = NULL;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	return td_error_wrap(open_trace(path, &ours, trace), "%s", path);
}

void td_trace_rewind(struct td_trace *trace)
{
	close_cpus(trace->reader);
	td_merge_free(td_take(trace->merge));
}

static int64_t lost_before(const struct td_stream *stream)
{
	if (!stream->gap_count)
		return 0;
	return stream->gap_count == 1 && stream->gaps[0].count != TD_UNKNOWN ? stream->gaps[0].count : -1;
}

/* Copy @stream's record, if it has one, into @held. */
static struct td_error *hold(const struct td_trace *trace, const struct td_stream *stream,
			     struct td_held_record *held, const struct td_record **record)
{
	if (!stream->record.type)
		return NULL;
	td_buf_truncate(&held->bytes, 0);
	td_buf_add(&held->bytes, stream->record.data, stream->record.size);
	TD_TRY(td_buf_check(&held->bytes));
	held->record = stream->record;
	held->record.data = (const uint8_t *)held->bytes.data;
	held->trace = trace;
	held->offset = (uint64_t)stream->index << POSITION_BITS | stream->position;
	held->lost_before = lost_before(stream);
	*record = &held->record;
	return NULL;
}

struct td_error *td_trace_next(struct td_trace *trace, const struct td_record **record)
{
	const struct td_record *next;
	*record = NULL;
	do
		TD_TRY(td_trace_merge_next(trace, &next));
	while (next && !next->type);
	return next ? hold(trace, td_merge_stream(trace->merge), &trace->reader->merged, record) : NULL;
}

struct td_error *td_record_copy(const struct td_record *record, struct td_record **copy)
{
	struct td_held_record *held = TD_NEED(malloc(sizeof(*held) + record->size));
	*held = *td_held(record);
	held->bytes = (struct td_buf){ 0 };
	held->record.data = record->size ? memcpy(held + 1, record->data, record->size) : NULL;
	*copy = &held->record;
	return NULL;
}

void td_record_free(struct td_record *copy)
{
	free(copy);
}

static uint64_t place_of(unsigned buffer, unsigned cpu)
{
	return (uint64_t)buffer << 32 | cpu;
}

static struct td_error *open_cpus(struct td_trace *trace)
{
	struct td_reader *reader = trace->reader;
	TD_TRY(td_vec_extend(&reader->cpus, trace->source->stream_count));
	td_vec_each(cpu, &reader->cpus) {
		TD_TRY(td_stream_open(trace->source, cpu - reader->cpus.at, &cpu->stream));
		const struct td_record *record = &cpu->stream->record;
		TD_TRY(td_map_put(&reader->cpus_by_place, place_of(record->buffer, record->cpu), cpu));
	}
	return NULL;
}

static struct td_error *step_cpu(struct td_trace *trace, unsigned buffer, unsigned cpu, bool is_peek,
				 const struct td_record **record)
{
	*record = NULL;
	if (buffer >= trace->info.buffers.count || cpu >= trace->info.cpu_count)
		return td_error_new(TD_E_INVALID, "the trace has no CPU %u in a buffer %u", cpu, buffer);
	struct td_error *error = trace->reader->cpus.count ? NULL : open_cpus(trace);
	if (error) {
		close_cpus(trace->reader);
		return error;
	}
	struct td_cpu_reader *reader = td_map_get(&trace->reader->cpus_by_place, place_of(buffer, cpu));
	if (!reader)
		return NULL;
	if (!reader->has_peeked)
		TD_TRY(td_stream_next(reader->stream));
	reader->has_peeked = is_peek;
	return hold(trace, reader->stream, is_peek ? &reader->peeked : &reader->read, record);
}

struct td_error *td_trace_read_cpu(struct td_trace *trace, unsigned buffer, unsigned cpu,
				   const struct td_record **record)
{
	return step_cpu(trace, buffer, cpu, false, record);
}

struct td_error *td_trace_peek_cpu(struct td_trace *trace, unsigned buffer, unsigned cpu,
				   const struct td_record **record)
{
	return step_cpu(trace, buffer, cpu, true, record);
}

struct td_error *td_trace_read_at(struct td_trace *trace, uint64_t offset, const struct td_record **record)
{
	uint64_t index = offset >> POSITION_BITS, position = offset - (index << POSITION_BITS);
	td_scoped(stream) struct td_stream *stream = NULL;
	*record = NULL;
	if (index < trace->source->stream_count) {
		TD_TRY(td_stream_open(trace->source, index, &stream));
		if (stream->ops->skip_towards)
			stream->ops->skip_towards(stream, position);
		do
			TD_TRY(td_stream_next(stream));
		while (stream->record.type && stream->position < position);
	}
	if (!stream || !stream->record.type || stream->position != position)
		return td_error_new(TD_E_NOT_FOUND, "no record has the offset %#" PRIx64, offset);
	return hold(trace, stream, &trace->reader->sought, record);
}
