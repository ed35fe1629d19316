"""Sleeps that need more than their switch to be understood: timers, stops, yields, and false R states."""

import pytest

from support.story import Story, assert_tiling
from support.tools import query

MS = 10**6
HARD = 0x08
FUNCTIONS = {name: 0xffffffff81000000 + 0x100 * number for number, name in enumerate(
    ["_stext", "hrtimer_wakeup", "timerfd_tmrproc", "dl_task_timer", "read_page", "_etext"])}
EVENTS = {
    "timer/hrtimer_init": ["void * hrtimer"],
    "timer/hrtimer_start": ["void * hrtimer", "void * function", "s64 expires", "s64 softexpires"],
    "timer/hrtimer_start_expired": ["void * hrtimer"],
    "timer/hrtimer_cancel": ["void * hrtimer"],
    "timer/hrtimer_expire_entry": ["void * hrtimer", "s64 now"],
    "timer/hrtimer_expire_exit": ["void * hrtimer"],
    "signal/signal_generate": ["int sig", "pid_t pid", "int result"],
    "cgroup/cgroup_freeze": ["int root"],
    "cgroup/cgroup_unfreeze": ["int root"],
    "sched/sched_blocked_reason": ["pid_t pid", "void * caller"],
}
SLEEPS = "SELECT ts, due_ts, fired_ts, run_ts, next_ts, waited FROM td_timer_sleep ORDER BY ts"
STOPS = """SELECT t.pid, ts, dur, reason, b.pid, quality
           FROM td_stop JOIN thread t USING (utid) LEFT JOIN thread b ON b.utid = by_utid"""


class Timers(Story):
    """Thread 7 is on CPU 0 from time 10, and thread 8 on CPU 1."""

    def __init__(self, folder, clock="mono", **options):
        super().__init__(folder, clock=clock, **options)
        self.trace.kallsyms = "".join(f"{address:x} T {name}\n" for name, address in FUNCTIONS.items())
        for name, fields in EVENTS.items():
            self.trace.define(*name.split("/"), fields)
        self.ahead = 0  # of the timers' clock
        self.switch(10, 0, 7)
        self.switch(10, 1, 8)

    def arm(self, ts, due, function="hrtimer_wakeup", slack=0):
        self.add(ts, 0, "hrtimer_init", hrtimer=1)
        self.add(ts, 0, "hrtimer_start", hrtimer=1, function=FUNCTIONS[function], softexpires=due + self.ahead,
                 expires=due + self.ahead + slack)

    def fire(self, ts, wakes=True):
        self.add(ts, 0, "hrtimer_expire_entry", common_flags=HARD, hrtimer=1, now=ts + self.ahead)
        if wakes:
            self.woken(ts + 1, 0, common_flags=HARD)
        self.add(ts + 3, 0, "hrtimer_expire_exit", common_flags=HARD, hrtimer=1)

    def woken(self, ts, cpu, pid=7, **more):
        self.wake(ts, cpu, pid, target_cpu=0, **more)
        self.wake(ts + 1, cpu, pid, "sched_wakeup", target_cpu=0, **more)

    def cycle(self, ts, due):
        self.arm(ts, due)
        self.switch(ts + 10, 0, 0)
        self.fire(due + 5)
        self.switch(due + 20, 0, 7)


@pytest.fixture
def story(tmp_path):
    return Timers(tmp_path)


def test_a_timer_that_fires_before_the_switch_out_is_a_cycle_too(story):
    story.cycle(100, 200)
    story.arm(300, 290)
    story.fire(305)
    story.cycle(400, 500)
    assert story.rows(SLEEPS) == [(100, 200, 205, 220, 300, 1), (300, 290, 305, 308, 400, 0),
                                  (400, 500, 505, 520, None, 1)]


def test_a_timer_that_is_due_already_and_never_queued_ends_its_sleep(story):
    story.arm(300, 200)
    story.add(305, 0, "hrtimer_start_expired", hrtimer=1)
    story.switch(400, 0, 0)
    story.woken(900, 1)
    story.switch(910, 0, 7)
    assert story.rows(SLEEPS) == [(300, 200, 305, 305, None, 0)]


@pytest.mark.parametrize("clock, ahead, has_symbols", [("mono", 0, True), ("local", 10**12, True), ("mono", 0, False)])
def test_a_cancelled_timer_has_its_due_time(tmp_path, clock, ahead, has_symbols):
    story = Timers(tmp_path, clock)
    story.ahead = ahead
    if not has_symbols:
        story.trace.kallsyms = ""
    story.cycle(100, 200)
    story.arm(300, 900, slack=50)
    story.switch(310, 0, 0)
    story.woken(400, 1)
    story.switch(420, 0, 7)
    story.add(430, 0, "hrtimer_cancel", hrtimer=1)
    assert story.rows("SELECT due_ts, slack, fired_ts, run_ts, quality FROM td_timer_sleep") == [
        (200, 0, 205, 220, "exact"), (900, 50, None, 420, "exact" if clock == "mono" else "inferred")]


def test_a_timerfd_counts_from_when_the_thread_waits_for_it(story):
    for start in (100, 300):
        story.arm(start, start + 150, "timerfd_tmrproc")
        story.switch(start + 80, 0, 0)
        story.fire(start + 155)
        story.switch(start + 170, 0, 7)
    assert story.rows(SLEEPS) == [(180, 250, 255, 270, 380, 1), (380, 450, 455, 470, None, 1)]


def test_a_sleep_that_a_stop_restarts_is_one(story):
    story.arm(100, 200)
    story.switch(110, 0, 0)
    story.woken(120, 1)
    story.add(125, 1, "signal_generate", sig=19, pid=7)
    story.switch(130, 0, 7)
    story.add(135, 0, "hrtimer_cancel", hrtimer=1)
    story.switch(140, 0, 0, "T")
    story.switch(500, 1, 9)
    story.woken(900, 1)
    story.switch(910, 0, 7)
    story.arm(920, 200)
    story.fire(925)
    assert story.rows(SLEEPS) == [(100, 200, 925, 928, None, 0)]
    assert story.rows(STOPS) == [(7, 140, 760, "stopped", 8, "exact")]


def test_a_thread_that_is_frozen_as_it_wakes_is_late_by_the_whole_freeze(story):
    story.arm(100, 200)
    story.switch(110, 0, 0)
    story.fire(205)
    story.add(210, 1, "cgroup_freeze")
    story.switch(220, 0, 7)
    story.switch(230, 0, 0)
    story.add(50 * MS, 1, "cgroup_unfreeze")
    story.woken(50 * MS + 10, 1)
    story.switch(50 * MS + 30, 0, 7)
    assert story.rows(SLEEPS) == [(100, 200, 205, 50 * MS + 30, None, 0)]
    assert story.rows("SELECT count(expiry_ts) FROM sched_wait") == [(0,)]
    assert story.rows(STOPS) == [(7, 230, 50 * MS - 220, "frozen", 8, "inferred")]


def test_whom_the_freezers_caller_wakes_afterwards_was_not_frozen(story):
    story.switch(20, 0, 0)
    for start, event in [(100, "cgroup_freeze"), (300, "cgroup_unfreeze")]:
        story.add(start, 1, "sys_enter", id=1)
        story.add(start + 10, 1, event)
        story.add(start + 20, 1, "sys_exit", id=1)
        story.woken(start + 30, 1)
        story.switch(start + 40, 0, 7)
        story.switch(start + 50, 0, 0)
    assert story.rows(STOPS) == []


@pytest.mark.parametrize("state, release, kinds, stops", [
    ("R", "6.6.0", ["wakeup"], 1), ("R", "5.15.0-rt", ["wakeup"], 0), ("R+", "6.6.0", ["preempt"], 0)])
def test_only_a_plain_r_is_corrected_by_a_wakeup(tmp_path, state, release, kinds, stops):
    story = Timers(tmp_path, uname=f"Linux box {release} x86_64")
    story.switch(100, 0, 0, state)
    story.woken(9 * MS, 1)
    story.switch(10 * MS, 0, 7)
    assert [wait[1] for wait in story.waits()] == kinds
    assert len(story.rows(STOPS)) == stops
    assert_tiling(story.database)


def test_a_wakeup_after_a_loss_corrects_nothing(story):
    story.switch(100, 0, 0, "R")
    story.trace.gap(1, 3)
    story.woken(300, 1)
    story.switch(400, 0, 7)
    assert story.waits() == [(7, "preempt", 100, 300, "cut")]


def test_a_deadline_thread_waits_only_from_its_next_period_unless_it_overran(story):
    def switch(ts, prev, following):
        story.add(ts, 0, "sched_switch", by=prev, prev_pid=prev, prev_prio=-1 if prev else 120, next_pid=following,
                  next_prio=-1 if following else 120)
        story.on_cpu[0] = following

    story.switch(20, 0, 0)
    switch(30, 0, 7)
    story.add(100, 0, "sys_enter", id=24)
    story.arm(105, 1000, "dl_task_timer")
    switch(110, 7, 0)
    story.fire(1005, wakes=False)
    switch(1020, 0, 7)
    switch(1500, 7, 0)  # throttled, though no exit of the call was recorded
    switch(2000, 0, 7)
    assert story.rows("SELECT kind, ts, dur, expiry_ts FROM sched_wait") == [
        ("wakeup", 1005, 15, 1000), ("preempt", 1500, 500, None)]


@pytest.mark.parametrize("as_it_leaves", [False, True])
def test_android_names_where_a_thread_blocks(story, as_it_leaves):
    reason = {"pid": 7, "caller": FUNCTIONS["read_page"] + 0x4c}
    if as_it_leaves:
        story.add(90, 0, "sched_blocked_reason", **reason)
    story.switch(100, 0, 0, "D")
    story.woken(200, 1)
    if not as_it_leaves:
        story.add(202, 1, "sched_blocked_reason", **reason)
    story.switch(300, 0, 7)
    assert story.rows("SELECT blocked_function FROM thread_state WHERE state = 'D'") == [("read_page",)]


def test_every_cycle_that_cyclictest_counted_is_there(imported):
    rows = query(imported("cyclictest.dat"), """
        SELECT pid, count(*), max(run_ts - due_ts) FROM td_timer_sleep JOIN thread USING (utid)
        WHERE pid IN (213, 214) AND run_ts >= due_ts GROUP BY pid""")
    assert rows == [(213, 300, pytest.approx(27349397, rel=0.02)), (214, 299, pytest.approx(19026214, rel=0.02))]


def test_the_planted_stops_are_found(imported):
    rows = query(imported("stop.dat"), STOPS)
    assert [(pid, reason, by) for pid, _, _, reason, by, _ in rows] == [(213, "stopped", 212), (214, "frozen", 212)]
    assert [row[2] for row in rows] == [pytest.approx(150 * MS, rel=0.06)] * 2
