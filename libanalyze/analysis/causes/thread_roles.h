/* What a thread's name and priority tell of its job. A @comm may be NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Whether the kernel gave this name to a thread of one CPU or interrupt: "ksoftirqd/0", "irq/24-eth0". */
bool td_is_bound_kernel_thread(const char *comm);
/** Whether a sleep is a kernel thread's wait for work, which delays nobody. */
bool td_sleep_is_idle(const char *state, const char *comm);
/**
 * Whether a thread is real-time, and not one of the housekeepers, such as "rcuc/1", to which PREEMPT_RT gives
 * the lowest real-time priority so that every application's threads go first.
 */
bool td_is_urgent(int64_t priority, const char *comm);
