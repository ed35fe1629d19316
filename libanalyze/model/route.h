/* The run queues that a waiting thread was on. */
#pragma once

#include "model/history.h"

/** The time that a waiting thread spent on one CPU's run queue. */
struct td_leg {
	int64_t cpu, ts, end;
	bool guessed; // it moved on at a time that was not recorded
};

typedef TD_VEC(struct td_leg) td_route;

/** Fill @route with legs that cover the wait, in time order. */
struct td_error *td_history_route(struct td_history *history, const struct td_wait *wait, td_route *route);
