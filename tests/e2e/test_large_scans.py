"""Samples are read from a table's pages directly. However the file is laid out, they must be those of plain SQL."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.tools import query, run, run_json

# Integers of every width, names that spill onto further pages, and other kinds on both sides in the tree.
MORE_SPANS = """
    WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT 30000)
    INSERT INTO span (kind, ts, id, dur, name, utid, cpu, quality, buffer_id)
    SELECT CASE n % 7 WHEN 0 THEN 'sysc' WHEN 1 THEN 'syscalls' ELSE 'syscall' END,
           (n - 15000) * 2000003, 1000000 + n, (n * 7919 % 127) << (n % 41),
           'call' || (n % 5) || iif(n % 500 < 5, hex(zeroblob(n % 500 * 9000)), ''), 5, n % 4, 'exact', 0
    FROM numbers
"""
FIGURES = """
    SELECT name, count(*), sum(dur), min(dur), max(dur) FROM span
    WHERE kind = 'syscall' AND name GLOB 'call*' GROUP BY name
"""


def with_spans(imported, folder, change=""):
    database = shutil.copy(imported("inversion.dat"), folder)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(f"{MORE_SPANS}; {change}")
    return database


@pytest.mark.parametrize("change", [
    "",
    "PRAGMA page_size = 512; VACUUM",
    "PRAGMA page_size = 65536; PRAGMA auto_vacuum = FULL; VACUUM",
    "DELETE FROM span WHERE id % 3 = 0; ALTER TABLE span ADD COLUMN remark",
    "PRAGMA journal_mode = WAL; CREATE INDEX by_name ON span (name)",
    "ALTER TABLE span RENAME TO old; CREATE TABLE span AS SELECT * FROM old",
])
def test_every_row_is_counted_once(imported, tmp_path, change):
    database = with_spans(imported, tmp_path, change)
    rows = run_json("tdlat", database, "syscall", "--by", "name", "--name", "call*")
    figures = [(row["name"], row["count"], row["total"], row["min"], row["max"]) for row in rows]
    assert sorted(figures) == query(database, FIGURES) and len(figures) > 5


@pytest.mark.parametrize("change", [
    "",
    "PRAGMA page_size = 512; VACUUM",
    "PRAGMA page_size = 65536; VACUUM",
    "ALTER TABLE thread_state RENAME TO old; CREATE TABLE thread_state AS SELECT * FROM old ORDER BY id DESC",
])
@pytest.mark.parametrize("selection", [[], ["--from", "+300ms", "--to", "+700ms"]])
def test_a_seek_in_the_pages_finds_the_rows_that_sqlite_finds(imported, tmp_path, change, selection):
    """In WAL mode, every row comes from a statement."""
    def report_after(sql):
        database = shutil.copy(imported("sched-mix.dat"), tmp_path)
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(sql)
        return run("tdreport", database, "--format", "json", *selection).stdout

    by_pages = report_after(change)
    assert by_pages == report_after("PRAGMA journal_mode = WAL") and '"parts"' in by_pages


def test_rows_that_are_only_in_the_log_count(imported, tmp_path):
    database = shutil.copy(imported("inversion.dat"), tmp_path)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; {MORE_SPANS}")
        [row] = run_json("tdlat", database, "syscall", "--by", "none", "--name", "call*")
        assert row["count"] == sum(count for _, count, *_ in connection.execute(FIGURES))


def test_damaged_pages_are_an_error_and_no_crash(imported, tmp_path):
    database = with_spans(imported, tmp_path, "PRAGMA page_size = 512; VACUUM")
    pages = [page for page, in query(database, "SELECT pageno FROM dbstat WHERE name = 'span'")]
    whole = open(database, "rb").read()
    chance, refusals = random.Random(1), 0
    for _ in range(25):
        damaged = bytearray(whole)
        for page in chance.sample(pages, 40):
            damaged[(page - 1) * 512 + chance.choice([chance.randrange(24), chance.randrange(512)])] = \
                chance.randrange(256)
        open(database, "wb").write(damaged)
        refusals += "malformed" in run("tdlat", database, "syscall", "--limit", 1, status=(0, 1)).stderr
    assert refusals
