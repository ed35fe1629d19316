"""The Python module, and the extension in clients that are not ours."""

import copy
import gc
import os
import re
import shutil
import sqlite3
import subprocess
import sys

import pytest

from support import tracedat
from support.tools import BUILD, ROOT, SANITIZED, query, recording, run_json

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized library needs a sanitized client")
EXTENSION = BUILD / "lib/tdsqlite.so"


@pytest.fixture
def tdtools(monkeypatch):
    monkeypatch.setenv("TDTOOLS_LIB", str(BUILD / "lib"))
    monkeypatch.syspath_prepend(ROOT / "python")
    import tdtools
    return tdtools


@pytest.fixture(params=[{}, {"big_endian": True, "long_size": 4}], ids=["little", "big-32"])
def written(request, tmp_path):
    trace = tracedat.Trace(cpus=2, **request.param)
    trace.names[7] = "sh"
    trace.define("demo", "mixed", ["int n", "u64 big", "__data_loc char[] path", "u8 mac[2]", "int few[3]"])
    trace.define("demo", "bare", [])
    trace.add(1000, 1, "mixed", common_pid=7, n=-5, big=2**64 - 1, path=b"/a\xff\0", mac=b"\1\2",
              few=[1, -2, 3])
    trace.add(2000, 0, "bare")
    trace.gap(1, count=9)
    trace.add(3000, 1, "user_stack", caller=[0x10, 0xf0000020])
    trace.write(tmp_path / "written.dat")
    return tmp_path / "written.dat"


def test_events_have_what_was_written_and_outlive_the_reading(tdtools, written):
    mixed, bare, stack = tdtools.Trace(written)
    gc.collect()
    assert (mixed.system, mixed.name, mixed.ts, mixed.cpu, mixed.pid, mixed.comm) == (
        "demo", "mixed", 1000, 1, 7, "sh")
    assert mixed.as_dict() == {"n": -5, "big": 2**64 - 1, "path": "/a\\xff", "mac": b"\1\2",
                               "few": [1, -2, 3]}
    assert (int(mixed["n"]), str(mixed["mac"]), mixed["mac"].data) == (-5, "0102", b"\1\2")
    assert mixed["common_pid"] == mixed.num_field("common_pid") == 7
    assert mixed.num_field("path") is mixed.str_field("n") is mixed.num_field("absent") is None
    assert bare and not list(bare)
    assert (stack.stack_field(), stack.lost_before, mixed.stack_field()) == ([0x10, 0xf0000020], 9, None)
    with pytest.raises(tdtools.FieldError):
        int(mixed["path"])
    with pytest.raises(KeyError):
        mixed["absent"]
    with pytest.raises(TypeError):
        copy.copy(mixed)


def test_reading_by_cpu_by_offset_and_through_handlers(tdtools, written):
    with tdtools.Trace(written) as trace:
        assert (trace.cpus, trace.buffers) == (2, [""])
        first = trace.peek_event(1)
        assert trace.read_event(1) == first == trace.read_event_at(first.offset)
        assert (trace.read_event(1).ts, trace.read_event(1)) == (3000, None)
        assert trace.read_event_at(first.offset + 1) is None
        trace.rewind()
        seen = []
        trace.register_event_handler("demo", "mixed", lambda event: seen.append(event.ts))
        trace.register_event_handler(None, "bare", lambda event: False)
        trace.dispatch()
        assert (seen, trace.read_next_event().ts) == ([1000], 3000)
    for use in (lambda: first.comm, lambda: first["n"].value, trace.read_next_event):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_bad_files_raise_or_warn(tdtools, tmp_path):
    with pytest.raises(tdtools.Error, match="absent.dat") as raised:
        tdtools.Trace(tmp_path / "absent.dat")
    assert raised.value.code == "io"
    with pytest.raises(tdtools.Error):
        tdtools.connect(__file__, temporary=True)
    trace = tracedat.Trace(version=6)
    for ts in range(1, 300):
        trace.add(ts, 0, "sched_waking")
    (tmp_path / "cut.dat").write_bytes(trace.to_bytes()[:-5000])
    with pytest.warns(tdtools.TraceWarning):
        assert 0 < len(list(tdtools.Trace(tmp_path / "cut.dat"))) < 299


def test_connect_imports_warns_and_leaves_nothing(tdtools, written, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with pytest.warns(tdtools.TraceWarning, match="lost 9 events"):
        connection = tdtools.connect(written, temporary=True)
    assert os.listdir(tmp_path) == ["written.dat"]
    assert connection.execute("SELECT median(ts), syscall_name(0) FROM events").fetchall() == [(2000, "read")]
    assert connection.execute("PRAGMA trusted_schema").fetchall() == [(0,)]
    connection.close()


def test_a_misspelt_event_does_not_pass_in_silence(tdtools, written):
    with pytest.raises(tdtools.Error, match="no event mixt"):
        tdtools.Trace(written).events("mixt")
    with pytest.warns(tdtools.TraceWarning, match="no event mixt"):
        assert [event.ts for event in tdtools.Trace(written).events("mixt", "bare")] == [2000]


def test_trace_printk_has_its_message(tdtools, tmp_path):
    trace = tracedat.Trace()
    trace.printk[0x1000] = "load=%d of %s\n"
    trace.define("ftrace", "bprint", ["unsigned long ip", "const char * fmt", ("u32 buf[]", 0)])
    trace.define("ftrace", "print", ["unsigned long ip", ("char buf[]", 0)])
    trace.add(1, 0, "bprint", fmt=0x1000, buf=(7).to_bytes(4, "little") + b"ten\0")
    trace.add(2, 0, "print", buf="hello\n")
    trace.add(3, 0, "sched_waking")
    events = list(tdtools.Trace(trace.write(tmp_path / "t.dat")))
    assert [event.message for event in events] == ["load=7 of ten", "hello", None]
    assert events[0]["message"] == events[0].as_dict()["message"] == "load=7 of ten"


@pytest.mark.parametrize("temporary", [False, True])
def test_saved_queries_give_what_tdsql_gives(tdtools, imported, temporary):
    database = imported("inversion.dat")
    connection = tdtools.connect(recording("inversion.dat") if temporary else database, temporary=temporary)
    connection.row_factory = sqlite3.Row
    assert "cpu-load" in tdtools.saved_queries()
    assert [dict(row) for row in connection.execute("@cpu-load")] == run_json("tdsql", database, "@cpu-load") != []
    assert [dict(row) for row in connection.cursor().execute("@longest-waits", {"limit": 2, "from": "+100ms"})] == (
        run_json("tdsql", database, "@longest-waits", "--param", "limit=2", "--from", "+100ms"))
    nothing = connection.execute("@gaps")
    assert nothing.description[1][0] == "cpu" and nothing.fetchall() == []
    with pytest.raises(tdtools.Error, match="did you mean @cpu-load"):
        connection.execute("@cpu-lod")
    connection.close()


def test_plain_sql_works_in_a_python_that_cannot_load_extensions(tdtools, imported, monkeypatch):
    def absent(_):
        raise AttributeError("enable_load_extension")

    monkeypatch.setattr(tdtools.Connection, "enable_load_extension", property(absent), raising=False)
    connection = tdtools.connect(imported("inversion.dat"))
    count = "SELECT count(*) FROM events"
    assert connection.execute(count).fetchall() == query(imported("inversion.dat"), count)
    assert connection.execute("@wakeup-histogram").fetchall()
    with pytest.raises(sqlite3.OperationalError, match="no such function: ksym.*cannot load"):
        connection.execute("SELECT ksym(1)")
    connection.close()


def test_samples_run(tdtools, imported):
    def sample(name, path):
        return subprocess.run([sys.executable, ROOT / "samples" / name, path], check=True, text=True,
                              capture_output=True, env={**os.environ, "PYTHONPATH": ROOT / "python"}).stdout

    database = imported("inversion.dat")
    [(comm, pid, count)] = query(database, "SELECT comm, pid, count(*) FROM sched_waking GROUP BY 1, 2"
                                           " ORDER BY 3 DESC LIMIT 1")
    assert sample("read_trace.py",
                  recording("inversion.dat")).startswith(f"'{comm}' ({pid}) was woken {count} ")
    assert re.search(r"'hog-victim': \d+ wakeups, .* worst 21.0 ms", sample("query_trace.py", database))


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
def test_extension_in_the_stock_shell(imported):
    sql = """SELECT duration(1500), syscall_name(59), ksymoff(addr + 5)
        FROM kernel_symbol WHERE name = 'schedule';
        SELECT count FROM buckets((SELECT histogram(5)));
        CREATE VIRTUAL TABLE temp.j USING span_join((SELECT 0 ts, 9 dur), (SELECT 7 ts, 9 dur));
        SELECT * FROM j"""
    shell = subprocess.run(["sqlite3", "-init", os.devnull, "-readonly", imported("stacks.dat"),
                            f".load {EXTENSION.with_suffix('')}", sql], capture_output=True, text=True)
    assert (shell.stdout, shell.stderr) == ("1.50 us|execve|schedule+0x5\n1\n7|2\n", "")


def test_extension_has_no_sqlite_of_its_own():
    dynamic = subprocess.run(["readelf", "-Wd", "--dyn-syms", EXTENSION], check=True, capture_output=True,
                             text=True)
    assert set(re.findall(r"\w*sqlite3\w*", dynamic.stdout)) == {"sqlite3_tdsqlite_init"}
