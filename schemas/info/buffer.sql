-- Each buffer's events and clock.
SELECT coalesce(nullif(b.name, ''), 'top') AS name,
       (SELECT sum(events) FROM cpu_stat c WHERE c.buffer_id = b.buffer_id) AS number,
       coalesce(clock, 'unknown') || ' (' || ts_unit || ')' AS detail
FROM buffer b
