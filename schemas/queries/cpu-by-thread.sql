-- CPU time of each thread; 100 percent is one CPU
-- needs: sched:sched_switch
-- rows: sched_slice
-- Slices that a gap overlaps are counted in cut, and add no time. One that has not ended runs to :to.
-- A CPU's time before its first switch goes to no thread; @cpu-load shows how much that is.
WITH slice AS (
  SELECT utid, quality = 'cut' AS cut, min(ifnull(ts + dur, :to), :to) - max(ts, :from) AS dur
  FROM sched_slice
  WHERE buffer_id = :buffer_id AND ts <= :to AND ifnull(ts + dur, :to) >= :from
)
SELECT pid, comm, sum(dur) FILTER (WHERE NOT cut) AS cpu_dur,
       100.0 * sum(dur) FILTER (WHERE NOT cut) / (:to - :from) AS percent,
       sum(NOT cut) AS slices, sum(cut) AS cut
FROM slice JOIN thread USING (utid)
WHERE NOT is_idle
GROUP BY utid
ORDER BY cpu_dur DESC, utid
LIMIT :limit;
