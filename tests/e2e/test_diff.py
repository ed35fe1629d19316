"""tddiff, on runs of a staged workload that differ by chance, or by a plant."""

import math
import random

import pytest

from support.stage import IDLE, MS, US, Actor, Stage
from support.tools import run, run_json

CHANGED = {"up", "down", "new", "gone", "outlier"}


def workload(folder, name, seed, hogged=(), irq=5 * US, batch=1 * MS, irqs=1):
    """200 periods of 10 ms. In those of @hogged, a thread takes audio's CPU for 2 ms. Pids differ by seed."""
    chance = random.Random(seed)
    audio, worker, hog = (Actor(100 * seed + 1, "audio", 19), Actor(100 * seed + 2, "batch"),
                          Actor(100 * seed + 3, "scanner", 9))
    stage = Stage(IDLE, IDLE)
    for period in range(200):
        at = MS + period * 10 * MS
        stage.wake(at, 0, audio, "irq")
        at += chance.randint(20 * US, 40 * US)
        if period in hogged:
            stage.switch(at, 0, "R", hog)
            at += 2 * MS
        stage.switch(at, 0, "S" if period in hogged else "R", audio)
        stage.switch(at + chance.randint(200 * US, 300 * US), 0, "S", IDLE)

        at = MS + period * 10 * MS
        for call in range(irqs):
            stage.irq(at + call * 100 * US, 1, "eth0", chance.randint(irq, 2 * irq))
        stage.wake(at + MS, 1, worker, "irq")
        stage.switch(at + MS + chance.randint(20 * US, 40 * US), 1, "R", worker)
        stage.switch(at + MS + chance.randint(batch, 2 * batch), 1, "S", IDLE)
    return stage.write(folder, name)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return workload(tmp_path_factory.mktemp("diff"), "before.dat", seed=1)


def changes(rows):
    return [row for row in rows if row["change"] in CHANGED]


def moody(folder, name, seed, slowdown=1):
    """Twelve services, whose waits have heavy tails and drift together, as on a machine with other load."""
    chance = random.Random(seed)
    services = [Actor(100 * seed + n, f"service-{n}") for n in range(12)]
    stage, mood = Stage(IDLE), 0
    for period in range(240):
        mood = 0.9 * mood + chance.gauss(0, 0.2)
        for n, service in enumerate(services):
            at = MS + (period * 12 + n) * 5 * MS
            wait = 20 * US * math.exp(mood) * chance.paretovariate(2.5) * (slowdown if n == 3 else 1)
            stage.wake(at, 0, service, "irq")
            stage.switch(at + min(int(wait), 4 * MS), 0, "R", service)
            stage.switch(at + 4 * MS + 100 * US, 0, "S", IDLE)
    return stage.write(folder, name)


def identity(row):
    return row["change"], row["kind"], row["comm"], row["name"]


@pytest.mark.parametrize("name", ["sched-mix.dat", "lost.dat", "timerlat.dat"])
def test_a_trace_does_not_differ_from_itself(imported, name):
    database = imported(name)
    rows = run_json("tddiff", database, database, "--all")
    assert rows and {row["change"] for row in rows} == {"same"}
    assert run("tddiff", database, database).stdout.startswith("No change in")


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_another_run_of_the_same_work_is_noise(baseline, tmp_path, seed):
    rows = run_json("tddiff", baseline, workload(tmp_path, "after.dat", seed))
    assert {row["change"] for row in rows} == {"noise"}


@pytest.mark.parametrize("hogged, change, metric", [
    (range(200), "up", "p50"), (range(0, 200, 5), "up", "p90"), ([77], "outlier", "max")])
def test_a_planted_delay_is_first_and_its_cause_is_named(baseline, tmp_path, hogged, change, metric):
    first = run_json("tddiff", baseline, workload(tmp_path, "after.dat", 2, hogged=hogged))[0]
    assert identity(first) == (change, "wakeup", "audio", None) and first["metric"] == metric
    assert (first["count_before"], first["count_after"]) == (200, 200)
    assert first["before"] <= 40 * US and 2020 * US <= first["after"] <= 2040 * US
    assert (first["cause"], first["cause_share_before"]) == ("thread scanner", 0)
    lost = len(hogged) * 2 * MS
    assert first["cause_share_after"] == pytest.approx(100 * lost / (lost + 200 * 30 * US), abs=1)


@pytest.mark.parametrize("plant, expected", [
    (dict(irq=40 * US), ("up", "irq", None, "eth0")),
    (dict(irqs=8), ("up", "irq", None, "eth0")),
    (dict(batch=3 * MS), ("up", "cpu", "batch", None)),
])
def test_other_plants_are_first(baseline, tmp_path, plant, expected):
    assert identity(run_json("tddiff", baseline, workload(tmp_path, "after.dat", 2, **plant))[0]) == expected


def test_samples_that_drift_together_raise_no_false_alarm(tmp_path):
    runs = [moody(tmp_path, f"{seed}.dat", seed) for seed in range(1, 7)]
    assert [changes(run_json("tddiff", *pair)) for pair in zip(runs, runs[1:])] == [[]] * 5
    slow = moody(tmp_path, "slow.dat", 7, slowdown=4)
    assert identity(run_json("tddiff", runs[0], slow)[0]) == ("up", "wakeup", "service-3", None)


@pytest.mark.parametrize("pair", [("svc-before.dat", "svc-before2.dat"), ("svc-before2.dat", "svc-before.dat")])
def test_two_recordings_of_the_same_work_do_not_differ(imported, pair):
    rows = run_json("tddiff", *map(imported, pair), "--all")
    assert changes(rows) == [] and {row["kind"] for row in rows} >= {"wakeup", "preempt", "sleep", "cpu", "event"}


def guest(folder, name, seed, stall, work=2 * MS):
    """A client and its server on a machine that serves each timer and wakeup about @stall late."""
    chance = random.Random(seed)
    client, server = Actor(100 * seed + 1, "client"), Actor(100 * seed + 2, "server")
    stage, at = Stage(client, IDLE), MS

    def late():
        return int(chance.expovariate(1 / stall)) + US

    for _ in range(200):
        stage.set_timer(at, 0, due=at + 5 * MS)
        stage.switch(at + US, 0, "S", IDLE)
        at += 5 * MS + late()
        stage.fire_timer(at, 0, client)
        stage.switch(at + US, 0, "R", client)
        for cpu, woken, busy in ((0, server, 50 * US), (1, client, work)):
            at += int(busy * chance.uniform(0.8, 1.2))
            path = late()
            fields = dict(comm=woken.comm, pid=woken.pid, prio=120, target_cpu=1 - cpu)
            stage.event(at, cpu, "sched_waking", **fields)
            stage.switch(at + 1, cpu, "S", IDLE)
            at += path
            stage.event(at, 1 - cpu, "sched_wakeup", "irq", **fields)
            stage.switch(at + US, 1 - cpu, "R", woken)
        at += 20 * US
    return stage.write(folder, name)


@pytest.mark.parametrize("stall, count", [(330 * US, 0), (450 * US, 0), (3 * MS, 1)])
def test_a_slower_machine_is_at_most_one_change(tmp_path, stall, count):
    before, after = guest(tmp_path, "before.dat", 1, 300 * US), guest(tmp_path, "after.dat", 2, stall)
    assert [len(changes(run_json("tddiff", *pair))) for pair in ((before, after), (after, before))] == [count] * 2
    assert not count or "The machine itself" in run("tddiff", before, after).stdout


def test_a_regression_is_first_on_a_machine_that_also_became_slower(tmp_path):
    before, after = guest(tmp_path, "before.dat", 1, 300 * US), guest(tmp_path, "after.dat", 2, MS, work=8 * MS)
    found = changes(run_json("tddiff", before, after))
    assert (found[0]["comm"], found[0]["cause"]) == ("client", "peer: running server")
    assert not any("wakeup" in row["kind"] for row in found)


@pytest.mark.parametrize("before", ["svc-before.dat", "svc-before2.dat"])
@pytest.mark.parametrize("after, expected", [
    ("svc-slower.dat", ("client", "peer: running server", "peer", "server")),
    ("svc-quota.dat", ("server", "throttled cfs_quota", "throttled", None)),
])
def test_a_recorded_regression_is_first_with_its_cause(imported, before, after, expected):
    first = run_json("tddiff", imported(before), imported(after))[0]
    assert first["change"] == "up"
    assert (first["comm"], first["cause"], first["reason"], first["culprit_comm"]) == expected


def test_event_rates(baseline, tmp_path):
    rows = run_json("tddiff", baseline, workload(tmp_path, "after.dat", 2, irqs=8), "--kind", "event")
    changed = {row["name"]: row for row in rows if row["change"] in CHANGED}
    assert set(changed) == {"irq:irq_handler_entry", "irq:irq_handler_exit"}
    entries = changed["irq:irq_handler_entry"]
    assert (entries["before"], entries["after"]) == pytest.approx((100, 800), rel=0.01)


def test_a_fix_is_the_reverse(baseline, tmp_path):
    slow = workload(tmp_path, "slow.dat", 2, hogged=range(200))
    rows = list(map(identity, run_json("tddiff", slow, baseline)))
    assert ("down", "wakeup", "audio", None) in rows and ("gone", "cpu", "scanner", None) in rows
    assert "thread scanner: 0% -> 99%" in run("tddiff", baseline, slow).stdout


def test_what_cannot_be_compared_is_said(baseline, imported, tmp_path):
    assert "Kind syscall was not compared" in run("tddiff", baseline, imported("inversion.dat")).stdout
    ticks = Stage(IDLE, clock="x86-tsc").write(tmp_path)
    assert "counts ticks" in run("tddiff", baseline, ticks, status=1).stderr
    assert "wakeup, preempt" in run("tddiff", baseline, baseline, "--kind", "nope", status=(1, 2)).stderr


def test_counters_are_compared_by_size(tmp_path):
    for name, faults, switches in (("before.csv", 1000, 500), ("after.csv", 3000, 510)):
        (tmp_path / name).write_text(f"{faults},,page-faults,1000000,100.00,,\n"
                                     f"{switches},,context-switches,1000000,100.00,,\n")
    rows = run_json("tddiff", tmp_path / "before.csv", tmp_path / "after.csv")
    assert [(row["change"], row["name"], row["percent"]) for row in rows] == [
        ("up", "page-faults", pytest.approx(200)), ("noise", "context-switches", pytest.approx(2))]


def test_counters_are_paired_by_run_and_by_unit(tmp_path):
    for name, unit in (("before.csv", "msec"), ("after.csv", "ns")):
        (tmp_path / name).write_text("".join(f"# started on Mon\n{faults},,page-faults,9,100.00,,\n"
                                             f"5,{unit},task-clock,9,100.00,,\n" for faults in (10, 99)))
    rows = run_json("tddiff", tmp_path / "before.csv", tmp_path / "after.csv", "--all")
    assert sorted((row["name"], row["percent"]) for row in rows) == [("page-faults", 0), ("page-faults (2)", 0)]


def test_a_name_is_not_a_pattern_and_a_long_sleep_is_no_outlier(tmp_path):
    victim, hog = Actor(5, "mix[0]", 19), Actor(6, "scanner", 9)

    def record(name, last_wait, last_sleep):
        stage = Stage(victim)
        at = MS
        for sleep, wait in [(MS, 20 * US)] * 9 + [(last_sleep, last_wait)]:
            stage.switch(at, 0, "S", hog)
            stage.wake(at + sleep, 0, victim, "irq")
            stage.switch(at + sleep + wait, 0, "R", victim)
            at += sleep + wait + 10 * US
        return stage.write(tmp_path, name)

    before, after = record("before.dat", 20 * US, MS), record("after.dat", 5 * MS, 50 * MS)
    outliers = [row for row in run_json("tddiff", before, after, "--comm", "mix*") if row["change"] == "outlier"]
    assert [(row["kind"], row["comm"], row["cause"]) for row in outliers] == [("wakeup", "mix[0]", "thread scanner")]
