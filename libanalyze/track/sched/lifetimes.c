/* Births, renames, execs and exits, and the process that each thread belongs to. */
#include "model/amend.h"
#include "track/core/core.h"
#include "track/sched/scheduling.h"

enum {
	CLONE_THREAD_FLAG = 0x10000, // the same on every architecture
};

enum field {
	PID,
	COMM,
	CLONE_FLAGS = 2,
	NEW_COMM = 2,
	PARENT_COMM = 2,
	FILENAME = 1,
	OLD_PID = 2,
};

/* A thread that ended before its process's id was known. */
struct orphan {
	uint32_t utid, group_utid;
};

struct lifetimes {
	struct td_tracker base;
	bool has_renames;
	TD_VEC(struct orphan) orphans;
	struct td_map group_tgids; // by group_utid, for the groups that had members with no tgid
};

struct member {
	bool shares_unknown_tgid;
};

static struct lifetimes *lifetimes_of(struct td_tracker *tracker)
{
	return (struct lifetimes *)tracker;
}

/* 0 if the event names no thread. */
static int32_t subject_pid(const struct td_visit *visit)
{
	return (int32_t)td_visit_number(visit, PID, 0);
}

static void join_process(struct td_tracker *tracker, struct td_life *child, struct td_life *parent)
{
	child->thread.tgid = parent->thread.tgid;
	child->group_utid = parent->group_utid;
	if (parent->thread.tgid)
		return;
	((struct member *)td_thread_slot(tracker, &child->thread))->shares_unknown_tgid = true;
	((struct member *)td_thread_slot(tracker, &parent->thread))->shares_unknown_tgid = true;
}

static struct td_error *on_birth(struct td_tracker *tracker, const struct td_visit *visit)
{
	int32_t pid = subject_pid(visit);
	struct td_life *parent = td_life_of(visit->thread);
	if (!pid || pid == parent->key)
		return NULL;
	enum td_birth birth = (enum td_birth)visit->binding->tag;
	if (birth == TD_BIRTH_FORK) {
		TD_TRY(td_name_seen(tracker->tracking, parent, td_visit_string(visit, PARENT_COMM)));
		td_life_stamp(parent, visit->event);
	}

	struct td_life *child;
	TD_TRY(td_threads_announce(tracker->tracking, pid, birth, &child));
	child->parent_utid = parent->thread.utid;
	if (birth == TD_BIRTH_NEWTASK && (td_visit_number(visit, CLONE_FLAGS, 0) & CLONE_THREAD_FLAG))
		join_process(tracker, child, parent);
	else if (birth == TD_BIRTH_NEWTASK)
		child->thread.tgid = pid;
	return td_name_seen(tracker->tracking, child, td_visit_string(visit, COMM));
}

/* The thread that the event is about: some kernels leave the pid out of a rename. */
static struct td_error *find_subject(struct td_tracker *tracker, const struct td_visit *visit,
				     struct td_life **life)
{
	int32_t pid = subject_pid(visit);
	*life = td_life_of(visit->thread);
	if (!pid || pid == (*life)->key)
		return NULL;
	return td_threads_get(tracker->tracking, pid, visit->event->record.cpu, life);
}

static struct td_error *on_rename(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_life *life;
	TD_TRY(find_subject(tracker, visit, &life));
	lifetimes_of(tracker)->has_renames = true;
	struct td_bytes old_comm = td_visit_string(visit, COMM);
	// One that has exited does not rename itself: another thread has taken its pid by exec.
	if (life->exiting)
		return NULL;
	// Without a pid, only the old name tells that the thread renames itself, rather than another.
	if (!visit->binding->fields[PID] && !life->name.guessed && !td_name_is(life, old_comm))
		return NULL;
	TD_TRY(td_name_seen(tracker->tracking, life, old_comm));
	td_life_stamp(td_life_of(visit->thread), visit->event);
	return td_name_seen(tracker->tracking, life, td_visit_string(visit, NEW_COMM));
}

/* The name that exec gives a thread: the start of the file's own. No data if it cannot be told. */
static struct td_bytes name_after_exec(struct td_bytes path)
{
	static const char by_descriptor[] = "/dev/fd/";
	if (!path.data ||
	    (path.size >= strlen(by_descriptor) && !memcmp(path.data, by_descriptor, strlen(by_descriptor))))
		return (struct td_bytes){ 0 };
	const uint8_t *slash = memrchr(path.data, '/', path.size);
	const uint8_t *name = slash ? slash + 1 : path.data;
	size_t size = (size_t)(path.data + path.size - name);
	return (struct td_bytes){ name, td_min(size, TD_COMM_LENGTH) };
}

/* When a second thread calls exec and no switches have shown it, old_pid does. */
static struct td_error *follow_pid_change(struct td_tracker *tracker, const struct td_visit *visit,
					  struct td_life **life)
{
	int32_t old_pid = (int32_t)td_visit_number(visit, OLD_PID, 0);
	struct td_thread *caller = td_thread_find(tracker, old_pid);
	struct td_life *leader = *life;
	if (!caller || caller == &leader->thread || caller->pid != old_pid || td_life_of(caller)->buried ||
	    !leader->thread.pid)
		return NULL;
	*life = td_life_of(caller);
	TD_TRY(td_threads_take_pid(tracker->tracking, *life, leader));
	leader->exiting = leader->dead = true;
	if (leader->thread.end_ts == TD_UNKNOWN)
		leader->thread.end_ts = visit->event->record.ts;
	td_threads_bury(tracker->tracking, leader);
	return NULL;
}

static struct td_error *on_exec(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_life *life = td_life_of(visit->thread);
	TD_TRY(follow_pid_change(tracker, visit, &life));
	life->thread.tgid = life->thread.pid;
	if (!lifetimes_of(tracker)->has_renames || &life->thread != visit->thread) {
		TD_TRY(td_name_withdraw_guess(tracker->tracking, life));
		TD_TRY(td_name_seen(tracker->tracking, life,
				    name_after_exec(td_visit_string(visit, FILENAME))));
	}
	td_life_stamp(life, visit->event);
	return NULL;
}

static struct td_error *on_exit_begin(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_life *life = td_life_of(visit->thread);
	if (!life->thread.pid)
		return NULL;
	bool has_switches = td_scheduling_has_switches(tracker);
	if (life->exiting && !has_switches) { // no thread exits twice, so this is the next one with its pid
		life->dead = true;
		TD_TRY(td_threads_get(tracker->tracking, visit->event->record.pid, 0, &life));
	}
	TD_TRY(td_name_seen(tracker->tracking, life, td_visit_string(visit, COMM)));
	td_life_stamp(life, visit->event);
	life->exiting = true;
	life->thread.end_ts = visit->event->record.ts;
	if (!has_switches)
		td_threads_bury(tracker->tracking, life);
	return NULL;
}

/* It comes so late that the pid may be another's, so it counts only for a thread that has ended. */
static struct td_error *on_free(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_thread *thread = td_thread_find(tracker, subject_pid(visit));
	if (thread && td_life_of(thread)->buried)
		td_life_of(thread)->dead = true;
	return NULL;
}

/* Any other event that names a thread settles a guess. */
static struct td_error *on_mention(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_thread *thread = td_thread_find(tracker, subject_pid(visit));
	if (!thread || !td_life_of(thread)->name.guessed)
		return NULL;
	TD_TRY(td_name_seen(tracker->tracking, td_life_of(thread), td_visit_string(visit, COMM)));
	td_life_stamp(td_life_of(visit->thread), visit->event);
	return NULL;
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	struct lifetimes *lifetimes = lifetimes_of(tracker);
	const struct member *member = td_thread_slot(tracker, thread);
	uint32_t group_utid = td_life_of(thread)->group_utid;
	if (!member->shares_unknown_tgid)
		return NULL;
	if (!thread->tgid)
		return td_vec_push(&lifetimes->orphans, (struct orphan){ thread->utid, group_utid });
	int32_t *tgid = TD_NEED(td_arena_alloc(&tracker->tracking->arena, sizeof(*tgid)));
	*tgid = thread->tgid;
	return td_map_put(&lifetimes->group_tgids, group_utid, tgid);
}

/* What one thread showed of its process holds for the others. */
static struct td_error *amend(struct td_tracker *tracker, sqlite3 *sqlite)
{
	struct lifetimes *lifetimes = lifetimes_of(tracker);
	td_vec_each(orphan, &lifetimes->orphans) {
		const int32_t *tgid = td_map_get(&lifetimes->group_tgids, orphan->group_utid);
		if (tgid)
			TD_TRY(td_amend_tgid(sqlite, orphan->utid, *tgid));
	}
	return NULL;
}

static void free_lifetimes(struct td_tracker *tracker)
{
	td_vec_free(&lifetimes_of(tracker)->orphans);
	td_map_free(&lifetimes_of(tracker)->group_tgids);
}

static const struct td_subscription subscriptions[] = {
	TD_TIMED("task", "task_newtask", on_birth, TD_BIRTH_NEWTASK, "pid", "comm", "clone_flags"),
	TD_TIMED("sched", "sched_process_fork", on_birth, TD_BIRTH_FORK, "child_pid", "child_comm",
		 "parent_comm"),
	TD_TIMED("task", "task_rename", on_rename, 0, "pid", "oldcomm", "newcomm"),
	TD_TIMED("sched", "sched_process_exec", on_exec, 0, "pid", "filename", "old_pid"),
	TD_TIMED("sched", "sched_process_exit", on_exit_begin, 0, "pid", "comm"),
	TD_TIMED("sched", "sched_process_free", on_free, 0, "pid"),
	TD_TIMED("sched", "sched_migrate_task", on_mention, 0, "pid", "comm"),
	TD_TIMED("sched", "sched_stat_*", on_mention, 0, "pid", "comm"),
	{ 0 },
};

const struct td_tracker_class td_lifetime_tracker = {
	.size = sizeof(struct lifetimes),
	.thread_size = sizeof(struct member),
	.subscriptions = subscriptions,
	.thread_end = thread_end,
	.amend = amend,
	.free = free_lifetimes,
};
