"""td_cpu_idle, td_cpu_frequency and td_runqueue, against independent sums over the events."""

from collections import Counter

import pytest

from support.story import Story
from support.tools import query, value

LEAVING = 2**32 - 1


def extent(database):
    return [value(database, "SELECT value FROM meta WHERE key = ?", key) for key in ("first_ts", "last_ts")]


@pytest.mark.parametrize("event, table, column", [("cpu_idle", "td_cpu_idle", "state"),
                                                  ("cpu_frequency", "td_cpu_frequency", "khz")])
def test_times_equal_those_between_the_events(imported, event, table, column):
    database = imported("sched-mix.dat")
    expected = query(database, f"""
        SELECT cpu_id, state, sum(dur) FROM (
            SELECT cpu_id, state, lead(ts, 1, ?) OVER (PARTITION BY cpu_id ORDER BY ts, eid) - ts AS dur FROM {event})
        WHERE state != {LEAVING} GROUP BY 1, 2""", extent(database)[1])
    assert len(expected) >= 4
    found = query(database, f"SELECT cpu, {column}, sum(dur) FROM {table} WHERE {column} NOT NULL GROUP BY 1, 2")
    assert found == expected


@pytest.mark.parametrize("name, table", [("sched-mix.dat", "td_cpu_frequency"), ("sched-mix.dat", "td_runqueue"),
                                         ("lost.dat", "td_runqueue"), ("overwritten.dat", "td_runqueue")])
def test_rows_cover_every_cpu_for_the_whole_trace(imported, name, table):
    database = imported(name)
    first, last = extent(database)
    assert query(database, f"SELECT cpu, min(ts), max(ts + dur), sum(dur) FROM {table} GROUP BY cpu") == [
        (cpu, first, last, last - first) for cpu in range(4)]


@pytest.fixture
def story(tmp_path):
    story = Story(tmp_path)
    for event in ("cpu_idle", "cpu_frequency"):
        story.trace.define("power", event, ["u32 state", "u32 cpu_id"])
    return story


def test_a_loss_makes_the_idle_state_unknown_until_the_next_event(story):
    story.add(100, 0, "cpu_idle", state=2, cpu_id=0)
    story.add(150, 1, "cpu_idle", state=LEAVING, cpu_id=1)
    story.work(200, 0)
    story.trace.gap(0, 5)
    story.work(300, 0)
    story.add(400, 0, "cpu_idle", state=LEAVING, cpu_id=0)
    story.add(450, 1, "cpu_idle", state=1, cpu_id=1)
    story.work(500, 0)
    assert story.rows("SELECT cpu, ts, dur, state, quality FROM td_cpu_idle") == [
        (0, 100, 100, 2, "exact"), (0, 200, 200, None, "cut"), (1, 100, 50, None, "cut"), (1, 450, 50, 1, "exact")]


def test_devlibs_markers_give_frequencies(story):
    story.work(100, 0)
    story.add(200, 0, "print", buf="cpu_frequency:        state=450000 cpu_id=0\n")
    story.add(300, 0, "cpu_frequency", state=700000, cpu_id=0)
    story.add(400, 0, "print", buf="cpu_frequency_devlib: state=850000 cpu_id=0\n")
    story.add(500, 0, "print", buf="cpu_frequency_limits: state=1 cpu_id=1\n")
    assert story.rows("SELECT cpu, dur, khz FROM td_cpu_frequency") == [
        (0, 100, None), (0, 100, 450000), (0, 100, 700000), (0, 100, 850000), (1, 400, None)]


def test_a_waiting_thread_counts_where_it_is_queued(story):
    story.switch(100, 0, 8)
    story.switch(100, 1, 0, by=9)
    story.wake(200, 0, 7, target_cpu=1)  # where it last ran
    story.add(205, 0, "sched_migrate_task", comm="t7", pid=7, orig_cpu=1, dest_cpu=0)
    story.wake(210, 0, 7, "sched_wakeup")
    story.add(600, 1, "sched_migrate_task", comm="t7", pid=7, orig_cpu=0, dest_cpu=1)
    story.switch(610, 1, 7)
    story.switch(700, 1, 0)
    story.switch(800, 0, 0)
    assert story.rows("SELECT cpu, ts, dur, depth FROM td_runqueue") == [
        (0, 100, 100, 1), (0, 200, 400, 2), (0, 600, 200, 1), (1, 100, 500, 0), (1, 600, 100, 1), (1, 700, 100, 0)]


def test_a_long_wait_counts_under_many_short_ones(story):
    story.switch(100, 0, 8)
    story.wake(150, 0, 7, "sched_wakeup")
    for start in range(200, 500200, 100):
        story.wake(start, 0, 9, "sched_wakeup")
        story.switch(start + 10, 0, 9, "R+")
        story.switch(start + 30, 0, 8)
    story.switch(600000, 0, 7)
    assert story.rows("SELECT depth, sum(dur) FROM td_runqueue GROUP BY 1") == [
        (1, 50), (2, 600000 - 150 - 5000 * 30), (3, 5000 * 30)]


def test_a_cpu_without_switches_has_the_thread_of_its_events(story):
    story.switch(100, 0, 8)
    story.work(300, 1, by=9)
    story.switch(500, 0, 0)
    assert story.rows("SELECT ts, dur, depth, quality FROM td_runqueue WHERE cpu = 1") == [(100, 400, 1, "inferred")]


def replay(database, start):
    """Each CPU's sum of depth times time from @start on, by keeping every thread's queue as the kernel does."""
    events = query(database, """
        SELECT ts, eid, 'out', prev_pid, CASE WHEN prev_state IN (0, 256) THEN common_cpu END FROM sched_switch
        UNION ALL SELECT ts, eid, 'run', next_pid, common_cpu FROM sched_switch
        UNION ALL SELECT ts, eid, 'waking', pid, NULL FROM sched_waking
        UNION ALL SELECT ts, eid, 'queued', pid, target_cpu FROM sched_wakeup
        UNION ALL SELECT ts, eid, 'queued', pid, target_cpu FROM sched_wakeup_new
        UNION ALL SELECT ts, eid, 'moved', pid, dest_cpu FROM sched_migrate_task ORDER BY 1, 2, 3""")
    queued, waking, sums = {}, {}, Counter()

    def leave(pid, ts):
        cpu, since = queued.pop(pid, (None, ts))
        if cpu is not None:
            sums[cpu] += max(ts, start) - max(since, start)

    for ts, _, what, pid, cpu in events:
        if what == "waking":
            waking[pid] = ts
        elif what == "queued":
            queued.setdefault(pid, (cpu, waking.pop(pid, ts)))
            waking.pop(pid, None)
        elif pid and (what != "moved" or pid in queued):
            leave(pid, ts)
            if cpu is not None:
                queued[pid] = cpu, ts
            elif pid in waking:  # its wakeup began while it still ran
                waking[pid] = ts
    for pid in list(queued):
        leave(pid, extent(database)[1])
    return sums


@pytest.mark.parametrize("name", ["sched-mix.dat", "inversion.dat", "arch-s390x.dat"])
def test_depths_equal_a_replay_of_the_events(imported, name):
    database = imported(name)
    start = value(database, "SELECT max(ts) FROM (SELECT min(ts) AS ts FROM sched_switch GROUP BY common_cpu)")
    assert dict(query(database, "SELECT cpu, sum(depth * (ts + dur - max(ts, ?1))) FROM td_runqueue "
                                "WHERE ts + dur > ?1 GROUP BY cpu", start)) == replay(database, start)
