/* A value of each CPU over time: its idle state, its frequency, or the depth of its run queue. */
#pragma once

#include "model/rows.h"

enum td_cpu_series {
	TD_CPU_IDLE, // a CPU that is awake has no row
	TD_CPU_FREQUENCY,
	TD_RUNQUEUE,
	TD_CPU_SERIES_COUNT,
};

struct td_cpu_level {
	int64_t ts, dur, end, cpu;
	int64_t value; // the state, the kHz or the depth; TD_UNKNOWN where the trace does not tell
	enum td_quality quality;
};

/** The series in @table; TD_CPU_SERIES_COUNT if that is any other table. */
enum td_cpu_series td_cpu_series_named(const char *table);
/**
 * Make sure that SQL can read the series' table. For a database of release 1.0.0, idle states and frequencies
 * are computed into TEMP; otherwise the error is TD_E_NOT_FOUND, and says to import again.
 */
struct td_error *td_cpu_series_provide(struct td_model *model, enum td_cpu_series series);

typedef struct td_error *td_cpu_level_visitor(void *context, const struct td_cpu_level *level);

/**
 * Provide the series, and visit its rows between @from and @to, clipped to that window, by CPU and then by
 * time.
 * @cpu is TD_UNKNOWN for every CPU.
 */
struct td_error *td_cpu_series_each(struct td_model *model, enum td_cpu_series series, int64_t cpu,
				    int64_t from, int64_t to, td_cpu_level_visitor *visit, void *context);
/** The row that holds @ts or ends there, whole. Its ts is TD_UNKNOWN if there is none. Provide the series
 * first. */
struct td_error *td_cpu_series_at(struct td_model *model, enum td_cpu_series series, int64_t cpu, int64_t ts,
				  struct td_cpu_level *level);
