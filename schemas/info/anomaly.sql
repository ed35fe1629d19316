-- The anomalies that the import met.
SELECT name, value AS number, description AS detail FROM stats WHERE value
