-- A histogram of the time from wakeup to running
-- needs: sched:sched_switch sched_slice
-- needs: sched:sched_waking sched:sched_wakeup
-- rows: sched_wait
-- Waits that a gap overlaps, or that have not ended, are left out.
SELECT low AS from_dur, high AS below_dur, count, percent, bar
FROM buckets((
  SELECT histogram(dur) FROM sched_wait
  WHERE buffer_id = :buffer_id AND kind != 'preempt' AND quality != 'cut' AND ts <= :to AND ts + dur >= :from
))
LIMIT :limit;
