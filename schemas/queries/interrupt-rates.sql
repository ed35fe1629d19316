-- How often each device interrupt came on each CPU
-- needs: irq:irq_handler_entry
-- rows: irq_handler_entry
-- The rate is over the time for which that CPU has no gap. It is NULL on a clock that counts ticks.
WITH seen AS (
  SELECT cpu, :to - :from - (
    SELECT total(max(min(ifnull(end_ts, :to), :to) - max(ifnull(start_ts, :from), :from), 0))
    FROM lost WHERE lost.buffer_id = cpu_stat.buffer_id AND lost.cpu = cpu_stat.cpu
  ) AS dur, ts_unit
  FROM cpu_stat JOIN buffer USING (buffer_id) WHERE buffer_id = :buffer_id
), handler AS (
  SELECT irq, name, common_cpu AS cpu, count(*) AS count
  FROM irq_handler_entry
  WHERE buffer_id = :buffer_id AND ts BETWEEN :from AND :to
  GROUP BY irq, name, common_cpu
)
SELECT irq, name, cpu, count, iif(ts_unit = 'ns', count * 1e9 / dur, NULL) AS per_second
FROM handler JOIN seen USING (cpu)
ORDER BY count DESC, irq, name, cpu
LIMIT :limit;
