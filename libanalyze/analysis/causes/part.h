/* The pieces that a delay's time is split into. Their names and labels quote the trace, so escape them. */
#pragma once

#include "model/history.h"

/** What took the time, at the end of the chain of wakers. Each has a row in cause_rows.h. */
enum td_cause {
#define TD_CAUSE(cause, ...) TD_CAUSE_##cause,
#include "analysis/causes/cause_rows.h"
#undef TD_CAUSE
	TD_CAUSE_COUNT,
};

/** What held a thread up, from its own side. */
enum td_reason {
	TD_REASON_NONE, // it ran, or slept for as long as it asked
	TD_REASON_CPU,
	TD_REASON_INTERRUPT,
	TD_REASON_THROTTLED,
	TD_REASON_LOCK,
	TD_REASON_PEER,
	TD_REASON_IO,
	TD_REASON_PAGE_FAULT,
	TD_REASON_RECLAIM,
	TD_REASON_DIRTY_THROTTLE,
	TD_REASON_STOPPED,
	TD_REASON_FROZEN,
	TD_REASON_TIMER_SLACK,
	TD_REASON_TIMER_LATE,
	TD_REASON_HOST,
	TD_REASON_UNKNOWN,
	TD_REASON_COUNT,
};

/** "thread", "wake_path"... */
const char *td_cause_name(enum td_cause cause);
/** "cpu", "lock"...; NULL for TD_REASON_NONE. */
const char *td_reason_name(enum td_reason reason);

static inline bool td_is_interrupt(enum td_cause cause)
{
	return cause == TD_CAUSE_IRQ || cause == TD_CAUSE_SOFTIRQ || cause == TD_CAUSE_NMI;
}

/** One waker in a chain. */
struct td_link {
	const struct td_link *woke; // the link that it woke; NULL if it woke the delayed thread
	int64_t utid, pid;
	const char *comm;
};

/** All the time with one cause. A number that does not apply is TD_UNKNOWN. */
struct td_part {
	enum td_cause cause;
	enum td_reason reason;
	const char *name; // the thread, the handler or the limit; or NULL
	int64_t utid, pid, priority; // of that thread
	int64_t waiter_priority; // of the thread that it kept off the CPU
	int64_t cpu;
	int64_t idle_state; // that the CPU was in, by the number that cpu_idle gives it
	int64_t by; // the utid of who stopped the thread, or whose requests were ahead of it
	const struct td_who *culprit; // the other thread that is to blame; or NULL
	const struct td_link *via; // the waker whose time this was; NULL for the delayed thread's own
	const char *detail; // what ended a sleep, or why time is unknown; or NULL
	const char *inferred_from; // what the reason was deduced from; NULL if events show it
	bool on_host; // its threads and its CPU are the host's
	const char *label; // cause, name and detail for people: "spinner (134) held the CPU"
	const char *via_text; // "b (136) <- c (137)", the nearest waker first; or empty
	int64_t dur;
	size_t id; // 0, 1, 2... in the order in which the parts first took time
	const struct td_part *longest_alike; // see struct td_culprit; it may be this part itself
};

/** A part with only its cause, CPU and chain known. */
static inline struct td_part td_part_of(enum td_cause cause, int64_t cpu, const struct td_link *via)
{
	return (struct td_part){
		.cause = cause,
		.utid = TD_UNKNOWN,
		.pid = TD_UNKNOWN,
		.priority = TD_UNKNOWN,
		.waiter_priority = TD_UNKNOWN,
		.cpu = cpu,
		.idle_state = TD_UNKNOWN,
		.by = TD_UNKNOWN,
		.via = via,
	};
}

/** A part of unknown cause; @why is static. */
static inline struct td_part td_part_unknown(const char *why, int64_t cpu, const struct td_link *via)
{
	struct td_part part = td_part_of(TD_CAUSE_UNKNOWN, cpu, via);
	part.detail = why;
	return part;
}
