/* What the three forms of perf stat's output share: a line's meaning, and how lines make up runs. */
#pragma once

#include "counter/number.h"
#include "counter/parse/parse.h"

/** One count, as a parser found it. The text is borrowed. */
struct td_perf_count {
	int64_t ts; // since the run began, with -I
	const char *place; // "CPU3", "S0-D0-C1" or "comm-pid"; NULL for all together
	const char *cpu; // beside a thread, as simpleperf can count
	const char *cpus; // how many CPUs a core, socket or node stands for
	const char *status;
	struct td_value value, percent_running, percent_error;
	const char *unit, *event, *cgroup;
	int64_t running;
};

#define TD_PERF_COUNT_INIT ((struct td_perf_count){ .ts = TD_UNKNOWN, .running = TD_UNKNOWN })

/** Collects a file's counts. A file that was appended to holds several runs. Set the first members. */
struct td_perf_runs {
	const struct td_counter_file *file;
	struct td_counts *counts;
	const char *tool; // NULL for perf stat
	bool may_cut_percentages; // perf has printed only their whole part since Linux 6.2, with -x and -j
	bool open, timed, in_summary, placed;
	size_t first_sample;
	int64_t reading, interval_start, interval_end;
	struct td_map repeats; // how often each series has occurred in this reading
	size_t skipped, first_skipped;
};

void td_perf_runs_free(struct td_perf_runs *runs);
#define td_drop_perf_runs td_perf_runs_free

struct td_error *td_perf_add(struct td_perf_runs *runs, const struct td_perf_count *count);
/** Give the last count what perf printed on a further line; NULL values change nothing. */
void td_perf_amend(struct td_perf_runs *runs, struct td_value percent_running, struct td_value percent_error);
/** The next count begins another run. @elapsed may be TD_UNKNOWN. */
void td_perf_end_run(struct td_perf_runs *runs, int64_t elapsed);
/** Note a line that is not perf's, such as the command's own output. Fails if there are too many. */
struct td_error *td_perf_skip(struct td_perf_runs *runs, size_t line);
struct td_error *td_perf_finish(struct td_perf_runs *runs);

/** The line with which perf begins each run in a file. */
bool td_perf_is_start(const char *line);
/** A line that shows how perf was called, as a log or a copy from a terminal has. */
bool td_perf_is_command(const char *line);
/** "CPU3" gives "cpu", "S0-D0-C1" "core", "sh-12" "thread"; NULL if it is no place. */
const char *td_perf_place_kind(const char *place);
/** Whether perf follows such a place with a number of CPUs. */
bool td_perf_place_has_cpus(const char *kind);
/** The length of the "<not counted>" or "<not supported>" at @text, or 0. */
size_t td_perf_status_length(const char *text);
/** Set the value and status from @size bytes. */
struct td_error *td_perf_read_value(struct td_perf_count *count, const char *text, size_t size,
				    enum td_lone_mark lone_mark);
/** Whether it is an event that most runs count. */
bool td_perf_is_common_event(const char *name);
