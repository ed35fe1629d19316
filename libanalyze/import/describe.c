#include "base/text.h"
#include "base/times.h"
#include "import/job.h"
#include "read/task_log.h"

struct describer {
	struct td_import_job *job;
	struct td_import_summary *summary;
	struct td_sink *sink; // of the table being written
	struct td_arena texts;
	int64_t first_ts, last_ts, complete_from_ts;
	bool out_of_memory;
};

static struct td_value stored(struct describer *describer, const char *raw)
{
	struct td_value value = td_null();
	td_scoped(error) struct td_error *error = td_text_value(&describer->texts, raw, &value);
	describer->out_of_memory |= error != NULL;
	return value;
}

static struct td_error *write_types(struct describer *describer)
{
	struct td_import_job *job = describer->job;
	for (unsigned id = 0; id <= job->highest_id; id++) {
		const struct td_type_tally *tally = &job->types[id];
		describer->summary->events += tally->kept;
		describer->summary->skipped += tally->skipped;
		if (!tally->table)
			continue;
		TD_TRY(td_sink_append(describer->sink,
				      TD_ROW(td_integer(id), stored(describer, tally->type->system),
					     stored(describer, tally->type->name),
					     td_text(tally->table->name), td_integer(tally->kept),
					     stored(describer, tally->type->format),
					     td_integer(tally->skipped))));
		TD_TRY(td_event_table_describe(tally->table, job->loader));
	}
	return NULL;
}

static struct td_error *write_unused_types(struct describer *describer)
{
	td_vec_each(type, &describer->job->info->types) {
		const struct td_type_tally *tally = &describer->job->types[type->id];
		if (!tally->table)
			TD_TRY(td_sink_append(describer->sink,
					      TD_ROW(td_integer(type->id), stored(describer, type->system),
						     stored(describer, type->name),
						     td_integer(tally->skipped))));
	}
	return NULL;
}

static struct td_error *write_printk(struct describer *describer)
{
	td_vec_each(format, &describer->job->info->printk)
		TD_TRY(td_sink_append(describer->sink,
				      TD_ROW(td_integer(format->addr), stored(describer, format->text))));
	return NULL;
}

static struct td_error *write_options(struct describer *describer)
{
	int64_t position = 0;
	td_vec_each(option, &describer->job->info->options) {
		TD_TRY(td_sink_append(describer->sink,
				      TD_ROW(td_integer(position), td_integer(option->id),
					     td_blob(option->data.data, option->data.size))));
		position++;
	}
	return NULL;
}

static struct td_error *write_unread_line(void *sink, uint64_t number, struct td_bytes line)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_text_store(&text, line.data, line.size);
	TD_TRY(td_buf_check(&text));
	return td_sink_append(
		sink, TD_ROW(td_integer((int64_t)number), td_sized_text(td_buf_text(&text), text.size)));
}

static struct td_error *write_unread_lines(struct describer *describer)
{
	return td_trace_unread_lines(describer->job->trace, write_unread_line, describer->sink);
}

static struct td_error *write_buffers(struct describer *describer)
{
	const struct td_import_job *job = describer->job;
	for (unsigned id = 0; id < job->info->buffers.count; id++) {
		const struct td_buffer_info *buffer = &job->info->buffers.at[id];
		TD_TRY(td_sink_append(describer->sink,
				      TD_ROW(td_integer(id), stored(describer, buffer->name),
					     stored(describer, buffer->clock),
					     td_integer(td_tracking_clock_id(job->tracking, id)),
					     td_text(buffer->ticks ? "ticks" : "ns"),
					     td_integer(buffer->resolution))));
	}
	return NULL;
}

static void widen_extent(struct describer *describer, const struct td_cpu_tally *tally, bool ticks)
{
	if (describer->first_ts == TD_UNKNOWN)
		describer->summary->ticks = ticks;
	else if (describer->summary->ticks != ticks)
		return;
	if (describer->first_ts == TD_UNKNOWN || tally->first_ts < describer->first_ts)
		describer->first_ts = tally->first_ts;
	describer->last_ts = td_max(describer->last_ts, tally->last_ts);
}

static struct td_error *write_cpus(struct describer *describer)
{
	const struct td_trace_info *info = describer->job->info;
	for (unsigned id = 0; id < info->buffers.count; id++) {
		for (unsigned cpu = 0; cpu < info->cpu_count; cpu++) {
			const struct td_cpu_tally *tally = td_job_cpu(describer->job, id, cpu);
			const struct td_cpu_counts *counts = &info->buffers.at[id].cpus[cpu];
			if (tally->events)
				widen_extent(describer, tally, info->buffers.at[id].ticks);
			TD_TRY(td_sink_append(describer->sink,
					      TD_ROW(td_integer(id), td_integer(cpu),
						     tally->events ? td_integer(tally->first_ts) : td_null(),
						     tally->events ? td_integer(tally->last_ts) : td_null(),
						     td_integer(tally->events),
						     td_integer_if_known(counts->overrun),
						     td_integer_if_known(counts->dropped))));
		}
	}
	return NULL;
}

/* A CPU's only uncounted gap takes the rest of the kernel's overrun. Damage may hide others. */
static struct td_error *complete_gap_counts(struct td_import_job *job)
{
	struct cpu_gaps {
		int64_t counted_events, uncounted;
	};
	td_scoped(free) struct cpu_gaps *cpus =
		TD_NEED(calloc(job->info->buffers.count * job->info->cpu_count + 1, sizeof(*cpus)));
	td_vec_each(each, &job->gaps) {
		struct cpu_gaps *cpu = &cpus[each->buffer * job->info->cpu_count + each->cpu];
		if (each->gap.count == TD_UNKNOWN || each->gap.kind == TD_GAP_DAMAGED)
			cpu->uncounted++;
		else
			cpu->counted_events = td_time_add(cpu->counted_events, each->gap.count);
	}
	td_vec_each(each, &job->gaps) {
		const struct cpu_gaps *cpu = &cpus[each->buffer * job->info->cpu_count + each->cpu];
		int64_t overrun = job->info->buffers.at[each->buffer].cpus[each->cpu].overrun;
		if (each->gap.count == TD_UNKNOWN && each->gap.kind != TD_GAP_DAMAGED &&
		    cpu->uncounted == 1 && overrun > cpu->counted_events)
			each->gap.count = td_time_sub(overrun, cpu->counted_events);
	}
	return NULL;
}

static struct td_error *write_gaps(struct describer *describer)
{
	static const char *const kinds[] = {
		[TD_GAP_DROPPED] = "dropped",
		[TD_GAP_OVERWRITTEN] = "overwritten",
		[TD_GAP_DAMAGED] = "damaged",
	};
	struct td_import_summary *summary = describer->summary;
	TD_TRY(complete_gap_counts(describer->job));
	td_vec_each(each, &describer->job->gaps) {
		const struct td_gap *gap = &each->gap;
		summary->gaps++;
		summary->uncounted_gaps += gap->count == TD_UNKNOWN;
		summary->lost = td_time_add(summary->lost, td_max(gap->count, 0));
		if (gap->kind == TD_GAP_OVERWRITTEN)
			describer->complete_from_ts = td_max(describer->complete_from_ts, gap->end_ts);
		TD_TRY(td_sink_append(describer->sink,
				      TD_ROW(td_integer(each->buffer), td_integer(each->cpu),
					     td_text(kinds[gap->kind]), td_integer_if_known(gap->start_ts),
					     td_integer_if_known(gap->end_ts),
					     td_integer_if_known(gap->count))));
	}
	return NULL;
}

/* What --from and --to leave of the trace's extent. */
static void narrow_extent(struct describer *describer)
{
	if (describer->first_ts == TD_UNKNOWN)
		return;
	describer->first_ts = td_max(describer->first_ts, describer->job->selector.from);
	describer->last_ts = td_min(describer->last_ts, describer->job->selector.to);
	if (describer->first_ts > describer->last_ts)
		describer->first_ts = describer->last_ts = TD_UNKNOWN;
	else
		describer->summary->duration = td_time_sub(describer->last_ts, describer->first_ts);
	describer->complete_from_ts = td_max(describer->complete_from_ts, describer->first_ts);
}

static struct td_error *write_facts(struct describer *describer)
{
	const struct td_import_job *job = describer->job;
	const struct td_trace_info *info = job->info;
	static const char *const scopes[] = {
		[TD_SCOPE_MACHINE] = "machine",
		[TD_SCOPE_CPUS] = "cpus",
		[TD_SCOPE_TASKS] = "tasks",
	};
	narrow_extent(describer);
	if (info->tasks)
		TD_TRY(td_sink_append(describer->sink,
				      TD_ROW(td_text("scope"), td_text(scopes[info->tasks->scope]))));
	const struct {
		const char *key;
		struct td_value value;
	} facts[] = {
		{ "source_format", td_text(info->source_format) },
		{ "compression", stored(describer, info->compression) },
		{ "recorder", stored(describer, info->recorder) },
		{ "host", stored(describer, info->host) },
		{ "kernel", stored(describer, info->kernel) },
		{ "architecture", stored(describer, info->architecture) },
		{ "cpus", td_integer(info->cpu_count) },
		{ "long_size", info->long_size ? td_integer(info->long_size) : td_null() },
		{ "byte_order", info->page_size ? td_text(info->big_endian ? "big" : "little") : td_null() },
		{ "page_size", info->page_size ? td_integer(info->page_size) : td_null() },
		{ "ts_offset", td_integer(info->buffers.at[0].ts_offset) },
		{ "events", td_integer(describer->summary->events) },
		{ "first_ts", td_integer_if_known(describer->first_ts) },
		{ "last_ts", td_integer_if_known(describer->last_ts) },
		{ "complete_from_ts", td_integer_if_known(describer->complete_from_ts) },
		{ "selection", stored(describer, job->selector.words.data) },
		{ "selection_cpus", stored(describer, job->options->cpus) },
		{ "clock_hz", stored(describer, job->options->clock_hz) },
		{ "machine", stored(describer, job->options->machine) },
	};
	for (size_t i = 0; i < td_countof(facts); i++)
		TD_TRY(td_sink_append(describer->sink, TD_ROW(td_text(facts[i].key), facts[i].value)));
	return NULL;
}

static struct td_error *write_stats(struct describer *describer)
{
	const struct td_stats *stats = &describer->job->stats;
	for (size_t i = 0; i < TD_STATS_MAX && stats->entries[i].anomaly; i++) {
		const struct td_anomaly *anomaly = stats->entries[i].anomaly;
		TD_TRY(td_sink_append(describer->sink,
				      TD_ROW(td_text(anomaly->name), td_integer(stats->entries[i].count),
					     td_text(anomaly->description))));
	}
	return NULL;
}

struct td_error *td_import_describe(struct td_import_job *job, struct td_import_summary *summary)
{
	static const struct {
		const char *table;
		struct td_error *(*write)(struct describer *describer);
	} steps[] = {
		{ "event_type", write_types },
		{ "td_unused_type", write_unused_types },
		{ "td_printk", write_printk },
		{ "td_option", write_options },
		{ "buffer", write_buffers },
		{ "cpu_stat", write_cpus },
		{ "lost", write_gaps },
		{ "stats", write_stats },
		{ "td_unread_line", write_unread_lines },
		{ "meta", write_facts }, // last: it gives what the others summed
	};
	struct describer describer = {
		job, summary, .first_ts = TD_UNKNOWN, .last_ts = TD_UNKNOWN, .complete_from_ts = TD_UNKNOWN,
	};
	struct td_error *error = NULL;
	for (size_t i = 0; i < td_countof(steps) && !error; i++) {
		error = td_loader_sink(job->loader, steps[i].table, &describer.sink);
		if (!error)
			error = steps[i].write(&describer);
	}
	td_arena_free(&describer.texts);
	return !error && describer.out_of_memory ? td_error_nomem() : error;
}
