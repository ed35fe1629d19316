"""tdsql from the command line: scripts, formats, hints, and what it must not change."""

import csv
import io
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.tools import query, recording, run, run_json, tool, value

FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"


@pytest.fixture
def mix(imported):
    return imported("sched-mix.dat")


@pytest.fixture
def own(imported, tmp_path):
    return shutil.copy(imported("inversion.dat"), tmp_path / "own ?#%41.db")


def change(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(sql)


def test_sql_comes_from_arguments_files_and_standard_input(mix, tmp_path):
    script = "-- A title; and more\r\n.format csv\r\nSELECT\r\n.5 AS a;\r\n\r\nSELECT 'x\n.tables' AS b"
    (tmp_path / "saved.sql").write_text("\ufeff" + script)
    for done in (run("tdsql", mix, script), run("tdsql", mix, "-f", tmp_path / "saved.sql"),
                 run("tdsql", mix, input=script)):
        assert done.stdout == 'a\n0.5\nb\n"x\n.tables"\n'
    (tmp_path / "saved.sql").write_text(script, encoding="utf-16")
    assert run("tdsql", mix, "-f", tmp_path / "saved.sql").stdout == done.stdout
    (tmp_path / "loop.sql").write_text(f".read {tmp_path}/loop.sql")
    assert "read itself" in run("tdsql", mix, "-f", tmp_path / "loop.sql", status=1).stderr


def test_parameters_are_values(mix):
    given = {"a": "12", "b": "-1.5", "c": "0xffffffffffffffff", "d": "007", "e": "'5'",
             "f": "x'; DROP TABLE span"}
    [row] = run_json("tdsql", mix, "SELECT :a, :b, @c, $d, :e, :f",
                     *(f"--param={name}={text}" for name, text in given.items()))
    assert list(row.values()) == [12, -1.5, -1, "007", "5", given["f"]]
    assert "does not use :pid" in run("tdsql", mix, "SELECT :pids", "-ppids=1", "-ppid=1").stderr
    assert "--param pid=VALUE" in run("tdsql", mix, "SELECT :pid", status=2).stderr


def test_a_window_is_never_ignored(mix):
    sql = "SELECT count(*) AS n FROM sched_switch"
    assert "does not use" in run("tdsql", mix, sql, "--from", "-20ms", status=2).stderr
    assert run_json("tdsql", mix, f"{sql} WHERE ts BETWEEN :from AND :to", "--from", "-20ms") == [
        {"n": value(mix, f"{sql} WHERE ts >= (SELECT max(ts) FROM events) - 20000000")}]


@pytest.mark.parametrize("expression, shown", [
    ("ts", "1.500000000"), ("w.dur AS anything", "2.50 ms"), ("max(dur)", "2.50 ms"),
    ("avg(w.dur) mean", "2.50 ms"),
    ("percentile(dur, 99)", "2.50 ms"), ("ts - dur AS gap_dur", "1.50 s"), ("count(dur)", "1"),
    ("dur / 1000 AS dur", "2500"), ("dur * 1e-6 total_dur", "2.500"), ("dur / 2", "1250000"),
    ("addr", "0xffffffffffffffff"), ("priority", "19 (rt 80)"), ("NULL", "-"),
])
def test_units_in_a_table(mix, expression, shown):
    table = "CREATE TEMP TABLE w AS SELECT 1500000000 ts, 2500000 dur, -1 addr, 19 priority"
    assert run("tdsql", mix, table, f"SELECT {expression} FROM w").stdout.splitlines()[1].strip() == shown


def test_plain_numbers_for_programs_and_on_request(mix):
    assert run("tdsql", mix, "SELECT 2500000 AS dur", "--plain").stdout.split() == ["dur", "2500000"]
    assert run_json("tdsql", mix, "SELECT 2.5 AS dur, -1 AS addr") == [{"dur": 2.5, "addr": -1}]


def test_awkward_names_stay_text(mix):
    sql = "SELECT comm FROM thread UNION VALUES (char(27, 91, 50, 74, 155, 8238)), (CAST(x'ff' AS TEXT))"
    names = {comm for comm, in query(mix, "SELECT comm FROM thread")}
    assert {"=1+2", "<b>bold</b>", "tab\tnl\nend"} <= names
    for form in ("table", "csv", "tsv", "json", "markdown"):
        printed = run("tdsql", mix, sql, "--format", form, text=False).stdout.decode()
        assert "2J" in printed and not re.search("[\x1b\x9b\u202e]", printed)
    assert names < {row["comm"] for row in run_json("tdsql", mix, sql)}

    def in_csv(*options):
        return {row[0] for row in csv.reader(io.StringIO(run("tdsql", mix, sql, "--format=csv",
                                                             *options).stdout))}
    assert names - in_csv() == {"=1+2"} and "'=1+2" in in_csv()
    assert names < in_csv("--raw-text")


@pytest.mark.parametrize("trace, sql, words", [
    ("sched-mix.dat", "SELECT cpu FROM sched_switch", "did you mean common_cpu?"),
    ("sched-mix.dat", "SELECT common_cpu FROM events", "did you mean cpu?"),
    ("sched-mix.dat", "SELECT s.comm FROM span s", "JOIN thread USING (utid)"),
    ("sched-mix.dat", "SELECT next_pid FROM thread", "a column of sched_switch"),
    ("sched-mix.dat", 'SELECT 1 FROM thread WHERE comm = "mix"', "single ones: 'mix'"),
    ("sched-mix.dat", "SELECT * FROM sched_swich", "did you mean sched_switch?"),
    ("sched-mix.dat", "SELECT * FROM kmalloc", "not recorded: trace-cmd record -e kmalloc"),
    ("sched-mix.dat", "SELECT * FROM funcgraph_entry", "trace has no funcgraph_entry events"),
    ("sched-mix.dat", "SELECT * FROM old.span", "--attach old=TRACE"),
    ("sched-mix.dat", "SELECT 1 WHERE 0; SELECT medain(1)", 'in "SELECT medain(1)"'),
    ("sched-mix.dat", ".describe spam", "did you mean span?"),
    ("probes.dat", "SELECT order FROM call", 'write "order"'),
])
def test_a_mistake_gets_a_hint(imported, trace, sql, words):
    assert words in run("tdsql", imported(trace), sql, status=1).stderr


def test_tables_and_their_columns(mix):
    tables = {row["name"]: row["rows"] for row in run_json("tdsql", mix, ".tables")}
    assert tables["sched_switch"] == value(mix, "SELECT count(*) FROM sched_switch")
    described = run("tdsql", mix, *(f".describe {name}" for name in tables), "--format", "tsv").stdout
    meanings = [line.split("\t") for line in described.splitlines()]
    assert ["common_cpu", "INTEGER", "The CPU that recorded it"] in meanings
    assert [column for column, _, meaning in meanings if not meaning] == []


def test_it_writes_only_when_told_and_then_all_or_nothing(own):
    before = own.read_bytes()
    assert "--write" in run("tdsql", own, "DELETE FROM thread", status=1).stderr
    run("tdsql", own, "--write", "DELETE FROM thread", "SELECT nonsense", status=1)
    assert "COMMIT" in run("tdsql", own, "--write", "BEGIN; DELETE FROM thread", status=1).stderr
    assert own.read_bytes() == before
    run("tdsql", own, "--write", "CREATE TABLE a AS SELECT 1 n; VACUUM; BEGIN; UPDATE a SET n = 2; COMMIT;"
                                 "UPDATE a SET n = n + 1")
    assert value(own, "SELECT n FROM a") == 3


def test_attached_traces_are_read_and_never_written(own, mix, tmp_path):
    both = "SELECT (SELECT count(*) FROM thread) a, (SELECT count(*) FROM other.thread) b"
    counts = [value(database, "SELECT count(*) FROM thread") for database in (mix, own)]
    trace = shutil.copy(recording("inversion.dat"), tmp_path)
    (tmp_path / "inversion.db").write_text("not ours, so the import is a temporary one")
    for other in (own, trace):
        assert list(run_json("tdsql", mix, "--attach", f"other={other}", both)[0].values()) == counts
    writable = shutil.copy(own, tmp_path / "writable.db")
    assert "read-only" in run("tdsql", writable, "--write", f"--attach=other={own}",
                              "DELETE FROM other.thread",
                              status=1).stderr


@pytest.mark.parametrize("sql, status, words", [
    ("SELECT ksym(function) FROM other.hrtimer_start", 1, "ksym() answers for"),
    ("CREATE TEMP VIEW v AS SELECT ksym(addr) f FROM other.kernel_symbol; SELECT f FROM v LIMIT 1", 0, "wrong for"),
    ("SELECT ksym(addr) FROM other.kernel_symbol, main.buffer LIMIT 1", 0, "wrong for"),
    ("SELECT syscall_name(abs(id)) FROM other.sys_enter", 1, "name its machine"),
    ("SELECT syscall_name(abs(id), 's390x') FROM other.sys_enter LIMIT 1", 0, ""),
    ("SELECT syscall_name(id) FROM twin.sys_enter LIMIT 1", 0, ""),
    ("SELECT ksym(function) FROM hrtimer_start LIMIT 1", 0, ""),
])
def test_the_first_traces_names_are_not_quietly_given_to_anothers_rows(mix, imported, sql, status, words):
    attached = f"twin={mix}" if "twin" in sql else f"other={imported('arch-s390x.dat')}"
    said = run("tdsql", mix, "--attach", attached, sql, status=status).stderr
    assert words in said and bool(said) == bool(words)


def test_a_databases_own_sql_is_not_trusted(own, mix):
    change(own, """CREATE VIEW reads_files AS SELECT usym(1, 1);
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('table', 'j', 'j', 0,
            'CREATE VIRTUAL TABLE j USING span_join((SELECT 1 ts, 1 dur, usym(1, 1)), span)')""")
    for arguments, schema in [((own,), "main"), ((mix, f"--attach=other={own}"), "other")]:
        assert "unsafe use of usym" in run("tdsql", *arguments, f"SELECT * FROM {schema}.reads_files",
                                           status=1).stderr
        assert "temp.NAME" in run("tdsql", *arguments, f"SELECT * FROM {schema}.j", status=1).stderr
        run("tdsql", *arguments, ".tables")


def test_a_database_without_a_traces_tables(tmp_path):
    change(tmp_path / "fleet.db", "PRAGMA application_id = 0x54444231; PRAGMA user_version = 1;"
                                  "CREATE TABLE trace ( -- Each trace\n path -- Its file\n)")
    assert run_json("tdsql", tmp_path / "fleet.db", ".describe trace")[0]["meaning"] == "Its file"
    assert "(no rows)" in run("tdsql", tmp_path / "fleet.db", "SELECT * FROM trace LIMIT :limit").stdout
    assert "did you mean trace?" in run("tdsql", tmp_path / "fleet.db", "SELECT * FROM traces",
                                        status=1).stderr
    assert "not a batch" in run("tdsql", tmp_path / "fleet.db", "@cpu-load", status=1).stderr


@pytest.mark.parametrize("ending", [signal.SIGPIPE, signal.SIGINT, signal.SIGTERM])
def test_endless_rows_stream_and_an_ending_is_quiet_and_clean(tmp_path, ending):
    with open(recording("pidreuse.dat"), "rb") as trace, subprocess.Popen(
            [tool("tdsql"), "-", FOREVER], stdin=trace, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={**os.environ, "TMPDIR": tmp_path},
            preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)) as tdsql:
        assert tdsql.stdout.readline().strip() == b"i"
        if ending == signal.SIGPIPE:
            tdsql.stdout.close()
        else:
            tdsql.send_signal(ending)
            tdsql.stdout.read()
        assert (tdsql.stderr.read(), tdsql.wait()) == (b"", -ending)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("sql", ["SELECT 1", FOREVER, ".help"])
def test_a_full_disk_is_an_error(mix, sql):
    with open("/dev/full", "w") as full:
        done = subprocess.run([tool("tdsql"), mix, sql], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "tdsql: cannot write the output: No space left on device\n")


def test_a_copy_is_as_private_as_its_source_and_replaces_no_other_file(tmp_path, imported):
    private, notes = shutil.copy(imported("inversion.dat"), tmp_path / "private.db"), tmp_path / "notes.txt"
    private.chmod(0o600)
    notes.write_text("mine")
    run("tdsql", private, "VACUUM main INTO :name || '.db'", "--param", "name=copy", cwd=tmp_path)
    assert (tmp_path / "copy.db").stat().st_mode & 0o777 == 0o600
    assert value(tmp_path / "copy.db", "SELECT count(*) FROM events") == value(private, "SELECT count(*) FROM events")
    for target in (notes, private):
        assert target.name in run("tdsql", private, f"VACUUM INTO '{target}'", status=1).stderr
    assert notes.read_text() == "mine"
