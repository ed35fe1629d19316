"""tdview's server: whom it answers, what SQL may do, and its data against SQL."""

import hashlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from support.reports import Script
from support.tools import ROOT, query, recording, run, run_json, value
from support.viewer import Server

OPEN = 8
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture(scope="module")
def database(imported):
    return imported("sched-mix.dat")


@pytest.fixture(scope="module")
def server(database):
    with Server(database, "--no-open") as started:
        yield started


def items(server, track, start, step, steps, effort=1):
    """Whether the track was sampled, and for each item: ts, dur, lane, label, value, count and flags."""
    answer = server.ask("tracks", **{"from": start}, step=step, steps=steps, effort=effort, tracks=track)
    [only] = answer["tracks"]
    return only["sampled"], [(start + ts, dur, lane, answer["labels"][label], number, more[0] if more else 1, flags)
                             for ts, dur, lane, label, number, flags, *more in only["items"]]


def test_it_listens_on_loopback_alone(server):
    sockets = {os.readlink(fd) for fd in Path(f"/proc/{server.process.pid}/fd").iterdir()}
    tables = [Path(f"/proc/{server.process.pid}/net/{name}") for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert listening in ([f"0100007F:{server.parts.port:04X}"], [f"7F000001:{server.parts.port:04X}"])


def test_it_needs_its_secret_and_its_own_name(server):
    assert "<title>tdview" in server.request("").text
    for path in ("/", "/api/about", f"/{'0' * 32}/api/about", server.parts.path[:-2] + "/api/about"):
        assert server.request(path).status == 403
    for host in ("example.invalid", "localhost.example.invalid", "127.0.0.1.example.invalid:80"):
        assert server.request("api/about", Host=host).status == 403
    assert server.request("api/about", Host="localhost:8080").status == 200
    assert server.request("api/about", "POST").status == 405


def test_it_serves_only_its_page(server, database):
    for path in ("../../../schemas/events.sql", "..%2f..%2frender/flame.js", str(database)[1:], "tracks", "api/"):
        assert server.request(path).status == 404
    assert "default-src 'self'" in server.request("main.js").getheader("Content-Security-Policy")


def test_the_browser_gets_an_address_that_works_once(database, tmp_path):
    opener, told = tmp_path / "xdg-open", tmp_path / "told"
    opener.write_text(f'#!/bin/sh\necho "$1" >{told}.new && mv {told}.new {told}\n')
    opener.chmod(0o755)
    with Server(database, "--at", "+1ms", env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}) as server:
        for _ in range(6000):
            time.sleep(0 if told.exists() else 0.05)
        ticket = urlsplit(told.read_text().strip())
        assert ticket.netloc == server.parts.netloc and ticket.path != server.parts.path
        assert server.request(ticket.path).getheader("Location") == server.url and "#at=" in server.url
        assert server.request(ticket.path).status == 403


@pytest.mark.parametrize("sql", [
    "DELETE FROM thread", "CREATE TEMP TABLE t (a)", "PRAGMA user_version = 7", "PRAGMA query_only = 0",
    "ATTACH '{other}' AS other", "VACUUM INTO '{new}'", "SELECT load_extension('{new}')",
    "SELECT symbol_option('kallsyms', '{other}')", "SELECT stack_text(1)", "BEGIN", "SAVEPOINT s",
    "CREATE TABLE temp.t AS SELECT 1", "PRAGMA temp.journal_mode = wal",
])
def test_sql_only_reads_the_trace(server, database, tmp_path, sql):
    other, new = shutil.copy(database, tmp_path / "other.db"), tmp_path / "new.db"
    response = server.try_to_ask("sql", sql=sql.format(other=other, new=new))
    assert response.status == 400 and "only reads this trace" in response.text
    assert not new.exists()


def test_sql_answers_as_sqlite_does(server, database):
    sql = "SELECT ts, dur, comm FROM sched_wait WHERE ts >= {} ORDER BY dur DESC LIMIT 5"
    middle = value(database, "SELECT CAST(avg(ts) AS INTEGER) FROM sched_wait")
    answer = server.ask("sql", sql=sql.format(":from"), **{"from": f"{middle / 1e9:.9f}"})
    assert list(map(tuple, answer["rows"])) == query(database, sql.format(middle))
    assert len(server.ask("sql", sql=ENDLESS.replace("count(*)", "i"))["rows"]) == 1000
    assert server.ask("sql", sql="SELECT count(*) FROM json_each('[1, 2]')")["rows"] == [[2]]
    assert "one statement" in server.try_to_ask("sql", sql="SELECT 1; SELECT 2").text


def test_sql_has_the_names_and_hints_of_tdsql(server):
    assert server.ask("sql", sql="SELECT vec FROM softirq_entry WHERE vec = 9 LIMIT 1")["cells"] == [["RCU"]]
    [note] = server.ask("sql", sql="SELECT ts FROM sched_switch WHERE ts BETWEEN 9.55 AND 9.65")["notes"]
    assert "ns('9.55s')" in note


def test_every_saved_query_runs_or_says_what_the_trace_lacks(imported):
    statuses = set()
    with Server(imported("all-events.dat"), "--no-open") as server:
        for path in sorted((ROOT / "schemas/queries").glob("*.sql")):
            there = run("tdsql", imported("all-events.dat"), f"@{path.stem}", status=None).returncode == 0
            response = server.try_to_ask("sql", sql=f"@{path.stem}")
            assert response.status == (200 if there else 404), (path.stem, response.text)
            assert there or "this query needs" in response.text
            statuses.add(response.status)
    assert statuses == {200, 404}


def test_a_dropped_query_stops_and_holds_nothing_up(database):
    with Server(database, "--no-open") as server:
        connection = server.connect()
        connection.request("GET", f"{server.parts.path}api/sql?{urlencode({'sql': ENDLESS})}")
        assert server.ask("about")["cpus"] == [0, 1, 2, 3]
        connection.close()
        assert server.ask("sql", sql="SELECT 7")["rows"] == [[7]]
        connection.request("GET", f"{server.parts.path}api/sql?{urlencode({'sql': ENDLESS})}")
        server.ask("about")
        assert server.stop() in (0, -signal.SIGTERM)  # a tool that is slow to end dies by the signal
        connection.close()


@pytest.mark.parametrize("step", [7, 10_000, 3_000_000])
def test_every_slice_and_system_call_is_in_some_item(imported, step):
    database, steps = imported("inversion.dat"), 300
    start, utid = query(database, "SELECT ts - 1, utid FROM span JOIN thread USING (utid)"
                                  " WHERE kind = 'syscall' AND pid = 126 LIMIT 1 OFFSET 9")[0]
    overlap = f"ts < {start + step * steps} AND ts + dur > {start}"
    with Server(database, "--no-open") as server:
        for track, lane, rows in (("cpu:1", 0, "sched_slice WHERE cpu = 1"),
                                  (f"thread:{utid}", 0, f"thread_state WHERE utid = {utid}"),
                                  (f"thread:{utid}", 100, f"span WHERE kind = 'syscall' AND utid = {utid}")):
            sampled, found = items(server, track, start, step, steps, effort=30)
            found = [item for item in found if item[2] == lane and not (item[6] & OPEN and item[5] == 1)]
            assert not sampled
            assert sum(item[5] for item in found) == value(database, f"SELECT count(*) FROM {rows} AND {overlap}")
            assert {item[:2] for item in found} >= set(
                query(database, f"SELECT ts, dur FROM {rows} AND {overlap} AND dur >= {step}"))


def test_sampling_never_hides_a_slice_as_long_as_a_step(tmp_path):
    script, at = Script({1: ("quick", 120), 2: ("brief", 120), 3: ("long", 120)}), 0
    for turn in range(20_000):
        pid = 3 if turn % 997 == 500 else 1 + turn % 2
        script.switch(at, pid)
        at += 250_000 if pid == 3 else 1000
    run("tdimport", script.write(tmp_path / "dense.dat"))
    database = tmp_path / "dense.db"
    start = value(database, "SELECT min(ts) FROM sched_slice")
    with Server(database, "--no-open") as server:
        sampled, found = items(server, "cpu:0", start, 250_000, 100)
        _, counts = items(server, "events", start, 250_000, 101, effort=30)
    assert sampled and sum(item[5] for item in found) < 2000
    assert sorted(item[:2] for item in found if item[3] == "long (3)") == query(
        database, "SELECT ts, dur FROM sched_slice WHERE dur = 250000")
    assert sorted((ts, count) for ts, _, _, _, count, *_ in counts) == query(
        database, "SELECT ?1 + (ts - ?1) / 250000 * 250000, count(*) FROM events GROUP BY 1", start)


def test_events_that_the_import_left_out_are_not_counted(tmp_path):
    database = tmp_path / "some.db"
    run("tdimport", recording("inversion.dat"), "-e", "sched", "--from", "+100ms", "-o", database)
    with Server(database, "--no-open") as server:
        _, counts = items(server, "events", 8 * 10**9, 10**7, 200, effort=2)
    assert sum(item[4] for item in counts) == value(database, "SELECT count(*) FROM events")


def test_a_database_of_the_first_release_is_shown_and_left_as_it_was(tmp_path):
    path = tmp_path / "format-1.db"
    subprocess.run(["zstd", "-qd", ROOT / "tests/data/format-1.db.zst", "-o", path], check=True)
    before = hashlib.sha256(path.read_bytes()).digest()
    with Server(path, "--no-open") as server:
        about = server.ask("about")
        _, found = items(server, "cpu:3", about["first"], 1 + (about["last"] - about["first"]) // 1000, 1000)
        assert "app-pie (176)" in [item[3] for item in found]
        assert items(server, "kind:sleep", about["first"], 10**7, 1000)[1]
        server.ask("findings")
        for table in ("events", "td_field_name", "td_cpu_idle"):
            sql = f"SELECT count(*) AS n FROM {table}"
            assert server.ask("sql", sql=sql)["rows"] == [[run_json("tdsql", path, sql)[0]["n"]]]
        assert "only reads" in server.try_to_ask("sql", sql="DELETE FROM td_field_name").text
    assert hashlib.sha256(path.read_bytes()).digest() == before and os.listdir(tmp_path) == [path.name]


def test_a_trace_with_no_database_beside_it():
    with open(recording("inversion.dat"), "rb") as trace:
        with Server(f"/dev/fd/{trace.fileno()}", "--no-open", pass_fds=[trace.fileno()]) as server:
            assert server.ask("sql", sql="SELECT count(*) FROM events")["rows"] == [[2647]]


def test_mistakes_are_told_before_it_serves(server, database):
    assert "no thread has the pid 99999" in run("tdview", database, "--no-open", "--pid", 99999, status=1).stderr
    assert "outside the trace" in run("tdview", database, "--no-open", "--at", "1.0", status=1).stderr
    assert "choose another" in run("tdview", database, "--no-open", "--port", server.parts.port, status=1).stderr
    assert "up to 65535" in run("tdview", database, "--no-open", "--port", 70000, status=2).stderr
    assert "cannot be drawn" in server.try_to_ask("tracks", **{"from": 2**63 - 9}, step=9, steps=9, effort=1).text


def test_sql_never_shows_one_buffers_ticks_as_seconds(imported, tmp_path):
    database = shutil.copy(imported("instances.dat"), tmp_path)
    run("tdsql", database, "--write", "UPDATE buffer SET clock = 'x86-tsc', ts_unit = 'ticks' WHERE name = 'calls'")
    sql = "SELECT ts, dur FROM span JOIN buffer USING (buffer_id) WHERE ts_unit = 'ticks' AND dur > 0 LIMIT 1"
    [(ts, dur)] = query(database, sql)
    with Server(database, "--no-open") as server:
        assert server.ask("sql", sql=sql)["cells"] == [[str(ts), str(dur)]]
    assert run("tdsql", database, sql).stdout.split()[2:] == [str(ts), str(dur)]
