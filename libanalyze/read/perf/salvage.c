/*
 * A file that lacks its end has lost the formats of its tracepoints. The scheduler's main ones have kept
 * their layouts since Linux 3.0, so they are known by their content: every record of an event must fit.
 */
#include "format/limits.h"
#include "read/perf/perf.h"

enum shape {
	WIDE_SWITCH, // with a long of 8 bytes
	NARROW_SWITCH,
	WAKEUP,
	OLD_WAKEUP, // with a field "success", before Linux 5.14
	SHAPES,
};

enum {
	COMM_SIZE = 16,
	FIRST_TASK = 8, // a name, a pid and a priority
	AFTER_TASK = FIRST_TASK + COMM_SIZE + 8,
	LOWEST_PRIORITY = 139,
	WAKEUP_EVENTS = 3,
};

/** The size of each record, with perf's padding. */
static const uint8_t sizes[SHAPES] = {
	[WIDE_SWITCH] = 68, [NARROW_SWITCH] = 60, [WAKEUP] = 36, [OLD_WAKEUP] = 44
};

static int32_t number_at(const struct td_perf *perf, struct td_bytes raw, size_t at)
{
	return (int32_t)td_perf_load(perf, raw.data + at, 4);
}

static bool has_task_at(const struct td_perf *perf, struct td_bytes raw, size_t at)
{
	int32_t pid = number_at(perf, raw, at + COMM_SIZE),
		priority = number_at(perf, raw, at + COMM_SIZE + 4);
	return memchr(raw.data + at, 0, COMM_SIZE) && pid >= 0 && pid <= TD_MAX_TEXT_PID && priority >= -1 &&
	       priority <= LOWEST_PRIORITY && (pid || raw.data[at] == 's');
}

static bool fits(const struct td_perf *perf, struct td_bytes raw, enum shape shape)
{
	if (raw.size != sizes[shape] || !has_task_at(perf, raw, FIRST_TASK))
		return false;
	if (shape >= WAKEUP)
		return (uint32_t)number_at(perf, raw, AFTER_TASK + (shape == OLD_WAKEUP ? 4 : 0)) <
		       TD_MAX_CPUS;
	return number_at(perf, raw, FIRST_TASK + COMM_SIZE) == number_at(perf, raw, TD_PERF_COMMON_PID) &&
	       has_task_at(perf, raw, AFTER_TASK + (shape == WIDE_SWITCH ? 8 : 4));
}

void td_perf_check_shape(const struct td_perf *perf, const struct td_perf_sample *sample)
{
	for (enum shape shape = 0; shape < SHAPES; shape++)
		sample->event->misfits |= !fits(perf, sample->raw, shape) << shape;
}

static bool has_shape(const struct td_perf_event *event, enum shape shape)
{
	return event->occurs && td_perf_is_tracepoint(event) && !(event->misfits >> shape & 1);
}

static void add_field(struct td_buf *text, const char *declaration, const char *prefix, const char *name,
		      unsigned size, unsigned *offset)
{
	td_buf_printf(text, "\tfield:%s %s%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", declaration, prefix, name,
		      *offset, size, *declaration != 'u' && size != COMM_SIZE);
	*offset += size;
}

static void add_task(struct td_buf *text, const char *prefix, unsigned *offset)
{
	add_field(text, "char", prefix, "comm[16]", COMM_SIZE, offset);
	add_field(text, "pid_t", prefix, "pid", 4, offset);
	add_field(text, "int", prefix, "prio", 4, offset);
}

static struct td_error *add_format(struct td_perf *perf, const char *name, uint64_t id, enum shape shape)
{
	td_scoped(buf) struct td_buf text = { 0 };
	unsigned offset = 0;
	td_buf_printf(&text, "name: %s\nID: %u\nformat:\n", name, (unsigned)id);
	add_field(&text, "unsigned short", "common_", "type", 2, &offset);
	add_field(&text, "unsigned char", "common_", "flags", 1, &offset);
	add_field(&text, "unsigned char", "common_", "preempt_count", 1, &offset);
	add_field(&text, "int", "common_", "pid", 4, &offset);
	td_buf_putc(&text, '\n');
	add_task(&text, shape < WAKEUP ? "prev_" : "", &offset);
	if (shape < WAKEUP) {
		add_field(&text, "long", "prev_", "state", shape == WIDE_SWITCH ? 8 : 4, &offset);
		add_task(&text, "next_", &offset);
		td_buf_puts(
			&text,
			"\nprint fmt: \"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%ld ==> next_comm=%s "
			"next_pid=%d next_prio=%d\", REC->prev_comm, REC->prev_pid, REC->prev_prio, "
			"REC->prev_state, REC->next_comm, REC->next_pid, REC->next_prio\n");
	} else {
		offset += shape == OLD_WAKEUP ? 4 : 0;
		add_field(&text, "int", "", "target_cpu", 4, &offset);
		td_buf_puts(&text,
			    "\nprint fmt: \"comm=%s pid=%d prio=%d target_cpu=%03d\", REC->comm, REC->pid, "
			    "REC->prio, REC->target_cpu\n");
	}
	return td_buf_check(&text)
		       ?: td_trace_add_format(perf->trace, "sched",
					      (struct td_bytes){ (uint8_t *)text.data, text.size });
}

struct td_error *td_perf_recover_formats(struct td_perf *perf)
{
	// The three share a layout. The kernel numbers them in this order, right after sched_switch.
	static const char *const wakeups[WAKEUP_EVENTS] = { "sched_wakeup_new", "sched_wakeup",
							    "sched_waking" };
	const struct td_perf_event *found = NULL;
	td_vec_each(event, &perf->events)
		if (has_shape(*event, WIDE_SWITCH) || has_shape(*event, NARROW_SWITCH)) {
			if (found && found->config != (*event)->config)
				return NULL;
			found = *event;
		}
	if (!found)
		return NULL;
	TD_TRY(add_format(perf, "sched_switch", found->config,
			  has_shape(found, WIDE_SWITCH) ? WIDE_SWITCH : NARROW_SWITCH));
	// A kernel that numbers its events the other way has its wakeups before, and sched_migrate_task
	// after.
	td_vec_each(event, &perf->events)
		if (found->config - (*event)->config - 2 < 2 &&
		    (has_shape(*event, WAKEUP) || has_shape(*event, OLD_WAKEUP)))
			return td_damage_note(&perf->trace->damage,
					      "sched_switch was recognised by its content");
	td_vec_each(event, &perf->events) {
		uint64_t which = (*event)->config - found->config - 1;
		if (which < WAKEUP_EVENTS && (has_shape(*event, WAKEUP) || has_shape(*event, OLD_WAKEUP)))
			TD_TRY(add_format(perf, wakeups[which], (*event)->config,
					  has_shape(*event, WAKEUP) ? WAKEUP : OLD_WAKEUP));
	}
	return td_damage_note(&perf->trace->damage,
			      "sched_switch and any wakeups were recognised by their content");
}
