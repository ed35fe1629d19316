-- How often each thread gave up its CPU, and how often it was preempted
-- needs: sched:sched_switch sched_slice
-- rows: sched_slice
-- Counts the ends of slices, so not a CPU's first switch. cut is the slices that a gap overlaps.
SELECT pid, comm,
       count(*) FILTER (WHERE quality != 'cut' AND end_state NOT IN ('R', 'R+')) AS voluntary,
       count(*) FILTER (WHERE quality != 'cut' AND end_state IN ('R', 'R+')) AS preempted,
       sum(quality = 'cut') AS cut
FROM sched_slice JOIN thread USING (utid)
WHERE buffer_id = :buffer_id AND NOT is_idle AND ts + dur BETWEEN :from AND :to
GROUP BY utid
ORDER BY voluntary + preempted DESC, utid
LIMIT :limit;
