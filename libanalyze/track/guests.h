/* The tracker of td_guest, and of the trace ids in meta. */
#pragma once

#include "track/tracker.h"

extern const struct td_tracker_class td_guest_tracker;
