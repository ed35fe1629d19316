/*
 * A row for each cause of delay: its constant without TD_CAUSE_, the first members of its struct
 * td_cause_class, and any functions that recognise it. Whoever includes this file defines TD_CAUSE first.
 * docs/why.md has this order.
 */
TD_CAUSE(THREAD, "thread", TD_REASON_CPU, "held the CPU", NULL)
TD_CAUSE(IRQ, "irq", TD_REASON_INTERRUPT, "interrupt", NULL)
TD_CAUSE(SOFTIRQ, "softirq", TD_REASON_INTERRUPT, "soft interrupt", NULL)
TD_CAUSE(NMI, "nmi", TD_REASON_INTERRUPT, "NMI", NULL)
TD_CAUSE(IDLE, "idle", TD_REASON_UNKNOWN, "leaving idle", NULL) // the CPU was leaving idle
TD_CAUSE(WAKE_PATH, "wake_path", TD_REASON_UNKNOWN, "wake path", NULL) // from sched_waking to sched_wakeup
TD_CAUSE(TIMER_SLACK, "timer_slack", TD_REASON_TIMER_SLACK, "slept on within its timer slack", NULL)
// the timer was due, and its interrupt had not come
TD_CAUSE(TIMER_LATE, "timer_late", TD_REASON_TIMER_LATE, "timer late", NULL)
TD_CAUSE(THROTTLED, "throttled", TD_REASON_THROTTLED, "throttled by", NULL, TD_IN_WAIT(td_was_throttled))
TD_CAUSE(RUNNING, "running", TD_REASON_NONE, "ran", NULL) // the thread itself ran, or a waker did
TD_CAUSE(TIMER, "timer", TD_REASON_NONE, "slept on a timer", NULL) // asleep until a timer was due
// Where several of these could explain a sleep or a run, the first does.
TD_CAUSE(STOPPED, "stopped", TD_REASON_STOPPED, "was stopped", " by ", TD_IN_SLEEP(td_was_stopped))
TD_CAUSE(FROZEN, "frozen", TD_REASON_FROZEN, "was frozen", " by ", TD_IN_SLEEP(td_was_frozen))
TD_CAUSE(DIRTY_THROTTLE, "dirty_throttle", TD_REASON_DIRTY_THROTTLE,
	 "was paused for writing faster than the disk", NULL, TD_IN_SLEEP(td_was_dirty_throttled))
TD_CAUSE(RECLAIM, "reclaim", TD_REASON_RECLAIM, "was in", NULL,
	 TD_IN_SLEEP(td_slept_in_reclaim) TD_IN_RUN(td_ran_in_reclaim))
TD_CAUSE(PAGE_FAULT, "page_fault", TD_REASON_PAGE_FAULT, "was in page faults", NULL,
	 TD_IN_SLEEP(td_slept_in_fault) TD_IN_RUN(td_ran_in_faults))
TD_CAUSE(DISK, "disk", TD_REASON_IO, "waited for a disk", " behind the requests of ",
	 TD_IN_SLEEP(td_slept_for_disk))
TD_CAUSE(SPIN, "spin", TD_REASON_LOCK, "spun on", " held by ", TD_IN_RUN(td_spun_on_lock))
TD_CAUSE(VMEXIT, "vmexit", TD_REASON_NONE, "handled the guest's exit", NULL, TD_IN_RUN(td_ran_in_exit))
// asleep until something else, such as an interrupt
TD_CAUSE(SLEEP, "sleep", TD_REASON_UNKNOWN, "slept, woken by", NULL)
TD_CAUSE(UNKNOWN, "unknown", TD_REASON_UNKNOWN, "unknown:", NULL)
