-- Block requests, with their bytes and their time at the device
-- needs: block:block_rq_issue
-- needs: block:block_rq_complete
-- rows: span WHERE kind = 'block'
-- Spans that a gap overlaps are counted in cut only, and those that have not ended are left out.
SELECT name, sum(quality != 'cut') AS count,
       sum(dur) FILTER (WHERE quality != 'cut') AS total_dur,
       max(dur) FILTER (WHERE quality != 'cut') AS max_dur,
       sum(value) FILTER (WHERE quality != 'cut') AS bytes,
       sum(quality = 'cut') AS cut
FROM span
WHERE kind = 'block' AND buffer_id = :buffer_id AND ts <= :to AND ts + dur >= :from
GROUP BY name
ORDER BY total_dur DESC, name
LIMIT :limit;
