"""Periodic and stopped threads, against what the programs measured themselves and against staged traces."""

import re

import pytest

from support.reports import report
from support.stage import IDLE, MS, START, US, Actor, Stage
from support.tools import recording, run, run_json

LOOP, OTHER = Actor(7, "loop", 19), Actor(8, "other")
WAKEUP = 0xffffffff81000000


def measured(name, pid):
    """The count of cycles, and the longest with its start, from a truth file."""
    count, longest, start = re.search(rf"measured pid={pid} .*n=(\d+) .*max_ms=(\S+) from=(\S+)",
                                      recording(f"{name}.truth.txt").read_text()).groups()
    return int(count), float(longest) * MS, float(start) * 1e9


def set_timer(stage, at, due):
    stage.trace.kallsyms = f"{WAKEUP:x} t hrtimer_wakeup\n{WAKEUP + 64:x} T _etext\n"
    stage.event(at, 0, "hrtimer_start", hrtimer=LOOP.pid, function=WAKEUP, expires=START + due, softexpires=START + due)


def periodic(cycles):
    """Each of @cycles is when the timer is due, how late it fires, and how long the thread then runs."""
    stage = Stage(LOOP)
    at = 0
    for due, late, work in cycles:
        set_timer(stage, at, due)
        stage.switch(at + US, 0, "S", IDLE)
        stage.fire_timer(due + late, 0, LOOP)
        stage.switch(due + late + 10 * US, 0, "R", LOOP)
        at = due + late + 10 * US + work
    return stage, at


def test_every_figure_of_a_staged_loop(tmp_path):
    stage, at = periodic([((n + 1) * 10 * MS, n * US, 3 * MS if n % 5 == 4 else MS) for n in range(20)])
    set_timer(stage, at, 210 * MS)
    [row] = run_json("tdlat", stage.write(tmp_path), "cycle", "--deadline", "2ms")
    assert {key: row[key] for key in ("count", "period", "jitter", "run_p50", "run_max", "missed", "max", "max_ts")} \
        == {"count": 20, "period": 10 * MS, "jitter": 19 * US, "run_p50": MS, "run_max": 3 * MS, "missed": 4,
            "max": 3 * MS + 29 * US, "max_ts": START + 200 * MS}


@pytest.mark.parametrize("error", [0, 20 * US], ids=["exact", "estimated-clock"])
def test_the_period_of_a_thread_that_mostly_skips(tmp_path, error):
    dues = [5, 10, 20, 30, 35, 45, 60, 70, 75, 85, 95, 110]
    stage, _ = periodic([(due * MS + n % 2 * error, 0, MS) for n, due in enumerate(dues)])
    trace = stage.write(tmp_path)
    assert run_json("tdlat", trace, "cycle")[0]["period"] == pytest.approx(5 * MS, abs=error)
    assert "steady" not in run("tdlat", trace, "cycle").stdout


def test_a_median_is_not_passed_off_as_a_period(tmp_path):
    stage, _ = periodic([(due * MS, 0, MS) for due in (4, 40, 47, 80, 95, 120, 143, 160, 171, 200)])
    assert f"(pid {LOOP.pid}), due times keep no steady period" in run("tdlat", stage.write(tmp_path), "cycle").stdout


def test_a_timeout_that_never_came_is_no_cycle(tmp_path):
    stage, at = periodic([(10 * MS, 0, MS), (20 * MS, 0, MS)])
    set_timer(stage, at, 900 * MS)
    stage.switch(at + US, 0, "S", OTHER)
    stage.wake(at + MS, 0, LOOP)
    stage.switch(at + 2 * MS, 0, "S", LOOP)
    set_timer(stage, at + 3 * MS, 900 * MS)
    [row] = run_json("tdlat", stage.write(tmp_path), "cycle")
    assert (row["count"], row["open"], row["max"]) == (2, 0, MS + 10 * US)


@pytest.mark.parametrize("sleeps", [False, True])
def test_winding_up_is_not_part_of_the_last_cycle(tmp_path, sleeps):
    stage, at = periodic([((n + 1) * 10 * MS, 0, MS // 2 if n == 9 else MS) for n in range(10)])
    if sleeps:
        stage.switch(at, 0, "S", OTHER)
        stage.wake(at + 400 * MS, 0, LOOP)
        stage.switch(at + 401 * MS, 0, "S", LOOP)
    stage.event(at + 500 * MS, 0, "sched_process_exit", pid=LOOP.pid, comm=LOOP.comm)
    stage.switch(at + 500 * MS, 0, "X", IDLE)
    trace = stage.write(tmp_path)
    [row] = run_json("tdlat", trace, "cycle")
    assert (row["count"], row["inferred"]) == (10, 1) and row["max"] < MS + 20 * US
    run("tdreport", trace, "-b", "cycle max<2ms count>=10")


def test_a_thread_that_is_stuck_in_a_cycle_never_passes(tmp_path):
    stage, at = periodic([((n + 1) * 10 * MS, 0, MS) for n in range(10)])
    stage.switch(at, 0, "D", IDLE)
    stage.event(600 * MS, 0, "print", buf="end\n")
    trace = stage.write(tmp_path)
    assert run_json("tdlat", trace, "cycle")[0]["open_max"] == 500 * MS
    run("tdreport", trace, "-b", "cycle max<2ms", status=5)


def test_cyclictest_counts_the_same(imported):
    database = imported("cyclictest.dat")
    cycles = {row["pid"]: row for row in run_json("tdlat", database, "cycle")}
    wakeups = {row["pid"]: row for row in run_json("tdlat", database, "timer_wakeup")}
    truths = re.findall(r"\( *(\d+)\) P:\d+ I:(\d+) C: *(\d+) .*Max: *(\d+)",
                        recording("cyclictest.truth.txt").read_text())
    assert len(truths) == 2
    for pid, interval, count, longest in (map(int, truth) for truth in truths):
        assert (cycles[pid]["period"], cycles[pid]["count"], wakeups[pid]["count"]) == (interval * US, count, count)
        assert wakeups[pid]["max"] <= longest <= cycles[pid]["max"] < longest + 100 * US
    listed = report(database)["periodic"]["cycle"]["rows"]
    assert [(row["pid"], row["missed"]) for row in listed] == [
        (row["pid"], row["missed"]) for row in run_json("tdlat", database, "cycle", "--deadline", "5ms",
                                                        "--priority", "rt")]


@pytest.mark.parametrize("name, pid", [("stop", 213), ("stop", 214), ("stop", 215), ("majfault", 242)])
def test_the_longest_cycle_is_the_one_that_the_thread_measured(imported, name, pid):
    [row] = run_json("tdlat", imported(f"{name}.dat"), "cycle", "--pid", pid)
    count, longest, start = measured(name, pid)
    assert row["count"] == count and (row["max"], row["max_ts"]) == pytest.approx((longest, start), abs=3 * MS)


def test_stopped_and_frozen(imported):
    database = imported("stop.dat")
    rows = run_json("tdlat", database, "stopped", "--by", "comm,name,cpu")
    assert [(row["comm"], row["name"], row["cpu"]) for row in rows] == [
        ("fz-victim", "frozen", 1), ("st-victim", "stopped", 1)]
    assert [row["max"] for row in rows] == pytest.approx([150 * MS] * 2, abs=10 * MS)  # as planted
    run("tdreport", database, "-b", "timer_wakeup comm=fz-victim max<10ms", status=4)
