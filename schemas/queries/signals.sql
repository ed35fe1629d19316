-- Who sent which signal to whom
-- needs: signal:signal_generate
-- rows: signal_generate
-- A signal from an interrupt, such as a timer's, has no sender. 0x58 is the flags of irq, softirq and NMI.
SELECT iif(common_flags & 0x58, NULL, common_pid) AS sender_pid,
       iif(common_flags & 0x58, NULL, common_comm) AS sender_comm,
       sig AS signal, pid, comm, count(*) AS count
FROM signal_generate
WHERE buffer_id = :buffer_id AND ts BETWEEN :from AND :to
GROUP BY sender_pid, sender_comm, sig, pid, comm
ORDER BY count DESC, sender_pid, sig, pid, comm
LIMIT :limit;
