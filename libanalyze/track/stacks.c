/*
 * Fills stack_frame and event_stack. The kernel writes a stack as a record of its own, after the event that
 * it belongs to, on the same CPU and in the same context. Only an interrupt's events can come between the
 * two, or those of the function tracer, which traces the unwinder too.
 */
#include "base/times.h"
#include "track/context.h"
#include "track/stack_table.h"

enum {
	PROLOGUE = 32, // how far into a function its call of the tracer may return to
	// Longer than any unwinding takes. A later stack is that of an event that was filtered out.
	LONGEST_WAIT = 50 * 1000 * 1000,
};

enum side {
	KERNEL,
	USER
};
enum {
	PLAIN,
	SWITCH
};

static const struct td_anomaly orphan = {
	"stack_without_event",
	"Stacks whose event is not in the trace: it was lost or filtered out, or was only a trigger",
};

/** An event whose stacks may still follow. */
struct owner {
	bool open, selected, is_switch;
	int32_t pid;
	int64_t ts, eid;
	uint32_t stack_ids[2]; // by side
};

struct context {
	struct owner event, call;
	uint64_t ip, parent_ip; // of that call, which the function tracer saw
};

struct stacks {
	struct td_tracker base;
	struct td_stack_table table;
	struct td_sink *owner_sink;
	struct context *contexts; // by buffer, CPU and context
	size_t context_count;
	struct td_strings distinct;
	TD_VEC(uint64_t) frames; // of the record at hand
};

static struct td_error *start(struct td_tracker *tracker)
{
	struct stacks *stacks = (struct stacks *)tracker;
	size_t count = tracker->info->buffers.count * tracker->info->cpu_count * TD_CONTEXTS;
	stacks->contexts = TD_NEED(calloc(count + 1, sizeof(*stacks->contexts)));
	stacks->context_count = count;
	TD_TRY(td_loader_sink(tracker->options->loader, "stack_frame", &stacks->table.sink));
	return td_loader_sink(tracker->options->loader, "event_stack", &stacks->owner_sink);
}

static struct context *cpu_contexts(const struct stacks *stacks, const struct td_record *record)
{
	return &stacks->contexts[((size_t)record->buffer * stacks->base.info->cpu_count + record->cpu) *
				 TD_CONTEXTS];
}

static inline struct context *context_of(const struct stacks *stacks, const struct td_record *record)
{
	return cpu_contexts(stacks, record) + td_max(td_record_context(record), TD_CONTEXT_TASK);
}

static inline struct td_error *close_owner(struct stacks *stacks, struct owner *owner)
{
	bool wanted = owner->open && (owner->stack_ids[KERNEL] || owner->stack_ids[USER]) && owner->selected;
	owner->open = false;
	if (td_likely(!wanted))
		return NULL;
	return td_sink_append(stacks->owner_sink, TD_ROW(td_integer(owner->ts), td_integer(owner->eid),
							 td_id_value(owner->stack_ids[KERNEL]),
							 td_id_value(owner->stack_ids[USER])));
}

static struct td_error *close_contexts(struct stacks *stacks, struct context *contexts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		TD_TRY(close_owner(stacks, &contexts[i].event));
		TD_TRY(close_owner(stacks, &contexts[i].call));
	}
	return NULL;
}

static inline struct owner owner_for(const struct td_event *event, bool is_switch)
{
	return (struct owner){ .open = true,
			       .selected = event->selected,
			       .is_switch = is_switch,
			       .pid = event->record.pid,
			       .ts = event->record.ts,
			       .eid = event->eid };
}

static __attribute__((noinline)) struct td_error *
replace_owner(struct stacks *stacks, struct context *context, const struct td_visit *visit)
{
	TD_TRY(close_contexts(stacks, context, 1));
	context->event = owner_for(visit->event, visit->binding->tag == SWITCH);
	return NULL;
}

/* This sees every event of the trace, and most traces have no stacks. */
static struct td_error *on_event(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct stacks *stacks = (struct stacks *)tracker;
	struct context *context = context_of(stacks, &visit->event->record);
	if (context->event.stack_ids[KERNEL] || context->event.stack_ids[USER] || context->call.open)
		return replace_owner(stacks, context, visit);
	context->event = owner_for(visit->event, visit->binding->tag == SWITCH);
	return NULL;
}

static struct td_error *on_call(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct stacks *stacks = (struct stacks *)tracker;
	struct context *context = context_of(stacks, &visit->event->record);
	TD_TRY(close_owner(stacks, &context->call));
	context->call = owner_for(visit->event, false);
	context->ip = td_visit_number(visit, 0, 0);
	context->parent_ip = td_visit_number(visit, 1, 0);
	return NULL;
}

/** Give the event its stack_id. *@stack is NULL if it has no frames. */
static struct td_error *read_stack(struct stacks *stacks, const struct td_visit *visit,
				   const struct td_string **stack)
{
	const struct td_field *field = visit->binding->note;
	struct td_bytes bytes = td_field_stack(field, &visit->event->record);
	stacks->frames.count = 0;
	for (size_t at = 0; at + field->element_size <= bytes.size; at += field->element_size)
		TD_TRY(td_vec_push(&stacks->frames,
				   td_load(bytes.data + at, field->element_size, field->big_endian)));
	size_t size = stacks->frames.count * sizeof(uint64_t);
	*stack = size ? TD_NEED(td_strings_add(&stacks->distinct, stacks->frames.at, size)) : NULL;
	visit->event->stack_id = td_stack_id(*stack);
	return NULL;
}

static bool awaits(const struct stacks *stacks, const struct owner *owner, const struct td_record *record,
		   enum side side)
{
	return owner->open && owner->pid == record->pid && !owner->stack_ids[side] &&
	       (stacks->base.info->buffers.at[record->buffer].ticks ||
		td_time_sub(record->ts, owner->ts) <= LONGEST_WAIT);
}

static bool stack_shows_call(const struct stacks *stacks, const struct context *context)
{
	td_vec_each(frame, &stacks->frames)
		if (*frame == context->parent_ip || *frame - context->ip < PROLOGUE)
			return true;
	return false;
}

static struct owner *find_owner(const struct stacks *stacks, const struct td_record *record, enum side side)
{
	struct context *context = context_of(stacks, record);
	bool event = awaits(stacks, &context->event, record, side);
	if (side == KERNEL && awaits(stacks, &context->call, record, side) &&
	    (!event || stack_shows_call(stacks, context)))
		return &context->call;
	return event ? &context->event : NULL;
}

static struct td_error *on_stack(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct stacks *stacks = (struct stacks *)tracker;
	const struct td_event *event = visit->event;
	const struct td_string *stack = NULL;
	TD_TRY(read_stack(stacks, visit, &stack));
	if (!stack)
		return NULL;
	enum side side = visit->binding->tag;
	struct owner *owner = find_owner(stacks, &event->record, side);
	bool wanted = event->selected;
	if (!owner) {
		td_stats_add(tracker->options->stats, &orphan, 1);
	} else {
		owner->stack_ids[side] = event->stack_id;
		wanted |= owner->selected;
		if (owner->is_switch &&
		    td_same_clock(tracker, event->record.buffer, td_switch_buffer(tracker))) {
			if (side == USER)
				visit->thread->left_at.user_stack_id = event->stack_id;
			else
				TD_TRY(td_stack_note_switch(&stacks->table, tracker, stack,
							    &visit->thread->left_at));
			wanted |= td_keeps_time(tracker, owner->ts, TD_UNKNOWN);
		}
	}
	return wanted ? td_stack_write(&stacks->table, stack) : NULL;
}

static struct td_error *on_stack_field(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct stacks *stacks = (struct stacks *)tracker;
	const struct td_string *stack = NULL;
	TD_TRY(read_stack(stacks, visit, &stack));
	return visit->event->selected ? td_stack_write(&stacks->table, stack) : NULL;
}

static bool is_ftrace(const struct td_event_type *type, const char *prefix)
{
	return !strcmp(type->system, "ftrace") && td_starts_with(type->name, prefix);
}

static bool is_stack_record(const struct td_event_type *type)
{
	return is_ftrace(type, "kernel_stack") || is_ftrace(type, "user_stack");
}

static bool accept_owner(struct td_tracker *tracker, const struct td_event_type *type,
			 struct td_binding *binding)
{
	bool is_switch = !strcmp(type->system, "sched") && !strcmp(type->name, "sched_switch");
	binding->tag = is_switch ? SWITCH : PLAIN;
	return !tracker->info->tasks && !is_stack_record(type) && !is_ftrace(type, "func") &&
	       !is_ftrace(type, "fgraph");
}

static bool accept_stack(struct td_tracker *tracker, const struct td_event_type *type,
			 struct td_binding *binding)
{
	// perf's records come with their stacks, and perf/samples.c numbers those.
	for (size_t i = 0; !tracker->info->tasks && i < type->field_count && !binding->note; i++)
		if (type->fields[i].class == TD_CLASS_STACK)
			binding->note = &type->fields[i];
	return binding->note;
}

static bool accept_stack_field(struct td_tracker *tracker, const struct td_event_type *type,
			       struct td_binding *binding)
{
	return !is_stack_record(type) && accept_stack(tracker, type, binding);
}

static struct td_error *on_gap(struct td_tracker *tracker, const struct td_record *record,
			       const struct td_gap *gap)
{
	(void)gap;
	struct stacks *stacks = (struct stacks *)tracker;
	return close_contexts(stacks, cpu_contexts(stacks, record), TD_CONTEXTS);
}

static struct td_error *finish(struct td_tracker *tracker)
{
	struct stacks *stacks = (struct stacks *)tracker;
	return close_contexts(stacks, stacks->contexts, stacks->context_count);
}

static void release(struct td_tracker *tracker)
{
	struct stacks *stacks = (struct stacks *)tracker;
	free(stacks->contexts);
	td_strings_free(&stacks->distinct);
	td_vec_free(&stacks->table.by_id);
	td_vec_free(&stacks->frames);
}

const struct td_tracker_class td_stack_tracker = {
	.size = sizeof(struct stacks),
	.subscriptions =
		(const struct td_subscription[]){
			{ .name = "*", .handle = on_event, .every_buffer = true, .accept = accept_owner },
			{ .name = "*",
			  .handle = on_stack_field,
			  .every_buffer = true,
			  .accept = accept_stack_field },
			{ "ftrace", "function", { "ip", "parent_ip" }, on_call, .every_buffer = true },
			{ "ftrace", "kernel_stack", .handle = on_stack, .tag = KERNEL, .every_buffer = true,
			  .accept = accept_stack },
			{ "ftrace", "user_stack", .handle = on_stack, .tag = USER, .every_buffer = true,
			  .accept = accept_stack },
			{ 0 },
		},
	.start = start,
	.gap = on_gap,
	.finish = finish,
	.free = release,
};
