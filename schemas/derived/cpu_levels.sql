-- The rows of td_cpu_idle or td_cpu_frequency, from the events of a database that lacks the table.
-- It follows a definition of change(cpu, ts, eid, value, buffer_id), in which a value of -1 means awake.
-- ?1 is 1 for idle states, which only a CPU's own losses can hide. ?2 and ?3 are the trace's first and last time.
, every_cpu(cpu) AS (
  SELECT 0 WHERE EXISTS (SELECT 1 FROM change)
  UNION ALL
  SELECT cpu + 1 FROM every_cpu
  WHERE cpu < min(8191, max((SELECT max(cpu) FROM cpu_stat), (SELECT max(cpu) FROM change)))
), level AS (
  SELECT cpu, ts, eid, lead(ts, 1, ?3) OVER by_time AS end_ts, (SELECT max(buffer_id) FROM change) AS buffer_id,
         -- A CPU whose first event enters an idle state had been awake.
         CASE WHEN eid = 0 AND ?1 AND lead(value) OVER by_time >= 0 THEN -1 ELSE value END AS value
  FROM (SELECT cpu, ts, eid, value FROM change UNION ALL SELECT cpu, ?2, 0, NULL FROM every_cpu)
  WINDOW by_time AS (PARTITION BY cpu ORDER BY ts, eid)
), known AS (
  SELECT *, CASE WHEN value IS NULL THEN ts ELSE max(ts, min(end_ts, ifnull((
    SELECT min(ifnull(lost.start_ts, ?2)) FROM lost
    WHERE lost.buffer_id = level.buffer_id AND (NOT ?1 OR lost.cpu = level.cpu)
      AND ifnull(lost.end_ts > level.ts, 1)), end_ts))) END AS until_ts
  FROM level
), piece AS (
  SELECT cpu, ts, 2 * eid AS place, until_ts - ts AS dur, value, 'exact' AS quality, buffer_id FROM known
  WHERE value >= 0 AND (until_ts > ts OR ts = end_ts)
  UNION ALL
  SELECT cpu, until_ts, 2 * eid + 1, end_ts - until_ts, NULL, 'cut', buffer_id FROM known WHERE until_ts < end_ts
)
SELECT cpu, ts, row_number() OVER (PARTITION BY cpu ORDER BY ts, place), dur, value, quality, buffer_id FROM piece
