/* libpfm4, whose header cannot stand beside the kernel's own. */
#pragma once

#include <stdbool.h>

struct perf_event_attr;

/** Set in @attr the event that libpfm4 knows as @name on this machine. */
bool td_pfm_encode(const char *name, struct perf_event_attr *attr);
