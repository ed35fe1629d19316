"""Text that kernels and trace-cmd printed, against the trace.dat of the same events."""

import re
import subprocess
from collections import Counter

import pytest

from support.texts import text_of
from support.tools import query, recording, run, run_json, value

COUNTS = "SELECT name, sum(count) FROM event_type GROUP BY 1"
THREADS = "SELECT pid, comm, start_ts IS NULL, end_ts IS NULL FROM thread WHERE pid ORDER BY 1, 2"
# Each gives times, then what must be equal. One CPU's or thread's rows keep their order at any precision.
SCHEDULE = [
    """SELECT ts, dur, cpu, pid, rtrim(end_state, '+'), priority, quality
       FROM sched_slice LEFT JOIN thread USING (utid) ORDER BY cpu, ts, id""",
    "SELECT ts, dur, pid, comm, cpu, priority, quality FROM sched_wait ORDER BY pid, ts, id",
    """SELECT ts, dur, pid, rtrim(state, '+'), quality FROM thread_state JOIN thread USING (utid)
       ORDER BY pid, iif(pid, 0, cpu), ts, id""",
]
SPANS = "SELECT kind, depth, quality, count(*), count(dur), sum(value % 65536) FROM span GROUP BY 1, 2, 3"
SPAN_NAMES = "SELECT kind, name, count(*) FROM span GROUP BY 1, 2"


def same(text, binary, *queries):
    for sql in queries:
        assert query(text, sql) == query(binary, sql), sql


def assert_same_schedule(text, binary):
    same(text, binary, COUNTS, THREADS)
    assert value(text, "SELECT count(*) FROM td_unread_line") == 0
    step = value(text, "SELECT max(ts_resolution) FROM buffer")
    starts = [value(database, "SELECT min(first_ts) FROM cpu_stat") for database in (text, binary)]
    for sql in SCHEDULE:
        ours, theirs = query(text, sql), query(binary, sql)
        assert ours and [row[2:] for row in ours] == [row[2:] for row in theirs], sql
        for (ts, dur, *_), (true_ts, true_dur, *_) in zip(ours, theirs):
            assert abs((ts - starts[0]) - (true_ts - starts[1])) < step
            assert dur == true_dur or abs(dur - true_dur) < step


@pytest.fixture
def reported(tmp_path):
    def database(name, *options):
        printed = subprocess.run(["trace-cmd", "report", *options, recording(name)], capture_output=True, check=True)
        run("tdimport", "-", "-o", tmp_path / "report.db", input=printed.stdout, text=False)
        return tmp_path / "report.db"

    return database


@pytest.mark.parametrize("form", ["", "-tgid", "-latency"])
def test_the_kernels_text_gives_what_its_trace_dat_gives(imported, form):
    text, binary = imported(f"text-twin{form}.txt.zst"), imported("text-twin.dat")
    assert_same_schedule(text, binary)
    same(text, binary, SPANS, SPAN_NAMES, "SELECT kind, waker_context, count(*) FROM sched_wait GROUP BY 1, 2")
    assert query(text, "SELECT ts_unit, ts_resolution FROM buffer") == [("ns", 1000)]


@pytest.mark.parametrize("form", ["", "-tgid"])
def test_absolute_times_are_those_of_the_trace_dat(imported, form):
    times = "SELECT (ts + 500) / 1000 FROM sched_switch ORDER BY 1"
    same(imported(f"text-twin{form}.txt.zst"), imported("text-twin.dat"), times)


@pytest.mark.parametrize("table", [
    "sched_switch", "sched_waking", "sched_wakeup", "sched_wakeup_new", "sched_migrate_task", "sched_process_fork",
    "sched_process_exec", "sched_process_exit", "task_newtask", "task_rename", "sys_enter", "sys_exit", "cpu_idle",
    "softirq_entry", "irq_handler_entry", "irq_handler_exit", "block_rq_issue", "block_rq_complete", "signal_generate",
    "signal_deliver",
])
def test_columns_and_values_are_the_binary_ones(imported, table):
    text, binary = imported("text-twin.txt.zst"), imported("text-twin.dat")
    columns = f"SELECT name, type FROM pragma_table_info('{table}')"
    same(text, binary, columns)
    names = ", ".join(f'"{name}"' for name, _ in query(binary, columns)[4:])
    same(text, binary, f"SELECT {names} FROM {table} ORDER BY common_cpu, ts, eid")


def test_a_function_has_a_placeholder_that_ksym_names(imported):
    text = imported("text-twin.txt.zst")
    sql = "SELECT ksym(function), count(*), sum(expires % 1000003), sum(mode) FROM hrtimer_start GROUP BY 1"
    assert run("tdsql", text, sql).stdout == run("tdsql", imported("text-twin.dat"), sql).stdout
    assert query(text, "SELECT DISTINCT printf('%.4s', printf('%x', function)), hrtimer FROM hrtimer_start") == [
        ("dead", None)
    ]
    assert value(text, "SELECT value FROM stats WHERE name = 'text_placeholder_addresses'") > 0


def test_the_tgid_column_gives_each_thread_its_process(imported):
    printed = re.findall(rb"-(\d+) +\( *(\d+)\) \[", text_of("text-twin-tgid.txt.zst"))
    expected = {(int(pid), int(tgid)) for pid, tgid in printed}
    assert any(pid != tgid for pid, tgid in expected)
    assert expected <= set(query(imported("text-twin-tgid.txt.zst"), "SELECT pid, tgid FROM thread"))


@pytest.mark.parametrize("options", ["", "-t", "-R", "-R -t", "-l"])
def test_a_report_gives_what_its_trace_dat_gives(imported, reported, options):
    text, binary = reported("text-twin.dat", *options.split()), imported("text-twin.dat")
    assert_same_schedule(text, binary)
    same(text, binary, SPANS, "SELECT args_0, args_3 FROM sys_enter ORDER BY common_cpu, ts, eid")
    assert value(text, "SELECT ts_resolution FROM buffer") == (1 if "-t" in options else 1000)
    assert value(text, "SELECT value FROM meta WHERE key = 'source_format'") == "trace-cmd report"


@pytest.mark.parametrize("name", ["all-events", "arch-s390x", "arch-ppc64le", "timerlat", "probes"])
def test_other_kernels_texts_give_what_their_trace_dat_gives(imported, name):
    text = imported(f"{name}.kernel.txt" + ("" if name == "probes" else ".gz"))
    assert_same_schedule(text, imported(f"{name}.dat"))


@pytest.mark.parametrize("name", ["stacks.dat", "probes.dat", "all-events.dat"])
@pytest.mark.parametrize("option", ["-R", "-N"])
def test_every_line_of_a_raw_report_is_understood(imported, reported, name, option):
    same(reported(name, option), imported(name), "SELECT count(*) FROM events")


def test_a_report_keeps_its_instances_and_gaps(imported, reported):
    per_buffer = "SELECT name, sum(events) FROM cpu_stat JOIN buffer USING (buffer_id) GROUP BY 1"
    same(reported("instances.dat"), imported("instances.dat"), per_buffer)
    gaps = "SELECT cpu, kind, start_ts, end_ts FROM lost ORDER BY 1, 4"
    same(reported("lost.dat", "-t"), imported("lost.dat"), gaps)


def test_a_report_of_function_graph_gives_the_same_calls(imported, reported):
    # One function shares its address with the start of a section, and trace-cmd prints that name.
    calls = """SELECT replace(name, '__softirqentry_text_start', '__do_softirq'), depth, count(*), sum(dur) / 100000
               FROM span WHERE quality = 'exact' GROUP BY 1, 2"""
    same(reported("arch-i686-funcgraph.dat"), imported("arch-i686-funcgraph.dat"), COUNTS, calls)


def test_function_graph_with_times_gives_the_durations_that_it_prints(imported):
    # Only the longer form names the thread and the function on every line.
    returns = re.findall(rb"-(\d+) +\|.*\|[ +!#*@$]+([\d.]+) us +\|( +)(?:} /\* )?([\w.]+)",
                         text_of("text-graph-latency.txt.zst"))
    expected = Counter(
        (int(pid), round(float(us) * 1000), len(indent) // 2 - 1, name.decode()) for pid, us, indent, name in returns
    )
    assert len(returns) > 500
    for name in ("text-graph.txt.zst", "text-graph-latency.txt.zst"):
        spans = "SELECT pid, dur, depth, name FROM span JOIN thread USING (utid) WHERE kind = 'function'"
        assert Counter(query(imported(name), spans)) == expected


def test_a_dump_in_a_console_log_gives_what_the_buffer_held(imported):
    log, twin = imported("text-oops.log.zst"), imported("text-oops-twin.txt.zst")
    same(log, twin, COUNTS, SPAN_NAMES, "SELECT pid, kind, count(*) FROM sched_wait GROUP BY 1, 2")
    assert value(log, "SELECT count(*) FROM td_unread_line WHERE text LIKE '%sysrq: Dump ftrace buffer'") == 1


def test_trace_pipe_tells_of_lost_events(imported):
    printed = re.findall(rb"^CPU:(\d) \[LOST (\d+) EVENTS\]", text_of("text-pipe.txt.zst"), re.M)
    assert printed
    lost = query(imported("text-pipe.txt.zst"), "SELECT cpu, count FROM lost")
    assert sorted(lost) == sorted((int(cpu), int(count)) for cpu, count in printed)


def test_a_header_that_tells_of_overwritten_events_marks_every_cpu(imported):
    kept, written = re.search(rb"entries-written: (\d+)/(\d+)", text_of("text-overwritten.txt.zst")).groups()
    database = imported("text-overwritten.txt.zst")
    assert query(database, "SELECT cpu, kind, count FROM lost") == [(cpu, "overwritten", None) for cpu in range(4)]
    assert value(database, "SELECT sum(count) FROM event_type") == int(kept)
    assert value(database, "SELECT value FROM stats WHERE name = 'text_events_overwritten'") == int(written) - int(kept)


def test_stacks_keep_their_functions(imported):
    printed = re.findall(rb"<stack trace>\n((?: => .*\n)+)", text_of("text-stacks.txt.zst"))
    expected = Counter(";".join(reversed(re.findall(r"=> (\S+)", stack.decode()))) for stack in printed)
    database = imported("text-stacks.txt.zst")
    stacks = run_json("tdsql", database, "SELECT stack_text(stack_id) AS frames FROM kernel_stack")
    assert Counter(stack["frames"] for stack in stacks) == expected
    assert value(database, "SELECT count(*) FROM thread_state WHERE blocked_function = 'pipe_read'") > 0


@pytest.mark.parametrize("name, events, latency_us", [("latency.dat", 50, 2599), ("latency-v6.dat", 47, 700)])
def test_a_latency_tracers_trace_dat(imported, name, events, latency_us):
    database = imported(name)
    assert value(database, "SELECT sum(count) FROM event_type") == events
    assert 0 < value(database, "SELECT ts FROM context_switch") <= latency_us * 1000
    assert value(database, "SELECT count(*) FROM td_unread_line") == 0


def test_the_values_that_other_projects_state_of_their_texts(imported):
    lisa = imported("lisa-report-raw-sched.txt.zst")
    assert value(lisa, "SELECT max(last_ts) - min(first_ts) FROM cpu_stat") == 6_676_497_000
    shells = query(lisa, "SELECT pid FROM thread WHERE comm = 'sh'")
    assert sorted(shells) == [(1642,), (1702,), (1717,), (1718,)]
    runs = "FROM sched_slice JOIN thread USING (utid) WHERE comm = 'ls' AND quality = 'exact'"
    trappy = imported("trappy-report-sched-ls.txt")
    assert query(trappy, f"SELECT sum(dur), cpu, max(ts) > 0 {runs}") == [(3_474_000, 5, 1)]
