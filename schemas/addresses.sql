-- Symbols, maps and stacks. Addresses keep their 64 bits, so kernel ones are negative integers.

CREATE TABLE kernel_symbol ( -- The traced kernel's symbols
	addr INTEGER NOT NULL, -- Where it starts
	alias INTEGER NOT NULL, -- 0 for the name that is shown, then the other names of this address
	end_addr INTEGER, -- The first address past a function; NULL for data, markers and further aliases, so that a join finds one row
	name TEXT, -- The symbol
	module TEXT, -- Its module; NULL in the kernel proper
	type TEXT, -- The letter that kallsyms gives it
	PRIMARY KEY (addr, alias)
) WITHOUT ROWID;

CREATE TABLE mapping ( -- The files that each process had mapped
	tgid INTEGER, -- The process
	start_ts INTEGER, -- From when the map holds; NULL if from before the trace
	end_ts INTEGER, -- Until when; NULL if past the trace's end
	start_addr INTEGER, -- Its first address
	end_addr INTEGER, -- The first address past it
	path TEXT, -- The file, on the traced machine
	file_offset INTEGER -- Where in the file it starts; NULL in a map that trace-cmd recorded
);

CREATE TABLE td_build_id ( -- The build id of a mapping's file, where perf recorded it
	tgid INTEGER, -- See mapping
	start_ts INTEGER, -- See mapping
	start_addr INTEGER, -- See mapping
	build_id TEXT -- In hex
);

CREATE TABLE td_sample ( -- perf's samples of every event that is not a tracepoint
	ts INTEGER NOT NULL, -- When it was taken
	eid INTEGER NOT NULL, -- Its id in events
	cpu INTEGER, -- The CPU; NULL if perf did not record it
	pid INTEGER, -- The id of the thread that was running; -1 once that has exited
	utid INTEGER, -- That thread; see thread
	event TEXT, -- perf's name for the event, such as cycles:P
	period INTEGER, -- How many of the event's counts the sample stands for
	ip INTEGER, -- The instruction's address; NULL in a virtual machine's guest
	kernel_stack_id INTEGER, -- See stack_frame
	user_stack_id INTEGER, -- See stack_frame
	PRIMARY KEY (ts, eid)
) WITHOUT ROWID;

CREATE TABLE stack_frame ( -- Call stacks; equal stacks share an id
	stack_id INTEGER NOT NULL, -- The stack
	depth INTEGER NOT NULL, -- 0 is the innermost frame
	addr INTEGER, -- The frame's address
	PRIMARY KEY (stack_id, depth)
) WITHOUT ROWID;

CREATE TABLE event_stack ( -- The stacks that belong to an event
	ts INTEGER NOT NULL, -- The event's time
	eid INTEGER NOT NULL, -- The event's id
	kernel_stack_id INTEGER, -- See stack_frame
	user_stack_id INTEGER, -- See stack_frame
	PRIMARY KEY (ts, eid)
) WITHOUT ROWID;

CREATE TABLE td_symbol ( -- What tdsym --store read from ELF files: a row for each address and inlined frame
	tgid INTEGER NOT NULL, -- The process; 0 for the kernel
	addr INTEGER NOT NULL, -- The address; the call before a return address is at that address less 1
	depth INTEGER NOT NULL, -- 0 is the innermost function, and each further one had the last inlined into it
	function TEXT, -- The function
	file TEXT, -- Its source file
	line INTEGER, -- The line of the address, or of the inlined call
	elf_addr INTEGER, -- The address within the ELF file
	symbol TEXT, -- The function of the symbol table that holds it
	offset INTEGER, -- From the start of that
	PRIMARY KEY (tgid, addr, depth)
) WITHOUT ROWID;
