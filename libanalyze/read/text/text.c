#include "read/text/text.h"

#include "base/decode.h"
#include "base/file.h"
#include "read/formats.h"
#include "read/text/lines.h"

#include <inttypes.h>

static const struct td_anomaly placeholder = {
	"text_placeholder_addresses",
	"Functions that the text only names; their addresses, from 0xdead000000000000 up, are made up for ksym()",
};
static const struct td_anomaly missing_event = {
	"text_events_missing",
	"Events that the text's header counts, but that are not in it",
};
static const struct td_anomaly unnamed_thread = {
	"text_threads_unnamed",
	"CPUs on which function_graph's text never says which thread runs; its pid is -1 minus the CPU",
};

static struct td_error *find_buffer(struct td_text_trace *text, struct td_chars name, uint32_t *index)
{
	struct td_trace_info *info = &text->trace->info;
	for (*index = 0; *index < info->buffers.count; ++*index)
		if (td_chars_are(name, info->buffers.at[*index].name))
			return NULL;
	if (info->buffers.count == TD_MAX_BUFFERS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d buffers", TD_MAX_BUFFERS);
	struct td_buffer_info buffer = {
		td_arena_copy(&text->trace->arena, name.at, td_chars_size(name)),
		.is_empty = true,
		.resolution = 1,
	};
	return buffer.name ? td_vec_push(&info->buffers, buffer) : td_error_nomem();
}

struct td_error *td_text_find_cpu(struct td_text_trace *text, struct td_chars instance, uint32_t number,
				  struct td_text_cpu **cpu)
{
	uint32_t buffer;
	TD_TRY(find_buffer(text, instance, &buffer));
	uint64_t key = (uint64_t)buffer << 32 | number;
	*cpu = td_map_get(&text->cpus, key);
	if (*cpu)
		return NULL;
	if (text->streams.count == TD_MAX_STREAMS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d CPU streams", TD_MAX_STREAMS);
	*cpu = td_arena_alloc(&text->names.arena, sizeof(**cpu));
	if (!*cpu)
		return td_error_nomem();
	**cpu = (struct td_text_cpu){ buffer,
				      number,
				      { &text->scratch },
				      .first_pid = -1 - (int32_t)number,
				      .current_pid = TD_UNTOLD };
	text->trace->info.cpu_count = td_max(text->trace->info.cpu_count, number + 1);
	return td_vec_push(&text->streams, *cpu) ?: td_map_put(&text->cpus, key, *cpu);
}

struct td_error *td_text_note_thread(struct td_text_trace *text, int32_t pid, struct td_chars comm,
				     int32_t tgid, struct td_text_thread **thread)
{
	struct td_text_thread *noted = td_map_get(&text->threads, pid);
	if (!noted) {
		noted = td_arena_alloc(&text->names.arena, sizeof(*noted));
		TD_TRY(noted ? td_map_put(&text->threads, pid, noted) : td_error_nomem());
		noted->pid = pid;
	}
	*thread = noted;
	if (tgid)
		noted->tgid = !noted->tgid || noted->tgid == tgid ? tgid : TD_UNTOLD;
	if (td_chars_are(comm, "<...>") || (noted->comm && td_chars_are(comm, noted->comm->text)))
		return NULL;
	noted->comm = td_strings_add(&text->names, comm.at, td_chars_size(comm));
	return noted->comm ? NULL : td_error_nomem();
}

static struct td_error *refuse(const struct td_text_trace *text)
{
	if (text->has_timeless_calls)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"this function_graph text has no times; save it again after "
			"\"echo 1 > options/funcgraph-abstime\" in tracefs, or use \"trace-cmd extract\"");
	if (text->has_header)
		return td_error_new(TD_E_UNSUPPORTED, "it has a trace's header, but no line of an event");
	return td_error_new(TD_E_UNSUPPORTED,
			    "not a trace.dat file, nor text with a line of an ftrace event; counters are "
			    "read from the output of perf stat, bpftool -j and bpftrace -f json");
}

/* The kernel prints each line's name and tgid from those it saved last, as trace.dat has them. */
static struct td_error *describe_threads(struct td_text_trace *text)
{
	struct td_trace_info *info = &text->trace->info;
	td_map_each(slot, &text->threads) {
		const struct td_text_thread *thread = slot->value;
		if (thread->pid && thread->comm)
			TD_TRY(td_vec_push(&info->names,
					   (struct td_saved_name){ thread->pid, thread->comm->text }));
		if (thread->pid && thread->tgid > 0)
			TD_TRY(td_vec_push(&info->tgids,
					   (struct td_saved_tgid){ thread->pid, thread->tgid }));
	}
	return NULL;
}

static struct td_error *describe_buffers(struct td_text_trace *text)
{
	struct td_trace_info *info = &text->trace->info;
	struct td_cpu_counts *untold = td_arena_alloc(&text->trace->arena, info->cpu_count * sizeof(*untold));
	if (!untold)
		return td_error_nomem();
	for (unsigned cpu = 0; cpu < info->cpu_count; cpu++)
		untold[cpu] = (struct td_cpu_counts){ TD_UNKNOWN, TD_UNKNOWN };
	td_vec_each(buffer, &info->buffers)
		buffer->cpus = untold;
	return NULL;
}

static int compare_streams(const void *left, const void *right)
{
	const struct td_text_cpu *const *a = left, *const *b = right;
	return td_compare((*a)->buffer, (*b)->buffer) ?: td_compare((*a)->cpu, (*b)->cpu);
}

static struct td_error *check_event_count(const struct td_text_trace *text)
{
	static const char format[] = "its header counts %" PRId64 " events, but it has %" PRId64 "%s";
	int64_t count = 0;
	td_vec_each(type, &text->types.by_id)
		count += (int64_t)(*type)->count;
	if (count >= text->announced_events)
		return NULL;
	struct td_trace *trace = text->trace;
	if (text->is_embedded)
		return td_damage_note(&trace->damage, format, text->announced_events, count, "");
	td_stats_add(trace->options.stats, &missing_event, text->announced_events - count);
	td_warn(trace->options.observer, format, text->announced_events, count, "; was it cut or filtered?");
	return NULL;
}

static struct td_error *describe(struct td_text_trace *text)
{
	struct td_trace *trace = text->trace;
	td_vec_sort(&text->streams, compare_streams);
	text->source.stream_count = text->streams.count;
	trace->info.data_size = text->source.size;
	td_vec_each(cpu, &text->streams)
		if ((*cpu)->lacks_pids && (*cpu)->first_pid < 0)
			td_stats_add(trace->options.stats, &unnamed_thread, 1);
	if (text->placeholders.in_order.count)
		td_stats_add(trace->options.stats, &placeholder, (int64_t)text->placeholders.in_order.count);
	TD_TRY(describe_threads(text));
	TD_TRY(describe_buffers(text));
	return td_text_types_settle(&text->types, trace);
}

static struct td_error *list_placeholders(struct td_trace_source *source, struct td_buf *kallsyms)
{
	return td_placeholders_list(&((struct td_text_trace *)source)->placeholders, kallsyms);
}

static struct td_error *visit_unread(struct td_trace_source *source, td_line_visitor *visit, void *context)
{
	const struct td_text_trace *text = (struct td_text_trace *)source;
	td_scoped(spool_position) struct td_spool_position position = { 0 };
	for (;;) {
		uint64_t number;
		struct td_bytes line;
		TD_TRY(td_spool_read(&text->unread, &position, &number, sizeof(number), &line.data,
				     &line.size));
		if (!line.data)
			return NULL;
		TD_TRY(visit(context, number, line));
	}
}

static void close_text(struct td_trace_source *source)
{
	struct td_text_trace *text = (struct td_text_trace *)source;
	td_graph_free(text);
	td_vec_each(cpu, &text->streams)
		td_spool_free(&(*cpu)->spool);
	td_vec_free(&text->streams);
	td_map_free(&text->cpus);
	td_map_free(&text->threads);
	td_strings_free(&text->names);
	td_text_types_free(&text->types);
	td_placeholders_free(&text->placeholders);
	td_spool_free(&text->unread);
	td_buf_free(&text->entry);
	td_scratch_free(&text->scratch);
	free(text);
}

struct td_error *td_text_trace_open(struct td_trace *trace, int fd)
{
	static const struct td_trace_source_ops ops = { td_text_open_stream, list_placeholders, close_text,
							visit_unread };
	struct td_text_trace *text = malloc(sizeof(*text));
	if (!text)
		return td_error_nomem();
	*text = (struct td_text_trace){ .source.ops = &ops,
					.trace = trace,
					.unread.scratch = &text->scratch };
	td_scratch_init(&text->scratch, td_temporary_folder());
	text->is_embedded = trace->info.source_format;
	trace->source = &text->source;
	trace->catalog.abi = (struct td_abi){ sizeof(uint64_t), TD_HOST_IS_BIG_ENDIAN };

	td_scoped(fd) int copy = -1;
	uint32_t top;
	TD_TRY(td_decode_to_scratch(fd, &copy));
	TD_TRY(find_buffer(text, td_chars_of(""), &top));
	TD_TRY(td_text_scan(text, copy < 0 ? fd : copy));
	if (!text->types.by_id.count)
		return refuse(text);
	if (!text->is_embedded)
		trace->info.source_format = text->is_report ? "trace-cmd report" : "ftrace text";
	return check_event_count(text) ?: describe(text);
}

/* Whether it has an event's line, or a header that announces one. */
static bool recognise(struct td_bytes head)
{
	struct td_chars rest = { (const char *)head.data, (const char *)head.data + head.size };
	if (td_chars_find(rest,
			  "<title>Android System Trace</title>")) // its events follow megabytes of script
		return true;
	for (; rest.at < rest.end; td_chars_take(&rest, "\n")) {
		struct td_chars line = td_line_of(td_chars_take_until(&rest, "\n")).text;
		if (td_chars_start(line, "# tracer: ") || td_head_parse(line, &(struct td_head){ 0 }))
			return true;
	}
	return false;
}

static struct td_error *open_text(struct td_trace *trace)
{
	return td_text_trace_open(trace, trace->fd);
}

const struct td_trace_format td_text_format = { recognise, open_text };
