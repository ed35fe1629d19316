-- Intervals between two events, derived at import.

CREATE TABLE span ( -- System calls, interrupts, function calls and other work with a start and an end
	kind TEXT NOT NULL, -- syscall, irq, softirq, nmi, function, block, workqueue, timer, lock, irqsoff, preemptoff, marker, vmexit or hwlat
	ts INTEGER NOT NULL, -- When it began
	id INTEGER NOT NULL, -- Orders rows that start together, outer first
	dur INTEGER, -- NULL if the end was not seen
	self_dur INTEGER, -- Without nested spans, interrupts and time off the CPU
	name TEXT, -- The system call, handler, function...
	utid INTEGER, -- The thread that did it, or that was interrupted
	cpu INTEGER, -- The CPU on which it began
	depth INTEGER, -- How many spans of its kind enclose it
	value INTEGER, -- The return value, the bytes of a block request, or the number of an exit reason
	quality TEXT, -- exact, inferred or cut
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (kind, ts, id)
) WITHOUT ROWID;

CREATE TABLE td_span_kind ( -- A summary of span, to bound searches for overlaps
	kind TEXT NOT NULL PRIMARY KEY, -- See span
	count INTEGER, -- Its rows
	max_dur INTEGER, -- The longest dur among them
	open INTEGER -- Its rows with no dur
) WITHOUT ROWID;

CREATE TABLE td_long_span ( -- The spans that last 2^20 ns or more, or that never ended, so that a search by time need not read far back
	kind TEXT NOT NULL, -- See span
	scale INTEGER NOT NULL, -- From 1: the span is shorter than 2^20 times 8 to this power
	ts INTEGER NOT NULL, -- See span
	id INTEGER NOT NULL, -- See span
	end_ts INTEGER, -- ts + dur; without a dur, the end of its thread or of the trace
	utid INTEGER, -- See span
	cpu INTEGER, -- See span
	PRIMARY KEY (kind, scale, ts, id)
) WITHOUT ROWID;
