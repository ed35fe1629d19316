"""tdshow --calls, against the kernel's own text of the same recording."""

import gzip
import re
from collections import defaultdict

import pytest

from support.tools import query, recording, run, run_json
from support.tracedat import Trace

TIME_AND_THREAD = re.compile(r"^ *[\d.]+ \| +(\d+\)) .*?-\d+ \|", re.M)
CALL = re.compile(r"^ *(\d+)\) *?(?:([+!#*@$ ]) ([\d.]+) us *)?\|( +)(\}|[^ /(]+)(?: \[\w+\])?(?:\(.*?\)( \{|;))?",
                  re.M)
IN_IRQ = 8


def trees(text):
    """For each CPU, its lines: indentation, function, how the line ends, overhead sign and duration."""
    lines = defaultdict(list)
    for cpu, sign, duration, indent, name, ending in CALL.findall(TIME_AND_THREAD.sub(r"\1", text)):
        if ending or name == "}":
            lines[cpu].append((len(indent), name, ending, sign, duration))
    return lines


@pytest.mark.parametrize("name", ["arch-i686", "arch-s390x", "arch-ppc64le", "k7.3"])
def test_the_tree_is_the_kernels(imported, name):
    theirs = trees(gzip.decompress(recording(f"{name}-funcgraph.kernel.txt.gz").read_bytes()).decode())
    ours = trees(run("tdshow", imported(f"{name}-funcgraph.dat"), "--calls").stdout)
    assert ours.keys() == theirs.keys() and sum(map(len, ours.values())) > 500
    for cpu, lines in theirs.items():
        assert [line[:4] for line in ours[cpu]] == [line[:4] for line in lines]
        # The kernel cuts a duration to 7 digits.
        assert all(our[4].startswith(their[4]) for our, their in zip(ours[cpu], lines))


@pytest.fixture
def program(tmp_path):
    trace = Trace(cpus=2)
    names = ["outer", "inner", "tick", "other", "_etext"]
    trace.kallsyms = "".join(f"{0xffffffff81000000 + 256 * i:x} T {name}\n" for i, name in enumerate(names))
    trace.define("ftrace", "funcgraph_entry", ["unsigned long func", "int depth"])
    trace.define("ftrace", "funcgraph_exit", ["unsigned long func", "unsigned long retval", "int depth",
                                              "unsigned long long calltime", "unsigned long long rettime"])
    trace.names = {5: "app", 6: "peer"}

    def step(ts, name, depth, began=None, retval=0, cpu=0, pid=5, flags=0):
        values = {"calltime": began, "rettime": ts, "retval": retval} if began else {}
        trace.add(ts, cpu, "funcgraph_exit" if began else "funcgraph_entry", depth=depth, common_pid=pid,
                  common_flags=flags, func=0xffffffff81000000 + 256 * names.index(name), **values)

    step(1000, "outer", 0, began=500)
    step(2000, "outer", 0)
    step(3000, "inner", 1)
    step(3100, "other", 0, cpu=1, pid=6)
    step(3200, "other", 0, began=3100, cpu=1, pid=6)
    step(3500, "inner", 1, began=3000, retval=2**32 - 2)
    step(4000, "tick", 1, flags=IN_IRQ)
    step(24000, "tick", 1, began=4000, flags=IN_IRQ)
    trace.add(25000, 0, "sched_switch", common_pid=5, prev_pid=5, prev_comm="app", prev_state=1, next_pid=6,
              next_comm="peer")
    step(30000, "outer", 0, began=2000, retval=16, cpu=1)
    step(31000, "outer", 0, cpu=1)
    step(32000, "outer", 0, began=31000, cpu=1)
    return trace.write(tmp_path / "t.dat")


def code(text):
    return [" ".join(re.sub(r"^.*?\d\) +\S+ \| ", "", line).split()) for line in text.splitlines() if "---" not in line]


def test_return_values_interrupts_and_switches_are_marked(program):
    lines = code(run("tdshow", program, "--calls").stdout)
    assert lines.pop(7).startswith("| /* sched_switch: prev_comm=app")
    assert lines == [
        "0.500 us | } /* outer ret=0x0 */", "| outer() {", "0.500 us | inner(); /* ret=-2 */",
        "0.100 us | other(); /* ret=0x0 */", "==========> |", "+ 20.000 us | tick(); /* ret=0x0 */", "<========== |",
        "0) app-5 => peer-6", "1) peer-6 => app-5", "+ 28.000 us | } /* ret=0x10 */",
        "1.000 us | outer(); /* ret=0x0 */"]


def test_the_slowest_call_is_shown_alone(program):
    rows = run_json("tdshow", program, "--slowest", "out*")
    assert [(row["kind"], row["name"]) for row in rows if row["kind"] in ("enter", "leaf", "return")] == [
        ("enter", "outer"), ("leaf", "inner"), ("leaf", "tick"), ("return", "outer")]
    assert (rows[-1]["dur"], rows[-1]["value"]) == (28000, 16)
    assert [row["dur"] for row in run_json("tdshow", program, "--slowest", "outer", "--from", "0.00003")] == [1000]
    assert "no call of absent" in run("tdshow", program, "--slowest", "absent", status=1).stderr


@pytest.mark.parametrize("name", ["arch-s390x-funcgraph.dat", "text-graph.txt.zst"])
def test_the_slowest_call_of_a_recording(imported, name):
    [(longest,)] = query(imported(name), "SELECT max(dur) FROM span WHERE name = 'pipe_write'")
    rows = run_json("tdshow", imported(name), "--slowest", "pipe_write")
    assert [(row["kind"], row["name"]) for row in (rows[0], rows[-1])] == [
        ("enter", "pipe_write"), ("return", "pipe_write")]
    assert rows[-1]["dur"] == longest


def test_a_trace_without_the_graph_says_what_to_record(imported):
    assert "-p function_graph" in run("tdshow", imported("probes.dat"), "--calls", status=1).stderr


def test_an_instance_that_counts_ticks_is_not_shown_in_seconds(tmp_path):
    trace = Trace()
    trace.clocks["graph"] = "x86-tsc"
    trace.define("ftrace", "funcgraph_entry", ["unsigned long func", "int depth"])
    trace.define("ftrace", "funcgraph_exit", ["unsigned long func", "int depth"])
    trace.add(1000, 0, "softirq_entry")
    trace.add(2_000_000_000, 0, "funcgraph_entry", buffer="graph", func=16)
    trace.add(2_000_003_000, 0, "funcgraph_exit", buffer="graph", func=16)
    path = trace.write(tmp_path / "t.dat")
    for options in ([], ["--calls"], ["--format", "markdown"], ["--calls", "--format", "markdown"]):
        shown = run("tdshow", path, "--buffer", "graph", *options).stdout
        assert " 2000000000" in shown and " us" not in shown, options
