"""scale.py TRACE...: the import's time for each event, and its memory, on traces of different shapes."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measure import MEMORY_FOLDER, heading, output_of, row, summary, time_once

ROUNDS = 7


def time_import(trace):
    with TemporaryDirectory(dir=MEMORY_FOLDER) as folder:
        return time_once(["tdimport", trace, "-o", Path(folder) / "trace.db"])


if __name__ == "__main__":
    traces = [Path(path) for path in sys.argv[1:]]
    heading("tdimport", "Trace", "Events", "Seconds", "ns an event", "User CPU, ns an event", "Peak MB")
    # The traces take turns, so that a slow minute of the machine falls on all alike.
    rounds = [[time_import(trace) for trace in traces] for _ in range(ROUNDS)]
    for trace, timing in zip(traces, map(summary, zip(*rounds))):
        events = int(output_of("walk", trace).split()[0])
        row(trace.name, f"{events:,}", f"{timing.seconds:.2f}", f"{timing.seconds / events * 1e9:.0f}",
            f"{timing.user_seconds / events * 1e9:.0f}", f"{timing.megabytes:.0f}")
