/*
 * perf stat -x. Its lines have no header and no quoting, and a thread's name, an event's name or a decimal
 * comma may hold the separator. So a line is fitted to this in every way, and must fit in just one:
 *
 *	[time] [place [cpus]] value unit event [cgroup] [error%] running percent [figure its-unit]
 *
 * Before Linux 4.1 a line ended after the event or the error, and before 3.14 it had no unit.
 */
#pragma once

#include "counter/parse/fields.h"
#include "counter/parse/perf.h"

#define TD_USUAL_SEPARATORS ",;\t|"

/** One way to read a line. */
struct td_perf_fit {
	struct td_perf_count count;
	char decimal_mark; // of the percentage; 0 if it shows none
	char place[TD_FIELD_SIZE], value[TD_FIELD_SIZE], event[TD_FIELD_SIZE], cgroup[TD_FIELD_SIZE];
};

/** In how many ways @fields fit today's form, or the @old one. @fit gets the first, and borrows from them. */
size_t td_perf_fit(const struct td_fields *fields, bool old, struct td_perf_fit *fit);

/* The rest judge a line that does not fit. */

/** Whether it only holds a further figure for the count before it: no value, and no event. */
bool td_perf_is_further_figure(const struct td_fields *fields);
bool td_perf_resembles_count(const struct td_fields *fields);
/** Whether, cut at a usual separator, it has a value and a common event. It is then left cut in @fields. */
bool td_perf_names_common_event(struct td_fields *fields, const char *line);
/** Why it does not fit. */
TD_NEVER_NULL struct td_error *td_perf_misfit(const struct td_fields *fields);
