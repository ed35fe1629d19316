"""A process's addresses, against a recording's truth file and against addr2line."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.programs import Process, addr2line, frames_of, functions_of, output_of, record_maps
from support.tools import ROOT, query, recording, run, run_json
from support.tracedat import Trace

SYSROOT = ROOT / "samples/traces/stacks-sysroot"
APP, LIBRARY = "opt/demo/app-pie", "opt/demo/libwork.so"
IN_INNER, IN_LIB_NAP = "0x5607edbeb26a", "0x7f46bddd4131"
CLONE_THREAD = 0x10000


def truth(kind):
    lines = recording("stacks.truth.txt").read_text().splitlines()
    return [line.removeprefix(kind + " ") for line in lines if line.startswith(kind + " ")]


def expected_frames(text):
    return [(name, file, int(line)) for name, file, line in re.findall(r"(\w+) at (\S+):(\d+)", text)]


def short_frames(row):
    return [(name, Path(file).name, line) for name, file, line in frames_of(row)]


def warnings_of(done):
    return [line for line in done.stderr.splitlines() if "warning" in line]


def ask(database, *args, **options):
    done = run("tdsym", database, *args, "--format", "csv", **options)
    header, *rows = (line.split(",") for line in done.stdout.splitlines())
    return [dict(zip(header, row)) for row in rows], warnings_of(done)


def trace_of(process, folder, host=os.uname().nodename):
    trace = Trace(uname=f"Linux {host} 6.1.0 {os.uname().machine}")
    trace.add(1000, 0, "print", common_pid=7, buf="hello")
    record_maps(trace, 7, process.maps)
    return trace.write(folder / "process.dat")


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    return Process(tmp_path_factory.mktemp("process"))


@pytest.fixture
def sysroot(tmp_path):
    return shutil.copytree(SYSROOT, tmp_path / "root", copy_function=shutil.copyfile)


def test_every_address_of_the_truth_file(imported):
    facts = [line.split(" | ") for line in truth("address")]
    arguments = [imported("stacks.dat"), "--pid", 176, "--sysroot", SYSROOT,
                 *(f[0].split()[1] for f in facts)]
    starts = [int(line.split("-")[0], 16) for line in truth("map")]
    rows, calls = run_json("tdsym", *arguments), run_json("tdsym", *arguments, "--return")
    assert len(rows) == len(calls) == len(facts) == 12
    for (place, at, call), row, called in zip(facts, rows, calls):
        assert [row["addr"], row["object"], row["elf_addr"]] == place.split()[1:]
        addr = int(row["addr"], 16)
        assert int(row["map_offset"], 16) == addr - max(start for start in starts if start <= addr)
        assert short_frames(row) == expected_frames(at)
        assert short_frames(called) == expected_frames(call)


@pytest.mark.parametrize("compiler, flags, program_flags", [
    ("gcc", [], ["-fPIE", "-pie"]),
    ("gcc", ["-gdwarf-4", "-gz"], ["-fno-PIE", "-no-pie"]),
    ("gcc", ["-Wl,-z,noseparate-code,-z,max-page-size=0x200000"], ["-fPIE", "-pie"]),
    ("gcc", ["-fuse-ld=lld"], ["-fno-PIE", "-no-pie"]),
    ("clang", ["-fuse-ld=lld", "-gdwarf-4"], ["-fPIE", "-pie"]),
    ("clang", ["-fuse-ld=lld", "-gdwarf-4", "-Wl,-z,max-page-size=65536"], ["-fPIE", "-pie"]),
])
def test_every_byte_agrees_with_addr2line(tmp_path, compiler, flags, program_flags):
    built = Process(tmp_path, compiler, flags, program_flags)
    trace = trace_of(built, tmp_path)
    code_only = "".join(line for line in built.maps.splitlines(True) if "r-xp" in line)
    (tmp_path / "maps").write_text(built.maps)
    (tmp_path / "code").write_text(code_only)
    for path, names in (built.program, ["main", "private_work"]), (built.library, ["hidden", "in_library"]):
        addresses = built.addresses(path, *names)
        expected = addr2line(path, addresses)
        assert path == built.library or max(map(len, expected)) == 3
        words = "".join(f"{built.bias[path] + addr:x}\n" for addr in addresses)
        for maps in [], ["--maps", f"7={tmp_path}/maps"], ["--maps", f"7={tmp_path}/code"]:
            rows = run_json("tdsym", trace, "--pid", 7, *maps, input=words)
            assert [(row["object"], row["elf_addr"]) for row in rows] == [(str(path), hex(a))
                                                                          for a in addresses]
            assert [frames_of(row) for row in rows] == expected


def names_in_library(tmp_path):
    """What tdsym calls the functions of a.so."""
    load = "import ctypes; ctypes.CDLL('./a.so'); print(open('/proc/self/maps').read())"
    maps = output_of(sys.executable, "-S", "-c", load, cwd=tmp_path, env={})
    (tmp_path / "maps").write_text(maps)
    base = int(re.search(r"(\w+)-.*/a\.so", maps)[1], 16)
    words = [hex(base + addr) for addr, _ in functions_of(tmp_path / "a.so").values()]
    rows = run_json("tdsym", Trace(uname=None).write(tmp_path / "t.dat"), "--pid=7",
                    f"--maps=7={tmp_path}/maps", *words)
    return {row["function"] for row in rows}


def test_cxx_names_are_demangled(tmp_path):
    (tmp_path / "a.cc").write_text(
        "namespace shop { template <class T> struct Cart { T n; T total(T k) const { return n * k; } };\n"
        "static int twice(int k) { return 2 * k; } }\n"
        "int use(int k) { return shop::Cart<long>{ 2 }.total(k) + shop::twice(k); }\n")
    output_of("g++", "-g", "-shared", "-fPIC", "-nostdlib", "a.cc", "-o", "a.so", cwd=tmp_path)
    assert names_in_library(tmp_path) == {"shop::Cart<long>::total(long) const", "shop::twice(int)", "use(int)"}


RUST_NAMES = {  # as perf prints them
    "_ZN1r4work17h9b6a2657f8d7e8cbE": "r::work",
    "_ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserve_rehash17h477217d1bccf7f1cE.llvm.578":
        "hashbrown::raw::RawTable<T,A>::reserve_rehash",
    "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE": "<&T as core::fmt::Debug>::fmt",
    "_ZN99short17h0123456789abcdefE": "_ZN99short17h0123456789abcdefE",
}


def test_rust_names_are_demangled(tmp_path):
    (tmp_path / "a.c").write_text("".join(f'int f{n}(void) __asm__("{name}"); int f{n}(void) {{ return {n}; }}\n'
                                          for n, name in enumerate(RUST_NAMES)))
    output_of("cc", "-shared", "-fPIC", "-nostdlib", "a.c", "-o", "a.so", cwd=tmp_path)
    assert names_in_library(tmp_path) == set(RUST_NAMES.values())


def stripped_copy(process, tmp_path):
    """The library in a sysroot, stripped, and its debug file apart."""
    copy, debug = tmp_path / "root" / process.library.relative_to("/"), tmp_path / "libpart.debug"
    copy.parent.mkdir(parents=True)
    output_of("objcopy", "--only-keep-debug", process.library, debug)
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", process.library, copy)
    words = [hex(process.address(process.library, name)) for name in ("hidden", "in_library")]
    return copy, debug, [trace_of(process, tmp_path), "--pid", 7, "--sysroot", tmp_path / "root", *words]


def build_id(path):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", path))[1]


def test_a_stripped_file_names_only_what_it_exports(process, tmp_path):
    rows, warnings = ask(*stripped_copy(process, tmp_path)[2])
    assert [(row["function"], row["line"]) for row in rows] == [("", ""), ("in_library", "")]
    assert int(rows[0]["elf_addr"], 16) == process.functions[process.library]["hidden"][0]
    assert not warnings


@pytest.mark.parametrize("place",
                         ["{beside}/libpart.debug", "{beside}/.debug/libpart.debug", "dir/libpart.debug",
                          "dir/.build-id/{id}.debug", "root/usr/lib/debug/.build-id/{id}.debug",
                          "root/usr/lib/debug{traced}/libpart.debug"])
def test_separate_debug_files(process, tmp_path, place):
    copy, debug, arguments = stripped_copy(process, tmp_path)
    identity = build_id(copy)
    target = tmp_path / place.format(beside=copy.parent, traced=process.library.parent,
                                     id=f"{identity[:2]}/{identity[2:]}")
    (tmp_path / "dir").mkdir()
    target.parent.mkdir(parents=True, exist_ok=True)
    debug.rename(target)
    rows = run_json("tdsym", *arguments, "--debug-dir", tmp_path / "dir")
    starts = [process.functions[process.library][name][0] for name in ("hidden", "in_library")]
    assert [frames_of(row) for row in rows] == addr2line(process.library, starts)


@pytest.mark.parametrize("by_checksum", [False, True])
def test_a_debug_file_of_another_build_is_refused(process, tmp_path, by_checksum):
    copy, debug, arguments = stripped_copy(process, tmp_path)
    if by_checksum:
        output_of("objcopy", "--remove-section=.note.gnu.build-id", copy)
    shutil.copy(debug, copy.parent)
    assert ask(*arguments)[0][0]["function"] == "hidden"
    output_of("objcopy", "--only-keep-debug", process.program, copy.parent / debug.name)
    rows, [warning] = ask(*arguments)
    assert [row["function"] for row in rows] == ["", "in_library"] and "another build" in warning


def test_dwarf_that_dwz_moved_to_a_shared_file(process, tmp_path):
    if not shutil.which("dwz"):
        pytest.skip("dwz is not installed")
    copy, shared = tmp_path / "root" / process.program.relative_to("/"), tmp_path / "root/shared.debug"
    copy.parent.mkdir(parents=True)
    output_of("dwz", "-m", shared, "-M", "/shared.debug", shutil.copy(process.program, copy),
              shutil.copy(process.program, tmp_path))
    addresses = process.addresses(process.program, "private_work")
    arguments = [trace_of(process, tmp_path), "--pid", 7, "--sysroot", tmp_path / "root",
                 *(hex(process.bias[process.program] + addr) for addr in addresses)]
    assert [frames_of(row) for row in run_json("tdsym", *arguments)] == addr2line(process.program, addresses)
    shared.unlink()
    rows, [warning] = ask(*arguments)
    assert {(row["function"], row["line"])
            for row in rows} == {("private_work", "")} and "shared.debug" in warning


def private_work_in(process, tmp_path):
    """Where a copy of the program goes, tdsym's arguments for one of its functions, and addr2line's answer."""
    copy = tmp_path / "root" / process.program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(process.program, copy)
    addresses = process.addresses(process.program, "private_work")
    arguments = [trace_of(process, tmp_path), "--pid", 7, "--sysroot", tmp_path / "root",
                 *(hex(process.bias[process.program] + addr) for addr in addresses)]
    return copy, arguments, addr2line(process.program, addresses)


def frames_and_warnings(arguments):
    done = run("tdsym", *arguments, "--format", "json")
    return [frames_of(row) for row in json.loads(done.stdout)], warnings_of(done)


def test_a_relative_dwz_link_starts_at_the_real_debug_file(process, tmp_path):
    copy, arguments, expected = private_work_in(process, tmp_path)
    debug, identity = tmp_path / "dbg/usr/bin/program.debug", build_id(copy)
    link = tmp_path / "dbg/.build-id" / identity[:2] / f"{identity[2:]}.debug"
    for folder in debug.parent, link.parent, tmp_path / "dbg/usr/.dwz":
        folder.mkdir(parents=True)
    output_of("objcopy", "--only-keep-debug", copy, debug)
    output_of("strip", copy)
    output_of("dwz", "-m", tmp_path / "dbg/usr/.dwz/package", "-r", debug, shutil.copy(debug, tmp_path))
    link.symlink_to(debug)
    assert frames_and_warnings([*arguments, "--debug-dir", tmp_path / "dbg"]) == (expected, [])


def test_the_shared_file_of_dwarf_5(process, tmp_path):
    copy, arguments, expected = private_work_in(process, tmp_path)
    shared = tmp_path / "root/shared.debug"
    output_of("dwz", "-5", "-m", shared, "-M", "/shared.debug", copy, shutil.copy(copy, tmp_path))
    assert frames_and_warnings(arguments) == (expected, [])
    shared.unlink()
    frames, [warning] = frames_and_warnings(arguments)
    assert {tuple(each) for each in frames} == {(("private_work", None, 0),)} and "shared.debug" in warning


def test_a_stripped_file_that_keeps_debug_frame_gets_its_debug_file(tmp_path):
    built = Process(tmp_path, flags=["-fno-asynchronous-unwind-tables"])
    copy, arguments, expected = private_work_in(built, tmp_path)
    debug = copy.with_suffix(".debug")
    output_of("objcopy", "--only-keep-debug", copy, debug)
    output_of("objcopy", "--strip-all", "--keep-section=.debug_frame", f"--add-gnu-debuglink={debug}", copy)
    assert ".debug_frame" in output_of("readelf", "-S", copy)
    assert frames_and_warnings(arguments) == (expected, [])


def test_zstd_sections_are_read_or_named(process, tmp_path):
    copy, arguments, expected = private_work_in(process, tmp_path)
    if "zstd" not in output_of("objcopy", "--help"):
        pytest.skip("this objcopy has no zstd")
    output_of("objcopy", "--compress-debug-sections=zstd", copy)
    frames, warnings = frames_and_warnings(arguments)
    if warnings:
        assert len(warnings) == 1 and "zstd" in warnings[0]
        expected = [[("private_work", None, 0)]] * len(expected)
    assert frames == expected


def test_a_dwp_file_is_read_or_named(process, tmp_path):
    built = Process(tmp_path, flags=["-gdwarf-4", "-gsplit-dwarf"])
    copy, arguments, _ = private_work_in(built, tmp_path)
    whole = addr2line(process.program, process.addresses(process.program, "private_work"))
    expected = [[(name, file.replace(str(process.program.parent), str(tmp_path)), line)
                 for name, file, line in each] for each in whole]
    assert frames_and_warnings(arguments) == (expected, [])
    output_of("dwp", "-e", copy, cwd=tmp_path)
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
    frames, warnings = frames_and_warnings(arguments)
    if warnings:
        assert len(warnings) == 1 and ".dwp" in warnings[0]
        expected = [[("private_work", *each[0][1:])] for each in expected]
    assert frames == expected


def test_debuginfod_is_used_only_when_asked(process, tmp_path):
    if "libdebuginfod.so.1" not in output_of("/sbin/ldconfig", "-p"):
        pytest.skip("libdebuginfod is not installed")
    copy, debug, arguments = stripped_copy(process, tmp_path)
    served = tmp_path / "server/buildid" / build_id(copy)
    served.mkdir(parents=True)
    debug.rename(served / "debuginfo")
    cache = tmp_path / "cache"
    env = {**os.environ, "DEBUGINFOD_URLS": (tmp_path / "server").as_uri(),
           "DEBUGINFOD_CACHE_PATH": str(cache)}
    assert ask(*arguments, env=env)[0][0]["function"] == "" and not cache.exists()
    assert ask(*arguments, "--debuginfod", env=env)[0][0]["function"] == "hidden"


def patched(offset, data):
    def patch(path):
        with open(path, "r+b") as file:
            file.seek(offset)
            file.write(data)
    return patch


@pytest.mark.parametrize("spoil, cause", [
    (os.unlink, "no such file"),
    (lambda path: os.truncate(path, 0), "empty"),
    (lambda path: os.truncate(path, 30), "not an ELF file"),
    (lambda path: os.truncate(path, 5000), "truncated"),
    (lambda path: os.truncate(path, path.stat().st_size - 1), "truncated"),
    (lambda path: path.write_text("#!/bin/sh\n" * 20), "not an ELF file"),
    (lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
    (lambda path: shutil.copyfile(shutil.which("ls"), path), "not the file that was traced"),
    (lambda path: shutil.copyfile(SYSROOT / LIBRARY, path), "no calls where"),  # whose segments fit
    (patched(18, b"\xb7\0"), "not built for x86_64"),
])
def test_a_file_that_will_not_do_gives_nulls_and_one_warning(imported, sysroot, spoil, cause):
    spoil(sysroot / APP)
    rows, [warning] = ask(imported("stacks.dat"), "--pid", 176, "--sysroot", sysroot, IN_INNER,
                          "0x5607edbeb2f4",
                          "0x5607edbec010", IN_LIB_NAP)
    assert APP in warning and cause in warning
    assert [(row["object"], row["map_offset"])
            for row in rows[:2]] == [("/" + APP, "0x26a"), ("/" + APP, "0x2f4")]
    assert {row[key] for row in rows[:3]
            for key in ("function", "offset", "elf_addr", "file", "line")} == {""}
    assert rows[3]["function"] == "lib_nap"


@pytest.mark.parametrize("at_import", [False, True])
def test_maps_hold_for_threads_from_the_exec_until_the_pid_is_reused(process, tmp_path, at_import):
    trace = Trace(uname=None)
    trace.add(1000, 0, "task_newtask", common_pid=1, pid=7, comm="sh")
    trace.add(2000, 0, "sched_process_exec", common_pid=7, filename="/usr/bin/env", pid=7, old_pid=7)
    trace.add(3000, 0, "sched_process_exec", common_pid=7, filename="./program", pid=7, old_pid=7)
    trace.add(4000, 0, "task_newtask", common_pid=7, pid=8, comm="program", clone_flags=CLONE_THREAD)
    for pid in 8, 7:
        trace.add(5010 - pid, 0, "sched_process_exit", common_pid=pid, pid=pid, comm="program")
    for pid in 7, 8:
        trace.add(6000 + pid, 0, "task_newtask", common_pid=1, pid=pid, comm="other")
    (tmp_path / "maps").write_bytes(b"\xef\xbb\xbfmaps of 7\r\n" + process.maps.replace("\n",
                                                                                        "\r\n").encode())
    option, database = ["--maps", f"7={tmp_path}/maps"], tmp_path / "t.db"
    run("tdimport", trace.write(tmp_path / "t.dat"), *option * at_import)
    if not at_import:
        run("tdsym", database, *option, "--store")
    assert query(database, "SELECT DISTINCT tgid, start_ts, end_ts FROM mapping") == [(7, 3000, 6007)]
    main = hex(process.address(process.program, "main"))
    for pid, ts, expected in [(7, 2999, ""), (7, 3000, "main"), (8, 4500, "main"), (7, 6007, ""),
                              (8, 6008, ""),
                              (1, 4500, "")]:
        assert ask(database, "--pid", pid, "--at", f"0.{ts:09}", main)[0][0]["function"] == expected


@pytest.mark.parametrize("sign, fields", [("sched_process_exec", {"filename": "/bin/ls", "old_pid": 8}),
                                          ("task_rename", {"oldcomm": "program", "newcomm": "ls"})])
def test_a_child_has_its_parents_maps_until_its_exec(process, tmp_path, sign, fields):
    trace = Trace(uname=None)
    record_maps(trace, 7, process.maps)
    for ts, parent, child in (1000, 7, 8), (2000, 8, 9), (4000, 8, 10):
        if child == 10:
            trace.add(3000, 0, sign, common_pid=8, pid=8, **fields)
        trace.add(ts, 0, "task_newtask", common_pid=parent, pid=child, comm="program")
    path, main = trace.write(tmp_path / "t.dat"), process.address(process.program, "main")
    cases = {(8, 2999): "main", (8, 3000): None, (8, "NULL"): None, (9, 5000): "main", (9, "NULL"): "main",
             (10, 5000): None}
    [row] = run_json("tdsql", path, "SELECT " + ", ".join(f"usym({pid}, {main}, {ts})" for pid, ts in cases))
    assert list(row.values()) == list(cases.values())


@pytest.mark.parametrize("host, options, is_named", [
    (os.uname().nodename, [], True), ("another-host", [], False), ("another-host", ["--sysroot", "/"], True)])
def test_this_machines_files_name_nothing_in_a_trace_from_another(process, tmp_path, host, options, is_named):
    words = [hex(process.address(process.program, "main")), hex(process.address(process.library, "hidden"))]
    rows, told = ask(trace_of(process, tmp_path, host), "--pid", 7, *options, *words)
    assert [row["function"] for row in rows] == (["main", "hidden"] if is_named else ["", ""])
    assert len(told) == (0 if is_named else 2) and all(host in line and "--sysroot" in line for line in told)


@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_library_that_was_replaced_after_the_recording_gives_no_name(tmp_path, keeps_time):
    """A package manager gives a new file the time of its build."""
    built = Process(tmp_path)
    arguments = [trace_of(built, tmp_path), "--pid", 7, hex(built.address(built.library, "hidden"))]
    assert ask(*arguments)[0][0]["function"] == "hidden"
    (tmp_path / "part.c").write_text((tmp_path / "part.c").read_text().replace("hidden", "other"))
    output_of("gcc", "-O1", "-g", "-fPIC", "-shared", "part.c", "-o", "new.so", cwd=tmp_path)
    (tmp_path / "new.so").rename(built.library)
    if keeps_time and output_of("stat", "-c", "%W", built.library).strip() == "0":
        pytest.skip("this file system does not keep the time of a file's birth")
    if keeps_time:
        os.utime(built.library, (1, 1))
    [row], [warning] = ask(*arguments)
    assert row["function"] == "" and "written after the recording" in warning
    assert ask(*arguments, "--sysroot", "/")[0][0]["function"] == "other"


def test_a_user_address_with_no_pid_gets_a_hint(imported):
    [row], [warning] = ask(imported("stacks.dat"), IN_INNER)
    assert row["function"] == "" and "pid 176 maps it" in warning


def test_an_address_from_before_kaslr_gets_a_hint(imported):
    database = imported("stacks.dat")
    assert "KASLR" in run("tdsym", database, "ffffffff81000000").stderr
    assert "KASLR" not in run("tdsym", database, "schedule", "ffffffffc0000000", IN_INNER).stderr


def test_a_path_from_a_trace_stays_within_the_sysroot(process, tmp_path):
    trace = Trace(uname=None)
    record_maps(trace, 7, process.maps.replace(str(process.program), "/../program"))
    shutil.copy(process.program, tmp_path)
    (tmp_path / "root").mkdir()
    rows, [warning] = ask(trace.write(tmp_path / "t.dat"), "--pid", 7, "--sysroot", tmp_path / "root",
                          hex(process.address(process.program, "main")))
    assert rows[0]["function"] == "" and '".."' in warning


def test_stored_symbols_need_no_files(imported, sysroot, tmp_path):
    database = shutil.copy(imported("stacks.dat"), tmp_path)
    extra = "0x5607edbeb2f0"  # in no event
    words = [line.split()[1] for line in truth("address")]
    questions = [["--pid", 176, *words, extra], ["--pid", 176, "--return", *words]]
    before = [run_json("tdsym", database, "--sysroot", sysroot, *question) for question in questions]
    assert all(row["function"] for rows in before for row in rows)
    for _ in range(2):
        run("tdsym", database, "--sysroot", sysroot, "--store", "--pid", 176, extra)
    shutil.rmtree(sysroot)
    assert [run_json("tdsym", database, *question) for question in questions] == before
    assert not ask(database, *questions[0])[1]


def test_ranking_objects_needs_no_files(imported):
    rows, warnings = ask(imported("stacks.dat"), "--top", "page_fault_user.ip", "--by", "object")
    assert {row["object"]: row["count"] for row in rows}[f"/{LIBRARY}"] == "9"  # eight planted, and its start-up
    assert warnings == []


def test_top_finds_the_planted_faults(imported):
    database = imported("stacks.dat")
    rows = run_json("tdsym", database, "--top", "page_fault_user.ip", "--by", "line", "--sysroot", SYSROOT)
    assert [(r["count"], r["line"]) for r in rows if r["function"] == "lib_touch"] == [(8, 32)]
    objects = run_json("tdsym", database, "--top", "page_fault_user.ip", "--by", "object")
    assert {row["object"]: row["count"] for row in objects} == dict(query(
        database, "SELECT path, count(*) FROM page_fault_user LEFT JOIN mapping"
                  " ON ip >= start_addr AND ip < end_addr AND ts >= start_ts GROUP BY 1"))


@pytest.mark.parametrize("arguments, status, words", [
    (["--maps", "176", "1"], 2, "PID=FILE"),
    (["--maps", "176=/nonexistent", "1"], 1, "No such file"),
    (["--maps", f"176={__file__}", "1"], 1, "no mapped files"),
    (["--sysroot", "/nonexistent", "1"], 1, "No such file"),
    (["--pid", "1-5", "1"], 2, "one pid"),
    (["--pid", "99", "1000"], 0, "--proc-map"),
    (["0x12g"], 2, "neither a hex address nor"),
    (["1ffffffffffffffff"], 2, "neither a hex address nor"),
    (["--top", "page_fault_user.pc"], 1, "it has: address, ip"),
    (["--top", "kmalloc.call_site"], 1, "-e kmalloc"),
    (["--top", "ip"], 2, "EVENT.FIELD"),
    (["--cpu", "1", "1"], 2, "need --top"),
])
def test_mistakes_are_explained(imported, arguments, status, words):
    assert words in run("tdsym", imported("stacks.dat"), *arguments, status=status).stderr
