/* The words of --event. */
#pragma once

#include "base/error.h"

/** Whether @glob, which is a name, a system or system:name, selects the event. */
bool td_event_glob_matches(const char *glob, const char *system, const char *name);
/** The error for a @glob that selects nothing. */
TD_NEVER_NULL struct td_error *td_event_glob_unmatched(const char *glob);
