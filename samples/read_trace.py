"""The threads woken most, from the records: PYTHONPATH=python python3 samples/read_trace.py TRACE"""

import sys
from collections import Counter

import tdtools

woken: Counter[tuple[int, str]] = Counter()
with tdtools.Trace(sys.argv[1]) as trace:
    for event in trace.events("sched_waking"):
        woken[int(event["pid"]), str(event["comm"])] += 1

for (pid, comm), count in woken.most_common(3):
    print(f"{comm!r} ({pid}) was woken {count} times")
