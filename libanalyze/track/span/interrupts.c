/* Hard and soft interrupts. They are kept by thread, since a real-time kernel can preempt a soft one. */
#include "track/span/interrupts.h"

#include "track/span/open.h"

#include <inttypes.h>

enum {
	FIELD_NUMBER,
	FIELD_NAME = 1, // of an entry
	FIELD_RETURN = 1, // of an exit
};

static uint64_t key_of(const struct td_visit *visit)
{
	return td_interrupt_key(visit->binding->tag, td_visit_number(visit, FIELD_NUMBER, 0));
}

static struct td_error *unwind(struct td_tracker *tracker, struct td_thread *thread,
			       const struct td_record *record, size_t count)
{
	td_nest *nest = td_thread_slot(tracker, thread);
	if (nest->count <= count)
		return NULL;
	td_interrupt_level_set(tracker, thread, record, count, false);
	return td_nest_unwind(tracker, nest, count);
}

/* How many of the open interrupts could still be open, given that one with @key begins. */
static size_t possible_parents(const struct td_interrupts *interrupts, const td_nest *nest,
			       enum td_interrupt_origin source, uint64_t key)
{
	if (source == TD_FROM_SOFTIRQ)
		return 0;
	size_t count = 0;
	// Only device handlers run within other hard interrupts: behind a vector, or an interrupt
	// controller's handler. Under a co-kernel it is the other way round.
	while (count < nest->count && count + 1 < TD_INTERRUPT_LEVELS && nest->at[count].key != key &&
	       (source == TD_FROM_HANDLER || td_interrupt_source(&nest->at[count]) == TD_FROM_SOFTIRQ ||
		(interrupts->has_cokernel && td_interrupt_source(&nest->at[count]) == TD_FROM_HANDLER)))
		count++;
	return count;
}

static struct td_error *note_paired(struct td_tracker *tracker, const struct td_string *name)
{
	struct td_map *paired = &((struct td_interrupts *)tracker)->paired;
	return td_map_get(paired, (uintptr_t)name) ? NULL : td_map_put(paired, (uintptr_t)name, (void *)name);
}

struct td_error *td_interrupt_exit(struct td_tracker *tracker, const struct td_visit *visit, uint64_t key,
				   int64_t value)
{
	const struct td_record *record = &visit->event->record;
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	size_t count = td_nest_find(nest, key);
	if (!count)
		return NULL;
	TD_TRY(unwind(tracker, visit->thread, record, count));
	nest->count--;
	td_interrupt_level_set(tracker, visit->thread, record, nest->count, true);
	struct td_span_end end = td_span_end_at(visit, value);
	return td_span_close(tracker, &nest->at[nest->count], &end);
}

struct td_error *td_interrupt_enter(struct td_tracker *tracker, const struct td_visit *visit, uint64_t key,
				    const struct td_string *name)
{
	const struct td_record *record = &visit->event->record;
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	enum td_interrupt_origin source = (enum td_interrupt_origin)(key >> 32);
	TD_TRY(unwind(tracker, visit->thread, record,
		      possible_parents((struct td_interrupts *)tracker, nest, source, key)));
	TD_TRY(td_vec_reserve(nest, nest->count + 1));

	td_interrupt_level_set(tracker, visit->thread, record, nest->count + 1, true);
	struct td_open_span *span = &nest->at[nest->count];
	td_span_begin(tracker, visit, source == TD_FROM_SOFTIRQ ? TD_SPAN_SOFTIRQ : TD_SPAN_IRQ, name, span);
	span->key = key;
	td_vec_each(outer, nest)
		span->depth += outer->kind == span->kind;
	nest->count++;
	((struct td_interrupted_cpu *)td_cpu_slot(tracker, record->cpu))->thread = visit->thread;
	return note_paired(tracker, name);
}

static struct td_error *enter(struct td_tracker *tracker, const struct td_visit *visit,
			      const struct td_string *name)
{
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	const struct td_open_span *open = td_nest_top(nest);
	if (td_unlikely(open && td_interrupt_source(open) == TD_FROM_GRAPH)) {
		if (visit->binding->tag == TD_FROM_SOFTIRQ)
			TD_TRY(td_interrupt_exit(tracker, visit, open->key, TD_UNKNOWN));
		else // this event tells of the same interrupt, and names it better
			nest->count--;
	}
	return td_interrupt_enter(tracker, visit, key_of(visit), name);
}

static struct td_error *on_exit_interrupt(struct td_tracker *tracker, const struct td_visit *visit)
{
	return td_interrupt_exit(tracker, visit, key_of(visit),
				 td_visit_number(visit, FIELD_RETURN, TD_UNKNOWN));
}

static struct td_error *on_softirq(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_string *name;
	TD_TRY(td_label_of_softirq(tracker, &((struct td_interrupts *)tracker)->softirqs, visit,
				   td_visit_number(visit, FIELD_NUMBER, -1), &name));
	return enter(tracker, visit, name);
}

static struct td_error *on_handler(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_string *name;
	TD_TRY(td_label_of_string(tracker, visit, FIELD_NAME, &name));
	if (!name)
		TD_TRY(td_label_printf(tracker, &name, "irq_%" PRId64,
				       td_visit_number(visit, FIELD_NUMBER, -1)));
	return enter(tracker, visit, name);
}

/* local_timer_entry begins local_timer. */
static struct td_error *on_vector(struct td_tracker *tracker, const struct td_visit *visit)
{
	const char *event = visit->event->record.type->name;
	const struct td_string *name = visit->binding->note;
	if (!name)
		TD_TRY(td_label_from_bytes(tracker, event, strlen(event) - strlen("_entry"), &name));
	visit->binding->note = name;
	return enter(tracker, visit, name);
}

/* Since Linux 5.10 an Arm IPI also has a handler called IPI. The two make one span, named by the reason. */
static struct td_error *on_ipi(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_string *name;
	TD_TRY(td_label_of_string(tracker, visit, 0, &name));
	if (!name)
		TD_TRY(td_label_printf(tracker, &name, "IPI"));
	struct td_open_span *handler = td_nest_top(td_thread_slot(tracker, visit->thread));
	if (!handler || td_interrupt_source(handler) != TD_FROM_HANDLER)
		return enter(tracker, visit, name);
	handler->name = name;
	return NULL;
}

enum td_context td_open_interrupt(const struct td_tracker *interrupts, struct td_thread *thread)
{
	const struct td_open_span *open = td_nest_top(td_thread_slot(interrupts, thread));
	if (!open)
		return TD_CONTEXT_TASK;
	return open->kind == TD_SPAN_SOFTIRQ ? TD_CONTEXT_SOFTIRQ : TD_CONTEXT_IRQ;
}

enum td_context td_visit_context(const struct td_tracker *interrupts, const struct td_visit *visit)
{
	enum td_context context = td_record_context(&visit->event->record);
	if (td_likely(context != TD_CONTEXT_UNKNOWN) ||
	    !((const struct td_interrupts *)interrupts)->has_entries)
		return context;
	return td_open_interrupt(interrupts, visit->thread);
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct td_interrupts *interrupts = (struct td_interrupts *)tracker;
	interrupts->has_entries = td_describes_event(tracker, "irq_handler_entry") ||
				  td_describes_event(tracker, "softirq_entry") ||
				  td_describes_event(tracker, "local_timer_entry");
	interrupts->has_cokernel = td_describes_event(tracker, "cobalt_switch_context") ||
				   td_describes_event(tracker, "evl_switch_context");
	return td_span_tracker_start(tracker);
}

/* No thread is switched out in a hard interrupt. */
static struct td_error *switched(struct td_tracker *tracker, const struct td_switch *change)
{
	const td_nest *nest = td_thread_slot(tracker, change->prev);
	if (td_likely(!nest->count) || !td_same_clock(tracker, nest->at->buffer, change->record->buffer))
		return NULL;
	return unwind(tracker, change->prev, change->record, nest->at->kind == TD_SPAN_SOFTIRQ);
}

static struct td_error *on_gap(struct td_tracker *tracker, const struct td_record *record,
			       const struct td_gap *gap)
{
	(void)gap;
	struct td_thread *thread = ((struct td_interrupted_cpu *)td_cpu_slot(tracker, record->cpu))->thread;
	const struct td_open_span *open = thread ? td_nest_top(td_thread_slot(tracker, thread)) : NULL;
	return open && open->cpu == record->cpu && open->buffer == record->buffer
		       ? unwind(tracker, thread, record, 0)
		       : NULL;
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	const td_nest *nest = td_thread_slot(tracker, thread);
	for (unsigned number = 0; nest->capacity && number < tracker->info->cpu_count; number++) {
		struct td_interrupted_cpu *cpu = td_cpu_slot(tracker, number);
		if (cpu->thread == thread)
			cpu->thread = NULL;
	}
	return td_nest_thread_end(tracker, thread);
}

static void free_interrupts(struct td_tracker *tracker)
{
	struct td_interrupts *interrupts = (struct td_interrupts *)tracker;
	td_map_free(&interrupts->softirqs);
	td_map_free(&interrupts->handlers);
	td_map_free(&interrupts->paired);
	td_map_free(&interrupts->functions);
}

const struct td_tracker_class td_interrupt_tracker = {
	.size = sizeof(struct td_interrupts),
	.thread_size = sizeof(td_nest),
	.cpu_size = sizeof(struct td_interrupted_cpu),
	.subscriptions =
		(const struct td_subscription[]){
			{ "irq", "softirq_entry", { "vec" }, on_softirq, TD_FROM_SOFTIRQ },
			{ "irq", "softirq_exit", { "vec" }, on_exit_interrupt, TD_FROM_SOFTIRQ },
			{ "irq", "irq_handler_entry", { "irq", "name" }, on_handler, TD_FROM_HANDLER },
			{ "irq", "irq_handler_exit", { "irq", "ret" }, on_exit_interrupt, TD_FROM_HANDLER },
			{ "irq_vectors", "*_entry", { "vector" }, on_vector, TD_FROM_VECTOR },
			{ "irq_vectors", "*_exit", { "vector" }, on_exit_interrupt, TD_FROM_VECTOR },
			{ "powerpc", "timer_interrupt_entry", { NULL }, on_vector, TD_FROM_VECTOR },
			{ "powerpc", "timer_interrupt_exit", { NULL }, on_exit_interrupt, TD_FROM_VECTOR },
			{ "ipi", "ipi_entry", { "reason" }, on_ipi, TD_FROM_IPI },
			{ "ipi", "ipi_exit", { "reason" }, on_exit_interrupt, TD_FROM_IPI },
			{ "osnoise",
			  "softirq_noise",
			  { "start", "duration", "vector" },
			  td_on_noise,
			  TD_SPAN_SOFTIRQ },
			{ "osnoise", "irq_noise", { "start", "duration", "desc" }, td_on_noise, TD_SPAN_IRQ },
			{ "osnoise", "nmi_noise", { "start", "duration" }, td_on_noise, TD_SPAN_NMI },
			{ "nmi", "nmi_handler", { "handler", "delta_ns", "handled" }, td_on_nmi_handler },
			{ 0 },
		},
	.start = start,
	.switched = switched,
	.gap = on_gap,
	.thread_end = thread_end,
	.thread_free = td_nest_free,
	.free = free_interrupts,
};
