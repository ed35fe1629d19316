-- Each CPU's time at each frequency
-- needs: power:cpu_frequency
-- rows: cpu_frequency
-- The frequency is unknown before a CPU's first change. Any CPU may record a change, so a gap on any of
-- them ends what is known until the next. percent leaves the unknown time out.
WITH change AS (
  SELECT cpu_id AS cpu, state AS khz, ts, lead(ts, 1, :to) OVER (PARTITION BY cpu_id ORDER BY ts, eid) AS next_ts
  FROM cpu_frequency WHERE buffer_id = :buffer_id
), stay AS (
  SELECT cpu, khz,
         min(next_ts, :to, ifnull((
           SELECT min(ifnull(start_ts, ts)) FROM lost
           WHERE buffer_id = :buffer_id AND (end_ts > ts OR end_ts IS NULL)
         ), :to)) - max(ts, :from) AS dur
  FROM change
)
SELECT cpu, khz, sum(dur) AS total_dur, 100.0 * sum(dur) / sum(sum(dur)) OVER (PARTITION BY cpu) AS percent
FROM stay
WHERE dur > 0
GROUP BY cpu, khz
ORDER BY cpu, khz
LIMIT :limit;
