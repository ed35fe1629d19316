/*
 * Each worker takes a batch of events through every stage: read, track, then one or more that write rows.
 * A stage admits batches strictly in order, so the result is that of one thread, while workers overlap in
 * different stages and a batch stays in its core's cache.
 */
#include "base/workers.h"
#include "import/job.h"

#include <pthread.h>

enum {
	BATCH_EVENTS = 4096,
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
	size_t count;
	struct td_buf bytes; // of the records
};

struct pipeline {
	struct td_import_job *job;
	unsigned write_stages;
	const struct td_record *pending; // read, but with no room in the last batch
	bool exhausted;
	_Atomic uint64_t next_ticket;
	_Atomic uint64_t turns[STAGE_WRITE + MAX_WRITE_STAGES]; // the ticket that each stage admits
	_Atomic bool failed;
	pthread_mutex_t lock;
	pthread_cond_t changed;
};

static struct td_error *select_event(struct td_import_job *job, struct td_event *event)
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
	if (td_likely(tally->kept++))
		return NULL;
	const char *name;
	TD_TRY(td_table_names_get(&job->table_names, type, &name));
	return td_event_table_new(type, name, job->loader, &tally->table);
}

static struct td_error *admit(struct td_import_job *job, struct td_event *event)
{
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
	return select_event(job, event);
}

static struct td_error *read_batch(struct pipeline *pipeline, struct batch *batch)
{
	struct td_import_job *job = pipeline->job;
	size_t used = 0;
	for (batch->count = 0; batch->count < BATCH_EVENTS && !pipeline->exhausted;) {
		const struct td_record *record = td_take(pipeline->pending);
		if (!record)
			TD_TRY(td_trace_merge_next(job->trace, &record));
		if (!record) {
			pipeline->exhausted = true;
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
		struct td_event *event = &batch->events[batch->count++];
		*event = (struct td_event){ *record };
		td_copy_short(batch->bytes.data + used, record->data, size);
		event->record.data = (const uint8_t *)batch->bytes.data + used;
		used += (size + 8) / 8 * 8; // keeps gaps aligned, and is never 0
		TD_TRY(admit(job, event));
	}
	uint64_t done, total;
	td_trace_merge_progress(job->trace, &done, &total);
	return td_progress(&job->options->observer, done, total);
}

static struct td_error *write_batch(const struct pipeline *pipeline, const struct batch *batch,
				    unsigned share)
{
	struct td_import_job *job = pipeline->job;
	unsigned mask = pipeline->write_stages - 1;
	for (const struct td_event *event = batch->events; event < batch->events + batch->count; event++)
		if (event->selected && (event->record.type->id & mask) == share)
			TD_TRY(td_event_table_append(job->types[event->record.type->id].table, event,
						     job->trace, &job->stats));
	return NULL;
}

static struct td_error *run_stage(struct pipeline *pipeline, struct batch *batch, unsigned stage)
{
	if (stage == STAGE_READ)
		return read_batch(pipeline, batch);
	if (stage == STAGE_TRACK)
		return td_tracking_run(pipeline->job->tracking, batch->events, batch->count);
	return write_batch(pipeline, batch, stage - STAGE_WRITE);
}

/* False if another worker has failed. */
static bool await_turn(struct pipeline *pipeline, unsigned stage, uint64_t ticket)
{
	pthread_mutex_lock(&pipeline->lock);
	while (pipeline->turns[stage] != ticket && !pipeline->failed)
		pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	bool go_on = !pipeline->failed;
	pthread_mutex_unlock(&pipeline->lock);
	return go_on;
}

static void end_turn(struct pipeline *pipeline, unsigned stage, bool failed)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->turns[stage]++;
	if (failed)
		pipeline->failed = true;
	pthread_mutex_unlock(&pipeline->lock);
	pthread_cond_broadcast(&pipeline->changed);
}

static struct td_error *carry_batches(struct pipeline *pipeline, struct batch *batch)
{
	do {
		uint64_t ticket = pipeline->next_ticket++;
		for (unsigned stage = 0; stage < STAGE_WRITE + pipeline->write_stages; stage++) {
			if (!await_turn(pipeline, stage, ticket))
				return NULL;
			struct td_error *error = run_stage(pipeline, batch, stage);
			end_turn(pipeline, stage, error);
			TD_TRY(error);
		}
	} while (batch->count);
	return NULL;
}

static struct td_error *work(void *pipeline)
{
	td_scoped(free) struct batch *batch = calloc(1, sizeof(*batch));
	if (!batch)
		return td_error_nomem();
	struct td_error *error = carry_batches(pipeline, batch);
	td_buf_free(&batch->bytes);
	return error;
}

struct td_error *td_import_events(struct td_import_job *job, unsigned jobs)
{
	struct pipeline pipeline = {
		.job = job,
		.write_stages = jobs > MAX_WRITE_STAGES ? MAX_WRITE_STAGES
				: jobs > 2		? 2
							: 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	return td_workers_run(td_min(jobs, STAGE_WRITE + pipeline.write_stages), work, &pipeline);
}
