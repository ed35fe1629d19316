/* Fills td_sample, and from the call chains that came with perf's records, stack_frame and event_stack. */
#include "model/amend.h"
#include "symbol/frames.h"
#include "track/perf/perf.h"
#include "track/symbols.h"

enum field {
	IP,
	PERIOD,
	IN_GUEST,
};

struct stack {
	bool written, analysed;
	const char *blocked_function;
};

struct samples {
	struct td_tracker base;
	struct td_sink *sample_sink, *frame_sink, *owner_sink;
	TD_VEC(struct stack) stacks; // by the reader's id, which is one less than the table's
};

static struct td_error *start(struct td_tracker *tracker)
{
	struct samples *self = (struct samples *)tracker;
	if (!tracker->info->tasks)
		return NULL;
	TD_TRY(td_loader_sink(tracker->options->loader, "td_sample", &self->sample_sink));
	TD_TRY(td_loader_sink(tracker->options->loader, "stack_frame", &self->frame_sink));
	return td_loader_sink(tracker->options->loader, "event_stack", &self->owner_sink);
}

static uint32_t id_of(const struct td_string *stack)
{
	return stack ? stack->id + 1 : 0;
}

static const uint64_t *frames_of(const struct td_string *stack)
{
	return (const void *)stack->text;
}

static struct td_error *write_stack(struct samples *self, const struct td_string *stack)
{
	if (!stack)
		return NULL;
	TD_TRY(td_vec_extend(&self->stacks, stack->id + 1));
	if (self->stacks.at[stack->id].written)
		return NULL;
	self->stacks.at[stack->id].written = true;
	for (size_t depth = 0; depth < stack->size / sizeof(uint64_t); depth++)
		TD_TRY(td_sink_append(self->frame_sink,
				      TD_ROW(td_integer(id_of(stack)), td_integer((int64_t)depth),
					     td_integer((int64_t)frames_of(stack)[depth]))));
	return NULL;
}

static struct td_error *on_event(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct samples *self = (struct samples *)tracker;
	const struct td_event *event = visit->event;
	const struct td_call_chain *chain = event->record.chain;
	if (!chain || !event->selected)
		return NULL;
	TD_TRY(write_stack(self, chain->kernel) ?: write_stack(self, chain->user));
	return td_sink_append(self->owner_sink,
			      TD_ROW(td_integer(event->record.ts), td_integer(event->eid),
				     td_id_value(id_of(chain->kernel)), td_id_value(id_of(chain->user))));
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
	return td_sink_append(((struct samples *)tracker)->sample_sink,
			      TD_ROW(td_integer(record->ts), td_integer(event->eid),
				     record->type->lacks_cpu ? td_null() : td_integer(record->cpu),
				     td_integer(record->pid), td_integer(event->utid),
				     td_string_value(visit->binding->note),
				     td_integer(td_visit_number(visit, PERIOD, 0)),
				     has_ip ? td_integer(td_visit_number(visit, IP, 0)) : td_null(),
				     td_id_value(id_of(chain->kernel)), td_id_value(id_of(chain->user))));
}

static struct td_error *on_switch(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct samples *self = (struct samples *)tracker;
	const struct td_call_chain *chain = visit->event->record.chain;
	if (!chain || !td_keeps_time(tracker, visit->event->record.ts, TD_UNKNOWN))
		return NULL;
	TD_TRY(write_stack(self, chain->kernel) ?: write_stack(self, chain->user));
	struct stack *stack = chain->kernel ? &self->stacks.at[chain->kernel->id] : NULL;
	if (stack && !stack->analysed) {
		stack->analysed = true;
		stack->blocked_function =
			td_blocked_function(td_tracked_symbols(tracker), frames_of(chain->kernel),
					    chain->kernel->size / sizeof(uint64_t));
	}
	struct td_switch_stack *left_at = tracker->info->tasks->uses_switch_records
						  ? td_thread_slot(tracker, visit->thread)
						  : &visit->thread->left_at;
	*left_at = (struct td_switch_stack){ id_of(chain->kernel), id_of(chain->user),
					     stack ? stack->blocked_function : NULL };
	return NULL;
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

static bool accept_perf(struct td_tracker *tracker, const struct td_event_type *type,
			struct td_binding *binding)
{
	(void)type;
	(void)binding;
	return tracker->info->tasks;
}

static bool accept_sample(struct td_tracker *tracker, const struct td_event_type *type,
			  struct td_binding *binding)
{
	if (!tracker->info->tasks || !type->is_sample || td_is_switch_record(type))
		return false;
	binding->note = td_tracker_text(tracker,
					(struct td_bytes){ (const uint8_t *)type->name, strlen(type->name) });
	return true;
}

static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	const char *sysroot = tracker->info->tasks ? tracker->info->tasks->unwind_sysroot : NULL;
	return sysroot ? td_meta_set(sqlite, "unwind_sysroot", td_text(sysroot)) : NULL;
}

static void release(struct td_tracker *tracker)
{
	td_vec_free(&((struct samples *)tracker)->stacks);
}

const struct td_tracker_class td_perf_sample_tracker = {
	.size = sizeof(struct samples),
	.thread_size = sizeof(struct td_switch_stack),
	.subscriptions =
		(const struct td_subscription[]){
			{ .name = "*", .handle = on_event, .accept = accept_perf },
			{ "perf", "*", { "ip", "period", "in_guest" }, on_sample, .accept = accept_sample },
			{ "sched", "sched_switch", .handle = on_switch, .accept = accept_perf },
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
