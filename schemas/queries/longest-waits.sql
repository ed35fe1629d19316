-- The 20 longest waits for a CPU
-- needs: sched:sched_switch sched_slice
-- rows: sched_wait
-- limit: 20
-- A wait that has not ended counts up to the end of the trace. Those that a gap overlaps are left out.
SELECT ts, ifnull(dur, (SELECT max(last_ts) FROM cpu_stat WHERE buffer_id = :buffer_id) - ts) AS wait_dur,
       pid, comm, cpu, priority, kind, iif(dur IS NULL, 'unfinished', quality) AS quality
FROM sched_wait w
WHERE buffer_id = :buffer_id AND w.quality != 'cut' AND ts <= :to AND ifnull(ts + dur, :to) >= :from
ORDER BY wait_dur DESC, ts
LIMIT :limit;
