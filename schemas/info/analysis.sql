-- The analyses that need more than a kind of latency or of stack. number is 1 if the trace has what one needs.
SELECT 'tdshow --calls' AS name, '-p function_graph' AS detail,
       EXISTS (SELECT 1 FROM event_type WHERE name IN ('funcgraph_entry', 'funcgraph_exit')) AS number
UNION ALL
SELECT 'tdsym (kernel)', 'as root, or give --kallsyms', EXISTS (SELECT 1 FROM kernel_symbol)
UNION ALL
SELECT 'tdsym --pid', '--proc-map, or give --maps', EXISTS (SELECT 1 FROM mapping)
