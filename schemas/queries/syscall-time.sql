-- Time in each system call
-- needs: raw_syscalls:sys_enter syscalls:sys_enter_*
-- needs: raw_syscalls:sys_exit syscalls:sys_exit_*
-- rows: span WHERE kind = 'syscall'
-- Spans that a gap overlaps are counted in cut only, and those that have not ended are left out.
SELECT name AS syscall, sum(quality != 'cut') AS count,
       sum(dur) FILTER (WHERE quality != 'cut') AS total_dur,
       sum(self_dur) FILTER (WHERE quality != 'cut') AS self_dur,
       max(dur) FILTER (WHERE quality != 'cut') AS max_dur,
       sum(quality = 'cut') AS cut
FROM span
WHERE kind = 'syscall' AND buffer_id = :buffer_id AND ts <= :to AND ts + dur >= :from
GROUP BY name
ORDER BY total_dur DESC, name
LIMIT :limit;
