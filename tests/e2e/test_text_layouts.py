"""One buffer of each tracer, printed by Linux 6.12 with each option turned, and by trace-cmd 3.3 with each flag.

In layouts.tar.xz, TRACER.OPTION.txt and TRACER.reportFLAG.txt have the events of TRACER.dat.
"""

import tarfile
from fnmatch import fnmatch

import pytest

from support.tools import ROOT, query, run

ARCHIVE = ROOT / "tests/data/text/layouts.tar.xz"
TRACERS = ["events", "function", "graph", "blk", "hwlat", "osnoise"]
WAITS = "SELECT dur, pid, kind, cpu, quality FROM sched_wait ORDER BY pid, ts, id"
SPANS = """SELECT dur, kind, iif(kind IN ('function', 'marker', 'block', 'hwlat'), name, ''), quality FROM span
           WHERE {} ORDER BY 2, 3, cpu, ts, id"""

# What the message must say of a layout that lacks something, and the status.
LACKS = {
    "graph*.context-info": (1, "neither times nor durations"),
    "graph.funcgraph-duration": (1, "neither times nor durations"),
    "blk.blk_classic": (3, "blk_classic leave out the thread and time of markers"),
    "*.context-info *.raw *.hex *.bin *.blk_classic *--stat *--profile": (1, "lack the thread, CPU or time"),
    "*.fields": (3, "options/fields leaves out markers"),
    "*.printk-msg-only": (3, "options/printk-msg-only"),
    "blk.report": (3, "leaves out the blk tracer's fields"),
    "*.funcgraph-cpu": (3, "lacks the column of CPUs"),
    "graph graph.funcgraph-[pt]* graph.latency-format graph-timed.funcgraph-abstime": (0, "text has no times"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("layouts")
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            (path / member.name).write_bytes(archive.extractfile(member).read())
    return path


def assert_same(text, binary, sql):
    """But for durations, which text has in microseconds."""
    ours, theirs = query(text, sql), query(binary, sql)
    assert [row[1:] for row in ours] == [row[1:] for row in theirs], text.name
    assert [(a, b) for a, b in zip(ours, theirs) if a[0] != b[0] and abs(a[0] - b[0]) > 1000] == [], text.name


def load(path, status=0):
    done = run("tdimport", path, "-o", f"{path}.db", status=status)
    return path.with_name(f"{path.name}.db"), done.stderr


@pytest.mark.parametrize("tracer", TRACERS)
def test_each_layout_gives_the_tables_of_the_trace_dat_or_says_what_it_lacks(folder, tracer):
    binary, _ = load(folder / f"{tracer}.dat")
    texts = sorted(folder.glob(f"{tracer}*.txt"))
    assert len(texts) >= 5
    for path in texts:
        status, words = next((lack for globs, lack in LACKS.items()
                              if any(fnmatch(path.stem, glob) for glob in globs.split())), (0, None))
        text, said = load(path, status)
        assert words in said if words else "warning" not in said, said
        if path.stem == "events.fields":
            assert_same(text, binary, WAITS)
            assert_same(text, binary, SPANS.format("kind != 'marker'"))
        elif status == 0 and words:
            calls = "SELECT dur, name, quality FROM span WHERE kind = 'function' ORDER BY 2, 1"
            assert_same(text, binary, calls)
        elif status == 0:
            assert_same(text, binary, WAITS)
            # A graph's interrupts go by the times of two events, and a call on one line has only the first.
            kinds = "kind != 'irq'" if tracer == "graph" else "true"
            assert_same(text, binary, SPANS.format("kind = 'marker'" if path.stem.endswith("-duration") else kinds))
            if tracer == "osnoise":
                assert_same(text, binary, "SELECT 0, noise, max_sample, hw_count, irq_count FROM osnoise ORDER BY 2, 3")


def test_the_wakeup_tracer_gives_its_wait_in_each_layout(folder):
    paths = list(folder.glob("wakeup*.txt"))
    assert len(paths) > 1
    for path in paths:
        [(comm, dur)] = query(load(path)[0], "SELECT comm, dur FROM sched_wait")
        # Its two events are 2,253 us apart, and its header says 2,411 us.
        assert comm == "ktimers/1" and 2_252_000 <= dur <= 2_411_000
