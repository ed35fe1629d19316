"""tdbatch: traces per second, and how the merge grows with the results."""

import os
import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from bench.measure import MEMORY_FOLDER, heading, measure, row
from support.fleet import write_trace

TRACES = 1000
RESULTS = [10_000, 100_000]
BYTES_NEEDED = 2 * 10**9


def result_of(out, trace):
    """Where batch/folder.c puts a trace's result."""
    path, fnv = os.fsencode(trace), 0xcbf29ce484222325
    for byte in path:
        fnv = (fnv ^ byte) * 0x100000001b3 & 0xffffffffffffffff
    digest = f"{zlib.crc32(path):08x}{fnv:016x}"
    return f"{out}/results/{digest[:2]}/{digest}.result"


def add_twins(traces, folder):
    """A folder with another name for each trace."""
    folder.mkdir()
    for trace in traces:
        os.link(trace, f"{folder}/{trace.name}")
    return folder


def copy_results(out, traces, folders):
    """Give each twin its trace's result: analysing them all would take too long."""
    for spread in range(256):
        os.makedirs(f"{out}/results/{spread:02x}", exist_ok=True)
    for trace in traces:
        result = Path(result_of(out, trace)).read_bytes()
        for folder in folders:
            with open(result_of(out, f"{folder}/{trace.name}"), "wb") as copy:
                copy.write(result)


def count(out, rows):
    with closing(sqlite3.connect(out / "fleet.db")) as fleet:
        return fleet.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def main(folder):
    traces, out = [folder / "traces" / f"{number}.dat" for number in range(TRACES)], folder / "out"
    for number, trace in enumerate(traces):
        write_trace(trace, number, f"host{number % 200}", f"6.{number % 7}.0", wakeups=100,
                    hog=30_000_000 * (number % 10 == 0))
    # Before the first run, since a new link changes a file's ctime, and the merge would then read it.
    twins = [add_twins(traces, folder / str(number)) for number in range(max(RESULTS) // TRACES)]
    heading(f"{TRACES:,} traces of 400 events, on {len(os.sched_getaffinity(0))} cores, with the merge",
            "Run", "Seconds", "Traces per second")
    for name in ("First", "Again, with nothing new"):
        seconds = measure("tdbatch", folder / "traces", "-o", out, runs=1).seconds
        row(name, f"{seconds:.2f}", f"{TRACES / seconds:,.0f}")

    copy_results(out, traces, twins)
    heading("The merge", "Results", "Rows of latency", "Seconds", "Peak MB", "fleet.db MB", "index.html MB")
    for results in RESULTS:
        timing = measure("tdbatch", *twins[:results // TRACES], "-o", out, "--merge", runs=1)
        assert count(out, "trace WHERE status = 'ok'") == results
        row(f"{results:,}", f"{count(out, 'latency'):,}", f"{timing.seconds:.2f}", f"{timing.megabytes:.0f}",
            *(f"{(out / name).stat().st_size / 1e6:.1f}" for name in ("fleet.db", "index.html")))


if __name__ == "__main__":
    # On some disks, merely removing so many files takes minutes.
    in_memory = os.path.isdir(MEMORY_FOLDER) and shutil.disk_usage(MEMORY_FOLDER).free > BYTES_NEEDED
    with tempfile.TemporaryDirectory(dir=MEMORY_FOLDER if in_memory else None) as temporary:
        print(f"The traces and the output are in {os.path.dirname(temporary)}.")
        main(Path(temporary).resolve())
