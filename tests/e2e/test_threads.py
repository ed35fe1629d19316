"""One identity for each lifetime, and the name as of each event."""

import pytest

from support.scheduler import CLONE_THREAD
from support.story import Story

ZOMBIE = 32
WORK = "SELECT common_comm FROM softirq_entry ORDER BY ts"
NAMES = "SELECT ts, thread_name.comm FROM thread_name JOIN thread USING (utid) WHERE pid ORDER BY ts"


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path)


def test_a_saved_name_gives_way_to_what_events_show(story):
    story.trace.names = {7: "after", 8: "other"}
    story.names[7], story.on_cpu = "before", [7, 8]
    story.work(100, 0)
    story.work(110, 1)
    story.rename(200, 0, "after")
    story.work(200, 0)
    assert story.rows(WORK) == [("before",), ("other",), ("after",)]
    assert story.rows("SELECT common_comm FROM task_rename") == [("before",)]
    assert story.rows(NAMES) == [(100, "before"), (110, "other"), (200, "after")]


def test_two_renames_at_one_time_leave_the_last(story):
    story.switch(100, 0, 7)
    story.rename(200, 0, "a")
    story.rename(200, 0, "b")
    assert story.rows(NAMES) == [(100, "t7"), (200, "b")]


def test_exec_names_a_thread_where_renames_are_not_recorded(story):
    story.trace.names = {7: "a-very-long-pro"}
    story.on_cpu[0] = 7
    story.work(100, 0)
    story.add(200, 0, "sched_process_exec", filename="/bin/a-very-long-program", pid=7, old_pid=7)
    story.work(300, 0)
    assert story.rows(WORK) == [(None,), ("a-very-long-pro",)]
    assert story.rows("SELECT tgid FROM thread WHERE pid") == [(7,)]


@pytest.mark.parametrize("leader_leaves", ["first", "under the other pid", "unseen"])
def test_a_second_thread_keeps_its_identity_through_exec(story, leader_leaves):
    story.switch(100, 0, 7)
    story.switch(110, 1, 8)
    story.work(120, 1)
    if leader_leaves != "unseen":
        story.add(200, 0, "sched_process_exit", comm="t7", pid=7)
        story.names[8] = "t7"
        story.switch(300, 0, 0, ZOMBIE, by=7 if leader_leaves == "first" else 8)
        story.names[7], story.on_cpu[1] = "t8", 7
        story.rename(400, 1, "ls")
    story.names[7], story.on_cpu[1] = "ls", 7
    story.add(500, 1, "sched_process_exec", filename="/bin/ls", pid=7, old_pid=8)
    story.work(600, 1)
    story.switch(700, 1, 0)
    assert story.rows("SELECT common_utid, common_comm FROM softirq_entry") == [(4, "t8"), (4, "ls")]
    assert story.rows("SELECT pid, tgid, comm, end_ts FROM thread WHERE pid") == [
        (7, 7, "t7", None if leader_leaves == "unseen" else 300), (7, 7, "ls", None)]
    assert story.rows("SELECT dur, quality FROM sched_slice WHERE utid = 4") == [(590, "exact")]


def test_exec_from_a_second_thread_without_switches(story):
    story.on_cpu = [7, 8]
    story.work(100, 1)
    story.add(200, 0, "sched_process_exit", comm="t7", pid=7)
    story.on_cpu[1] = 7
    story.rename(300, 1, "ls")
    story.add(400, 1, "sched_process_exec", filename="/bin/ls", pid=7, old_pid=8)
    story.work(500, 1)
    assert story.rows("SELECT count(DISTINCT common_utid) FROM softirq_entry") == [(1,)]
    assert story.rows("SELECT comm, end_ts FROM thread WHERE pid") == [("ls", None), ("t7", 200)]


def test_events_that_trail_the_last_switch_are_the_dead_threads(story):
    story.switch(100, 0, 7)
    story.switch(200, 0, 0, "X")
    story.work(210, 0, by=7)
    story.names[7] = "second"
    story.switch(300, 0, 7)
    story.work(310, 0)
    assert story.rows(WORK) == [("t7",), ("second",)]
    assert story.rows("SELECT comm, end_ts FROM thread WHERE pid") == [("t7", 200), ("second", None)]


def test_a_dying_thread_that_blocks_stays_one_thread(story):
    story.switch(100, 0, 7)
    story.switch(200, 0, 0, ZOMBIE)
    story.wake(300, 1, 7)
    story.switch(400, 0, 7)
    story.switch(500, 0, 0, ZOMBIE)
    assert story.rows("SELECT end_ts FROM thread WHERE pid") == [(500,)]
    assert [row[0] for row in story.states(7)] == ["Running", "Z", "R", "Running"]


def test_the_saved_name_of_a_reused_pid_is_its_last_users(story):
    story.trace.names = {7: "last"}
    story.work(100, 0, by=7)
    story.add(200, 0, "task_newtask", by=5, pid=7, comm="last")
    story.work(300, 0, by=7)
    assert story.rows(WORK) == [(None,), ("last",)]


def test_a_late_free_does_not_end_the_pids_next_user(story):
    story.add(100, 0, "sched_process_exit", by=7, comm="t7", pid=7)
    story.add(200, 0, "task_newtask", by=5, pid=7, comm="next")
    story.add(300, 0, "sched_process_free", comm="t7", pid=7)
    story.work(400, 0, by=7)
    assert story.rows("SELECT comm FROM thread WHERE pid = 7") == [("t7",), ("next",)]


def test_what_one_thread_shows_of_its_process_holds_for_all(story):
    story.switch(100, 0, 7)
    story.add(200, 0, "task_newtask", pid=8, comm="t8", clone_flags=CLONE_THREAD)
    story.add(210, 0, "task_newtask", pid=9, comm="t9")
    story.switch(300, 0, 10, ZOMBIE)
    assert story.rows("SELECT pid, tgid, parent_utid FROM thread WHERE pid") == [
        (7, 7, None), (8, 7, 3), (9, 9, 3), (10, None, None)]
