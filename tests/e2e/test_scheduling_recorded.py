"""Threads and scheduling in real recordings, against what their workloads said."""

import csv
import re

import pytest

from support.story import assert_tiling
from support.tools import ROOT, query, recording, value

with open(ROOT / "samples/traces/waits.tsv") as table:
    WAITS = {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}


def truth(name, start):
    """The key=value pairs of each line of a truth file that has this start."""
    lines = recording(f"{name}.truth.txt").read_text().splitlines()
    found = [{key: int(text) if text.isdigit() and not key.endswith("hex") else text
              for key, text in re.findall(r"(\w+)=(\S+)", line)} for line in lines if line.startswith(start)]
    assert found
    return found


@pytest.mark.parametrize("name", WAITS)
def test_waits_match_an_independent_count(imported, name):
    for kind in ("wakeup", "new", "preempt"):
        assert query(imported(name), "SELECT count(dur), sum(dur), max(dur), max(quality), min(quality) "
                     "FROM sched_wait WHERE kind = ?", kind) == [
            (*(int(WAITS[name][f"{kind}_{figure}"]) for figure in ("count", "sum", "max")), "exact", "exact")]
    assert_tiling(imported(name))


@pytest.mark.parametrize("name", ["lost.dat", "overwritten.dat", "arch-i686-lost.dat"])
def test_only_cut_rows_cross_a_gap(imported, name):
    db = imported(name)
    for table, where in (("sched_wait", ""), ("thread_state", ""), ("sched_slice", "AND l.cpu = t.cpu")):
        crossing = query(db, f"""
            SELECT DISTINCT quality FROM {table} t JOIN lost l
            ON t.ts < l.end_ts AND (t.ts + t.dur > l.start_ts) IS NOT FALSE {where}""")
        assert crossing == [("cut",)] or (crossing == [] and table == "sched_slice")
        assert value(db, f"SELECT avg(quality = 'exact') FROM {table}") > 0.5
    assert_tiling(db)


def test_each_user_of_a_pid_is_a_thread(imported):
    assert query(imported("pidreuse.dat"), "SELECT comm, pid, tgid FROM thread WHERE comm GLOB 'life-*' "
                 "AND start_ts < end_ts ORDER BY comm") == [
        (task["name"], task["tid"], task["tgid"]) for task in truth("pidreuse", "task")]


def test_renames_and_execs(imported):
    db = imported("sched-mix.dat")
    names = "SELECT n.comm FROM thread_name n JOIN thread USING (utid) WHERE pid = ? ORDER BY ts"
    for rename in truth("sched-mix", "rename"):
        final = bytes.fromhex(rename["final_hex"]).decode(errors="backslashreplace")
        assert query(db, names, rename["tid"])[-2:] == [(rename["first"],), (final,)]
    for child in truth("sched-mix", "fork_exec"):
        assert query(db, "SELECT t.comm, t.tgid, p.pid FROM thread t, thread p WHERE p.utid = t.parent_utid "
                     "AND t.pid = ?", child["child"]) == [("true", child["child"], child["parent_tid"])]
    assert query(db, "SELECT ts FROM sched_switch WHERE prev_pid AND prev_comm IS NOT common_comm") == []


def test_the_planted_delay_and_its_timer(imported):
    db = imported("inversion.dat")
    cycles = truth("inversion", "hog victim_late")
    assert query(db, "SELECT expiry_ts FROM sched_wait WHERE pid = 133 AND expiry_ts") == [
        (cycle["begin_ns"],) for cycle in cycles]
    assert query(db, "SELECT ts, wakeup_ts, ts + dur, cpu, priority, waker_context, waker_utid "
                 "FROM sched_wait WHERE pid = 133 ORDER BY dur DESC LIMIT 1") == [
        (9522912845, 9523612144, 9543943326, 2, 49, "irq", None)]


def test_an_instance_on_another_clock(imported):
    db = imported("instances.dat")
    assert dict(query(db, "SELECT name, clock_id FROM buffer")) == {"": 0, "irqs": 0, "calls": 1}
    assert value(db, "SELECT count(*) FROM sched_slice") == value(
        db, "SELECT count(*) FROM sched_switch WHERE buffer_id = 0")
    assert value(db, "SELECT count(*) - count(DISTINCT pid) FROM thread WHERE pid") == 0
    assert query(db, "SELECT DISTINCT quality FROM sched_wait") == [("exact",)]


def test_a_recording_of_one_process(imported):
    assert query(imported("stacks.dat"), "SELECT DISTINCT comm = 'app-pie', quality FROM sched_wait "
                 "WHERE comm = 'app-pie' OR dur IS NULL ORDER BY 1") == [(0, "cut"), (1, "exact")]


def test_ls_runs_as_long_as_its_publisher_says(imported):
    slices = query(imported("trappy-arm64-sched-ls.dat.zst"),
                   "SELECT dur, cpu FROM sched_slice JOIN thread USING (utid) WHERE comm = 'ls' ORDER BY ts")
    assert (round(sum(dur for dur, _ in slices), -3), slices[-1][1]) == (3474000, 5)


@pytest.mark.parametrize("name", ["kinmax-i686-smp-fifo.dat.zst", "lisa-arm64-rtapp-bprint.dat.zst"])
def test_older_kernels(imported, name):
    assert_tiling(imported(name))
    states = {state for (state,) in query(imported(name), "SELECT end_state FROM sched_slice WHERE dur")}
    assert {"R", "S", "X"} <= states <= {"R", "R+", "S", "D", "I", "X", "t", "W"}
