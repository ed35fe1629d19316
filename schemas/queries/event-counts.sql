-- How many events of each kind the database has
SELECT system, name, table_name, count, 100.0 * count / sum(count) OVER () AS percent
FROM event_type
ORDER BY count DESC, table_name
LIMIT :limit;
