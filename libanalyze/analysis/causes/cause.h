/*
 * A cause of delay is a row of cause_rows.h and, if it must be recognised, a file with the functions of that
 * row. They look at one sleep, wait or run of a thread, and claim the time that their cause explains.
 */
#pragma once

#include "analysis/causes/part.h"
#include "analysis/causes/sleep.h"

/** Texts are static or the history's. */
struct td_claim {
	int64_t ts, end; // it is empty unless end is the later
	const char *name, *detail, *inferred_from; // as in a part
	int64_t by;
};

typedef TD_VEC(struct td_claim) td_claims;

static inline struct td_claim td_claim_of(int64_t ts, int64_t end, const char *detail,
					  const char *inferred_from)
{
	return (struct td_claim){ ts, end, NULL, detail, inferred_from, TD_UNKNOWN };
}

/** Append a claim for each whole, outermost span of the thread, with its name as the detail. */
struct td_error *td_claim_spans(struct td_history *history, enum td_span_kind kind, int64_t utid,
				int64_t from, int64_t to, td_claims *claims);

/** Claim a sleep from its start or from when its timer was due, or leave @claim as it is. */
typedef struct td_error *td_sleep_recognizer(struct td_history *history, struct td_sleep *sleep,
					     struct td_claim *claim);
/** Claim a stretch of a wait, or leave @claim as it is. */
typedef struct td_error *td_wait_recognizer(struct td_history *history, const struct td_wait *wait,
					    struct td_claim *claim);
/** Append the claims that overlap the thread's run from @from to @to, in time order. */
typedef struct td_error *td_run_recognizer(struct td_history *history, int64_t utid, int64_t from, int64_t to,
					   td_claims *claims);

struct td_cause_class {
	const char *name;
	enum td_reason reason; // where the time is the delayed thread's own
	const char *words; // in a label: after the thread, and before the detail
	const char *before_by; // in a label, before the thread in td_part.by
	td_sleep_recognizer *in_sleep;
	td_wait_recognizer *in_wait;
	td_run_recognizer *in_run;
};

extern const struct td_cause_class td_causes[TD_CAUSE_COUNT];

#define TD_IN_SLEEP(function) td_sleep_recognizer function;
#define TD_IN_WAIT(function) td_wait_recognizer function;
#define TD_IN_RUN(function) td_run_recognizer function;
#define TD_CAUSE(cause, name, reason, words, before_by, ...) __VA_ARGS__
#include "analysis/causes/cause_rows.h"
#undef TD_CAUSE
#undef TD_IN_SLEEP
#undef TD_IN_WAIT
#undef TD_IN_RUN

/** The kind of reclaim that the stack of @sleep shows; or NULL. */
const char *td_reclaim_of_stack(const struct td_sleep *sleep);

/** A quick test before td_was_throttled(), for a search of many waits. */
bool td_may_be_throttled(const struct td_history *history, const td_refills *refills,
			 const struct td_wait *wait);

/** The first cause that claims @sleep or @wait; TD_CAUSE_UNKNOWN if none does. */
struct td_error *td_cause_of_sleep(struct td_history *history, struct td_sleep *sleep, enum td_cause *cause,
				   struct td_claim *claim);
struct td_error *td_cause_of_wait(struct td_history *history, const struct td_wait *wait,
				  enum td_cause *cause, struct td_claim *claim);
