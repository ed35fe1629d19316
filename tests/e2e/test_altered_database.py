"""A database that is no longer as tdimport left it gets a message from every tool, never a crash."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.tools import query, run, value

TOOLS = [["tdlat"], ["tdwhy"], ["tdreport", "--format=text"], ["tdshow"], ["tdexport", "--format=perfetto"]]


@pytest.fixture
def database(imported, tmp_path):
    return shutil.copy(imported("pidreuse.dat"), tmp_path / "t.db")


def failures(database):
    runs = [run(name, database, *options, status=(0, 1, 3), text=False) for name, *options in TOOLS]
    messages = [done.stderr.splitlines()[-1] for done in runs if done.returncode == 1]
    assert all(b"t.db: " in message for message in messages), messages
    return messages


def change(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("PRAGMA legacy_alter_table = ON;" + script)


@pytest.mark.parametrize("table", ["meta", "thread", "sched_wait", "event_type"])
def test_a_dropped_table(table, database):
    change(database, f"DROP TABLE {table}")
    assert any(table.encode() in message for message in failures(database))


@pytest.mark.parametrize("junk", ["NULL", "'text'", "-9223372036854775807"])
def test_retyped_tables(junk, database):
    for table in "thread", "sched_wait", "sched_slice", "thread_state":
        columns = [f"iif((utid + {index}) % 5, {name}, {junk}) AS {name}"
                   for index, name, *_ in query(database, f"PRAGMA table_info({table})")]
        change(database, f"CREATE TABLE new AS SELECT {', '.join(columns)} FROM {table};"
                         f"DROP TABLE {table}; ALTER TABLE new RENAME TO {table}")
    failures(database)


def test_an_overwritten_page(database):
    data = database.read_bytes()
    page_size = value(database, "PRAGMA page_size")
    at = (value(database, "SELECT rootpage FROM sqlite_master WHERE name = 'thread'") - 1) * page_size
    database.write_bytes(data[:at] + random.Random(1).randbytes(page_size) + data[at + page_size:])
    assert failures(database)
