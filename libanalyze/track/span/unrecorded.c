/*
 * Hard interrupts have several families of events, and a recording often has only one. The longest irq span
 * is then not the longest interrupt, so meta's irq_unrecorded says which events are missing.
 */
#include "model/amend.h"
#include "track/span/open.h"

#include <fnmatch.h>

enum family {
	HANDLERS,
	OF_THE_MACHINE, // its timer and the calls between its CPUs
	NOISE, // osnoise's, which cover all
	FAMILIES,
};

struct coverage {
	struct td_tracker base;
	const struct td_tracker *interrupts;
	bool seen[FAMILIES];
	int64_t inside, outside; // events from hard interrupts, by whether an irq span was open
};

/* Nothing needs to be done for each event. */
static bool note_family(struct td_tracker *tracker, const struct td_event_type *type,
			struct td_binding *binding)
{
	(void)type;
	((struct coverage *)tracker)->seen[binding->tag] = true;
	return false;
}

static struct td_error *on_witness(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct coverage *self = (struct coverage *)tracker;
	if (td_record_context(&visit->event->record) == TD_CONTEXT_IRQ)
		++*(td_open_interrupt(self->interrupts, visit->thread) == TD_CONTEXT_IRQ ? &self->inside
											 : &self->outside);
	return NULL;
}

static bool is_machine(const struct td_tracker *tracker, const char *glob)
{
	return tracker->info->architecture && !fnmatch(glob, tracker->info->architecture, 0);
}

/* As -e takes them; NULL if none are known to be missing. */
static const char *missing_events(const struct coverage *self)
{
	const struct td_tracker *tracker = &self->base;
	if (self->seen[NOISE])
		return NULL;
	// x86 runs its timer without a handler's events.
	if (!self->seen[OF_THE_MACHINE] && is_machine(tracker, "*86*"))
		return "irq_vectors";
	if (!self->seen[HANDLERS] &&
	    !self->seen[OF_THE_MACHINE]) // the function graph may follow only some calls
		return "irq";
	// Each CPU's stream can begin in the middle of an interrupt, and again after each loss.
	if (self->outside <= tracker->info->cpu_count || self->outside <= self->inside / 16)
		return NULL;
	if (!self->seen[HANDLERS] || self->seen[OF_THE_MACHINE])
		return "irq";
	if (is_machine(tracker, "ppc*"))
		return "powerpc";
	if (!tracker->info->architecture)
		return "irq_vectors";
	return is_machine(tracker, "a[ar]*") ? "ipi" : "irq";
}

static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	return td_note_unrecorded_irqs(sqlite, missing_events((struct coverage *)tracker));
}

static struct td_error *start(struct td_tracker *tracker)
{
	((struct coverage *)tracker)->interrupts = td_tracker_find(tracker, &td_interrupt_tracker);
	return NULL;
}

const struct td_tracker_class td_unrecorded_irq_tracker = {
	.size = sizeof(struct coverage),
	.subscriptions =
		(const struct td_subscription[]){
			{ "irq", "irq_handler_entry", .tag = HANDLERS, .accept = note_family },
			{ "irq_vectors", "*_entry", .tag = OF_THE_MACHINE, .accept = note_family },
			{ "powerpc", "timer_interrupt_entry", .tag = OF_THE_MACHINE, .accept = note_family },
			{ "ipi", "ipi_entry", .tag = OF_THE_MACHINE, .accept = note_family },
			{ "osnoise", "irq_noise", .tag = NOISE, .accept = note_family },
			{ "timer", "hrtimer_expire_entry", .handle = on_witness },
			{ "sched", "sched_waking", .handle = on_witness },
			{ "irq", "softirq_raise", .handle = on_witness },
			{ 0 },
		},
	.start = start,
	.amend = amend,
};
