/* The table of causes. docs/why.md lists the reasons in this order. */
#include "analysis/causes/cause.h"

const struct td_cause_class td_causes[TD_CAUSE_COUNT] = {
#define TD_IN_SLEEP(function) .in_sleep = (function),
#define TD_IN_WAIT(function) .in_wait = (function),
#define TD_IN_RUN(function) .in_run = (function),
#define TD_CAUSE(cause, name, reason, words, before_by, ...) { name, reason, words, before_by, __VA_ARGS__ },
#include "analysis/causes/cause_rows.h"
};

const char *td_cause_name(enum td_cause cause)
{
	return td_causes[cause].name;
}

const char *td_reason_name(enum td_reason reason)
{
	static const char *const names[TD_REASON_COUNT] = {
		[TD_REASON_CPU] = "cpu",
		[TD_REASON_INTERRUPT] = "interrupt",
		[TD_REASON_THROTTLED] = "throttled",
		[TD_REASON_LOCK] = "lock",
		[TD_REASON_PEER] = "peer",
		[TD_REASON_IO] = "io",
		[TD_REASON_PAGE_FAULT] = "page_fault",
		[TD_REASON_RECLAIM] = "reclaim",
		[TD_REASON_DIRTY_THROTTLE] = "dirty_throttle",
		[TD_REASON_STOPPED] = "stopped",
		[TD_REASON_FROZEN] = "frozen",
		[TD_REASON_TIMER_SLACK] = "timer_slack",
		[TD_REASON_TIMER_LATE] = "timer_late",
		[TD_REASON_HOST] = "host",
		[TD_REASON_UNKNOWN] = "unknown",
	};
	return names[reason];
}

struct td_error *td_cause_of_sleep(struct td_history *history, struct td_sleep *sleep, enum td_cause *cause,
				   struct td_claim *claim)
{
	*claim = td_claim_of(0, 0, NULL, NULL);
	for (*cause = 0; *cause < TD_CAUSE_UNKNOWN; ++*cause) {
		if (td_causes[*cause].in_sleep)
			TD_TRY(td_causes[*cause].in_sleep(history, sleep, claim));
		if (claim->end > claim->ts)
			break;
	}
	return NULL;
}

struct td_error *td_cause_of_wait(struct td_history *history, const struct td_wait *wait,
				  enum td_cause *cause, struct td_claim *claim)
{
	*claim = td_claim_of(0, 0, NULL, NULL);
	for (*cause = 0; *cause < TD_CAUSE_UNKNOWN; ++*cause) {
		if (td_causes[*cause].in_wait)
			TD_TRY(td_causes[*cause].in_wait(history, wait, claim));
		if (claim->end > claim->ts)
			break;
	}
	return NULL;
}
