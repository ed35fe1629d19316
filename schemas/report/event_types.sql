SELECT system, name, count FROM event_type ORDER BY count DESC, name LIMIT 300
