-- Each CPU's time in each idle state
-- needs: power:cpu_idle
-- rows: td_cpu_idle
-- percent is of the whole window. The state is unknown in gaps, and for a CPU that has no cpu_idle.
WITH stay AS (
  SELECT cpu, ifnull(state, 'unknown') AS state, max(ts, :from) AS ts, min(ts + dur, :to) AS end_ts
  FROM td_cpu_idle WHERE ts < :to AND ts + dur > :from
), edge AS (
  SELECT cpu, ts, end_ts FROM stay
  UNION ALL
  SELECT cpu, :to, :to FROM cpu_stat WHERE buffer_id = :buffer_id
), part AS (
  SELECT cpu, state, end_ts - ts AS dur FROM stay
  UNION ALL
  SELECT cpu, 'awake', ts - lag(end_ts, 1, :from) OVER (PARTITION BY cpu ORDER BY ts, end_ts) FROM edge
)
SELECT cpu, state, CASE WHEN state != 'unknown' THEN count(*) END AS entries, sum(dur) AS total_dur,
       max(dur) AS max_dur, 100.0 * sum(dur) / (:to - :from) AS percent
FROM part
WHERE dur > 0
GROUP BY cpu, state
ORDER BY cpu, state
LIMIT :limit;
