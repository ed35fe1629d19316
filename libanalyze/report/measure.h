/* One kind of latency, measured as tdlat does, and the blocks that show it. */
#pragma once

#include "analysis/latency/request.h"
#include "report/report.h"

/** Set the first members, and leave the rest zero. */
struct td_measure {
	const char *kind, *by, *sort; // as tdlat takes them
	bool self;
	const char *key, *title; // of its table; NULL for those of the kind
	td_sample_visitor *watch; // optional: sees each sample
	void *watcher;

	struct td_latency_request request;
	size_t rows; // of the groups, how many its table shows
	struct td_buf lack; // why it was not recorded, and what to do
	bool recorded; // whether the trace has what the kind needs
};

struct td_error *td_measure_run(struct td_reporter *reporter, struct td_measure *measure);
void td_measure_free(struct td_measure *measure);
#define td_drop_measure td_measure_free

/** In place of the blocks of a kind that was not recorded. */
void td_measure_add_lack(struct td_reporter *reporter, const struct td_measure *measure);
/** Add a table of the first groups. */
struct td_error *td_measure_add_table(struct td_reporter *reporter, const struct td_measure *measure,
				      unsigned summary_rows);
/** Add a histogram of the samples of @count groups together, unless they have none. */
struct td_error *td_measure_add_histogram(struct td_reporter *reporter, const struct td_measure *measure,
					  const char *title, const struct td_group *groups, size_t count);
/** "name", "comm (pid)", "CPU 2"... */
const char *td_measure_group_name(struct td_reporter *reporter, const struct td_group *group);
