/* What each record tells in the first pass. Samples and switches are only filed, for the streams. */
#include "base/times.h"
#include "format/limits.h"
#include "read/dat/clock.h"
#include "read/perf/perf.h"
#include "symbol/elf/build_id.h"

static const struct td_anomaly unknown_record = {
	"perf_unknown_records",
	"Records of perf.data of a kind that is newer than this release; they were skipped",
};
static const struct td_anomaly throttled = {
	"perf_throttled",
	"Times that the kernel paused an event for sampling too often; each is a gap",
};
static const struct td_anomaly sampled_tracepoint = {
	"perf_sampled_tracepoint",
	"Times that perf skipped hits of a tracepoint, to keep to a frequency or a period; each is a gap",
};

static struct td_error *misfit(void)
{
	return td_error_new(TD_E_CORRUPT, "some records do not fit their events");
}

static struct td_error *note_thread(struct td_perf *perf, const struct td_perf_sample *sample)
{
	struct td_perf_thread *thread =
		TD_NEED(td_arena_item(&perf->trace->arena, &perf->threads, sample->pid, sizeof(*thread)));
	thread->tgid = sample->tgid;
	if (sample->raw.size >= TD_PERF_COMMON_PID + 4 && td_perf_is_tracepoint(sample->event)) {
		thread->global_pid = (int32_t)td_perf_load(perf, sample->raw.data + TD_PERF_COMMON_PID, 4);
		perf->in_namespace |= thread->global_pid && thread->global_pid != sample->pid;
	}
	return NULL;
}

static inline struct td_error *file_event(struct td_perf *perf, const struct td_perf_record *record,
					  const struct td_perf_sample *sample, uint64_t offset)
{
	size_t cpu = sample->cpu == TD_UNKNOWN ? 0 : sample->cpu;
	if (td_unlikely(cpu >= perf->cpus.count))
		TD_TRY(cpu < TD_MAX_CPUS ? td_perf_count_cpus(perf, cpu + 1) : misfit());
	if (td_likely(sample->ts != TD_UNKNOWN))
		perf->now = sample->ts;
	if (sample->pid >= 0)
		TD_TRY(note_thread(perf, sample));
	return td_perf_add_to_run(perf, cpu, record, offset, sample->ts != TD_UNKNOWN);
}

/** The record comes when there is room again, and its time may be later than the next sample's. */
static struct td_error *take_loss(struct td_perf *perf, const struct td_perf_sample *sample, int64_t lost)
{
	if (!sample->ts) { // perf's own total for an event, which it adds at the end
		struct td_perf_cpu *cpu =
			sample->id && sample->id->cpu != TD_UNKNOWN ? &perf->cpus.at[sample->id->cpu] : NULL;
		if (cpu)
			cpu->lost_by_totals = td_time_add(cpu->lost_by_totals, td_max(lost, 0));
		return NULL;
	}
	if (sample->cpu == TD_UNKNOWN)
		return td_perf_add_gap(perf, TD_UNKNOWN, perf->now, TD_GAP_DROPPED, lost);
	TD_TRY(sample->cpu < TD_MAX_CPUS ? td_perf_count_cpus(perf, sample->cpu + 1) : misfit());
	struct td_perf_cpu *cpu = &perf->cpus.at[sample->cpu];
	cpu->lost = td_time_add(cpu->lost, td_max(lost, 0));
	return td_perf_add_gap(perf, sample->cpu, cpu->last_ts, TD_GAP_DROPPED, lost);
}

/** With a fixed period and PERF_SAMPLE_PERIOD, the kernel records every hit, and the period is its weight. */
static inline bool follows_skipped_hits(const struct td_perf_sample *sample)
{
	const struct td_perf_event *event = sample->event;
	return sample->period > 1 && (event->has_frequency || !(event->sample_type & PERF_SAMPLE_PERIOD)) &&
	       td_perf_is_tracepoint(event);
}

/** At its end, perf record --off-cpu adds a total for each stack, as a sample with a made-up time and CPU. */
static struct td_error *skip_untimely(struct td_perf *perf, int64_t ts)
{
	if ((uint64_t)ts < TD_PERF_OFF_CPU_TIME)
		return td_error_new(TD_E_CORRUPT, "some samples have impossible times");
	perf->has_off_cpu_totals = true;
	perf->last_cpu = TD_UNKNOWN; // so that no run spans it
	return NULL;
}

static struct td_error *take_sample(struct td_perf *perf, const struct td_perf_record *record,
				    uint64_t offset)
{
	struct td_perf_sample sample;
	if (td_unlikely(!td_perf_read_sample(perf, record, &sample)))
		return misfit();
	if (td_unlikely((uint64_t)sample.ts > TD_TIME_LIMIT) && sample.ts != TD_UNKNOWN)
		return skip_untimely(perf, sample.ts);
	if (td_unlikely(follows_skipped_hits(&sample))) {
		sample.event->skips = true;
		td_stats_add(perf->trace->options.stats, &sampled_tracepoint, 1);
		TD_TRY(take_loss(perf, &sample, TD_UNKNOWN));
	}
	TD_TRY(file_event(perf, record, &sample, offset));
	if (td_unlikely(perf->lacks_formats))
		td_perf_check_shape(perf, &sample);
	sample.event->occurs = true;
	sample.event->lacks_cpu |= sample.cpu == TD_UNKNOWN || !(sample.event->sample_type & PERF_SAMPLE_CPU);
	perf->has_cpu_numbers |= sample.cpu != TD_UNKNOWN;
	return NULL;
}

static inline bool is_noted(const struct td_perf *perf, const struct td_perf_usual_sample *sample,
			    const struct td_perf_usual_sample *last)
{
	if (last && last->pid == sample->pid && last->tgid == sample->tgid &&
	    last->common_pid == sample->common_pid)
		return true;
	const struct td_perf_thread *thread = td_map_get(&perf->threads, sample->pid);
	return thread && thread->tgid == sample->tgid && thread->global_pid == sample->common_pid;
}

size_t td_perf_take_usual_samples(struct td_perf *perf, struct td_bytes bytes, uint64_t offset)
{
	size_t taken = 0,
	       room = perf->lacks_formats || !perf->has_cpu_numbers ? 0 : td_perf_room_in_run(perf, offset);
	int64_t now = perf->now;
	for (const struct td_perf_usual_sample *last = NULL; taken < room;) {
		const struct td_perf_usual_sample *sample = (const void *)(bytes.data + taken);
		const struct td_perf_event *event = td_perf_usual_event(perf, sample, bytes.size - taken);
		if (!event || !event->occurs || sample->cpu != perf->last_cpu || sample->ts < now ||
		    (uint64_t)sample->ts > TD_TIME_LIMIT || !is_noted(perf, sample, last))
			break;
		last = sample;
		now = sample->ts;
		taken += sample->size;
	}
	if (!taken)
		return 0;
	perf->now = now;
	perf->order += taken;
	td_perf_lengthen_run(perf, offset + taken);
	return taken;
}

static struct td_error *read_mapping(struct td_perf *perf, struct td_cursor *body, struct td_perf_note *note)
{
	note->start = td_cursor_number(body, 8);
	note->size = td_cursor_number(body, 8);
	note->file_offset = td_cursor_number(body, 8);
	if (note->type != PERF_RECORD_MMAP2)
		return NULL;
	struct td_bytes identity = td_cursor_take(body, 4 + TD_BUILD_ID_SIZE);
	td_cursor_skip(body, 8);
	if (!(note->misc & TD_PERF_MISC_MMAP_BUILD_ID) || !identity.size || !identity.data[0])
		return NULL;
	struct td_build_id_text id = td_build_id_text(identity.data + 4, identity.data[0]);
	return td_perf_keep_text(perf, id.text, sizeof(id.text), &note->build_id);
}

static struct td_error *take_note(struct td_perf *perf, const struct td_perf_record *record,
				  struct td_cursor *body, int64_t ts)
{
	if (perf->notes.count == TD_PERF_MAX_NOTES)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d records of tasks and mappings",
				    TD_PERF_MAX_NOTES);
	if (!perf->is_timed && perf->run_count)
		perf->now++;
	struct td_perf_note note = { ts == TD_UNKNOWN ? perf->now : ts, record->type, perf->notes.count,
				     .misc = record->misc };
	note.tgid = (int32_t)td_cursor_number(body, 4);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		note.parent_tgid = (int32_t)td_cursor_number(body, 4);
		note.pid = (int32_t)td_cursor_number(body, 4);
		note.parent_pid = (int32_t)td_cursor_number(body, 4);
	} else {
		note.pid = (int32_t)td_cursor_number(body, 4);
		if (record->type != PERF_RECORD_COMM)
			TD_TRY(read_mapping(perf, body, &note));
		struct td_bytes text = td_cursor_take(body, td_cursor_left(body));
		TD_TRY(td_perf_keep_text(perf, text.data, text.size, &note.text));
	}
	return td_cursor_check(body) ?: td_vec_push(&perf->notes, note);
}

static struct td_error *take_kernel_record(struct td_perf *perf, const struct td_perf_record *record,
					   uint64_t offset)
{
	struct td_perf_sample sample;
	struct td_bytes bytes;
	if (!td_perf_read_sample_id(perf, record, &sample, &bytes))
		return misfit();
	td_scoped(cursor) struct td_cursor body = td_cursor_in_memory(bytes, perf->big_endian, "a record");
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return take_note(perf, record, &body, sample.ts);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		perf->has_switches = true;
		perf->has_cpu_switches |= record->type == PERF_RECORD_SWITCH_CPU_WIDE;
		perf->switches_lack_cpu |= sample.cpu == TD_UNKNOWN;
		perf->has_cpu_numbers |= sample.cpu != TD_UNKNOWN;
		return file_event(perf, record, &sample, offset);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES: {
		td_cursor_skip(&body, record->type == PERF_RECORD_LOST ? 8 : 0);
		int64_t lost = (int64_t)td_cursor_number(&body, 8);
		TD_TRY(td_cursor_check(&body));
		if (!lost || record->misc & TD_PERF_MISC_FILTERED)
			return NULL;
		return take_loss(perf, &sample, lost < 0 ? TD_UNKNOWN : lost);
	}
	case PERF_RECORD_THROTTLE:
		td_stats_add(perf->trace->options.stats, &throttled, 1);
		return take_loss(perf, &sample, TD_UNKNOWN);
	case TD_PERF_DEFERRED_CHAIN:
		return td_perf_defer_chain(perf, &body);
	default:
		return NULL;
	}
}

struct td_error *td_perf_take_record(struct td_perf *perf, const struct td_perf_record *record,
				     uint64_t offset)
{
	if (td_likely(record->type == PERF_RECORD_SAMPLE))
		return take_sample(perf, record, offset);
	if (record->type < TD_PERF_KERNEL_TYPES)
		return take_kernel_record(perf, record, offset);
	if (record->type >= TD_PERF_ATTR && record->type < TD_PERF_TOOL_TYPES)
		return td_perf_take_tool_record(perf, record);
	td_stats_add(perf->trace->options.stats, &unknown_record, 1);
	return NULL;
}
