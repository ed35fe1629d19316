-- The SQL that the report gives for its tables. Each follows a line with its name and the arguments that fill it
-- in, as for sqlite3_mprintf().

-- slices: the window's end twice, its start, the selection's conditions, more rows
(SELECT cpu, utid, min(coalesce(ts + dur, %lld), %lld) - max(ts, %lld) AS time FROM sched_slice
	WHERE quality <> 'cut'%s%s) JOIN thread USING (utid) WHERE time >= 0;

-- use by cpu: slices
SELECT cpu, 100.0 * sum(time * NOT is_idle) / sum(time) AS busy, sum(time) AS known, sum(NOT is_idle) AS slices
	FROM %s GROUP BY cpu;

-- use by thread: slices
SELECT pid, comm, sum(time) AS total, count(*) AS slices FROM %s AND NOT is_idle GROUP BY utid
	ORDER BY total DESC, utid;

-- queues by cpu: the window's end, its start, the selection's conditions
SELECT cpu, max(depth) AS max_depth FROM td_runqueue WHERE quality <> 'cut' AND dur > 0
	AND ts < %lld AND ts + dur > %lld%s GROUP BY 1;

-- queues by node: the same
SELECT node, max(depth) AS max_depth FROM td_runqueue JOIN td_topology USING (cpu) WHERE quality <> 'cut' AND dur > 0
	AND ts < %lld AND ts + dur > %lld%s GROUP BY 1;

-- facts: none
SELECT * FROM meta;
