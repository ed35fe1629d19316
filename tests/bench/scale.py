"""scale.py TRACE...: the import's time for each event, and its memory, on traces of different shapes."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measure import MEMORY_FOLDER, heading, measure, output_of, row

if __name__ == "__main__":
    heading("tdimport", "Trace", "Events", "Seconds", "ns an event", "User CPU, ns an event", "Peak MB")
    for trace in map(Path, sys.argv[1:]):
        events = int(output_of("walk", trace).split()[0])
        with TemporaryDirectory(dir=MEMORY_FOLDER) as folder:
            database = Path(folder) / "trace.db"
            timing = measure("tdimport", trace, "-o", database, runs=3, remove=database)
        row(trace.name, f"{events:,}", f"{timing.seconds:.2f}", f"{timing.seconds / events * 1e9:.0f}",
            f"{timing.user_seconds / events * 1e9:.0f}", f"{timing.megabytes:.0f}")
