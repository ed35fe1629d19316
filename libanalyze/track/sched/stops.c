/*
 * T and t are states of their own. A frozen thread has none: under cgroup v2 it sleeps in S, and under cgroup
 * v1 or a suspend it shows as R or D. No event names it, but the freezer wakes it to freeze and again to
 * thaw.
 */
#include "track/sched/stops.h"

#include "base/times.h"
#include "format/fields.h"
#include "track/core/core.h"
#include "track/span/open.h"

enum field {
	SIGNAL,
	TARGET_PID,
	RESULT,
};

enum {
	// The freezer wakes one thread after another. Where its call's end was not recorded, such a pause
	// stands for that.
	FREEZER_PAUSE_NS = 10000000,
	// A shorter sleep that shows as R is a race between two CPUs' events.
	SHORTEST_FREEZE_NS = 1000000,
	SIGNAL_IGNORED = 1,
};

enum errand {
	NO_ERRAND,
	FREEZING,
	THAWING,
};

/* Someone asked for a stop. All zeros is nobody. */
struct request {
	int64_t ts;
	uint32_t utid;
};

struct stoppable {
	struct request signal, freeze;
	bool reported_frozen;
	bool thawed; // the freezer ended its sleep
	enum errand errand; // that it is on itself, in the freezer
	int64_t errand_ts; // of the latest step of that
	int64_t errand_call; // the id of the system call that it is part of, or 0
};

struct stops {
	struct td_tracker base;
	struct td_sink *sink;
	const struct td_tracker *syscalls;
	struct request signal, freeze; // the latest, whoever it was for
	int32_t signalled_pid;
	bool freezer_shows_runnable;
};

static struct request request_of(const struct td_visit *visit)
{
	return (struct request){ visit->event->record.ts, visit->thread->utid };
}

/* SIGSTOP, SIGTSTP, SIGTTIN and SIGTTOU. MIPS and SPARC number them otherwise. */
static bool is_stop_signal(const char *machine, int64_t signal)
{
	if (machine && !strncmp(machine, "mips", 4))
		return signal == 23 || signal == 24 || signal == 26 || signal == 27;
	if (machine && !strncmp(machine, "sparc", 5))
		return signal == 17 || signal == 18 || signal == 21 || signal == 22;
	return signal >= 19 && signal <= 22;
}

static struct td_error *on_signal(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct stops *self = (struct stops *)tracker;
	if (!is_stop_signal(tracker->info->architecture, td_visit_number(visit, SIGNAL, 0)) ||
	    td_visit_number(visit, RESULT, 0) == SIGNAL_IGNORED)
		return NULL;
	self->signal = request_of(visit);
	self->signalled_pid = (int32_t)td_visit_number(visit, TARGET_PID, 0);
	struct td_thread *target = td_thread_find(tracker, self->signalled_pid);
	if (target)
		((struct stoppable *)td_thread_slot(tracker, target))->signal = self->signal;
	return NULL;
}

static int64_t call_of(const struct td_tracker *tracker, struct td_thread *thread)
{
	const struct td_open_span *call = td_open_syscall(((const struct stops *)tracker)->syscalls, thread);
	return call ? call->id : 0;
}

static struct td_error *on_freezer(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct stoppable *caller = td_thread_slot(tracker, visit->thread);
	caller->errand = visit->binding->tag;
	caller->errand_ts = visit->event->record.ts;
	caller->errand_call = call_of(tracker, visit->thread);
	if (caller->errand == FREEZING)
		((struct stops *)tracker)->freeze = request_of(visit);
	return NULL;
}

/* The last thread of a cgroup to freeze reports it, on its way to sleep. */
static struct td_error *on_frozen(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct stoppable *member = td_thread_slot(tracker, visit->thread);
	member->reported_frozen = td_visit_number(visit, 0, 0) && !member->errand;
	if (member->reported_frozen && !member->freeze.utid)
		member->freeze = ((struct stops *)tracker)->freeze;
	return NULL;
}

void td_stops_note_wake(struct td_tracker *stops, const struct td_visit *visit, struct td_thread *woken)
{
	struct stoppable *waker = td_thread_slot(stops, visit->thread);
	if (td_likely(!waker->errand))
		return;
	int64_t ts = visit->event->record.ts;
	if ((!waker->errand_call && td_time_sub(ts, waker->errand_ts) > FREEZER_PAUSE_NS) ||
	    call_of(stops, visit->thread) != waker->errand_call)
		waker->errand = NO_ERRAND;
	waker->errand_ts = ts;
	struct stoppable *member = td_thread_slot(stops, woken);
	if (waker->errand == FREEZING)
		member->freeze = ((struct stops *)stops)->freeze;
	member->thawed = waker->errand == THAWING;
}

static bool left_in_freezer(const struct td_thread *thread)
{
	const char *function = thread->left_at.blocked_function;
	return function && (!strcmp(function, "__refrigerator") || !strcmp(function, "do_freezer_trap"));
}

/* How sure it is that the thread was frozen; TD_CUT if nothing suggests it. */
static enum td_quality frozen_doubt(const struct stops *self, const struct td_thread *thread,
				    const struct stoppable *member, const struct td_absence *absence)
{
	if (left_in_freezer(thread))
		return TD_EXACT;
	if (absence->shown_as_runnable)
		return self->freezer_shows_runnable &&
				       td_time_sub(absence->woken_ts, absence->left_ts) >= SHORTEST_FREEZE_NS
			       ? TD_INFERRED
			       : TD_CUT;
	if (absence->state.letter != 'S')
		return TD_CUT;
	bool was_asked = member->freeze.utid && member->freeze.ts <= absence->left_ts;
	if (member->reported_frozen || (member->thawed && was_asked))
		return TD_EXACT;
	// One that was running when the freeze came needed no wakeup.
	bool left_on_cue = self->freeze.utid && self->freeze.ts <= absence->left_ts &&
			   td_time_sub(absence->left_ts, self->freeze.ts) < FREEZER_PAUSE_NS;
	return member->thawed && left_on_cue ? TD_INFERRED : TD_CUT;
}

/* A stop signal names one thread, and stops all those of its process. */
static struct request signal_for(const struct stops *self, const struct td_thread *thread,
				 const struct stoppable *member, char letter)
{
	if (member->signal.utid || letter != 'T')
		return member->signal;
	return thread->tgid == self->signalled_pid || thread->pid == self->signalled_pid
		       ? self->signal
		       : (struct request){ 0 };
}

struct td_error *td_stops_note_absence(struct td_tracker *stops, struct td_thread *thread,
				       const struct td_absence *absence, int64_t *asked_ts)
{
	struct stops *self = (struct stops *)stops;
	struct stoppable *member = td_thread_slot(stops, thread);
	char letter = absence->state.letter;
	*asked_ts = TD_UNKNOWN;
	if (letter == 'R')
		return NULL;
	bool by_signal = letter == 'T' || letter == 't';
	enum td_quality doubt = by_signal ? TD_EXACT : frozen_doubt(self, thread, member, absence);
	struct request request = by_signal ? signal_for(self, thread, member, letter) : member->freeze;
	if (!by_signal && !request.utid && member->thawed)
		request = self->freeze;
	// On its way to a stop it may block on a lock, but it begins no other sleep.
	if (letter != 'D' && member->freeze.ts <= absence->left_ts)
		member->freeze.utid = 0;
	if (letter != 'D' && member->signal.ts <= absence->left_ts)
		member->signal.utid = 0;
	member->thawed = false;
	member->reported_frozen &= letter == 'D';
	if (letter != 'D' && member->errand_ts <= absence->left_ts)
		member->errand = NO_ERRAND;
	if (td_likely(doubt == TD_CUT))
		return NULL;

	if (request.utid)
		*asked_ts = request.ts;
	if (!td_keeps_time(stops, absence->left_ts, absence->woken_ts))
		return NULL;
	// Only its tracer can end a ptrace stop, but anyone can send SIGCONT, or thaw a cgroup.
	const char *reason = letter == 'T' ? "stopped" : "traced";
	return td_sink_append(
		self->sink,
		TD_ROW(td_integer(thread->utid), td_integer(absence->left_ts), td_integer(absence->state_id),
		       td_duration_value(absence->left_ts, absence->woken_ts),
		       td_text(by_signal ? reason : "frozen"),
		       td_id_value(letter == 't' ? absence->waker_utid ?: request.utid : request.utid),
		       td_quality_value(td_max(doubt, absence->quality)),
		       td_integer(td_switch_buffer(stops))));
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct stops *self = (struct stops *)tracker;
	self->syscalls = td_tracker_find(tracker, &td_syscall_tracker);
	// In earlier kernels, the sleep that shows as R is a wait for a real-time kernel's spinlock.
	self->freezer_shows_runnable = td_release_of(tracker->info->kernel) >= TD_RELEASE(6, 1);
	return td_loader_sink(tracker->options->loader, "td_stop", &self->sink);
}

const struct td_tracker_class td_stop_tracker = {
	.size = sizeof(struct stops),
	.thread_size = sizeof(struct stoppable),
	.subscriptions =
		(const struct td_subscription[]){
			TD_TIMED("signal", "signal_generate", on_signal, 0, "sig", "pid", "result|res"),
			TD_TIMED(NULL, "cgroup_freeze", on_freezer, FREEZING, NULL),
			TD_TIMED(NULL, "cgroup_unfreeze", on_freezer, THAWING, NULL),
			TD_TIMED(NULL, "cgroup_notify_frozen", on_frozen, 0, "val"),
			{ 0 },
		},
	.start = start,
};
