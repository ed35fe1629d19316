/* The dispatcher: gives each event its thread, and hands it to the trackers that subscribed to its type. */
#include "base/workers.h"
#include "model/database/quick_sink.h"
#include "track/core/core.h"

static size_t aligned(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static struct td_error *add_tracker(struct td_tracking *tracking, const struct td_tracker_class *class,
				    size_t *thread_size)
{
	const struct td_tracking_options *options = &tracking->options;
	struct td_tracker *state = td_arena_alloc(&tracking->arena, class->size);
	size_t cpu_size = aligned(class->cpu_size);
	char *cpu_slots = td_arena_alloc(&tracking->arena, cpu_size * tracking->info->cpu_count + 1);
	if (!state || !cpu_slots)
		return td_error_nomem();
	*state = (struct td_tracker){
		.tracking = tracking,
		.options = options,
		.info = tracking->info,
		.thread_offset = *thread_size,
		.cpu_slots = cpu_slots,
		.cpu_size = cpu_size,
		.keeps_all = options->from == INT64_MIN && options->to == INT64_MAX && !options->cpus->count,
	};
	*thread_size += aligned(class->thread_size);
	struct td_running_tracker running = { class, state };
	if (class->find_current)
		tracking->finder = running;
	if (class->switched)
		TD_TRY(td_vec_push(&tracking->switch_watchers, running));
	return td_vec_push(&tracking->trackers, running);
}

static struct td_error *start(struct td_tracking *tracking, const struct td_tracking_options *options)
{
	tracking->options = *options;
	tracking->info = td_trace_info(options->trace);
	tracking->first_ts = tracking->now = tracking->main_first_ts = tracking->main_last_ts = TD_UNKNOWN;
	tracking->due_ts = INT64_MAX;
	tracking->plans = calloc(UINT16_MAX + 1, sizeof(struct td_plan *));
	tracking->losses = calloc(tracking->info->buffers.count, sizeof(*tracking->losses));
	if (!tracking->plans || !tracking->losses)
		return td_error_nomem();
	TD_TRY(td_survey_take(&tracking->survey, options));

	size_t thread_size = aligned(sizeof(struct td_life));
	for (const struct td_tracker_class *const *row = td_trackers; *row; row++)
		if (row[0] != row[1])
			TD_TRY(add_tracker(tracking, *row, &thread_size));
	TD_TRY(td_threads_start(tracking, thread_size));
	TD_TRY_HOOK(tracking, start);
	return NULL;
}

struct td_error *td_tracking_new(const struct td_tracking_options *options, struct td_tracking **tracking)
{
	td_scoped(tracking) struct td_tracking *made = TD_NEED(td_alloc_apart(sizeof(*made)));
	TD_TRY(start(made, options));
	*tracking = td_take(made);
	return NULL;
}

void td_tracking_free(struct td_tracking *tracking)
{
	if (!tracking)
		return;
	td_threads_free(tracking);
	td_vec_each(tracker, &tracking->trackers)
		if (tracker->class->free)
			tracker->class->free(tracker->state);
	td_vec_free(&tracking->trackers);
	td_vec_free(&tracking->switch_watchers);
	for (size_t buffer = 0; tracking->losses && buffer < tracking->info->buffers.count; buffer++)
		td_losses_free(&tracking->losses[buffer]);
	for (size_t table = 0; table < TD_POSTED_TABLES; table++)
		td_buf_free(&tracking->outboxes[table].rows);
	free(tracking->losses);
	free(tracking->plans);
	td_survey_free(&tracking->survey);
	td_buf_free(&tracking->scratch);
	td_strings_free(&tracking->strings);
	td_arena_free(&tracking->arena);
	free(tracking);
}

static __attribute__((noinline)) struct td_error *take_gap(struct td_tracking *tracking,
							   const struct td_record *record)
{
	struct td_gap gap;
	memcpy(&gap, record->data, sizeof(gap));
	TD_TRY(td_losses_add(&tracking->losses[record->buffer], record->cpu, &gap));
	tracking->threads.latest[record->cpu] = &tracking->threads.nobody;
	td_vec_each(tracker, &tracking->trackers)
		tracker->state->has_gaps = true;
	TD_TRY_HOOK(tracking, gap, record, &gap);
	return NULL;
}

/* The slow way, for an event that is not by the same thread as the one before it on its CPU. */
static __attribute__((noinline)) struct td_error *
find_current(struct td_tracking *tracking, const struct td_record *record, struct td_life **life)
{
	if (tracking->first_ts == TD_UNKNOWN)
		tracking->first_ts = record->ts;
	if (!tracking->survey.on_switch_clock[record->buffer])
		return td_threads_get_untimed(tracking, record, life);
	if (tracking->main_first_ts == TD_UNKNOWN)
		tracking->main_first_ts = record->ts;
	if (record->type->is_sample) { // it is no evidence of who is on the CPU
		TD_TRY(td_threads_get_untimed(tracking, record, life));
		(*life)->untimed = false;
		return NULL;
	}
	struct td_thread *thread;
	TD_TRY(tracking->finder.class->find_current(tracking->finder.state, record, &thread));
	*life = td_life_of(thread);
	tracking->threads.latest[record->cpu] = *life;
	(*life)->has_run = true;
	return NULL;
}

static struct td_error *route(struct td_plan *plan, struct td_event *event, struct td_life *life)
{
	bool is_source = event->record.buffer == plan->source;
	struct td_visit visit = { .event = event, .thread = &life->thread };
	for (struct td_route *at = plan->routes; at < plan->routes + plan->route_count; at++) {
		if (!is_source && !at->every_buffer)
			continue;
		visit.binding = &at->binding;
		TD_TRY(at->handle(at->tracker, &visit));
	}
	return NULL;
}

static struct td_error *take_event(struct td_tracking *tracking, struct td_event *event)
{
	const struct td_record *record = &event->record;
	if (td_unlikely(record->ts >= tracking->due_ts)) {
		tracking->due_ts = INT64_MAX;
		TD_TRY_HOOK(tracking, due, record->ts);
	}
	tracking->now = record->ts;
	if (td_likely(tracking->survey.on_switch_clock[record->buffer]))
		tracking->main_last_ts = td_max(tracking->main_last_ts, record->ts);
	struct td_life *life = tracking->threads.latest[record->cpu];
	if (td_unlikely(life->key != record->pid))
		TD_TRY(find_current(tracking, record, &life));
	td_life_stamp(life, event);

	if (td_unlikely(!tracking->plans[record->type->id]))
		TD_TRY(td_plan_make(tracking, record));
	struct td_plan *plan = tracking->plans[record->type->id];
	if (plan->route_count)
		TD_TRY(route(plan, event, life));

	if (td_unlikely(life->name.guessed))
		td_name_note_use(&life->name, event);
	return NULL;
}

struct td_error *td_tracking_run(struct td_tracking *tracking, struct td_event *events, size_t count)
{
	for (struct td_event *event = events; event < events + count; event++) {
		event->stack_id = 0;
		TD_TRY(event->record.type ? take_event(tracking, event) : take_gap(tracking, &event->record));
		if (td_unlikely(tracking->threads.buried_count > TD_BURIED_MAX))
			TD_TRY(td_threads_release_buried(tracking));
	}
	return NULL;
}

void td_tracking_collect(struct td_tracking *tracking, enum td_posted_table table, struct td_buf *rows)
{
	struct td_buf spare = *rows;
	*rows = tracking->outboxes[table].rows;
	td_buf_truncate(&spare, 0);
	tracking->outboxes[table].rows = spare;
}

struct td_error *td_tracking_write(const struct td_tracking *tracking, enum td_posted_table table,
				   const struct td_buf *rows)
{
	const struct td_outbox *outbox = &tracking->outboxes[table];
	struct td_quick_sink sink;
	td_quick_sink_init(&sink, outbox->sink);
	return outbox->write(&sink, rows->data, rows->size / outbox->row_size);
}

struct td_error *td_tracking_finish(struct td_tracking *tracking)
{
	TD_TRY_HOOK(tracking, due, INT64_MAX);
	TD_TRY(td_threads_finish(tracking));
	TD_TRY_HOOK(tracking, finish);
	for (enum td_posted_table table = 0; table < TD_POSTED_TABLES; table++)
		TD_TRY(td_tracking_write(tracking, table, &tracking->outboxes[table].rows));
	return NULL;
}

unsigned td_tracking_clock_id(const struct td_tracking *tracking, unsigned buffer)
{
	return tracking->survey.clock_ids[buffer];
}

struct td_error *td_tracking_amend(struct td_tracking *tracking, struct sqlite3 *sqlite)
{
	TD_TRY(td_names_amend(&tracking->threads.corrections, sqlite));
	TD_TRY_HOOK(tracking, amend, sqlite);
	return NULL;
}
