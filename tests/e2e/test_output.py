"""Nothing is lost: what an import may replace, and what it leaves when it fails."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from support.tools import query, recording, run, run_json, tool, value

OLD_EVENTS, NEW_EVENTS = 348, 40582


@pytest.fixture
def folder(tmp_path, imported, monkeypatch):
    """The working folder, with a trace.dat and an earlier trace's trace.db."""
    shutil.copyfile(recording("sched-mix.dat"), tmp_path / "trace.dat")
    shutil.copyfile(imported("stacks.dat"), tmp_path / "trace.db")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def events(database):
    assert value(database, "PRAGMA quick_check") == "ok"
    return value(database, "SELECT count(*) FROM events")


def assert_untouched():
    assert sorted(os.listdir()) == ["trace.dat", "trace.db"] and events("trace.db") == OLD_EVENTS


@pytest.fixture
def paused_import(folder, interrupting):
    """An import that is stopped as it begins to write."""
    with subprocess.Popen([tool("tdimport"), "--quiet", "--writer", "sql", "-j", "1"], stderr=subprocess.PIPE,
                          text=True, env=interrupting(STOP_AT_WRITE=str(folder))) as process:
        assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED).si_code == os.CLD_STOPPED
        yield process
        process.kill()


def test_the_earlier_database_is_kept(folder):
    assert run("tdimport").stdout.endswith("none lost: trace.db\n")
    assert (events("trace.db"), events("trace.db.old")) == (NEW_EVENTS, OLD_EVENTS)
    assert sorted(os.listdir()) == ["trace.dat", "trace.db", "trace.db.old"]


@pytest.mark.parametrize("name", ["trace.db", "trace.db.old"])
def test_other_files_need_force(name, folder):
    (folder / name).write_text("my notes")
    assert "--force" in run("tdimport", status=1).stderr
    assert (folder / name).read_text() == "my notes"
    run("tdimport", "--force")
    assert events("trace.db") == NEW_EVENTS


def test_the_input_is_never_overwritten(folder):
    os.link("trace.dat", "hard")
    os.symlink("trace.dat", "soft")
    os.link("trace.dat", "trace.db.old")
    os.link("trace.dat", "new.db-wal")
    for output in ("trace.dat", "hard", "soft", "trace.db", "new.db"):
        assert "this is the input" in run("tdimport", "-o", output, "--force", status=1).stderr
    assert (folder / "trace.dat").read_bytes() == recording("sched-mix.dat").read_bytes()


def test_only_a_file_is_replaced(folder):
    os.mkfifo("pipe")
    for output in ("pipe", "."):
        assert "not a regular file" in run("tdimport", "-o", output, "--force", status=1).stderr


def test_a_stale_log_goes_with_its_database(folder):
    shutil.move("trace.db", "live.db")
    with closing(sqlite3.connect("live.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE mine AS SELECT 7")
        for suffix in ("", "-wal"):
            shutil.copyfile(f"live.db{suffix}", f"trace.db{suffix}")
        shutil.copyfile("live.db-wal", "orphan.db-wal")
    run("tdimport")
    run("tdimport", "-o", "orphan.db")
    assert events("trace.db") == events("orphan.db") == NEW_EVENTS
    assert value("trace.db.old", "SELECT * FROM mine") == 7


@pytest.mark.parametrize("writer", ["bulk", "sql"])
@pytest.mark.parametrize("limit", [0, 100_000, 3_000_000])
def test_a_full_disk(writer, limit, folder):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    message = run("tdimport", "--writer", writer, status=1, preexec_fn=limit_files, restore_signals=False).stderr
    assert message.count("\n") == 1 and "trace.db" in message
    assert_untouched()


def without_roots_rights():
    return ["setpriv", "--bounding-set=-dac_override", "--"] if os.geteuid() == 0 else []


def test_a_read_only_folder(folder, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    folder.chmod(0o555)
    options = {"capture_output": True, "text": True, "env": {**os.environ, "TMPDIR": str(temporary)}}
    refused = subprocess.run([*without_roots_rights(), tool("tdimport")], **options)
    answered = subprocess.run([*without_roots_rights(), tool("tdsql"), "trace.dat", "--format", "csv",
                               "SELECT count(*) FROM events"], **options)
    folder.chmod(0o755)
    assert refused.returncode == 1 and "Permission denied" in refused.stderr
    assert answered.stdout.split()[-1] == str(NEW_EVENTS) and os.listdir(temporary) == []
    assert_untouched()


def test_ctrl_c(paused_import):
    process = paused_import
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert process.returncode == -signal.SIGINT
    assert_untouched()


def test_kills_at_random_moments(folder):
    began = time.monotonic()
    run("tdimport", "-o", "timed.db")
    duration, moments = time.monotonic() - began, random.Random(1)
    for _ in range(8):
        process = subprocess.Popen([tool("tdimport"), "--quiet"])
        time.sleep(moments.uniform(0, duration))
        process.kill()
        process.wait()
        assert events("trace.db") in (OLD_EVENTS, NEW_EVENTS)
    run("tdimport")
    assert not [name for name in os.listdir() if "partial" in name]


def test_two_imports_to_one_name(paused_import):
    first = paused_import
    run("tdimport", recording("inversion.dat"), "-o", "trace.db")
    first.send_signal(signal.SIGCONT)
    first.communicate()
    assert (first.returncode, events("trace.db"), events("trace.db.old")) == (0, NEW_EVENTS, 2647)


def test_the_input_changing_underfoot(paused_import):
    process = paused_import
    os.truncate("trace.dat", 950_000)
    process.send_signal(signal.SIGCONT)
    assert "changed while it was being read" in process.communicate()[1] and process.returncode == 1
    assert_untouched()


def test_what_is_not_a_trace(folder):
    (folder / "empty").touch()
    (folder / "noise").write_bytes(random.Random(1).randbytes(5000))
    for name in ("empty", "noise", "absent", ".", "trace.db"):
        message = run("tdimport", name, "-o", "out.db", status=1).stderr
        assert message.count("\n") == 1 and message.startswith(f"tdimport: {name}: ")
    assert not [name for name in os.listdir() if "out.db" in name]


def counted_by_a_tool():
    return run_json("tdsql", "trace.dat", "SELECT count(*) AS n FROM events")[0]["n"]


def test_a_tool_imports_once(folder):
    assert counted_by_a_tool() == NEW_EVENTS and events("trace.db.old") == OLD_EVENTS
    made = os.stat("trace.db")
    os.utime("trace.dat")
    assert counted_by_a_tool() == NEW_EVENTS and os.stat("trace.db").st_ino == made.st_ino


@pytest.mark.parametrize("precious", ["selection", "addition", "foreign"])
def test_a_tool_leaves_a_precious_database(precious, folder):
    if precious == "selection":
        run("tdimport", "--cpu", 1)
    else:
        if precious == "foreign":
            os.unlink("trace.db")
        with closing(sqlite3.connect("trace.db")) as connection:
            connection.execute("CREATE TABLE mine (note)")
    before = (folder / "trace.db").read_bytes()
    assert counted_by_a_tool() == NEW_EVENTS and (folder / "trace.db").read_bytes() == before


def test_foreign_corrupt_and_newer_databases_get_a_message(folder):
    with closing(sqlite3.connect("foreign.db")) as connection:
        connection.execute("CREATE TABLE mine (note)")
    (folder / "cut.db").write_bytes((folder / "trace.db").read_bytes()[:20000])
    with closing(sqlite3.connect("trace.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    for name, words in (("foreign.db", "not one that"), ("cut.db", "malformed"), ("trace.db", "format 99")):
        message = run("tdsql", name, "SELECT 1", status=1).stderr
        assert name in message and words in message
    assert query("foreign.db", "SELECT name FROM sqlite_master") == [("mine",)]
