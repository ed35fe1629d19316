/* The traced kernel's symbols, for trackers that name addresses. */
#pragma once

#include "symbol/kallsyms.h"
#include "track/tracker.h"

extern const struct td_tracker_class td_symbol_tracker, td_mapping_tracker, td_stack_tracker;

/** Loaded when td_symbol_tracker starts, and kept until the trackers are freed. It may be empty. */
const struct td_kallsyms *td_tracked_symbols(const struct td_tracker *tracker);
