"""Spans of real recordings, against what their workloads did and what the kernel printed."""

import gzip
import re
from collections import Counter, defaultdict

import pytest

from support.tools import ROOT, query, recording, run, value

INTERRUPTS = "('irq', 'softirq', 'nmi')"


def truth(name, line):
    """The numbers on the line of NAME.truth.txt that starts with these words."""
    text = recording(f"{name}.truth.txt").read_text(errors="replace")
    [found] = re.findall(rf"^{line} .*", text, re.M)
    return {key: int(number) for key, number in re.findall(r"(\w+)=(\d+)\b", found)}


def count(database, kind, name, pid, condition="1"):
    return value(database, "SELECT count(*) FROM span JOIN thread USING (utid) "
                 f"WHERE kind = ? AND name = ? AND pid = ? AND dur NOT NULL AND {condition}", kind, name, pid)


@pytest.mark.parametrize("name", ["sched-mix", "text-twin", "arch-s390x", "arch-ppc64le", "k7.3-sched-mix"])
def test_system_calls_and_requests_are_those_that_the_workload_made(imported, name):
    database = imported(f"{name}.dat")
    periodic, ping, signaller, disk = (truth(name, line)
                                       for line in ("periodic", "ping", "signaller", "diskio"))
    assert count(database, "syscall", "clock_nanosleep", periodic["tid"]) == periodic["clock_nanosleep_calls"]
    assert count(database, "syscall", "read", ping["tid"], "value = 1") == ping["one_byte_reads"]
    assert count(database, "syscall", "chdir", signaller["tid"], "value = -2") == signaller["chdir_enoent"]
    requests = Counter((request.split()[1], size) for request, size in
                       query(database, "SELECT name, value FROM span WHERE kind = 'block' AND dur NOT NULL"))
    assert requests == {("write", 8192): disk["writes_8192"], ("read", 4096): disk["reads_4096"],
                        ("flush", 0): 1}
    assert value(database, "SELECT count(*) FROM span WHERE quality <> 'exact'") == 0


@pytest.mark.parametrize("name, kind, start, end, key", [
    ("sched-mix.dat", "syscall", "sys_enter", "sys_exit", "common_utid"),
    ("arch-s390x.dat", "syscall", "sys_enter", "sys_exit", "common_utid"),
    ("all-events.dat", "syscall", "sys_enter", "sys_exit", "common_utid"),  # has syscalls:* too
    ("sched-mix.dat", "irq", "irq_handler_entry", "irq_handler_exit", "common_cpu"),
    ("inversion.dat", "irq", "local_timer_entry", "local_timer_exit", "common_cpu"),
    ("sched-mix.dat", "softirq", "softirq_entry", "softirq_exit", "common_cpu"),
    ("sched-mix.dat", "timer", "hrtimer_expire_entry", "hrtimer_expire_exit", "hrtimer"),
    ("sched-mix.dat", "workqueue", "workqueue_execute_start", "workqueue_execute_end", "common_utid"),
])
def test_each_start_and_the_end_after_it_are_one_span(imported, name, kind, start, end, key):
    database = imported(name)
    expected = query(database, f"""
        SELECT ts, next_ts - ts, cpu FROM (
            SELECT *, lead(ts) OVER later AS next_ts, lead(starts) OVER later AS next_starts FROM (
                SELECT ts, eid, common_cpu AS cpu, {key} AS key, 1 AS starts FROM {start} UNION ALL
                SELECT ts, eid, common_cpu, {key}, 0 FROM {end})
            WINDOW later AS (PARTITION BY key ORDER BY ts, eid))
        WHERE starts AND NOT next_starts""")
    found = query(database, "SELECT ts, dur, cpu FROM span WHERE kind = ? AND dur NOT NULL", kind)
    assert len(expected) > 50
    assert sorted(found) == sorted(expected)


def covered(intervals, start, end):
    total = 0
    for low, high in sorted(intervals):
        low, high = max(low, start), min(high, end)
        if high > low:
            total, start = total + high - low, high
    return total


def test_self_time_is_what_switches_and_interrupts_leave(imported):
    database = imported("text-twin.dat")
    away = defaultdict(list)
    for utid, ts, dur in query(database,
                               "SELECT utid, ts, dur FROM thread_state WHERE state <> 'Running' AND dur"):
        away[utid].append((ts, ts + dur))
    for utid, ts, dur in query(database,
                               f"SELECT utid, ts, dur FROM span WHERE kind IN {INTERRUPTS} AND dur"):
        away[utid].append((ts, ts + dur))
    spans = query(database, "SELECT utid, ts, dur, self_dur FROM span WHERE kind <> 'block' AND dur NOT NULL")
    for utid, ts, dur, self_dur in spans:
        within = [(low, high) for low, high in away[utid] if ts < low < ts + dur]
        assert self_dur == dur - covered(within, ts, ts + dur), (utid, ts)
    assert sum(dur > self_dur for _, _, dur, self_dur in spans) > 100


@pytest.mark.parametrize("name", ["lost.dat", "overwritten.dat", "arch-i686-lost.dat"])
def test_no_exact_span_crosses_a_gap(imported, name):
    qualities = dict(query(imported(name), f"""
        SELECT quality, count(*) FROM span JOIN lost
        ON ts < ifnull(end_ts, 9e18) AND ifnull(ts + dur, 9e18) > ifnull(start_ts, 0)
           AND (span.cpu = lost.cpu OR span.kind NOT IN {INTERRUPTS})
        GROUP BY quality"""))
    assert set(qualities) <= {"cut"}
    assert value(imported(name), "SELECT count(*) FROM span WHERE quality = 'exact'") > 500


def test_the_summary_of_kinds_matches_the_rows(imported):
    database = imported("all-events.dat")
    expected = query(database, "SELECT kind, count(*), max(dur), sum(dur IS NULL) FROM span GROUP BY kind")
    assert len(expected) == 7
    assert query(database, "SELECT * FROM td_span_kind") == expected


def test_markers_and_the_events_of_single_calls(imported):
    database = imported("probes.dat")
    pid = truth("probes", "main")["pid"]
    assert count(database, "marker", "frame", pid, "depth = 0 AND dur >= 3e6 AND self_dur <= dur - 2e6") == 6
    for step in range(6):
        assert count(database, "marker", f"step {step}", pid, "depth = 1 AND dur >= 2e6") == 1
    assert query(database, "SELECT name FROM span WHERE kind = 'marker' AND dur IS NULL") == [("never ends",)]
    assert count(database, "syscall", "openat", pid, "value = -2") == 6


def test_starts_whose_ends_were_not_recorded_are_cut_not_open(imported):
    database = imported("instances.dat")
    assert query(database, "SELECT DISTINCT dur, quality FROM span WHERE kind = 'timer'") == [(None, "cut")]


def test_osnoise_events_stand_in_for_interrupts(imported):
    database = imported("timerlat.dat")
    expected = query(database, 'SELECT start, duration, "desc", common_cpu FROM irq_noise ORDER BY 1, 4')
    assert len(expected) > 800
    assert query(database, "SELECT ts, dur, name, cpu FROM span WHERE kind = 'irq' ORDER BY 1, 4") == expected


@pytest.mark.parametrize("name",
                         ["funcgraph", "arch-i686-funcgraph", "arch-s390x-funcgraph", "k7.3-funcgraph"])
def test_function_calls(imported, name):
    database = imported(f"{name}.dat")
    calls = truth(name, "calls")
    measured = [int(ns)
                for ns in re.findall(r"measured_ns=(\d+)", recording(f"{name}.truth.txt").read_text())]
    sleeps = query(database, "SELECT dur, self_dur FROM span JOIN thread USING (utid) "
                   "WHERE name = 'do_nanosleep' AND pid = ? ORDER BY ts", calls["pid"])
    assert len(sleeps) == len(measured) == calls["clock_nanosleep"]
    for (dur, self_dur), outside in zip(sleeps, measured):
        assert 9_000_000 < dur <= outside and self_dur < 1_000_000
    found = query(database, "SELECT dur, depth FROM span WHERE kind = 'function' AND dur NOT NULL")
    assert sorted(found) == sorted(query(database, "SELECT rettime - calltime, depth FROM funcgraph_exit"))
    assert value(database,
                 "SELECT count(*) FROM span WHERE quality = 'cut' OR self_dur NOT BETWEEN 0 AND dur") == 0
    assert value(database, "SELECT max(self_dur) FROM span WHERE name LIKE '%schedule'") < 2_000_000


def test_a_hundred_calls_of_getpgid(imported):
    calls = truth("funcgraph", "calls")
    assert count(imported("funcgraph.dat"), "function", "__x64_sys_getpgid", calls["pid"]) == calls["getpgid"]


@pytest.mark.parametrize("name", ["arch-i686-funcgraph", "arch-ppc64le-funcgraph", "k7.3-funcgraph"])
def test_leaf_functions_are_as_the_kernel_printed_them(imported, name):
    text = gzip.decompress(recording(f"{name}.kernel.txt.gz").read_bytes()).decode()
    leaves = re.findall(r"^ *(\d+)\)[ +!#*@$]+(\d+)\.(\d{3}) us +\|( +)([\w.]+)\(.*\);", text, re.M)
    printed = Counter((int(cpu), function, int(us + ns), len(indent) // 2 - 1)
                      for cpu, us, ns, indent, function in leaves)
    found = Counter(query(imported(f"{name}.dat"),
                          "SELECT cpu, name, dur, depth FROM span WHERE kind = 'function'"))
    assert sum(printed.values()) > 200
    assert not printed - found


@pytest.mark.parametrize("name", ["funcgraph.dat", "k7.3-funcgraph.dat", "arch-i686-funcgraph.dat",
                                  "arch-ppc64le-funcgraph.dat", "arch-s390x-funcgraph.dat"])
def test_calls_nest(imported, name):
    callers = {}
    for utid, ts, end, depth in query(imported(name), "SELECT utid, ts, ts + dur, depth FROM span "
                                                      "WHERE kind = 'function' AND dur NOT NULL ORDER BY ts, id"):
        stack = callers.setdefault(utid, [])
        while stack and stack[-1][0] <= ts:
            stack.pop()
        assert not stack or (end <= stack[-1][0] and depth > stack[-1][1]), ts
        stack.append((end, depth))
    assert callers


def test_a_timer_interrupt_that_only_the_graph_saw_breaks_a_budget(imported):
    verdict = run("tdreport", imported("funcgraph.dat"), "--budget", "irq max<1ms", status=4).stdout
    assert "24.185777572  4.72 ms" in verdict


def test_the_manual_lists_every_kind():
    source = (ROOT / "libanalyze/model/span_kind_rows.h").read_text()
    rows = re.findall(r'^TD_SPAN_KIND\(\s*\w+,\s+\w+,\s+"(\w+)"', source, re.M)
    table = (ROOT / "docs/spans.md").read_text().split("## Kinds")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", table, re.M)[1:]) == sorted(rows)
