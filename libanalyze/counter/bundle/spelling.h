/* The parts of an event's name in perf: cycles:u, cpu_atom/cycles/u, r01c2, name [uncore_imc_0]. */
#pragma once

#include "counter/bundle/bundle.h"

/** A part that is too long is cut. */
struct td_spelling {
	char pmu[64]; // empty if none is named
	char event[256];
	char alias[128]; // what a term name= among the event's calls it; or empty
	char mode[16]; // the modifiers that limit what is counted: u, k, h, G, H, I
};

struct td_spelling td_spelling_split(const char *name);
/** Whether @name, in @unit, is a count of @event; if so, what its value must be multiplied by. */
bool td_spelling_matches(const struct td_counter_event *event, const char *name, const char *unit,
			 double *factor);
