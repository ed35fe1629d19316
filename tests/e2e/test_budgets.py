"""Latency budgets: what passes, what fails, and what must not be called either."""

import csv
import re
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from xml.etree import ElementTree

import pytest

from support.reports import MS, RUNNABLE, START, Script, report
from support.tools import ROOT, query, recording, run, run_json

MET, USAGE, EXCEEDED, UNKNOWN = 0, 2, 4, 5
THREADS = {10: ("audio", 19), 11: ("audio two", 19), 20: ("hog", 0)}


def audio(**options):
    """The thread audio waits 1, 2... 100 us."""
    script = Script(THREADS, **options)
    script.cycles(0, 10, [1000 * (i * 37 % 100 + 1) for i in range(100)])
    return script


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    script = audio()
    script.cycles(100 * MS, 11, [700_000])
    return script.write(tmp_path_factory.mktemp("budgets") / "clean.dat")


def judge(trace, *budgets, status):
    return run("tdreport", trace, *(f"--budget={budget}" for budget in budgets), status=status)


def verdicts(trace, *args, status):
    return report(trace, *args, status=status)["budgets"]["rows"]


def words(done):
    return " ".join(done.stdout.split())


@pytest.mark.parametrize("statistic, true", [
    ("max", 100_000), ("min", 1000), ("p50", 50_000), ("median", 50_000), ("p99", 99_000), ("p5", 5000),
    ("p99.9", 100_000), ("p999", 100_000), ("p100", 100_000), ("p90.5", 91_000), ("mean", 50_500),
    ("total", 5_050_000),
])
def test_each_statistic_on_both_sides_of_its_limit(clean, statistic, true):
    limits = f"{statistic}<{true + 1}ns {statistic}<={true}ns {statistic}<{true}ns {statistic}<={true - 1}ns"
    rows = verdicts(clean, "--budget", f"wakeup comm=audio {limits}", status=EXCEEDED)
    assert [row["outcome"] for row in rows] == ["met", "met", "exceeded", "exceeded"]
    assert {(row["value"], row["count"]) for row in rows} == {(true, 100)}
    limits = f"{statistic}>{true - 1}ns {statistic}>={true}ns {statistic}>{true}ns {statistic}>={true + 1}ns"
    rows = verdicts(clean, "--budget", f"wakeup comm=audio {limits}", status=EXCEEDED)
    assert [row["outcome"] for row in rows] == ["met", "met", "exceeded", "exceeded"]


def test_a_workload_that_died_early_is_caught_by_its_count(clean):
    assert "add count>=10000" in words(judge(clean, "wakeup p99.99<1ms", status=MET))
    judge(clean, "wakeup p99.99<1ms count>=10000", status=EXCEEDED)


@pytest.mark.parametrize("budget, status", [
    ("wakeup comm=audio* max<200us", EXCEEDED),
    ("wakeup comm=audio* p99<200us", MET),
    ("wakeup comm='audio two' max<200us", EXCEEDED),
    ("  wakeup  pid = 10  max < 0.2 ms  # as people space it", MET),
    ("wakeup pid=10,11 max<=700µs", MET),
    ("wakeup to=+99.5ms max<200us", MET),
    ("wakeup count<102", MET),
    ("wakeup count<101", EXCEEDED),
    ("wakeup comm=video max<1s", UNKNOWN),
    ("wakeup cpu=1 max<1s", UNKNOWN),
    ("syscall max<1s", UNKNOWN),
    ("wakeup priority=rt max<200us", EXCEEDED),
    ("wakeup priority=0-18,20-139 max<1s", UNKNOWN),
    ("wakeup count>100", MET),
    ("wakeup count>101", EXCEEDED),
    ("wakeup comm=video count>0", EXCEEDED),
    ("wakeup comm=video min>1us", UNKNOWN),
    ("syscall count>0", UNKNOWN),
])
def test_selectors(clean, budget, status):
    judge(clean, budget, status=status)


def test_shared_selection_applies_unless_the_budget_has_its_own(clean):
    run("tdreport", clean, "--pid", 10, "--budget", "wakeup max<200us")
    run("tdreport", clean, "--pid", 10, "--budget", "wakeup pid=11 max<200us", status=EXCEEDED)


def test_a_breach_outranks_a_doubt_and_a_doubt_a_pass(clean):
    judge(clean, "wakeup max<1s", "syscall max<1s", status=UNKNOWN)
    judge(clean, "wakeup max<1us", "syscall max<1s", status=EXCEEDED)


@pytest.mark.parametrize("budget, complaint", [
    ("", "start with a kind"), ("p99<1ms", "start with a kind"), ("wakeups max<1ms", "not a kind"),
    ("wakeup", "no limit"), ("wakeup comm=a", "no limit"), ("wakeup max<200", "not a duration"),
    ("wakeup max<1,5ms", "not a duration"), ("wakeup max<", "not a duration"),
    ("wakeup max=1ms", "takes '<'"),
    ("wakeup p0<1ms", "not a statistic"),
    ("wakeup p101.5<1ms", "not a statistic"), ("wakeup p99.99999<1ms", "not a statistic"),
    ("wakeup comm='a max<1ms", "not closed"), ("wakeup pid=x max<1ms", "pid"),
    ("wakeup pid=1 pid=2 max<1ms", "twice"), ("wakeup audio max<1ms", "neither"),
    ("irq priority=rt max<1ms", "no priority"), ("wakeup priority=high max<1ms", "priorities"),
    ("wakeup count<1ms", "not a count"), ("wakeup max<1ms comm=", "no value"),
    ("wakeup comm= p99<1us max<1ms", "no value"),
])
def test_a_wrong_budget_is_refused_before_the_trace_is_read(budget, complaint):
    assert complaint in judge("no-such.dat", budget, status=USAGE).stderr


def test_a_starving_thread_never_passes(tmp_path):
    script = audio()
    script.switch(100 * MS, 20)
    script.wake(101 * MS, 10)
    script.mark(600 * MS)
    trace = script.write(tmp_path / "starved.dat")
    [row] = verdicts(trace, "--budget", "wakeup comm=audio max<1ms", status=EXCEEDED)
    assert (row["offenders"][0]["ts"], row["value"]) == (START + 101 * MS, 499 * MS)
    assert "hog" in row["offenders"][0]["cause"]
    assert "unfinished at the end, after 499 ms" in words(judge(trace, "wakeup p50<1ms", status=UNKNOWN))
    judge(trace, "wakeup count<1000", "wakeup max<500ms", status=MET)


def test_a_thread_that_starves_after_preemption_does_not_pass_on_its_wakeups(tmp_path):
    script = audio()
    script.wake(100 * MS, 10)
    script.switch(100 * MS + 1000, 10)
    script.switch(101 * MS, 20, state=RUNNABLE)
    script.mark(600 * MS)
    trace = script.write(tmp_path / "preempted.dat")
    assert "audio (10)" in words(judge(trace, "wakeup comm=audio max<1ms", status=UNKNOWN))
    judge(trace, "runq comm=audio max<1ms", status=EXCEEDED)


def test_a_gap_casts_doubt_even_where_no_sample_touches_it(tmp_path):
    script = audio(cpus=2)
    script.mark(200 * MS, cpu=1)
    script.gap(1, count=7)
    script.mark(300 * MS, cpu=1)
    trace = script.write(tmp_path / "gap.dat")
    assert "Lost events" in words(judge(trace, "wakeup max<10s", status=UNKNOWN))
    judge(trace, "wakeup cpu=0 max<10s", status=UNKNOWN)  # a wakeup for CPU 0 may have been on CPU 1
    judge(trace, "wakeup max<50us", status=EXCEEDED)
    judge(trace, "wakeup to=+150ms max<10s", status=MET)
    judge(trace, "wakeup count>100", status=UNKNOWN)  # the lost events may have had one more


@pytest.mark.parametrize("counter", ["dropped", "overrun"])
def test_losses_that_only_the_kernel_counted_cast_doubt(tmp_path, counter):
    script = audio()
    script.cpu_stat(0, events=300, **{counter: 9})
    assert "dropped 9" in words(judge(script.write(tmp_path / "full.dat"), "wakeup max<1s", status=UNKNOWN))


def test_a_wrapped_buffer_is_judged_from_where_it_is_complete(tmp_path):
    script = Script(THREADS, cpus=2)
    script.cycles(0, 10, [900_000] * 5 + [2000] * 5)
    script.gap(1, count=50)
    script.mark(5 * MS - 1000, cpu=1)
    trace = script.write(tmp_path / "wrapped.dat")
    [row] = verdicts(trace, "--budget", "wakeup max<1ms", status=MET)
    assert (row["count"], row["value"]) == (5, 2000)
    assert "judged from 1.004999000" in row["text"]
    judge(trace, "wakeup from=+0 max<1ms", status=UNKNOWN)

    [row] = verdicts(trace, "--budget", "wakeup max<800us", status=UNKNOWN)
    assert "5 samples are over the limit" in row["text"] and "900 us at 1.000000000, of audio (10)" in row["text"]
    advice = re.search(r"from=[\d.]+\d", row["text"])[0]
    judge(trace, f"wakeup {advice} max<800us", status=MET)


def test_what_one_cpu_saw_whole_before_the_others_have_data_is_judged(tmp_path):
    script = Script(THREADS, cpus=2)
    for at, dur in ((0, 3 * MS), (10 * MS, 1000)):
        script.add(START + at, 0, "irq_handler_entry", irq=1, name="snd")
        script.add(START + at + dur, 0, "irq_handler_exit", irq=1)
    script.gap(1, count=50)
    script.mark(5 * MS, cpu=1)
    judge(script.write(tmp_path / "wrapped.dat"), "irq max<1ms", status=EXCEEDED)


@pytest.mark.parametrize("budget, status", [("irq", UNKNOWN), ("irq name=virtio*", MET)])
def test_some_interrupts_do_not_speak_for_all(imported, budget, status):
    """This recording has the devices' handlers and the timers, but not the vectors that ran those timers."""
    judge(imported("cyclictest.dat"), f"{budget} max<10s", status=status)


def test_wakeups_that_perf_could_not_see_never_pass(tmp_path):
    trace = shutil.copy(ROOT / "samples/perf/perf-task-switches.data", tmp_path)
    assert "only some tasks" in words(judge(trace, "wakeup comm=hog-victim max<10s", status=UNKNOWN))


def test_what_an_earlier_release_did_not_derive_never_passes(imported, tmp_path):
    database = shutil.copy(imported("cyclictest.dat"), tmp_path)
    budgets = ["timer_wakeup pid=213 max<10s", "cycle pid=213 max<10s"]
    judge(database, *budgets, status=MET)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("DELETE FROM meta WHERE key GLOB 'deriv*' OR key = 'irq_unrecorded'")
    for budget in [*budgets, "irq max<10s"]:
        assert "Import the trace again" in words(judge(database, budget, status=UNKNOWN))


def test_a_cut_text_never_passes(tmp_path):
    lines = subprocess.check_output(["zstdcat", recording("text-twin.txt.zst")]).splitlines(keepends=True)
    (tmp_path / "cut.txt").write_bytes(b"".join(lines[:600]))
    for _ in ("on importing", "from the database"):
        judge(tmp_path / "cut.txt", "wakeup max<1s", status=UNKNOWN)


def test_ticks_are_not_compared_with_time(tmp_path):
    trace = audio(clock="x86-tsc").write(tmp_path / "ticks.dat")
    assert "--clock-hz" in judge(trace, "wakeup max<1s", status=UNKNOWN).stdout


def test_nor_are_the_ticks_of_one_instance(tmp_path):
    script = audio()
    script.add(5000, 0, "irq_handler_entry", irq=1, name="snd", buffer="irqs")
    script.add(5100, 0, "irq_handler_exit", irq=1, buffer="irqs")
    script.clocks["irqs"] = "x86-tsc"
    rows = verdicts(script.write(tmp_path / "mixed.dat"), "-b", "irq max<1s", "-b", "wakeup max<1s",
                    status=UNKNOWN)
    assert [row["outcome"] for row in rows] == ["unknown", "met"]


def test_a_damaged_file_never_passes(tmp_path):
    whole = recording("sched-mix.dat").read_bytes()
    at = len(whole) - 100_000
    (tmp_path / "damaged.dat").write_bytes(whole[:at] + bytes(2000) + whole[at + 2000:])
    run("tdreport", tmp_path / "damaged.dat", status=3)
    judge(tmp_path / "damaged.dat", "wakeup max<100s", status=UNKNOWN)


def test_recordings(imported):
    with open(recording("waits.tsv")) as file:
        [truth] = [row for row in csv.DictReader(file, delimiter="\t") if row["file"] == "sched-mix.dat"]
    worst = truth["wakeup_max"]
    judge(imported("sched-mix.dat"), f"wakeup max<={worst}ns", status=MET)
    judge(imported("sched-mix.dat"), f"wakeup max<{worst}ns", status=EXCEEDED)
    judge(imported("lost.dat"), "wakeup max<100s", status=UNKNOWN)
    judge(imported("timerlat.dat"), "timerlat name=thread max<=3874150ns", status=MET)
    judge(imported("timerlat.dat"), "timerlat name=thread max<3874150ns", status=EXCEEDED)


def test_timerlats_interrupt_samples_do_not_dilute_the_threads(imported):
    trace = imported("timerlat.dat")
    ranked = [latency for latency, in query(trace, "SELECT timer_latency FROM timerlat WHERE context = 1 ORDER BY 1")]
    median = ranked[(len(ranked) - 1) // 2]
    judge(trace, f"timerlat p50<={median}ns", status=MET)
    judge(trace, f"timerlat p50<{median}ns", status=EXCEEDED)


def test_a_breach_names_its_incident_and_a_command_that_explains_it(imported):
    out = judge(imported("inversion.dat"), "wakeup comm=hog-victim max<5ms", status=EXCEEDED).stdout
    [incident] = [line for line in out.splitlines() if line.lstrip().startswith("9.")]
    assert "9.522912845" in incident and "hog-spinner" in incident
    [explained] = run_json(*shlex.split(out.split("$ ")[-1]))
    assert explained["dur"] == 9_543_943_326 - 9_522_912_845


@pytest.mark.parametrize("encoding, end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r"),
                                           ("utf-16", "\r\n")])
def test_a_file_of_budgets(clean, tmp_path, encoding, end):
    lines = ["# audio", "", "wakeup comm=audio p99<200us  # half a period", "\twakeup max<1us"]
    (tmp_path / "budgets").write_bytes(end.join(lines).encode(encoding))
    rows = verdicts(clean, "--budgets", tmp_path / "budgets", status=EXCEEDED)
    assert [(row["budget"], row["outcome"]) for row in rows] == [
        ("wakeup comm=audio p99<200us", "met"), ("wakeup max<1us", "exceeded")]


@pytest.mark.parametrize("content, complaint", [
    (b"", "no budget"), (b"# nothing\n", "no budget"), (b"wakeup max<1s\n\x00\x01\x02", "not a text file"),
    (b"wakeup max<1s\r\n\r\nwakeup max\r\n", "budgets:3:"),
])
def test_a_wrong_file_of_budgets(clean, tmp_path, content, complaint):
    (tmp_path / "budgets").write_bytes(content)
    assert complaint in run("tdreport", clean, "--budgets", tmp_path / "budgets", status=USAGE).stderr


def test_junit(imported, tmp_path):
    budgets = ["wakeup max<1s", "wakeup comm=<b>bold</b> max<1ns", "wakeup comm=nobody max<1s"]
    (tmp_path / "budgets").write_text("\n".join(budgets))
    done = run("tdreport", imported("sched-mix.dat"), "--budgets", tmp_path / "budgets",
               "--junit", tmp_path / "junit.xml", "-o", tmp_path / "report.md", status=EXCEEDED)
    assert "is exceeded" in done.stdout and "is exceeded" in (tmp_path / "report.md").read_text()
    [suite] = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [(case.get("name"), case[0].tag) for case in suite] == list(
        zip(budgets, ["system-out", "failure", "error"]))
    assert "<b>bold</b>" in suite[1][0].text


def test_unfinished_waits_can_add_up_to_a_total(tmp_path):
    script = audio()
    script.wake(200 * MS, 10)
    script.mark(203 * MS)
    trace = script.write(tmp_path / "unfinished.dat")
    judge(trace, "wakeup total<8.1ms", status=MET)
    judge(trace, "wakeup total<8ms", status=UNKNOWN)
