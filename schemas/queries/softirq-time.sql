-- Time in each softirq on each CPU
-- needs: irq:softirq_entry
-- needs: irq:softirq_exit
-- rows: span WHERE kind = 'softirq'
-- Spans that a gap overlaps are counted in cut only, and those that have not ended are left out.
SELECT cpu, name AS softirq, sum(quality != 'cut') AS count,
       sum(dur) FILTER (WHERE quality != 'cut') AS total_dur,
       max(dur) FILTER (WHERE quality != 'cut') AS max_dur,
       sum(quality = 'cut') AS cut
FROM span
WHERE kind = 'softirq' AND buffer_id = :buffer_id AND ts <= :to AND ts + dur >= :from
GROUP BY cpu, name
ORDER BY total_dur DESC, cpu, name
LIMIT :limit;
