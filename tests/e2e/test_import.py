"""What tdimport puts in the database."""

import gzip
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from support.tools import ROOT, assert_same_rows, query, recording, run, value
from support.tracedat import Trace

# What trace-cmd report counts in each.
EVENT_COUNTS = {
    "all-events.dat": 19400, "arch-i686-funcgraph.dat": 1426, "arch-i686-lost.dat": 12073,
    "arch-i686-stacks.dat": 102, "arch-ppc64le-funcgraph.dat": 2365, "arch-ppc64le.dat": 6142,
    "arch-s390x-funcgraph.dat": 1458, "arch-s390x-stacks.dat": 98, "arch-s390x.dat": 9558,
    "counter-clock.dat": 485, "date.dat": 354, "empty.dat": 0, "funcgraph.dat": 172895, "function.dat": 339,
    "instances.dat": 7319, "inversion.dat": 2647, "k7.3-funcgraph.dat": 11893, "k7.3-sched-mix.dat": 11902,
    "k7.3-subbuf16k.dat": 2368, "k7.3-zlib.dat": 2418, "lost.dat": 16967, "osnoise.dat": 137932,
    "overwritten.dat": 12067, "pidreuse.dat": 1532, "probes.dat": 383, "sched-mix.dat": 40582,
    "stacks.dat": 348, "text-twin.dat": 6522, "timerlat.dat": 4677, "ts-offset.dat": 403, "tsc.dat": 501,
    "tsc2nsec.dat": 485, "v6-instances.dat": 270, "v6.dat": 8905,
    "kinmax-i686-smp-fifo.dat.zst": 1154, "lisa-arm64-rtapp-bprint.dat.zst": 7820,
    "trappy-arm32-thermal-bprint.dat.zst": 525, "trappy-arm32-thermal-dynarray.dat.zst": 1411,
    "trappy-arm64-sched-ls.dat.zst": 757, "wsdias-i686-function.dat.zst": 15127,
}


def integrity_without_views(database, copy):
    """SQLite 3.40 can miss leaked pages in a database that has views."""
    shutil.copy(database, copy)
    with closing(sqlite3.connect(copy)) as connection:
        connection.executescript("PRAGMA synchronous = OFF; DROP VIEW events; DROP VIEW event_text")
    return value(copy, "PRAGMA integrity_check")


@pytest.mark.parametrize("name", EVENT_COUNTS)
def test_every_event_is_stored_alike_by_both_writers(name, imported, tmp_path):
    database, count = imported(name), EVENT_COUNTS[name]
    assert query(database, "SELECT count(*), count(DISTINCT eid) FROM events") == [(count, count)]
    assert value(database, "SELECT count(fields) FROM event_text") == count
    assert value(database, "SELECT total(count) FROM event_type") == count
    assert value(database, "SELECT total(events) FROM cpu_stat") == count
    assert integrity_without_views(database, tmp_path / "copy.db") == "ok"
    run("tdimport", recording(name), "-o", tmp_path / "sql.db", "--writer", "sql", "-j", 1)
    assert_same_rows(database, tmp_path / "sql.db")


def test_the_file_is_marked_and_described(imported):
    database = imported("arch-s390x.dat")
    assert value(database, "PRAGMA application_id") == 0x54444231
    assert value(database, "PRAGMA user_version") == 1
    meta = dict(query(database, "SELECT key, value FROM meta"))
    expected = {"architecture": "s390x", "byte_order": "big", "long_size": 8, "cpus": 4, "page_size": 4096}
    assert expected.items() <= meta.items()
    assert query(database, "SELECT min(ts), max(ts) FROM events") == [(meta["first_ts"], meta["last_ts"])]


def test_clashing_names(imported):
    database = imported("probes.dat")
    tables = query(database, "SELECT system, table_name FROM event_type WHERE name = 'sched_switch'")
    assert sorted(tables) == [("demo", "demo_sched_switch"), ("sched", "sched_switch")]
    columns = 'ts_2, cpu, pid, id, rowid, "Value", value_2, big'
    assert query(database, f'SELECT DISTINCT {columns} FROM "select"') == [(1, 2, 3, 4, 5, 6, 7, -1)]
    texts = ["plain", "two words", "it's \"q\"", "", r"bad\xff\xfe", "<b>=1+2</b>"]
    calls = query(database, 'SELECT text, "order", "group", "index" FROM call ORDER BY ts')
    assert calls == [(text, -i, 100 + i, 1000 * i) for i, text in enumerate(texts)]
    assert value(database, "SELECT count(*) FROM print WHERE buf LIKE '%' || char(10)") == 0


def test_a_shared_name_stays_the_kernels_under_a_selection(tmp_path):
    run("tdimport", recording("probes.dat"), "-o", tmp_path / "t.db", "--event", "demo:sched_switch")
    assert query(tmp_path / "t.db", "SELECT table_name FROM event_type") == [("demo_sched_switch",)]


def test_awkward_names_in_the_stock_shell(imported):
    truth = recording("sched-mix.truth.txt").read_text()
    renames = re.findall(r"rename tid=(\d+) .* final_hex=(\w+)", truth)
    expected = {pid: bytes.fromhex(name).decode(errors="backslashreplace") for pid, name in renames}
    shell = subprocess.run(["sqlite3", "-batch", imported("sched-mix.dat"), "SELECT pid, hex(comm) FROM thread"],
                           capture_output=True, text=True, check=True)
    rows = (line.split("|") for line in shell.stdout.splitlines())
    names = {pid: bytes.fromhex(name).decode() for pid, name in rows}
    assert len(expected) == 12 and expected.items() <= names.items()


def test_event_text_has_the_kernels_values(imported):
    text = gzip.decompress(recording("arch-s390x.kernel.txt.gz").read_bytes()).decode(errors="replace")
    expected = re.findall(r"irq_handler_entry: (irq=.*)", text)
    sql = "SELECT fields FROM event_text WHERE name = 'irq_handler_entry' ORDER BY ts, eid"
    assert expected and [fields for (fields,) in query(imported("arch-s390x.dat"), sql)] == expected


def test_gaps_add_up_to_the_kernels_overrun(imported, tmp_path):
    database = imported("lost.dat")
    overruns = [(0, 2513), (1, 3421), (2, 4298), (3, 4491)]
    assert query(database, "SELECT cpu, sum(count) FROM lost GROUP BY cpu") == overruns
    assert query(database, "SELECT cpu, overrun FROM cpu_stat") == overruns
    done = run("tdimport", recording("lost.dat"), "-o", tmp_path / "t.db", "--event", "sched_switch", "--cpu", 0)
    assert "14,723 lost in 12 gaps" in done.stdout and "lost 14,723 events" in done.stderr
    assert value(tmp_path / "t.db", "SELECT count(*) FROM lost") == 12


def test_a_wrapped_buffer_is_complete_from_its_last_cpu(imported):
    complete_from = value(imported("overwritten.dat"), "SELECT value FROM meta WHERE key = 'complete_from_ts'")
    assert abs(complete_from - 131_150_000_000) < 1_000_000


@pytest.mark.parametrize("options, condition", [
    (["--event", "sched_wak*", "--event", "irq"], "name GLOB 'sched_wak*' OR name GLOB '*irq_*'"),
    (["--event", "sched:*switch,sys_exit"], "name IN ('sched_switch', 'sys_exit')"),
    (["--cpu", "1,3"], "cpu IN (1, 3)"),
    (["--from", "+100ms", "--to", "-0.5s"], "ts BETWEEN :first + 100000000 AND :last - 500000000"),
    (["--event", "sched_switch", "--filter", "sched_switch: next_prio < 100 && prev_pid == 0"],
     "eid IN (SELECT eid FROM sched_switch WHERE next_prio < 100 AND prev_pid = 0)"),
])
def test_selections(options, condition, imported, tmp_path):
    whole, part = imported("sched-mix.dat"), tmp_path / "part.db"
    [(first, last)] = query(whole, "SELECT min(ts), max(ts) FROM events")
    condition = condition.replace(":first", str(first)).replace(":last", str(last))
    run("tdimport", recording("sched-mix.dat"), "-o", part, *options)
    expected = query(whole, f"SELECT * FROM event_text WHERE {condition} ORDER BY ts, eid")
    assert expected and query(part, "SELECT * FROM event_text ORDER BY ts, eid") == expected


@pytest.mark.parametrize("options, words", [
    (["--event", "shed_switch"], "no event matches 'shed_switch'"),
    (["--from", "soon"], "not a time"),
    (["--from", "100ms"], "write a + before"),
    (["--to", "1s"], "write a + before"),
    (["--from", "+2s", "--to", "+1s"], "later than"),
    (["--cpu", "one"], "not a list of CPUs"),
    (["--clock-hz", "fast"], "not a clock rate"),
    (["--writer", "pen"], "bulk or sql"),
])
def test_wrong_usage(options, words, tmp_path):
    assert words in run("tdimport", recording("stacks.dat"), "-o", tmp_path / "t.db", *options, status=2).stderr
    assert os.listdir(tmp_path) == []


def test_a_time_range_is_a_seek(imported):
    for table in ("sched_switch", "span", "sched_slice"):
        plan = query(imported("sched-mix.dat"),
                     f"EXPLAIN QUERY PLAN SELECT * FROM {table} WHERE ts BETWEEN 5 AND 6")
        assert plan[0][3].startswith("SEARCH"), plan


def test_no_event_takes_the_name_of_a_fixed_table(imported, tmp_path):
    fixed = [name for name, in query(imported("stacks.dat"), "SELECT name FROM sqlite_master WHERE type != 'index'"
                                                             " EXCEPT SELECT table_name FROM event_type")]
    trace = Trace()
    for ts, name in enumerate(fixed, 1):
        trace.add(ts, 0, trace.define("demo", name, ["int n"]), n=ts)
    run("tdimport", trace.write(tmp_path / "t.dat"))
    tables = dict(query(tmp_path / "t.db", "SELECT name, table_name FROM event_type"))
    assert len(tables) == len(fixed) > 20 and set(tables.values()).isdisjoint(fixed)
    for n, name in enumerate(fixed, 1):
        assert value(tmp_path / "t.db", f'SELECT n FROM "{tables[name]}"') == n


def test_the_schema_reference_is_current():
    subprocess.run([sys.executable, ROOT / "scripts/schema_doc.py", "--check"], check=True)
