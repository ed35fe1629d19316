/* When each CPU was idle or held by a real-time thread. It is read once, and serves many waits. */
#pragma once

#include "model/history.h"
#include "model/interrupts.h"

/* The slices of one CPU that can matter, each list in time order. */
struct td_cpu_slices {
	int64_t cpu;
	td_slices realtime, idle;
	TD_VEC(int64_t) net_times; // of the real-time slices before each, and then of all; without interrupts
};

/* How one thread, or idleness, had a CPU during a wait. */
struct td_hold {
	int64_t cpu, utid, priority;
	int64_t ts, time;
};

struct td_holders {
	TD_VEC(struct td_cpu_slices) cpus;
	td_interrupts interrupts;
	struct td_map holds; // by utid; their times are 0 between searches
	struct td_map habits;
	struct td_arena arena;
	int64_t steps;
};

/** Free @machine even after an error. */
struct td_error *td_holders_read(struct td_history *history, int64_t from, int64_t to,
				 struct td_holders *machine);
void td_holders_free(struct td_holders *machine);
#define td_drop_holders td_holders_free

/** False if td_holders_find() would find neither a hog nor an idle CPU between @from and @to. It is far
 * quicker. */
bool td_holders_may_find(const struct td_holders *machine, int64_t from, int64_t to);
/** The longest holds of the CPU of @leg (any, if that is unknown) by a real-time thread, and of another by
 * idleness. */
void td_holders_find(struct td_holders *machine, const struct td_leg *leg, struct td_hold *hog,
		     struct td_hold *idle);
