/*
 * Hard interrupts that only the function_graph tracer saw. Where an interrupt's own event follows the
 * function's entry, that event makes the span instead.
 */
#include "track/span/interrupts.h"

#include <fnmatch.h>

/* The first match counts. Without a name, the span is called after the part that the star matches. */
static const struct {
	const char *function, *name;
} handlers[] = {
	{ "__sysvec_apic_timer_interrupt", "local_timer" },
	{ "smp_apic_timer_interrupt", "local_timer" },
	{ "__sysvec_*" },
	{ "smp_*_interrupt" },
	{ "__common_interrupt", "common_interrupt" },
	{ "do_IRQ", "do_IRQ" },
	{ "do_irq_async", "do_IRQ" },
	{ "gic_handle_irq", "gic_handle_irq" },
	{ "handle_IPI", "IPI" },
	{ "riscv_intc_irq", "riscv_intc_irq" },
	{ "timer_interrupt", "timer_interrupt" },
	{ "hrtimer_interrupt", "hrtimer_interrupt" }, // where its caller cannot be traced
};

/* Some of those functions go on to run soft interrupts. */
static const char *const epilogues[] = { "irq_exit", "irq_exit_rcu", "__do_softirq", "handle_softirqs" };

/* These stand in the cache for the functions that are no handler. */
static const struct td_string ordinary, epilogue;

static struct td_error *classify(struct td_tracker *tracker, const char *function,
				 const struct td_string **name)
{
	*name = &ordinary;
	for (size_t i = 0; i < td_countof(epilogues); i++)
		if (!strcmp(function, epilogues[i]))
			*name = &epilogue;
	for (size_t i = 0; i < td_countof(handlers); i++) {
		const char *glob = handlers[i].function;
		if (fnmatch(glob, function, 0))
			continue;
		if (handlers[i].name)
			return td_label_printf(tracker, name, "%s", handlers[i].name);
		return td_label_from_bytes(tracker, function + strcspn(glob, "*"),
					   strlen(function) - strlen(glob) + 1, name);
	}
	return NULL;
}

struct td_error *td_graph_interrupt_enter(struct td_tracker *tracker, const struct td_visit *visit,
					  const struct td_string *function, int32_t depth)
{
	struct td_map *known = &((struct td_interrupts *)tracker)->functions;
	const struct td_string *name = td_map_get(known, (uintptr_t)function);
	if (td_unlikely(!name)) {
		TD_TRY(classify(tracker, function->text, &name));
		TD_TRY(td_map_put(known, (uintptr_t)function, (void *)name));
	}
	const struct td_open_span *open = td_nest_top(td_thread_slot(tracker, visit->thread));
	if (td_likely(name == &ordinary))
		return NULL;
	if (name == &epilogue)
		return open && td_interrupt_source(open) == TD_FROM_GRAPH
			       ? td_interrupt_exit(tracker, visit, open->key, TD_UNKNOWN)
			       : NULL;
	bool is_within = open && open->kind == TD_SPAN_IRQ &&
			 (td_interrupt_source(open) != TD_FROM_GRAPH || (int32_t)open->key < depth);
	return is_within ? NULL
			 : td_interrupt_enter(tracker, visit, td_interrupt_key(TD_FROM_GRAPH, depth), name);
}

struct td_error *td_graph_interrupt_return(struct td_tracker *tracker, const struct td_visit *visit,
					   int32_t depth)
{
	return td_interrupt_exit(tracker, visit, td_interrupt_key(TD_FROM_GRAPH, depth), TD_UNKNOWN);
}
