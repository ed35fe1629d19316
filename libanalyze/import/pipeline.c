/* Batches of events through the stages of an import: read, track, then one or more that write rows. */
#include "base/stages.h"
#include "import/job.h"

enum {
	BATCH_EVENTS = 4096,
	BATCHES = 8, // under way at once, so that one slow turn of a stage holds nobody up
	BATCH_BYTES = 256 * 1024,
	MAX_WRITE_STAGES = 4, // each has the tables whose event id falls to it
	STAGE_READ = 0,
	STAGE_TRACK,
	STAGE_WRITE,
};

static const struct td_anomaly time_stepped_back = {
	"time_stepped_back",
	"Events that are earlier than one before them on their CPU; they keep their time",
};

struct batch {
	struct td_event events[BATCH_EVENTS];
	struct td_event_table *tables[BATCH_EVENTS]; // NULL for an event that gets no row
	size_t count;
	struct td_buf bytes; // of the records
};

struct pipeline {
	struct td_import_job *job;
	unsigned write_stages, batch_count;
	struct batch *batches;
	const struct td_record *pending; // read, but with no room in the last batch
};

static struct td_error *select_event(struct td_import_job *job, struct td_event *event,
				     struct td_event_table **table)
{
	const struct td_event_type *type = event->record.type;
	struct td_type_tally *tally = &job->types[type->id];
	if (td_unlikely(!tally->type)) {
		tally->type = type;
		tally->wanted = td_selector_wants_type(&job->selector, type->system, type->name);
		job->highest_id = td_max(job->highest_id, type->id);
	}
	event->selected = tally->wanted && td_selector_keeps(&job->selector, &event->record);
	if (!event->selected) {
		tally->skipped++;
		return NULL;
	}
	if (td_unlikely(!tally->kept++)) {
		const char *name;
		TD_TRY(td_table_names_get(&job->table_names, type, &name));
		TD_TRY(td_event_table_new(type, name, job->loader, &tally->table));
	}
	*table = tally->table;
	return NULL;
}

static struct td_error *admit(struct td_import_job *job, struct td_event *event,
			      struct td_event_table **table)
{
	*table = NULL;
	const struct td_record *record = &event->record;
	if (td_unlikely(!record->type))
		return td_vec_push(&job->gaps, (struct td_cpu_gap){ record->buffer, record->cpu,
								    *(const struct td_gap *)record->data });
	event->eid = ++job->events;
	struct td_cpu_tally *cpu = td_job_cpu(job, record->buffer, record->cpu);
	if (td_unlikely(!cpu->events++))
		cpu->first_ts = cpu->last_ts = record->ts;
	if (td_likely(record->ts >= cpu->last_ts)) {
		cpu->last_ts = record->ts;
	} else {
		cpu->first_ts = td_min(cpu->first_ts, record->ts);
		td_stats_add(&job->stats, &time_stepped_back, 1);
	}
	return select_event(job, event, table);
}

static struct td_error *read_batch(struct pipeline *pipeline, struct batch *batch, bool *is_last)
{
	struct td_import_job *job = pipeline->job;
	const struct td_record *record = td_take(pipeline->pending);
	size_t used = 0, count = 0;
	for (; count < BATCH_EVENTS; count++, record = NULL) {
		if (!record)
			TD_TRY(td_trace_merge_next(job->trace, &record));
		if (!record) {
			*is_last = true;
			break;
		}
		size_t size = record->type ? record->size : sizeof(struct td_gap);
		if (used && used + size > BATCH_BYTES) {
			pipeline->pending = record;
			break;
		}
		if (!used &&
		    !td_buf_reserve(&batch->bytes, td_max(size, (size_t)BATCH_BYTES) + TD_RECORD_PADDING))
			return td_error_nomem();
		struct td_event *event = &batch->events[count];
		*event = (struct td_event){ *record };
		td_copy_short(batch->bytes.data + used, record->data, size);
		event->record.data = (const uint8_t *)batch->bytes.data + used;
		used += (size + 8) / 8 * 8; // keeps gaps aligned, and is never 0
		TD_TRY(admit(job, event, &batch->tables[count]));
	}
	batch->count = count;
	uint64_t done, total;
	td_trace_merge_progress(job->trace, &done, &total);
	return td_progress(&job->options->observer, done, total);
}

static struct td_error *write_batch(const struct pipeline *pipeline, const struct batch *batch,
				    unsigned share)
{
	// The job is read once: another core writes beside these members for every event.
	const struct td_trace *trace = pipeline->job->trace;
	struct td_stats *stats = &pipeline->job->stats;
	unsigned mask = pipeline->write_stages - 1;
	for (size_t i = 0; i < batch->count; i++)
		if (batch->tables[i] && (!mask || (batch->events[i].record.type->id & mask) == share))
			TD_TRY(td_event_table_append(batch->tables[i], &batch->events[i], trace, stats));
	return NULL;
}

static struct td_error *run_stage(void *context, unsigned stage, uint64_t item, bool *is_last)
{
	struct pipeline *pipeline = context;
	struct batch *batch = &pipeline->batches[item % pipeline->batch_count];
	if (stage == STAGE_READ)
		return read_batch(pipeline, batch, is_last);
	if (stage == STAGE_TRACK)
		return td_tracking_run(pipeline->job->tracking, batch->events, batch->count);
	return write_batch(pipeline, batch, stage - STAGE_WRITE);
}

struct td_error *td_import_events(struct td_import_job *job, unsigned jobs)
{
	struct pipeline pipeline = {
		.job = job,
		.write_stages = jobs > MAX_WRITE_STAGES ? MAX_WRITE_STAGES
				: jobs > 2		? 2
							: 1,
		.batch_count = jobs > 1 ? BATCHES : 1,
	};
	td_scoped(free) struct batch *batches = pipeline.batches =
		calloc(pipeline.batch_count, sizeof(*batches));
	if (!batches)
		return td_error_nomem();
	const struct td_stages stages = { STAGE_WRITE + pipeline.write_stages, pipeline.batch_count,
					  UINT64_MAX, .run = run_stage, .context = &pipeline };
	struct td_error *error = td_stages_run(&stages, jobs);
	for (unsigned i = 0; i < pipeline.batch_count; i++)
		td_buf_free(&batches[i].bytes);
	return error;
}
