/* What a recording watches: the places where counters are opened. */
#pragma once

#include "base/vec.h"

#include <sys/types.h>

/** A thread on any CPU, or a CPU with any thread. */
struct td_watched {
	pid_t pid; // -1 for a CPU
	int cpu; // -1 for a thread
	char comm[64];
};

struct td_watch {
	TD_VEC(struct td_watched) places;
	bool inherit; // threads and processes that a thread starts count as its own
	bool from_exec; // counting begins by itself when the thread calls exec
	bool sparse; // most threads sleep throughout, and those get no samples
};

struct td_error *td_watch_cpus(struct td_watch *watch);
/** Each thread of the process @pid; none if there is no such process. */
struct td_error *td_watch_process(struct td_watch *watch, pid_t pid);
struct td_error *td_watch_all_threads(struct td_watch *watch);
/** One thread, under the name that it has now. */
struct td_error *td_watch_thread(struct td_watch *watch, pid_t pid);

static inline void td_drop_watch(struct td_watch *watch)
{
	td_vec_free(&watch->places);
}
