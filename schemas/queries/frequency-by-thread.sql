-- Each thread's run time at each frequency
-- needs: sched:sched_switch sched_slice
-- needs: power:cpu_frequency td_cpu_frequency
-- rows: sched_slice
-- percent is of the thread's run time. The row with no khz is the time for which the trace does not tell it.
WITH run AS (
  SELECT utid, cpu, max(ts, :from) AS ts, min(ifnull(ts + dur, :to), :to) AS end_ts
  FROM sched_slice
  WHERE buffer_id = :buffer_id AND quality != 'cut' AND ts < :to AND ifnull(ts + dur, :to) > :from
), part AS (
  SELECT utid, khz, min(run.end_ts, ifnull(f.ts + f.dur, :to)) - max(run.ts, ifnull(f.ts, :from)) AS dur
  FROM run LEFT JOIN td_cpu_frequency f
    ON f.cpu = run.cpu AND f.ts < run.end_ts
    AND f.ts >= (SELECT ifnull(max(ts), run.ts) FROM td_cpu_frequency WHERE cpu = run.cpu AND ts <= run.ts)
)
SELECT pid, comm, khz, sum(dur) AS total_dur,
       100.0 * sum(dur) / sum(sum(dur)) OVER (PARTITION BY utid) AS percent
FROM part JOIN thread USING (utid)
WHERE NOT is_idle AND dur > 0
GROUP BY utid, khz
ORDER BY sum(sum(dur)) OVER (PARTITION BY utid) DESC, utid, khz IS NULL, khz
LIMIT :limit;
