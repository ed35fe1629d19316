"""Text traces: each layout, what people do to such files, and what is not understood."""

import os
import random
import struct

import pytest

from support.texts import SPECIMENS, text_of
from support.tools import query, run, run_json, value
from support.tracedat import zstd_compress

SWITCH = "sched_switch: prev_comm={} prev_pid=10 prev_prio=120 prev_state={} ==> next_comm=b next_pid=11 next_prio=9"
ROUNDS = int(os.environ.get("TD_DAMAGE_ROUNDS", 8))


def lines(*bodies):
    return "".join(f"  app-10 [000] d..2. 1.{index:06}: {body}\n" for index, body in enumerate(bodies))


@pytest.fixture
def load(tmp_path):
    def database(text, *options, status=0, says=None):
        (tmp_path / "trace").write_bytes(text.encode() if isinstance(text, str) else text)
        done = run("tdimport", "-f", tmp_path / "trace", "-o", tmp_path / "trace.db", *options, status=status)
        assert says is None or (says in done.stderr if says else "warning" not in done.stderr), done.stderr
        return tmp_path / "trace.db"

    return database


def stat(database, name):
    return value(database, "SELECT total(value) FROM stats WHERE name = ?", name)


@pytest.fixture(scope="module")
def twin():
    """The start of a recording, and its stretch with awkward names."""
    text = text_of("text-twin.txt.zst").replace(b"entries-written: 6522/6522", b"")
    awkward = text.rindex(b"\n", 0, text.index(b"newcomm=tab\t")) + 1
    return text[:text.index(b"\n", 5000) + 1] + text[awkward:text.index(b"\n  ", awkward + 20000) + 1]


def test_flags_as_a_newer_raw_report_prints_them(load):
    database = load("cpus=4\n <idle>-0     [002]-0x9   258.765760: cpu_idle:  state=1 cpu_id=2\n")
    assert query(database, "SELECT ts, common_cpu, common_flags, common_preempt_count FROM cpu_idle") == [
        (258765760000, 2, 9, None)]


def test_flags_of_any_width(load):
    cases = {
        "": (None, None),
        "dNh2": (0x2D, 2),
        "d.H1.": (0x19, 1),
        "b.s23": (0x90, 0x32),
        "DnZf1": (0xCD, 0x1F),
        ".l.1.": (0x02, 1),
        "d..h3.": (0x09, 3),
        "dNLh211": (0x2D, 2),
        "....2..": (0x00, 2),
        "d..s1...": (0x11, 1),
    }
    text = "".join(f" a-1 [000] {flags} 1.{n:06}: cpu_idle: state=1 cpu_id=0\n" for n, flags in enumerate(cases))
    assert query(load(text), "SELECT common_flags, common_preempt_count FROM cpu_idle") == list(cases.values())


def test_names_may_hold_anything(load):
    names = ["two words", "a-1 [002] b", "x-12 ==> y", "a:b:7 [120]", "k: v", "p prev_pid=3", "a b=c", "n\nl", "#1", ""]
    text = "".join(
        f"{name:>16}-{pid:<7} [001] ..... 1.{pid:06}: sched_process_exit: comm={name} pid={pid} prio=120\n"
        f"{name:>16}-{pid:<7} [001] ..... 1.{pid:06}: sched_switch: {name}:{pid} [120] X ==> {name}:99 [120]\n"
        for pid, name in enumerate(names, 1)
    )
    database = load(text, says="")
    assert query(database, "SELECT common_comm, comm, pid FROM sched_process_exit") == [
        (name, name, pid) for pid, name in enumerate(names, 1)
    ]
    assert query(database, "SELECT prev_comm, next_comm FROM sched_switch") == [(name, name) for name in names]


def test_a_lines_name_stands_only_until_an_event_tells_better(load):
    text = (
        "  last-10 [000] 1.000000: cpu_idle: state=1 cpu_id=0\n"
        "  last-10 [000] 1.000001: task_rename: pid=10 oldcomm=first newcomm=last oom_score_adj=0\n"
        "  last-10 [000] 1.000002: cpu_idle: state=1 cpu_id=0\n"
        " <...>-11 [001] 1.000003: cpu_idle: state=1 cpu_id=1\n"
        " alone-12 [002] 1.000004: cpu_idle: state=1 cpu_id=2\n"
    )
    assert query(load(text), "SELECT common_comm FROM cpu_idle") == [("first",), ("last",), (None,), ("alone",)]


def test_times_are_exact(load):
    database = load(" a-1 [000] 1700000000.123456789: e: x=1\n a-1 [000] 1700000001.000001: e: x=2\n")
    assert query(database, "SELECT ts FROM e") == [(1700000000123456789,), (1700000001000001000,)]


def test_events_of_one_microsecond_keep_the_order_of_their_lines(load):
    database = load(
        f" a-10 [001] d..2. 1.000001: {SWITCH.format('a', 'S')}\n"
        " c-12 [000] d..2. 1.000001: sched_waking: comm=a pid=10 prio=120 target_cpu=001\n"
        " b-11 [001] d..2. 1.000008: sched_switch: b:11 [9] S ==> a:10 [120]\n"
    )
    assert query(database, "SELECT cpu FROM events ORDER BY eid") == [(1,), (0,), (1,)]
    assert query(database, "SELECT dur FROM sched_wait WHERE pid = 10") == [(7000,)]


def test_a_time_without_a_point_counts_ticks(load):
    text = " a-1 [000] d... 4000: e: x=1\n a-1 [000] d... 1.5: e: x=2\n"
    database = load(text, status=3)
    assert query(database, "SELECT ts, ts_unit FROM e, buffer") == [(4000, "ticks")]
    assert stat(database, "text_lines_unread") == 1
    assert query(load(text, "--clock-hz", "2GHz", status=3), "SELECT ts, ts_unit FROM e, buffer") == [(2000, "ns")]


@pytest.mark.parametrize("comm, printed, state", [
    ("a", "R", "R"), ("a", "R+", "R+"), ("a", "D|K", "D"), ("a", "D|K|N", "I"), ("a", "t", "t"), ("a", "x", "Z"),
    ("migration/1", "x", "P"), ("a", "64", "Z"), ("a", "130", "D"), ("a", "1026", "I"), ("a", "4096", "R+"),
    ("a", "512", "R+"), ("migration/1", "512", "P"), ("a", "0x80", "I"),
    ("a", "S|D", "T"), ("a", "S|T", "X"), ("a", "D|T", "Z"), ("a", "S|D|T", "P"),  # Linux 4.14
])
def test_states_of_every_generation(load, comm, printed, state):
    enter = "sched_switch: b:11 [9] S ==> a:10 [120]"
    database = load(lines(enter, SWITCH.format(comm, printed)).replace("app-10", "b-11", 1))
    assert value(database, "SELECT end_state FROM sched_slice JOIN thread USING (utid) WHERE pid = 10") == state


def test_hexadecimal_with_no_prefix_and_no_letter_is_not_decimal(load):
    """The lines are in the kernel's own formats."""
    database = load(lines("regmap_reg_write: 1-001a reg=10 val=80", "regmap_bulk_read: 1-001a reg=24 val=01 02",
                          "i2c_read: i2c-1 #1 a=050 f=0201 l=16", "set_migration_pte: addr=7000, pte=1025 order=10"))
    assert query(database, "SELECT w.reg, w.val, r.reg FROM regmap_reg_write w, regmap_bulk_read r") == [
        (0x10, 0x80, 0x24)]
    assert query(database, "SELECT a, f, l FROM i2c_read") == [(0x50, 0x201, 16)]
    assert query(database, 'SELECT addr, pte, "order" FROM set_migration_pte') == [(0x7000, 0x1025, 10)]


def test_the_search_for_a_first_event_gives_up_after_millions_of_lines(load):
    load("# tracer: nop\n" + "\n" * 8_000_000 + lines("e: n=1"))
    load("# tracer: nop\n" + "\n" * 9_000_000 + lines("e: n=1"), status=1, says="no line of an event")


def test_other_events_are_split_and_typed_by_all_their_lines(load):
    database = load(lines(
        'e: (probe+0x0) n=-1 big=0xffffffffffffffff mixed=1 path="a b=c" wait=5 [ns] text=own',
        "e: n=2, mixed=one two [note=x] page=0000000012345678",
        "e: only words",
        "e:",
    ))
    assert query(database, "SELECT text, n, big, mixed, path, wait, text_2, note, page FROM e") == [
        ("(probe+0x0)", -1, -1, "1", "a b=c", 5, "own", None, None),
        (None, 2, None, "one two", None, None, None, "x", "0000000012345678"),
        ("only words", *[None] * 8),
        (None,) * 9,
    ]
    assert query(database, "SELECT system, format FROM event_type") == [("unknown", None)]
    assert query(database, "SELECT * FROM stats") == []
    assert query(load(lines("e: n=1", "e: m=1", "e: n=3"), "--filter", "e: n < 2"), "SELECT n FROM e") == [(1,)]


def test_a_known_name_with_other_fields_derives_nothing(load):
    database = load(lines("sched_switch: prev_comm=a prev_pid=1", SWITCH.format("a", "S")), status=3)
    assert query(database, "SELECT system, table_name FROM event_type") == [
        ("unknown", "unknown_sched_switch"), ("sched", "sched_switch")
    ]
    assert stat(database, "text_events_unexpected") == 1


def test_a_constant_that_we_do_not_know_is_null(load):
    start = "hrtimer_start: hrtimer=00000000a1b2c3d4 function=f expires=2 softexpires=1 mode="
    assert query(load(lines(start + "REL|HARD", start + "ABS|NOVEL")), "SELECT mode FROM hrtimer_start") == [
        (9,), (None,)
    ]


@pytest.mark.parametrize("number, event, architecture, name", [
    (59, "sched_process_exec: filename=/a pid=10 old_pid=10", "x86_64", "execve"),
    (94, "sched_process_exit: comm=app pid=10 prio=120", "aarch64 or riscv64", "exit_group"),
    (252, "sched_process_exit: comm=app pid=10 prio=120", "i686", "exit_group"),
    (11, "sched_process_exec: filename=/a pid=10 old_pid=10", None, "syscall_11"),
])
def test_a_system_call_that_execs_or_exits_shows_the_architecture(load, number, event, architecture, name):
    database = load(lines(f"sys_enter: NR {number} (0, 0, 0, 0, 0, 0)", event))
    assert value(database, "SELECT value FROM meta WHERE key = 'architecture'") == architecture
    assert value(database, "SELECT name FROM span") == name


def test_a_log_that_dropped_part_of_a_dump_gets_a_warning(load):
    log = "[ 9.000000]  a-1 0d... 1us : e: n=1\n[ 9.000001] {}\n[ 9.000002]  a-1 0d... 9us : e: n=2\n"
    load(log.format("eth0: link up"), says="")
    load(log.format("** 52 printk messages dropped **"), status=3, says="line 2 is not understood")


def spans(database):
    return query(database, "SELECT kind, name, dur, value FROM span ORDER BY ts, depth")


def test_spans_of_every_kind(load):
    assert spans(load(SPECIMENS["spans"], says="")) == [
        ("lock", "mutex 0xa1b2c3d4", 10_000, -4),
        ("irqsoff", "_raw_spin_lock_irq", 20_000, None),
        ("irq", "Rescheduling interrupts", 30_000, None),
        ("nmi", "perf_event_nmi_handler", 40_000, 1),
        ("workqueue", "flush", 50_000, None),
        ("block", "8,16 read", 60_000, 4096),
        ("syscall", "openat", 70_000, -2),
    ]


def test_a_systrace_page(load):
    database = load(SPECIMENS["systrace"])
    assert spans(database) == [("marker", "draw: a=b", 250_000, None), ("marker", "old", 100_000, None)]
    assert query(database, "SELECT pid, tgid, comm FROM thread WHERE pid ORDER BY 1") == [
        (77, None, "com.example.long-name"), (2029, 549, "Binder:549_4")
    ]
    assert query(database, "SELECT buf FROM print WHERE buf LIKE 'E%'") == [("E",), ("E|77",)]


def test_function_graph_with_arguments_return_values_and_markers(load):
    database = load(SPECIMENS["graph"], says="")
    assert spans(database) == [
        ("function", "vfs_read", 1_200_125, -22),
        ("function", "rw_verify_area", 250, 0),
        ("function", "fill", 12_500, -11),
    ]
    assert value(database, "SELECT arguments FROM funcgraph_entry WHERE depth = 0") == "file=0xff, count=1"
    assert value(database, "SELECT buf FROM print") == "two\nlines"


def test_stacks_belong_to_their_event(load):
    database = load(SPECIMENS["stacks"], says="")
    frames = "SELECT addr FROM event_stack JOIN stack_frame ON stack_id = user_stack_id ORDER BY depth"
    assert query(database, frames) == [(0x7F8B002F42F0,), (0x401000,)]
    found = run_json("tdsql", database, "SELECT stack_text(kernel_stack_id) AS s FROM event_stack")
    assert found == [{"s": "outer;inner"}]


def test_instances_and_their_gaps(load):
    database = load(SPECIMENS["instances"])
    assert query(database, "SELECT name, common_comm FROM cpu_idle JOIN buffer USING (buffer_id) ORDER BY ts") == [
        ("", "app"), ("disk", "app"), ("disk", "a: b"), ("", "a: b")
    ]
    assert query(database, "SELECT buffer_id, cpu, kind, count FROM lost ORDER BY 1") == [
        (0, 0, "dropped", None), (1, 1, "overwritten", 7)
    ]


def each_line(change):
    return lambda text: b"".join(change(line) for line in text.splitlines(True))


def utf16(text):
    return text.decode(errors="surrogateescape").encode("utf-16", errors="replace")


@pytest.mark.parametrize("change", [
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: text.replace(b"\n", b"\r\r\n"),
    lambda text: text.replace(b"\n", b"\n\r"),
    lambda text: text.replace(b"\n", b"\r"),
    lambda text: text.replace(b"\n", b"\n\n"),
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: b"root@box:~# cat /sys/kernel/tracing/trace\n" + text,
    each_line(lambda line: b"<0>[   12.345678][  T123] " + line),
    each_line(lambda line: b"[Tue Mar  3 10:00:00 2026] " + line),
    each_line(lambda line: b"Mar  3 10:00:00 box kernel: [   12.345678] " + line),
    utf16,
], ids="crlf adb lfcr cr blank-lines bom prompt netconsole dmesg-T syslog utf-16".split())
def test_how_a_file_was_saved_changes_nothing(load, twin, change):
    clean = twin.decode(errors="ignore").encode()
    everything = "SELECT * FROM event_text ORDER BY eid"
    expected = query(load(clean), everything)
    assert query(load(change(clean), says=""), everything) == expected


def test_a_line_that_is_not_understood_is_kept_and_counted(load):
    first, second = lines("e: n=1", "e: n=2").splitlines(True)
    text = f"$ cat trace\n{first}what is this?\n{'x' * 200_000}\n{second}".encode() + b"\xff\n"
    database = load(text, status=3, says="3 lines are not understood, from line 3 on")
    assert query(database, "SELECT line, substr(text, 1, 20), length(text) FROM td_unread_line") == [
        (1, "$ cat trace", 11), (3, "what is this?", 13), (4, "x" * 20, 32768), (6, "\\xff", 4)
    ]
    assert stat(database, "text_lines_unread") == 4
    assert query(database, "SELECT n FROM e") == [(1,), (2,)]
    load(text, "--strict", status=1, says="from line 3 on")


def test_a_last_line_without_an_end_may_be_cut(load):
    assert value(load(lines("e: n=123")[:-2], status=3, says="line 1 has no end"), "SELECT n FROM e") == 12
    load("# entries-in-buffer/entries-written: 1/1   #P:4\n" + lines("e: n=123")[:-1], says="")


def test_a_header_shows_that_events_were_taken_out(load):
    text = "# entries-in-buffer/entries-written: 5/5   #P:4\n" + lines("e: n=1", "e: n=2")
    assert stat(load(text, status=3, says="header counts 5 events, but it has 2"), "text_events_missing") == 3
    load(latency_dat(6, text.encode()), status=3, says="header counts 5 events")


@pytest.mark.parametrize("text, message", [
    ("Dear reader,\nthis is no trace.\n", "not a trace.dat file, nor text"),
    ("# tracer: nop\n#\n# entries-in-buffer/entries-written: 0/0   #P:4\n", "no line of an event"),
    ("# tracer: function_graph\n 1) fdget_pos() {\n", "neither times nor durations"),
    (b"TRACE:\nx\x9c\x01\x02", "atrace -z"),
    (lines(*(f"e{n}: a=1" for n in range(8193))), "limit of 8192 kinds"),
    (lines(*(f"e: a{n}=1" for n in range(1025))), "limit of 1024 fields"),
    ("".join(f"i{n}: {'a':>16}-1 [000] 1.0: e:\n" for n in range(256)), "limit of 256 buffers"),
], ids="prose header timeless-graph atrace-z kinds fields buffers".split())
def test_refusals(load, text, message):
    assert not load(text, status=1, says=message).exists()


def test_a_line_with_too_many_fields_keeps_its_text(load):
    body = " ".join(f"f{n}={n}" for n in range(129))
    assert value(load(lines(f"e: {body}")), "SELECT text FROM e") == body


def latency_dat(version, text):
    """A latency tracer's trace.dat, with no more than the text."""
    start = b"\x17\x08\x44tracing%d\0\0\x08" % version + struct.pack("<I", 4096)
    if version == 6:
        page = b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
        headers = b"header_page\0" + struct.pack("<Q", len(page)) + page + b"header_event\0" + bytes(8)
        return start + headers + bytes(4 + 4 + 4 + 4 + 8) + struct.pack("<I", 1) + b"latency  \0" + text
    chunks = struct.pack("<I", 2)
    for half in (text[:len(text) // 2], text[len(text) // 2:]):
        chunks += struct.pack("<II", len(zstd_compress(half)), len(half)) + zstd_compress(half)
    start += b"zstd\x001.5\0"
    options_size = 16 + (6 + 15) + (6 + 8)
    options = struct.pack("<HIQ", 22, 15, len(start) + 8 + options_size) + b"\0local\0" + struct.pack("<HIQ", 0, 8, 0)
    return (start + struct.pack("<QHHIQ", len(start) + 8, 0, 0, 0, len(options)) + options
            + struct.pack("<HHIQ", 22, 1, 0, len(chunks)) + chunks)


@pytest.mark.parametrize("version", [6, 7])
def test_a_latency_tracers_trace_dat(load, version):
    text = "".join(f"  <idle>-0         0dNh5. {n:4}us : e: n={n}\n" for n in range(300)).encode()
    database = load(latency_dat(version, text), says="")
    assert query(database, "SELECT ts, n FROM e") == [(n * 1000, n) for n in range(300)]
    assert value(database, "SELECT value FROM meta WHERE key = 'source_format'") == f"trace.dat v{version}"
    cut = load(latency_dat(version, text)[:-15], status=3, says="salvaged")
    assert 150 <= value(cut, "SELECT count(*) FROM e") < 300


def test_cut_or_changed_text_loses_no_more_than_the_lines_touched(load, twin):
    events = "SELECT ts, cpu, pid, name FROM events"
    whole = set(query(load(twin), events))
    chance = random.Random(9)
    for _ in range(ROUNDS):
        at = chance.randrange(1000, len(twin))
        cut = set(query(load(twin[:at], status=(0, 3)), events))
        assert len(cut - whole) <= 1 and len(cut) >= twin[:at].count(b"] ") * 0.9 - 1
        changed = set(query(load(twin[:at] + bytes([chance.randrange(256)]) + twin[at + 1:], status=(0, 3)), events))
        assert len(whole - changed) <= 2 and len(changed - whole) <= 1
