#include "import/pipeline.h"

#include "base/stages.h"
#include "base/workers.h"
#include "import/job.h"
#include "read/dat/ahead.h"

enum {
	BATCH_EVENTS = 4096, // it fits a core's own cache, and a stage pays only once for fetching its state
	BATCH_BYTES = 256 * 1024,
	SPARE_BATCHES = 4, // under way beside one for each thread, so that one slow turn holds nobody up
	MOST_BATCHES = 10, // the largest stage is more than a tenth of the work, so more would only wait
	// With fewer threads, the merge does not hold the others up, and unpacks into a warmer cache.
	FEWEST_TO_UNPACK_AHEAD = 4,
};

static const struct td_anomaly time_stepped_back = {
	"time_stepped_back",
	"Events that are earlier than one before them on their CPU; they keep their time",
};

struct batch {
	struct td_event events[BATCH_EVENTS];
	size_t count;
	struct td_buf bytes; // of the records
	struct share {
		struct list {
			struct td_event_table *table;
			const struct td_event *first;
		} lists[BATCH_EVENTS];
		size_t count;
	} shares[TD_EVENT_STAGES]; // the events that get a row, by the stage that writes it and then by type
	struct td_buf derived[TD_POSTED_TABLES];
};

struct pipeline {
	struct td_import_job *job;
	unsigned batch_count;
	int64_t loads[TD_EVENT_STAGES]; // the rows that each has been given
	struct batch *batches;
	const struct td_record *pending; // read, but with no room in the last batch
};

static uint8_t least_loaded(const struct pipeline *pipeline)
{
	unsigned best = 0;
	for (unsigned stage = 1; stage < TD_EVENT_STAGES; stage++)
		if (pipeline->loads[stage] < pipeline->loads[best])
			best = stage;
	return (uint8_t)best;
}

static __attribute__((noinline)) struct td_error *start_list(struct pipeline *pipeline, struct batch *batch,
							     struct td_type_tally *tally,
							     const struct td_event *event)
{
	struct td_import_job *job = pipeline->job;
	if (!tally->table) {
		const char *name;
		TD_TRY(td_table_names_get(&job->table_names, tally->type, &name));
		TD_TRY(td_event_table_new(tally->type, name, job->loader, &tally->table));
		tally->stage = least_loaded(pipeline);
	}
	struct share *share = &batch->shares[tally->stage];
	share->lists[share->count++] = (struct list){ tally->table, event };
	return NULL;
}

static void end_lists(struct td_import_job *job, const struct batch *batch)
{
	for (const struct share *share = batch->shares; share < batch->shares + TD_EVENT_STAGES; share++)
		for (size_t i = 0; i < share->count; i++)
			td_take(job->types[share->lists[i].table->type->id].last)->next_of_type = NULL;
}

static struct td_error *select_event(struct pipeline *pipeline, struct batch *batch, struct td_event *event)
{
	struct td_import_job *job = pipeline->job;
	const struct td_event_type *type = event->record.type;
	struct td_type_tally *tally = &job->types[type->id];
	if (td_unlikely(!tally->type)) {
		tally->type = type;
		tally->wanted = td_selector_wants_type(&job->selector, type->system, type->name);
		job->highest_id = td_max(job->highest_id, type->id);
	}
	event->selected = tally->wanted && td_selector_keeps(&job->selector, &event->record);
	if (td_unlikely(!event->selected)) {
		tally->skipped++;
		return NULL;
	}
	if (td_likely(tally->last))
		tally->last->next_of_type = event;
	else
		TD_TRY(start_list(pipeline, batch, tally, event));
	tally->last = event;
	tally->kept++;
	pipeline->loads[tally->stage]++;
	return NULL;
}

static struct td_error *admit(struct pipeline *pipeline, struct batch *batch, struct td_event *event)
{
	struct td_import_job *job = pipeline->job;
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
	return select_event(pipeline, batch, event);
}

static size_t size_of(const struct td_record *record)
{
	return record->type ? record->size : sizeof(struct td_gap);
}

static struct td_error *read_batch(struct pipeline *pipeline, struct batch *batch, bool *is_last)
{
	struct td_import_job *job = pipeline->job;
	for (size_t stage = 0; stage < TD_EVENT_STAGES; stage++)
		batch->shares[stage].count = 0;
	const struct td_record *record = pipeline->pending;
	if (!record)
		TD_TRY(td_trace_merge_next(job->trace, &record));
	size_t room = record ? td_max(size_of(record), (size_t)BATCH_BYTES) : 0;
	if (!td_buf_reserve(&batch->bytes, room + TD_RECORD_PADDING))
		return td_error_nomem();
	uint8_t *copy = (uint8_t *)batch->bytes.data, *end = copy + room;
	struct td_event *event = batch->events;
	for (; record && event < batch->events + BATCH_EVENTS; event++) {
		size_t size = size_of(record);
		if (td_unlikely((ptrdiff_t)size > end - copy))
			break;
		td_claim_ahead(copy);
		td_claim_ahead(event);
		td_copy_short(copy, record->data, size);
		// Wide loads of what was just stored piecemeal would stall.
		event->record =
			(struct td_record){ record->ts,	 record->type, copy,	       record->size,
					    record->pid, record->cpu,  record->buffer, record->chain };
		copy += (size + 7) / 8 * 8; // keeps gaps aligned
		TD_TRY(admit(pipeline, batch, event));
		TD_TRY(td_trace_merge_next(job->trace, &record));
	}
	pipeline->pending = record;
	*is_last = !record;
	batch->count = event - batch->events;
	end_lists(job, batch);
	uint64_t done, total;
	td_trace_merge_progress(job->trace, &done, &total);
	return td_progress(&job->options->observer, done, total);
}

static struct td_error *track_batch(struct td_tracking *tracking, struct batch *batch)
{
	TD_TRY(td_tracking_run(tracking, batch->events, batch->count));
	for (enum td_posted_table table = 0; table < TD_POSTED_TABLES; table++)
		td_tracking_collect(tracking, table, &batch->derived[table]);
	return NULL;
}

static struct td_error *write_share(struct td_import_job *job, const struct share *share)
{
	for (const struct list *list = share->lists; list < share->lists + share->count; list++)
		TD_TRY(td_event_table_append(list->table, list->first, job->trace, &job->stats));
	return NULL;
}

static struct td_error *run_stage(void *context, unsigned stage, uint64_t item, bool *is_last)
{
	struct pipeline *pipeline = context;
	struct td_import_job *job = pipeline->job;
	struct batch *batch = &pipeline->batches[item % pipeline->batch_count];
	if (stage == TD_STAGE_UNPACK)
		return td_dat_unpack_ahead(job->trace);
	if (stage == TD_STAGE_READ)
		return read_batch(pipeline, batch, is_last);
	if (stage == TD_STAGE_TRACK)
		return track_batch(job->tracking, batch);
	if (stage >= TD_STAGE_EVENT_ROWS)
		return write_share(job, &batch->shares[stage - TD_STAGE_EVENT_ROWS]);
	enum td_posted_table table = stage - TD_STAGE_DERIVED_ROWS;
	return td_tracking_write(job->tracking, table, &batch->derived[table]);
}

struct td_error *td_import_events(struct td_import_job *job, unsigned jobs)
{
	unsigned batch_count = jobs > 1 ? td_min(jobs + SPARE_BATCHES, (unsigned)MOST_BATCHES) : 1;
	td_scoped(free) struct pipeline *pipeline = td_alloc_apart(sizeof(*pipeline));
	td_scoped(free) struct batch *batches = calloc(batch_count, sizeof(*batches));
	if (!pipeline || !batches)
		return td_error_nomem();
	pipeline->job = job;
	pipeline->batches = batches;
	pipeline->batch_count = batch_count;
	if (jobs >= FEWEST_TO_UNPACK_AHEAD)
		TD_TRY(td_dat_start_ahead(job->trace));
	const struct td_stages stages = { TD_IMPORT_STAGES, batch_count, UINT64_MAX, .run = run_stage,
					  .context = pipeline };
	struct td_error *error = td_stages_run(&stages, jobs);
	for (struct batch *batch = batches; batch < batches + batch_count; batch++) {
		td_buf_free(&batch->bytes);
		for (size_t table = 0; table < TD_POSTED_TABLES; table++)
			td_buf_free(&batch->derived[table]);
	}
	return error;
}
