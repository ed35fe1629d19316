-- Where events were lost, and how many
-- start_ts is NULL before a CPU's first event, and count is NULL where the kernel did not say.
SELECT buffer_id, cpu, kind, start_ts, end_ts, end_ts - start_ts AS gap_dur, count
FROM lost
WHERE ifnull(start_ts, :from) <= :to AND ifnull(end_ts, :to) >= :from
ORDER BY buffer_id, start_ts, cpu
LIMIT :limit;
