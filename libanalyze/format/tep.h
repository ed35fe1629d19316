/* libtraceevent parses with process-wide state, so every use of its parsers goes through here. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

#include <event-parse.h>

/** Take the process-wide lock, and silence the library. */
void td_tep_lock(void);
void td_tep_unlock(void);

/**
 * Have @tep parse an event that has @field_lines and no print format. Gives NULL if it rejects them.
 * Takes the lock itself.
 */
struct td_error *td_tep_parse(struct tep_handle *tep, const char *system, const char *name, unsigned id,
			      const char *field_lines, struct tep_event **event);

TD_DEFINE_DROP(tep, struct tep_handle, tep_free)
