/* When one buffer lacked events. All zeros is a buffer that lost none. */
#pragma once

#include "base/vec.h"
#include "format/event.h"

struct td_lost_time {
	int64_t start, end; // of the events on either side
};

/** In order, and none overlaps another. */
typedef TD_VEC(struct td_lost_time) td_lost_times;

struct td_losses {
	td_lost_times anywhere;
	TD_VEC(td_lost_times) by_cpu;
};

struct td_error *td_losses_add(struct td_losses *losses, unsigned cpu, const struct td_gap *gap);
void td_losses_free(struct td_losses *losses);
/** The start of the first that overlaps @from to @to, which may be before @from; TD_UNKNOWN if none does. */
int64_t td_lost_times_first(const td_lost_times *times, int64_t from, int64_t to);
