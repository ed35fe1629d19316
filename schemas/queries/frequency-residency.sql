-- Each CPU's time at each frequency
-- needs: power:cpu_frequency td_cpu_frequency
-- rows: td_cpu_frequency
-- percent is of the whole window. The row with no khz is the time for which the trace does not tell it:
-- before the CPU's first change, and from a gap until the next.
SELECT cpu, khz, sum(min(ts + dur, :to) - max(ts, :from)) AS total_dur,
       100.0 * sum(min(ts + dur, :to) - max(ts, :from)) / (:to - :from) AS percent
FROM td_cpu_frequency
WHERE buffer_id = :buffer_id AND ts < :to AND ts + dur > :from AND dur > 0
GROUP BY cpu, khz
ORDER BY cpu, khz IS NULL, khz
LIMIT :limit;
