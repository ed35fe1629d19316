"""Wakeup latency by thread, in SQL: PYTHONPATH=python python3 samples/query_trace.py TRACE"""

import sys
from contextlib import closing

import tdtools

SLOWEST = """
    SELECT comm, count(*), duration(median(dur)), duration(max(dur)) FROM sched_wait
    WHERE kind = 'wakeup' AND quality != 'cut' AND dur IS NOT NULL
    GROUP BY comm ORDER BY max(dur) DESC LIMIT 3
"""

with closing(tdtools.connect(sys.argv[1])) as connection:
    for comm, count, median, worst in connection.execute(SLOWEST):
        print(f"{comm!r}: {count} wakeups, median {median}, worst {worst}")
