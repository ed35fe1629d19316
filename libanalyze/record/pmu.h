/* The kernel's performance monitoring units, as sysfs describes them. */
#pragma once

#include "base/buf.h"
#include "base/ranges.h"

#include <linux/perf_event.h>

#define TD_PMU_FOLDER "/sys/bus/event_source/devices"

struct td_pmu {
	char name[64];
	uint32_t type;
	bool core; // it counts what a CPU runs, as against a part that several share
	char cpus[256]; // those to open it on, such as "0-7"; empty for all
};

typedef TD_VEC(struct td_pmu) td_pmus;

/** What a unit says of one of its named events. All zeros is a plain count. */
struct td_pmu_reading {
	double scale; // how many of @unit one count is
	char unit[32];
	bool snapshot; // it reads a level, such as a cache's occupancy, and does not add up
};

/**
 * Append the units in @folder that are called @name or @name_N, with or without "uncore_" before that. The
 * name "cpu" finds each kind of core, and NULL finds every unit.
 */
struct td_error *td_pmus_find(const char *folder, const char *name, td_pmus *pmus);
/** Set the type and config from "event=0x3c,umask=1", "r1a8" or the name of one of the unit's events. */
bool td_pmu_encode(const char *folder, const struct td_pmu *pmu, const char *terms,
		   struct perf_event_attr *attr, struct td_pmu_reading *reading);

/** The first line of a small file. False if there is none, or it does not fit. */
bool td_read_line(char *line, size_t size, const char *path_format, ...) TD_PRINTF(3, 4);
