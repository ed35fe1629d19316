/* Where the time of one delay went. Names and sentences quote the trace, so escape them. */
#pragma once

#include "analysis/causes/part.h"
#include "analysis/delay/delay.h"

struct td_segment {
	int64_t ts, dur;
	size_t part; // index into parts
};

/** The parts that differ only in CPU, priority or chain, taken together. */
struct td_culprit {
	const struct td_part *part; // the longest of them
	int64_t dur;
	bool one_cpu, one_chain; // whether they share those of @part
};

/** A sleep of the delayed thread itself. */
struct td_own_sleep {
	struct td_state state;
	int64_t priority; // when it next ran
};

/** All zeros is empty. It owns all that it points to, except the texts of its sleeps and waits. */
struct td_explanation {
	struct td_delay delay;
	int64_t pid, priority, cpu; // of the delayed thread, at the delay's end; may be TD_UNKNOWN
	const char *comm;
	enum td_reason reason; // that took the most; never TD_REASON_NONE
	const struct td_who *culprit; // the host's thread, where the reason is the host; or NULL
	const char *inferred_from; // NULL if events show the reason

	// From td_explain() only:
	const char *blocked_in, *kernel_stack, *user_stack; // may be NULL
	const char *headline; // "victim (133) waited 21.2 ms for CPU 2"
	const char *verdict; // a few sentences
	const char *command; // the tdshow command for the raw events

	TD_VEC(struct td_part) parts; // the longest first; they add up to delay.dur
	TD_VEC(struct td_segment) segments; // in time order, with no gap and no overlap
	TD_VEC(struct td_culprit) culprits; // the longest first
	const struct td_culprit *main; // the longest with the reason, or else the longest; or NULL

	// The delayed thread's own, in time order. Their texts last only as long as the history.
	TD_VEC(struct td_own_sleep) sleeps;
	td_waits waits;
	bool guessed_route, assumed_event; // whether any part rests on such an assumption

	bool ticks;
	struct td_arena arena;
};

/** The parts, the reason and the culprit. Free @explanation even after an error. */
struct td_error *td_explain_parts(struct td_history *history, const struct td_delay *delay,
				  struct td_explanation *explanation);
void td_explanation_free(struct td_explanation *explanation);
#define td_drop_explanation td_explanation_free

/** After td_explain_parts(), set what the thread was in, and its stacks. */
struct td_error *td_explanation_place(struct td_history *history, struct td_explanation *explanation);
/** Whether blocked_in tells more than that the thread was asleep or runnable. */
bool td_place_is_telling(const struct td_explanation *explanation);

/** The longest stretch of @part, or NULL. */
const struct td_segment *td_longest_segment(const struct td_explanation *explanation,
					    const struct td_part *part);
