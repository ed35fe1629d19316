/* What its name and priority tell of the job of a thread or a handler. A @comm may be NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** @names has blanks between them. One that ends in * stands for any name that starts so. */
bool td_name_is_among(const char *name, const char *names);

/** Whether this is the name of an interrupt that completes block requests. */
bool td_is_storage_interrupt(const char *name);
/** Whether this is the name of one of the kernel's own threads. */
bool td_is_kernel_thread(const char *comm);
/** Whether the kernel gave this name to a thread of one CPU or interrupt: "ksoftirqd/0", "irq/24-eth0". */
bool td_is_bound_kernel_thread(const char *comm);
/** Whether a sleep is a kernel thread's wait for work, which delays nobody. */
bool td_sleep_is_idle(const char *state, const char *comm);
/**
 * Whether a thread is real-time, and not one of the housekeepers, such as "rcuc/1", to which PREEMPT_RT gives
 * the lowest real-time priority so that every application's threads go first. Nor is the kernel's migration
 * thread, which waits for nothing but interrupts.
 */
bool td_is_urgent(int64_t priority, const char *comm);
