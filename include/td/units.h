/* Times, durations and counts as people write them. */
#ifndef TD_UNITS_H
#define TD_UNITS_H

#include <td/base.h>

/** Short text returned by value: printf("%s", td_duration_text(ns, false).text) */
struct td_short_text {
	char text[40];
};

/** "123.456789012", as trace-cmd report -t prints it; ticks are a plain integer. */
TD_API struct td_short_text td_time_text(int64_t ts, bool ticks);
/** "850 ns", "12.3 us", "1.50 ms", "2.00 s", or "1234 ticks". */
TD_API struct td_short_text td_duration_text(int64_t duration, bool ticks);
/** "10,011,747" */
TD_API struct td_short_text td_count_text(int64_t count);

/** "200us", "1.5 ms", "2s", "3min", in nanoseconds. The unit is required, but for 0. */
TD_API struct td_error *td_duration_parse(const char *text, int64_t *ns);

#endif
