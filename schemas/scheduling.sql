-- Threads and their scheduling, derived at import.

CREATE TABLE thread ( -- One row for each lifetime of a thread, and one idle thread for each CPU
	utid INTEGER NOT NULL PRIMARY KEY, -- Unique, where pids are reused
	pid INTEGER, -- ftrace's pid: the thread id
	tgid INTEGER, -- The process; NULL if the trace does not tell
	comm TEXT, -- Its last name
	start_ts INTEGER, -- When it was created; NULL if that was not seen
	end_ts INTEGER, -- When it ended; NULL if that was not seen
	is_idle INTEGER, -- 1 for a CPU's idle thread
	parent_utid INTEGER -- The thread that created it
) WITHOUT ROWID;

CREATE TABLE thread_name ( -- Each name that a thread had
	utid INTEGER NOT NULL, -- See thread
	ts INTEGER NOT NULL, -- From when it had the name
	comm TEXT, -- The name
	PRIMARY KEY (utid, ts)
) WITHOUT ROWID;

CREATE TABLE sched_slice ( -- Each stretch of one thread on one CPU
	cpu INTEGER NOT NULL, -- The CPU
	ts INTEGER NOT NULL, -- The switch-in
	id INTEGER NOT NULL, -- Tells apart rows that start together
	dur INTEGER, -- NULL if the end was not seen
	utid INTEGER, -- See thread
	end_state TEXT, -- The state that it left in: R, R+, S, D...
	priority INTEGER, -- The kernel's value at switch-in; lower wins
	quality TEXT, -- exact, inferred (a missing event was assumed) or cut (a loss overlaps it)
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (cpu, ts, id)
) WITHOUT ROWID;

CREATE TABLE thread_state ( -- What each thread was doing, with no gap and no overlap
	utid INTEGER NOT NULL, -- See thread
	ts INTEGER NOT NULL, -- When the state began
	id INTEGER NOT NULL, -- Orders rows that start together
	dur INTEGER, -- NULL if the end was not seen
	state TEXT, -- Running, R (runnable), R+ (preempted), S, D, I...
	cpu INTEGER, -- The CPU that it ran on, went on to run on, or left to sleep
	waker_utid INTEGER, -- On the runnable row after a sleep: the thread that woke it, if a thread did
	kernel_stack_id INTEGER, -- Where it left the CPU; see stack_frame
	user_stack_id INTEGER, -- Likewise
	blocked_function TEXT, -- The first kernel frame outside the tracer and the scheduler
	quality TEXT, -- exact, inferred or cut
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (utid, ts, id)
) WITHOUT ROWID;

CREATE TABLE sched_wait ( -- Each time that a thread waited for a CPU
	ts INTEGER NOT NULL, -- When the wait began
	id INTEGER NOT NULL, -- Tells apart rows that start together
	dur INTEGER, -- Until the switch that ran it; NULL if it still waited at the end
	utid INTEGER, -- See thread
	pid INTEGER, -- The thread's id
	comm TEXT, -- Its name at the end of the wait
	cpu INTEGER, -- The CPU that ran it
	priority INTEGER, -- The kernel's value at switch-in; lower wins
	kind TEXT, -- wakeup, new or preempt
	expiry_ts INTEGER, -- When the timer that woke it was due, where known on this clock
	waking_ts INTEGER, -- Its sched_waking
	wakeup_ts INTEGER, -- Its sched_wakeup or sched_wakeup_new
	waker_utid INTEGER, -- The thread that woke it; NULL unless waker_context is task
	waker_context TEXT, -- task, softirq, irq or nmi
	waker_cpu INTEGER, -- The CPU on which it was woken
	quality TEXT, -- exact, inferred or cut
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (ts, id)
) WITHOUT ROWID;
