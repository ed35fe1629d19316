"""Which reason and culprit the evidence of a staged trace supports: limits, disks, faults and interrupts."""

import re

import pytest

from support.explaining import A, B, C, MIDDLE, URGENT, explain
from support.stage import IDLE, MS, START, US, Actor, Stage, seconds
from support.tools import run, run_json

TIMERS = ["sched_cfs_period_timer", "sched_rt_period_timer", "tick_sched_timer"]


def timer_stage(*running):
    stage = Stage(*running)
    stage.trace.kallsyms = "".join(f"{0xffffffff81000000 + 0x100 * index:x} t {name}\n"
                                   for index, name in enumerate(TIMERS + ["_etext"]))
    return stage


def set_kernel_timer(stage, at, cpu, name, due):
    stage.event(at, cpu, "hrtimer_start", "irq", hrtimer=1000 + TIMERS.index(name), expires=START + due,
                softexpires=START + due)


def fire_kernel_timer(stage, at, cpu, name, period=100 * MS):
    timer = 1000 + TIMERS.index(name)
    stage.event(at, cpu, "hrtimer_expire_entry", "irq", hrtimer=timer, now=START + at,
                function=0xffffffff81000000 + 0x100 * TIMERS.index(name))
    stage.event(at + US, cpu, "hrtimer_expire_exit", "irq", hrtimer=timer)
    set_kernel_timer(stage, at + 2 * US, cpu, name, at + period)


@pytest.mark.parametrize("thread, timer, limit", [
    (A, "sched_cfs_period_timer", "cfs_quota"), (URGENT, "sched_rt_period_timer", "rt_limit")])
@pytest.mark.parametrize("due, throttled", [(60 * MS, True), (12 * MS, False)], ids=["on-time", "stalled-too"])
def test_a_wakeup_onto_an_idle_cpu_is_throttled_only_by_a_timer_that_is_on_time(tmp_path, thread, timer, limit, due,
                                                                                throttled):
    stage = timer_stage(thread, B)
    stage.switch(1 * MS, 0, "S", IDLE)
    set_kernel_timer(stage, 2 * MS, 1, timer, due)
    stage.wake(10 * MS, 1, thread, target=0)
    fire_kernel_timer(stage, 60 * MS, 1, timer)
    stage.switch(60 * MS + 50 * US, 0, "R", thread)
    delay = explain(stage, tmp_path, thread, "--waits")
    first = delay["parts"][0]
    assert (delay["reason"], first["name"], first["dur"]) == (
        ("throttled", limit, 50 * MS) if throttled else ("unknown", None, 50 * MS + 50 * US))


@pytest.mark.parametrize("sign", ["switch", "wakeup", "interrupt", "sched_wakeup"])
@pytest.mark.parametrize("when, throttled", [(11 * MS, True), (59 * MS, False)], ids=["queued", "stalled"])
def test_an_idle_cpu_is_a_sign_of_throttling_only_once_the_thread_is_queued(tmp_path, sign, when, throttled):
    """The @sign at @when is the first that the waker's CPU has gone on."""
    stage = Stage(A, B, without=[] if sign == "sched_wakeup" else ["sched_wakeup"])
    stage.switch(1 * MS, 0, "S", C)
    stage.switch(2 * MS, 1, "R", MIDDLE)
    stage.wake(10 * MS, 1, A, target=0, path=when - 10 * MS)
    if sign == "switch":
        stage.switch(when, 1, "S", B)
    elif sign == "wakeup":
        stage.wake(when, 1, URGENT)
    elif sign == "interrupt":
        stage.irq(when, 1, "eth", US)
    stage.switch(15 * MS, 0, "S", IDLE)
    stage.switch(60 * MS, 0, "R", A)
    run("tdimport", stage.write(tmp_path), "-e", "sched_switch,sched_waking")
    [delay] = run_json("tdwhy", tmp_path / "stage.db", "--pid", A.pid, "--waits")
    assert (delay["reason"] == "throttled") == throttled


@pytest.mark.parametrize("ticks", [True, False])
def test_a_period_timer_that_fires_with_a_late_tick_is_no_sign_of_throttling(tmp_path, ticks):
    stage = timer_stage(URGENT, B)
    stage.switch(1 * MS, 0, "S", A)
    set_kernel_timer(stage, 2 * MS, 0, "sched_rt_period_timer", 1002 * MS)
    fire_kernel_timer(stage, 958 * MS, 0, "tick_sched_timer", 4 * MS)
    stage.wake(960 * MS, 1, URGENT, target=0)
    for tick in range(962 if ticks else 1002, 1003, 4):
        fire_kernel_timer(stage, tick * MS, 0, "tick_sched_timer", 4 * MS)
    fire_kernel_timer(stage, 1002 * MS + 50 * US, 0, "sched_rt_period_timer")
    stage.switch(1002 * MS + 100 * US, 0, "R", URGENT)
    assert (explain(stage, tmp_path, URGENT, "--waits")["reason"] == "throttled") == ticks


@pytest.mark.parametrize("waiter, holder, reason", [
    (A, B, "throttled"), (A, URGENT, "cpu"), (Actor(11, "alpha", 139), B, "cpu")], ids=["equal", "real-time", "nice"])
def test_a_period_timer_explains_only_a_wait_that_is_unfair(tmp_path, waiter, holder, reason):
    stage = timer_stage(waiter, C)
    stage.switch(1 * MS, 0, "R", holder)
    for tick in range(4, 80, 4):
        fire_kernel_timer(stage, tick * MS, 0, "tick_sched_timer", 4 * MS)
    fire_kernel_timer(stage, 80 * MS, 1, "sched_cfs_period_timer")
    stage.switch(82 * MS, 0, "R", waiter)
    delay = explain(stage, tmp_path, waiter)
    assert (delay["reason"], delay["culprit_pid"]) == (reason, holder.pid if reason == "cpu" else None)


@pytest.mark.parametrize("other, sectors, culprit", [
    (Actor(41, "jbd2/sda1-8"), 8, None), (Actor(42, "kworker/0:1H"), 2048, None), (B, 2048, "beta"),
    (Actor(43, "kworker/u8:2"), 2048, None)], ids=["journal", "dispatcher", "program", "writeback"])
def test_whose_requests_are_to_blame(tmp_path, other, sectors, culprit):
    stage = Stage(A, other)
    stage.trace.define("block", "block_rq_issue", ["u32 dev", "u64 sector", "unsigned int nr_sector", "u32 bytes"])
    for each in range(1, 4):
        stage.event(each * US, 1, "block_rq_issue", dev=8, sector=4096 * each, nr_sector=sectors, bytes=512 * sectors)
    stage.event(10 * US, 0, "block_rq_issue", dev=8, sector=1, nr_sector=8, bytes=4096)
    stage.switch(20 * US, 0, "D", IDLE)
    for each in range(1, 4):
        stage.event(each * MS, 1, "block_rq_complete", "irq", dev=8, sector=4096 * each, nr_sector=sectors)
    stage.event(4 * MS, 0, "block_rq_complete", "irq", dev=8, sector=1, nr_sector=8)
    stage.wake(4 * MS + US, 0, A, "irq")
    stage.switch(4 * MS + 2 * US, 0, "R", A)
    delay = explain(stage, tmp_path, A)
    assert (delay["reason"], delay["culprit_comm"], delay["quality"]) == ("io", culprit, "exact")


def test_a_commit_that_waits_for_a_programs_only_request_blames_that_program(tmp_path):
    journal = Actor(41, "jbd2/sda1-8")
    stage = Stage(A, journal, B)
    stage.trace.define("block", "block_rq_issue", ["u32 dev", "u64 sector", "unsigned int nr_sector", "u32 bytes"])
    stage.event(1 * US, 2, "block_rq_issue", dev=8, sector=4096, nr_sector=8192, bytes=512 * 8192)
    stage.switch(10 * US, 0, "D", IDLE)
    stage.switch(20 * US, 1, "D", IDLE)
    stage.event(40 * MS, 1, "block_rq_complete", "irq", dev=8, sector=4096, nr_sector=8192)
    stage.wake(40 * MS + US, 1, journal, "irq")
    stage.switch(40 * MS + 2 * US, 1, "R", journal)
    stage.wake(41 * MS, 1, A, target=0)
    stage.switch(41 * MS + US, 0, "R", A)
    delay = explain(stage, tmp_path, A)
    assert (delay["reason"], delay["culprit_comm"]) == ("io", "beta")


@pytest.mark.parametrize("ticks, reason", [((30,), "page_fault"), (range(2, 31, 4), "unknown")], ids=["stalls", "work"])
def test_a_storm_of_faults_goes_on_through_stalls_but_not_through_work(tmp_path, ticks, reason):
    stage = timer_stage(B)
    stage.trace.define("exceptions", "page_fault_user", ["unsigned long address"])
    stage.switch(US, 0, "S", A)
    for start in range(MS, 129 * MS, 32 * MS):
        for page in range(200):
            stage.event(start + page * 5 * US, 0, "page_fault_user", address=page << 12)
        for tick in ticks:
            fire_kernel_timer(stage, start + tick * MS, 0, "tick_sched_timer", 4 * MS)
    stage.switch(130 * MS, 0, "S", IDLE)
    delay = explain(stage, tmp_path, A, "--from", seconds(START + MS), "--to", seconds(START + 98 * MS))
    assert delay["reason"] == reason


@pytest.mark.parametrize("count, each, every, stalled", [
    (1, 30 * MS, 30 * MS, 30 * MS), (400, 60 * US, 100 * US, 24 * MS), (400, 60 * US, 400 * US, 2 * MS)])
def test_interrupts_delay_a_thread_that_is_running_if_they_are_dense(tmp_path, count, each, every, stalled):
    stage = Stage(A, B)
    stage.switch(1 * MS, 0, "R+", URGENT)
    stage.switch(3 * MS, 0, "S", A)
    stage.irq(4 * MS, 1, "nvme", 90 * MS)
    for i in range(count):
        stage.irq(10 * MS + i * every, 0, "eth0", each)
    stage.irq(190 * MS, 0, "eth0", each // 100)
    stage.switch(200 * MS, 0, "S", IDLE)
    delay = explain(stage, tmp_path, A)
    assert (delay["reason"], delay["stalled"]) == ("cpu" if stalled == 2 * MS else "interrupt", stalled)
    assert stalled == 2 * MS or (delay["ts"], delay["dur"]) == (START + 10 * MS, (count - 1) * every + each)


@pytest.mark.parametrize("state", "DS")
def test_a_request_that_an_interrupts_thread_completes_is_a_wait_for_the_disk(tmp_path, state):
    handler = Actor(44, "irq/26-virtio0-", 49)
    stage = Stage(A, B)
    stage.trace.define("block", "block_rq_issue", ["u32 dev", "u64 sector", "unsigned int nr_sector", "u32 bytes"])
    stage.event(1 * US, 1, "block_rq_issue", dev=8, sector=4096, nr_sector=2048, bytes=1 << 20)
    stage.event(2 * US, 1, "block_rq_issue", dev=8, sector=1, nr_sector=8, bytes=4096)
    stage.switch(20 * US, 0, state, IDLE)
    stage.wake(9 * MS, 0, handler, "irq")
    stage.switch(9 * MS + 10 * US, 0, "R", handler)
    stage.event(9 * MS + 20 * US, 0, "block_rq_complete", dev=8, sector=4096, nr_sector=2048)
    stage.event(9 * MS + 30 * US, 0, "block_rq_complete", dev=8, sector=1, nr_sector=8)
    stage.wake(9 * MS + 40 * US, 0, A)
    stage.switch(9 * MS + 50 * US, 0, "S", A)
    delay = explain(stage, tmp_path, A)
    assert (delay["reason"], delay["culprit_comm"], delay["dur"]) == ("io", "beta", 9 * MS + 30 * US)


def test_the_thread_that_ends_a_grace_period_is_no_culprit(tmp_path):
    announcer = Actor(32, "rcuc/1", 98)
    stage = Stage(A, announcer)
    stage.switch(1 * MS, 0, "D", IDLE)
    stage.wake(30 * MS, 1, A, target=0)
    stage.switch(30 * MS + 10 * US, 0, "R", A)
    delay = explain(stage, tmp_path, A)
    assert (delay["reason"], delay["culprit_comm"]) == ("unknown", None)


def test_a_real_time_thread_between_two_turns_of_the_fair_server_is_to_blame(tmp_path):
    stage = Stage(MIDDLE)
    stage.switch(1 * MS, 0, "R", B)
    stage.switch(1 * MS + 200 * US, 0, "S", URGENT)
    stage.switch(10 * MS, 0, "R", B)
    stage.switch(10 * MS + 700 * US, 0, "S", URGENT)
    stage.switch(11 * MS, 0, "S", MIDDLE)
    delay = explain(stage, tmp_path, MIDDLE)
    assert (delay["reason"], delay["culprit_pid"]) == ("cpu", URGENT.pid)


@pytest.mark.parametrize("worked, counted", [(37 * MS, 39 * MS), (1 * MS, 100 * US)], ids=["busy", "resting"])
def test_a_sleep_counts_as_delay_alike_however_it_is_asked_about(tmp_path, worked, counted):
    """Alpha sleeps from 1 to 40 ms. Its waker waits 2 ms for a CPU and works, and rests on a timer otherwise."""
    stage = Stage(A, B)
    stage.switch(1 * MS, 0, "S", IDLE)
    stage.set_timer(1 * MS, 1, 38 * MS - worked)
    stage.switch(1 * MS, 1, "S", C)
    stage.fire_timer(38 * MS - worked, 1, B)
    stage.switch(40 * MS - worked, 1, "S", B)
    stage.wake(40 * MS, 1, A, target=0)
    stage.switch(40 * MS + 100 * US, 0, "R", A)
    at, selected = explain(stage, tmp_path, A, at=20 * MS), explain(stage, tmp_path, A)
    [among_all] = [delay for delay in run_json("tdwhy", stage.write(tmp_path), "--worst", 9) if delay["pid"] == A.pid]
    assert (at["stalled"], selected["stalled"], among_all["stalled"]) == (counted, counted, 2 * MS)
    said = [re.findall(r"Only .* counts as delay", delay["verdict"]) for delay in (at, among_all)]
    assert said[0] == said[1] and bool(said[0]) == (counted < MS)
    assert "ranked by the 2.00 ms" in among_all["verdict"] and "ranked" not in at["verdict"]


def test_a_late_timer_counts_as_delay_alike_however_it_is_asked_about(tmp_path):
    stage = Stage(A)
    stage.set_timer(1 * MS, 0, 10 * MS)
    stage.switch(1 * MS, 0, "S", B)
    stage.fire_timer(15 * MS, 0, A)
    stage.switch(16 * MS, 0, "R", A)
    assert explain(stage, tmp_path, A, at=5 * MS)["stalled"] == explain(stage, tmp_path, A)["stalled"] == 6 * MS


@pytest.mark.parametrize("how, when, priority", [
    ("silently", 5 * MS, 40), ("by a call", 5 * MS, 40), ("by a call", 29 * MS, 120),
    ("by inheritance", 5 * MS, 40), ("by inheritance", 29 * MS, 120), ("for a while", 5 * MS, 40)])
@pytest.mark.parametrize("switched_in", [True, False])
def test_a_culprit_has_the_priority_that_it_had_when_its_part_began(tmp_path, how, when, priority, switched_in):
    """Beta gets the CPU as an ordinary thread, and becomes real-time at @when. Alpha waits from 10 to 30 ms."""
    stage = Stage(C if switched_in else B, A)
    if switched_in:
        stage.switch(1 * MS, 0, "S", B)
    stage.switch(2 * MS, 1, "S", C)
    if how == "by a call":
        stage.event(when, 0, "sys_enter", id=144)  # sched_setscheduler
        stage.event(when + US, 0, "sys_exit", id=144)
    elif how != "silently":
        stage.event(when, 0, "sched_pi_setprio", comm=B.comm, pid=B.pid, oldprio=120, newprio=40)
    stage.wake(10 * MS, 1, A, target=0)
    if how == "for a while":
        stage.event(30 * MS, 0, "sched_pi_setprio", comm=B.comm, pid=B.pid, oldprio=40, newprio=120)
    else:
        stage.running[0] = B._replace(priority=40)
    stage.switch(30 * MS, 0, "S", A)
    [part] = explain(stage, tmp_path, A, "--waits")["parts"]
    if not switched_in and how == "by a call":
        priority = 40  # the trace shows no other
    assert (part["name"], part["priority"], part["dur"]) == (B.comm, priority, 20 * MS)


@pytest.mark.parametrize("boosted, priority", [(5 * MS, 19), (20 * MS, 49)])
def test_a_culprit_that_made_itself_real_time_may_inherit_a_priority_too(tmp_path, boosted, priority):
    stage = Stage(C, A)
    stage.switch(1 * MS, 0, "S", B)
    stage.switch(2 * MS, 1, "S", C)
    stage.event(boosted, 0, "sched_pi_setprio", comm=B.comm, pid=B.pid, oldprio=49, newprio=19)
    stage.wake(10 * MS, 1, A, target=0)
    stage.running[0] = B._replace(priority=19)
    stage.switch(30 * MS, 0, "S", A)
    assert [part["priority"] for part in explain(stage, tmp_path, A, "--waits")["parts"]] == [priority]
