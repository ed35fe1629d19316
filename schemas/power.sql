-- The idle states and frequencies of CPUs, derived at import.

CREATE TABLE td_cpu_idle ( -- Each stay in an idle state. A CPU that is known not to be idle has no row
	cpu INTEGER NOT NULL, -- The CPU
	ts INTEGER NOT NULL, -- When it entered the state
	id INTEGER NOT NULL, -- Numbers the CPU's rows in order
	dur INTEGER, -- Until it left the state, or the trace ended
	state INTEGER, -- The cpuidle driver's number of the state; NULL while the trace does not tell
	quality TEXT, -- exact, inferred, or cut where the state is unknown
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (cpu, ts, id)
) WITHOUT ROWID;

CREATE TABLE td_cpu_frequency ( -- Each CPU's frequency through the whole trace, with no gap and no overlap
	cpu INTEGER NOT NULL, -- The CPU
	ts INTEGER NOT NULL, -- From when
	id INTEGER NOT NULL, -- Numbers the CPU's rows in order
	dur INTEGER, -- Until the next row, or the end of the trace
	khz INTEGER, -- The frequency; NULL while the trace does not tell
	quality TEXT, -- exact, inferred, or cut where the frequency is unknown
	buffer_id INTEGER, -- The buffer that gives its clock
	PRIMARY KEY (cpu, ts, id)
) WITHOUT ROWID;
