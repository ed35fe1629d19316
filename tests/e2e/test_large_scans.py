"""A large table is read in slices of time by several threads. The figures must be those of plain SQL."""

import shutil
import sqlite3
from contextlib import closing

from support.tools import query, run_json

# Calls from before the first event to after the last, and a burst that no slice has room for.
MORE_CALLS = """
    WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT 130000)
    INSERT INTO span (kind, ts, id, dur, name, utid, cpu, quality, buffer_id)
    SELECT 'syscall', (SELECT value FROM meta WHERE key = 'first_ts') + iif(n < 70000, 5, (n - 80000) * 20000),
           1000000 + n, n * 7919 % 100003, 'call' || (n % 5), 5, n % 4, 'exact', 0 FROM numbers;
    UPDATE td_span_kind SET count = count + 130000 WHERE kind = 'syscall'
"""
FIGURES = """
    SELECT name, count(*), sum(dur), min(dur), max(dur),
           (SELECT dur FROM span i WHERE i.name = o.name ORDER BY dur LIMIT 1 OFFSET 12999)
    FROM span o WHERE name GLOB 'call?' GROUP BY name
"""


def test_every_row_is_counted_once(imported, tmp_path):
    database = shutil.copy(imported("inversion.dat"), tmp_path)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(MORE_CALLS)
    rows = run_json("tdlat", database, "syscall", "--by", "name")
    figures = [(row["name"], row["count"], row["total"], row["min"], row["max"], row["p50"]) for row in rows]
    assert sorted(row for row in figures if row[0].startswith("call")) == query(database, FIGURES) != []
