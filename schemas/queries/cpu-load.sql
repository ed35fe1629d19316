-- How busy each CPU was
-- needs: sched:sched_switch sched_slice
-- rows: sched_slice
-- unknown_dur is the time around gaps, and that of a CPU with no events; busy_percent leaves it out.
-- Before its first switch, a CPU belongs to the thread that leaves then, unless switches are missing.
-- Interrupts that come while a CPU is idle count as idle.
WITH stream AS (
  SELECT cpu, first_ts, (SELECT min(ts) FROM sched_slice WHERE cpu = cpu_stat.cpu) AS switch_ts
  FROM cpu_stat WHERE buffer_id = :buffer_id
), stay AS (
  SELECT cpu, utid, ts, ifnull(ts + dur, :to) AS end_ts
  FROM sched_slice WHERE buffer_id = :buffer_id AND quality != 'cut' AND ts <= :to
  UNION ALL
  SELECT cpu, (
    SELECT utid FROM events
    WHERE ts = ifnull(switch_ts, first_ts) AND cpu = stream.cpu AND buffer_id = :buffer_id
      AND (name = 'sched_switch' OR switch_ts IS NULL)
  ), :from, ifnull(switch_ts, :to)
  FROM stream
  WHERE NOT EXISTS (SELECT 1 FROM stats WHERE name = 'missing_switch' AND value > 0) AND NOT EXISTS (
    SELECT 1 FROM lost
    WHERE buffer_id = :buffer_id AND cpu = stream.cpu AND ifnull(start_ts < switch_ts, 1))
), load AS (
  SELECT cpu, sum((NOT is_idle) * (min(stay.end_ts, :to) - max(ts, :from))) AS busy,
         sum(is_idle * (min(stay.end_ts, :to) - max(ts, :from))) AS idle
  FROM stay JOIN thread USING (utid) WHERE stay.end_ts >= :from GROUP BY cpu
)
SELECT cpu, busy AS busy_dur, idle AS idle_dur, :to - :from - ifnull(busy + idle, 0) AS unknown_dur,
       100.0 * busy / (busy + idle) AS busy_percent
FROM stream LEFT JOIN load USING (cpu)
ORDER BY cpu
LIMIT :limit;
