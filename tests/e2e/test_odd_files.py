"""trace.dat files whose kernel or recorder differs from the usual, and CPUs that lack their start."""

from collections import Counter

import pytest

from support import tracedat
from support.story import Story
from support.tools import ROOT, query, recording, run, trace_cmd_report, value
from support.tracedat import Trace

US, MS = 10**3, 10**6


@pytest.fixture
def load(tmp_path):
    """Import a Trace, or a file of tests/data/binary by its name."""
    def database(source):
        path = ROOT / f"tests/data/binary/{source}.dat" if isinstance(source, str) else source.write(tmp_path / "t.dat")
        run("tdimport", path, "-o", tmp_path / "t.db")
        return tmp_path / "t.db"
    return database


@pytest.mark.parametrize("name, sql, expected", [
    ("frozen", "SELECT kind, dur, quality FROM sched_wait", [("wakeup", 20 * US, "exact")]),
    ("frozen", "SELECT reason, dur, quality FROM td_stop", [("frozen", 2999 * MS, "inferred")]),
    ("waking-as-r", "SELECT kind, t.pid FROM sched_wait JOIN thread t ON t.utid = waker_utid", [("wakeup", 50)]),
    ("deadline-yield", "SELECT count(*) FROM sched_wait WHERE pid = 200", [(0,)]),
    ("deadline-yield", "SELECT count(*) FROM thread_state WHERE state = 'Y' AND dur = 98000000", [(19,)]),
    ("nosleep", "SELECT self_dur, ts + dur, value FROM span", [(3 * MS, 1053 * MS, -22)]),
    ("compat", "SELECT name FROM span ORDER BY ts", [("read",), ("write",), ("poll",), ("futex",)]),
    ("lastboot", "SELECT name, comm FROM span JOIN thread USING (utid)", [("real_work", None)]),
    ("lastboot", "SELECT name FROM kernel_symbol JOIN workqueue_execute_start ON addr = function",
     [("real_work",)]),
    ("kvm-scaled", "SELECT ts - lag(ts) OVER (ORDER BY eid) FROM events", [(None,), *[(900 * MS,)] * 3]),
    ("s390-tod", "SELECT ts - lag(ts) OVER (ORDER BY eid) FROM events", [(None,), *[(MS,)] * 4]),
    ("zone-append", "SELECT dur, quality FROM span", [(50 * US, "exact")] * 4),
    ("block-bytes", "SELECT value FROM span", [(131072,)]),
])
def test_the_kernels_meaning_is_kept(load, name, sql, expected):
    assert query(load(name), sql) == expected


def test_a_commit_overrun_is_a_loss(load):
    assert "lost 500 events" in run("tdsql", load("commit-overrun"), "SELECT 1").stderr


def test_each_boot_has_its_own_addresses(load):
    trace = Trace()
    trace.kallsyms = ("ffffffff81200000 T _text\nffffffff81201000 T early\n"
                      "ffffffff81401000 T late\nffffffff81800000 T _etext\n")
    trace.option(tracedat.LAST_BOOT_INFO, "boot_mapped:ffffffff81400000\t[kernel]\n")
    trace.define("timer", "hrtimer_expire_entry", ["void * hrtimer", "void * function"])
    trace.define("workqueue", "workqueue_execute_start", ["void * work", "void * function"])
    trace.add(100, 0, "hrtimer_expire_entry", common_pid=7, function=0xffffffff81401000)
    trace.add(200, 0, "workqueue_execute_start", buffer="boot_mapped", common_pid=8, function=0xffffffff81401000)
    assert query(load(trace), "SELECT name FROM span ORDER BY ts") == [("late",), ("early",)]


@pytest.mark.parametrize("option", [tracedat.CPUCOUNT, 32])
def test_gpuvis_tells_the_processes(load, option):
    trace = Trace(version=6)
    trace.option(option, "1 1\n22 21\n")
    trace.add(100, 0, "sys_enter", common_pid=22)
    assert value(load(trace), "SELECT tgid FROM thread WHERE pid = 22") == 21


def test_appends_in_flight_to_two_zones_find_their_own(load):
    trace = Trace()
    for event in ("issue", "complete"):
        trace.define("block", f"block_rq_{event}", ["u32 dev", "u64 sector", "unsigned int nr_sector", "char rwbs[8]"])
    for ts, event, sector in [(10, "issue", 1000), (20, "issue", 5000), (30, "complete", 1040), (70, "complete", 5008)]:
        trace.add(ts, 0, f"block_rq_{event}", sector=sector, nr_sector=8, rwbs="N")
    assert query(load(trace), "SELECT ts, dur FROM span") == [(10, 20), (20, 50)]


@pytest.mark.parametrize("release, action_at, device_at", [("6.1.0", 28, 36), ("6.19.0", 32, 40)])
def test_the_blk_tracers_records_are_requests(load, release, action_at, device_at):
    trace = Trace(uname=f"Linux box {release} x86_64")
    trace.define("ftrace", "user_stack", ["unsigned int tgid"], event_id=12)
    trace.define("ftrace", "bputs", ["unsigned long ip"], event_id=14)
    write = 1 << 17
    for ts, action in [(100, 1), (110, 7), (360, 8)]:  # queued, issued, completed
        record = bytearray(64)
        for at, number, size in [(0, 13, 2), (16, 4096, 8), (24, 8192, 4), (action_at, action | write, 4),
                                 (device_at, 8 << 20 | 16, 4)]:
            record[at:at + size] = trace.number(number, size)
        trace.add_raw(ts, 0, record)
    assert query(load(trace), "SELECT name, ts, dur, value FROM span") == [("8,16 write", 110, 250, 8192)]


def staggered(starts, counts, kernel_counts=None):
    """Each CPU has its events evenly from its start until 10 s."""
    trace = Trace(cpus=len(starts))
    for cpu, (start, count) in enumerate(zip(starts, counts)):
        for index in range(count):
            trace.add(start + (10**10 - start) * index // count, cpu, "sys_exit", common_pid=7 + cpu)
        if kernel_counts:
            trace.cpu_stat(cpu, events=kernel_counts[cpu])
    return trace


@pytest.mark.parametrize("counts, kernel_counts", [([2000, 500], [2000, 9000]), ([2000, 2000], None),
                                                   ([2000, 2000], [3, 5])],
                         ids=["the kernel counted more", "equally full", "a snapshot"])
def test_a_cpu_that_lacks_its_start_is_a_loss(load, counts, kernel_counts):
    database = load(staggered([MS, 8000 * MS], counts, kernel_counts))
    assert query(database, "SELECT cpu, kind, start_ts, end_ts, count FROM lost") == [
        (1, "overwritten", None, 8000 * MS, None)]
    assert value(database, "SELECT value FROM meta WHERE key = 'complete_from_ts'") == 8000 * MS


@pytest.mark.parametrize("counts, kernel_counts", [([2000, 2000], [2000, 2000]), ([2000, 1200], None),
                                                   ([1200, 2000], None), ([2000, 3], [2000, 900])])
def test_a_cpu_that_was_merely_quiet_is_none(load, counts, kernel_counts):
    assert query(load(staggered([MS, 8000 * MS], counts, kernel_counts)), "SELECT * FROM lost") == []


@pytest.mark.parametrize("target, losses", [(1, [(1, 8000 * MS)]), (0, [])])
def test_wakeups_onto_a_silent_cpu_show_that_it_lacks_its_start(tmp_path, target, losses):
    story = Story(tmp_path)
    for ts in range(MS, 9000 * MS, 10 * MS):
        story.wake(ts, 0, 7, "sched_wakeup", target_cpu=target)
    for index in range(100):
        story.switch(8000 * MS + index * MS, 1, 0 if index % 2 else 8)
    assert story.rows("SELECT cpu, end_ts FROM lost") == losses


@pytest.mark.parametrize("target, losses", [(1, [(1, 8000 * MS)]), (0, [])])
def test_they_do_so_in_a_text_too(tmp_path, target, losses):
    lines = [(ts, f"a-7 [000] {ts / 1000:.6f}: sched_wakeup: comm=b pid=8 prio=120 target_cpu={target}\n")
             for ts in range(1, 9000, 10)]
    for ts in range(8000, 8100):
        prev, following = (8, 9) if ts % 2 else (9, 8)
        lines.append((ts, f"b-{prev} [001] {ts / 1000:.6f}: sched_switch: b:{prev} [120] S ==> b:{following} [120]\n"))
    (tmp_path / "t.txt").write_text("".join(line for _, line in sorted(lines)))
    run("tdimport", tmp_path / "t.txt", "-o", tmp_path / "t.db")
    assert query(tmp_path / "t.db", "SELECT cpu, end_ts FROM lost") == losses


@pytest.mark.parametrize("header, start_ms, warns", [
    ("", 8000, True), ("", 100, False), ("# entries-in-buffer/entries-written: 1100/1100   #P:2\n", 8000, False),
], ids=["nothing tells", "hardly late", "the kernel counted"])
def test_a_text_that_cannot_tell_why_a_cpu_begins_late_says_so(tmp_path, header, start_ms, warns):
    events = [(ts, 0) for ts in range(1, 10000, 10)] + [(start_ms + 10 * index, 1) for index in range(100)]
    (tmp_path / "t.txt").write_text(header + "".join(
        f"a-{7 + cpu} [00{cpu}] {ts / 1000:.6f}: tracing_mark_write: x\n" for ts, cpu in sorted(events)))
    stderr = run("tdimport", tmp_path / "t.txt", "-o", tmp_path / "t.db").stderr
    assert ("the events of CPU 1 begin late" in stderr) == warns
    assert query(tmp_path / "t.db", "SELECT * FROM lost") == []


def test_gpuvis_staggered_trace_has_no_invented_frames(imported):
    database = imported("gpuvis-amdgpu-staggered.dat.zst")
    assert query(database, "SELECT cpu FROM lost ORDER BY 1") == [(1,), (2,), (3,)]
    frame = 'print[buf =~ "NewFrame"]'
    assert "839 left out as cut" in run("tdlat", database, "--define", f"frame={frame}..{frame}", "frame").stdout


def test_a_host_and_its_guest_name_each_other(imported):
    host, guest = imported("kvm.dat"), imported("kvm-guest.dat")
    ids = "SELECT value FROM meta WHERE key = ?"
    assert value(guest, ids, "peer_trace_id") == value(host, ids, "trace_id")
    guest_id = value(guest, ids, "trace_id")
    assert query(host, "SELECT * FROM td_guest") == [("guest", guest_id, 0, 130), ("guest", guest_id, 1, 131)]


def test_exits_are_counted_by_reason_as_trace_cmd_prints_them(imported):
    printed = [line.split(" reason ")[1].split()[0] for line in trace_cmd_report(recording("kvm.dat")).splitlines()
               if " kvm_exit: " in line]
    assert dict(query(imported("kvm.dat"), "SELECT name, count(*) FROM span WHERE kind = 'vmexit' GROUP BY 1")) == \
        Counter(printed)


X86_EXIT = (["unsigned int exit_reason", "u32 isa"],
            '"reason %s", (REC->isa == 1) ? __print_symbolic(REC->exit_reason & 0xffff, { 12, "HLT" }) : '
            '__print_symbolic(REC->exit_reason, { 12, "read_cr12" }, { 0x78, "hlt" })')
ARM_EXIT = (["int ret", "unsigned int esr_ec"],
            '"%s: HSR_EC: 0x%04x (%s)", __print_symbolic(REC->ret, {0, "IRQ" }, {2, "TRAP" }), REC->esr_ec, '
            '__print_symbolic(REC->esr_ec, { (0x01), "WFx" }, { (0x24), "DABT_LOW" })')


@pytest.mark.parametrize("layout, entry, exits, names", [
    (X86_EXIT, {"vcpu_id": 3}, [{"exit_reason": 12, "isa": 1}, {"exit_reason": 12, "isa": 2}], ["HLT", "read_cr12"]),
    (ARM_EXIT, {}, [{"ret": 2, "esr_ec": 1}, {"ret": 0, "esr_ec": 1}], ["WFx", "IRQ"]),
], ids=["x86", "arm64"])
def test_exits_and_threads_of_a_guest_that_no_option_names(tmp_path, layout, entry, exits, names):
    story = Story(tmp_path)
    story.trace.define("kvm", "kvm_exit", *layout)
    story.trace.define("kvm", "kvm_entry", [f"unsigned int {name}" for name in entry])
    story.names[7] = "CPU 3/KVM"
    story.switch(50, 0, 7)
    for index, fields in enumerate(exits, 1):
        story.add(100 * index, 0, "kvm_exit", **fields)
        story.add(100 * index + 30, 0, "kvm_entry", **entry)
    assert story.rows("SELECT name, dur FROM span WHERE kind = 'vmexit'") == [(name, 30) for name in names]
    assert story.rows("SELECT * FROM td_guest") == [(None, None, 3, 7)]


@pytest.mark.parametrize("printed, name", [
    ("vcpu 0 reason EPT_VIOLATION rip 0xffffffff8107e914 info1 0x0000000000000001", "EPT_VIOLATION"),
    ("reason PF excp rip 0x8107e914 info 1 0", "PF excp"),
    ("TRAP: HSR_EC: 0x0001 (WFx), PC: 0xffff800008e2c0d8", "WFx"),
    ("IRQ: HSR_EC: 0x0000 (UNKNOWN), PC: 0xffff800008e2c0d8", "IRQ")])
def test_a_text_names_its_exits(tmp_path, printed, name):
    (tmp_path / "t.txt").write_text(f" qemu-12 [001] d..1. 5.000000: kvm_exit: {printed}\n"
                                    " qemu-12 [001] d..1. 5.000100: kvm_entry: vcpu 0, rip 0x8107e916\n")
    run("tdimport", tmp_path / "t.txt")
    assert query(tmp_path / "t.db", "SELECT name, dur FROM span") == [(name, 100 * US)]
