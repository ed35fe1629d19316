"""Waits and states in short traces, each of a case that is easy to get wrong."""

import pytest

from support.story import Story
from support.tracedat import KERNEL_EVENTS, OFFSET, switch_print_format

OLD_STATES = {1 << bit: letter for bit, letter in enumerate("SDTtZXxKWPN")}
MS = 10**6


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path)


def test_a_waking_before_the_switch_out_starts_the_wait_there(story):
    story.switch(100, 0, 7)
    story.wake(200, 1, 7)
    story.switch(300, 0, 0)
    story.wake(350, 0, 7, "sched_wakeup")
    story.switch(400, 0, 7)
    assert story.rows("SELECT ts, dur, waking_ts, wakeup_ts, quality FROM sched_wait") == [
        (300, 100, 200, 350, "exact")]
    assert [row[:3] for row in story.states(7)] == [
        ("Running", 100, 200), ("S", 300, 0), ("R", 300, 100), ("Running", 400, None)]


@pytest.mark.parametrize("events", [["sched_waking"], ["sched_wakeup"], ["sched_waking", "sched_wakeup"]])
def test_waking_a_running_thread_is_no_wait(story, events):
    story.switch(100, 0, 7)
    for event in events:
        story.wake(200, 1, 7, event)
    story.switch(300, 0, 0)
    assert story.waits() == []


@pytest.mark.parametrize("repeated", range(4))
def test_a_switch_that_was_saved_twice_changes_nothing(story, repeated):
    for index, (prev, following) in enumerate([(0, 7), (7, 8), (8, 0), (0, 7)]):
        for _ in range(1 + (index == repeated)):
            story.switch(100 * (index + 1), 0, following, by=prev)
    assert story.rows("SELECT ts, dur, quality FROM sched_slice") == [
        (100, 100, "exact"), (200, 100, "exact"), (300, 100, "exact"), (400, None, "exact")]
    assert story.rows("SELECT count(*), count(DISTINCT common_utid) FROM sched_switch") == [(5, 3)]
    assert story.rows("SELECT value FROM meta WHERE key = 'sched_filtered'") == [(0,)]


def test_the_first_of_two_wakeups_counts(story):
    story.wake(100, 0, 7)
    story.wake(200, 0, 7)
    story.switch(300, 0, 7)
    assert story.waits() == [(7, "wakeup", 100, 200, "inferred")]


def test_idle_is_a_thread_on_each_cpu_and_never_waits(story):
    for cpu in (0, 1):
        story.switch(100 + cpu, cpu, 7 + cpu)
        story.wake(150 + cpu, cpu, 0)
        story.switch(200 + cpu, cpu, 0)
    assert story.waits() == []
    assert story.rows("SELECT common_cpu, common_utid, common_comm FROM sched_switch WHERE prev_pid = 0") == [
        (0, 1, "<idle>"), (1, 2, "<idle>")]


def test_a_starved_thread_keeps_its_cpu_and_priority(story):
    story.switch(100, 1, 8)
    story.wake(200, 0, 7, prio=49)
    story.add(300, 0, "sched_migrate_task", comm="t7", pid=7, dest_cpu=1)
    story.work(1000 * MS, 1)
    assert story.rows("SELECT pid, ts, dur, cpu, priority, quality FROM sched_wait") == [
        (7, 200, None, 1, 49, "exact")]


def test_a_wait_that_an_idle_cpu_seems_to_ignore_is_cut(story):
    story.switch(100, 0, 8)
    story.wake(200, 0, 7, target_cpu=1)
    story.switch(1000 * MS, 0, 0)
    assert story.waits() == [(7, "wakeup", 200, None, "cut")]


def test_a_loss_on_another_cpu_cuts_the_wait_but_not_the_slice(story):
    story.switch(100, 0, 8)
    story.wake(200, 0, 7)
    story.work(210, 1)
    story.trace.gap(1, 3)
    story.work(220, 1)
    story.switch(300, 0, 7)
    assert story.waits() == [(7, "wakeup", 200, 100, "cut")]
    assert story.rows("SELECT dur, quality FROM sched_slice") == [(200, "exact"), (None, "exact")]


def test_a_missing_switch_is_inferred(story):
    story.switch(100, 0, 7)
    story.switch(300, 0, 0, by=8)
    assert story.rows("SELECT dur, end_state, quality FROM sched_slice WHERE ts = 100") == [
        (200, None, "inferred")]
    assert story.states(7) == [("Running", 100, 200, "inferred"), ("S", 300, None, "inferred")]
    assert story.rows("SELECT value FROM stats WHERE name = 'missing_switch'") == [(1,)]


def test_hidden_switches_between_recorders_spoil_nothing_else(story):
    story.names.update({20: "trace-cmd", 21: "trace-cmd"})
    story.wake(100, 1, 21)
    story.switch(110, 0, 20)
    story.switch(200, 0, 8, by=21)
    story.wake(300, 0, 20)
    story.wake(310, 0, 7)
    story.wake(900, 0, 20)
    story.switch(950, 0, 20)
    assert story.waits() == [(7, "wakeup", 310, None, "exact"), (20, "wakeup", 900, 50, "inferred")]
    assert story.rows("SELECT value FROM meta WHERE key = 'sched_filtered'") == [(0,)]


def test_a_time_that_steps_back_gives_no_negative_length(story):
    story.switch(500, 0, 7)
    story.switch(400, 0, 8, "R")
    story.switch(450, 0, 7)
    assert story.waits() == [(7, "preempt", 500, 0, "inferred")]


def test_a_selection_keeps_overlapping_waits_whole(story):
    for pid, start, end in ((7, 1000, 1100), (8, 1200, 3000), (9, 5000, 5100)):
        story.wake(start, 0, pid)
        story.switch(end, 0, pid)
    assert story.waits("--event", "sched_switch", "--from", "0.000002", "--to", "0.000004") == [
        (8, "wakeup", 1200, 1800, "exact")]


@pytest.mark.parametrize("print_format, idle, values", [
    (switch_print_format(OLD_STATES, 2048), 0, [0, 2048, 1, 130, 1026, 64]),
    (switch_print_format(preempted=4096), 0, [0, 4096, 1, 2, 8, 5]),
    (switch_print_format(), 1, [1, 256, 2, 4, None, 32]),
    (switch_print_format(), 0, [0, 256, 1, 2, 128, 16]),
], ids=["4.4", "4.14", "4.15", "6.1"])
def test_every_kernel_gives_the_same_states(story, print_format, idle, values):
    story.trace.define("sched", "sched_switch", KERNEL_EVENTS["sched/sched_switch"], print_format)
    known = [pair for pair in zip(values, ["R", "R+", "S", "D", "I", "X"]) if pair[0] is not None]
    story.switch(100, 0, 1, idle)
    for pid, (value, _) in enumerate(known, 2):
        story.switch(100 * pid, 0, pid, value)
    assert story.rows("SELECT end_state FROM sched_slice WHERE dur") == [(state,) for _, state in known]


@pytest.mark.parametrize("clock, offset, expiry", [
    ("mono", 0, 5000), ("mono", 10**9, 10**9 + 5000), ("local", 0, 5010), ("counter", 0, None)])
def test_a_timers_wakeup_has_its_due_time(tmp_path, clock, offset, expiry):
    story = Story(tmp_path, clock=clock)
    story.trace.option(OFFSET, str(offset))
    for name, fields in (("start", ["s64 expires", "s64 softexpires"]), ("cancel", []),
                         ("expire_entry", ["s64 now"]), ("expire_exit", [])):
        story.trace.define("timer", f"hrtimer_{name}", ["void * hrtimer", *fields])
    story.switch(100, 0, 7)
    story.add(200, 0, "hrtimer_start", hrtimer=0x40, expires=5050, softexpires=5000)
    story.switch(300, 0, 0)
    story.add(5305, 0, "hrtimer_cancel", hrtimer=0x40, common_flags=8)
    story.add(5310, 0, "hrtimer_expire_entry", hrtimer=0x40, now=5300, common_flags=8)
    story.wake(5320, 0, 7, common_flags=8)
    story.add(5330, 0, "hrtimer_expire_exit", hrtimer=0x40, common_flags=8)
    story.wake(5340, 0, 8, common_flags=8)
    story.switch(5400, 0, 7)
    assert story.rows("SELECT pid, expiry_ts FROM sched_wait") == [(7, expiry), (8, None)]


def take_turns(story, skew, twice=False):
    """Three threads wake each other. The wakings are in an instance whose clock is ahead by skew."""
    for turn in range(1, 31):
        ts, pid = (turn + 2) * 10 * MS, 7 + turn % 3
        story.wake(ts + skew, 0, pid, buffer="other")
        if twice:
            story.switch(ts + 499 + skew, 0, pid, buffer="other")
            story.on_cpu[0] = 7 + (turn - 1) % 3 if turn > 1 else 0
        story.switch(ts + 500, 0, pid)


@pytest.mark.parametrize("twice", [False, True])
def test_buffers_on_one_clock_pair_and_nothing_counts_twice(story, twice):
    take_turns(story, 0, twice)
    assert story.rows("SELECT count(*), min(dur), max(dur), max(quality) FROM sched_wait") == [
        (30, 500 - twice, 500 - twice, "exact")]
    assert story.rows("SELECT count(*) FROM sched_slice") == [(30,)]
    assert story.rows("SELECT clock_id FROM buffer") == [(0,), (0,)]


def test_an_instance_alone_gives_the_waits(story):
    story.wake(100, 0, 7, buffer="other")
    story.switch(300, 0, 7, buffer="other")
    assert story.rows("SELECT dur, buffer_id FROM sched_wait") == [(200, 1)]


@pytest.mark.parametrize("skew", [3 * MS, -13 * MS, 10**12])
def test_a_clock_that_events_contradict_starts_no_waits(story, skew):
    take_turns(story, skew)
    assert story.waits() == []
    assert story.rows("SELECT clock_id FROM buffer") == [(0,), (1,)]
    assert "contradict" in story.messages and "sched_waking is on another clock" in story.messages
