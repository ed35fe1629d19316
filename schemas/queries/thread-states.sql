-- Each thread's time running, waiting for a CPU, and asleep
-- needs: sched:sched_switch sched_slice
-- needs: sched:sched_waking sched:sched_wakeup
-- rows: thread_state
-- blocked_dur is uninterruptible sleep (D). unknown_dur is the states that a gap overlaps.
WITH part AS (
  SELECT utid, iif(quality = 'cut', 'cut', state) AS state,
         min(ifnull(ts + dur, :to), :to) - max(ts, :from) AS dur
  FROM thread_state
  WHERE buffer_id = :buffer_id AND ts <= :to AND ifnull(ts + dur, :to) >= :from
)
SELECT pid, comm,
       sum(iif(state = 'Running', dur, 0)) AS running_dur,
       sum(iif(state IN ('R', 'R+'), dur, 0)) AS runnable_dur,
       sum(iif(state GLOB 'D*', dur, 0)) AS blocked_dur,
       sum(iif(state GLOB '[RD]*' OR state = 'cut', 0, dur)) AS asleep_dur,
       sum(iif(state = 'cut', dur, 0)) AS unknown_dur
FROM part JOIN thread USING (utid)
WHERE NOT is_idle
GROUP BY utid
ORDER BY running_dur + runnable_dur + blocked_dur DESC, utid
LIMIT :limit;
