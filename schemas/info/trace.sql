-- The machine and the file, in the order in which people read them.
SELECT key AS name, CASE typeof(value) WHEN 'integer' THEN value END AS number,
       CASE WHEN typeof(value) != 'integer' THEN value END AS text
FROM (
  SELECT key, value, instr(' source_format host kernel architecture byte_order long_size cpus trace_id peer_trace_id'
                           || ' selection damage events ', ' ' || key || ' ') AS place
  FROM meta
)
WHERE place AND value NOTNULL
ORDER BY place
