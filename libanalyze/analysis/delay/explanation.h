/* Where the time of one delay went. Names and sentences quote the trace, so escape them. */
#pragma once

#include "analysis/delay/delay.h"

enum td_cause {
	TD_CAUSE_THREAD, // another thread held the CPU
	TD_CAUSE_IRQ,
	TD_CAUSE_SOFTIRQ,
	TD_CAUSE_NMI,
	TD_CAUSE_IDLE, // the CPU was leaving idle
	TD_CAUSE_WAKE_PATH, // from sched_waking to sched_wakeup
	TD_CAUSE_TIMER_LATE, // the timer was due, and its interrupt had not come
	TD_CAUSE_RUNNING, // the thread itself ran, or a waker did
	TD_CAUSE_TIMER, // asleep until a timer was due
	TD_CAUSE_DISK, // asleep until a block request completed
	TD_CAUSE_SLEEP, // asleep until something else, such as an interrupt
	TD_CAUSE_UNKNOWN,
};

/** "thread", "wake_path"... */
const char *td_cause_name(enum td_cause cause);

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
	const char *name; // the thread or the handler; or NULL
	int64_t utid, pid, priority; // of that thread
	int64_t waiter_priority; // of the thread that it kept off the CPU
	int64_t cpu;
	const struct td_link *via; // the waker whose time this was; NULL for the delayed thread's own
	const char *detail; // what ended a sleep, or why time is unknown; or NULL
	const char *label; // cause, name and detail for people: "spinner (134) held the CPU"
	const char *via_text; // "b (136) <- c (137)", the nearest waker first; or empty
	int64_t dur;
};

struct td_segment {
	int64_t ts, dur;
	size_t part; // index into parts
};

/** All zeros is empty. It owns all that it points to. */
struct td_explanation {
	struct td_delay delay;
	int64_t pid, priority, cpu; // of the delayed thread, at the delay's end; may be TD_UNKNOWN
	const char *comm;
	const char *headline; // "victim (133) waited 21.2 ms for CPU 2"
	const char *verdict; // a few sentences
	const char *command; // the tdshow command for the raw events
	TD_VEC(struct td_part) parts; // the longest first; they add up to delay.dur
	TD_VEC(struct td_segment) segments; // in time order, with no gap and no overlap
	bool ticks;
	struct td_arena arena;
};

/** All but the headline, the verdict and the command. Free @explanation even after an error. */
struct td_error *td_explain_parts(struct td_history *history, const struct td_delay *delay,
				  struct td_explanation *explanation);
void td_explanation_free(struct td_explanation *explanation);
#define td_drop_explanation td_explanation_free

/** The parts that differ only in CPU, priority or chain, taken together. */
struct td_culprit {
	const struct td_part *part; // the longest of them
	int64_t dur;
	bool one_cpu, one_chain; // whether they share those of @part
};

typedef TD_VEC(struct td_culprit) td_culprits;

/** Fill the empty @culprits, the longest first, and @of_part (if not NULL) with each part's index among them.
 */
struct td_error *td_explanation_culprits(const struct td_explanation *explanation, td_culprits *culprits,
					 size_t *of_part);
