"""tdimport --filter."""

import subprocess

import pytest

from support.tools import query, recording, run, value
from support.tracedat import Trace

TRACE = "text-twin.dat"


def kept(tmp_path, *filters):
    run("tdimport", recording(TRACE), "-o", tmp_path / "t.db", *[f"--filter={each}" for each in filters])
    return value(tmp_path / "t.db", "SELECT count(*) FROM events")


@pytest.mark.parametrize("filters", [
    ["sched/sched_switch : prev_state==0"],
    ["sched_wak.*, irq: pid > 100 || vec == 1"],
    ["sched_switch: prev_pid == 0 || next_pid == 0 && CPU == 1"],
    ["sched_switch: !(prev_comm =~ '^SWAP') && prev_state & 1"],
    ['.*:COMM != "<idle>"'],
    ["sched_switch: next_prio < 120", "raw_syscalls"],
])
def test_as_trace_cmd_filters(filters, tmp_path):
    command = ["trace-cmd", "report", "-N", *[f"-F{each}" for each in filters], recording(TRACE)]
    report = subprocess.run(command, capture_output=True, check=True).stdout
    expected = sum(b"] " in line for line in report.splitlines())
    assert kept(tmp_path, *filters) == expected > 0


@pytest.mark.parametrize("condition", ['function == "tick_sched_timer"', 'function !~ "^tick"'])
def test_an_address_compares_as_its_functions_name(condition, tmp_path):
    trace = Trace()
    trace.kallsyms = "".join(f"ffffffff8100{index}000 T {name}\n"
                             for index, name in enumerate(["tick_sched_timer", "hrtimer_wakeup", "_etext"]))
    trace.define("timer", "expire", ["void * function"])
    for addr in 0xffffffff81000000, 0xffffffff81000010, 0xffffffff81001000, 0x1234:
        trace.add(1, 0, "expire", function=addr)
    run("tdimport", trace.write(tmp_path / "t.dat"), "--filter", f"expire: {condition}")
    assert query(tmp_path / "t.db", "SELECT eid FROM expire") == (
        [(1,), (2,)] if "==" in condition else [(3,), (4,)])


@pytest.mark.parametrize("condition", [
    "ret < 0", "ret > id", "ret == -2", "(id + 1) % 2 == 1", "ret / id > 0"])
def test_numbers_behave_as_in_sql(condition, imported, tmp_path):
    expected = value(imported(TRACE), f"SELECT count(*) FROM sys_exit WHERE {condition}")
    assert kept(tmp_path, f"sys_exit: {condition}") == expected > 0


@pytest.mark.parametrize("expression, words", [
    ("sched_swich", 'no event or system "sched_swich"'),
    ("sched_switch: pid == 1", "no field pid; it has common_type"),
    ("sched_switch: prev_pid = 1", 'expected an operator such as == or && at "= 1"'),
    ("sched_switch: (prev_pid == 1", "at the end"),
    ("sched_switch: prev_comm == 5", "prev_comm is not a number"),
    ('sched_switch: prev_state == "R"', "prev_state is not text"),
    ("sched_switch: " + "(" * 5000, "limit"),
], ids=range(7))
def test_mistakes_are_explained(expression, words, tmp_path):
    done = run("tdimport", recording(TRACE), "-o", tmp_path / "t.db", "--filter", expression, status=2)
    assert words in done.stderr
