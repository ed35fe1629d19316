"""against_trace_cmd.py TRACE: our tools and trace-cmd on one trace, in one run."""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measure import BUILD, MEMORY_FOLDER, heading, measure, output_of, row

QUICK_TRACE = 5_000_000  # bytes; trace-cmd takes too long to repeat on a larger one
ADDRESSES = "SELECT count({}) FROM (SELECT call_site FROM kmalloc, (VALUES (1), (2), (3)) LIMIT 1000000)"
QUESTIONS = {
    "Counting `events` by name": "SELECT name, count(*) FROM events GROUP BY name",
    "One wait joined to `events` by time": """
        SELECT e.* FROM (SELECT ts, dur FROM sched_wait WHERE ts >= (:from + :to) / 2 AND dur > 0 LIMIT 1) w
        JOIN events e ON e.ts BETWEEN w.ts AND w.ts + w.dur""",
}


def show(label, timing, peer=None):
    ratio = f"{peer.seconds / timing.seconds:,.1f}" if peer else ""
    row(label, f"{timing.seconds:.3f}", f"{timing.megabytes:.0f}", ratio)


def has_rows(database, sql):
    return output_of("tdsql", database, sql, "--format", "csv").count("\n") > 1


def compare_imports(trace, database, report):
    show("Decompress, walk and merge only", measure("walk", trace), report)
    with TemporaryDirectory(dir=BUILD) as folder:
        on_disk = Path(folder) / "trace.db"
        show("`tdimport` to disk", measure("tdimport", trace, "-o", on_disk, runs=3, remove=on_disk), report)
    show("`tdimport -j 1`", measure("tdimport", trace, "-o", database, "-j", 1, runs=3, remove=database), report)
    show("**`tdimport`**", measure("tdimport", trace, "-o", database, remove=database), report)


def compare_queries(database, report):
    kinds = [kind for kind in ("syscall", "function")
             if has_rows(database, f"SELECT 1 FROM td_span_kind WHERE kind = '{kind}'")]
    commands = [["tdlat", kind] for kind in kinds] + [["tdreport"], ["tdshow", "--around", "+1s"]]
    if has_rows(database, "SELECT 1 FROM sched_wait LIMIT 1"):
        commands = [["tdlat"], ["tdwhy"], *commands]
    for name, *options in commands:
        show(f"`{' '.join([name, 'DB', *options])}`", measure(name, database, *options), report)
    for label, sql in QUESTIONS.items():
        show(label, measure("tdsql", database, sql), report)
    if has_rows(database, "SELECT 1 FROM event_type WHERE table_name = 'kfree'"):
        leaks = ["--pair", "kmalloc:ptr", "kfree:ptr", "--open", "--by", "call_site", "--sum", "bytes_alloc"]
        show("`tdlat DB --pair kmalloc:ptr kfree:ptr --open ...`", measure("tdlat", database, *leaks), report)
    show("`tddiff DB DB`", measure("tddiff", database, database), report)


def compare_profiles(trace, folder, runs):
    profile = measure("trace-cmd", "report", "--profile", trace, runs=runs)
    show("`trace-cmd report --profile`", profile)
    link = folder / "linked.dat"
    link.symlink_to(trace.resolve())
    show("`tdlat TRACE`, import included, against that", measure("tdlat", link, remove=folder / "linked.db"), profile)


def compare_symbols(database):
    scan = measure("tdsql", database, ADDRESSES.format("call_site"))
    show("Scanning up to a million kernel addresses in SQL", scan)
    show("`ksym()` of each, against that", measure("tdsql", database, ADDRESSES.format("ksym(call_site)")), scan)


def main(trace, folder):
    events, page_bytes = map(int, re.findall(r"\d+", output_of("walk", trace)))
    runs = 5 if trace.stat().st_size < QUICK_TRACE else 1
    heading(f"{trace.name}: {events:,} events, {page_bytes / 1e6:,.1f} MB of pages",
            "Command", "Seconds", "Peak MB", "Times faster")
    report, database = measure("trace-cmd", "report", trace, runs=runs), folder / "trace.db"
    show("`trace-cmd report`", report)
    compare_imports(trace, database, report)
    compare_queries(database, report)
    if has_rows(database, "SELECT 1 FROM sched_wait LIMIT 1"):
        compare_profiles(trace, folder, runs)
    if has_rows(database, "SELECT 1 FROM event_type WHERE table_name = 'kmalloc'"):
        compare_symbols(database)
    size = database.stat().st_size
    print(f"\nThe database takes {size / 1e6:,.1f} MB, {size / max(page_bytes, 1):.2f} times the pages.")


if __name__ == "__main__":
    for path in sys.argv[1:]:
        with TemporaryDirectory(dir=MEMORY_FOLDER) as scratch:
            main(Path(path), Path(scratch))
