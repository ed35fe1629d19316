"""Hints for SQL that runs, but finds nothing or takes too long."""

import pytest

from support.tools import run


@pytest.mark.parametrize("condition, hint", [
    ("ts BETWEEN 9.55 AND 9.65", "write ns('9.55s') or 9550000000"),
    ("w.ts > '9.6'", "ns('9.6s')"),
    ("ts BETWEEN 0 AND 10", "ns('10s')"),
    ("ts < :moment", "ns('9.7s')"),
    ("dur > '1ms'", "write ns('1ms')"),
    ("'1.5 ms' <= w.dur", "write ns('1.5 ms')"),
    ("1 GROUP BY pid HAVING max(dur) >= 0.001", "ns('0.001s')"),
    ("ts BETWEEN 9.55e9 AND 9.65 * 1e9", None),
    ("ts / 1e9 > 9.55 AND 1.0 * dur / ts < 0.5", None),
    ("dur > ns('1ms') AND dur > 10 AND ts > 0 AND comm = '1ms' AND priority > 9.5", None),
])
def test_times_written_as_seconds_or_text(imported, condition, hint):
    options = ["--param", "moment=9.7"] if ":" in condition else []
    warnings = run("tdsql", imported("sched-mix.dat"), f"SELECT count(*) FROM sched_wait w WHERE {condition}",
                   *options).stderr
    assert hint in warnings if hint else warnings == ""


@pytest.mark.parametrize("sql, hint", [
    ("SELECT (SELECT count(*) FROM sys_exit x WHERE x.ret = e.id) FROM sys_enter e", "ON sys_exit (ret)"),
    ("SELECT count(*) FROM sys_enter LEFT JOIN sys_exit AS x ON sys_enter.eid + 1 = x.eid + 0", "ON sys_exit (eid)"),
    ("SELECT (SELECT min(ts) FROM sys_exit x WHERE x.ts > e.ts) FROM sys_enter e", None),
    ("SELECT (SELECT count(*) FROM sys_exit), comm FROM sys_enter JOIN thread ON utid = common_utid", None),
])
def test_a_table_that_is_read_again_for_each_row(imported, sql, hint):
    warnings = run("tdsql", imported("sched-mix.dat"), sql).stderr
    assert "CREATE INDEX" in warnings and hint in warnings if hint else warnings == ""
