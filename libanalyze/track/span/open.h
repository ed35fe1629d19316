/* What a thread is in at the moment, for the trackers outside span/. */
#pragma once

#include "track/context.h"
#include "track/span/span.h"

/** The system call that @thread is in, or NULL. @syscalls is the state of td_syscall_tracker. */
const struct td_open_span *td_open_syscall(const struct td_tracker *syscalls, struct td_thread *thread);
/** The innermost interrupt that @thread is in; TD_CONTEXT_TASK if none was recorded. */
enum td_context td_open_interrupt(const struct td_tracker *interrupts, struct td_thread *thread);
/**
 * The context of @visit's event. Where the trace has no flags, the open interrupts tell it.
 * @interrupts is the state of td_interrupt_tracker.
 */
enum td_context td_visit_context(const struct td_tracker *interrupts, const struct td_visit *visit);
