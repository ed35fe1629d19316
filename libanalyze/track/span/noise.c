/* Interrupts that one event reports when they are over: osnoise's, and x86's NMI handlers. */
#include "base/times.h"
#include "track/span/interrupts.h"

enum {
	FIELD_START = 0, // of a noise
	FIELD_HANDLER = 0, // of nmi_handler
	FIELD_DURATION = 1,
	FIELD_NAME = 2, // of a noise
	FIELD_HANDLED = 2, // of nmi_handler
};

/* These events measure nanoseconds, which cannot be placed on a clock that counts anything else. */
static bool read_duration(const struct td_tracker *tracker, const struct td_visit *visit, int64_t *dur)
{
	*dur = td_visit_number(visit, FIELD_DURATION, -1);
	return *dur >= 0 && !tracker->info->buffers.at[visit->event->record.buffer].ticks;
}

/* A noise's duration leaves out the noises within it, which were reported first. */
static int64_t whole_duration(struct td_interrupted_cpu *cpu, struct td_noise noise)
{
	int64_t dur = noise.dur;
	for (size_t back = 1; back <= td_min(cpu->noise_count, TD_RECENT_NOISES); back++) {
		const struct td_noise *earlier = &cpu->recent[(cpu->noise_count - back) % TD_RECENT_NOISES];
		if (earlier->start <= noise.start)
			break;
		dur = td_time_add(dur, earlier->dur);
	}
	cpu->recent[cpu->noise_count++ % TD_RECENT_NOISES] = noise;
	return dur;
}

/* The start field is on the local clock. On another, the event's own time has to stand for the end. */
static int64_t start_time(const struct td_tracker *tracker, const struct td_record *record, int64_t start,
			  int64_t dur)
{
	enum {
		MAX_REPORTING_DELAY = 1000000,
	};
	const struct td_buffer_info *buffer = &tracker->info->buffers.at[record->buffer];
	int64_t latest = td_time_sub(record->ts, dur), local = td_time_add(start, buffer->ts_offset);
	int64_t delay = td_time_sub(latest, local);
	bool is_local = !buffer->clock || !strcmp(buffer->clock, "local");
	return is_local && delay >= -buffer->resolution && delay <= MAX_REPORTING_DELAY ? local : latest;
}

static struct td_error *name_noise(struct td_tracker *tracker, const struct td_visit *visit,
				   const struct td_string **name)
{
	if (visit->binding->tag == TD_SPAN_NMI)
		return td_label_printf(tracker, name, "nmi");
	if (visit->binding->tag == TD_SPAN_IRQ)
		return td_label_of_string(tracker, visit, FIELD_NAME, name);
	return td_label_of_softirq(tracker, &((struct td_interrupts *)tracker)->softirqs, visit,
				   td_visit_number(visit, FIELD_NAME, -1), name);
}

struct td_error *td_on_noise(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_interrupts *interrupts = (struct td_interrupts *)tracker;
	const struct td_record *record = &visit->event->record;
	enum td_span_kind kind = visit->binding->tag;
	struct td_noise noise = { .start = td_visit_number(visit, FIELD_START, 0) };
	if (!read_duration(tracker, visit, &noise.dur))
		return NULL;
	int64_t dur = whole_duration(td_cpu_slot(tracker, record->cpu), noise);
	const struct td_string *name;
	TD_TRY(name_noise(tracker, visit, &name));
	if (kind == TD_SPAN_NMI ? interrupts->nmi_handlers
				: td_map_get(&interrupts->paired, (uintptr_t)name) != NULL)
		return NULL; // its own events have made a span of it

	struct td_open_span span;
	td_span_begin(tracker, visit, kind, name, &span);
	span.ts = start_time(tracker, record, noise.start, dur);
	td_interrupt_time_add(tracker, visit, noise.dur);
	return td_span_write(tracker, &span, dur, noise.dur, TD_UNKNOWN);
}

struct td_error *td_on_nmi_handler(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_interrupts *interrupts = (struct td_interrupts *)tracker;
	int64_t dur;
	if (!read_duration(tracker, visit, &dur))
		return NULL;
	interrupts->nmi_handlers = true;
	const struct td_string *name;
	TD_TRY(td_label_of_function(tracker, &interrupts->handlers, visit, FIELD_HANDLER, &name));
	struct td_open_span span;
	td_span_begin(tracker, visit, TD_SPAN_NMI, name, &span);
	span.ts = td_time_sub(span.ts, dur);
	td_interrupt_time_add(tracker, visit, dur);
	return td_span_write(tracker, &span, dur, dur, td_visit_number(visit, FIELD_HANDLED, TD_UNKNOWN));
}
