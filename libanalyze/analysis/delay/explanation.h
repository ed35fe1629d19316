/* Where the time of one delay went. Names and sentences quote the trace, so escape them. */
#pragma once

#include "analysis/causes/part.h"
#include "analysis/delay/delay.h"

struct td_segment {
	int64_t ts, dur;
	size_t part; // index into parts
};

/** All zeros is empty. It owns all that it points to. */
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
	bool ticks;
	struct td_arena arena;
};

/** The parts, the reason and the culprit. Free @explanation even after an error. */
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
/** The longest of @culprits that has the explanation's reason, or else the longest; NULL if there are none.
 */
const struct td_culprit *td_main_culprit(const struct td_explanation *explanation,
					 const td_culprits *culprits);
