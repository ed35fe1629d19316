"""The derived tables against what a simulated scheduler really did."""

import random

import pytest

from support.scheduler import Scheduler, record
from support.story import Story, assert_tiling
from support.tools import query, run, value
from support.tracedat import Trace

CPUS = 3
WAITS = """SELECT w.ts, dur, w.pid, w.comm, cpu, priority, kind, waking_ts, wakeup_ts, t.pid, waker_context
           FROM sched_wait w LEFT JOIN thread t ON t.utid = waker_utid WHERE dur IS NOT NULL"""
SLICES = """SELECT ts, dur, cpu, pid, end_state, priority FROM sched_slice JOIN thread USING (utid)
            WHERE dur IS NOT NULL"""
STATES = "SELECT ts, dur, pid, state FROM thread_state JOIN thread USING (utid) WHERE dur IS NOT NULL"
EXACT = " AND quality = 'exact'"


def simulate(seed, steps=1500, **options):
    truth = Scheduler(seed, CPUS, **options)
    return truth, list(truth.run(steps))


def load(folder, trace):
    run("tdimport", trace.write(folder / "t.dat"), "-o", folder / "t.db")
    assert_tiling(folder / "t.db")
    return folder / "t.db"


def load_events(folder, events, buffer_of=lambda event: ""):
    trace = Trace(cpus=CPUS)
    for event in events:
        record(trace, event, buffer_of(event))
    return load(folder, trace)


def rows(database, sql):
    found = query(database, sql)
    assert len(set(found)) == len(found)
    return set(found)


def intervals(waits):
    return {tuple(wait[:7]) for wait in waits}


@pytest.mark.parametrize("seed", range(4))
def test_a_whole_trace_gives_the_truth(tmp_path, seed):
    truth, events = simulate(seed)
    split = seed % 2  # wakeups in the top buffer, and switches in an instance
    db = load_events(tmp_path, events, lambda e: "other" if split and e.name == "sched_switch" else "")
    assert {wait.kind for wait in truth.waits} == {"wakeup", "new", "preempt"}
    assert rows(db, WAITS + EXACT) == rows(db, WAITS) == set(truth.waits)
    assert rows(db, SLICES + EXACT) == rows(db, SLICES) == set(truth.slices)
    assert rows(db, STATES + EXACT) == rows(db, STATES) == set(truth.states)
    unfinished = rows(db, "SELECT ts, pid, kind FROM sched_wait WHERE dur IS NULL" + EXACT)
    assert unfinished == truth.unfinished_waits()
    assert rows(db, "SELECT pid, tgid, comm, start_ts, end_ts FROM thread WHERE end_ts") == set(truth.lives)
    assert rows(db, "SELECT ts, comm FROM events WHERE pid") == {(e.ts, e.comm) for e in events if e.pid}


def test_waking_alone_gives_the_same_waits(tmp_path):
    truth, events = simulate(10)
    db = load_events(tmp_path, [event for event in events if event.name != "sched_wakeup"])
    assert intervals(rows(db, WAITS + EXACT)) == intervals(truth.waits)
    assert value(db, "SELECT value FROM meta WHERE key = 'sched_wait_start'") == "sched_waking"


def test_wakeup_alone_starts_the_waits(tmp_path):
    truth, events = simulate(11)
    db = load_events(tmp_path, [event for event in events if event.name != "sched_waking"])
    assert {(w[0], w[0] + w[1]) for w in rows(db, WAITS + EXACT)} == {
        (w.wakeup_ts or w.ts, w.ts + w.dur) for w in truth.waits}
    assert value(db, "SELECT value FROM meta WHERE key = 'sched_wait_start'") == "sched_wakeup"


def test_switches_alone_give_slices_preemptions_and_lifetimes(tmp_path):
    truth, events = simulate(12)
    db = load_events(tmp_path, [event for event in events if event.name == "sched_switch"])
    assert rows(db, WAITS) == {wait for wait in truth.waits if wait.kind == "preempt"}
    assert rows(db, SLICES + EXACT) == set(truth.slices)
    assert rows(db, STATES + EXACT) < set(truth.states)
    assert rows(db, "SELECT pid, comm, end_ts FROM thread WHERE end_ts") == {
        (life.pid, life.comm, life.end_ts) for life in truth.lives}


def with_losses(events, seed):
    """A trace from which runs of each CPU's events are missing, and marked as the kernel marks them."""
    chance, trace = random.Random(seed), Trace(cpus=CPUS)
    last = {event.cpu: event for event in events}
    to_drop = [chance.choice((0, 0, 20)) for _ in range(CPUS)]
    dropped = [0] * CPUS
    for event in events:
        cpu = event.cpu
        if not to_drop[cpu] and chance.random() < 0.01:
            to_drop[cpu] = chance.choice((1, 1, 2, 5, 30))
        if to_drop[cpu] and event is not last[cpu]:
            to_drop[cpu] -= 1
            dropped[cpu] += 1
            continue
        if dropped[cpu]:
            trace.gap(cpu, dropped[cpu])
            dropped[cpu] = 0
        record(trace, event)
    return trace


@pytest.mark.parametrize("seed", range(12))
def test_what_is_exact_despite_losses_is_true(tmp_path, seed):
    truth, events = simulate(seed)
    has_wakeups = seed % 3
    db = load(tmp_path, with_losses([e for e in events if has_wakeups or e.name != "sched_wakeup"], seed))
    exact_waits = rows(db, WAITS + EXACT)
    assert intervals(exact_waits) < intervals(truth.waits)
    assert not has_wakeups or exact_waits < set(truth.waits)
    assert rows(db, SLICES + EXACT) < set(truth.slices)
    assert rows(db, STATES + EXACT) < set(truth.states)
    assert len(exact_waits) > len(truth.waits) / 5
    assert value(db, "SELECT value FROM meta WHERE key = 'sched_filtered'") == 0


@pytest.mark.parametrize("seed", range(6))
def test_a_trace_filtered_to_one_thread_is_exact_for_it(tmp_path, seed):
    truth, events = simulate(seed, 3000, churn=0)
    kept = [e for e in events if 100 in (e.pid, e.fields.get("pid"), e.fields.get("next_pid"))]
    db = load_events(tmp_path, kept)
    own = {wait for wait in truth.waits if wait.pid == 100}
    assert rows(db, WAITS + " AND w.pid = 100") == own
    assert len(own - rows(db, WAITS + EXACT)) <= 2
    assert rows(db, "SELECT DISTINCT quality FROM sched_wait WHERE dur IS NULL AND pid != 100") == {("cut",)}
    assert rows(db, WAITS + EXACT) <= set(truth.waits)
    assert rows(db, STATES + EXACT) <= set(truth.states)
    assert rows(db, SLICES + EXACT) <= set(truth.slices)
    assert "only some threads are recorded" in " ".join(run("tdlat", db).stdout.split())
    assert value(db, "SELECT value FROM meta WHERE key = 'sched_filtered'") == 1
    run("tdreport", db, "--budget", f"runq max<={max(wait.dur or 0 for wait in truth.waits)}ns", status=5)


def test_a_thread_with_events_of_its_own_is_one_that_the_filter_follows(tmp_path):
    story = Story(tmp_path, cpus=1)
    for start in 1000, 2000, 3000:  # 7 never meets the idle thread, and the others come and go unseen
        story.switch(start, 0, 7, by=start + 1)
        story.work(start + 10, 0)
        story.switch(start + 100, 0, start + 2, "R")
    assert story.waits() == [(7, "preempt", 1100, 900, "exact"), (7, "preempt", 2100, 900, "exact"),
                             (7, "preempt", 3100, None, "exact")]


def test_threads_that_were_let_go_keep_their_rows(tmp_path):
    truth, events = simulate(20, 10000, churn=30)
    assert len(truth.lives) > 2048  # more than the import keeps in memory
    db = load_events(tmp_path, events)
    assert rows(db, "SELECT pid, tgid, comm, start_ts, end_ts FROM thread WHERE end_ts") == set(truth.lives)
    assert rows(db, WAITS + EXACT) == set(truth.waits)


@pytest.mark.parametrize("seed", range(3))
def test_rows_tile_whatever_the_events(tmp_path, seed):
    chance = random.Random(seed)
    _, events = simulate(seed, 800)
    load_events(tmp_path, [
        event._replace(ts=event.ts // 20000 + chance.choice((0, 0, 0, -3)),
                       cpu=chance.choice([event.cpu] * 20 + [0]),
                       pid=chance.choice([event.pid] * 20 + [0, 101]))
        for event in events if chance.random() < 0.9])
