/* How a kind of trouble is looked for, in a whole trace or in one explanation. */
#pragma once

#include "analysis/causes/wording.h"
#include "analysis/delay/ledger.h"
#include "analysis/findings/finding.h"

#define TD_MICROSECONDS INT64_C(1000)
#define TD_MILLISECONDS INT64_C(1000000)

/* docs/findings.md lists these limits. */
#define TD_SHORTEST_INVERSION (100 * TD_MICROSECONDS)
#define TD_SHORTEST_HOG (5 * TD_MILLISECONDS)
#define TD_SHORTEST_IDLE_WAIT (2 * TD_MILLISECONDS)
#define TD_LONG_HANDLER (1 * TD_MILLISECONDS)
#define TD_LATE_TIMER (1 * TD_MILLISECONDS)

struct td_finder_search {
	struct td_history *history;
	const struct td_scope *scope;
	struct td_findings *findings;
	const td_waits *waits; // those worth a look
	const struct td_explanation *explanation; // of the delay, in a search of one
};

/** The effort that a search may take: @least, and more on a large trace, where it has more to get through. */
int64_t td_finder_effort(const struct td_finder_search *search, int64_t least);

typedef struct td_error *td_finder(const struct td_finder_search *search);

/** Explain @delay, and let @find search that explanation. */
struct td_error *td_search_delay(const struct td_finder_search *search, const struct td_delay *delay,
				 td_finder *find);

/** A kind of finding. It is defined in its finder's file, and listed in search.c. */
struct td_finding_kind {
	const char *name, *title;
	double weight; // of its length, in its harm
	td_finder *in_trace, *in_delay; // either may be NULL, where another kind's finder finds this one too
	bool in_ticks; // it can be judged on a clock that counts ticks
	bool minor; // in a delay, it is listed only if it lasted a tenth of it
};

extern const struct td_finding_kind td_inversion_kind, td_hog_kind, td_idle_cpu_kind, td_storm_kind,
	td_long_handler_kind, td_late_timer_kind, td_d_state_kind, td_throttling_kind, td_stop_kind,
	td_lock_wait_kind, td_slow_reply_kind, td_memory_stall_kind, td_stolen_time_kind, td_imbalance_kind,
	td_loss_kind;

/** The words of a finding, while they are written. */
struct td_words {
	struct td_buf text, evidence, command;
};

void td_words_free(struct td_words *words);
#define td_drop_words td_words_free

/** An occurrence that has no thread and no CPU yet. */
struct td_finding td_finding_of(const struct td_finding_kind *kind, enum td_severity severity, int64_t ts,
				int64_t dur);
/** Put it on the delayed thread, and on @cpu. */
void td_finding_place(struct td_finding *occurrence, const struct td_explanation *explanation, int64_t cpu);

/**
 * Count an occurrence, under the cause that its kind and @culprit make. If it is the worst of them so far,
 * *@finding is where td_finding_tell() must put its words; otherwise NULL.
 */
struct td_error *td_findings_count(struct td_findings *findings, const struct td_finding *occurrence,
				   const char *culprit, struct td_finding **finding);
struct td_error *td_finding_tell(struct td_findings *findings, struct td_finding *finding,
				 struct td_words *words);
struct td_error *td_findings_note(struct td_findings *findings, const char *format, ...) TD_PRINTF(2, 3);
/**
 * Put the gravest first, and keep only a few of each kind. Minor ones that lasted less than
 * @shortest are dropped. Nothing can be counted after this.
 */
struct td_error *td_findings_close(struct td_findings *findings, int64_t shortest);

/** What the trace can and cannot tell of the late timer in @part. */
struct td_error *td_put_late_timer_reason(struct td_buf *out, struct td_history *history,
					  const struct td_explanation *explanation,
					  const struct td_part *part);

/** Fill the empty @waits with those worth a look, in no promised order. If some are left out, @findings gets
 * a note. */
struct td_error *td_notable_waits_read(struct td_history *history, const struct td_scope *scope,
				       struct td_findings *findings, td_waits *waits);
