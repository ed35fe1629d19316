-- System calls that returned an error, by thread
-- needs: raw_syscalls:sys_enter syscalls:sys_enter_*
-- needs: raw_syscalls:sys_exit syscalls:sys_exit_*
-- rows: span WHERE kind = 'syscall'
-- Across a gap an exit may belong to another call, so such calls are counted in cut only.
-- sigreturn gives back the interrupted code's register, which is no result.
SELECT pid, comm, name AS syscall, -value AS errno, errno_name(value) AS error,
       sum(quality != 'cut') AS calls, sum(quality = 'cut') AS cut
FROM span JOIN thread USING (utid)
WHERE kind = 'syscall' AND buffer_id = :buffer_id AND value BETWEEN -4095 AND -1
  AND name NOT GLOB '*sigreturn' AND ts <= :to AND ifnull(ts + dur, ts) >= :from
GROUP BY utid, name, value
ORDER BY calls DESC, utid, name, errno
LIMIT :limit;
