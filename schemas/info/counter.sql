-- The counters.
SELECT DISTINCT name, type AS text, unit AS detail FROM metric
