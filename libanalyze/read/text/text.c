#include "read/text/text.h"

#include "base/decode.h"
#include "base/file.h"
#include "read/formats.h"
#include "read/late_starts.h"

static const struct td_anomaly placeholder = {
	"text_placeholder_addresses",
	"Functions that the text only names; their addresses, from 0xdead000000000000 up, are made up for ksym()",
};
static const struct td_anomaly unnamed_thread = {
	"text_threads_unnamed",
	"CPUs on which function_graph's text never says which thread runs; its pid is -1 minus the CPU",
};
static const struct td_anomaly overwritten = {
	"text_events_overwritten",
	"Events that the text's header says were overwritten; it does not say on which CPUs",
};

static struct td_error *refuse(const struct td_text_trace *text)
{
	const char *why =
		"not a trace.dat file, nor text with a line of an ftrace event; counters are read from the "
		"output of perf stat, bpftool and bpftrace";
	if (text->has_bare_calls)
		why = "this function_graph text has neither times nor durations; save it again with options/funcgraph-duration "
		      "or options/funcgraph-abstime on, or use \"trace-cmd extract\"";
	else if (text->perf_samples)
		why = "this output of perf script has no tracepoints; name the perf.data itself";
	else if (text->doubts.has_headless_events || (text->has_header && !td_spool_is_empty(&text->unread)))
		why = "its lines lack the thread, CPU or time of their events, or the fields; save it again with "
		      "options/context-info on and options/raw, hex, bin and blk_classic off, or use \"trace-cmd report\" "
		      "without --stat or --profile";
	else if (text->has_header)
		why = "it has a trace's header, but no line of an event";
	return td_error_new(TD_E_UNSUPPORTED, "%s", why);
}

/* The kernel prints each line's name and tgid from those it saved last, as trace.dat has them. */
static struct td_error *describe_threads(struct td_text_trace *text)
{
	struct td_trace_info *info = &text->trace->info;
	td_map_each(slot, &text->threads) {
		const struct td_text_thread *thread = slot->value;
		if (thread->is_idle)
			continue;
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
	struct td_cpu_counts *untold =
		TD_NEED(td_arena_alloc(&text->trace->arena, info->cpu_count * sizeof(*untold)));
	for (unsigned cpu = 0; cpu < info->cpu_count; cpu++)
		untold[cpu] = (struct td_cpu_counts){ TD_UNKNOWN, TD_UNKNOWN };
	td_vec_each(buffer, &info->buffers)
		buffer->cpus = untold;
	if (!info->buffers.at[0].is_empty && text->clocks[0] == TD_TEXT_NO_TIME)
		info->buffers.at[0].clock = "made-up";
	return NULL;
}

TD_DEFINE_ORDER(compare_streams, struct td_text_cpu *,
		td_compare((*a)->buffer, (*b)->buffer) ?: td_compare((*a)->cpu, (*b)->cpu));

static void apply_header(struct td_text_trace *text)
{
	struct td_text_header *header = &text->header;
	if (td_text_is_from_traceconv(text))
		*header = (struct td_text_header){ 0 };
	struct td_trace *trace = text->trace;
	trace->info.cpu_count = td_max(trace->info.cpu_count, header->cpu_count);
	if (header->written > header->kept) {
		td_stats_add(trace->options.stats, &overwritten, header->written - header->kept);
		text->was_overwritten = true;
	}
}

static void warn_of_what_it_lacks(struct td_text_trace *text)
{
	const struct td_observer *observer = text->trace->options.observer;
	if (text->lacks_cpus)
		td_warn(observer,
			"it names no CPUs, so all is put on CPU 0 and only the calls are analysed; %s adds them",
			text->is_perf ? "perf record --sample-cpu" : "options/funcgraph-cpu");
	if (text->perf_samples)
		td_warn(observer,
			"only the tracepoints of perf script's output are read; for the rest, name the perf.data itself");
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
	return td_text_types_settle(&text->types, td_text_has_real_flags(text), trace);
}

/* The kernel's header counts what was overwritten, and wakeups show a CPU that cannot have been silent. */
static bool would_show_lost_start(const struct td_text_trace *text)
{
	bool has_wakeups = td_trace_event_id(text->trace, NULL, "sched_waking") >= 0 ||
			   td_trace_event_id(text->trace, NULL, "sched_wakeup") >= 0;
	return text->header.written || (text->has_switches && has_wakeups);
}

static struct td_error *find_late_starts(struct td_text_trace *text)
{
	td_scoped(vec) td_stream_starts starts = { 0 };
	td_vec_each(cpu, &text->streams)
		TD_TRY(td_vec_push(&starts, (struct td_stream_start){ (*cpu)->buffer, (*cpu)->cpu, TD_UNKNOWN,
								      .is_lacking = &(*cpu)->lacks_start }));
	TD_TRY(td_find_late_starts(&text->source, &starts));
	td_scoped(buf) struct td_buf cpus = { 0 };
	td_vec_each(start, &starts)
		if (start->is_late && !*start->is_lacking)
			td_buf_printf(&cpus, "%s%u%s%s", cpus.size ? ", " : "", start->cpu,
				      start->buffer ? " in " : "",
				      text->trace->info.buffers.at[start->buffer].name);
	if (cpus.size && !text->is_perf && !would_show_lost_start(text))
		td_warn(text->trace->options.observer,
			"the events of CPU %s begin late, and the text does not tell whether earlier ones were "
			"overwritten; its trace.dat may tell",
			cpus.data);
	return td_buf_check(&cpus);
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
	td_text_machines_free(&text->machines);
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

/* Scan the text that @fd holds, whatever its encoding, and if it is JSON the text within. */
static struct td_error *scan_file(struct td_text_trace *text, int fd)
{
	td_scoped(fd) int decoded = -1, inner = -1;
	TD_TRY(td_decode_to_scratch(fd, &decoded));
	fd = decoded < 0 ? fd : decoded;
	td_scoped(free) char *start = TD_NEED(malloc(TD_HEAD_SIZE));
	size_t size;
	TD_TRY(td_read_at(fd, start, TD_HEAD_SIZE, 0, &size));
	struct td_chars head = { start, start + size };
	td_chars_take(&head, TD_BYTE_ORDER_MARK);
	if (!td_is_chrome_trace(head))
		return td_text_scan(text, fd);
	bool is_cut;
	TD_TRY(td_chrome_trace_copy(fd, &inner, &is_cut));
	TD_TRY(td_text_scan(text, inner));
	text->holes[TD_HOLE_UNREAD] += is_cut;
	return is_cut ? td_damage_note(&text->trace->damage, "the JSON is cut short") : NULL;
}

struct td_error *td_text_trace_open(struct td_trace *trace, int fd)
{
	static const struct td_trace_source_ops ops = { td_text_open_stream, list_placeholders, close_text,
							visit_unread };
	struct td_text_trace *text = TD_NEED(malloc(sizeof(*text)));
	*text = (struct td_text_trace){ .source.ops = &ops,
					.trace = trace,
					.unread.scratch = &text->scratch,
					.doubts.is_outside = true,
					.switched_cpu = TD_UNTOLD };
	td_scratch_init(&text->scratch, td_temporary_folder());
	text->is_embedded = trace->info.source_format;
	trace->source = &text->source;
	trace->catalog.abi = (struct td_abi){ sizeof(uint64_t), TD_HOST_IS_BIG_ENDIAN };

	uint32_t top;
	TD_TRY(td_text_find_buffer(text, td_chars_of(""), &top));
	TD_TRY(scan_file(text, fd));
	if (!text->types.by_id.count)
		return refuse(text);
	if (!text->is_embedded)
		trace->info.source_format = text->is_report ? "trace-cmd report"
					    : text->is_perf ? "perf script"
							    : "ftrace text";
	if (text->is_perf)
		trace->info.recorder = "perf";
	if (text->machines.chosen_host && text->machines.chosen_host->size)
		trace->info.host = text->machines.chosen_host->text;
	apply_header(text);
	TD_TRY(td_text_tell_doubts(text));
	warn_of_what_it_lacks(text);
	TD_TRY(describe(text));
	return find_late_starts(text);
}

/* Whether it has an event's line, or something that announces one. */
static bool recognise(struct td_bytes head)
{
	td_scoped(buf) struct td_buf start = { 0 };
	td_scoped(error) struct td_error *error = td_decode(head.data, head.size, &start);
	if (error)
		return false;
	struct td_chars rest = { start.data, start.data + start.size };
	// A page's events follow megabytes of script.
	if (td_is_chrome_trace(rest) || td_chars_find(rest, "<title>Android System Trace</title>"))
		return true;
	for (; rest.at < rest.end; rest.at += rest.at < rest.end) {
		struct td_chars bytes = td_chars_take_until(&rest, "\r\n");
		struct td_chars line =
			td_unwrap(start.data + (bytes.at - start.data), td_chars_size(bytes)).text;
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
