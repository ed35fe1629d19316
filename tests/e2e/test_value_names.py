"""Values by name: symbolic(), printed(), td_field_name, and tdsql's tables for people."""

import gzip
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.tools import BUILD, SANITIZED, query, recording, run, run_json, trace_cmd_report
from support.tracedat import Trace

EVENT = re.compile(r"^.*?-\d+ +\[(\d+)\] +(?:\S+ +)?([\d.]+): (\S+): +(.*)$", re.M)


def rows(database, sql):
    return [tuple(row.values()) for row in run_json("tdsql", database, input=sql)]


def names_by_event(database):
    """For each event with a field that has names: its CPU, time and kind, and each of its values' names."""
    fields = rows(database, "SELECT DISTINCT t.name, table_name, field FROM td_field_name JOIN event_type t"
                            " ON id = type_id")
    return rows(database, " UNION ALL ".join(
        f"""SELECT common_cpu, ts, '{event}', symbolic('{event}', '{field}', "{field}") FROM "{table}" """
        for event, table, field in fields))


def has_name(text, name):
    return re.search(rf"(?<![\w|]){re.escape(name)}(?![\w|+])", text)


def test_names_are_those_of_trace_cmd(imported):
    texts = {(int(cpu), int(ts.replace(".", "")), event): text
             for cpu, ts, event, text in EVENT.findall(trace_cmd_report(recording("all-events.dat")))}
    named = [row for row in names_by_event(imported("all-events.dat")) if row[3]]
    compared = [(event, name, texts[cpu, ts, event]) for cpu, ts, event, name in named
                if event != "timer_start" and "FAILED TO PARSE" not in texts[cpu, ts, event]]
    assert [row for row in compared if not has_name(row[2], row[1])] == []
    assert len({event for event, _, _ in compared}) > 30
    assert {"TIMER", "GFP_KERNEL", "R+", "S", "TCP_ESTABLISHED"} <= {name for _, name, _ in compared}


def test_timer_flags_are_the_kernels(imported):
    """libtraceevent 1.7 prints D|P|I for every timer."""
    text = gzip.decompress(recording("all-events.kernel.txt.gz").read_bytes()).decode(errors="replace")
    ours = rows(imported("all-events.dat"), "SELECT symbolic('timer_start', 'flags', flags) FROM timer_start")
    assert sorted(name or "" for name, in ours) == sorted(re.findall(r" timer_start: .* flags=(.*)", text))
    assert any(name for name, in ours)


def test_symbolic_gives_null_where_the_format_has_no_name(imported):
    assert rows(imported("all-events.dat"), """
        SELECT symbolic('irq:softirq_entry', 'vec', 7) a, symbolic('softirq_entry', 'vec', 77) b,
            symbolic('softirq_entry', 'vec', NULL) c, symbolic('sched_switch', 'prev_pid', 1) d,
            symbolic('sched_switch', 'prev_state', 0) e""") == [("SCHED", None, None, None, "R")]
    assert "no event softirq_entry with a field vex" in run(
        "tdsql", imported("all-events.dat"), "SELECT symbolic('softirq_entry', 'vex', 7)").stderr


def test_printed_is_what_tdshow_prints(imported):
    for name in ("all-events.dat", "stacks.dat", "text-twin.txt.zst"):
        assert rows(imported(name), "SELECT printed(ts, eid) FROM events ORDER BY ts, eid") == [
            (row["text"],) for row in run_json("tdshow", imported(name))]
    assert rows(imported("stacks.dat"), "SELECT printed(1, 1), printed(NULL, 1)") == [(None, None)]


@pytest.fixture
def machine(tmp_path):
    def write(*isas):
        trace = Trace()
        trace.define("kvm", "leave", ["u32 reason", "u32 isa", "u32 mode"],
                     '"reason %s%s%s mode %s", (REC->isa == 1) ? __print_symbolic(REC->reason & 0xffff, {12, "HLT"})'
                     ' : __print_symbolic(REC->reason, {12, "CR12"}, {-1, "INVALID"}),'
                     ' (REC->isa == 1 && REC->reason & ~0xffff) ? " " : "",'
                     ' REC->isa == 1 ? __print_flags(REC->reason & ~0xffff, " ", {0x80000000, "FAILED"}) : "",'
                     ' __print_symbolic((REC->mode >> 8) & 3, {1, "one"}, {1, "again"}, {2, "two"})')
        trace.define("net", "peer", ["u8 v4[4]", "u8 v6[16]", "char mac[6]", "u32 word"],
                     '"%pI4 %pI6c %pM %pI4", REC->v4, REC->v6, REC->mac, &REC->word')
        for ts, isa in enumerate(isas):
            trace.add(ts, 0, "leave", reason=12, isa=isa)
        trace.add(9, 0, "peer", v4=bytes([10, 0, 0, 1]), v6=bytes(15) + b"\1", mac=b"\2\0\0\0\0\xfe",
                  word=bytes([192, 168, 0, 7]))
        run("tdimport", trace.write(tmp_path / "t.dat"))
        return tmp_path / "t.db"
    return write


@pytest.mark.parametrize("isas, names, table", [
    ([1, 1], ("HLT", "HLT FAILED"), [(12, "HLT", 0), (0x80000000, "FAILED", 1)]),
    ([2], ("CR12", None), [(12, "CR12", 0), (0xffffffff, "INVALID", 0)]),
    ([1, 2], (None, None), []),
])
def test_a_name_may_depend_on_another_field(machine, isas, names, table):
    database = machine(*isas)
    assert rows(database, "SELECT symbolic('leave', 'reason', 12), symbolic('leave', 'reason', 0x8000000c)") == [names]
    assert query(database, "SELECT value, name, is_flag FROM td_field_name WHERE field = 'reason'") == table
    assert query(database, "SELECT value, name FROM td_field_name WHERE field = 'mode'") == [(256, "one"), (512, "two")]


def test_people_see_names_and_programs_numbers(machine):
    database = machine(1)
    sql = "SELECT reason AS why, reason + 0 AS sum, v4, v6, mac, word FROM leave, peer"

    def cells(*options, sql=sql):
        return re.split(r"[ ,]+", run("tdsql", database, sql, *options).stdout.splitlines()[-1].strip())

    assert cells() == ["HLT", "12", "10.0.0.1", "::1", "02:00:00:00:00:fe", "192.168.0.7"]
    assert cells("--format", "csv")[:3] == cells("--plain")[:3] == ["12", "12", "0a000001"]
    for union in ("SELECT reason FROM leave UNION ALL SELECT 12", "SELECT 12 UNION ALL SELECT reason FROM leave"):
        assert "HLT" not in run("tdsql", database, f"SELECT * FROM ({union})").stdout


def test_a_database_without_the_table_gives_the_same_names(tmp_path, imported):
    earlier = shutil.copy(imported("all-events.dat"), tmp_path / "earlier.db")
    with closing(sqlite3.connect(earlier)) as connection:
        connection.executescript("DROP TABLE td_field_name; DELETE FROM meta WHERE key GLOB 'deriv*'")
    everything = "SELECT * FROM td_field_name"
    assert rows(earlier, everything) == query(imported("all-events.dat"), everything) != []


@pytest.mark.skipif(SANITIZED, reason="the shell lacks the sanitizers' runtime")
def test_the_extension_lets_its_connection_close(imported):
    shell = shutil.which("sqlite3") or pytest.skip("there is no sqlite3")
    done = subprocess.run(
        [shell, "-readonly", "-cmd", f".load {BUILD}/lib/tdsqlite", imported("all-events.dat"),
         "SELECT printed(ts, eid), symbolic(name, 'vec', 1) FROM events WHERE name = 'softirq_exit' LIMIT 1"],
        capture_output=True, text=True)
    assert re.fullmatch(r"vec=\d \[action=\w+\]\|TIMER\n", done.stdout) and done.stderr == ""


def test_tables_that_call_printed_cannot_make_it_call_itself(tmp_path, imported):
    database = shutil.copy(imported("inversion.dat"), tmp_path)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("ALTER TABLE event_field RENAME TO kept;"
                                 "CREATE VIEW event_field AS SELECT * FROM kept WHERE printed(type_id, 1) ISNULL")
    assert "own tables call printed()" in run("tdsql", database, "SELECT printed(1, 1)", status=1).stderr
