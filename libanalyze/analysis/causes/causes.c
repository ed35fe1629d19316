/* The table of causes. docs/why.md lists them, and the reasons, in this order. */
#include "analysis/causes/cause.h"

const struct td_cause_class td_causes[TD_CAUSE_COUNT] = {
	[TD_CAUSE_THREAD] = { "thread", TD_REASON_CPU, "held the CPU" },
	[TD_CAUSE_IRQ] = { "irq", TD_REASON_INTERRUPT, "interrupt" },
	[TD_CAUSE_SOFTIRQ] = { "softirq", TD_REASON_INTERRUPT, "soft interrupt" },
	[TD_CAUSE_NMI] = { "nmi", TD_REASON_INTERRUPT, "NMI" },
	[TD_CAUSE_IDLE] = { "idle", TD_REASON_UNKNOWN, "leaving idle" },
	[TD_CAUSE_WAKE_PATH] = { "wake_path", TD_REASON_UNKNOWN, "wake path" },
	[TD_CAUSE_TIMER_SLACK] = { "timer_slack", TD_REASON_TIMER_SLACK, "slept on within its timer slack" },
	[TD_CAUSE_TIMER_LATE] = { "timer_late", TD_REASON_TIMER_LATE, "timer late" },
	[TD_CAUSE_THROTTLED] = { "throttled", TD_REASON_THROTTLED, "throttled by",
				 .in_wait = td_was_throttled },
	[TD_CAUSE_RUNNING] = { "running", TD_REASON_NONE, "ran" },
	[TD_CAUSE_TIMER] = { "timer", TD_REASON_NONE, "slept on a timer" },
	[TD_CAUSE_STOPPED] = { "stopped", TD_REASON_STOPPED, "was stopped", " by ", td_was_stopped },
	[TD_CAUSE_FROZEN] = { "frozen", TD_REASON_FROZEN, "was frozen", " by ", td_was_frozen },
	[TD_CAUSE_DIRTY_THROTTLE] = { "dirty_throttle", TD_REASON_DIRTY_THROTTLE,
				      "was paused for writing faster than the disk",
				      .in_sleep = td_was_dirty_throttled },
	[TD_CAUSE_RECLAIM] = { "reclaim", TD_REASON_RECLAIM, "was in", .in_sleep = td_slept_in_reclaim,
			       .in_run = td_ran_in_reclaim },
	[TD_CAUSE_PAGE_FAULT] = { "page_fault", TD_REASON_PAGE_FAULT, "was in page faults",
				  .in_sleep = td_slept_in_fault, .in_run = td_ran_in_faults },
	[TD_CAUSE_DISK] = { "disk", TD_REASON_IO, "waited for a disk", " behind the requests of ",
			    td_slept_for_disk },
	[TD_CAUSE_SPIN] = { "spin", TD_REASON_LOCK, "spun on", " held by ", .in_run = td_spun_on_lock },
	[TD_CAUSE_VMEXIT] = { "vmexit", TD_REASON_NONE, "handled the guest's exit",
			      .in_run = td_ran_in_exit },
	[TD_CAUSE_SLEEP] = { "sleep", TD_REASON_UNKNOWN, "slept, woken by" },
	[TD_CAUSE_UNKNOWN] = { "unknown", TD_REASON_UNKNOWN, "unknown:" },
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
