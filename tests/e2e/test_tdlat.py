"""tdlat's figures against plain Python over the tables, and what it tells its user."""

import csv
import re
import shutil
from collections import Counter, defaultdict

import pytest

from support.reports import report
from support.story import Story
from support.tools import ROOT, query, recording, run, run_json, value

WAITS = "SELECT {key}, ts, dur, quality FROM sched_wait WHERE "
STATES = "SELECT {key}, ts, dur, quality FROM thread_state WHERE state = "
SPANS = "SELECT {key}, ts, dur, quality FROM span WHERE name NOT IN ('exit', 'exit_group') AND kind = "


def figures(samples):
    """What tdlat must say of (ts, dur, quality) samples."""
    kept = [(ts, dur) for ts, dur, quality in samples if quality != "cut"]
    durations = sorted(dur for _, dur in kept if dur is not None)
    count = len(durations)
    result = {"count": count, "total": sum(durations), "cut": len(samples) - len(kept),
              "open": len(kept) - count}
    if not count:
        return result | dict.fromkeys(["min", "mean", "p50", "p90", "p99", "p999", "max", "max_ts"])
    for name, thousandths in {"p50": 500, "p90": 900, "p99": 990, "p999": 999}.items():
        result[name] = durations[-(-count * thousandths // 1000) - 1]
    return result | {"min": durations[0], "mean": (2 * sum(durations) + count) // (2 * count),
                     "max": durations[-1],
                     "max_ts": min(ts for ts, dur in kept if dur == durations[-1])}


def assert_groups(rows, keys, samples):
    groups = defaultdict(list)
    for *key, ts, dur, quality in samples:
        groups[tuple(key)].append((ts, dur, quality))
    assert groups and len(rows) == len(groups)
    for row in rows:
        expected = figures(groups[tuple(row[key] for key in keys)])
        assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize("name", ["sched-mix.dat", "lost.dat"])
@pytest.mark.parametrize("arguments, keys, sql", [
    ("", "utid", WAITS + "kind IN ('wakeup', 'new')"),
    ("preempt --by comm", "comm", WAITS + "kind = 'preempt'"),
    ("runq --by cpu,priority", "cpu, priority", WAITS + "1"),
    ("runq --by cpu --by pid", "cpu, utid", WAITS + "1"),
    ("--cpu 1,3 --comm p*", "utid", WAITS + "kind <> 'preempt' AND cpu IN (1, 3) AND comm GLOB 'p*'"),
    ("sleep", "utid", STATES + "'S'"),
    ("blocked", "utid", STATES + "'D'"),
    ("run --by cpu", "cpu",
     "SELECT {key}, ts, dur, quality FROM sched_slice JOIN thread USING (utid) WHERE pid"),
    ("syscall", "utid", SPANS + "'syscall'"),
    ("syscall --by name,cpu --name *read*", "name, cpu", SPANS + "'syscall' AND name GLOB '*read*'"),
    ("softirq", "name", SPANS + "'softirq'"),
    ("softirq --self", "name", "SELECT name, ts, self_dur, quality FROM span WHERE kind = 'softirq'"),
    ("--start wakeup --by name", "name", """
        SELECT kind, start, ts + dur - start, iif(wakeup_ts, quality, 'cut')
        FROM (SELECT *, max(ts, ifnull(wakeup_ts, 0)) AS start FROM sched_wait WHERE kind <> 'preempt')"""),
])
def test_figures(imported, name, arguments, keys, sql):
    rows = run_json("tdlat", imported(name), *arguments.split())
    assert_groups(rows, keys.split(", "), query(imported(name), sql.format(key=keys)))
    maxima = [row["max"] for row in rows if row["count"]]
    assert maxima == sorted(maxima, reverse=True) == [row["max"] for row in rows[:len(maxima)]]


def test_totals_are_those_computed_apart_from_the_project(imported):
    with open(recording("waits.tsv")) as file:
        [expected] = [row for row in csv.DictReader(file, delimiter="\t") if row["file"] == "sched-mix.dat"]
    rows = run_json("tdlat", imported("sched-mix.dat"), "runq", "--by", "name")
    assert {row["name"]: [row["count"], row["total"], row["max"]] for row in rows} == {
        kind: [int(expected[f"{kind}_{figure}"]) for figure in ("count", "sum", "max")]
        for kind in ("wakeup", "new", "preempt")}


def test_an_interval_that_touches_the_window_is_taken_whole(imported):
    database = imported("sched-mix.dat")
    rows = run_json("tdlat", database, "syscall", "--from", "10.0", "--to", "10.1", "--pid", "131-138")
    assert_groups(rows, ["pid"], query(database, """
        SELECT pid, ts, dur, quality FROM span JOIN thread USING (utid)
        WHERE kind = 'syscall' AND pid BETWEEN 131 AND 138 AND ts <= 10.1e9 AND ts + dur >= 10e9"""))


def test_the_planted_delay_is_the_worst(imported):
    database = imported("inversion.dat")
    [wait] = run_json("tdlat", database, "--pid", 133, "--worst", 1)
    assert (wait["comm"], wait["cpu"], wait["ts"], wait["ts"] + wait["dur"]) == ("hog-victim", 2, 9522912845,
                                                                                 9543943326)
    [wait] = run_json("tdlat", database, "--pid", 133, "--worst", 1, "--start", "wakeup")
    assert (wait["ts"], wait["ts"] + wait["dur"]) == (9523612144, 9543943326)
    [victim] = run_json("tdlat", database, "timer_wakeup", "--comm", "hog-victim")
    assert victim["count"] == 10 and victim["p90"] < 1_000_000
    # The program measured 21.219 ms, with its return to user space.
    assert 21_119_000 < victim["max"] < 21_219_000


def test_the_worst_are_the_longest_in_order(imported):
    database = imported("lost.dat")
    rows = run_json("tdlat", database, "sleep", "--worst", 25)
    assert [(row["ts"], row["dur"]) for row in rows] == query(
        database, "SELECT ts, dur FROM thread_state WHERE state = 'S' AND quality <> 'cut' "
                  "ORDER BY dur DESC, ts LIMIT 25")


def test_a_reused_pid_has_a_row_for_each_thread(imported):
    rows = run_json("tdlat", imported("pidreuse.dat"), "run")
    assert len({row["pid"] for row in rows}) + 40 < len({row["utid"] for row in rows}) == len(rows)


def test_a_histogram_counts_every_sample_once(imported):
    database = imported("sched-mix.dat")
    buckets = run_json("tdlat", database, "--hist")
    durations = [dur for (dur,) in query(database, "SELECT dur FROM sched_wait WHERE kind <> 'preempt'")]
    assert [bucket["high"] for bucket in buckets[:-1]] == [bucket["low"] for bucket in buckets[1:]]
    assert sum(bucket["count"] for bucket in buckets) == len(durations)
    for bucket in buckets:
        assert bucket["count"] == sum(bucket["low"] <= dur < bucket["high"] for dur in durations)
    assert "#" * 40 in run("tdlat", database, "--hist").stdout


def test_sorting_and_limits(imported):
    database = imported("sched-mix.dat")
    everything = run_json("tdlat", database)
    assert [row["total"] for row in run_json("tdlat", database, "--sort", "total", "--limit", 3)] == sorted(
        (row["total"] for row in everything), reverse=True)[:3]
    assert [row["pid"] for row in run_json("tdlat", database, "--sort",
                                           "pid")] == sorted(row["pid"] for row in everything)


def test_a_process_goes_by_its_main_thread(imported):
    database = imported("sched-mix.dat")
    [process] = [row for row in run_json("tdlat", database, "--by", "tgid") if row["tgid"] == 131]
    assert process["comm"] == "mix"
    assert process["count"] == value(
        database,
        "SELECT count(dur) FROM sched_wait JOIN thread USING (utid) WHERE tgid = 131 AND kind <> 'preempt'")


def test_sleeps_by_stack(imported):
    sysroot = recording("stacks-sysroot")
    rows = run_json("tdlat", imported("stacks.dat"), "sleep", "--by", "stack", "--sysroot", sysroot)
    [nap] = [row for row in rows if "lib_nap" in (row["stack"] or "")]
    assert nap["count"] == 5
    assert nap["stack"].endswith("lib_nap;entry_SYSCALL_64_after_hwframe;do_syscall_64;__x64_sys_nanosleep;"
                                 "hrtimer_nanosleep;do_nanosleep")
    assert "-O stacktrace" in run("tdlat", imported("sched-mix.dat"), "sleep", "--by", "stack").stdout


def test_timerlat_by_cpu_and_context(imported):
    database = imported("timerlat.dat")
    assert_groups(run_json("tdlat", database, "timerlat"), ["cpu", "name"], query(
        database, "SELECT common_cpu, iif(context, 'thread', 'irq'), ts - timer_latency, timer_latency, '' "
                  "FROM timerlat"))


def test_single_noises_peak_where_the_tracer_says(imported):
    database = imported("osnoise.dat")
    peaks = dict(query(database, "SELECT common_cpu, max(max_sample) FROM osnoise GROUP BY 1"))
    assert {row["cpu"]: row["max"] // 1000 for row in run_json("tdlat", database, "osnoise")} == peaks


def test_a_pair_of_events_measures_what_a_span_does(imported):
    database = imported("sched-mix.dat")
    rows = run_json("tdlat", database, "--pair", "irq:softirq_entry:vec,cpu", "softirq_exit:vec,common_cpu",
                    "--by", "cpu")
    assert_groups(rows, ["cpu"], query(database, SPANS.format(key="cpu") + "'softirq'"))
    # With no fields the key is the thread, and the trace may come last.
    [calls] = run_json("tdlat", "--pair", "raw_syscalls:sys_enter", "sys_exit", database)
    assert (calls["count"], calls["total"], calls["unmatched_starts"]) == query(
        database, "SELECT count(dur), sum(dur), sum(dur IS NULL) FROM span WHERE kind = 'syscall'")[0]
    assert calls["unmatched_ends"] == value(database, "SELECT count(*) FROM sys_exit") - calls["count"]


def test_a_pair_across_a_gap_is_cut(imported):
    database = imported("lost.dat")
    rows = run_json("tdlat", database, "--pair", "sys_enter", "sys_exit", "--worst", 100000)
    gaps = query(database, "SELECT start_ts, end_ts FROM lost")
    assert len(rows) > 1000
    assert not [row for row in rows
                for start, end in gaps if row["ts"] < end and row["ts"] + row["dur"] > (start or 0)]


def test_an_event_in_two_buffers_counts_once(imported):
    database = imported("instances.dat")
    [row] = run_json("tdlat", database, "--pair", "sched_switch:cpu", "sched_switch:cpu")
    most = value(database, "SELECT count(*) FROM sched_switch GROUP BY buffer_id ORDER BY 1 DESC LIMIT 1")
    assert (row["count"], row["open"]) == (most - 4, 4)
    assert "different clocks" in run("tdlat", database, "--pair", "sched_waking", "sys_exit", status=1).stderr


@pytest.mark.parametrize("name, arguments, words", [
    ("sched-mix.dat", "", ["starts at sched_waking", "0 left out as cut"]),
    ("sched-mix.dat", "--start wakeup", ["starts at sched_wakeup,"]),
    ("sched-mix.dat", "--pid 99999", ["No wakeup sample matches the selection"]),
    ("probes.dat", "marker", ["probed (255) in never ends for"]),
    ("sched-mix.dat", "marker", ["has the form B|PID|NAME"]),
    ("inversion.dat", "timer_wakeup", ["starts at the timer's due time"]),
    ("function.dat", "sleep", ["includes the wait for a CPU"]),
    ("instances.dat", "syscall --buffer irqs", ['syscall is from "calls"']),
    ("instances.dat", "run --buffer calls", ['run is from "top"']),
    ("sched-mix.dat", "blocked --by name", ["-O stacktrace"]),
    ("tsc.dat", "", [" ticks", "--clock-hz"]),
])
def test_notes(imported, name, arguments, words):
    text = " ".join(run("tdlat", imported(name), *arguments.split()).stdout.split())
    assert all(word in text for word in words), text


def test_a_thread_can_starve_on_its_way_out(tmp_path):
    story = Story(tmp_path)
    story.switch(100, 0, 7)
    story.add(200, 0, "sched_process_exit", pid=7, comm="t7")
    story.switch(300, 0, 8, "R+")
    story.work(9300, 0)
    assert story.waits() == [(7, "preempt", 300, None, "exact")]
    assert [row["open_max"] for row in run_json("tdlat", story.database, "preempt")] == [9000]


def test_every_kind_says_how_to_record_what_is_missing(imported):
    kinds = run_json("tdlat", "--list")
    refusals = {kind["kind"]: run("tdlat", imported("pidreuse.dat"), kind["kind"], status=(0, 1))
                for kind in kinds}
    assert [kind for kind, done in refusals.items() if not done.returncode] == [
        "wakeup", "preempt", "runq", "sleep", "blocked", "stopped", "run"]
    for kind in kinds[7:]:
        assert kind["record"] in refusals[kind["kind"]].stderr
    assert "no contention_begin and no contention_end" in refusals["lock"].stderr


@pytest.mark.parametrize("arguments, status, words", [
    ("wakup", 2, "the kinds are wakeup, preempt"),
    ("--by thread", 2, "pid, comm, tgid, cpu, name, priority"),
    ("syscall --by priority", 2, "cannot group syscall"),
    ("--sort p42", 2, "p999"),
    ("--start switch", 2, "waking or wakeup"),
    ("syscall --start waking", 2, "not to syscall"),
    ("--over 5", 2, "not a duration"),
    ("--every 0", 2, "longer than 0"),
    ("--sum bytes", 2, "only a pair"),
    ("irq --priority rt", 2, "no priority"),
    ("--pair sys_enter sys_exit --by count", 2, "write start.count"),
    ("--pair sched_waking sched_switch --sum comm", 2, "not a number"),
    ("--self", 2, "only spans"),
    ("--worst 3 --hist", 2, "single samples"),
    ("--pair sys_enter", 2, "two events"),
    ("--pair sys_enter:id sys_exit:id,ret", 2, "same number of fields"),
    ("--pair sys_enter:nr sys_exit:id", 1, "args_0"),
    ("--pair block_rq_insert:dev block_rq_issue:dev", 1, "trace-cmd record -e block_rq_insert"),
    ("--pair sys_enter:x\"';-- sys_exit:id", 1, "has no field"),
])
def test_mistakes_are_explained(imported, arguments, status, words):
    done = run("tdlat", imported("sched-mix.dat"), *arguments.split(), status=status)
    assert words in done.stderr and not done.stdout


def test_the_manual_lists_every_kind():
    section = (ROOT / "docs/latency.md").read_text().split("## Kinds")[1].split("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", section, re.M)))
    assert sorted(listed) == sorted(kind["kind"] for kind in run_json("tdlat", "--list"))
    assert all(kind in run("tdlat", "--help").stdout for kind in listed)


def test_only_long_samples_or_some_priorities(imported):
    database = imported("inversion.dat")
    waits = WAITS.format(key="utid")
    assert_groups(run_json("tdlat", database, "runq", "--over", "1ms"), ["utid"], query(database, waits + "dur > 1e6"))
    assert_groups(run_json("tdlat", database, "runq", "--priority", "rt"), ["utid"],
                  query(database, waits + "priority < 100"))
    assert_groups(run_json("tdlat", database, "runq", "--priority", "10-19,120"), ["utid"],
                  query(database, waits + "priority IN (19, 120)"))


@pytest.mark.parametrize("width", [5_000_000, 1000])
def test_buckets_of_one_width(imported, width):
    database = imported("sched-mix.dat")
    buckets = run_json("tdlat", database, "runq", "--bucket", f"{width}ns")
    assert {bucket["high"] - bucket["low"] for bucket in buckets} == {width}
    assert [(bucket["low"], bucket["count"]) for bucket in buckets if bucket["count"]] == query(
        database, "SELECT dur / ?1 * ?1, count(*) FROM sched_wait WHERE dur NOT NULL GROUP BY 1", width)


def test_steps_of_time(imported):
    database = imported("sched-mix.dat")
    step = "ts - (ts - (SELECT value FROM meta WHERE key = 'first_ts')) % 250000000"
    rows = run_json("tdlat", database, "runq", "--every", "250ms", "--by", "cpu")
    assert_groups(rows, ["cpu", "ts"], query(database, WAITS.format(key=f"cpu, {step}") + "1"))
    assert [(row["cpu"], row["ts"]) for row in rows] == sorted((row["cpu"], row["ts"]) for row in rows)
    plot = run("tdlat", database, "runq", "--every", "250ms", "--by", "none").stdout
    [longest] = [line for line in plot.splitlines() if line.endswith("#" * 30)]
    assert int(longest.split()[0].replace(".", "")) == max(rows, key=lambda row: row["max"])["ts"]


def test_functions_by_caller(imported):
    database = imported("arch-s390x-funcgraph.dat")
    calls, open_calls = Counter(), defaultdict(list)
    for utid, name, ts, dur in query(database, "SELECT utid, name, ts, dur FROM span WHERE kind = 'function' "
                                               "AND quality <> 'cut' ORDER BY ts, id"):
        stack = open_calls[utid]
        while stack and stack[-1][1] <= ts:
            stack.pop()
        calls[stack[-1][0] if stack else None, name] += dur is not None
        stack.append((name, float("inf") if dur is None else ts + dur))
    rows = run_json("tdlat", database, "function", "--by", "caller,name")
    assert {(row["caller"], row["name"]): row["count"] for row in rows if row["count"]} == +calls
    busiest = max((key for key in calls if key[0]), key=calls.get)[1]
    rows = run_json("tdlat", database, "function", "--by", "caller", "--name", busiest)
    assert {row["caller"]: row["count"] for row in rows} == {
        caller: count for (caller, name), count in calls.items() if name == busiest}


def test_a_call_of_unknown_length_is_cut_and_not_open(tmp_path):
    trace = shutil.copy(ROOT / "tests/data/text/graph-no-duration.txt", tmp_path)
    [row] = run_json("tdlat", trace, "function", "--name", "mill_hash")
    assert (row["count"], row["cut"], row["open"]) == (0, 2, 0)


def test_markers_by_caller(tmp_path):
    story = Story(tmp_path)
    story.switch(0, 0, 7)
    for at, text in enumerate(["B|7|frame", "B|7|draw", "E", "E", "B|7|draw", "E"]):
        story.add(100 * (at + 1), 0, "print", buf=text + "\n")
    story.waits()
    rows = run_json("tdlat", story.database, "marker", "--by", "caller,name")
    assert {(row["caller"], row["name"], row["total"]) for row in rows} == {
        (None, "frame", 300), ("frame", "draw", 100), (None, "draw", 100)}


def test_grouping_by_topology(imported, tmp_path):
    database = imported("sched-mix.dat")
    (tmp_path / "cpus").write_text("# CPU,Core,Socket,Node\n0,0,0,0\n1,1,0,1\n2,0,0,0\n3,2,1,1\n")
    for key, sql in {"node": "cpu % 2", "socket": "cpu / 3", "core": "iif(cpu = 3, 2, cpu % 2)"}.items():
        assert_groups(run_json("tdlat", database, "runq", "--by", key, "--topology", tmp_path / "cpus"), [key],
                      query(database, WAITS.format(key=sql) + "1"))
    assert "lscpu" in run("tdlat", database, "--by", "node", status=2).stderr


def test_the_report_does_not_lay_a_threads_birth_to_its_later_name(imported):
    database = imported("inversion.dat")
    [row] = [row for row in report(database)["latency"]["wakeup"]["rows"] if row["comm"] == "inv-high"]
    assert [(row["priority"], row["max"])] == query(
        database, "SELECT priority, max(dur) FROM sched_wait WHERE comm = 'inv-high' AND kind = 'wakeup'")


def test_a_budget_counts_halts_only_if_it_names_them(imported):
    database = imported("kvm.dat")
    exits = dict(query(database, "SELECT name = 'hlt', sum(dur) FROM span WHERE kind = 'vmexit' GROUP BY 1"))
    rows = report(database, "--budget=vmexit total<1ns", "--budget=vmexit name=hlt total<1ns", status=4)
    assert [row["value"] for row in rows["budgets"]["rows"]] == [exits[0], exits[1]]


def test_the_report_tells_halts_from_costly_exits(imported):
    database = imported("kvm.dat")
    guests = report(database)["guests"]
    exits = dict(query(database, "SELECT name, count(dur) FROM span WHERE kind = 'vmexit' GROUP BY 1"))
    assert {row["name"]: row["count"] for row in guests["halts"]["rows"]} == {"hlt": exits.pop("hlt")}
    assert {row["name"]: row["count"] for row in guests["vmexit"]["rows"]} == exits
    worst = guests["waits"]["rows"][0]  # the planted 400 ms lie within a halt
    assert [row["pid"] for row in guests["waits"]["rows"]] == [131, 130] and 390e6 < worst["max"] < 400e6
