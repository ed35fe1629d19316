-- The 20 longest uninterruptible sleeps (state D)
-- needs: sched:sched_switch sched_slice
-- rows: thread_state
-- limit: 20
-- A sleep that has not ended counts up to the end of the trace. Those that a gap overlaps are left out.
-- blocked_function needs stacks: trace-cmd record -T. With no wakeup events, a sleep includes the wait after it.
SELECT ts, ifnull(dur, (SELECT max(last_ts) FROM cpu_stat WHERE buffer_id = :buffer_id) - ts) AS blocked_dur,
       pid, comm, blocked_function, iif(dur IS NULL, 'unfinished', quality) AS quality
FROM thread_state s JOIN thread USING (utid)
WHERE buffer_id = :buffer_id AND state GLOB 'D*' AND s.quality != 'cut'
  AND ts <= :to AND ifnull(ts + dur, :to) >= :from
ORDER BY blocked_dur DESC, ts
LIMIT :limit;
