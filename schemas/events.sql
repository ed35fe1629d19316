-- What was recorded, and what was lost.

CREATE TABLE meta ( -- Facts about the trace and its import
	key TEXT NOT NULL PRIMARY KEY, -- The fact's name
	value -- Its value, a number or text
) WITHOUT ROWID;

CREATE TABLE stats ( -- Every anomaly that the import counted
	name TEXT NOT NULL PRIMARY KEY, -- The anomaly
	value INTEGER, -- How often it occurred
	description TEXT -- What it means
) WITHOUT ROWID;

CREATE TABLE buffer ( -- The top ring buffer and each instance
	buffer_id INTEGER NOT NULL PRIMARY KEY, -- 0 is the top one
	name TEXT, -- The instance's name; empty for the top one
	clock TEXT, -- The trace clock, as the file names it
	clock_id INTEGER, -- Times compare only between buffers with the same clock_id
	ts_unit TEXT, -- ns or ticks
	ts_resolution INTEGER -- The smallest step of ts: 1, or 1000 for text with microseconds
) WITHOUT ROWID;

CREATE TABLE cpu_stat ( -- Each CPU's stream in each buffer, before any selection
	buffer_id INTEGER NOT NULL, -- See buffer
	cpu INTEGER NOT NULL, -- The CPU
	first_ts INTEGER, -- Time of its earliest event
	last_ts INTEGER, -- Time of its latest event
	events INTEGER, -- Events in the file
	overrun INTEGER, -- The kernel's count of events that it overwrote
	dropped INTEGER, -- The kernel's count of events that found the buffer full, or an unfinished write in the way (commit overrun)
	PRIMARY KEY (buffer_id, cpu)
) WITHOUT ROWID;

CREATE TABLE lost ( -- Gaps in a CPU's stream
	buffer_id INTEGER, -- See buffer
	cpu INTEGER, -- The CPU
	kind TEXT, -- dropped (in mid-trace), overwritten (before the first event) or damaged (in the file)
	start_ts INTEGER, -- The last event before the gap; NULL before a CPU's first event
	end_ts INTEGER, -- The first event after the gap; NULL if none follows
	count INTEGER -- Events lost; NULL if unknown
);

CREATE TABLE event_type ( -- The kinds of event that have a table
	id INTEGER NOT NULL PRIMARY KEY, -- The kernel's id of the event
	system TEXT, -- Its system, such as sched
	name TEXT, -- Its name, such as sched_switch
	table_name TEXT, -- The table that holds these events
	count INTEGER, -- Rows in that table
	format TEXT, -- The kernel's format file; NULL from a text trace, or for an id that the file does not describe
	skipped INTEGER -- Events in the file that a selection left out
) WITHOUT ROWID;

CREATE TABLE event_field ( -- The column that holds each field of an event
	type_id INTEGER NOT NULL, -- See event_type.id
	position INTEGER NOT NULL, -- From 0, in the order of the table's columns
	name TEXT, -- The kernel's name of the field
	column_name TEXT, -- The column; an array that has a column for each element has a row for each
	encoding TEXT, -- int, uint, string, bytes, array (JSON), cpumask (JSON), stack (see stack_frame) or message
	field_index INTEGER, -- The field's place in the format, common fields included; NULL for a message
	element INTEGER, -- The index within the array, for a column that holds one element
	declared_type TEXT, -- The field's C type
	PRIMARY KEY (type_id, position)
) WITHOUT ROWID;

CREATE TABLE td_unused_type ( -- The kinds of event that the file describes, but that have no table
	id INTEGER NOT NULL PRIMARY KEY, -- The kernel's id of the event
	system TEXT, -- Its system
	name TEXT, -- Its name
	skipped INTEGER -- Events in the file that a selection left out; 0 if none occurred
) WITHOUT ROWID;

CREATE TABLE td_printk ( -- Kernel strings that events refer to by address
	addr INTEGER NOT NULL PRIMARY KEY, -- The string's address
	text TEXT -- The string
) WITHOUT ROWID;

CREATE TABLE td_option ( -- The file's options, as they were
	position INTEGER NOT NULL PRIMARY KEY, -- From 0, in file order
	id INTEGER, -- The option's id in trace.dat
	data BLOB -- Its payload
) WITHOUT ROWID;
