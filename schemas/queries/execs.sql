-- Which programs were started, and how often
-- needs: sched:sched_process_exec
-- rows: sched_process_exec
SELECT filename, count(*) AS execs, min(ts) AS first_ts, max(ts) AS last_ts
FROM sched_process_exec
WHERE buffer_id = :buffer_id AND ts BETWEEN :from AND :to
GROUP BY filename
ORDER BY execs DESC, filename
LIMIT :limit;
