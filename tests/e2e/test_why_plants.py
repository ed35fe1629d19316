"""tdwhy on staged and simulated traces, where every part is known to the nanosecond."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from support.explaining import A, B, C, HUMBLE, MIDDLE, URGENT, explain, findings, parts
from support.scheduler import Scheduler
from support.stage import BLOCK, IDLE, MS, START, TIMER, US, Actor, Stage, seconds
from support.tools import run, run_json
from support.tracedat import Trace


def test_each_instant_goes_to_the_innermost_cause(tmp_path):
    stage = Stage(A)
    stage.set_timer(10, 0, due=1000)
    stage.switch(20, 0, "S", B)
    stage.irq_entry(1100, 0, "clock")
    stage.fire_timer(1130, 0, A)
    stage.irq_exit(1150, 0)
    stage.softirq(1200, 0, "entry", TIMER)
    stage.irq(1230, 0, "eth0", 40)
    stage.softirq(1300, 0, "exit", TIMER)
    stage.switch(1500, 0, "S", URGENT)
    stage.switch(1700, 0, "S", A)
    delay = explain(stage, tmp_path, A)
    assert (delay["ts"], delay["dur"]) == (START + 1000, 700)
    assert parts(delay, "cause", "name", "priority") == {
        ("timer_late", "beta", 120): 100, ("irq", "clock", None): 50, ("irq", "eth0", None): 40,
        ("softirq", "TIMER", None): 60, ("thread", "beta", 120): 250, ("thread", "mixer", 10): 200}


def test_the_wake_path_comes_before_leaving_idle(tmp_path):
    stage = Stage(B, A)
    stage.switch(10, 1, "S", IDLE)
    stage.wake(100, 0, A, target=1, path=30)
    stage.switch(200, 1, "R", A)
    assert parts(explain(stage, tmp_path, A), "cause", "cpu") == {("wake_path", 1): 30, ("idle", 1): 70}


@pytest.mark.parametrize("without, expected", [
    ((), {("beta", 0): 300, ("gamma", 1): 600}),
    (["sched_migrate_task"], {("beta", 0): 900}),
])
def test_a_wait_follows_its_migration_or_admits_a_guess(tmp_path, without, expected):
    stage = Stage(A, IDLE, without=without)
    stage.switch(50, 1, "R", C)
    stage.switch(100, 0, "R+", B)
    stage.migrate(400, A, 0, 1)
    stage.switch(1000, 1, "S", A)
    delay = explain(stage, tmp_path, A)
    assert parts(delay, "name", "cpu") == expected
    assert ("guess" in delay["verdict"]) == bool(without)


@pytest.mark.parametrize("completes, expected", [(True, ("disk", None)), (False, ("sleep", "BLOCK"))])
def test_a_wakeup_from_an_interrupt_is_not_blamed_on_the_interrupted_thread(tmp_path, completes, expected):
    stage = Stage(A)
    stage.switch(100, 0, "D", B)
    stage.softirq(800, 0, "entry", BLOCK)
    if completes:
        stage.event(850, 0, "block_rq_complete", "softirq", dev=8, sector=1, nr_sector=8)
    stage.wake(900, 0, A, "softirq")
    stage.softirq(1000, 0, "exit", BLOCK)
    stage.switch(1000, 0, "R", A)
    delay = explain(stage, tmp_path, A, at=500)
    assert parts(delay, "cause", "detail") == {expected: 800, ("softirq", None): 100}
    assert not any(part["via"] for part in delay["parts"])


def test_a_chain_reaches_back_to_the_start_of_the_trace(tmp_path):
    """gamma never switches, and beta is first seen being woken."""
    stage = Stage(A, IDLE, C)
    stage.switch(100, 0, "S", IDLE)
    stage.wake(500, 2, B, target=1)
    stage.switch(520, 1, "R", B)
    stage.wake(800, 1, A, target=0)
    stage.switch(810, 0, "R", A)
    delay = explain(stage, tmp_path, A, at=200)
    assert [(part["name"], part["via"], part["dur"]) for part in delay["parts"]] == [
        ("gamma", ["beta", "gamma"], 400), ("beta", ["beta"], 280), (None, ["beta"], 20), (None, [], 10)]


def test_a_sleep_that_outlasts_the_trace_is_unknown(tmp_path):
    stage = Stage(A)
    stage.switch(100, 0, "S", B)
    stage.switch(900, 0, "S", IDLE)
    delay = explain(stage, tmp_path, A, at=200)
    assert delay["unfinished"] and parts(delay) == {("unknown", None): 800}


def test_a_cycle_of_wakers_ends(tmp_path):
    stage = Stage(A, B)
    stage.switch(100, 0, "S", IDLE)
    stage.switch(200, 1, "S", IDLE)
    stage.wake(500, 1, B, "irq")
    stage.switch(500, 1, "R", B)
    stage.wake(800, 1, A, target=0)
    stage.switch(810, 0, "R", A)
    run("tdimport", stage.write(tmp_path), "-o", tmp_path / "cycle.db")
    with closing(sqlite3.connect(tmp_path / "cycle.db")) as database, database:
        database.execute("UPDATE thread_state SET waker_utid = (SELECT utid FROM thread WHERE pid = ?) "
                         "WHERE ts = ? AND state = 'R'", (A.pid, START + 500))
    [delay] = run_json("tdwhy", tmp_path / "cycle.db", "--pid", A.pid, "--at", seconds(START + 300))
    assert parts(delay, "cause", "detail") == {
        ("running", None): 400, ("idle", None): 10, ("unknown", "the chain of wakers comes back to itself"): 300}


def test_a_wait_across_a_gap_is_not_ranked_and_is_unknown(tmp_path):
    stage = Stage(A)
    stage.switch(100, 0, "R", B)
    stage.switch(150, 0, "R", A)
    stage.switch(200, 0, "R", B)
    stage.trace.gap(0, count=7)
    stage.switch(900, 0, "S", A)
    assert explain(stage, tmp_path, A)["dur"] == 50
    delay = explain(stage, tmp_path, A, at=500)
    assert parts(delay, "cause", "detail") == {("unknown", "events were lost"): 700}
    assert "7 events" in delay["findings"][0]["text"]


def test_a_thread_starves_behind_one_that_ran_before_the_trace(tmp_path):
    stage = Stage(URGENT, B)
    stage.switch(10, 1, "S", C)
    stage.wake(1 * MS, 0, A, "irq")
    stage.irq(30 * MS, 0, "eth0", 0)
    delay = explain(stage, tmp_path, A)
    assert delay["unfinished"] and parts(delay) == {("thread", "mixer"): 29 * MS}


def test_interrupts_on_another_clock_are_left_out(tmp_path):
    stage = Stage(A)
    stage.trace.clocks["other"] = "local"
    stage.switch(100, 0, "R", B)
    stage.trace.add(START + 200, 0, "irq_handler_entry", buffer="other", irq=9, name="eth0")
    stage.trace.add(START + 300, 0, "irq_handler_exit", buffer="other", irq=9)
    stage.switch(500, 0, "S", A)
    assert parts(explain(stage, tmp_path, A)) == {("thread", "beta"): 400}
    stage.trace.clocks["other"] = "mono"
    assert parts(explain(stage, tmp_path, A)) == {("thread", "beta"): 300, ("irq", "eth0"): 100}


@pytest.mark.parametrize("stopped", [False, True])
def test_timerlat_needs_no_scheduler_events(tmp_path, stopped):
    tracer = Actor(31, "timerlat/0", 4)
    stage = Stage(B, without=["sched_switch"])
    stage.event(1500, 0, "timerlat", "irq", seqnum=1, context=0, timer_latency=500)
    if not stopped:
        stage.event(1800, 0, "thread_noise", comm=B.comm, pid=B.pid, duration=300)
        stage.switch(1800, 0, "R", tracer)
        stage.event(1850, 0, "timerlat", seqnum=1, context=1, timer_latency=850)
    [delay] = run_json("tdwhy", stage.write(tmp_path))
    rest = {} if stopped else {("thread", "beta"): 300, ("unknown", None): 50}
    assert parts(delay) == {("timer_late", "beta"): 500, **rest}


def contend(waiter, holder, intruder, state="S", intrusion=8 * MS, **options):
    """@waiter sleeps for 10 ms until @holder wakes it; meanwhile @intruder takes the holder's CPU."""
    stage = Stage(waiter, **options)
    stage.switch(1 * MS, 0, state, holder)
    stage.switch(2 * MS, 0, "R+", intruder)
    stage.switch(2 * MS + intrusion, 0, "S", holder)
    stage.wake(11 * MS, 0, waiter)
    stage.switch(11 * MS + 10 * US, 0, "R", waiter)
    return stage


@pytest.mark.parametrize("stage, severity", [
    (contend(URGENT, HUMBLE, MIDDLE), "critical"),
    (contend(URGENT, HUMBLE, MIDDLE, clock="x86-tsc"), "critical"),
    (contend(URGENT, HUMBLE, MIDDLE, without=["sched_waking"]), "critical"),
    (contend(URGENT, HUMBLE, B, "D", intrusion=2 * MS), "critical"),
    (contend(URGENT, HUMBLE, B), "warning"),
    (contend(URGENT, HUMBLE, B, intrusion=2 * MS), None),
    (contend(URGENT, HUMBLE, MIDDLE, intrusion=500 * US), None),
    (contend(MIDDLE, HUMBLE, URGENT), None),
    (contend(A, HUMBLE, B), None),
    (contend(Actor(5, "migration/0", 0), HUMBLE, MIDDLE), None),
], ids=["classic", "ticks", "only-wakeups", "kernel-lock", "equal-holder", "equal-and-short", "slight",
        "more-urgent-intruder", "not-real-time", "kernel-thread"])
def test_what_is_an_inversion(tmp_path, stage, severity):
    found = [each for each in findings(stage, tmp_path).values() if each["kind"] == "priority_inversion"]
    assert [(each["cause"], each["severity"]) for each in found] == (
        [("priority_inversion:mixer", severity)] if severity else [])


def test_a_hog_and_an_idle_cpu(tmp_path):
    stage = Stage(A, B)
    stage.switch(1 * MS, 0, "R+", URGENT)
    stage.switch(3 * MS, 1, "S", IDLE)
    stage.switch(7 * MS, 1, "R", B)
    stage.switch(21 * MS, 0, "S", A)
    found = findings(stage, tmp_path)
    assert {cause: (each["ts"] - START, each["dur"], each["cpu"], each["pid"]) for cause, each in found.items()} == {
        "rt_hog:mixer": (1 * MS, 20 * MS, 0, A.pid), "idle_cpu:alpha": (3 * MS, 4 * MS, 1, A.pid)}
    assert "affinity" in found["idle_cpu:alpha"]["text"]


def test_a_real_time_thread_that_delays_nobody_is_no_hog(tmp_path):
    stage = Stage(A, B)
    stage.switch(1 * MS, 0, "S", URGENT)
    stage.switch(2 * MS, 1, "R", C)
    stage.switch(40 * MS, 1, "S", B)
    stage.switch(50 * MS, 0, "S", IDLE)
    assert not findings(stage, tmp_path)


def test_storms_and_long_handlers(tmp_path):
    stage = Stage(A, B, C)
    for call in range(1000):
        stage.irq(1 * MS + call * 30 * US, 0, "eth0", 20 * US)
        stage.irq(1 * MS + call * MS, 1, "tick", 20 * US)
    stage.irq(5 * MS, 2, "sata", 3 * MS)
    found = findings(stage, tmp_path)
    assert set(found) == {"irq_storm:eth0", "long_handler:sata"}
    assert "1,000 times" in found["irq_storm:eth0"]["text"] and found["irq_storm:eth0"]["severity"] == "critical"
    assert (found["long_handler:sata"]["dur"], found["long_handler:sata"]["cpu"]) == (3 * MS, 2)


def test_long_d_states(tmp_path):
    stage = Stage(A, B, C)
    stage.switch(1 * MS, 0, "D", IDLE)
    stage.switch(1 * MS, 1, "D", IDLE)
    stage.switch(1 * MS, 2, "I", IDLE)
    stage.wake(51 * MS, 1, B, "irq")
    stage.switch(51 * MS, 1, "R", B)
    stage.switch(2001 * MS, 1, "S", IDLE)
    [finding] = findings(stage, tmp_path).values()
    assert (finding["cause"], finding["dur"]) == ("long_d_state:alpha", 2000 * MS) and "at least" in finding["text"]


def simulate(folder, seed, cpus):
    scheduler, trace = Scheduler(seed, cpus=cpus, churn=0), Trace(cpus=cpus)
    for event in scheduler.run(1500):
        trace.add(event.ts, event.cpu, event.name, common_pid=event.pid, common_flags=event.flags, **event.fields)
    return scheduler, trace.write(folder / "simulated.dat")


def overlap(interval, start, end):
    return max(min(interval.ts + interval.dur, end) - max(interval.ts, start), 0)


def test_simulated_waits_are_charged_to_whoever_ran(tmp_path):
    scheduler, trace = simulate(tmp_path, seed=1, cpus=1)
    delays = {(delay["pid"], delay["ts"]): delay for delay in run_json("tdwhy", trace, "--waits", "--worst", 10**6)}
    waits = [wait for wait in scheduler.waits if wait.ts > scheduler.slices[0].ts]
    assert len(waits) > 100
    for wait in waits:
        queued = wait.wakeup_ts or wait.ts
        expected = Counter({"wake_path": queued - wait.ts})
        for held in scheduler.slices:
            expected[held.pid or "idle"] += overlap(held, queued, wait.ts + wait.dur)
        charged = Counter()
        for part in delays[wait.pid, wait.ts]["parts"]:
            charged[part["pid"] or part["cause"]] += part["dur"]
        assert charged == +expected


@pytest.mark.parametrize("seed", [2, 3])
def test_the_ranking_finds_the_true_worst_of_a_simulation(tmp_path, seed):
    scheduler, trace = simulate(tmp_path, seed, cpus=3)
    begin, end = scheduler.states[100].ts, scheduler.states[-100].ts
    wakers = {(wait.pid, wait.ts): wait.waker_pid for wait in scheduler.waits}

    def chain_stall(sleep, start, stop):
        waker, total = wakers.get((sleep.pid, sleep.ts + sleep.dur)), 0
        for state in scheduler.states:
            if waker and state.pid == waker and state.state != "Running" and overlap(state, start, stop):
                total += (overlap(state, start, stop) if state.state[0] == "R" else
                          chain_stall(state, max(start, state.ts), min(stop, state.ts + state.dur)))
        return total

    incidents = {(wait.pid, wait.ts): wait.dur for wait in scheduler.waits
                 if wait.ts <= end and wait.ts + wait.dur >= begin}
    for sleep in scheduler.states:
        woken = sleep.ts + sleep.dur
        if sleep.state in "SD" and sleep.ts <= end and woken >= begin:
            incidents[sleep.pid, woken] = max(incidents.get((sleep.pid, woken), 0), chain_stall(sleep, sleep.ts, woken))
    delays = run_json("tdwhy", trace, "--worst", 150, "--from", seconds(begin), "--to", seconds(end))
    assert [delay["stalled"] for delay in delays] == sorted(incidents.values(), reverse=True)[:150]
    assert any(delay["kind"] == "sleep" for delay in delays)


def test_a_hog_is_not_blamed_for_interrupts(tmp_path):
    stage = Stage(A, B)
    for cpu, waiter, hog, interrupted in [(0, A, URGENT, 2 * MS), (1, B, MIDDLE, 7 * MS)]:
        stage.switch(1 * MS, cpu, "R+", hog)
        stage.irq(2 * MS, cpu, "eth0", interrupted)
        stage.switch(11 * MS, cpu, "S", waiter)
    assert {cause: each["dur"] for cause, each in findings(stage, tmp_path).items()} == {
        "rt_hog:mixer": 8 * MS, "long_handler:eth0": 7 * MS}


def test_a_slow_exit_from_idle_is_no_matter_of_affinity(tmp_path):
    stage = Stage(A, B)
    stage.switch(10, 0, "S", IDLE)
    stage.switch(10, 1, "S", IDLE)
    stage.wake(1 * MS, 0, A, "irq")
    stage.switch(9 * MS, 0, "R", A)
    assert not findings(stage, tmp_path)


def test_an_overrun_is_told_from_a_late_timer(tmp_path):
    stage = Stage(URGENT)
    stage.set_timer(9 * MS, 0, due=1 * MS)
    stage.switch(9 * MS + 10 * US, 0, "S", IDLE)
    stage.fire_timer(9 * MS + 20 * US, 0, URGENT)
    stage.switch(9 * MS + 30 * US, 0, "R", URGENT)
    delay = explain(stage, tmp_path, URGENT)
    assert parts(delay, "cause") == {("running",): 8010 * US, ("timer_late",): 10 * US, ("idle",): 10 * US}
    assert "8.01 ms overdue" in delay["verdict"] and not delay["findings"]


def test_a_slight_inversion_is_not_the_verdict(tmp_path):
    verdict = explain(contend(URGENT, HUMBLE, B, "D", intrusion=1200 * US), tmp_path, URGENT)["verdict"]
    assert "A priority inversion took 1.20 ms (12%)" in verdict and "This is" not in verdict


@pytest.mark.parametrize("call, found", [(202, True), (0, False)], ids=["futex", "read"])
def test_a_short_stall_while_waiting_for_data_is_no_inversion(tmp_path, call, found):
    stage = Stage(URGENT)
    stage.event(900 * US, 0, "sys_enter", id=call)
    stage.switch(1 * MS, 0, "S", HUMBLE)
    stage.switch(2 * MS, 0, "R+", MIDDLE)
    stage.switch(4 * MS, 0, "S", HUMBLE)
    stage.wake(11 * MS, 0, URGENT)
    stage.switch(11 * MS, 0, "R", URGENT)
    stage.event(12 * MS, 0, "sys_exit", id=call)
    assert ("priority_inversion:mixer" in findings(stage, tmp_path)) == found


def test_the_kernels_housekeepers_do_not_count_as_real_time(tmp_path):
    housekeeper, player = Actor(32, "rcuc/0", 98), Actor(33, "player", 98)
    stage = Stage(housekeeper, player)
    for cpu, waiter, hog, end in [(0, housekeeper, URGENT, 30 * MS), (1, player, MIDDLE, 20 * MS)]:
        stage.switch(1 * MS, cpu, "R+", hog)
        stage.switch(end, cpu, "S", waiter)
    assert {cause: each["severity"] for cause, each in findings(stage, tmp_path).items()} == {
        "rt_hog:mixer": "warning", "rt_hog:encoder": "critical"}
    assert [each["comm"] for each in run_json("tdwhy", stage.write(tmp_path), "--realtime", "--worst", 5)] == ["player"]


def test_timerlats_late_timer_shows_however_it_is_asked_for(tmp_path):
    tracer = Actor(31, "timerlat/0", 4)
    stage = Stage(tracer)
    stage.switch(100, 0, "S", B)
    stage.event(1500, 0, "timerlat", "irq", seqnum=1, context=0, timer_latency=500)
    stage.wake(1500, 0, tracer, "irq")
    stage.switch(1800, 0, "R", tracer)
    stage.event(1850, 0, "timerlat", seqnum=1, context=1, timer_latency=850)
    assert parts(explain(stage, tmp_path, tracer, at=1200)) == {
        ("timer", "timerlat/0"): 900, ("timer_late", "beta"): 500, ("thread", "beta"): 300}
    done = run("tdreport", stage.write(tmp_path), "--budget", "timerlat max<600ns", status=4)
    assert "500 ns: timer late, under beta (12)" in done.stdout


def test_among_more_waits_than_are_kept_the_longest_is_found(tmp_path):
    """Two threads take turns, and a real-time thread holds the CPU once in the middle."""
    turns, at, lines = 150_000, 1000 * MS, []

    def switch(prev, following, state="R"):
        lines.append(f"{prev.comm}-{prev.pid} [000] {seconds(at)}: sched_switch: {prev.comm}:{prev.pid} "
                     f"[{prev.priority}] {state} ==> {following.comm}:{following.pid} [{following.priority}]\n")

    for turn in range(turns):
        prev, following = (A, B) if turn % 2 else (B, A)
        if turn == turns // 2:
            switch(prev, URGENT)
            at += 50 * MS
        switch(*((URGENT, following, "S") if turn == turns // 2 else (prev, following)))
        at += 3 * MS
    (tmp_path / "t.txt").write_text("".join(lines))
    [hog] = run_json("tdwhy", tmp_path / "t.txt", "--findings")
    assert (hog["cause"], hog["dur"]) == ("rt_hog:mixer", 50 * MS)
    assert "Waits of 3.00 ms or less were not all" in run("tdwhy", tmp_path / "t.txt", "--findings").stdout
