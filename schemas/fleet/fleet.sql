-- The tables of the `fleet.db` that [tdbatch](batch.md) writes, which has none of those above. All times are nanoseconds.

CREATE TABLE trace ( -- Each trace of the batch
	trace_id INTEGER NOT NULL PRIMARY KEY, -- From 1, in the order of the paths; it changes when the list does
	path TEXT, -- The file's absolute path
	status TEXT, -- ok, partial (salvaged from a damaged file) or failed
	error TEXT, -- Why it failed, or what was damaged
	host TEXT, -- The machine that it was recorded on, if the file tells
	kernel TEXT, -- That machine's kernel release, if the file tells
	architecture TEXT, -- That machine's architecture
	cpus INTEGER, -- How many CPUs it has
	ts_unit TEXT, -- ns or ticks; no table here holds a figure in ticks
	duration INTEGER, -- From the first event to the last
	events INTEGER, -- Events in the file
	lost INTEGER, -- Events that the kernel lost, in the gaps that have a count; NULL if there are gaps and none has
	gaps INTEGER, -- Places where the kernel lost events
	outcome TEXT, -- The worst of any budget: met, unknown or exceeded. It is unknown for a trace that failed, and NULL with no budgets
	report TEXT, -- Its report, from the folder of this database
	database TEXT -- Likewise its database, if that was kept
);

CREATE TABLE latency ( -- Each trace's figures, as tdlat KIND --by comm gives them
	trace_id INTEGER NOT NULL, -- See trace
	kind TEXT, -- The kind of latency, such as wakeup
	comm TEXT, -- The threads' name
	count INTEGER, -- Finished samples that no loss cut
	total INTEGER, -- Their sum
	min INTEGER, -- The shortest
	mean INTEGER, -- Their mean
	p50 INTEGER, -- Their median; exact, as are the next three
	p90 INTEGER, -- Their 90th percentile
	p99 INTEGER, -- Their 99th percentile
	p999 INTEGER, -- Their 99.9th percentile
	max INTEGER, -- The longest
	max_ts INTEGER, -- When the longest began, on the trace's clock
	cut INTEGER, -- Samples left out because a loss overlaps them
	open INTEGER, -- Samples that had not finished when the trace ended
	open_max INTEGER, -- The longest of those so far
	histogram TEXT -- The samples as a JSON object of counts by value, for merged_percentile()
);
CREATE INDEX td_latency_by_trace ON latency (trace_id);

CREATE TABLE finding ( -- Each report's findings, one for each cause, the gravest first
	trace_id INTEGER NOT NULL, -- See trace
	severity TEXT, -- critical, warning or info
	kind TEXT, -- Such as priority_inversion
	cause TEXT, -- The kind and what it is about; equal in all traces that have the same trouble
	ts INTEGER, -- When its worst occurrence began, on the trace's clock
	dur INTEGER, -- How long that lasted
	count INTEGER, -- Occurrences
	pid INTEGER, -- The thread that suffered
	comm TEXT, -- Its name
	cpu INTEGER, -- The CPU
	text TEXT, -- What happened
	evidence TEXT, -- The times and figures behind it
	command TEXT, -- A command that shows more
	delay_dur INTEGER, -- The whole delay of the thread that suffered; NULL if there is none
	reason TEXT, -- What took most of that delay, in the words of tdwhy
	culprit_pid INTEGER, -- The thread that is to blame, if one is
	culprit_comm TEXT, -- Its name
	harm INTEGER -- What findings of one severity are ranked by: time lost, weighted by how much it matters
);
CREATE INDEX td_finding_by_trace ON finding (trace_id);

CREATE TABLE td_verdict ( -- How each trace did on each budget
	trace_id INTEGER NOT NULL, -- See trace
	budget TEXT, -- The budget, with one limit
	outcome TEXT, -- met, unknown or exceeded
	value INTEGER, -- The statistic that the budget limits: a duration or a count
	count INTEGER, -- Samples that were judged
	text TEXT -- The outcome and its reasons
);

CREATE TABLE td_warning ( -- What the tools warn of when they are given each trace
	trace_id INTEGER NOT NULL, -- See trace
	text TEXT -- The warning, such as that events were lost or that a database holds only a selection
);

CREATE TABLE td_trace_latency ( -- Each trace's figures for all of its threads together
	trace_id INTEGER NOT NULL, -- See trace
	kind TEXT, -- The kind of latency
	count INTEGER, -- Finished samples that no loss cut
	p50 INTEGER, -- Their exact median
	p99 INTEGER, -- Their exact 99th percentile
	max INTEGER, -- The longest
	cut INTEGER, -- Samples left out because a loss overlaps them
	open_max INTEGER, -- The longest unfinished sample so far
	histogram TEXT -- As in latency
);

CREATE TABLE td_host_latency ( -- Those figures, merged for each host under each kernel
	kind TEXT, -- The kind of latency
	host TEXT, -- The host
	kernel TEXT, -- The kernel
	traces INTEGER, -- Traces that have this kind
	count INTEGER, -- Finished samples that no loss cut
	max INTEGER, -- The longest
	cut INTEGER, -- Samples left out because a loss overlaps them
	histogram TEXT -- As in latency
);

CREATE TABLE td_kernel ( -- The kernels of the traces that did not fail
	position INTEGER NOT NULL PRIMARY KEY, -- From 1, by version; a release candidate comes before its release
	kernel TEXT UNIQUE, -- The release
	traces INTEGER -- Traces recorded under it
);

CREATE TABLE td_cause ( -- The findings by cause, across traces
	position INTEGER NOT NULL PRIMARY KEY, -- From 1: the gravest first, and then by their harm in all traces
	cause TEXT, -- See finding
	severity TEXT, -- The gravest that it has in any trace
	traces INTEGER, -- Traces that have it
	hosts INTEGER, -- Hosts that have it
	kernels INTEGER, -- Kernels that have it
	first_kernel TEXT, -- The lowest version among those
	last_kernel TEXT, -- The highest
	worst_dur INTEGER, -- Its longest occurrence
	trace_id INTEGER, -- The trace with that occurrence
	harm INTEGER -- The sum of its harm in all traces
);

CREATE TABLE td_outlier ( -- Traces whose latency is far above that of the others
	trace_id INTEGER NOT NULL, -- See trace
	kind TEXT, -- The kind of latency
	statistic TEXT, -- p99 or max
	dur INTEGER, -- Its value in this trace
	usual_dur INTEGER -- The median of its values in all traces
);

CREATE TABLE td_skipped ( -- Files in the folders that are not traces
	path TEXT -- The file's absolute path
);
