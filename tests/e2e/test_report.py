"""The report's sections and formats. tests/browser has what needs a browser."""

import html
import json
import re
import shlex
import shutil
import subprocess

import pytest

from support.reports import MS, RUNNABLE, START, Script, planted_names, report
from support.stage import IDLE, TIMER, Stage
from support.tools import BUILD, ROOT, query, recording, run, run_json, value
from support.tracedat import Trace

NOTHING_TO_SHOW = ["There is no whole delay to explain.", "There is no wakeup to measure."]
SECTIONS = ["findings", "recording", "cpus", "latency", "incidents", "interrupts", "syscalls", "io",
            "functions", "stacks", "last_moments"]
SAMPLES = sorted(path.name for path in (ROOT / "samples/traces").glob("*.dat"))


@pytest.fixture(scope="module")
def inversion(imported):
    return report(imported("inversion.dat"))


def tables_in(member):
    if isinstance(member, dict) and "rows" in member:
        yield member
    if isinstance(member, (dict, list)):
        for child in member.values() if isinstance(member, dict) else member:
            yield from tables_in(child)


@pytest.mark.parametrize("name", [*SAMPLES, "empty.dat", "tsc.dat", "overwritten.dat", "osnoise.dat"])
def test_every_recording_gets_each_section_or_the_way_to_record_it(imported, tmp_path, name):
    database = imported(name)
    summary = run("tdreport", database, "-o", "-", "-o", "r.html", "-o", "r.json", cwd=tmp_path).stdout
    assert len(summary.splitlines()) <= 45
    assert (tmp_path / "r.html").stat().st_size < 2_000_000
    whole = json.loads((tmp_path / "r.json").read_text())
    assert [key for key in whole if key in SECTIONS] == SECTIONS
    assert whole["recording"]["events"] == value(database, "SELECT count(*) FROM events")
    has_wakeups = value(database, "SELECT count(*) FROM sched_wait WHERE kind = 'wakeup' AND dur AND quality != 'cut'")
    assert not has_wakeups or (whole["latency"]["wakeup"]["rows"] and whole["incidents"]["items"])
    for key in SECTIONS[2:]:
        section = whole[key]
        has_rows = any(table["rows"] for table in tables_in(section))
        says_why = not has_wakeups and any(text in NOTHING_TO_SHOW for text in section.get("text", []))
        assert has_rows or section.get("commands", [""])[0].startswith("trace-cmd record ") or says_why, key


def test_a_trace_with_no_events_tells_what_to_record(tmp_path):
    whole = report(Trace(cpus=2).write(tmp_path / "empty.dat"))
    assert whole["findings"]["rows"] == []
    for key in SECTIONS[2:]:
        assert whole[key]["commands"][0].startswith("trace-cmd record -"), key


def test_it_leads_with_what_was_planted(inversion, imported):
    first = inversion["findings"]["rows"][0]
    assert (first["kind"], first["comm"]) == ("priority_inversion", "inv-high")
    summary = run("tdreport", imported("inversion.dat")).stdout
    assert summary.index("Priority inversion") < summary.index("hog-spinner") < summary.index("CPU use")


def test_incidents_add_up_and_name_the_culprit(inversion):
    incidents = {item["comm"]: item for item in inversion["incidents"]["items"]}
    for incident in incidents.values():
        assert sum(part["dur"] for part in incident["parts"]["rows"]) == incident["dur"]
    assert incidents["inv-high"]["dur"] == 9_155_712_913 - 9_117_438_857
    assert "inv-medium" in incidents["inv-high"]["parts"]["rows"][0]["what"]
    assert "hog-spinner" in incidents["hog-victim"]["parts"]["rows"][0]["what"]


def test_the_worst_timerlat_sample_is_the_first_incident(imported):
    first = report(imported("timerlat.dat"))["incidents"]["items"][0]
    assert (first["dur"], first["cpu"]) == (3_874_150, 1)


@pytest.mark.parametrize("name, selection", [
    ("inversion.dat", []), ("lost.dat", ["--from", "+0.5s", "--to", "-0.2s", "--cpu", "1,2"]),
])
def test_the_command_of_each_table_gives_its_rows(imported, name, selection):
    compared = 0
    for table in tables_in(report(imported(name), *selection)):
        tool, *args = shlex.split(table["command"])
        given = run_json(tool, *args)
        if "--findings" in args:
            assert table["rows"] == given
            continue
        if tool == "tdwhy":  # the parts of an incident add up to its window whatever they are, so compare each
            [delay] = given
            shown = [(row["what"], row["dur"]) for row in table["rows"] if row["cause"] != "other"]
            assert shown and shown == [(part["label"], part["dur"]) for part in delay["parts"]][:len(shown)]
            assert sum(row["dur"] for row in table["rows"]) == delay["dur"]
            continue
        for row in table["rows"]:
            common = row.keys() & given[0].keys() - ({"fields"} if tool == "tdshow" else set())
            assert len(common) >= 2
            assert any(all(row[key] == other[key] for key in common) for other in given), table["command"]
            compared += 1
    assert compared > 80


def test_cpu_use_counts_a_thread_that_never_leaves_its_cpu(tmp_path):
    script = Script({10: ("worker", 120), 20: ("hog", 120)}, cpus=2)
    script.names[20] = "hog"
    script.running[1] = 20
    script.switch(0, 10)
    script.switch(100 * MS, 0)
    script.wake(350 * MS, 10)
    script.switch(350 * MS, 10)
    script.mark(400 * MS)
    script.mark(200 * MS, cpu=1)
    trace = script.write(tmp_path / "hog.dat")
    cpus = report(trace)["cpus"]
    assert [(row["busy"], row["known"]) for row in cpus["by_cpu"]["rows"]] == [
        (37.5, 400 * MS), (100, 400 * MS)]
    assert cpus["by_cpu"]["rows"][0]["over_time"] == "█" * 10 + "▁" * 25 + "█" * 5
    assert [(row["comm"], row["total"]) for row in cpus["by_thread"]["rows"]] == [
        ("hog", 400 * MS), ("worker", 150 * MS)]
    assert report(trace, "--from", "+50ms", "--to", "+150ms")["cpus"]["by_cpu"]["rows"][0]["busy"] == 50


def test_real_time_threads_come_first_but_leave_room_and_a_starving_thread_is_the_worst(tmp_path):
    script = Script({1: ("rt1", 9), 2: ("rt2", 9), 3: ("rt3", 9), 4: ("slow", 120), 5: ("quick", 120),
                     6: ("starved", 120)})
    for pid, latency in [(1, 2000), (2, 3000), (3, 1000), (4, 900_000), (5, 5000)]:
        script.cycles(pid * MS, pid, [latency])
    script.switch(9 * MS, 1)
    script.wake(10 * MS, 6)
    script.mark(50 * MS)
    rows = report(script.write(tmp_path / "ranks.dat"), "--limit", 2)["latency"]["wakeup"]["rows"]
    assert [row["comm"] for row in rows] == ["rt2", "rt1", "starved", "slow"]
    assert rows[2]["open_max"] == 40 * MS


def test_last_moments_reach_back_for_a_quiet_cpu_and_stop_at_the_window(tmp_path):
    script = Script({10: ("stuck", 120)}, cpus=2)
    for at in range(20):
        script.mark(at * 1000 * MS, cpu=1)
    script.switch(20_000 * MS, 10, cpu=1)
    script.mark(90_000 * MS)
    trace = script.write(tmp_path / "quiet.dat")
    last = report(trace)["last_moments"]
    quiet = last["cpus"]["rows"][1]
    assert (quiet["comm"], quiet["last_event"], quiet["silent_for"]) == ("stuck", "sched_switch", 70_000 * MS)
    assert [row["ts"] for row in last["buffer0_cpu1"]["rows"]] == [
        START + i * 1000 * MS for i in range(11, 21)]
    earlier = report(trace, "--to", "+2.5s")["last_moments"]["buffer0_cpu1"]["rows"]
    assert [row["ts"] for row in earlier] == [START + i * 1000 * MS for i in range(3)]


@pytest.mark.parametrize("selection", [["--buffer", "irqs"], ["--from", "1000"], ["--cpu", "77"]])
def test_no_cpu_use_is_made_up_for_a_part_without_switches(imported, selection):
    assert report(imported("instances.dat"))["cpus"]["by_cpu"]["rows"]
    assert "by_cpu" not in report(imported("instances.dat"), *selection)["cpus"]


def test_losses_are_told(imported):
    whole = report(imported("lost.dat"))
    assert f"{2513 + 3421 + 4298 + 4491:,} lost in 12 gaps" in whole["summary"]
    assert "known for only" in whole["cpus"]["text"][0]


def test_counters_show_only_where_there_are_any(imported, inversion):
    rows = report(imported("perf-stat-plain.csv"))["counters"]["rows"]
    values = {row["metric"]: row["value"] for row in rows}
    assert (values["page-faults"], values["cycles"]) == (40, None)
    assert "counters" not in inversion


def test_a_large_busy_machine_keeps_the_html_small(tmp_path):
    cpus = 128
    script = Script({pid: (f"worker{pid}", 120) for pid in range(1, 2 * cpus + 1)}, cpus=cpus)
    for cpu in range(cpus):
        for turn in range(60):
            script.switch(turn * MS + cpu, (2 * cpu + 1, 2 * cpu + 2, 0)[(turn * turn + cpu) % 5 % 3], cpu,
                          RUNNABLE)
    done = run("tdreport", script.write(tmp_path / "large.dat"), "-o", tmp_path / "r.html", "-o", "-")
    assert (tmp_path / "r.html").stat().st_size < 2_000_000
    assert len(done.stdout.splitlines()) <= 45


def test_stacks_of_events_and_of_sleeps(imported):
    sysroot = recording("stacks-sysroot")
    stacks = report(imported("stacks.dat"), "--sysroot", sysroot, "--limit", 1000)["stacks"]

    def weight(kind, column, pattern):
        return sum(row[column] for row in stacks[kind]["rows"] if re.fullmatch(pattern, row["stack"]))

    assert weight("events", "count", r"app-pie;.*main;toucher;lib_touch;.*\[page_fault_user\]") == 8
    nap = r"app-pie;.*main;outer;inner;.*lib_nap;.*do_nanosleep;.*"
    assert weight("events", "count", nap + r"\[sched_switch\]") == 5
    assert weight("offcpu", "dur", nap + r"\[asleep\]") == value(
        imported("stacks.dat"), "SELECT sum(dur) FROM thread_state WHERE blocked_function = 'do_nanosleep'")
    assert weight("offcpu", "dur", nap + r"\[waiting for a CPU\]") > 0


def test_stacks_of_functions_hold_all_self_time_under_the_right_callers(imported):
    database = imported("arch-i686-funcgraph.dat")
    rows = report(database, "--limit", 100000)["stacks"]["functions"]["rows"]
    folded = {}
    for row in rows:
        frames = row["stack"].split(";")
        folded[frames[-1], len(frames) - 2] = folded.get((frames[-1], len(frames) - 2), 0) + row["dur"]
    assert folded == {(name, depth): total for name, depth, total in query(
        database, "SELECT name, depth, sum(self_dur) FROM span WHERE kind = 'function' AND quality <> 'cut' "
                  "AND self_dur > 0 GROUP BY 1, 2")}
    chain = ";do_nanosleep;hrtimer_start_range_ns;.*enqueue_hrtimer$"
    assert any(re.search(chain, row["stack"]) for row in rows)


def test_names_stay_text_in_every_format(imported, tmp_path):
    files = [tmp_path / f"r.{extension}" for extension in ("txt", "md", "html", "json")]
    run("tdreport", imported("sched-mix.dat"), *(word for file in files for word in ("-o", file)))
    text, markdown, page, data = (file.read_text() for file in files)
    rendered_markdown = html.unescape(re.sub(r"\\([\\`*_\[\]|~$#])", r"\1", markdown))
    in_json = {row.get("comm") for table in tables_in(json.loads(data)) for row in table["rows"]}
    assert any("<b>" in name for name in planted_names()) and re.search(r"^\|", markdown, re.M)
    for name in planted_names():
        assert name in text and name in rendered_markdown and name in html.unescape(page)
        assert name.replace("\\x09", "\t").replace("\\x0a", "\n") in in_json
    assert "<b>" not in page and "<b>" not in markdown
    assert not re.search("[\x00-\x09\x0b-\x1f]", text + markdown)
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.M):
        assert len({re.sub(r"\\.", "", line).count("|") for line in table.splitlines()}) == 1


def test_commands_survive_an_awkward_file_name(imported, tmp_path):
    database = shutil.copy(imported("inversion.dat"), tmp_path / "it's $(x) `y`.db")
    whole = report(database, "--comm", "inv-*")
    for table in (whole["latency"]["wakeup"], whole["cpus"]["by_thread"]):
        done = subprocess.run(f"{BUILD}/bin/{table['command']}", shell=True, capture_output=True, text=True)
        assert "inv-medium" in done.stdout, done.stderr


@pytest.mark.parametrize("args, complaint", [
    (["-o", "report.pdf"], ".html"), (["--format", "csv"], "not a format"),
    (["--junit", "junit.xml"], "--budget"), (["--format", "html", "-o", "trace.dat"], "this is the input"),
    (["--budget", "wakeup max<1s", "--junit", "./trace.dat"], "this is the input"),
])
def test_wrong_usage_writes_nothing(tmp_path, args, complaint):
    before = Trace().write(tmp_path / "trace.dat").read_bytes()
    assert complaint in run("tdreport", "trace.dat", *args, cwd=tmp_path, status=2).stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"trace.dat": before}


def test_an_output_that_cannot_be_written_fails_whatever_the_budgets_say(imported, tmp_path):
    done = run("tdreport", imported("inversion.dat"), "-o", tmp_path / "missing/r.html",
               "--budget", "wakeup max<1ns", status=1)
    assert "missing/r.html" in done.stderr


def test_soft_interrupts_alone_fill_their_section(tmp_path):
    stage = Stage(IDLE)
    stage.softirq(1000, 0, "entry", TIMER)
    stage.softirq(3000, 0, "exit", TIMER)
    assert "Interrupts: 1 soft interrupt; the longest took 2.00 us" in run("tdreport", stage.write(tmp_path)).stdout
