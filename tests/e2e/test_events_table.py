"""tdsql's quick "events", against the view that the stock SQLite reads."""

import shutil

import pytest

from support.tools import query, run, run_json, value

WINDOW = "(SELECT ts, dur FROM sched_wait WHERE dur > 0 ORDER BY dur DESC LIMIT 9) w"


def rows(database, *statements):
    return [tuple(row.values()) for row in run_json("tdsql", database, *statements)]


@pytest.mark.parametrize("trace", ["all-events.dat", "instances.dat"])
@pytest.mark.parametrize("sql", [
    "SELECT * FROM events ORDER BY ts, eid",
    "SELECT eid, comm FROM events ORDER BY ts DESC, eid DESC LIMIT 99",
    "SELECT eid FROM events ORDER BY ts, eid DESC",
    "SELECT name, count(*) FROM events GROUP BY name",
    "SELECT name, count(*), max(cpu) FROM events GROUP BY name ORDER BY name DESC",
    "SELECT count(*) FROM events",
    "SELECT count(*) FROM events WHERE name = 'sched_switch' OR name GLOB 'sched_*' OR name > 't'",
    "SELECT count(*) FROM events WHERE name = 'SCHED_SWITCH' COLLATE NOCASE",
    "SELECT eid FROM events WHERE name IN ('sched_switch', 'sched_waking', 7) AND cpu != 1 ORDER BY ts, eid",
    "SELECT eid FROM events WHERE pid IN (0, 15) OR comm LIKE 'TRACE%' OR ts < 9.6e9 ORDER BY eid",
    "SELECT count(*), total(cpu) FROM events WHERE pid = '0' AND ts > 0.5 AND ts < 'text' AND utid NOT NULL",
    "SELECT total(pid), count(*) FROM events WHERE pid IN (64, 15.0, '127', NULL) AND comm IN ('trace-cmd', '<idle>')",
    "SELECT eid FROM events WHERE utid IN (SELECT utid FROM thread WHERE comm GLOB 'k*') ORDER BY ts, eid",
    "SELECT count(*) FROM events WHERE pid = NULL OR ts > NULL",
    f"SELECT w.ts, count(*), total(pid) FROM {WINDOW} JOIN events e ON e.ts BETWEEN w.ts AND w.ts + w.dur GROUP BY 1",
    "SELECT t.utid, count(e.ts), max(e.name) FROM thread t LEFT JOIN events e USING (utid) GROUP BY 1",
    "SELECT s.eid, e.name, e.comm FROM sched_switch s LEFT JOIN events e ON e.eid = s.eid + 1 ORDER BY 1",
    "SELECT (SELECT name FROM events e WHERE e.pid = s.next_pid AND e.ts > s.ts ORDER BY ts, eid LIMIT 1) AS next"
    " FROM sched_switch s ORDER BY ts, eid LIMIT 99",
    "SELECT a.name, count(*) FROM events a JOIN events b ON b.eid = a.eid + 1 AND b.cpu = a.cpu GROUP BY 1",
])
def test_the_rows_are_the_views(imported, trace, sql):
    assert rows(imported(trace), sql) == query(imported(trace), sql)


def test_it_neither_sorts_nor_reads_every_table(imported):
    for sql in ("SELECT name, count(*) FROM events GROUP BY name", "SELECT * FROM events ORDER BY ts, eid",
                "SELECT e.name FROM sched_wait w JOIN events e ON e.ts BETWEEN w.ts AND w.ts + w.dur"):
        plan = [step[-1] for step in rows(imported("sched-mix.dat"), f"EXPLAIN QUERY PLAN {sql}")]
        assert "VIRTUAL TABLE" in plan[-1] and len(plan) <= 2


def test_it_follows_changes_and_gives_way_to_the_users_own(tmp_path, imported):
    database = shutil.copy(imported("sched-mix.dat"), tmp_path / "own.db")
    count = "SELECT count(*) FROM events"
    before, gone = value(database, count), value(database, "SELECT count(*) FROM sched_switch")

    def counts(*statements):
        lines = run("tdsql", database, "--write", "--format", "csv", count, *statements, count).stdout.split()
        return int(lines[1]), int(lines[-1])

    assert counts("DELETE FROM sched_switch") == (before, before - gone)
    assert counts("CREATE TEMP TABLE events AS SELECT 1") == (before - gone, 1)
    assert counts("DROP VIEW events", "CREATE VIEW events AS VALUES (1), (2)") == (before - gone, 2)
    assert "temp.events" not in run("tdsql", imported("sched-mix.dat"), count, ".tables").stdout
