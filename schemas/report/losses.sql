SELECT buffer_id, cpu, start_ts, end_ts, kind, count FROM lost ORDER BY start_ts, cpu LIMIT 100
