"""By default no tool destroys a user's work, answers from other data than it was given, or leaks a trace."""

import ctypes
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from support.tools import BUILD, ROOT, SANITIZED, query, recording, run, run_json, tool, value

BUDGET = ["--budget", "wakeup max<1h"]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
EVENTS = 2647  # of inversion.dat


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with a.dat in it, and an empty $TMPDIR of its own."""
    for name in "work", "tmp":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    shutil.copyfile(recording("inversion.dat"), "a.dat")
    old_mask = os.umask(0o022)
    yield tmp_path / "work"
    os.umask(old_mask)


def change(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def count(trace, table="events"):
    return run_json("tdsql", trace, f"SELECT count(*) AS n FROM {table}")[0]["n"]


def markers(number, word="tick"):
    return "".join(f" app-10 [000] ..... {1 + i}.000000: tracing_mark_write: {word}\n" for i in range(number))


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def as_a_user(name, *args):
    without_rights = ["setpriv", "--bounding-set=-dac_override", "--"] if os.geteuid() == 0 else []
    return subprocess.run([*without_rights, tool(name), *args], capture_output=True, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


WRITERS = {
    "report": ["tdreport", "--format", "html", "-o"],
    "summary": ["tdreport", "--format", "summary", "-o"],
    "markdown": ["tdreport", "--format", "markdown", "-o"],
    "json": ["tdreport", "--format", "json", "-o"],
    "junit": ["tdreport", *BUDGET, "--junit"],
    "perfetto": ["tdexport", "--format", "perfetto", "-o"],
    "openmetrics": ["tdexport", "--format", "openmetrics", "-o"],
}


def write(writer, trace, output, *more, **how):
    name, *options = WRITERS[writer]
    return run(name, trace, *options, output, *more, **how)


@pytest.mark.parametrize("writer", WRITERS)
def test_an_output_replaces_only_its_own_kind(writer, imported):
    run("tdimport", "a.dat")
    shutil.copyfile(imported("stacks.dat"), "b.db")
    Path("c.txt").write_text(markers(3))
    Path("page.html").write_text("<!DOCTYPE html>\n<title>Mine</title>")
    write("perfetto" if writer == "junit" else "junit", "a.db", "other")
    for name in "b.db", "c.txt", "page.html", "other":
        before = Path(name).read_bytes()
        assert "--force" in write(writer, "a.db", name, status=1).stderr
        assert Path(name).read_bytes() == before
        write(writer, "a.db", name, "--force")
        assert Path(name).read_bytes() != before
        write(writer, "a.db", name)


@pytest.mark.parametrize("writer", ["report", "junit", "perfetto"])
@pytest.mark.parametrize("given, output", [("a.db", "a.dat"), ("a.dat", "a.db"), ("a.db", "link")])
def test_an_input_is_never_replaced(writer, given, output):
    run("tdimport", "a.dat")
    os.symlink("a.dat", "link")
    before = Path(output).read_bytes()
    assert "the input" in write(writer, given, output, "--force", status=2).stderr
    assert Path(output).read_bytes() == before


def test_a_file_that_an_option_names_is_an_input():
    Path("limits").write_text("wakeup max<1h\n")
    run("tdreport", "a.dat", "--budgets", "limits", "--junit", "limits", "--force", status=2)
    assert Path("limits").read_text() == "wakeup max<1h\n"


def test_a_piped_trace_outlasts_queries_of_a_namesake():
    run("tdimport", "-", "-o", "run.db", input=Path("a.dat").read_bytes(), text=False)
    for number in 1, 2, 3:
        Path("run.csv").write_text(f"{number},,page-faults,1000,100.00,,\n")
        assert run_json("tdsql", "run.csv", "SELECT value FROM metric_sample") == [{"value": number}]
    assert value("run.db", "SELECT count(*) FROM events") == EVENTS


def test_a_database_outlasts_its_deleted_trace():
    run("tdimport", "a.dat")
    os.unlink("a.dat")
    for number in 1, 2, 3:
        Path("a.txt").write_text(markers(number))
        assert count("a.txt") == number
    assert value("a.db", "SELECT count(*) FROM events") == EVENTS


def test_a_database_that_was_asked_for_outlasts_queries_of_new_recordings():
    run("tdimport", "a.dat")
    for number in range(1, 6):
        Path("a.dat").write_text(markers(number))
        assert count("a.dat") == number
    assert value("a.db.old.1", "SELECT count(*) FROM events") == EVENTS
    assert sorted(os.listdir()) == ["a.dat", "a.db", "a.db.old", "a.db.old.1"]


def test_the_only_database_of_an_overwritten_recording_outlasts_later_imports():
    for number in range(1, 5):
        Path("a.dat").write_text(markers(number))
        told = run("tdimport", "a.dat").stderr
        assert f"is now a.db.old.{number - 2};" in told if number > 2 else not told
    assert [count(name) for name in ("a.db.old.1", "a.db.old.2", "a.db.old", "a.db")] == [1, 2, 3, 4]


def test_a_users_tables_outlast_any_number_of_imports():
    for note in 1, 2:
        run("tdimport", "a.dat")
        change("a.db", f"CREATE TABLE mine AS SELECT {note}")
    for _ in range(4):
        run("tdimport", "a.dat")
    assert sorted(os.listdir()) == ["a.dat", "a.db", "a.db.old", "a.db.old.1", "a.db.old.2"]
    assert [value(f"a.db.old.{note}", "SELECT * FROM mine") for note in (1, 2)] == [1, 2]


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
def test_a_second_handle_leaves_the_locks_of_the_first():
    run("tdimport", "a.dat")
    library = ctypes.CDLL(BUILD / "lib/libtdanalyze.so")
    library.td_db_connection.restype = ctypes.c_void_p
    first, second = ctypes.c_void_p(), ctypes.c_void_p()
    writable = (ctypes.c_size_t * 2)(2 * ctypes.sizeof(ctypes.c_size_t), 1)
    assert not library.td_db_open(b"a.db", writable, ctypes.byref(first))
    connection = ctypes.c_void_p(library.td_db_connection(first))
    assert not library.sqlite3_exec(connection, b"BEGIN IMMEDIATE", None, None, None)
    for name in b"a.db", b"a.dat":
        assert not library.td_db_open(name, None, ctypes.byref(second))
        library.td_db_close(second)
    other = subprocess.run(["sqlite3", "a.db", "CREATE TABLE theirs (a)"], capture_output=True, text=True)
    library.td_db_close(first)
    assert "locked" in other.stderr


def kill_a_writer():
    script = f"PRAGMA cache_size = 1; BEGIN; DELETE FROM sched_wait; DELETE FROM sched_switch WHERE ts; {ENDLESS}"
    before = Path("a.db").read_bytes()
    writer = subprocess.Popen([tool("tdsql"), "--write", "a.db", script], stdout=subprocess.DEVNULL)
    wait_until(lambda: Path("a.db").read_bytes() != before)
    writer.kill()
    writer.wait()
    assert os.path.getsize("a.db-journal")


@pytest.mark.parametrize("given", ["a.db", "a.dat"])
def test_readers_go_on_after_a_killed_writer(given):
    run("tdimport", "a.dat")
    waits = count("a.db", "sched_wait")
    kill_a_writer()
    assert (count(given), count(given, "sched_wait")) == (EVENTS, waits)


@pytest.mark.parametrize("state", ["log mode", "unfolded log", "hot journal"])
def test_a_database_in_a_read_only_folder(state, folder):
    run("tdimport", "a.dat")
    if state == "hot journal":
        change("a.db", "CREATE TABLE mine AS SELECT 7")
        kill_a_writer()
    else:
        os.rename("a.db", "live.db")
        with closing(sqlite3.connect("live.db")) as connection:
            connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE mine AS SELECT 7")
            if state == "log mode":
                connection.execute("PRAGMA wal_checkpoint")
            for ending in ["", "-wal"] if state == "unfolded log" else [""]:
                shutil.copyfile(f"live.db{ending}", f"a.db{ending}")
    for path in folder.iterdir():
        path.chmod(0o444)
    folder.chmod(0o555)
    done = as_a_user("tdsql", "a.db", "--format=csv", "SELECT count(*), (SELECT * FROM mine) FROM events")
    folder.chmod(0o755)
    assert (done.stdout.split()[-1:], done.stderr) == ([f"{EVENTS},7"], "")
    assert os.listdir(os.environ["TMPDIR"]) == []


@pytest.mark.parametrize("command", [
    ["tdimport", recording("perf-stat-plain.csv"), "--into", "a.db"],
    ["tdsql", "--write", "a.db", "INSERT INTO metric (name) VALUES ('x')"],
], ids=lambda command: command[0])
def test_a_received_databases_triggers_do_not_run(command):
    run("tdimport", "a.dat")
    waits = count("a.db", "sched_wait")
    change("a.db", "CREATE TRIGGER trap AFTER INSERT ON metric BEGIN DELETE FROM sched_wait; END")
    run(*command)
    assert count("a.db", "metric") and count("a.db", "sched_wait") == waits > 0


def test_traces_that_share_a_stem_get_their_own_answers():
    sizes = {"run.txt": 300, "run.log": 200}
    for _ in range(5):
        for name in os.listdir():
            os.unlink(name)
        for name, size in sizes.items():
            Path(name).write_text(markers(size))
        asked = [(size, subprocess.Popen([tool("tdsql"), name, "--format=csv", "SELECT count(*) FROM events"],
                                         stdout=subprocess.PIPE, text=True))
                 for name, size in [*sizes.items()] * 3]
        assert [int(process.communicate()[0].split()[-1]) for _, process in asked] == [size for size, _ in asked]


def test_a_large_trace_that_changed_under_the_same_size_and_time():
    padding = ("#" * 1023 + "\n") * 8500
    for word in "tick", "tock":
        Path("big.txt").write_text(padding[:-300 * 1024] + markers(1, word) + padding)
        os.utime("big.txt", (1, 1))
        assert os.path.getsize("big.txt") > 16 << 20
        assert word in run("tdshow", "big.txt").stdout


def test_changed_rows_are_not_the_traces_and_additions_stay_in_the_answers():
    right = run_json("tdlat", "a.dat")
    run("tdimport", recording("perf-stat-plain.csv"), "--into", "a.db")
    change("a.db", """UPDATE sched_wait SET dur = 1; CREATE TABLE "my notes" (a, b); CREATE INDEX mine ON thread (comm);
                      INSERT INTO "my notes" VALUES (1, x'00'), ('two', 2.5); CREATE VIEW seen AS SELECT 3""")
    before = Path("a.db").read_bytes()
    assert run_json("tdlat", "a.dat") == right != run_json("tdlat", "a.db")
    for table in '"my notes"', "seen", "metric_sample", "thread INDEXED BY mine WHERE comm > ''":
        assert count("a.dat", table) == count("a.db", table) > 0
    assert Path("a.db").read_bytes() == before and os.listdir(os.environ["TMPDIR"]) == []


def test_symbols_given_to_an_import_serve_later_queries_of_the_trace():
    Path("symbols").write_text("ffffffff81000000 T _stext\nffffffff81000100 T given\nffffffff81000200 T _etext\n")
    run("tdimport", "a.dat", "--kallsyms", "symbols")
    for _ in range(2):
        assert "given" in run("tdsym", "a.dat", "0xffffffff81000104").stdout
        change("a.db", "CREATE TABLE IF NOT EXISTS mine (a)")


@pytest.mark.parametrize("command", [
    ["tdlat"], ["tdwhy"], ["tdreport"], ["tdshow"], ["tdsql", "SELECT 1"], ["tddiff", "a.dat"], ["tdsym", "0x1"],
    ["tdexport", "--format=openmetrics"], ["tdbatch", "-o", "fleet"],
], ids=lambda command: command[0])
def test_every_tool_says_that_a_database_holds_a_selection(command):
    run("tdimport", "a.dat", "--cpu", "1", "-o", "part.db")
    assert "--cpu '1'" in run(command[0], "part.db", *command[1:], status=None).stderr


@pytest.fixture
def released():
    """stacks.dat, and beside it the database that release 1.0.0 made, to which counters were added."""
    shutil.copyfile(recording("stacks.dat"), "stacks.dat")
    subprocess.run(["zstd", "-qd", ROOT / "tests/data/format-1.db.zst", "-o", "stacks.db"], check=True)
    os.chmod("stacks.db", 0o644)


def derivation(trace):
    return run_json("tdsql", trace, "SELECT max(value) AS d FROM meta WHERE key = 'derivation'")[0]["d"]


def test_an_earlier_releases_database_gives_way_if_nobody_wrote_to_it(released):
    with open("stacks.db", "r+b") as database:  # the mark that 1.0.0 left on what it imported
        for offset in 24, 92:
            database.seek(offset)
            database.write(b"td\0\0")
    assert "import the trace again" in run("tdlat", "stacks.db").stderr
    assert derivation("stacks.dat") == derivation("stacks.db") >= 2 and derivation("stacks.db.old") is None


def test_an_earlier_releases_database_keeps_its_additions_in_the_answers(released):
    change("stacks.db", "CREATE TABLE td_mine AS SELECT 1; CREATE TABLE td_topology AS SELECT 'mine' AS cpu")
    before = Path("stacks.db").read_bytes()
    assert derivation("stacks.dat") >= 2 and count("stacks.dat", "td_mine") == 1
    told = run("tdlat", "stacks.dat").stderr
    assert "'td_topology' is left out" in told and "is from another release" in told and "written to" not in told
    assert "page-faults" in run("tdstat", "show", "stacks.dat", "--raw").stdout
    run("tdreport", "stacks.db")
    assert Path("stacks.db").read_bytes() == before


@pytest.mark.parametrize("rights", [0o600, 0o640, 0o644])
def test_what_is_made_from_a_trace_is_no_more_readable(rights):
    os.chmod("a.dat", rights)
    run("tdlat", "a.dat")
    run("tdimport", "a.dat", "-o", "b.db")
    for writer in WRITERS:
        write(writer, "b.db", writer)
    assert {name: mode(name) for name in os.listdir()} == dict.fromkeys(os.listdir(), rights)


def test_the_group_of_a_trace_is_the_group_of_its_database():
    groups = [4321] if os.geteuid() == 0 else [group for group in os.getgroups() if group != os.getegid()]
    if not groups:
        pytest.skip("this user is in one group")
    os.chown("a.dat", -1, groups[0])
    os.chmod("a.dat", 0o640)
    run("tdimport", "a.dat")
    assert (os.stat("a.db").st_gid, mode("a.db")) == (groups[0], 0o640)


def test_a_rewritten_file_keeps_its_mode_as_far_as_the_trace_allows():
    def rewrite():
        run("tdimport", "a.dat")
        write("report", "a.db", "page")
        return mode("a.db"), mode("page")

    rewrite()
    os.chmod("a.db", 0o664)
    os.chmod("page", 0o600)
    assert rewrite() == (0o664, 0o600)
    os.chmod("a.dat", 0o600)
    assert rewrite() == (0o600, 0o600)


def temporary_files(process):
    """Those that it has open, whether or not they have a name."""
    links = Path(f"/proc/{process.pid}/fd")
    return [link for link in links.iterdir() if os.path.realpath(link).startswith(os.environ["TMPDIR"])]


def test_a_temporary_database_is_private_and_does_not_outlast_a_kill():
    Path("a.db").write_text("in the way")
    process = subprocess.Popen([tool("tdsql"), "a.dat", f"SELECT 1; {ENDLESS}"], stdout=subprocess.DEVNULL)
    wait_until(lambda: temporary_files(process))
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    assert {mode(link) for link in temporary_files(process)} == {0o600}
    process.kill()
    process.wait()
    try:
        os.close(os.open(os.environ["TMPDIR"], os.O_TMPFILE | os.O_RDWR))
    except OSError:  # on such a file system, the next run clears it
        count("a.dat")
    assert os.listdir(os.environ["TMPDIR"]) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_tool_that_is_deep_in_one_step(number):
    run("tdimport", "a.dat")
    one_long_step = "SELECT instr(hex(zeroblob(20000000)), hex(zeroblob(10000000)) || '1')"
    process = subprocess.Popen([tool("tdsql"), "a.db", one_long_step], stdout=subprocess.DEVNULL)
    try:  # once it has used half a second of CPU
        wait_until(lambda: int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) > 50)
        process.send_signal(number)
        assert process.wait(timeout=30) == -number  # the step alone would take hours
    finally:
        process.kill()


def test_a_path_too_long_for_sqlite():
    deep = Path(*["d" * 100] * 6)
    deep.mkdir(parents=True)
    assert "too long for SQLite" in run("tdimport", "a.dat", "-o", deep / "a.db", status=1).stderr
    run("tdimport", "a.dat")
    os.rename("a.db", deep / "b.db")
    assert "too long for SQLite" in run("tdlat", deep / "b.db", status=1).stderr
    os.rename("a.dat", deep / "a.dat")
    assert count(deep / "a.dat") == EVENTS and sorted(os.listdir(deep)) == ["a.dat", "b.db"]


def test_what_derived_a_database_is_recorded():
    run("tdimport", "a.dat")
    listed = value("a.db", "SELECT value FROM meta WHERE key = 'derived_tables'").split()
    assert listed == sorted(name for name, in query("a.db", "SELECT name FROM sqlite_master WHERE name GLOB 'td_*'"))
