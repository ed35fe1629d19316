-- Each CPU's time in each idle state
-- needs: power:cpu_idle
-- rows: cpu_idle
-- The state is unknown before a CPU's first cpu_idle, and from a gap until the next; percent leaves that out.
WITH change AS (
  SELECT cpu_id AS cpu, ts, eid, iif(state IN (-1, 4294967295), 'awake', state) AS state
  FROM cpu_idle WHERE buffer_id = :buffer_id
  UNION ALL
  SELECT cpu, start_ts, 1e19, NULL FROM lost WHERE buffer_id = :buffer_id AND start_ts IS NOT NULL
), stay AS (
  SELECT cpu, state,
         min(lead(ts, 1, :to) OVER (PARTITION BY cpu ORDER BY ts, eid), :to) - max(ts, :from) AS dur
  FROM change
)
SELECT cpu, state, count(*) AS entries, sum(dur) AS total_dur, max(dur) AS max_dur,
       100.0 * sum(dur) / sum(sum(dur)) OVER (PARTITION BY cpu) AS percent
FROM stay
WHERE state IS NOT NULL AND dur >= 0
GROUP BY cpu, state
ORDER BY cpu, state
LIMIT :limit;
