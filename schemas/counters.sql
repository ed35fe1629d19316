-- Counters from perf stat, BPF maps and tdstat.

CREATE TABLE metric ( -- What was counted
	metric_id INTEGER PRIMARY KEY, -- Its id
	name TEXT, -- The event or map, as its source spells it
	type TEXT, -- counter (its readings add up), gauge or info (the last reading stands), or histogram (a gauge with a sample for each bucket, labelled min and max)
	unit TEXT, -- The unit of its values; NULL for a plain count
	description TEXT, -- What it means
	prefix TEXT -- The namespace and subsystem that stand before its name in an export
);

CREATE TABLE metric_sample ( -- Each reading
	metric_id INTEGER, -- See metric
	source_id INTEGER, -- See td_source
	ts INTEGER, -- When it was read, on the source's clock; NULL if unknown
	value, -- Scaled for multiplexing; NULL where status is not ok
	raw, -- As counted; from perf stat, worked back from percent_running
	enabled INTEGER, -- Nanoseconds for which the counter was enabled; from perf stat, worked back from percent_running
	running INTEGER, -- Nanoseconds for which it counted
	status TEXT, -- ok, not counted or not supported
	labels TEXT, -- A JSON object of text values
	reading INTEGER, -- From 0: the interval, or the time that a map was printed
	dur INTEGER, -- The nanoseconds before ts that a counter's value covers; NULL if unknown
	percent_running REAL, -- Below 100, the counter was multiplexed and value is an estimate
	percent_error REAL -- The standard error of a value that is the mean of repeated runs
);

CREATE TABLE td_source ( -- Each run of a counting tool
	source_id INTEGER PRIMARY KEY, -- Its id
	tool TEXT, -- perf stat, bpftool, bpftrace or tdstat
	name TEXT, -- The file, or what was watched
	digest TEXT, -- Of the file's text, so that it is added only once
	bundle TEXT, -- The bundle that tdstat recorded
	clock TEXT, -- mono, relative (to the start of the run) or placed (by --at); NULL without times
	dur INTEGER, -- Nanoseconds from its start to its last reading; NULL if unknown
	end_date INTEGER, -- Nanoseconds since 1970 at its last reading; NULL if unknown
	note TEXT -- What a reader of its values must know
);
