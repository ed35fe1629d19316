"""tdimport --verify."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from support.showcase import showcase
from support.tools import CORPUS, ROOT, recording, run, value

LEFT_OUT = {"bench-mixed.dat", "funcgraph.dat", "osnoise.dat", "latency.dat", "latency-v6.dat",
            "k7.3-zlib.dat"}
RECORDINGS = {path.name for folder in (ROOT / "samples" / "traces", CORPUS / "traces", CORPUS / "public")
              for path in folder.glob("*.dat*")}


@pytest.mark.parametrize("name", sorted(RECORDINGS - LEFT_OUT))
def test_recordings_agree_with_libtracecmd(name, imported, tmp_path):
    database = shutil.copy(imported(name), tmp_path / "t.db")
    events = value(database, "SELECT count(*) FROM events")
    assert f" {events:,} events and" in run("tdimport", "--verify", recording(name), "-o", database).stdout


@pytest.mark.parametrize("change, words", [
    ("UPDATE kinds SET plain = 4294967294", "plain is '4294967294'"),
    ("UPDATE kinds SET pair_1 = NULL", "pair_1"),
    ("UPDATE kinds SET near = 'clos'", "near"),
    ("UPDATE kinds SET mac = x'010200040507'", "mac"),
    ("UPDATE kinds SET deltas = '[-1]'", "deltas"),
    ("UPDATE kinds SET cpus = '[0,2]'", "cpus"),
    ("UPDATE kinds SET common_pid = 8", "common_pid"),
    ("UPDATE kinds SET common_cpu = 1", "another CPU"),
    ("UPDATE kinds SET ts = ts + 1", "no row"),
    ("UPDATE unknown_999 SET data = x'00'", "data"),
    ("DELETE FROM stack_frame WHERE depth = 9", "stack_id"),
    ("DELETE FROM event_field WHERE name = 'huge'", "huge has no column"),
    ("DELETE FROM lost", "no row in lost"),
    ("INSERT INTO bputs (ts, eid) VALUES (1, 99)", "bputs has 2 rows"),
])
def test_a_changed_database_is_caught(change, words, tmp_path):
    trace = showcase().write(tmp_path / "t.dat")
    run("tdimport", trace)
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute(change)
    assert words in run("tdimport", "--verify", trace, status=1).stderr


def test_a_database_that_lacks_what_is_given_is_made_again(tmp_path):
    trace = showcase().write(tmp_path / "t.dat")
    (tmp_path / "lscpu").write_text("# CPU,Node\n" + "".join(f"{cpu},{cpu % 2}\n" for cpu in range(8)))
    run("tdimport", trace)
    run("tdimport", "--verify", trace, "--topology", tmp_path / "lscpu")
    assert value(tmp_path / "t.db", "SELECT node FROM td_topology WHERE cpu = 1") == 1


def test_a_selection_from_a_pipe_is_verified(tmp_path):
    done = run("tdimport", "--verify", "-", "-e", "sched_switch", "-o", tmp_path / "t.db",
               input=showcase().to_bytes(), text=False)
    assert b"libtracecmd, 12 events" in done.stdout


def test_it_says_when_libtracecmd_cannot_read(tmp_path):
    trace = showcase(version=6)
    trace.option(8, "gpuvis keeps text here")
    done = run("tdimport", "--verify", trace.write(tmp_path / "t.dat"), status=3)
    assert "not verified: libtracecmd cannot read this file" in done.stderr
    assert "verified" not in done.stdout
    assert value(tmp_path / "t.db", "SELECT count(*) FROM sched_switch") == 12
