"""Which event a stack belongs to, and what it says."""

import pytest

from support.tools import ROOT, query, run, run_json, value
from support.tracedat import Trace

SYSROOT = ROOT / "samples/traces/stacks-sysroot"
TEXT = 0xffffffff81000000
HARDIRQ, SOFTIRQ = 0x08, 0x10


def owners(trace, tmp_path, *options):
    """By the time of an event, the innermost frames of its kernel stack and its user stack."""
    run("tdimport", trace.write(tmp_path / "t.dat"), *options)
    frame = "(SELECT addr FROM stack_frame WHERE stack_id = {}_stack_id AND depth = 0)"
    rows = query(tmp_path / "t.db",
                 f"SELECT ts, {frame.format('kernel')}, {frame.format('user')} FROM event_stack")
    return {ts: (kernel, user) for ts, kernel, user in rows}


def event(trace, ts, cpu=0, pid=7, **more):
    trace.add(ts, cpu, "sys_enter", common_pid=pid, **more)


def stack(trace, ts, *frames, cpu=0, pid=7, **more):
    trace.add(ts, cpu, "kernel_stack", common_pid=pid, size=len(frames), caller=frames, **more)


def test_interrupts_and_other_streams_come_between(tmp_path):
    trace = Trace(cpus=2)
    event(trace, 10)
    event(trace, 11, cpu=1, pid=8)
    event(trace, 12, buffer="other")
    event(trace, 13, common_flags=SOFTIRQ)
    event(trace, 14, common_flags=SOFTIRQ | HARDIRQ)
    stack(trace, 15, 140, common_flags=SOFTIRQ | HARDIRQ)
    stack(trace, 16, 130, common_flags=SOFTIRQ)
    stack(trace, 17, 100)
    event(trace, 18, common_flags=HARDIRQ)
    trace.add(19, 0, "user_stack", common_pid=7, caller=[101])
    stack(trace, 20, 110, cpu=1, pid=8)
    stack(trace, 21, 120, buffer="other")
    assert owners(trace, tmp_path) == {10: (100, 101), 11: (110, None), 12: (120, None), 13: (130, None),
                                       14: (140, None)}


def test_a_stack_whose_event_is_missing_belongs_to_no_other(tmp_path):
    trace = Trace()
    event(trace, 10)
    trace.gap(0, count=1)
    stack(trace, 20, 1)
    event(trace, 30)
    stack(trace, 31, 2, pid=8)
    event(trace, 40)
    stack(trace, 41, 400)
    stack(trace, 42, 3)
    event(trace, 50)
    stack(trace, 10**9, 4)
    assert owners(trace, tmp_path) == {40: (400, None)}
    assert value(tmp_path / "t.db", "SELECT value FROM stats WHERE name = 'stack_without_event'") == 4
    assert value(tmp_path / "t.db",
                 "SELECT count(*) FROM kernel_stack JOIN stack_frame USING (stack_id)") == 5


def test_calls_of_the_unwinder_do_not_take_an_events_stack(tmp_path):
    trace = Trace()
    trace.define("ftrace", "function", ["unsigned long ip", "unsigned long parent_ip"])
    event(trace, 10)
    trace.add(11, 0, "function", common_pid=7, ip=5000, parent_ip=6000)
    stack(trace, 12, 100, 200)
    event(trace, 20)
    trace.add(21, 0, "function", common_pid=7, ip=5000, parent_ip=6000)
    stack(trace, 22, 5005, 6000)
    assert owners(trace, tmp_path) == {10: (100, None), 21: (5005, None)}


def test_a_selected_event_keeps_the_stack_that_follows_the_window(tmp_path):
    trace = Trace()
    for ts in 1000, 2000, 3000:
        event(trace, ts)
        stack(trace, ts + 10, ts)
    assert owners(trace, tmp_path, "--from", "0.0000015", "--to", "0.000002") == {2000: (2000, None)}
    assert value(tmp_path / "t.db", "SELECT count(*) FROM stack_frame") == 1


@pytest.mark.parametrize("name, table",
                         [("function.dat", "function"), ("arch-i686-stacks.dat", "sched_switch"),
                          ("arch-s390x-stacks.dat", "sched_switch"), ("stacks.dat", "events")])
def test_recorded_events_have_their_stacks(imported, name, table):
    database = imported(name)
    assert value(database,
                 f"SELECT count(kernel_stack_id) FROM event_stack JOIN {table} USING (ts, eid)") == \
        value(database, "SELECT count(*) FROM kernel_stack") > 0
    stacks = query(database, "SELECT group_concat(addr) FROM stack_frame GROUP BY stack_id")
    assert len(set(stacks)) == len(stacks)
    assert value(database, "SELECT count(*) FROM stack_frame WHERE addr IN (0, -1, 0xffffffff)") == 0


def test_the_program_slept_five_times_in_lib_nap(imported):
    database = imported("stacks.dat")
    assert query(database, "SELECT blocked_function, count(user_stack_id) FROM thread_state JOIN thread"
                           " USING (utid) WHERE pid = 176 AND state = 'S' GROUP BY 1") == [("do_nanosleep",
                                                                                            5)]
    [row] = [row for row in run_json("tdlat", database, "sleep", "--by", "stack", "--pid", 176, "--sysroot",
                                     SYSROOT)
             if row["count"]]
    assert row["count"] == 5
    assert "main;outer;inner;inlined_step;lib_sleep;lib_nap;" in row["stack"]
    assert ";do_nanosleep" in row["stack"]


@pytest.mark.parametrize("names, blocked", [
    ("trace_event_raw_event_sched_switch __schedule schedule schedule_timeout pipe_read", "pipe_read"),
    ("event_triggers_post_call odd_helper __schedule schedule io_schedule folio_wait", "folio_wait"),
    ("trace_event_raw_event_sched_switch schedule tracing_read_pipe", "tracing_read_pipe"),
    ("__schedule schedule ptrace_stop", "ptrace_stop"),
    ("__schedule schedule schedule_on_each_cpu", "schedule_on_each_cpu"),
    ("__schedule schedule ? pipe_read", None),
    ("__schedule schedule", None),
])
def test_blocked_function(tmp_path, names, blocked):
    trace, places = Trace(), {name: TEXT + 0x100 * i for i, name in enumerate([*names.split(), "_etext"])}
    trace.kallsyms = "".join(f"{addr:x} {'d' if name == '?' else 't'} {name}\n"
                             for name, addr in places.items())
    trace.add(1000, 0, "sched_switch", common_pid=7, prev_pid=7, prev_comm="a", prev_state=2, next_pid=8)
    stack(trace, 1010, *(places[name] + 8 for name in names.split()))
    run("tdimport", trace.write(tmp_path / "t.dat"))
    assert value(tmp_path / "t.db", "SELECT blocked_function FROM thread_state WHERE state = 'D'") == blocked


def test_a_return_address_is_in_its_caller_but_an_interrupted_one_is_not(tmp_path):
    trace, names = Trace(), ["handler", "asm_exc_page_fault", "ends_in_call", "copy_it", "_etext"]
    trace.kallsyms = "".join(f"{TEXT + 0x100 * i:x} t {name}\n" for i, name in enumerate(names))
    stack(trace, 10, TEXT + 8, TEXT + 0x108, TEXT + 0x300, TEXT + 0x300, TEXT + 0x9000)
    rows = run_json("tdsym", trace.write(tmp_path / "t.dat"), "--stack", 1)
    assert [row["function"]
            for row in rows] == ["handler", "asm_exc_page_fault", "copy_it", "ends_in_call", None]


def test_on_s390_a_user_address_is_not_the_kernels(tmp_path):
    trace = Trace(big_endian=True, uname="Linux test 6.1.0 s390x")
    trace.kallsyms = "0000000000100000 T do_it\n0000000000100100 T _etext\n"
    event(trace, 10)
    stack(trace, 11, 0x100010)
    trace.add(12, 0, "user_stack", common_pid=7, caller=[0x100020])
    path = trace.write(tmp_path / "t.dat")
    for pid in [], ["--pid", 7]:
        assert [run_json("tdsym", path, "--stack", n, *pid)[0]["function"] for n in (1, 2)] == ["do_it", None]
