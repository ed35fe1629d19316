-- User page faults, by the object whose code caused them and the object that was touched
-- needs: exceptions:page_fault_user
-- rows: page_fault_user
-- Objects need the process's maps: trace-cmd record --proc-map. NULL is anonymous memory, or no known map.
SELECT common_pid AS pid, common_comm AS comm, objfile(common_pid, ip, ts) AS code,
       objfile(common_pid, address, ts) AS touched, count(*) AS faults
FROM page_fault_user
WHERE buffer_id = :buffer_id AND ts BETWEEN :from AND :to
GROUP BY common_utid, common_comm, code, touched
ORDER BY faults DESC, common_utid, comm, code, touched
LIMIT :limit;
