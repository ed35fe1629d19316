"""What must not break between releases."""

import re
import subprocess

import pytest

from support.tools import BUILD, ROOT, SANITIZED, query, recording, run, run_json

COMMANDS = {
    "tdsql": (["SELECT ksym(addr) FROM stack_frame"], "do_nanosleep"),
    "tdshow": (["--event", "sched_process_exec"], "filename=/opt/demo/app-pie"),
    "tdlat": (["sleep"], "app-pie"),
    "tdsym": (["--pid", 176, "0x7f46bddd4131"], "libwork.so"),
    "tdwhy": (["--pid", 176], "app-pie (176)"),
    "tdreport": ([], "6.1.0-59-amd64"),
    "tdexport": (["--format", "folded"], "do_nanosleep"),
}


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    """Release 1.0.0's stacks.dat and perf-stat-plain.csv, less the unused kernel symbols. Never make it again."""
    path = tmp_path_factory.mktemp("released") / "format-1.db"
    subprocess.run(["zstd", "-qd", ROOT / "tests/data/format-1.db.zst", "-o", path], check=True)
    return path


@pytest.mark.parametrize("name", COMMANDS)
def test_a_format_1_database_opens(name, format_1):
    options, expected = COMMANDS[name]
    assert expected in run(name, format_1, *options).stdout


def test_the_other_tools_take_a_format_1_database(format_1, imported, tmp_path):
    assert "page-faults" in run("tdstat", "show", format_1, "--raw").stdout
    assert "o change" in run("tddiff", format_1, imported("stacks.dat")).stdout
    run("tdbatch", format_1, "-o", tmp_path)
    assert run_json("tdsql", tmp_path / "fleet.db", "SELECT status, events FROM trace") == [
        {"status": "ok", "events": 348}]


def test_no_table_or_column_of_format_1_is_gone(format_1, imported):
    columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
    assert set(query(format_1, columns)) - set(query(imported("stacks.dat"), columns)) == set()


def test_the_exported_symbols_are_those_listed():
    exported = []
    for library in ("libtdanalyze.so", "libtdrecord.so"):
        table = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib" / library], text=True)
        exported += [f"{library} {name}" for name in re.findall(r" [TDBR] (\S+)", table)]
    listed = (ROOT / "libanalyze/exported-symbols.txt").read_text().splitlines()
    assert sorted(exported) == [line for line in listed if not line.startswith("#")]


@pytest.mark.skipif(SANITIZED, reason="an unsanitized program cannot load a sanitized library")
def test_a_c_program_of_release_1_0_0_runs_on_this_library(tmp_path):
    released = subprocess.run(["git", "-C", ROOT, "archive", "db165fd", "include", "samples/read_trace.c"],
                              capture_output=True)
    if released.returncode:
        pytest.skip("this copy of the source has no history")
    subprocess.run(["tar", "-x"], input=released.stdout, cwd=tmp_path, check=True)
    subprocess.run(["cc", "-Iinclude", "samples/read_trace.c", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
                    "-ltdanalyze", "-o", "old"], cwd=tmp_path, check=True)
    old, new = (subprocess.check_output([program, recording("inversion.dat")])
                for program in (tmp_path / "old", BUILD / "samples/read_trace"))
    assert old == new != b""
