"""Adding counter files to a trace's database."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from support.counters import samples
from support.tools import query, recording, run, run_json, value


@pytest.fixture
def trace(imported, tmp_path):
    return shutil.copy(imported("inversion.dat"), tmp_path / "trace.db")


def add(name, trace, *options, **how):
    return run("tdimport", recording(name), "--into", trace, *options, **how)


def test_at_places_the_start_of_the_run(trace):
    events = value(trace, "SELECT count(*) FROM events")
    add("perf-stat-interval.csv", trace, "--at", "+1s")
    start = value(trace, "SELECT min(ts) FROM events") + 10**9
    assert sorted({sample.ts - start for sample in samples(trace)}) == [
        101254046, 227408544, 332136902, 435301424, 511933481]
    assert value(trace, "SELECT count(*) FROM events") == events
    assert query(trace, "PRAGMA integrity_check") == [("ok",)]
    [row] = run_json("tdstat", "show", trace, "-b", "context-switches", "--from", "+1.15s", "--to", "+1.3s")
    assert row["switches"] == 52 + 52 and row["per_second"] == pytest.approx(104 / (0.332136902 - 0.101254046))


def test_relative_times_get_a_warning(trace):
    assert "--at" in add("perf-stat-interval.csv", trace).stderr
    assert samples(trace)[0].ts == 101254046


@pytest.mark.parametrize("at, outside", [("0.2", True), ("99999", True), ("+0.2s", False)])
def test_counts_that_miss_the_trace_get_a_warning(trace, at, outside):
    assert ("outside the trace" in add("perf-stat-interval.csv", trace, "--at", at).stderr) == outside


def test_twice_adds_nothing_even_under_another_name(trace, tmp_path):
    add("perf-stat-plain.csv", trace)
    once = samples(trace)
    copy = shutil.copy(recording("perf-stat-plain.csv"), tmp_path / "again")
    assert "nothing was added" in run("tdimport", copy, "--into", trace).stderr
    assert samples(trace) == once
    add("perf-stat-plain.json", trace)
    assert len(samples(trace)) == 2 * len(once) and value(trace, "SELECT count(*) FROM metric") == len(once)


def test_a_failure_midway_adds_nothing(trace):
    with closing(sqlite3.connect(trace)) as connection:
        connection.execute("CREATE UNIQUE INDEX refuse ON metric_sample (reading) WHERE reading = 3")
    assert "UNIQUE" in add("perf-stat-interval.csv", trace, status=1).stderr
    assert [value(trace, f"SELECT count(*) FROM {table}") for table in ("metric", "metric_sample", "td_source")] \
        == [0, 0, 0]


def test_wrong_uses_change_nothing(trace, tmp_path):
    before = trace.read_bytes()
    assert "counter files" in add("inversion.dat", trace, status=1).stderr
    add("perf-stat-plain.csv", trace, "--at", "soon", status=2)
    add("perf-stat-plain.csv", trace, "-o", tmp_path / "other.db", status=2)
    add("perf-stat-plain.csv", tmp_path / "absent.db", status=1)
    assert trace.read_bytes() == before and list(tmp_path.iterdir()) == [trace]


def test_a_received_databases_triggers_do_not_run(trace):
    with closing(sqlite3.connect(trace)) as connection:
        for table in ("metric", "metric_sample", "td_source"):
            connection.execute(f"CREATE TRIGGER on_{table} AFTER INSERT ON {table} BEGIN DELETE FROM sched_wait; END")
    waits = value(trace, "SELECT count(*) FROM sched_wait")
    add("perf-stat-interval.csv", trace)
    run("tdstat", "record", "-e", "page-faults:u", "--into", trace, "--", "true", status=(0, 1))
    assert value(trace, "SELECT count(*) FROM sched_wait") == waits > 0
