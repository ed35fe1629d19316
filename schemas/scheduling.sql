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

CREATE TABLE td_timer_sleep ( -- Each time that a thread slept on a timer that it had set
	utid INTEGER NOT NULL, -- See thread
	ts INTEGER NOT NULL, -- When it set the timer; for a timerfd or an interval timer, when it began to wait
	id INTEGER NOT NULL, -- Tells apart rows that start together
	due_ts INTEGER, -- The time that it asked for, before any slack; NULL if that is unknown on this clock
	slack INTEGER, -- How much later the kernel was allowed to fire the timer
	fired_ts INTEGER, -- When the timer's handler began; NULL if the timer was cancelled
	run_ts INTEGER, -- When the thread went on, whatever ended the sleep; NULL if that was not seen
	next_ts INTEGER, -- The ts of the thread's next row; NULL in its last
	waited INTEGER, -- 1 if a row of sched_wait has this timer's due_ts as its expiry_ts
	cpu INTEGER, -- The CPU on which it went on
	priority INTEGER, -- The kernel's value at its latest switch-in by then; lower wins
	quality TEXT, -- exact, inferred or cut
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (utid, ts, id)
) WITHOUT ROWID;

CREATE TABLE td_stop ( -- Each time that a thread was stopped or frozen
	utid INTEGER NOT NULL, -- See thread
	ts INTEGER NOT NULL, -- When it left the CPU
	id INTEGER NOT NULL, -- The id of the same stretch in thread_state
	dur INTEGER, -- Until it was woken; NULL if the end was not seen
	reason TEXT, -- stopped (by a signal), traced (by a debugger) or frozen
	by_utid INTEGER, -- The thread that stopped, traced or froze it; NULL if no event tells
	quality TEXT, -- exact, inferred or cut
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (utid, ts, id)
) WITHOUT ROWID;

CREATE TABLE td_runqueue ( -- How many threads wanted each CPU, with no gap and no overlap
	cpu INTEGER NOT NULL, -- The CPU
	ts INTEGER NOT NULL, -- From when
	id INTEGER NOT NULL, -- Numbers the CPU's rows in order
	dur INTEGER, -- Until the next row, or the end of the trace
	depth INTEGER, -- The threads that were running on it or waiting for it, without the idle thread
	quality TEXT, -- exact, inferred or cut
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (cpu, ts, id)
) WITHOUT ROWID;
