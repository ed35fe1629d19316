"""The user's own intervals: pairs of events and queries, in every tool that takes a kind."""

import re
import shlex
import shutil
from collections import Counter

import pytest

from support.reports import report
from support.stage import IDLE, MS, START, US, Actor, Stage
from support.tools import query, recording, run, run_json, value
from support.tracedat import Trace

FRAME = 'frame=print[buf =~ "NewFrame"]..print[buf =~ "NewFrame"]'
FRAMES = """SELECT ts, lead(ts) OVER (ORDER BY ts) - ts AS dur, common_utid AS utid
            FROM print WHERE buf LIKE '%NewFrame%'"""
RENDER, HOG = Actor(7, "render", 59), Actor(8, "indexer", 19)


def frames(folder, name="frames.dat", late=(), work=2 * MS):
    """100 frames of 10 ms. Before each of @late, a hog holds the CPU for 5 ms."""
    stage = Stage(IDLE, IDLE)
    for frame in range(100):
        at = MS + frame * 10 * MS
        stage.wake(at, 0, RENDER, "irq")
        if frame in late:
            stage.switch(at + US, 0, "R", HOG)
            at += 5 * MS
        stage.switch(at + 10 * US, 0, "S" if frame in late else "R", RENDER)
        stage.event(at + 20 * US, 0, "print", buf=f"NewFrame {frame}\n")
        stage.event(at + 20 * US + work + frame, 0, "print", buf=f"Done {frame}\n")
        stage.switch(at + 30 * US + work, 0, "S", IDLE)
    return stage.write(folder, name)


@pytest.fixture(scope="module")
def hitch(tmp_path_factory):
    return frames(tmp_path_factory.mktemp("intervals"), late=[40])


def test_one_definition_measures_gates_and_explains(hitch):
    [row] = run_json("tdlat", hitch, "frame", "--define", FRAME)
    worst_ts = START + 391 * MS + 20 * US
    assert [row[key] for key in ("count", "min", "p50", "max", "max_ts", "open")] == [
        99, 5 * MS, 10 * MS, 15 * MS, worst_ts, 1]
    run("tdreport", hitch, "--define", FRAME, "-b", "frame max<=15ms count>=99")
    [verdict] = report(hitch, "--define", FRAME, "-b", "frame max<15ms", status=4)["budgets"]["rows"]
    assert [(each["ts"], each["comm"]) for each in verdict["offenders"]] == [(worst_ts, "render")]
    delay = run_json("tdwhy", hitch, "--define", FRAME, "--kind", "frame")[0]
    assert (delay["ts"], delay["dur"]) == (worst_ts, 15 * MS)
    assert [part["dur"] for part in delay["parts"] if part["name"] == "indexer"] == [5 * MS + 9 * US]


def test_the_report_shows_it_with_a_command_that_gives_the_same(hitch):
    [row] = report(hitch, "--define", FRAME)["defined"]["frame"]["rows"]
    text = run("tdreport", hitch, "--define", FRAME, "--format", "markdown").stdout
    [command] = re.findall(r"^\$ (tdlat .* frame .*)", text, re.M)
    assert run_json(*shlex.split(command)) == [row] and row["max"] == 15 * MS


def test_tddiff_compares_it(tmp_path):
    draw = 'draw=print[buf =~ "^New"]..print[buf =~ "^Done"]'
    rows = run_json("tddiff", frames(tmp_path, "a.dat"), frames(tmp_path, "b.dat", work=4 * MS), "--define", draw)
    assert [rows[0][key] for key in ("change", "kind", "comm", "before", "after", "cause")] == [
        "up", "draw", "render", 2 * MS + 49, 4 * MS + 49, "running render"]


def test_a_query_gives_what_the_pair_does(hitch):
    by_pair = run_json("tdlat", hitch, "--define", FRAME, "--by", "pid")[0]
    [by_query] = run_json("tdlat", hitch, "--define", f"frame={FRAMES};", "--by", "pid")
    assert by_query.items() <= by_pair.items() and by_query["comm"] == "render"


def test_a_query_may_name_its_threads_by_pid(imported):
    by_utid, by_pid = (
        run_json("tdlat", imported("pidreuse.dat"), "--by", "pid", "--define",
                 f"x=SELECT ts + dur AS ts, 1e3 AS dur, {column} FROM sched_wait WHERE dur NOT NULL")
        for column in ("utid", "pid"))
    assert by_pid == by_utid and len(by_pid) > len({row["pid"] for row in by_pid})


def test_further_columns_of_a_query_are_fields(imported):
    database = imported("sched-mix.dat")
    sql = "SELECT ts, dur, cpu, name, value AS bytes, dur > 1e6 AS slow FROM span WHERE kind = 'block'"
    rows = run_json("tdlat", database, "--define", f"io={sql}", "--by", "slow,name", "--sum", "bytes")
    assert sorted((row["slow"], row["name"], row["count"], row["sum"]) for row in rows) == query(
        database, f"SELECT slow, name, count(*), sum(bytes) FROM ({sql}) GROUP BY 1, 2")


@pytest.mark.parametrize("name", ["frames.dat", "gpuvis-amdgpu-staggered.dat.zst"])
def test_recorded_frames_equal_plain_sql(imported, name):
    database = imported(name)
    complete = value(database, "SELECT value FROM meta WHERE key = 'complete_from_ts'")
    [row] = run_json("tdlat", database, "--define", FRAME)
    assert [(row["count"], row["total"], row["min"], row["max"])] == query(
        database, f"SELECT count(dur), sum(dur), min(dur), max(dur) FROM ({FRAMES}) WHERE ts >= ?", complete)
    run("tdreport", database, "--define", FRAME, "-b", f"frame max<{row['max']}ns", status=4)
    delay = run_json("tdwhy", database, "--define", FRAME, "--kind", "frame")[0]
    assert (delay["ts"], delay["dur"]) == (row["max_ts"], row["max"])


def test_the_recorded_hitch_is_the_one_that_the_program_measured(imported):
    longest, start = re.search(r"longest_ms=(\S+) from=(\S+)", recording("frames.truth.txt").read_text()).groups()
    delay = run_json("tdwhy", imported("frames.dat"), "--define", FRAME, "--kind", "frame")[0]
    assert (delay["ts"], delay["dur"]) == pytest.approx((float(start) * 1e9, float(longest) * MS), abs=5 * MS)
    assert delay["culprit_comm"] == "indexer"


@pytest.mark.parametrize("definition", [FRAME, f"frame={FRAMES}"])
def test_a_frame_across_a_gap_is_cut_and_no_budget_passes(tmp_path, definition):
    trace = Trace(cpus=2)
    for at in (0, 10, 20, 60, 70):
        trace.add(START + at * MS, 0, "print", common_pid=7, buf="NewFrame\n")
    trace.add(START, 1, "print", buf="other\n")
    trace.add(START + 25 * MS, 1, "print", buf="other\n")
    trace.gap(1, count=3)
    trace.add(START + 55 * MS, 1, "print", buf="other\n")
    path = trace.write(tmp_path / "gap.dat")
    [row] = run_json("tdlat", path, "--define", definition)
    assert (row["count"], row["cut"], row["max"]) == (3, 1, 10 * MS)
    run("tdreport", path, "--define", definition, "-b", "frame max<20ms", status=5)


def test_a_file_defines_for_its_budgets_and_for_other_tools(hitch, tmp_path):
    file = tmp_path / "budgets"
    file.write_text(f"frame max<20ms  # it's defined below\ndefine {FRAME}  # a frame's length\n"
                    "define hash = SELECT ts, 5 AS dur \\\n  FROM print WHERE buf != '#'\n")
    assert {"frame", "hash"} <= set(report(hitch, "--budgets", file)["defined"])
    assert run_json("tdlat", hitch, "hash", "--definitions", file)[0]["total"] == 5 * 201
    file.write_text("wakeup max<1s\n")
    assert "no definition" in run("tdlat", hitch, "--definitions", file, status=2).stderr


@pytest.mark.parametrize("definition", ["x=kmalloc:ptr..kfree:ptr", "x=SELECT ts, 1 AS dur FROM kmalloc"])
def test_events_that_were_not_recorded_cannot_be_judged(hitch, definition):
    assert "kmalloc" in run("tdlat", hitch, "--define", definition, status=1).stderr
    assert "kmalloc" in run("tdreport", hitch, "--define", definition, "-b", "x count>0", status=5).stdout
    assert "x cannot be measured" in run("tdreport", hitch, "--define", definition).stdout


@pytest.mark.parametrize("definition, complaint", [
    ("print..print", "no name"), ("=print..print", "not a name"), ("a b=print..print", "not a name"),
    ("wakeup=print..print", "built-in"), ("cpu=print..print", "taken"), ("x=print", "no .."),
    ("x=print..", "each side"), ("x=a..b..c", "each side"), ('x=print[buf == "a..print', "not closed"),
    ("x=print[buf ==]..print", "in [buf ==]: expected"), ("x=print..print[CPU == 1]:pid", "must end with the ]"),
    (r'x=print[buf =~ "\("]..print', "regular expression"),
    ("x=print[bfu == 1]..print", 'x: print has no field "bfu"'), ("x=print[buf > 1]..print", "not a number"),
    ("x=print:ip..print", "same number"), ("x=SELECT ts FROM print", "no column dur"),
    ("x=SELECT ts, dur FORM span", "syntax error"), ("x=SELECT ts, buf AS dur FROM print", "whole number"),
    ("x=SELECT ts, 16.7 AS dur FROM print", "count nanoseconds"),
    ("x=SELECT 1 AS ts, -1 AS dur", "negative"), ("x=SELECT 1 AS ts, :d AS dur", "parameter"),
    ("x=SELECT 1 AS ts, 1 AS dur; DROP TABLE print", "one statement"),
    ("x=WITH a AS (SELECT 1) DELETE FROM print", "only read"),
    ("x=SELECT symbol_option('sysroot', '/') AS ts, 1 AS dur", "only read"),
])
def test_a_mistake_is_pointed_at(hitch, definition, complaint):
    done = run("tdlat", hitch, "--define", definition, status=2)
    assert complaint in done.stderr and not done.stdout


def test_a_name_has_one_meaning(hitch):
    run("tdlat", hitch, "--define", FRAME, "--define", FRAME)
    assert "already defined" in run("tdlat", hitch, "--define", FRAME, "--define", "frame=a..b", status=2).stderr


def test_a_definition_leaves_the_database_as_it_was(imported, tmp_path):
    database = shutil.copy(imported("inversion.dat"), tmp_path)
    before = open(database, "rb").read()
    run("tdreport", database, "--define", "x=SELECT ts, dur, utid FROM sched_wait")
    assert open(database, "rb").read() == before


@pytest.mark.parametrize("condition", [
    "prev_state == 1 && next_pid != 0", 'next_comm =~ "^P.NG" || CPU == 2', "prev_prio - next_prio > 10",
    'prev_comm == "storm" && !(common_pid & 1)',
])
def test_a_condition_keeps_what_the_same_filter_does(imported, tmp_path, condition):
    run("tdimport", recording("sched-mix.dat"), "-o", tmp_path / "kept.db", "--filter", f"sched_switch: {condition}")
    side = f"sched_switch:buffer_id[{condition}]"
    [row] = run_json("tdlat", imported("sched-mix.dat"), "--pair", side, side)
    assert row["count"] + row["open"] == value(tmp_path / "kept.db", "SELECT count(*) FROM sched_switch") > 0


def test_leaks_by_function(imported):
    database = imported("frames.dat")
    held = {}
    for row in run_json("tdsql", database, """
            SELECT ts, eid, ptr, ksym(call_site) AS function, bytes_alloc FROM kmalloc
            UNION ALL SELECT ts, eid, ptr, NULL, NULL FROM kfree ORDER BY ts, eid"""):
        held[row["ptr"]] = row
    leaked = [row for row in held.values() if row["function"]]
    rows = run_json("tdlat", database, "--pair", "kmalloc:ptr", "kfree:ptr", "--open", "--by", "call_site",
                    "--sum", "bytes_alloc")
    assert {row["call_site"]: (row["count"], row["open"], row["sum"]) for row in rows} == {
        function: (count, count, sum(row["bytes_alloc"] for row in leaked if row["function"] == function))
        for function, count in Counter(row["function"] for row in leaked).items()}
    assert [row["sum"] for row in rows] == sorted((row["sum"] for row in rows), reverse=True)
    assert [row["count"] for row in rows if row["call_site"] == "newque"] == [5]  # as planted


def test_fields_are_shown_as_the_kernel_prints_them(imported):
    database = imported("sched-mix.dat")
    rows = run_json("tdlat", database, "--pair", "softirq_entry:cpu", "softirq_exit:cpu", "--by", "vec")
    assert {row["vec"]: row["count"] for row in rows} == dict(
        query(database, "SELECT name, count(*) FROM span WHERE kind = 'softirq' GROUP BY 1"))
    rows = run_json("tdlat", database, "--pair", "block_rq_issue:sector", "block_rq_complete:sector",
                    "--by", "dev,rwbs,bytes")
    assert {(row["dev"], row["rwbs"], row["bytes"]) for row in rows} == {
        ("254,0", "WS", 8192), ("254,0", "RS", 4096), ("254,0", "FF", 0)}


def test_a_field_that_is_named_like_a_key(imported):
    database = imported("inversion.dat")
    rows = run_json("tdlat", database, "--pair", "sched_waking:pid", "sched_switch:next_pid", "--by", "start.comm")
    assert {row["start.comm"] for row in rows} == {comm for comm, in query(database, "SELECT comm FROM sched_waking")}


def test_a_pair_with_no_key_has_no_name(imported):
    rows = run_json("tdlat", imported("sched-mix.dat"), "--pair", "sys_enter", "sys_exit", "--by", "name")
    assert [row["name"] for row in rows] == [None]


def test_a_request_outlives_the_thread_that_made_it(tmp_path):
    stage = Stage(RENDER)
    stage.trace.define("demo", "ask", ["int id"])
    stage.trace.define("demo", "answer", ["int id"])
    stage.event(MS, 0, "ask", id=1)
    stage.event(MS, 0, "answer", id=2)
    stage.event(2 * MS, 0, "sched_process_exit", pid=RENDER.pid, comm=RENDER.comm)
    stage.switch(3 * MS, 0, "X", IDLE)
    stage.event(50 * MS, 0, "print", buf="end\n")
    assert run_json("tdlat", stage.write(tmp_path), "--pair", "ask:id", "answer:id")[0]["open_max"] == 49 * MS
