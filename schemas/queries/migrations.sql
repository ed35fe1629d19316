-- How often each thread moved from one CPU to another
-- needs: sched:sched_migrate_task
-- rows: sched_migrate_task
-- The event names its thread by pid and comm, so a renamed thread has a row for each name.
SELECT pid, comm, count(*) AS migrations, count(DISTINCT dest_cpu) AS cpus
FROM sched_migrate_task
WHERE buffer_id = :buffer_id AND orig_cpu != dest_cpu AND ts BETWEEN :from AND :to
GROUP BY pid, comm
ORDER BY migrations DESC, pid, comm
LIMIT :limit;
