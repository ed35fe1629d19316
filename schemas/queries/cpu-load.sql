-- How busy each CPU was
-- needs: sched:sched_switch
-- rows: sched_slice
-- unknown_dur is the time before a CPU's first switch and around gaps; busy_percent leaves it out.
-- Interrupts that come while a CPU is idle count as idle.
WITH slice AS (
  SELECT cpu, is_idle, min(ifnull(ts + dur, :to), :to) - max(ts, :from) AS dur
  FROM sched_slice JOIN thread USING (utid)
  WHERE buffer_id = :buffer_id AND quality != 'cut' AND ts <= :to AND ifnull(ts + dur, :to) >= :from
), load AS (
  SELECT cpu, sum(iif(is_idle, 0, dur)) AS busy, sum(iif(is_idle, dur, 0)) AS idle FROM slice GROUP BY cpu
)
SELECT cpu, busy AS busy_dur, idle AS idle_dur, :to - :from - ifnull(busy + idle, 0) AS unknown_dur,
       100.0 * busy / (busy + idle) AS busy_percent
FROM cpu_stat LEFT JOIN load USING (cpu)
WHERE buffer_id = :buffer_id
ORDER BY cpu
LIMIT :limit;
