#include "symbol/frames.h"

#include <fnmatch.h>
#include <string.h>

/** These are called with the address of an interrupted instruction, not with a return address. */
static const char *const interrupt_entries[] = {
	"asm_*",	 "el[01]*_irq", "el[01]*_sync", "*_interrupt",
	"ret_from_intr", "page_fault",	"__irq_svc",	NULL,
};

/** These are put in place of a return address. */
static const char *const trampolines[] = { "return_to_handler", "*_trampoline", "ret_from_*", NULL };

/** What records an event and its stack. ptrace_stop and led_trigger_event are none of these. */
static const char *const tracer[] = {
	"trace_*",
	"__trace_*",
	"__traceiter_*",
	"__probestub_*",
	"do_trace_event_*",
	"*ftrace*",
	"event_trigger*",
	"*stacktrace*",
	"*stack_trace*",
	"k*probe_trace_func",
	"k*probe_dispatcher",
	"perf_trace_*",
	NULL,
};

/** The ways of giving up the CPU that say nothing of why. */
static const char *const scheduler[] = {
	"__schedule*",	       "schedule",	    "schedule_timeout*",
	"schedule_hrtimeout*", "schedule_idle",	    "schedule_preempt_disabled",
	"schedule_rtlock",     "schedule_user",	    "io_schedule*",
	"*preempt_schedule*",  "*_cond_resched*",   "rt_mutex_schedule",
	"context_switch",      "return_to_handler", NULL,
};

static bool matches(const char *const *patterns, const char *name)
{
	while (*patterns && fnmatch(*patterns, name, 0) != 0)
		patterns++;
	return *patterns;
}

bool td_frame_is_entry(const char *function, const char *inner)
{
	return matches(trampolines, function) || (inner && matches(interrupt_entries, inner));
}

bool td_frame_is_tracer(const char *function)
{
	return matches(tracer, function);
}

size_t td_blocked_depth(td_frame_namer *name_of, const void *stack, size_t count)
{
	size_t depth = 0;
	for (size_t i = 0; i < count && !depth; i++) {
		const char *name = name_of(stack, i);
		if (name && !strcmp(name, "__schedule"))
			depth = i + 1;
	}
	for (bool in_tracer = !depth; depth < count; depth++) {
		const char *name = name_of(stack, depth);
		if (name && matches(scheduler, name))
			in_tracer = false;
		else if (!name || !in_tracer || !td_frame_is_tracer(name))
			break;
	}
	return depth;
}

struct raw_stack {
	const struct td_kallsyms *names;
	const uint64_t *frames;
};

static const char *caller_name(const void *stack, size_t depth)
{
	const struct raw_stack *raw = stack;
	uint64_t frame = raw->frames[depth];
	const struct td_ksym *function = td_kallsyms_find(raw->names, frame);
	if (!function || (function->addr == frame && !td_frame_is_entry(function->name, NULL)))
		function = td_kallsyms_find(raw->names, frame - 1) ?: function;
	return function ? function->name : NULL;
}

const char *td_blocked_function(const struct td_kallsyms *names, const uint64_t *frames, size_t count)
{
	const struct raw_stack stack = { names, frames };
	size_t depth = td_blocked_depth(caller_name, &stack, count);
	return depth < count ? caller_name(&stack, depth) : NULL;
}
