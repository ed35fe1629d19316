/* The threads that are alive, or were until lately, and which of them a pid means. */
#pragma once

#include "track/core/names.h"

enum {
	// Ended threads that are kept, for the events that trail them and for those on other clocks.
	TD_BURIED_MAX = 2048,
};

/** The events that can announce one new thread, in the order in which the kernel sends them. */
enum td_birth {
	TD_BIRTH_UNSEEN,
	TD_BIRTH_RECORD, // perf's record of the fork
	TD_BIRTH_NEWTASK,
	TD_BIRTH_FORK,
	TD_BIRTH_WAKEUP,
};

/** A thread, followed in memory by each tracker's slot. */
struct td_life {
	struct td_thread thread;
	int64_t key; // the pid by which it is found; TD_UNKNOWN once that is another's
	struct td_name name;
	uint32_t parent_utid;
	uint32_t group_utid; // its process's oldest known thread
	enum td_birth birth; // the last announcement seen
	bool has_run; // it had an event on the clock of the switches
	bool untimed; // so far seen only on other clocks than that of the switches
	bool exiting;
	bool dead; // it will not run again
	bool buried;
	struct td_life *next; // among the buried, or the unused
};

struct td_threads {
	struct td_map by_pid;
	struct td_life **idle; // by CPU
	struct td_life **latest; // by CPU: the thread of its latest event, which may have lost its key since
	struct td_life nobody; // the latest, before a CPU's first event and after a gap
	TD_VEC(struct td_life *) all; // an unused one has utid 0
	struct td_life *first_buried, *last_buried, *unused;
	size_t buried_count, life_size;
	uint32_t last_utid;
	struct td_map saved_names, saved_tgids, mapped_processes; // by pid
	td_name_corrections corrections;
	struct td_sink *thread_sink, *name_sink;
};

/** @life_size includes the trackers' slots. */
struct td_error *td_threads_start(struct td_tracking *tracking, size_t life_size);
/** End every thread that is left. */
struct td_error *td_threads_finish(struct td_tracking *tracking);
void td_threads_free(struct td_tracking *tracking);

/** The living thread with @pid, which is new if there was none. Pid 0 is the idle thread of @cpu. */
struct td_error *td_threads_get(struct td_tracking *tracking, int32_t pid, unsigned cpu,
				struct td_life **life);
/** The thread of a record on another clock, which may seem to come before its birth or after its death. */
struct td_error *td_threads_get_untimed(struct td_tracking *tracking, const struct td_record *record,
					struct td_life **life);
/** The thread that @birth announces: a new one, unless it was just announced. @pid is not 0. */
struct td_error *td_threads_announce(struct td_tracking *tracking, int32_t pid, enum td_birth birth,
				     struct td_life **born);
/** @life has ended, though a few more events may name it. It is let go when many more have. */
void td_threads_bury(struct td_tracking *tracking, struct td_life *life);
/** Let the oldest go. Only between events, when no handler holds one. */
struct td_error *td_threads_release_buried(struct td_tracking *tracking);
/** By calling exec, @life takes the pid of its process's @leader, which gets the other one to die with. */
struct td_error *td_threads_take_pid(struct td_tracking *tracking, struct td_life *life,
				     struct td_life *leader);

static inline struct td_life *td_life_of(struct td_thread *thread)
{
	return (struct td_life *)thread;
}

/** Whether @comm is the name that @life has. */
static inline bool td_name_is(const struct td_life *life, struct td_bytes comm)
{
	const struct td_string *raw = life->name.raw;
	return raw && comm.data && raw->size == comm.size && !memcmp(raw->text, comm.data, comm.size);
}

/** An event shows that @life is called @comm now. Without data, it shows nothing. */
static inline struct td_error *td_name_seen(struct td_tracking *tracking, struct td_life *life,
					    struct td_bytes comm)
{
	return td_likely(!life->name.guessed && td_name_is(life, comm)) ? NULL
									: td_name_take(tracking, life, comm);
}

/** Make @event one of @life's. */
static inline void td_life_stamp(const struct td_life *life, struct td_event *event)
{
	event->utid = life->thread.utid;
	event->comm = life->thread.comm;
}
