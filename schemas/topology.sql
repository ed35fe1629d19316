-- The machine's layout, which a trace does not hold.

CREATE TABLE td_topology ( -- Where each CPU lies, from --topology; empty without it
	cpu INTEGER NOT NULL PRIMARY KEY, -- The CPU
	node INTEGER, -- Its NUMA node; NULL here and below if the file does not tell
	socket INTEGER, -- Its socket
	core INTEGER -- Its core, numbered across the whole machine
) WITHOUT ROWID;
