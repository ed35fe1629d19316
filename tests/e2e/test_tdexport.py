import json
import os
import pty
import random
import re
import resource
import shutil
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from support.perfetto import CPU_IDLE, GENERIC, PRINT, WAKING, Perfetto, message, repeated
from support.story import Story
from support.tools import query, recording, run, tool, trace_cmd_report, value

UNKNOWN_TIDS = 1 << 23


def perfetto(database, *options):
    return Perfetto(run("tdexport", database, "--format", "perfetto", *options, text=False).stdout)


def session(trace, *options):
    return json.loads(run("tdexport", trace, "--format", "kernelshark", *options).stdout)


def test_perfetto_shows_a_story(tmp_path):
    story = Story(tmp_path)
    story.switch(100, 0, 7)
    story.switch(110, 1, 8)
    story.switch(200, 0, 0, "D")
    story.wake(300, 1, 7, target_cpu=0)
    story.switch(350, 0, 7)
    story.switch(400, 0, 9, "R+")
    story.switch(450, 0, 7, "I")
    story.rows("SELECT 1")
    trace = perfetto(story.database)
    assert [(run.ts, run.dur, run.pid, run.end_state) for run in trace.runs()] == [
        (100, 100, 7, "D"), (200, 150, 0, "R"), (350, 50, 7, "R+"), (400, 50, 9, "I")]
    [(ts, cpu, waker, woken)] = trace.ftrace[WAKING]
    assert (ts, cpu, waker, message(woken)[2]) == (300, 1, 8, 7)


@pytest.mark.parametrize("name", ["lost.dat", "all-events.dat", "arch-s390x-funcgraph.dat"])
def test_perfetto_holds_every_slice_and_span(imported, name):
    database = imported(name)
    trace = perfetto(database)
    assert set(trace.runs()) >= set(query(database, """
        SELECT cpu, ts, dur, pid, end_state, priority FROM sched_slice JOIN thread USING (utid)
        WHERE quality = 'exact' AND dur NOTNULL""")) != set()
    whole = [(each.category, each.ts, each.dur, each.name, each.annotations.get("value")) for each in trace.slices
             if each.category != "lost" and not each.name.endswith((" (cut)", " (unfinished)"))]
    assert Counter(whole) == Counter(query(
        database, "SELECT kind, ts, dur, name, value FROM span WHERE dur NOTNULL AND quality != 'cut'"))
    assert len([each for each in trace.slices if each.category != "state"]) == value(
        database, "SELECT (SELECT count(*) FROM span) + (SELECT count(*) FROM lost)")


def test_perfetto_sees_a_wait_that_begins_with_the_switch_out(tmp_path):
    story = Story(tmp_path)
    story.switch(100, 1, 7)
    story.switch(110, 0, 8)
    story.wake(190, 0, 7, target_cpu=1)
    story.switch(200, 1, 0, "S")
    story.switch(260, 1, 7)
    assert story.rows("SELECT ts, dur FROM sched_wait") == [(200, 60)]
    assert perfetto(story.database).states()[7] == [(100, "Running"), (200, "S"), (201, "R"), (260, "Running")]


@pytest.mark.parametrize("name", ["inversion.dat", "lost.dat"])
def test_perfetto_gives_threads_the_states_that_we_do(imported, name):
    database = imported(name)
    states = {(pid, ts, state) for pid, changes in perfetto(database).states().items() for ts, state in changes}
    ours = query(database, """
        SELECT pid, ts, state FROM thread_state s JOIN thread USING (utid) WHERE pid AND state IN ('S', 'D', 'I')
        AND EXISTS (SELECT 1 FROM sched_switch e WHERE e.ts = s.ts AND prev_pid = pid)""")
    assert set(ours) <= states and ours


def test_perfetto_marks_the_waits_that_a_loss_cut(imported):
    database = imported("lost.dat")
    trace = perfetto(database)
    cut = query(database, "SELECT ts, pid, kind FROM sched_wait WHERE quality = 'cut' AND dur")
    marked = {(each.ts, trace.thread_of(each.track)[2]) for each in trace.slices
              if each.name == "Waiting for a CPU (cut)"}
    woken = {(ts - early, message(data)[2]) for ts, _, _, data in trace.ftrace[WAKING] for early in (0, 1)}
    assert {row[:2] for row in cut} <= marked and {row[:2] for row in cut if row[2] != "preempt"} <= woken and cut


@pytest.mark.parametrize("name", ["all-events.dat", "probes.dat"])
def test_perfetto_gets_each_event_once(imported, name):
    database = imported(name)
    trace = perfetto(database, "--event", "*")
    counts = Counter(message(event[3])[1].decode() for event in trace.ftrace[GENERIC])
    counts["print"] += len(trace.ftrace[PRINT])
    counts["cpu_idle"] += len(trace.ftrace[CPU_IDLE])
    ours = Counter(dict(query(database, "SELECT name, count(*) FROM events GROUP BY name")))
    ours["sched_waking"] -= value(database, "SELECT count(waking_ts) FROM sched_wait")
    del ours["sched_switch"]
    assert +counts == +ours


def test_perfetto_is_given_only_the_markers_that_it_can_parse(tmp_path):
    parsed = ["C|7|depth|-3", "S|7|load|1", "I|7|tick", "H|7|track|9"]
    plain = ["hello", "Cache|7|x", "C|7|load|0.5", "S|7|load", "I|x|tick"]
    (tmp_path / "a.txt").write_text("".join(
        f"pump-7 [000] ..... 1.{at:06}: tracing_mark_write: {line}\n" for at, line in enumerate(parsed + plain)))
    trace = perfetto(tmp_path / "a.txt")
    assert [message(event[3])[2].decode() for event in trace.ftrace[PRINT]] == parsed
    assert [message(repeated(event[3], 2)[-1])[3].decode() for event in trace.ftrace[GENERIC]] == plain


def test_perfetto_draws_a_defined_kind(imported):
    database = imported("inversion.dat")
    trace = perfetto(database, "--define", "late=SELECT ts, 300 * dur AS dur FROM sched_wait WHERE dur")
    assert sorted((each.ts, each.dur) for each in trace.slices if each.category == "late") == query(
        database, "SELECT ts, 300 * dur FROM sched_wait WHERE dur ORDER BY 1, 2")
    assert 'kind="late"' in run("tdexport", database, "-f", "openmetrics", "--define",
                                "late=SELECT ts, dur FROM sched_wait").stdout


def test_perfetto_uses_as_few_tracks_as_overlapping_intervals_need(imported):
    chance = random.Random(1)
    intervals = [(9 * 10**9 + 10 * step, 10 * chance.randrange(200) + 5) for step in range(500)]
    values = ", ".join(map(str, intervals))
    trace = perfetto(imported("inversion.dat"), "--define",
                     f"job=SELECT column1 AS ts, column2 AS dur FROM (VALUES {values})")
    slices = [each for each in trace.slices if each.category == "job"]
    most_at_once = max(sum(ts <= at < ts + dur for ts, dur in intervals) for at, _ in intervals)
    assert sorted(each[:2] for each in slices) == intervals
    assert len({each.track for each in slices}) == most_at_once > 50


def test_perfetto_shows_losses_through_a_selection(imported):
    database = imported("lost.dat")
    trace = perfetto(database, "--comm", "no such thread", "--cpu", "1")
    gaps = query(database, "SELECT start_ts, end_ts, count FROM lost WHERE cpu = 1")
    assert {(each.ts + each.dur, each.name) for each in trace.slices} == {
        (end, f"{count} EVENTS DROPPED") for _, end, count in gaps}
    assert trace.lossy_cpus == {1}
    for start, end, _ in gaps[1:]:
        assert {run.pid for run in trace.runs() if run.ts < end and run.ts + run.dur > start} == {UNKNOWN_TIDS + 1}


def test_perfetto_takes_what_overlaps_a_window_whole(imported):
    database = imported("sched-mix.dat")
    trace = perfetto(database, "--from", "9.9", "--to", "9.92")
    overlaps = "ts <= 9920000000 AND ts + dur >= 9900000000"
    assert [run[:3] for run in trace.runs()] == query(
        database, f"SELECT cpu, ts, dur FROM sched_slice WHERE {overlaps} ORDER BY 1, 2, 3")
    assert {(each.ts, each.dur) for each in trace.slices} >= set(
        query(database, f"SELECT ts, dur FROM span WHERE {overlaps}")) != set()


def test_perfetto_keeps_apart_the_lives_of_a_pid(imported):
    database = imported("pidreuse.dat")
    [(pid, lives)] = query(database, "SELECT pid, count(*) FROM thread WHERE pid GROUP BY 1 ORDER BY 2 DESC LIMIT 1")
    starts = [track["ts"] for track in perfetto(database).tracks.values() if 4 in track and message(track[4])[2] == pid]
    assert len(set(starts)) == lives > 1


def test_perfetto_gets_markers_counters_and_chosen_events(tmp_path):
    database = tmp_path / "probes.db"
    run("tdimport", recording("probes.dat"), "-o", database)
    counts = tmp_path / "counts.csv"
    counts.write_text("0.500000000,100,,cycles,500000000,100.00,,\n1.000000000,300,,cycles,500000000,100.00,,\n")
    run("tdimport", counts, "--into", database, "--at", "48.0")
    trace = perfetto(database, "--event", "open")
    assert trace.counters == {"cycles per second": [(48e9, 200), (48.5e9, 200), (48.5e9, 600), (49e9, 600)]}
    markers = [message(event[3])[2] for event in trace.ftrace[PRINT]]
    assert b"C|255|queue depth|-20" in markers and not [line for line in markers if line[:1] in b"BE"]
    assert {trace.thread_of(each.track)[2] for each in trace.slices if each.category == "marker"} == {255}
    first = {field[1]: field.get(3, field.get(4)) for field in map(message, repeated(trace.ftrace[GENERIC][0][3], 2))}
    assert (first[b"dfd"], first[b"path"]) == (-100, b"probes.truth.txt")


def test_perfetto_gets_idle_states(imported):
    database = imported("all-events.dat")
    states = [(ts, *message(data).values()) for ts, _, _, data in perfetto(database).ftrace[CPU_IDLE]]
    assert states == query(database, "SELECT ts, state, cpu_id FROM cpu_idle ORDER BY ts") != []


def test_perfetto_refuses_times_that_it_would_misread(tmp_path, imported):
    story = Story(tmp_path, clock="counter")
    story.switch(1, 0, 7)
    story.rows("SELECT 1")
    assert "--clock-hz" in run("tdexport", story.database, "-f", "perfetto", status=1).stderr
    assert "--buffer" in run("tdexport", imported("instances.dat"), "-f", "perfetto", status=1).stderr
    assert {each.category for each in perfetto(imported("instances.dat"), "--buffer", "calls").slices} == {"syscall"}


def test_folded_weights_add_up(imported):
    database = imported("arch-s390x-funcgraph.dat")
    lines = run("tdexport", database, "--format", "folded").stdout.splitlines()
    assert "calls;do_nanosleep;schedule" in [line.rsplit(" ", 1)[0] for line in lines]
    assert sum(int(line.rsplit(" ", 1)[1]) for line in lines) == value(
        database, "SELECT sum(self_dur) FROM span WHERE kind = 'function'")
    assert "-e EVENT -T" in run("tdexport", database, "-f", "folded", "--stacks", "events", status=1).stderr


@pytest.mark.parametrize("stacks, ending", [("events", ";try_to_wake_up;[sched_waking] "),
                                            ("offcpu", ";schedule;__schedule;[asleep] ")])
def test_the_tracers_frames_are_left_out(imported, stacks, ending):
    folded = run("tdexport", imported("stacks.dat"), "--format", "folded", "--stacks", stacks).stdout
    assert ending in folded and "ptrace_stop" in folded
    assert "__traceiter_" not in folded and "trace_event_raw" not in folded


def test_awkward_names_stay_text(imported):
    database = imported("sched-mix.dat")
    folded = run("tdexport", database, "--format", "folded").stdout
    assert "tab\\x09nl\\x0aend;" in folded and "\x1b" not in folded
    assert all(line.rsplit(" ", 1)[1].isdigit() for line in folded.splitlines())
    assert ElementTree.fromstring(run("tdexport", database, "--format", "flamegraph").stdout).tag.endswith("svg")


def test_other_formats_tell_of_losses(imported):
    database = imported("lost.dat")
    assert "events were lost in 12 gaps" in run("tdexport", database, "--format", "flamegraph").stdout
    families = text_string_to_metric_families(run("tdexport", database, "--format", "openmetrics").stdout)
    assert {family.name: family.samples[0].value for family in families if family.type == "gauge"} == {
        "td_gaps": 12, "td_lost_events": value(database, "SELECT sum(overrun) FROM cpu_stat")}
    assert "td_lost_events" in run("tdexport", database, "--format", "csit").stdout


def kernelshark_rows(trace):
    """KernelShark reads through libtracecmd too, and has a row for each of these lines."""
    rows = re.split(r"\n(?=.*(?:\] +[\d.]+: |DROPPED\]))", trace_cmd_report(trace))[1:]
    return [row for row in rows if not row.lstrip().startswith(("calls: ", "irqs: "))]


def marked_rows(trace, made):
    rows = kernelshark_rows(trace)
    return [rows[made["Markers"][marker]["row"]] for marker in ("markA", "markB")]


@pytest.mark.parametrize("name, comm", [("lost.dat", "diskio"), ("instances.dat", "mix")])
def test_kernelshark_marks_the_worst_wait(imported, name, comm):
    database = imported(name)
    [(ts, end, pid)] = query(database, "SELECT ts, ts + dur, pid FROM sched_wait WHERE comm = ? AND quality != 'cut' "
                             "ORDER BY dur DESC LIMIT 1", comm)
    made = session(database, "--comm", comm)
    first, last = marked_rows(recording(name), made)
    assert f" {ts // 10**9}.{ts % 10**9:09}: " in first and f"pid={pid} " in first
    assert f" {end // 10**9}.{end % 10**9:09}: " in last and f"next_pid={pid} " in last
    assert made["Model"]["range"][0] < ts < end < made["Model"]["range"][1]
    [stream] = made["data streams"]
    assert stream["TaskPlots"] == [pid]
    assert (stream["data"]["file"], stream["data"]["time"]) == (
        os.path.realpath(recording(name)), int(recording(name).stat().st_mtime))


def test_kernelshark_marks_a_window_of_a_partial_import(tmp_path, imported):
    window = ["--from", "7.6", "--to", "7.7"]
    run("tdimport", recording("lost.dat"), "-o", tmp_path / "part.db", "--from", "7.55")
    made = session(tmp_path / "part.db", *window)
    assert made["Markers"] == session(imported("lost.dat"), *window)["Markers"]
    first, last = marked_rows(recording("lost.dat"), made)
    assert " 7.60" in first and " 7.69" in last


def test_kernelshark_needs_the_very_trace(tmp_path):
    trace, moved = tmp_path / "a.dat", tmp_path / "b.dat"
    shutil.copy(recording("inversion.dat"), trace)
    run("tdimport", trace)
    trace.rename(moved)
    assert "--trace-file" in run("tdexport", tmp_path / "a.db", "-f", "kernelshark", status=1).stderr
    assert session(tmp_path / "a.db", "--trace-file", moved)["data streams"][0]["data"]["file"] == str(moved)
    shutil.copy(recording("probes.dat"), trace)
    assert "is not the file" in run("tdexport", tmp_path / "a.db", "-f", "kernelshark", status=1).stderr


def test_no_trace_or_database_is_written_over(tmp_path):
    shutil.copy(recording("inversion.dat"), tmp_path / "a.dat")
    shutil.copy(recording("probes.dat"), tmp_path / "other.dat")
    (tmp_path / "link").symlink_to("a.dat")
    run("tdimport", tmp_path / "a.dat")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source in ("a.dat", "a.db"):
        for target in before:
            run("tdexport", tmp_path / source, "-f", "perfetto", "-o", target,
                status=1 if target.stem == "other" else 2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name, foreign", [
    ("perfetto", b"\x0a\x14\x32\x12" + bytes(18)), ("folded", b"pump-7 [000] 1.5: count 7\n"),
    ("flamegraph", b'<?xml version="1.0" encoding="UTF-8"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>'),
    ("kernelshark", b'{\n  "type":"kshark.config.session"}'), ("openmetrics", b"# HELP wanted\n"), ("csit", b"notes")])
def test_an_export_replaces_only_an_earlier_one(tmp_path, imported, name, foreign):
    command = ["tdexport", imported("inversion.dat"), "-f", name, "-o", tmp_path / "out"]
    (tmp_path / "out").write_bytes(foreign)
    assert "--force" in run(*command, status=1).stderr and (tmp_path / "out").read_bytes() == foreign
    run(*command, "--force")
    first = (tmp_path / "out").stat()
    run(*command)
    assert (tmp_path / "out").stat().st_ino != first.st_ino and (tmp_path / "out").read_bytes() != foreign


def test_a_file_appears_whole_or_not_at_all(tmp_path, imported):
    database, output = imported("inversion.dat"), tmp_path / "out.pftrace"
    earlier = run("tdexport", database, "-f", "perfetto", "--to", "+1ms", text=False).stdout
    output.write_bytes(earlier)
    done = run("tdexport", database, "-o", output, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "out.pftrace: cannot write: File too large" in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]
    run("tdexport", database, "-o", output)
    assert output.read_bytes() == run("tdexport", database, "-f", "perfetto", text=False).stdout


def test_binary_output_is_not_for_a_terminal(imported):
    ends = pty.openpty()
    done = subprocess.run([tool("tdexport"), imported("probes.dat"), "-f", "perfetto"], stdout=ends[1],
                          stderr=subprocess.PIPE, text=True, timeout=60)
    for end in ends:
        os.close(end)
    assert done.returncode == 2 and "-o FILE" in done.stderr


@pytest.mark.parametrize("options, hint", [
    ([], "perfetto, folded"),
    (["-f", "chrome"], "perfetto, folded"),
    (["-f", "folded", "--stacks", "heap"], "offcpu"),
    (["-f", "perfetto", "--stacks", "events"], "does not go with"),
    (["-f", "kernelshark", "--kind", "nap"], "wakeup"),
])
def test_wrong_usage_is_told_before_the_trace_is_read(options, hint):
    assert hint in run("tdexport", "missing.dat", *options, status=2).stderr
