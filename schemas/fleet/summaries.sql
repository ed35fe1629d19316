-- Fills the tables of fleet.sql that sum up the others. Every order is total, so that a merge repeats exactly.

INSERT INTO td_kernel (kernel, traces)
SELECT kernel, count(*) FROM trace WHERE kernel IS NOT NULL GROUP BY kernel ORDER BY kernel COLLATE kernel_version;

INSERT INTO td_host_latency
SELECT kind, host, kernel, count(*), sum(count), max(max), sum(cut), merged_histogram(histogram)
FROM td_trace_latency JOIN trace USING (trace_id)
GROUP BY kind, host, kernel ORDER BY kind, host, kernel;

INSERT INTO td_cause (cause, severity, traces, hosts, kernels, first_kernel, last_kernel, worst_dur, trace_id, harm)
WITH occurrence AS (
	SELECT cause, trace_id, host, position, dur, harm,
		CASE severity WHEN 'critical' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END AS mildness,
		row_number() OVER (PARTITION BY cause ORDER BY dur DESC, count DESC, trace_id) AS place
	FROM finding JOIN trace USING (trace_id) LEFT JOIN td_kernel USING (kernel)
), spread AS (
	SELECT cause, min(mildness) AS mildness, count(DISTINCT trace_id) AS traces, count(DISTINCT host) AS hosts,
		count(DISTINCT position) AS kernels, min(position) AS lowest, max(position) AS highest,
		max(dur) AS dur, total(harm) AS harm, max(CASE place WHEN 1 THEN trace_id END) AS trace_id
	FROM occurrence GROUP BY cause
)
SELECT cause, CASE mildness WHEN 0 THEN 'critical' WHEN 1 THEN 'warning' ELSE 'info' END, traces, hosts, kernels,
	(SELECT kernel FROM td_kernel WHERE position = lowest), (SELECT kernel FROM td_kernel WHERE position = highest),
	dur, trace_id, CAST(harm AS INTEGER)
FROM spread ORDER BY mildness, harm DESC, traces DESC, dur DESC, cause;

-- Tukey's far fence, and a factor as well, since in a uniform fleet the fence is close to the median.
INSERT INTO td_outlier
WITH figure AS (
	SELECT trace_id, kind, 'p99' AS statistic, p99 AS dur FROM td_trace_latency
	UNION ALL SELECT trace_id, kind, 'max', max FROM td_trace_latency
), usual AS (
	SELECT kind, statistic, nearest_rank(dur, 25) AS low, nearest_rank(dur, 50) AS middle, nearest_rank(dur, 75) AS high
	FROM figure WHERE kind NOT IN ignored_kind GROUP BY kind, statistic HAVING count(dur) >= 5
)
SELECT trace_id, kind, statistic, dur, middle FROM figure JOIN usual USING (kind, statistic)
WHERE dur > high + 3 * (high - low) AND dur > 3 * middle
ORDER BY 1.0 * dur / max(middle, 1) DESC, trace_id, kind, statistic;
