-- Counters from perf stat, BPF maps and tdstat.

CREATE TABLE metric ( -- What was counted
	metric_id INTEGER PRIMARY KEY, -- Its id
	name TEXT, -- The event or map, as its source spells it
	type TEXT, -- counter, gauge, info or histogram
	unit TEXT, -- The unit of its values
	description TEXT -- What it means
);

CREATE TABLE metric_sample ( -- Each reading
	metric_id INTEGER, -- See metric
	source_id INTEGER, -- The file or recording that it came from
	ts INTEGER, -- When it was read
	value, -- Scaled for multiplexing; NULL where status is not ok
	raw, -- As counted
	enabled INTEGER, -- Nanoseconds for which the counter was enabled
	running INTEGER, -- Nanoseconds for which it counted
	status TEXT, -- ok, or why there is no value
	labels TEXT -- A JSON object of text values
);
