/* Fills td_sample, and from the call chains that came with perf's records, stack_frame and event_stack. */
#include "model/amend.h"
#include "track/perf/perf.h"
#include "track/stack_table.h"

enum field {
	IP,
	PERIOD,
	IN_GUEST,
};

struct samples {
	struct td_tracker base;
	struct td_sink *sample_sink, *owner_sink;
	struct td_stack_table stacks;
};

static struct td_error *start(struct td_tracker *tracker)
{
	struct samples *self = (struct samples *)tracker;
	if (!tracker->info->tasks)
		return NULL;
	TD_TRY(td_loader_sink(tracker->options->loader, "td_sample", &self->sample_sink));
	TD_TRY(td_loader_sink(tracker->options->loader, "stack_frame", &self->stacks.sink));
	return td_loader_sink(tracker->options->loader, "event_stack", &self->owner_sink);
}

static struct td_error *on_event(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct samples *self = (struct samples *)tracker;
	const struct td_event *event = visit->event;
	const struct td_call_chain *chain = event->record.chain;
	if (!chain || !event->selected)
		return NULL;
	TD_TRY(td_stack_write(&self->stacks, chain->kernel) ?: td_stack_write(&self->stacks, chain->user));
	return td_sink_append(self->owner_sink, TD_ROW(td_integer(event->record.ts), td_integer(event->eid),
						       td_id_value(td_stack_id(chain->kernel)),
						       td_id_value(td_stack_id(chain->user))));
}

static struct td_error *on_sample(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_event *event = visit->event;
	const struct td_record *record = &event->record;
	const struct td_call_chain *chain = record->chain ?: &(const struct td_call_chain){ 0 };
	if (!event->selected)
		return NULL;
	if (!visit->binding->note)
		return td_error_nomem();
	bool has_ip = visit->binding->fields[IP] && !td_visit_number(visit, IN_GUEST, 0);
	return td_sink_append(
		((struct samples *)tracker)->sample_sink,
		TD_ROW(td_integer(record->ts), td_integer(event->eid),
		       record->type->lacks_cpu ? td_null() : td_integer(record->cpu), td_integer(record->pid),
		       td_integer(event->utid), td_string_value(visit->binding->note),
		       td_integer(td_visit_number(visit, PERIOD, 0)),
		       has_ip ? td_integer(td_visit_number(visit, IP, 0)) : td_null(),
		       td_id_value(td_stack_id(chain->kernel)), td_id_value(td_stack_id(chain->user))));
}

static struct td_error *on_switch(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct samples *self = (struct samples *)tracker;
	const struct td_call_chain *chain = visit->event->record.chain;
	if (!chain || !td_keeps_time(tracker, visit->event->record.ts, TD_UNKNOWN))
		return NULL;
	TD_TRY(td_stack_write(&self->stacks, chain->kernel) ?: td_stack_write(&self->stacks, chain->user));
	struct td_switch_stack *left_at = tracker->info->tasks->uses_switch_records
						  ? td_thread_slot(tracker, visit->thread)
						  : &visit->thread->left_at;
	left_at->user_stack_id = td_stack_id(chain->user);
	return td_stack_note_switch(&self->stacks, tracker, chain->kernel, left_at);
}

/** The switch away comes just after the sched_switch that had its stacks. */
static struct td_error *on_switch_record(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_switch_stack *pending = td_thread_slot(tracker, visit->thread);
	if (td_visit_number(visit, 0, 0))
		visit->thread->left_at = *pending;
	*pending = (struct td_switch_stack){ 0 };
	return NULL;
}

static bool accept_chains(struct td_tracker *tracker, const struct td_event_type *type,
			  struct td_binding *binding)
{
	(void)type;
	(void)binding;
	return tracker->info->tasks && tracker->info->tasks->has_chains;
}

static bool accept_sample(struct td_tracker *tracker, const struct td_event_type *type,
			  struct td_binding *binding)
{
	if (!tracker->info->tasks || !type->is_sample || td_is_switch_record(type))
		return false;
	binding->note = td_tracker_text(tracker, td_bytes_of(type->name));
	return true;
}

static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	const char *sysroot = tracker->info->tasks ? tracker->info->tasks->unwind_sysroot : NULL;
	return sysroot ? td_meta_set(sqlite, "unwind_sysroot", td_text(sysroot)) : NULL;
}

static void release(struct td_tracker *tracker)
{
	td_vec_free(&((struct samples *)tracker)->stacks.by_id);
}

const struct td_tracker_class td_perf_sample_tracker = {
	.size = sizeof(struct samples),
	.thread_size = sizeof(struct td_switch_stack),
	.subscriptions =
		(const struct td_subscription[]){
			{ .name = "*", .handle = on_event, .accept = accept_chains },
			{ "perf", "*", { "ip", "period", "in_guest" }, on_sample, .accept = accept_sample },
			{ "sched", "sched_switch", .handle = on_switch, .accept = accept_chains },
			{ "perf",
			  "context_switch",
			  { "is_out" },
			  on_switch_record,
			  .accept = td_accept_with_switch_records },
			{ 0 },
		},
	.start = start,
	.amend = amend,
	.free = release,
};
