-- Each CPU's gaps, by their kind.
SELECT ifnull(nullif(b.name, '') || ':', '') || cpu AS name, sum(count) AS number,
       kind || ', in ' || count(*) || CASE count(*) WHEN 1 THEN ' gap' ELSE ' gaps' END ||
       ifnull(', ' || nullif(count(*) - count(count), 0) || ' of unknown size', '') AS detail
FROM lost JOIN buffer b USING (buffer_id)
GROUP BY buffer_id, cpu, kind
