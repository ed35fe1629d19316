"""Text as other kernels, tools and people print it. The files of tests/data/text/ are written after their sources."""

import json
import re
import zlib

import pytest

from support.texts import text_of
from support.tools import ROOT, query, run, run_json, value

CASES = ROOT / "tests/data/text"
WAKEUPS = "SELECT dur / 1000 FROM sched_wait WHERE kind = 'wakeup' AND quality = 'exact' ORDER BY ts"
EVENTS = "SELECT ts, cpu, pid, comm, name, fields FROM event_text ORDER BY eid"


def case(name):
    return (CASES / f"{name}.txt").read_bytes()


@pytest.fixture
def load(tmp_path):
    def database(text, *options, status=0, says=""):
        (tmp_path / "t.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        strict = ["--strict"] if status == 0 else []
        done = run("tdimport", "-f", tmp_path / "t.txt", *strict, *options, status=status)
        assert says in done.stderr if says else "warning" not in done.stderr, done.stderr
        assert status != 3 or "none lost" not in done.stdout
        return tmp_path / "t.db"

    return database


def column(database, sql):
    return [row[0] for row in query(database, sql)]


def durations(database, kind):
    rows = query(database, "SELECT name, dur FROM span WHERE kind = ? AND quality = 'exact' ORDER BY ts", kind)
    return {name: [dur / 1000 for other, dur in rows if other == name] for name, _ in rows}


def names(database, sql):
    return [name for row in run_json("tdsql", database, sql) for name in row.values()]


@pytest.mark.parametrize("name", [
    "switch-by-next", "fields-option", "sched-2.6.31", "ts-diff", "report-raw-latency", "json-systrace",
    "systrace-dummy", "perf-script",
])
def test_one_schedule_in_many_dialects(load, name):
    database = load(case(name))
    assert column(database, WAKEUPS) == [40, 25, 90, 30]
    assert query(database, "SELECT count(*), max(ts) - min(ts) FROM events") == [(12, 3_330_000)]
    assert query(database, "SELECT pid, comm FROM thread WHERE pid") == [(412, "pump")]
    assert column(database, "SELECT common_pid FROM sched_switch") == [0, 412] * 4


def test_states_that_are_shifted(load):
    database = load(case("shifted-state"))
    assert query(database, "SELECT comm, kind, dur FROM sched_wait") == [("pump", "preempt", 50_000)] * 3
    left = "SELECT comm, end_state, count(*) FROM sched_slice JOIN thread USING (utid) WHERE pid GROUP BY 1, 2"
    assert query(database, left) == [("kworker/0:1", "I", 3), ("pump", "R", 3), ("pump", "S", 3)]


@pytest.mark.parametrize("label", [
    "print:", "tracing_mark_write+0x8c/0x190:", "tracing_mark_write <ffffffff81000010>:", "tracing_mark_write.llvm.7:",
])
def test_markers_under_any_label(load, label):
    database = load(case("print-marker").replace(b"print:", label.encode()).replace(b"blit", b"blit: 2"))
    assert durations(database, "marker") == {"draw": [200, 120], "blit: 2": [450, 300]}


@pytest.mark.parametrize("name, says, function, expected", [
    ("graph-latency-old", "", "mill_flush", [7, 21, 9]),
    ("graph-no-time", "text has no times", "mill_open", [1.5, 8.25, 2]),
    ("graph-no-duration", "", "mill_open", [20, 50]),
])
def test_graphs_with_other_columns(load, name, says, function, expected):
    assert durations(load(case(name), says=says), "function")[function] == expected


def test_a_graph_of_one_cpu_needs_no_column_for_it(load):
    database = load(case("graph-no-time").replace(b" 3) ", b""), says="it names no CPUs")
    assert durations(database, "function") == {"mill_open": [1.5, 8.25, 2], "mutex_lock": [0.081] * 3}


def test_times_that_are_made_up_give_no_waits(load):
    comments = re.sub(rb".*?\d: (sched.*)", rb" 1)               |  /* \1 */", case("fields-option"))
    database = load(comments + case("graph-no-time").partition(b"#\n")[2], says="text has no times")
    assert value(database, "SELECT count(*) FROM events") == 24
    assert query(database, "SELECT * FROM sched_wait") == []


def test_return_values_of_a_report(load):
    assert column(load(case("report-retval")), "SELECT value FROM span WHERE name = 'pump_open'") == [0, 7, 0]


def test_paths_and_flags_of_system_calls(load):
    created = b' a-1 [000] ...1. 92.000000: sys_openat(dfd: 3, filename: 16 "/a, b", flags: O_CREAT, mode: 0644)\n'
    database = load(case("syscall-strings") + created)
    rows = query(database, "SELECT dfd, __filename_val, flags, mode FROM sys_enter_openat")
    assert rows[0] == (-100, "/etc/mill0.conf", "O_RDONLY|O_CLOEXEC", None)
    assert rows[-1] == (3, "/a, b", "O_CREAT", 0o644)


def test_the_start_of_a_long_write(load):
    database = load(' a-1 [000] ...1. 92.000000: sys_write(fd: 1, buf: 0x10 (6b:3d:31, ...) "k=1"..., count: 0x72)\n')
    assert query(database, "SELECT fd, __buf_val, count FROM sys_enter_write") == [(1, "k=1", 114)]


def test_trace_cmd_prints_the_lines_that_a_program_wrote(load):
    entry = " ls-137 [000] ..... 10.454056: sys_enter_write: [FAILED TO PARSE] __syscall_nr=1 fd=1 buf=0x10 count=12"
    end = " ls-137 [000] ..... 10.454078: sys_exit_write: 0xc\n"
    database = load(f"cpus=1\n{entry} __buf_val=bin\ndev\netc\n\n{end}")
    assert query(database, "SELECT count, __buf_val FROM sys_enter_write") == [(12, "bin\ndev\netc")]
    load(f"cpus=1\n{entry} __buf_val=bin\n{'stray ' * 40}\n{end}", status=3, says="line 3 is not understood")


def test_the_worst_latency_of_a_tracer(load):
    database = load(case("latency-tracer"))
    assert query(database, "SELECT kind, dur, comm FROM span JOIN thread USING (utid)") == [
        ("irqsoff", 912_000, "grinder")]
    assert "912 us" in run("tdlat", database, "irqsoff").stdout
    assert "912 us" in run("tdreport", database).stdout


def test_the_hwlat_tracer(load):
    samples = column(load(case("hwlat")), "SELECT dur FROM span WHERE kind = 'hwlat'")
    assert (len(samples), max(samples)) == (8, 2_100_000)


def test_the_blk_tracer(load):
    assert durations(load(case("blk-tracer")), "block") == {"8,16 read": [250, 310], "8,16 write": [1200]}


@pytest.mark.parametrize("name, calls, unit", [
    ("pstore-ftrace", ["cpuidle_enter", "mill_poll"] * 5, "ticks"),
    ("sym-addr", ["mill_open", "mill_poll", "mill_poll", "mill_open", "mill_poll"], "ns"),
])
def test_calls_of_the_function_tracer(load, name, calls, unit):
    database = load(case(name))
    assert names(database, "SELECT ksym(ip) FROM function") == calls
    assert value(database, "SELECT ts_unit FROM buffer") == unit


def test_repeats_of_a_call(load):
    database = load(" a-1 [000] ..... 5.000100: poll <-loop\n"
                    " a-1 [000] ..... 5.000900: poll <-loop (repeats: 27, last_ts:     5.000850)\n")
    assert names(database, "SELECT ksym(ip), ksym(parent_ip), count, last_ts FROM func_repeats") == [
        "poll", "loop", 27, 5_000_850_000]


@pytest.mark.parametrize("flags", [b"d.h1.", b"*.~1."])
def test_a_co_kernel(load, flags):
    database = load(case("xenomai").replace(b"d.h1.", flags))
    assert column(database, WAKEUPS) == [4, 6, 900]
    assert value(database, "SELECT sum(dur) FROM sched_slice JOIN thread USING (utid) WHERE comm = 'servo'") == 300_000
    assert durations(database, "irq")["oob-tick"] == [5, 7, 901]


def test_traceconv(load):
    more = (b" <unknown>-412 (  412) [001] .... 310.010000: task_newtask: pid=413 comm=pump clone_flags=4001536"
            b" oom_score_adj=0\n"
            b" <unknown>-412 (  412) [001] .... 310.010001: hrtimer_expire_entry: function=tick_sched_timer\n"
            b" <unknown>-412 (  412) [001] .... 310.010002: hrtimer_expire_exit: hrtimer=18446743524052893696\n")
    database = load(case("traceconv") + more)
    assert column(database, "SELECT waker_context FROM sched_wait ORDER BY ts") == ["irq", "softirq", "task"]
    assert query(database, "SELECT common_comm, clone_flags FROM task_newtask") == [("pump", 0x3D0F00)]
    assert value(database, "SELECT value FROM meta WHERE key = 'cpus'") in (3, "3")


def test_a_dump_that_is_quoted_in_a_mail(load):
    database = load(b"On Tuesday you wrote:\n" + case("mail-quoted") + b"\nIs that the poll again?\n", says="lost 730")
    assert query(database, "SELECT pid, comm FROM thread WHERE pid") == [(412, "pump")]
    assert names(database, "SELECT stack_text(stack_id) FROM kernel_stack") == ["mill_main;mill_loop;mill_poll"] * 2


def test_trace_printk_from_a_clone_of_a_function(load):
    assert query(load(case("printk-clone")), "SELECT name, count FROM event_type") == [
        ("mill_submit", 3), ("mill_retire.part.0", 3)]


def test_a_field_with_a_hyphen(load):
    assert query(load(case("hyphen-field")), "SELECT max(time), high_prec FROM drm_vblank_event") == [
        (310066663800, "true")]


def test_androids_events(load):
    assert durations(load(case("irq-handler")), "irq") == {"mill0": [12, 30], "mill tray": [7]}
    blocked = "SELECT blocked_function, count(*), sum(dur) FROM thread_state WHERE state = 'D' GROUP BY 1"
    assert query(load(case("blocked-reason")), blocked) == [("mill_lock", 1, 300_000), ("mill_read_page", 2, 5_500_000)]


def test_atrace_z(load):
    assert sum(column(load(b"capturing trace... done\n" + case("atrace-z")), WAKEUPS)) == 135
    cut = b"TRACE:\n" + zlib.compress(text_of("text-twin.txt.zst"))[:-3000]
    load(cut, status=3, says="atrace -z is cut short")


def each_line(change):
    return lambda text: b"".join(change(number, line) for number, line in enumerate(text.splitlines(True), 1))


def prefixed(prefix):
    return each_line(lambda _, line: prefix + line)


WRAPPERS = {
    "reply": prefixed(b"> > "),
    "indented-log": prefixed(b"    [   12.345678] "),
    "dmesg-iso": prefixed(b"2026-03-03T10:00:00,123456+01:00 "),
    "dmesg-decode-delta": prefixed(b"kern  :emerg : [   12.345678 <    0.000003>] "),
    "kmsg": prefixed(b"0,812,12345678,-;"),
    "journal-iso": prefixed(b"2026-03-03T10:00:00+0100 box kernel: "),
    "journal-monotonic": prefixed(b"[   12.345678] box kernel: "),
    "grep-n": each_line(lambda number, line: b"%d:%s" % (number, line) if line[:1] == b" " else b""),
    "cat-n": each_line(lambda number, line: b"%6d\t%s" % (number, line)),
    "grep-colour": lambda text: text.replace(b"pump", b"\33[01;31m\33[Kpump\33[m\33[K"),
    "web-page": lambda text: text.replace(b"  ", "\u00a0 ".encode()),
    "terminal": lambda text: b"box:~# cat trace_pipe\n" + text + b"^C\nroot@box:~# uname -r\n6.1.0\n",
    "markdown": lambda text: b"It is slow:\n```\n" + text + b"```\nWhy?\n",
    "no-last-newline": lambda text: text[:-1],
    "utf-16-with-no-mark": lambda text: text.decode().encode("utf-16-le"),
    "json": lambda text: json.dumps({"traceEvents": [], "systemTraceEvents": text.decode()}).encode(),
}


def test_json_on_standard_input_can_be_read_again(tmp_path):
    (tmp_path / "t.json").write_bytes(WRAPPERS["json"](case("blocked-reason")))
    with open(tmp_path / "t.json") as file:
        for name in "a.db", "b.db":
            run("tdimport", "-", "-o", tmp_path / name, stdin=file)
    assert query(tmp_path / "a.db", EVENTS) == query(tmp_path / "b.db", EVENTS) != []


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_change_nothing(load, wrapper):
    expected = query(load(case("blocked-reason")), EVENTS)
    assert query(load(WRAPPERS[wrapper](case("blocked-reason"))), EVENTS) == expected


def test_a_stray_byte_changes_only_its_own_name(load):
    text = case("blocked-reason").replace(b"grinder", b"grinde\xc3").replace(b"pump", "pømp".encode())
    assert column(load(text), "SELECT comm FROM thread WHERE pid ORDER BY pid") == ["pømp", "grinde\\xc3"]


def test_an_unknown_prefix_is_never_part_of_a_name(load):
    load(prefixed(b"INFO worker 7 ")(case("blocked-reason")), status=1, says="its lines lack")


def test_perf_script_with_samples_call_chains_and_losses(load):
    more = (b"my pump   412/412 [001]    20.104000:     250000 cpu-clock:ppp: \n"
            b"\tffffffff81000010 poll+0x10 ([kernel])\n\n"
            b"my pump   412/412 [001]    20.105000: PERF_RECORD_LOST lost 17\n")
    database = load(case("perf-script") + more, says="only the tracepoints")
    assert column(database, WAKEUPS) == [40, 25, 90, 30]
    assert query(database, "SELECT cpu, count FROM lost") == [(1, 17)]


def in_syslog(host, text):
    return prefixed(b"Mar  3 10:00:00 %s kernel: " % host)(text)


@pytest.mark.parametrize("text, choices", [
    (case("host-guest"), {"host.dat": [50, 20], "guest-alpha": [30, 140]}),
    (case("blocked-reason") + case("fields-option"), {"1": [25, 25, 25], "2": [40, 25, 90, 30]}),
    (in_syslog(b"mill", case("fields-option")) + in_syslog(b"forge", case("blocked-reason")),
     {"mill": [40, 25, 90, 30], "forge": [25, 25, 25]}),
    (case("switch-by-next") + case("switch-by-next").replace(b" 20.1", b" 10.1").replace(b"0040:", b"0041:"),
     {"1": [40, 25, 90, 30], "2": [41, 25, 90, 30]}),
], ids=["report", "joined", "syslog", "no-headers"])
def test_the_user_picks_one_of_two_machines(load, text, choices):
    load(text, status=1, says="one of: " + ", ".join(choices))
    load(text, "--machine", "other", status=1, says="it has " + ", ".join(choices))
    for machine, wakeups in choices.items():
        assert column(load(text, "--machine", machine), WAKEUPS) == wakeups


def test_a_text_that_is_read_again_is_read_for_the_same_machine(load):
    database = load(case("host-guest"), "--machine", "guest-alpha")
    run("tdsql", database, "--write", "CREATE TABLE mine (x)")
    done = run("tdsql", database.with_suffix(".txt"), WAKEUPS, "--format", "csv")
    assert done.stdout.splitlines()[1:] == ["30", "140"] and "was written to" in done.stderr


def test_a_later_trace_of_one_machine_follows_a_gap(load):
    database = load(case("fields-option") + case("blocked-reason"), says="lost an unknown number")
    assert query(database, "SELECT cpu, start_ts, end_ts FROM lost") == [(1, 20_103_330_000, 310_000_000_000)]


def test_the_files_of_each_cpu_are_one_trace(load):
    lines = case("blocked-reason").splitlines(True)
    header = b"# tracer: nop\n# entries-in-buffer/entries-written: 16/16   #P:4\n"
    text = b"".join(header + b"".join(line for line in lines if cpu in line) for cpu in (b"[001]", b"[002]"))
    assert column(load(text), WAKEUPS) == [25, 25, 25]


def test_each_instance_of_a_dump_is_a_buffer(load):
    dump = case("mail-quoted").replace(b"CPU:1 [LOST 730 EVENTS]", b"")
    database = load(dump + dump.replace(b"ftrace buffer", b"ftrace instance disk buffer"))
    assert query(database, "SELECT name, sum(events) FROM buffer JOIN cpu_stat USING (buffer_id) GROUP BY 1") == [
        ("", 4), ("disk", 4)]


def test_the_scripts_of_a_systrace_page_are_no_events(load):
    script = b"  const RE = new RegExp('prev_comm=(.+) prev_pid=(\\d+)');\n  0) || run();\n  // a-1 [000] time\n"
    page = case("systrace-dummy").replace(b"  var", script + b"  var")
    assert column(load(page), WAKEUPS) == [40, 25, 90, 30]


def twin_lines():
    return text_of("text-twin.txt.zst").splitlines(True)


DOUBTS = {
    "garbled": lambda: case("garbled"),
    "garbled-first-line": lambda: b"".join(case("garbled").splitlines(True)[3:] + [case("fields-option")[16:]]),
    "garbled-name": lambda: case("garbled").replace(b"[0#0] d..2. 1.100000: sched_w", b"[000] d..2. 1.100000: sched#"),
    "garbled-field": lambda: case("garbled").replace(b"[0#0] d..2. 1.100000: sched_waking: comm=audio pid",
                                                     b"[000] d..2. 1.100000: sched_waking: comm=audio p#d"),
    "after-a-marker": lambda: case("garbled").replace(b"<idle>-0 [0#0]", b" a-1 [001] 1.05: print: hi\n a-0 [0#0]"),
    "snipped": lambda: re.sub(rb".*\[0#0\].*", b"[...]", case("garbled")),
    "head": lambda: b"".join(twin_lines()[:600]),
    "cut-in-a-value": lambda: case("blocked-reason")[:-3],
    "cut-dump": lambda: b"Dumping ftrace buffer:\n" + b"-" * 33 + b"\n" + case("ts-diff")[7:],
    "cut-json": lambda: case("json-systrace")[:-500],
}


@pytest.mark.parametrize("name", DOUBTS)
def test_no_budget_passes_a_text_that_may_hide_a_breach(load, tmp_path, name):
    load(DOUBTS[name](), "--strict", status=1, says="t.txt")
    for _ in range(2):
        done = run("tdreport", tmp_path / "t.txt", "--budget", "wakeup max<1s", status=5)
        assert "salvaged" in done.stderr and "none lost" not in done.stdout
    assert value(tmp_path / "t.db", "SELECT count(*) FROM lost WHERE kind = 'damaged'")


def test_a_value_that_a_terminal_cut_is_not_read_as_a_smaller_one(load):
    lines = [line for line in twin_lines()[:400] if b" sched_" in line]
    whole = set(query(load(b"".join(lines)), "SELECT ts, next_pid, next_prio FROM sched_switch"))
    width = sorted(len(line) for line in lines if b"sched_switch" in line)[0] - 2
    database = load(b"".join(line[:-1][:width] + b"\n" for line in lines), status=3, says=f"cut at {width} columns")
    kept = "SELECT ts FROM events JOIN event_type USING (name) WHERE name = 'sched_switch' AND system = 'sched'"
    assert whole and column(database, kept) == []
