-- Each CPU's events, and the kernel's counts of those that it lost.
SELECT ifnull(nullif(b.name, '') || ':', '') || cpu AS name, events AS number,
       rtrim(CASE WHEN overrun > 0 THEN overrun || ' overwritten, ' ELSE '' END ||
             CASE WHEN dropped > 0 THEN dropped || ' dropped by a full buffer' ELSE '' END, ', ') AS detail
FROM cpu_stat JOIN buffer b USING (buffer_id)
WHERE events OR overrun OR dropped
