-- CPU time of each thread; 100 percent is one CPU
-- needs: sched:sched_switch sched_slice
-- rows: sched_slice
-- Slices that a gap overlaps are counted in cut, and add no time. One that has not ended runs to :to.
-- As in @cpu-load, a CPU belongs before its first switch to the thread that leaves then.
WITH stream AS (
  SELECT cpu, first_ts, (SELECT min(ts) FROM sched_slice WHERE cpu = cpu_stat.cpu) AS switch_ts
  FROM cpu_stat WHERE buffer_id = :buffer_id
), slice AS (
  SELECT utid, quality = 'cut' AS cut, min(ifnull(ts + dur, :to), :to) - max(ts, :from) AS dur
  FROM sched_slice
  WHERE buffer_id = :buffer_id AND ts <= :to AND ifnull(ts + dur, :to) >= :from
  UNION ALL
  SELECT (
    SELECT utid FROM events
    WHERE ts = ifnull(switch_ts, first_ts) AND cpu = stream.cpu AND buffer_id = :buffer_id
      AND (name = 'sched_switch' OR switch_ts IS NULL)
  ), 0, min(ifnull(switch_ts, :to), :to) - :from
  FROM stream
  WHERE ifnull(switch_ts, :to) > :from
    AND NOT EXISTS (SELECT 1 FROM stats WHERE name = 'missing_switch' AND value > 0) AND NOT EXISTS (
    SELECT 1 FROM lost
    WHERE buffer_id = :buffer_id AND cpu = stream.cpu AND ifnull(start_ts < switch_ts, 1))
)
SELECT pid, comm, sum(dur) FILTER (WHERE NOT cut) AS cpu_dur,
       100.0 * sum(dur) FILTER (WHERE NOT cut) / (:to - :from) AS percent,
       sum(NOT cut) AS slices, sum(cut) AS cut
FROM slice JOIN thread USING (utid)
WHERE NOT is_idle
GROUP BY utid
ORDER BY cpu_dur DESC, utid
LIMIT :limit;
