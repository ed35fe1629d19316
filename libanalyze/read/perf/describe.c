/* What a perf.data says of itself: its machine and clock, and how much of that machine was recorded. */
#include "read/perf/perf.h"

#include <time.h>

static enum td_recording_scope find_scope(const struct td_perf *perf)
{
	bool of_tasks = perf->has_switches ? !perf->has_cpu_switches : perf->may_name_tasks;
	td_vec_each(event, &perf->events)
		of_tasks |= (*event)->starts_at_exec;
	if (perf->names_tasks || (of_tasks && !perf->names_all_tasks) ||
	    (perf->source.size && !perf->has_cpu_numbers))
		return TD_SCOPE_TASKS;
	// Newer versions list every CPU, because they follow tasks on all of them.
	bool of_cpus = perf->names_cpus || (perf->listed_cpus && perf->listed_cpus < perf->online_cpus);
	return of_cpus ? TD_SCOPE_CPUS : TD_SCOPE_MACHINE;
}

static bool has_sched_switch(const struct td_perf *perf)
{
	td_vec_each(event, &perf->events) {
		const struct td_event_type *type = (*event)->type;
		if (type && !strcmp(type->system, "sched") && !strcmp(type->name, "sched_switch"))
			return true;
	}
	return false;
}

static void choose_switches(struct td_perf *perf)
{
	const struct td_observer *observer = perf->trace->options.observer;
	struct td_task_log *log = &perf->log;
	bool has_tracepoint = has_sched_switch(perf);
	log->uses_switch_records = perf->has_switches && !perf->switches_lack_cpu &&
				   (!has_tracepoint || log->scope == TD_SCOPE_TASKS);
	if (perf->switches_lack_cpu)
		td_warn(observer, "its switch records have no CPU numbers, so they give no scheduling; add "
				  "--sample-cpu to perf record");
	else if (has_tracepoint && log->scope == TD_SCOPE_TASKS && !log->uses_switch_records)
		td_warn(observer,
			"perf recorded only some tasks, so sched_switch never shows them get a CPU and "
			"gives no scheduling; add -a or --switch-events to perf record");
}

static struct td_error *note_sysroot(struct td_perf *perf)
{
	const char *sysroot = perf->trace->options.sysroot;
	td_scoped(free) char *real = sysroot ? realpath(sysroot, NULL) : NULL;
	if (sysroot && !real)
		return td_error_errno("%s", sysroot);
	td_vec_each(event, &perf->events)
		if ((*event)->sample_type & PERF_SAMPLE_STACK_USER &&
		    !(perf->log.unwind_sysroot = td_arena_printf(&perf->trace->arena, "%s", real ?: "")))
			return td_error_nomem();
	return NULL;
}

static const char *clock_name(const struct td_perf *perf)
{
	switch (perf->events.at[0]->clock_id) {
	case TD_UNKNOWN:
		return "perf";
	case CLOCK_REALTIME:
		return "realtime";
	case CLOCK_MONOTONIC:
		return "mono";
	case CLOCK_MONOTONIC_RAW:
		return "mono_raw";
	case CLOCK_BOOTTIME:
		return "boot";
	case CLOCK_TAI:
		return "tai";
	default:
		return NULL;
	}
}

static unsigned guess_long_size(const struct td_perf *perf)
{
	const char *architecture = perf->trace->info.architecture;
	if (perf->log.kernel.anchor_addr > UINT32_MAX || !architecture)
		return perf->log.kernel.anchor && perf->log.kernel.anchor_addr <= UINT32_MAX ? 4 : 8;
	return strstr(architecture, "64") || !strcmp(architecture, "s390x") ? 8 : 4;
}

static struct td_error *describe_buffer(struct td_perf *perf)
{
	struct td_trace *trace = perf->trace;
	struct td_trace_info *info = &trace->info;
	info->big_endian = perf->big_endian;
	info->long_size = info->long_size ?: guess_long_size(perf);
	info->cpu_count = perf->source.stream_count = perf->cpus.count;
	info->data_size = perf->source.size;
	info->tasks = &perf->log;
	trace->catalog.abi =
		(struct td_abi){ info->long_size, perf->big_endian, td_release_of(info->kernel) };
	struct td_buffer_info buffer = {
		.name = "",
		.clock = perf->is_timed ? clock_name(perf) : "counter",
		.ticks = !perf->is_timed,
		.is_empty = !perf->source.size,
		.resolution = 1,
		.cpus = td_arena_alloc(&trace->arena, info->cpu_count * sizeof(*buffer.cpus)),
	};
	int64_t *last_ts = td_arena_alloc(&trace->arena, info->cpu_count * sizeof(*last_ts));
	if (!buffer.cpus || !last_ts)
		return td_error_nomem();
	for (unsigned cpu = 0; cpu < info->cpu_count; cpu++) {
		buffer.cpus[cpu] = (struct td_cpu_counts){ TD_UNKNOWN, TD_UNKNOWN };
		last_ts[cpu] = perf->cpus.at[cpu].latest_ts;
	}
	perf->log.last_ts = last_ts;
	return td_vec_push(&info->buffers, buffer);
}

struct td_error *td_perf_describe(struct td_perf *perf)
{
	TD_TRY(td_perf_log_tasks(perf) ?: td_perf_log_maps(perf));
	td_vec_free(&perf->notes);
	TD_TRY(describe_buffer(perf) ?: td_perf_make_types(perf));
	perf->log.scope = find_scope(perf);
	choose_switches(perf);
	return note_sysroot(perf);
}
