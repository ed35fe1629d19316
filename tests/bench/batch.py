"""tdbatch: traces per second, and how the merge grows with the results."""

import os
import shutil
import sqlite3
import sys
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from bench.measure import heading, measure, row
from support.fleet import write_trace

TRACES = 1000
RESULTS = [int(count) for count in sys.argv[1:]] or [10_000, 100_000]


def result_of(out, trace):
    """Where batch/folder.c puts a trace's result."""
    path, fnv = os.fsencode(trace), 0xcbf29ce484222325
    for byte in path:
        fnv = (fnv ^ byte) * 0x100000001b3 % 2**64
    digest = f"{zlib.crc32(path):08x}{fnv:016x}"
    return out / "results" / digest[:2] / f"{digest}.result"


def add_results(out, traces, numbers, folder):
    """More names for the traces, each with a copy of its result: analysing them all would take too long."""
    results = [result_of(out, trace).read_bytes() for trace in traces]
    for number in numbers:
        name = folder / str(number // TRACES) / f"{number}.dat"
        for path in (name, result_of(out, name)):
            path.parent.mkdir(parents=True, exist_ok=True)
        os.link(traces[number % TRACES], name)
        result_of(out, name).write_bytes(results[number % TRACES])


def count(out, rows):
    with closing(sqlite3.connect(out / "fleet.db")) as fleet:
        return fleet.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def main(folder):
    traces, out = [folder / "traces" / f"{number}.dat" for number in range(TRACES)], folder / "out"
    for number, trace in enumerate(traces):
        write_trace(trace, number, f"host{number % 200}", f"6.{number % 7}.0", wakeups=100,
                    hog=30_000_000 * (number % 10 == 0))
    heading(f"{TRACES:,} traces of 400 events, on {len(os.sched_getaffinity(0))} cores, with the merge",
            "Run", "Seconds", "Traces per second")
    for name in ("First", "Again, with nothing new"):
        seconds = measure("tdbatch", folder / "traces", "-o", out, runs=1).seconds
        row(name, f"{seconds:.2f}", f"{TRACES / seconds:,.0f}")

    shutil.rmtree(out / "reports")
    heading("The merge", "Results", "Rows of latency", "Seconds", "Peak MB", "fleet.db MB", "index.html MB")
    for done, results in zip([0, *RESULTS], RESULTS):
        add_results(out, traces, range(done, results), folder / "more")
        timing = measure("tdbatch", folder / "more", "-o", out, "--merge", runs=1)
        assert count(out, "trace WHERE status = 'ok'") == results
        row(f"{results:,}", f"{count(out, 'latency'):,}", f"{timing.seconds:.2f}", f"{timing.megabytes:.0f}",
            *(f"{(out / name).stat().st_size / 1e6:.1f}" for name in ("fleet.db", "index.html")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
