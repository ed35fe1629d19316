"""What trace.dat files can hold, on synthetic files. --verify has libtracecmd confirm them where it can."""

import pytest

from support import tracedat
from support.showcase import LAYOUTS, TEXT, showcase
from support.tools import query, recording, run, value
from support.tracedat import Trace


@pytest.fixture
def load(tmp_path):
    def database(trace, *options, status=0):
        run("tdimport", trace.write(tmp_path / "t.dat"), *options, status=status)
        return tmp_path / "t.db"

    return database


def times(database):
    return [ts for ts, in query(database, "SELECT ts FROM events ORDER BY eid")]


def ticking(stamps, **layout):
    trace = Trace(**layout)
    for ts in stamps:
        trace.add(ts, 0, "softirq_entry", vec=1)
    return trace


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: "-".join(map(str, layout.values())))
def test_one_of_everything_in_every_layout(layout, load):
    confirmable = layout.get("compression") != "zlib"
    db = load(showcase(**layout), *["--verify"] * confirmable)
    assert query(db, "SELECT tiny, small, plain, huge, pointer, [full], stale, mac, pair_0, pair_1, many,"
                     " path, near, payload, deltas, cpus, key, common_comm FROM kinds") == [
        (-1, 65535, -2, -1, TEXT, "full", "a", b"\1\2\0\4\5\6", -3, 4, f"[{','.join(map(str, range(17)))}]",
         "/tmp/\\xff", "close", b"\0\1", "[-1,2147483647]", "[0,2,70]", b"abcd", "two words")]
    assert value(db, "SELECT message FROM bprint") == "n=-4 in schedule"
    assert query(db, "SELECT message, common_comm FROM bputs") == [('just "text"', "after")]
    frames = "SELECT addr FROM stack_frame JOIN {} USING (stack_id) ORDER BY depth"
    assert query(db, frames.format("kernel_stack")) == [(TEXT + depth,) for depth in range(10)]
    assert query(db, frames.format("user_stack")) == [(0x400010,), (0x400020,)]
    assert query(db, "SELECT common_pid, substr(data, 9) FROM unknown_999") == [(8, b"what")]
    assert query(db, "SELECT cpu, kind, start_ts, end_ts, count FROM lost") == [(0, "dropped", 1000, 2000, 5)]
    assert query(db, "SELECT ts, name FROM sched_switch JOIN buffer USING (buffer_id)") == [
        (step << 28, "other") for step in range(12)]
    assert (7, 0x7f0000, "/lib/libc.so") in query(db, "SELECT tgid, start_addr, path FROM mapping")


def test_a_32_bit_recorder_on_a_64_bit_kernel(load):
    trace = showcase()
    trace.recorder_long_size = 4
    db = load(trace, "--verify")
    assert value(db, "SELECT value FROM meta WHERE key = 'long_size'") == 8
    assert value(db, "SELECT count FROM lost") == 5


def test_pages_that_straddle_chunks(load):
    trace = Trace(compression="zstd")
    trace.page_sizes["large"] = 16384
    for ts in range(1, 9000):
        trace.add(ts, 0, "softirq_entry", buffer="large", vec=ts)
    assert query(load(trace), "SELECT count(*), sum(ts = vec) FROM softirq_entry") == [(8999, 8999)]


def test_ties_go_by_buffer_then_cpu_with_hundreds_of_cpus(load):
    trace, expected = Trace(cpus=300, compression="zstd"), []
    for buffer, name in enumerate(["", "second"]):
        for cpu in range(300):
            for ts in sorted([cpu * 7 % 11, 5, 20 - cpu % 3]):
                trace.add(ts + 1, cpu, "softirq_entry", buffer=name)
                expected.append((ts + 1, buffer, cpu))
    assert query(load(trace), "SELECT ts, buffer_id, cpu FROM events ORDER BY eid") == sorted(expected)


def test_a_stream_beyond_4_gib(tmp_path):
    trace = ticking([5, 6], version=6)
    data, (offset, size), far = trace.to_bytes(), trace.places["", 0], 5 << 30
    with open(tmp_path / "t.dat", "wb") as sparse:
        sparse.write(data[:offset].replace(trace.number(offset, 8) + trace.number(size, 8),
                                           trace.number(far, 8) + trace.number(size, 8)))
        sparse.seek(far)
        sparse.write(data[offset:])
    run("tdimport", tmp_path / "t.dat")
    assert times(tmp_path / "t.db") == [5, 6]


def test_unknown_options_are_skipped_and_counted(load):
    trace = ticking([1, 2], version=6)
    trace.option(4000, b"\1\2\3")
    db = load(trace)
    assert times(db) == [1, 2]
    assert value(db, "SELECT value FROM stats WHERE name = 'unknown_options'") == 1


def test_formats_that_libtraceevent_cannot_take(load):
    trace = Trace()
    trace.define("odd", "garbage", ["int a"], print_format='"%d" ((( sizeof(int) / 0 \x01, REC->')
    trace.define("odd", "with-dash.dot", ["int a", ("u16 grid[2][2]", 8), "int b"])
    trace.define("odd", "longer", ["int a"], common=[*tracedat.COMMON, "int common_lock_depth"])
    trace.add(1, 0, "garbage", a=-1)
    trace.add(2, 0, "with-dash.dot", a=2, grid=b"12345678", b=3)
    trace.add(3, 0, "longer", common_lock_depth=-1, a=4)
    db = load(trace)
    assert value(db, "SELECT a FROM garbage") == -1
    table = value(db, "SELECT table_name FROM event_type WHERE name = 'with-dash.dot'")
    assert query(db, f'SELECT a, grid, b FROM "{table}"') == [(2, b"12345678", 3)]
    assert query(db, "SELECT common_lock_depth, a FROM longer") == [(-1, 4)]


def test_attributes_in_a_declaration(load):
    trace = Trace()
    trace.define("demo", "tagged", ['const char __attribute__((btf_type_tag("user"))) * buf'])
    trace.add(1, 0, "tagged", buf=0x1000)
    assert value(load(trace), "SELECT buf FROM tagged") == 0x1000


def test_old_formats_without_brackets(load):
    trace = Trace()
    trace.define("ftrace", "print", ["unsigned long ip", ("char buf", 0)])
    trace.add(1, 0, "print", buf="hello\n")
    assert value(load(trace, "--verify"), "SELECT buf FROM print") == "hello"


def test_syscall_arguments_are_narrowed(load):
    trace = Trace()
    names = ["int dfd", "unsigned int flags", "umode_t mode", "loff_t at", "size_t size", "int * out"]
    trace.define("syscalls", "sys_enter_demo", ["long pad", *[(name, 8) for name in names]])
    trace.add(1, 0, "sys_enter_demo", dfd=2**32 - 100, flags=-1, mode=0x101ff, at=-5, size=2**40, out=2**40)
    assert query(load(trace, "--verify"), "SELECT dfd, flags, mode, at, size, out FROM sys_enter_demo") == [
        (-100, 2**32 - 1, 0x1ff, -5, 2**40, 2**40)]


def test_chars_that_the_kernel_prints_as_bytes_keep_them_all(load):
    trace = Trace()
    trace.define("demo", "link", ["char name[4]", "char mac[6]", "char mac_name[4]", "char raw[3]",
                                  "__data_loc char[] dump"],
                 '"100%% \\"%s\\", %*ph %s %pM %.*s %s", REC->name, 3, REC->raw, f(1, ",") ? "a" : "b", '
                 'REC->mac, 4, REC->mac_name, __print_hex_str(__get_dynamic_array(dump), 2)')
    trace.add(1, 0, "link", name="a", mac=b"\0\1\2\3\4\5", mac_name="b", raw=b"\7\0\7", dump=b"\0\x08")
    assert query(load(trace, "--verify"), "SELECT name, mac, mac_name, raw, dump FROM link") == [
        ("a", b"\0\1\2\3\4\5", "b", b"\7\0\7", b"\0\x08")]


@pytest.mark.parametrize("release, shorts", [("6.13.2", b"\xfe\0\7\0"),
                                             ("6.14.0-rc1", b"\xfe\xff\xff\xff\7\0\1\0")])
def test_messages_are_unpacked_as_that_kernel_packs_them(release, shorts, load):
    trace = Trace(uname=f"Linux host {release} x86_64")
    trace.printk[TEXT] = "%hhd %hu [%*pbl] %d"
    trace.add(1, 0, "bprint", fmt=TEXT, buf=shorts + b"\4\0\0\0" + bytes(4) + b"\x09\0\0\0")
    assert value(load(trace), "SELECT message FROM bprint") == "-2 7 [] 9"


def test_losses_that_no_page_marks_are_told_of(tmp_path):
    trace = ticking([1, 2], cpus=2)
    trace.cpu_stat(0, dropped=500)
    trace.cpu_stat(1, overrun=70)
    assert "570 lost at unknown times" in run("tdimport", trace.write(tmp_path / "t.dat")).stdout
    assert "lost 570 events" in run("tdsql", tmp_path / "t.db", "SELECT 1").stderr


def test_unknown_ids_and_an_earlier_boot_are_warned_of(tmp_path):
    trace = ticking([1])
    trace.add_raw(2, 0, trace.number(999, 8))
    trace.option(tracedat.LAST_BOOT_INFO, "boot_mapped:ffffffff81000000\t[kernel]\n")
    warnings = run("tdimport", trace.write(tmp_path / "t.dat")).stderr
    assert "no format for 1 of its events" in warnings and "boot_mapped is from an earlier boot" in warnings


def test_more_tables_and_columns_than_one_sql_expression_takes(load):
    trace = Trace(page_size=65536)
    for index in range(520):
        trace.add(1, 0, trace.define("demo", f"e{index}", ["int n"]), n=index)
    trace.add(2, 0, trace.define("demo", "wide", [f"u16 f{index}[16]" for index in range(1020)]), f1019=[5])
    texts = query(load(trace), "SELECT fields FROM event_text ORDER BY eid")
    assert texts[:-1] == [(f"n={index}",) for index in range(520)]
    assert texts[-1][0].endswith(" f1019=[5" + ",0" * 15 + "]")


def test_fields_outside_their_record_are_null(load):
    trace = Trace()
    event = trace.define("demo", "short", ["__data_loc char[] text", "u64 missing"])
    trace.add_raw(1, 0, trace.number(event.id, 8) + trace.number(50 << 16 | 8, 4))
    assert query(load(trace, "--verify"), "SELECT text, missing FROM short") == [(None, None)]


def test_saved_names_with_blanks_newlines_or_nothing(load):
    trace = Trace()
    trace.names = {1: " a b ", 2: "", 3: "two\nlines", 4: "last"}
    for pid in (1, 3, 4):
        trace.add(pid, 0, "softirq_entry", common_pid=pid)
    assert query(load(trace), "SELECT comm FROM events") == [(" a b ",), ("two\nlines",), ("last",)]


def test_loss_marks_on_unusual_pages(load):
    trace = ticking([100])
    event = trace.event_entry(1, trace.number(trace.event("softirq_entry").id, 12))
    extend = trace.time_entry(tracedat.TIME_EXTEND, 50)
    trace.add_page(0, trace.page(200, extend + event, tracedat.Gap(2**33)))
    trace.add_page(0, trace.page(300, b"", tracedat.Gap(3)))
    trace.add_page(0, trace.page(400, event, tracedat.Gap(4)))
    trace.add_page(0, trace.page(500, event, tracedat.Gap(None)))
    expected = [(100, 251, 2**33), (251, 401, 7), (401, 501, None)]
    for options in ([], ["--filter", "softirq_entry: vec == 1"]):
        assert query(load(trace, *options), "SELECT start_ts, end_ts, count FROM lost") == expected


@pytest.mark.parametrize("big_endian", [False, True])
def test_absolute_stamps_keep_the_top_bits_and_padding_is_skipped(big_endian, load):
    trace = Trace(clock="tai", big_endian=big_endian)
    event = trace.event_entry(1, trace.number(trace.event("softirq_entry").id, 2) + bytes(10))
    edge = 3 << 59
    discarded = trace.entry(tracedat.PADDING, 7, trace.number(12, 4) + bytes(8))
    entries = (trace.time_entry(tracedat.TIME_STAMP, (edge - 50) % 2**59) + event + discarded + event
               + trace.time_entry(tracedat.TIME_STAMP, 20) + event
               + trace.entry(tracedat.PADDING, 0, b"junk"))
    trace.add_page(0, trace.page(edge - 100, entries))
    assert times(load(trace)) == [edge - 49, edge - 41, edge + 21]


def test_cycles_then_date_and_offset(load):
    stamps = [10, 2**50 + 12345]
    trace = ticking(stamps, clock="x86-tsc")
    trace.option(tracedat.TSC2NSEC, trace.number(878_123_456, 4) + trace.number(31, 4) + trace.number(99, 8))
    trace.option(tracedat.DATE, "0x10")
    trace.option(tracedat.OFFSET, "-7")
    db = load(trace, "--verify")
    assert times(db) == [(ts * 878_123_456 >> 31) + 16000 - 7 for ts in stamps]
    assert value(db, "SELECT ts_unit FROM buffer") == "ns"


@pytest.mark.parametrize("interpolate, expected", [
    (0, [1500, 2500, 4700, 6200]), (1, [1401, 2600, 5150, 7100])])
def test_a_guests_time_shift(interpolate, expected, load):
    trace = ticking([500, 1500, 3500, 5000])
    samples = [1000, 2000, 4000], [1000, 1200, 1800], [2, 2, 2], [1, 1, 1]
    head = bytes(8) + b"".join(trace.number(n, 4) for n in (interpolate, 1, 3))
    trace.option(tracedat.TIME_SHIFT, head + b"".join(trace.number(n, 8) for row in samples for n in row))
    assert times(load(trace, "--verify")) == expected


def test_ticks_stay_unless_a_rate_is_given(load):
    trace = ticking([2_500_000_000, 2**55], clock="x86-tsc")
    assert value(load(trace), "SELECT ts_unit FROM buffer") == "ticks"
    assert times(load(trace, "--clock-hz", "2.5GHz")) == [10**9, 2**55 * 2 // 5]


@pytest.mark.parametrize("system, name, long_size, machine", [
    ("irq_vectors", "reschedule_entry", 4, "i686"), ("ipi", "ipi_raise", 8, "aarch64"),
    ("demo", "x", 8, None)])
def test_the_architecture_is_guessed_without_a_uname(system, name, long_size, machine, load):
    trace = ticking([1], uname=None, long_size=long_size)
    trace.define(system, name, [])
    assert value(load(trace), "SELECT value FROM meta WHERE key = 'architecture'") == machine


def test_the_example_program_reads_a_recording():
    lines = run("../samples/read_trace", recording("arch-s390x.dat")).stdout.splitlines()
    assert lines[0] == "4 CPUs, 64-bit, big-endian"
    assert len(lines) == 1 + 9558
    assert any("sched_switch: #1 from" in line for line in lines)
