SELECT buffer_id, cpu, first_ts, last_ts, events, overrun,
  CASE WHEN uncounted THEN NULL ELSE ifnull(dropped + in_gaps, ifnull(dropped, in_gaps)) END AS dropped,
  ifnull(gaps, 0) AS gaps
FROM cpu_stat LEFT JOIN (
  SELECT buffer_id, cpu, count(*) AS gaps, sum(CASE kind WHEN 'dropped' THEN count END) AS in_gaps,
    sum(kind = 'dropped' AND count IS NULL) AS uncounted
  FROM lost GROUP BY 1, 2
) USING (buffer_id, cpu)
