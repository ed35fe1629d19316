-- The queries of index.html. Each follows a line with its name and the arguments that fill it in, as for
-- sqlite3_mprintf(). "trace" stands for the SQL of a trace's short name.

-- overview: none
SELECT count(*) AS traces, sum(status = 'ok') AS ok, sum(status = 'partial') AS partial,
	sum(status = 'failed') AS failed, count(DISTINCT host) AS hosts, count(DISTINCT kernel) AS kernels,
	sum(events) AS events, (SELECT nullif(count(*), 0) FROM td_skipped) AS "other files" FROM trace;

-- path range: none
SELECT min(path), max(path) FROM trace;

-- count: a condition
SELECT count(*) FROM trace WHERE %s;

-- names: trace, a condition
SELECT %s FROM trace WHERE %s ORDER BY trace_id;

-- longest wakeups: trace
SELECT %s, host, kernel, max, open_max AS unfinished, p99, p50, count, report
	FROM td_trace_latency JOIN trace USING (trace_id) WHERE kind = 'wakeup'
	ORDER BY max(ifnull(max, -1), ifnull(open_max, -1)) DESC, trace_id;

-- gravest findings: trace
SELECT %s, severity, cause, ifnull(delay_dur, dur) AS dur, reason, culprit_comm AS culprit, host, kernel,
	findings, report FROM
	(SELECT trace_id, min(rowid), severity, cause, dur, delay_dur, reason, culprit_comm, harm, count(*) AS findings
	FROM finding GROUP BY trace_id)
	JOIN trace USING (trace_id) WHERE severity <> 'info' ORDER BY severity, harm DESC, trace_id;

-- leading causes: trace
SELECT c.severity, cause, traces, %s, text FROM td_cause c JOIN trace USING (trace_id)
	JOIN finding USING (trace_id, cause) WHERE c.severity <> 'info' ORDER BY position;

-- outcomes: none
SELECT budget, sum(outcome = 'exceeded') AS exceeded,
	sum(outcome = 'unknown') + (SELECT count(*) FROM trace WHERE status = 'failed') AS unknown,
	sum(outcome = 'met') AS met FROM td_verdict GROUP BY budget ORDER BY min(rowid);

-- not met: trace
SELECT %s, budget, v.outcome, text, report FROM td_verdict v JOIN trace USING (trace_id)
	WHERE v.outcome <> 'met' ORDER BY v.outcome,
	row_number() OVER (PARTITION BY budget, v.outcome ORDER BY value DESC, trace_id), budget;

-- causes: trace
SELECT cause, c.severity, traces, hosts, first_kernel, worst_dur, reason, culprit_comm AS culprit, %s, report
	FROM td_cause c JOIN trace USING (trace_id) JOIN finding USING (trace_id, cause) ORDER BY position;

-- first causes: none
SELECT cause FROM td_cause WHERE (SELECT count(*) FROM td_kernel) > 1 ORDER BY position;

-- share of a cause: the cause, twice
, 100 * total(cause = %Q) / traces AS %Q;

-- causes by kernel: the shares
SELECT kernel, traces%s FROM trace JOIN td_kernel USING (kernel)
	LEFT JOIN finding USING (trace_id) GROUP BY position ORDER BY position DESC;

-- percentiles: none
merged_percentile(histogram, 50) AS p50, merged_percentile(histogram, 99) AS p99,
	merged_percentile(histogram, 99.9) AS p999, max(max) AS max,
	sum(traces) AS traces, sum(count) AS count, sum(cut) AS cut;

-- latency: percentiles
SELECT kind, %s FROM td_host_latency GROUP BY kind ORDER BY kind <> 'wakeup', kind;

-- latency by kernel: percentiles, a kind
SELECT kernel, %s FROM td_host_latency h WHERE kind = %Q GROUP BY kernel
	ORDER BY (SELECT position FROM td_kernel WHERE kernel = h.kernel) DESC;

-- latency by host: percentiles, a kind
SELECT host, %s FROM td_host_latency WHERE kind = %Q GROUP BY host ORDER BY max DESC, host;

-- outliers: trace
SELECT %s, host, kernel, kind, statistic, dur, usual_dur, report
	FROM td_outlier o JOIN trace USING (trace_id) ORDER BY o.rowid;

-- recurring failures: none
SELECT count(*) AS traces, error FROM trace WHERE status = 'failed' GROUP BY error
	HAVING traces > 1 ORDER BY traces DESC, error;

-- failures: trace
SELECT %s, status, error, report FROM trace WHERE status <> 'ok' ORDER BY status, trace_id;

-- losses: trace
SELECT %s, host, lost, gaps, report FROM trace WHERE gaps ORDER BY lost DESC, trace_id;

-- warnings: trace
SELECT %s, text AS warning, report FROM td_warning w JOIN trace USING (trace_id) ORDER BY w.rowid;

-- skipped: none
SELECT path FROM td_skipped;

-- traces: trace
SELECT %s, status, host, kernel, duration, events, lost, report FROM trace ORDER BY trace_id;
