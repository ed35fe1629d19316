-- The kinds of event, the most frequent first.
SELECT coalesce(system || ':', '') || name AS name, count AS number, table_name AS detail
FROM event_type
ORDER BY count DESC, 1
