/* From an event's definition to what perf_event_open() takes on this machine. */
#pragma once

#include "counter/bundle/bundle.h"
#include "record/pmu.h"

/** One way to count an event: there is one for each memory controller, or each kind of core. */
struct td_encoding {
	size_t event; // its position in the bundle
	const char *spelling;
	struct perf_event_attr attr;
	struct td_pmu pmu; // has no name unless the event is bound to one unit among others
	struct td_pmu_reading reading;
	bool starts_group; // it would not get a counter beside those before it
	bool reached; // it has been tried at a place that exists
	bool confined; // the kernel lets the caller count only in user mode
};

typedef TD_VEC(struct td_encoding) td_encodings;

/** Append those of a bundle's event, or none if the machine lacks it. @pmu_folder is TD_PMU_FOLDER. */
struct td_error *td_encode_event(const char *pmu_folder, const struct td_bundle *bundle, size_t event,
				 td_encodings *encodings);
