-- Which threads and interrupts wake each thread
-- needs: sched:sched_switch sched_slice
-- needs: sched:sched_waking sched:sched_wakeup
-- rows: sched_wait
-- A wakeup from an interrupt has no waker: the thread that was interrupted had no part in it.
-- With sched_wakeup alone, one that was queued on another CPU shows as that CPU's interrupt.
-- Waits that a gap overlaps are counted in cut only.
SELECT waker_context AS context, waker.pid AS waker_pid, waker.comm AS waker_comm, woken.pid, woken.comm,
       sum(quality != 'cut') AS wakeups, max(dur) FILTER (WHERE quality != 'cut') AS max_wait_dur,
       sum(quality = 'cut') AS cut
FROM sched_wait
JOIN thread woken USING (utid)
LEFT JOIN thread waker ON waker.utid = waker_utid
WHERE buffer_id = :buffer_id AND kind != 'preempt' AND ts BETWEEN :from AND :to
GROUP BY waker_context, waker_utid, woken.utid
ORDER BY wakeups DESC, woken.utid, waker_utid, context
LIMIT :limit;
