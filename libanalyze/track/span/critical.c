/*
 * Stretches with interrupts or preemption disabled. They belong to a CPU: one thread disables, and after a
 * switch another enables. An idle CPU has both disabled but delays nobody, so idle time is left out.
 */
#include "track/span/labels.h"
#include "track/span/span.h"
#include "track/symbols.h"

enum section {
	IRQS,
	PREEMPTION,
	SECTION_COUNT,
};

enum {
	FIELD_CALLER = 0, // of a disable
	FIELD_STATE = 0, // of cpu_idle
	LEAVING_IDLE = -1,
};

struct critical {
	struct td_span_tracker common;
	td_label_cache names;
	bool knows_text_start;
	uint64_t text_start;
};

struct section_state {
	struct td_open_span span;
	int64_t longest;
	enum {
		ENABLED,
		DISABLED,
		DISABLED_IN_IDLE,
	} state;
};

static struct section_state *section_of(struct td_tracker *tracker, const struct td_visit *visit,
					enum section section)
{
	return (struct section_state *)td_cpu_slot(tracker, visit->event->record.cpu) + section;
}

/* The caller is a signed 32-bit offset from _stext, though older formats declare it unsigned. */
static struct td_error *name_caller(struct critical *critical, const struct td_visit *visit,
				    const struct td_string **name)
{
	struct td_tracker *tracker = &critical->common.base;
	const struct td_field *field = visit->binding->fields[FIELD_CALLER];
	if (!field || field->class != TD_CLASS_NUMBER || !strcmp(field->name, "caller"))
		return td_label_of_function(tracker, &critical->names, visit, FIELD_CALLER, name);
	if (!critical->knows_text_start) {
		const struct td_ksym *stext = td_kallsyms_named(td_tracked_symbols(tracker), "_stext");
		critical->text_start = stext ? stext->addr : 0;
		critical->knows_text_start = true;
	}
	int32_t offset = (int32_t)td_visit_number(visit, FIELD_CALLER, 0);
	if (!critical->text_start)
		return td_label_printf(tracker, name, "_stext%c0x%x", offset < 0 ? '-' : '+',
				       offset < 0 ? -(uint32_t)offset : (uint32_t)offset);
	return td_label_of_address(tracker, &critical->names, 0,
				   critical->text_start + (uint64_t)(int64_t)offset, name);
}

static void begin(struct td_tracker *tracker, const struct td_visit *visit, enum section section,
		  const struct td_string *name)
{
	struct section_state *open = section_of(tracker, visit, section);
	td_span_begin(tracker, visit, section == IRQS ? TD_SPAN_IRQSOFF : TD_SPAN_PREEMPTOFF, name,
		      &open->span);
	open->state = DISABLED;
}

static struct td_error *end(struct td_tracker *tracker, const struct td_visit *visit,
			    struct section_state *open)
{
	if (open->state != DISABLED)
		return NULL;
	struct td_span_end at = td_span_end_at(visit, TD_UNKNOWN);
	open->longest = td_max(open->longest, td_span_duration(&open->span, &at));
	return td_span_close(tracker, &open->span, &at);
}

static struct td_error *on_disable(struct td_tracker *tracker, const struct td_visit *visit)
{
	enum section section = visit->binding->tag;
	struct section_state *open = section_of(tracker, visit, section);
	if (open->state == DISABLED)
		TD_TRY(td_span_abandon(tracker, &open->span));
	const struct td_string *name;
	TD_TRY(name_caller((struct critical *)tracker, visit, &name));
	begin(tracker, visit, section, name);
	if (section == PREEMPTION && !visit->thread->pid)
		open->state = DISABLED_IN_IDLE;
	return NULL;
}

static struct td_error *on_enable(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct section_state *open = section_of(tracker, visit, visit->binding->tag);
	TD_TRY(end(tracker, visit, open));
	open->state = ENABLED;
	return NULL;
}

static struct td_error *set_idle(struct td_tracker *tracker, const struct td_visit *visit,
				 enum section section, bool idle)
{
	struct section_state *open = section_of(tracker, visit, section);
	if (open->state == ENABLED || !td_same_clock(tracker, open->span.buffer, visit->event->record.buffer))
		return NULL;
	if (idle) {
		TD_TRY(end(tracker, visit, open));
		open->state = DISABLED_IN_IDLE;
	} else if (open->state == DISABLED_IN_IDLE) {
		begin(tracker, visit, section, open->span.name);
	}
	return NULL;
}

static struct td_error *on_switch(struct td_tracker *tracker, const struct td_visit *visit)
{
	return set_idle(tracker, visit, PREEMPTION, !td_visit_number(visit, 0, -1));
}

static struct td_error *on_idle(struct td_tracker *tracker, const struct td_visit *visit)
{
	return set_idle(tracker, visit, IRQS,
			(int32_t)td_visit_number(visit, FIELD_STATE, 0) != LEAVING_IDLE);
}

/* The header of the irqsoff and preemptoff tracers tells of the longest section that they saw. */
static struct td_error *add_worst(struct td_tracker *tracker, const struct td_worst_latency *worst,
				  const struct td_thread *thread, int64_t id)
{
	enum section section = strcmp(worst->tracer, "irqsoff") ? PREEMPTION : IRQS;
	const struct section_state *sections = td_cpu_slot(tracker, worst->cpu);
	if (sections[section].longest > worst->dur - worst->dur / 8)
		return NULL; // events have shown it already
	struct td_open_span span = {
		.ts = worst->ts,
		.id = id,
		.utid = thread->utid,
		.cpu = worst->cpu,
		.buffer = td_switch_buffer(tracker),
		.kind = section == IRQS ? TD_SPAN_IRQSOFF : TD_SPAN_PREEMPTOFF,
	};
	TD_TRY(td_label_printf(tracker, &span.name, "%s", worst->started_at ?: worst->tracer));
	return td_span_write(tracker, &span, worst->dur, TD_UNKNOWN, TD_UNKNOWN);
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	td_vec_each(worst, &tracker->info->worst_latencies) {
		// The idle threads are numbered by CPU, from 1.
		bool is_its = worst->pid ? td_thread_find(tracker, worst->pid) == thread
					 : thread->utid == worst->cpu + 1;
		if (is_its && worst->cpu < tracker->info->cpu_count && strstr(worst->tracer, "off"))
			TD_TRY(add_worst(tracker, worst, thread, tracker->info->worst_latencies.at - worst));
	}
	return NULL;
}

static struct td_error *finish(struct td_tracker *tracker)
{
	for (unsigned cpu = 0; cpu < tracker->info->cpu_count; cpu++) {
		const struct section_state *sections = td_cpu_slot(tracker, cpu);
		for (enum section section = 0; section < SECTION_COUNT; section++)
			if (sections[section].state == DISABLED)
				TD_TRY(td_span_leave_open(tracker, &sections[section].span, NULL,
							  TD_UNKNOWN));
	}
	return NULL;
}

static void free_critical(struct td_tracker *tracker)
{
	td_map_free(&((struct critical *)tracker)->names);
}

const struct td_tracker_class td_critical_tracker = {
	.size = sizeof(struct critical),
	.cpu_size = SECTION_COUNT * sizeof(struct section_state),
	.subscriptions =
		(const struct td_subscription[]){
			{ "preemptirq", "irq_disable", { "caller_offs|caller" }, on_disable, IRQS },
			{ "preemptirq", "irq_enable", { NULL }, on_enable, IRQS },
			{ "preemptirq", "preempt_disable", { "caller_offs|caller" }, on_disable, PREEMPTION },
			{ "preemptirq", "preempt_enable", { NULL }, on_enable, PREEMPTION },
			{ "sched", "sched_switch", { "next_pid" }, on_switch },
			{ "power", "cpu_idle", { "state" }, on_idle },
			{ 0 },
		},
	.start = td_span_tracker_start,
	.thread_end = thread_end,
	.finish = finish,
	.free = free_critical,
};
