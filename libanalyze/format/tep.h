/* libtraceevent parses with process-wide state, so every use of its parsers goes through here. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

#include <event-parse.h>

/** Take the process-wide lock, and silence the library. */
void td_tep_lock(void);
void td_tep_unlock(void);

TD_DEFINE_DROP(tep, struct tep_handle, tep_free)
