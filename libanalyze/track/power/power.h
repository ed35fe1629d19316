/* The tracker of td_cpu_idle and td_cpu_frequency. */
#pragma once

#include "track/tracker.h"

extern const struct td_tracker_class td_power_tracker;
