/* Waits for contended kernel locks. */
#include "track/span/labels.h"
#include "track/span/nest.h"

#include <inttypes.h>

enum {
	FIELD_LOCK,
	FIELD_FLAGS = 1, // of a begin
	FIELD_RETURN = 1, // of an end
};

/* The kernel's LCB_F_ flags. */
enum {
	SPIN = 1 << 0,
	READ = 1 << 1,
	WRITE = 1 << 2,
	RT = 1 << 3,
	PERCPU = 1 << 4,
	MUTEX = 1 << 5,
};

static const char *lock_type(int64_t flags)
{
	if (flags & MUTEX)
		return "mutex";
	if (flags & PERCPU)
		return "percpu-rwsem";
	if (flags & RT)
		return flags & (READ | WRITE) ? "rt-rwlock" : "rtmutex";
	if (flags & (READ | WRITE))
		return flags & SPIN ? "rwlock" : "rwsem";
	return flags & SPIN ? "spinlock" : "semaphore";
}

static struct td_error *on_begin(struct td_tracker *tracker, const struct td_visit *visit)
{
	uint64_t lock = td_visit_number(visit, FIELD_LOCK, 0);
	int64_t flags = td_visit_number(visit, FIELD_FLAGS, 0);
	TD_TRY(td_nest_unwind_cut(tracker, visit));
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	size_t count = td_nest_find(nest, lock);
	// A mutex begins again each time that it changes between spinning and sleeping.
	if (count && flags & MUTEX)
		return NULL;
	// A spinlock at the address of the lock being waited for is a member of that lock.
	if (count && flags != SPIN)
		TD_TRY(td_nest_unwind(tracker, nest, count - 1));
	const struct td_string *name;
	const char *side = flags & WRITE ? ":W" : "";
	TD_TRY(td_label_printf(tracker, &name, "%s%s 0x%" PRIx64, lock_type(flags),
			       flags & READ ? ":R" : side, lock));
	return td_nest_push(tracker, visit, TD_SPAN_LOCK, name, lock);
}

static struct td_error *on_end(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_span_end end = td_span_end_at(visit, td_visit_number(visit, FIELD_RETURN, TD_UNKNOWN));
	return td_nest_pop(
		tracker,
		td_nest_find(td_thread_slot(tracker, visit->thread), td_visit_number(visit, FIELD_LOCK, 0)),
		&end);
}

const struct td_tracker_class td_lock_tracker = {
	.size = sizeof(struct td_span_tracker),
	.subscriptions =
		(const struct td_subscription[]){
			{ "lock", "contention_begin", { "lock_addr", "flags" }, on_begin },
			{ "lock", "contention_end", { "lock_addr", "ret" }, on_end },
			{ 0 },
		},
	.start = td_span_tracker_start,
	TD_NEST_HOOKS,
};
