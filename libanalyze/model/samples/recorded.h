/* What a trace recorded and what it lacks, as far as that bears on samples. */
#pragma once

#include "model/database/selection.h"

/**
 * Whether the trace has an event that one of @globs, with blanks between, matches. For what is @derived from
 * all events, it is enough that the file had one.
 */
struct td_error *td_recorded_any(struct td_db *db, const char *globs, bool derived, bool *found);
/** Whether the import derived any switch or wait, from whichever events. */
struct td_error *td_recorded_scheduling(struct td_db *db, bool *found);
/** Whether some span of this @kind was seen to end. */
struct td_error *td_recorded_spans(struct td_db *db, const char *kind, bool *found);
/** Whether a filter dropped switches, so that threads may have run unseen and inferred samples can be too
 * long. */
struct td_error *td_recorded_some_switches(struct td_db *db, bool *only_some);
/** Append the name of the buffer that spans of @kind, or scheduling for NULL, came from, unless it is
 * @except. */
struct td_error *td_recorded_buffer(struct td_db *db, const char *kind, int64_t except, struct td_buf *name);

struct td_loss_count {
	int64_t gaps; // that overlap the window
	int64_t unplaced; // events that the kernel lost at unknown times
	bool wrapped; // some CPU's start was overwritten
};

/** With @any_cpu, the CPUs of @scope do not narrow the count. */
struct td_error *td_recorded_losses(struct td_db *db, const struct td_scope *scope, bool any_cpu,
				    struct td_loss_count *losses);
