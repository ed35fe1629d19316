"""The saved queries: on a trace small enough to work out on paper, and against truth files."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from support import tracedat
from support.tools import ROOT, recording, run, run_json

NAMES = sorted(path.stem for path in (ROOT / "schemas/queries").glob("*.sql"))
COMMS = {0: "swapper", 10: "a", 20: "b"}
AWAKE, IN_IRQ = 2**32 - 1, 8


def write_trace(path):
    """From 0 to 1000 ns. CPU 0 loses events between 600 and 800; CPU 1 has none but one at the end."""
    trace = tracedat.Trace(cpus=2)
    trace.kallsyms = "ffffffff81000000 T make_thing\nffffffff81000100 T make_other\n"
    trace.kallsyms += "ffffffff81000200 T _etext\n"
    for name in ("cpu_idle", "cpu_frequency"):
        trace.define("power", name, ["u32 state", "u32 cpu_id"])
    for name in ("kmalloc", "kmem_cache_alloc"):
        trace.define("kmem", name, ["unsigned long call_site", "const void * ptr", "unsigned long bytes_req",
                                    "unsigned long bytes_alloc"])
    trace.define("kmem", "mm_page_alloc", ["unsigned long pfn", "unsigned int order"])
    trace.define("signal", "signal_generate", ["int sig", "char comm[16]", "pid_t pid"])
    running = 0

    def add(ts, event, /, **values):
        trace.add(10**9 + ts, 0, event, common_pid=running, **values)

    def switch(ts, state, pid):
        nonlocal running
        add(ts, "sched_switch", prev_pid=running, prev_comm=COMMS[running], prev_prio=120, prev_state=state,
            next_pid=pid, next_comm=COMMS[pid], next_prio=120)
        running = pid

    def call(ts, end, number, result):
        add(ts, "sys_enter", id=number)
        add(end, "sys_exit", id=number, ret=result)

    add(0, "cpu_frequency", state=1000)
    add(0, "sched_waking", pid=10, comm="a", prio=120, common_flags=IN_IRQ)
    switch(10, 0, 10)
    call(20, 30, 2, -2)
    call(40, 45, 2, 3)
    for site, pointer, asked, given in [(0x10, 1, 10, 16), (0x20, 1, 30, 32), (0x110, 1, 5, 8),
                                        (0x110, 0, 99, 128)]:
        add(50, "kmalloc", call_site=0xffffffff81000000 + site, ptr=pointer, bytes_req=asked,
            bytes_alloc=given)
    add(50, "kmem_cache_alloc", call_site=0xffffffff81000110, ptr=1, bytes_req=60, bytes_alloc=64)
    for pfn, order in [(1, 0), (2, 3), (2**64 - 1, 9)]:
        add(55, "mm_page_alloc", pfn=pfn, order=order)
    add(60, "signal_generate", sig=10, pid=20, comm="b")
    add(61, "signal_generate", sig=14, pid=20, comm="b", common_flags=IN_IRQ)
    add(70, "sched_migrate_task", pid=20, comm="b", orig_cpu=1, dest_cpu=0)
    add(80, "sched_waking", pid=20, comm="b", prio=120)
    switch(110, 0, 20)
    add(150, "softirq_entry", vec=1)
    add(170, "softirq_exit", vec=1)
    add(200, "cpu_frequency", state=2000)
    switch(210, 2, 10)
    switch(260, 1, 0)
    add(270, "cpu_idle", state=1)
    add(470, "cpu_idle", state=AWAKE)
    add(480, "irq_handler_entry", irq=9, name="disk", common_flags=IN_IRQ)
    add(490, "sched_waking", pid=20, comm="b", prio=120, common_flags=IN_IRQ)
    add(495, "irq_handler_exit", irq=9, ret=1, common_flags=IN_IRQ)
    switch(500, 0, 20)
    add(600, "sys_enter", id=0)
    trace.gap(0, count=7)
    add(800, "sys_exit", id=0, ret=-4)
    add(810, "sched_waking", pid=10, comm="a", prio=120)
    switch(850, 1, 10)
    add(900, "cpu_frequency", state=1000)
    trace.add(10**9 + 1000, 1, "cpu_idle", state=1, cpu_id=1)
    trace.write(path)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    write_trace(folder / "small.dat")
    run("tdimport", folder / "small.dat")
    return folder / "small.db"


def rows(database, name, *options):
    return [tuple(round(value, 1) if isinstance(value, float) else value for value in row.values())
            for row in run_json("tdsql", database, f"@{name}", *options)]


WORKED_OUT = {
    "cpu-by-thread": [(10, "a", 300, 30.0, 3, 0), (20, "b", 100, 10.0, 1, 1)],
    "cpu-load": [(0, 400, 250, 350, 61.5), (1, 0, 1000, 0, 0.0)],
    "context-switches": [(10, "a", 1, 1, 0), (20, "b", 1, 0, 1)],
    "thread-states": [(10, "a", 300, 150, 0, 0, 550), (20, "b", 100, 40, 280, 150, 350)],
    "who-wakes-whom": [("irq", None, None, 10, "a", 1, 10, 0), ("task", 20, "b", 10, "a", 1, 40, 0),
                       ("irq", None, None, 20, "b", 1, 10, 0), ("task", 10, "a", 20, "b", 1, 30, 0)],
    "longest-d-states": [(10**9 + 210, 280, 20, "b", None, "exact")],
    "wakeup-histogram": [(8, 16, 2, 50.0, "#" * 40), (16, 32, 1, 25.0, "#" * 20),
                         (32, 64, 1, 25.0, "#" * 20)],
    "migrations": [(20, "b", 1, 1)],
    "idle-residency": [(0, 1, 1, 200, 200, 20.0), (0, "awake", 2, 400, 270, 40.0), (0, "unknown", None, 400, 400, 40.0),
                       (1, "awake", 1, 1000, 1000, 100.0)],
    "frequency-residency": [(0, 1000, 300, 30.0), (0, 2000, 400, 40.0), (0, None, 300, 30.0), (1, None, 1000, 100.0)],
    "frequency-by-thread": [(10, "a", 1000, 200, 66.7), (10, "a", 2000, 50, 16.7), (10, "a", None, 50, 16.7),
                            (20, "b", 1000, 90, 90.0), (20, "b", 2000, 10, 10.0)],
    "longest-waits": [(10**9 + 110, 100, 10, "a", 0, 120, "preempt", "exact"),
                      (10**9 + 810, 40, 10, "a", 0, 120, "wakeup", "inferred"),
                      (10**9 + 80, 30, 20, "b", 0, 120, "wakeup", "exact"),
                      (10**9, 10, 10, "a", 0, 120, "wakeup", "exact"),
                      (10**9 + 490, 10, 20, "b", 0, 120, "wakeup", "exact")],
    "interrupt-rates": [(9, "disk", 0, 1, 1250000.0)],
    "softirq-time": [(0, "TIMER", 1, 20, 20, 0)],
    "top-allocators": [("make_thing", 2, 40, 48), ("make_other", 1, 5, 8)],
    "slab-allocators": [("make_other", 1, 60, 64)],
    "page-allocators": [(10, "a", 2, 9, 3)],
    "signals": [(None, None, 14, 20, "b", 1), (10, "a", 10, 20, "b", 1)],
    "gaps": [(0, 0, "dropped", 10**9 + 600, 10**9 + 800, 200, 7)],
}


@pytest.mark.parametrize("name", WORKED_OUT)
def test_values_on_a_trace_with_a_gap(small, name):
    assert rows(small, name) == WORKED_OUT[name]


def test_a_call_across_the_gap_does_not_count(small):
    assert [row for row in rows(small, "failing-syscalls") if row[5]] == [(10, "a", "open", 2, "ENOENT", 1,
                                                                           0)]
    assert [row for row in rows(small, "syscall-time") if row[1]] == [("open", 2, 15, 15, 10, 0)]


def test_a_window_and_a_limit(small):
    assert rows(small, "cpu-by-thread", "--from", "+100ns", "--to", "+200ns") == [
        (20, "b", 90, 90.0, 1, 0), (10, "a", 10, 10.0, 1, 0)]
    assert "outside the trace" in run("tdsql", small, "@cpu-load", "--from", "5", status=2).stderr
    assert rows(small, "longest-waits", "--param", "limit=1") == [
        (10**9 + 110, 100, 10, "a", 0, 120, "preempt", "exact")]


def truth(name, pattern):
    return re.findall(pattern, recording(f"{name}.truth.txt").read_text(errors="replace"))


def test_against_what_the_workload_did(imported):
    database = imported("sched-mix.dat")
    [(pid, signals, failures)] = truth("sched-mix",
                                       r"signaller tid=(\d+) sigusr1_to_self=(\d+) chdir_enoent=(\d+)")
    assert (int(pid), "signaller", "chdir", 2, "ENOENT", int(failures), 0) in rows(database,
                                                                                   "failing-syscalls")
    assert (int(pid), "signaller", 10, int(pid), "signaller", int(signals)) in rows(database, "signals")
    assert rows(database, "execs")[0][:2] == ("/bin/true", len(truth("sched-mix", "file=/bin/true")))
    [(writes, reads)] = truth("sched-mix", r"writes_8192=(\d+) reads_4096=(\d+)")
    moved = {name.split()[-1]: (count, size) for name, count, _, _, size, _ in rows(database, "block-io")}
    assert (moved["write"], moved["read"]) == ((int(writes), int(writes) * 8192),
                                               (int(reads), int(reads) * 4096))
    assert sum(row[3] for row in rows(database, "event-counts")) == 40582


def test_planted_page_faults(imported):
    [planted] = truth("stacks", r"planted_faults=(\d+)")
    faults = {(code, touched): count for _, _, code, touched,
              count in rows(imported("stacks.dat"), "page-faults")}
    assert faults["/opt/demo/libwork.so", None] == int(planted)


def test_an_event_in_two_buffers_counts_once(tmp_path):
    trace = tracedat.Trace()
    for buffer, times in [("", [1, 2]), ("twin", [1, 2, 3])]:
        for ts in times:
            trace.add(ts, 0, "sched_migrate_task", buffer=buffer, pid=5, comm="x", dest_cpu=1)
    trace.write(tmp_path / "two.dat")
    assert "several buffers have these events (twin, top)" in run("tdsql", tmp_path / "two.dat",
                                                                  "@migrations").stderr
    assert rows(tmp_path / "two.dat", "migrations") == [(5, "x", 3, 1)]
    assert rows(tmp_path / "two.dat", "migrations", "--buffer", "top") == [(5, "x", 2, 1)]


def test_each_says_which_events_it_lacks(tmp_path):
    tracedat.Trace().write(tmp_path / "empty.dat")
    run("tdimport", tmp_path / "empty.dat")
    for name in NAMES:
        if name in ("event-counts", "gaps"):  # these need none
            assert run_json("tdsql", tmp_path / "empty.db", f"@{name}") == []
        else:
            message = run("tdsql", tmp_path / "empty.db", f"@{name}", status=1).stderr
            assert re.search(r"needs \w+.* events, .* trace-cmd record -e \w+:\w+", message)


@pytest.mark.parametrize("name", ["sched-mix.dat", "lost.dat"])
def test_the_threads_time_adds_up_to_the_cpus(imported, name):
    by_thread, by_cpu = rows(imported(name), "cpu-by-thread"), rows(imported(name), "cpu-load")
    assert sum(row[2] or 0 for row in by_thread) == sum(row[1] for row in by_cpu)


def test_scheduling_counts_wherever_it_came_from(tmp_path):
    switches, task = (shutil.copy(ROOT / "samples/perf" / f"perf-{name}.data", tmp_path)
                      for name in ("switches", "task"))
    assert rows(switches, "context-switches")
    assert "needs the table sched_slice" in run("tdsql", task, "@cpu-load", status=1).stderr


def test_each_is_listed_and_documented():
    assert sorted(row["name"] for row in run_json("tdsql", "--list")) == NAMES
    assert sorted(set(re.findall(r"`@([\w-]+)`", (ROOT / "docs/cookbook.md").read_text()))) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_each_answers_on_a_real_trace_and_gets_no_hint(small, imported, name):
    answers = [run("tdsql", database, f"@{name}", "--format", "json", status=(0, 1))
               for database in (small, imported("all-events.dat"), imported("stacks.dat"))]
    assert any(done.returncode == 0 and json.loads(done.stdout) for done in answers)
    assert not any("Hint" in done.stderr for done in answers)


@pytest.mark.parametrize("name", ["idle-residency", "frequency-residency", "frequency-by-thread"])
def test_a_database_without_the_power_tables_gives_the_same(tmp_path, small, name):
    earlier = shutil.copy(small, tmp_path / "earlier.db")
    with closing(sqlite3.connect(earlier)) as connection:
        connection.executescript("DROP TABLE td_cpu_idle; DROP TABLE td_cpu_frequency; DROP TABLE td_runqueue;"
                                 "DELETE FROM meta WHERE key GLOB 'deriv*'")
    assert rows(earlier, name) == WORKED_OUT[name]
    assert "import the trace again" in run("tdsql", earlier, "SELECT * FROM td_runqueue", "-q", status=1).stderr
