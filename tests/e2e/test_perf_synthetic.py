"""perf.data files in the layouts, and with the faults, that no recording of ours has."""

import os
import random
import re
import shutil

import pytest

from support import perfdata
from support.perfdata import CALLCHAIN, KERNEL, LAYOUTS, USER, USUAL, PerfData, busy_recording
from support.perfscript import events_of, parse, script, stacks_of
from support.programs import Process, output_of
from support.tools import query, run, run_json, value
from support.tracedat import Trace


@pytest.fixture(autouse=True)
def no_build_id_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path))


def imported(data, folder, *options, status=0):
    (folder / "t.db").unlink(missing_ok=True)
    run("tdimport", data.write(folder / "t.data"), "-o", folder / "t.db", *options, status=status)
    return folder / "t.db"


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_every_layout_gives_the_same_rows(tmp_path, layout):
    data = busy_recording(**layout)
    path = imported(data, tmp_path)
    times = [ts + 10 * cpu + 1 for ts in range(1000, 9000, 1000) for cpu in (0, 1)]
    assert query(path, "SELECT ts, cpu, pid, event, period, ip FROM td_sample ORDER BY eid") == [
        (ts, ts % 100 // 10, 7 + ts % 100 // 10, "cpu-clock", ts - 1, 0xffff + ts) for ts in times]
    assert query(path, "SELECT tgid, start_ts, end_ts, path FROM mapping ORDER BY 1, 2") == [
        (7, None, None, "/opt/parent"), (8, 500, 4500, "/opt/parent"), (8, 4600, None, "/opt/child")]
    assert query(path, "SELECT ts, n.comm FROM thread_name n JOIN thread USING (utid) WHERE pid = 8") == [
        (500, "parent"), (4500, "child")]
    assert dict(query(path, "SELECT key, value FROM meta")).items() >= {
        "host": "synthetic", "long_size": data.formats.long_size, "cpus": 2, "damage": None}.items()
    if data.identifier:
        assert query(path, "SELECT pid, count(*), min(dur), max(dur) FROM sched_wait GROUP BY pid") == [
            (7, 8, 30, 30), (8, 8, 31, 31)]


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
@pytest.mark.parametrize("layout", [each for each in LAYOUTS if not each.get("pipe")], ids=str)
def test_perf_reads_the_same_in_those_files(tmp_path, layout):
    path = imported(busy_recording(**layout), tmp_path)
    theirs = parse(script(tmp_path / "t.data", "--no-inline"))
    stacks = stacks_of(path)
    assert [(*event[:4], [file for _, file in stacks.get(event[-1], []) if file]) for event in events_of(path)] == [
        (each.ts, each.pid, each.cpu, each.event, [frame.object for frame in each.frames if frame.object[0] == "/"])
        for each in theirs]


def test_tracepoints_give_the_tables_of_trace_dat(tmp_path):
    data, twin = PerfData(cpus=2), Trace(cpus=2)
    for ts, cpu, name, fields in [
        (10, 0, "sched_switch", dict(common_pid=5, prev_comm="a", prev_pid=5, prev_state=2, next_comm="b", next_pid=6)),
        (20, 1, "irq_handler_entry", dict(common_flags=8, irq=3, name="disk")),
        (25, 1, "sched_waking", dict(common_flags=8, comm="a", pid=5, prio=120, target_cpu=1)),
        (30, 1, "irq_handler_exit", dict(common_flags=8, irq=3, ret=1)),
        (40, 1, "sched_switch", dict(next_comm="a", next_pid=5)),
        (50, 1, "sys_enter", dict(common_pid=5, id=1, args=[1, 2, 3, 4, 5, 6])),
        (60, 1, "sys_exit", dict(common_pid=5, id=1, ret=-2)),
    ]:
        data.trace(ts, cpu, name, **fields)
        twin.add(ts, cpu, name, **fields)
    path = imported(data, tmp_path)
    run("tdimport", twin.write(tmp_path / "twin.dat"))
    for table in "event_text", "sched_switch", "sched_slice", "thread_state", "sched_wait", "span":
        assert query(path, f"SELECT * FROM {table}") == query(tmp_path / "twin.db", f"SELECT * FROM {table}") != []


@pytest.mark.parametrize("count, compressed", [(3000, None), (3000, perfdata.COMPRESSED), (150000, None)])
def test_records_in_any_order_come_out_by_time(tmp_path, count, compressed):
    """The largest is as perf inject writes: all CPUs mixed, which takes the way through a scratch file."""
    data = PerfData(cpus=3, compressed=compressed)
    clock, times = data.counter("cpu-clock"), list(range(1, count + 1))
    if count < 10000:
        random.Random(1).shuffle(times)
    for ts in times:
        data.sample(clock, ts, ts % 3, 7, ip=ts)
    assert query(imported(data, tmp_path), "SELECT count(*), sum(eid = ts AND ip = ts AND cpu = ts % 3)"
                                           " FROM td_sample") == [(count, count)]


def test_long_runs_of_tracepoints_come_out_whole_and_by_time(tmp_path):
    """Most are taken by a short cut, which must stop at a step back, another CPU, a new thread or other records."""
    data, draw, expected = PerfData(cpus=3), random.Random(1), []
    clock, ts, cpu, pid = data.counter("cpu-clock"), 10**6, 0, 7
    for number in range(30000):
        ts += draw.choice([0, 1, 50]) if draw.random() > 0.001 else -draw.randrange(30000)
        cpu, pid = (cpu + (draw.random() < 0.001)) % 3, pid + (draw.random() < 0.01)
        if draw.random() < 0.01:
            data.sample(clock, ts, cpu, pid)
        data.trace(ts, cpu, "sys_exit", common_pid=pid, id=1, ret=number)
        expected.append((ts, number, cpu, pid))
    path = imported(data, tmp_path)
    assert query(path, "SELECT ts, ret, common_cpu, common_pid FROM sys_exit ORDER BY eid") == sorted(expected)
    assert query(path, "SELECT pid, tgid FROM thread WHERE pid ORDER BY pid") == [(n, n) for n in range(7, pid + 1)]


def test_a_sample_within_a_switch_moves_no_thread(tmp_path):
    data = PerfData()
    cycles = data.counter("cycles", kind=0)
    data.trace(10, 0, "sched_switch", common_pid=5, prev_comm="a", prev_pid=5, next_comm="b", next_pid=6)
    data.sample(cycles, 11, 0, 5)
    data.trace(90, 0, "sched_switch", common_pid=6, prev_comm="b", prev_pid=6, prev_state=1, next_comm="a", next_pid=5)
    assert query(imported(data, tmp_path), "SELECT pid, ts, dur, quality FROM sched_wait") == [(5, 10, 80, "exact")]


def switch(data, ts, prev, next_pid, **options):
    data.trace(ts, 0, "sched_switch", common_pid=prev, prev_comm="t", prev_pid=prev, next_comm="t", next_pid=next_pid,
               **options)


def test_a_tracepoint_that_was_opened_twice_counts_once(tmp_path):
    data = PerfData()
    first = data.tracepoint("sched_switch")
    second = data.counter(first.name, first.layout, first.kind, first.config)
    for ts, prev, next_pid in (10, 5, 6), (50, 6, 5), (70, 5, 6), (100, 6, 5):
        switch(data, ts, prev, next_pid, attr=second)
        switch(data, ts + 1, prev, next_pid, attr=first)
    assert query(imported(data, tmp_path), "SELECT ts, dur, quality FROM sched_wait WHERE pid = 5") == [
        (10, 40, "exact"), (70, 30, "exact")]


def test_a_sampled_tracepoint_gives_no_wait_across_what_it_skipped(tmp_path):
    data = PerfData()
    data.tracepoint("sched_switch", flags=[perfdata.FREQUENCY])
    for ts, prev, next_pid, period in (10, 5, 6, 1), (50, 6, 5, 1), (70, 5, 6, 1), (9000, 6, 5, 41):
        switch(data, ts, prev, next_pid, period=period)
    assert query(imported(data, tmp_path), "SELECT ts, quality FROM sched_wait WHERE pid = 5") == [
        (10, "exact"), (70, "cut")]


def test_unknown_records_and_features_are_skipped_and_counted(tmp_path):
    data = busy_recording()
    for at, kind in (9, 40), (30, 40000):
        data.records.insert(at, data.framed(kind, bytes(24)))
    data.features[200] = bytes(8)
    path = imported(data, tmp_path, "--strict")
    assert dict(query(path, "SELECT name, value FROM stats")) == {"perf_unknown_records": 2, "perf_unknown_features": 1}
    assert value(path, "SELECT count(*) FROM events") == 64


def test_damage_is_a_gap_and_what_follows_is_read(tmp_path):
    data = busy_recording()
    data.records[50] = bytes(len(data.records[50]))
    path = imported(data, tmp_path, status=3)
    assert value(path, "SELECT count(*) FROM events") == 63
    assert query(path, "SELECT kind, start_ts, end_ts FROM lost WHERE cpu = 0") == [("damaged", 3230, 4100)]
    imported(data, tmp_path, "--strict", status=1)


def test_a_loss_lies_between_its_neighbours_whatever_its_time(tmp_path):
    data = PerfData()
    clock = data.counter("cpu-clock")
    data.sample(clock, 10, 0, 7)
    data.lost(55, 0, 9)
    data.sample(clock, 50, 0, 7)
    assert query(imported(data, tmp_path), "SELECT kind, start_ts, end_ts, count FROM lost") == [("dropped", 10, 50, 9)]


def test_other_sources_of_stacks(tmp_path):
    data = PerfData()
    plain = data.counter("cpu-clock", USUAL | CALLCHAIN)
    calls = data.counter("cycles", USUAL | CALLCHAIN | perfdata.BRANCHES, kind=0, branch_type=1 << 11)
    data.sample(plain, 1, 0, 7, chain=[KERNEL, 1, perfdata.DEFERRED, 77])
    data.note(perfdata.DEFERRED_CHAIN, data.words(77, 2, 2, 3), 2, 0, 7)
    data.sample(calls, 3, 0, 7, chain=[USER, 4], branches=[(5, 100), (6, 200)])
    data.sample(plain, 4, 0, 7, ip=8, chain=[perfdata.GUEST_KERNEL, 8], misc=perfdata.IN_GUEST)
    path = imported(data, tmp_path)
    assert {eid: [addr for addr, _ in stack] for eid, stack in stacks_of(path).items()} == {1: [1, 2, 3], 2: [4, 5, 6]}
    assert value(path, "SELECT ip FROM td_sample WHERE ts = 4") is None


def test_a_mapping_ends_where_another_covers_it(tmp_path):
    data = PerfData()
    data.sample(data.counter("cpu-clock"), 5, 0, 7)
    data.mmap(10, 7, 0x1000, 0x9000, 0, "/a")
    data.mmap(20, 7, 0x3000, 0x4000, 0x5000, "/b")
    assert query(imported(data, tmp_path), "SELECT path, start_ts, end_ts, start_addr, end_addr, file_offset"
                                           " FROM mapping ORDER BY 2, 4") == [
        ("/a", 10, 20, 0x1000, 0x9000, 0), ("/a", 20, None, 0x1000, 0x3000, 0),
        ("/b", 20, None, 0x3000, 0x4000, 0x5000), ("/a", 20, None, 0x4000, 0x9000, 0x3000)]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("ts, status, words", [(2**64 - 2**32, 0, "--off-cpu"), (2**62, 3, "impossible times")])
def test_a_time_that_is_none_does_not_stretch_the_trace(tmp_path, layout, ts, status, words):
    data = PerfData(**layout)
    clock = data.counter("cpu-clock")
    for each in 1000, 2000, ts, 3000:
        data.sample(clock, each, 0, 7)
    assert words in run("tdimport", data.write(tmp_path / "t.data"), "-o", tmp_path / "t.db", status=status).stderr
    assert query(tmp_path / "t.db", "SELECT ts FROM td_sample ORDER BY eid") == [(1000,), (2000,), (3000,)]


JIT_MAP = """1000 100 JS:*fib [eval]:1:13
0x0000000000001100 0x0000000000000100 void Mill.grind(java.lang.String)
1400 100 first tenant
not a line
1200 100 listed twice
1480 100 second tenant
1200 100 listed twice
1600 100 still being writ"""


@pytest.mark.parametrize("memory", ["//anon", "/memfd:doublemapper (deleted)"])
def test_a_jit_compiler_names_its_code(tmp_path, memory):
    data = PerfData()
    data.sample(data.counter("cpu-clock"), 5, 0, 7, ip=0x10ff)
    data.mmap(1, 7, 0x1000, 0x9000, 0, memory)
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp/perf-7.map").write_text(JIT_MAP)
    path = imported(data, tmp_path)
    rows = run_json("tdsym", path, "--sysroot", tmp_path, "--pid", 7, *"10ff 1100 1200 1300 1490 1600".split())
    assert [row["function"] for row in rows] == [
        "JS:*fib [eval]:1:13", "void Mill.grind(java.lang.String)", "listed twice", None, None, None]
    run("tdsym", path, "--sysroot", tmp_path, "--store")
    assert run_json("tdsym", path, "--top", "samples")[0]["function"] == "JS:*fib [eval]:1:13"


@pytest.mark.parametrize("spoil, words", [
    (lambda data: data.features.update({7: data.pack("II", 10000, 10000)}), "limit of 8192"),
    (lambda data: [data.counter("x") for _ in range(16384)], "limit of 16384"),
    (lambda data: data.attrs.clear(), "list of events"),
])
def test_files_that_are_refused(tmp_path, spoil, words):
    data = busy_recording()
    spoil(data)
    assert words in run("tdimport", data.write(tmp_path / "t.data"), status=1).stderr


def build_id(path):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", path))[1]


def profile_of(process, with_ids):
    """A sample in the program and one in its library."""
    data = PerfData(host=os.uname().nodename, architecture=os.uname().machine)
    clock = data.counter("cpu-clock")
    for extent, _, offset, _, _, path in (line.split() for line in process.maps.splitlines() if "r-xp" in line
                                          and len(line.split()) == 6 and "[" not in line):
        start, end = (int(word, 16) for word in extent.split("-"))
        data.mmap(0, 7, start, end, int(offset, 16), path, build_id(path) if with_ids == "mmap" else None)
        if with_ids == "header":
            data.build_ids[path] = build_id(path)
    for ts, path, name in (1, process.program, "private_work"), (2, process.library, "hidden"):
        data.sample(clock, ts, 0, 7, ip=process.address(path, name))
    return data


def top_functions(path, **options):
    done = run("tdsym", path, "--top", "samples", "--format", "csv", **options)
    return {line.split(",")[-1] for line in done.stdout.splitlines()[1:]}, done.stderr


@pytest.mark.parametrize("with_ids", [None, "header", "mmap"])
@pytest.mark.parametrize("flags", [[], ["-fuse-ld=lld", "-Wl,-z,max-page-size=65536"]])
def test_a_replaced_library_gives_no_name_unless_the_cache_has_the_old_one(tmp_path, with_ids, flags):
    process = Process(tmp_path, flags=flags)
    path = profile_of(process, with_ids).write(tmp_path / "t.data")
    assert top_functions(path) == ({"private_work", "hidden"}, "")

    identity = build_id(process.library)
    cached = tmp_path / ".debug/.build-id" / identity[:2] / identity[2:]
    cached.mkdir(parents=True)
    shutil.copy(process.library, cached / "elf")
    (tmp_path / "part.c").write_text((tmp_path / "part.c").read_text().replace("hidden", "other"))
    output_of("gcc", "-O1", "-g", "-fPIC", "-shared", *flags, "part.c", "-o", process.library, cwd=tmp_path)
    names, told = top_functions(path)
    assert names == {"private_work", ""} and "libpart.so: not the file that was traced" in told
    if with_ids:
        assert top_functions(path, env={"HOME": str(tmp_path)}) == ({"private_work", "hidden"}, "")


def test_kallsyms_is_found_by_build_id_and_moved_to_this_boot(tmp_path):
    data, text = PerfData(), 0xffffffff85000000
    clock = data.counter("cpu-clock")
    data.mmap(0, -1, text, text + 0x100000, text, "[kernel.kallsyms]_text", misc=perfdata.IN_KERNEL)
    data.build_ids["[kernel.kallsyms]"] = "ab" * 20
    data.sample(clock, 1, 0, 7, ip=text + 0x210, misc=perfdata.IN_KERNEL)
    cached = tmp_path / "cache/.build-id/ab" / ("ab" * 19)
    cached.mkdir(parents=True)
    (cached / "kallsyms").write_text("".join(f"{0xffffffff81000000 + 0x100 * i:x} T {name}\n" for i, name in
                                             enumerate(["_text", "first", "second", "third", "_etext"])))
    path = data.write(tmp_path / "t.data")
    assert top_functions(path, env={"PERF_BUILDID_DIR": str(tmp_path / "cache")}) == ({"second"}, "")


def test_stored_names_are_not_shared_by_two_files_at_one_address(tmp_path):
    process = Process(tmp_path)
    data = profile_of(process, "mmap")
    address = process.address(process.library, "hidden")
    data.mmap(5, 7, address & ~0xfff, (address | 0xfff) + 1, 0, "/opt/gone.so")
    data.sample(data.attrs[0], 6, 0, 7, ip=address)
    path = imported(data, tmp_path)
    run("tdsym", path, "--store")
    process.program.unlink()
    assert [row["name"] for row in run_json("tdsql", path, "SELECT usym(pid, ip, ts) AS name FROM td_sample")] == [
        "private_work", "hidden", None]


def test_tdwhy_says_what_the_culprit_was_running(tmp_path):
    process = Process(tmp_path)
    data = profile_of(process, "mmap")
    faults = data.counter("page-faults", config=2)
    switch(data, 1000, 5, 7)
    for ts in range(2000, 9000, 1000):
        name = "private_work" if ts > 3000 else "main"
        data.sample(data.attrs[0], ts, 0, 7, ip=process.address(process.program, name))
        data.sample(faults, ts + 1, 0, 7, ip=process.address(process.program, "main"))
    switch(data, 10**7, 7, 5)
    assert "in private_work (5 of 7)" in run("tdwhy", data.write(tmp_path / "t.data"), "--pid", 5).stdout
