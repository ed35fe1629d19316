"""Recorded perf.data files, against what perf itself reads in them."""

import gzip
import re
import shutil
import subprocess
from collections import Counter

import pytest

from support.perfscript import events_of, parse, stacks_of
from support.tools import ROOT, query, run, run_json, value

SAMPLES = ROOT / "samples/perf"
FILES = ["--sysroot", SAMPLES / "perf-sysroot", "--kallsyms", SAMPLES / "kallsyms.txt"]


def recorded(name):
    return next(SAMPLES.glob(f"perf-{name}.data*"))


def printed(name):
    return parse(gzip.open(SAMPLES / f"perf-{name}.script.txt.gz", "rt").read())


def samples(name):
    return sorted((each for each in printed(name) if not each.event.startswith("PERF_RECORD")),
                  key=lambda each: each.ts)


@pytest.fixture(autouse=True)
def no_build_id_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path))


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf")

    def imported(name):
        if not (folder / f"{name}.db").exists():
            run("tdimport", recorded(name), "-o", folder / f"{name}.db", *FILES[:2 if name == "dwarf" else 0],
                *FILES[2:4 if name == "cpu" else 0], status=None)
        return folder / f"{name}.db"
    return imported


def fact(path, key):
    return value(path, "SELECT (SELECT value FROM meta WHERE key = ?)", key)


@pytest.mark.parametrize("name", ["sched", "cpu", "pipe", "zstd", "lost", "both", "dwarf", "task", "task-switches",
                                  "group", "cpu1", "overwrite", "throttled"])
def test_every_event_is_perf_scripts(database, name):
    ours = [event for event in events_of(database(name)) if event[3] != "context_switch"]
    theirs = samples(name)
    assert len(ours) == len(theirs) > 50
    for (ts, pid, cpu, event, comm, _), sample in zip(ours, theirs):
        assert (ts, cpu, event) == (sample.ts, sample.cpu, sample.event)
        assert pid == sample.pid or sample.pid == -1  # a tracepoint knows a thread that has exited
        if not re.match(r":-?\d+$|kworker/|swapper", sample.comm) and name != "overwrite":  # whose execs perf misses
            assert comm == sample.comm
    assert query(database(name), "SELECT ts, period FROM td_sample ORDER BY eid") == [
        (sample.ts, sample.period) for sample in theirs if not re.match(r"sched:|irq:|raw_syscalls:", sample.event)]


@pytest.mark.parametrize("name", ["sched", "zstd", "lost"])
def test_tracepoints_print_as_perf_prints_them(database, name):
    lines = re.findall(r"(?m)^.* \d+\.\d{9}: (?!cpu-clock)\w+: +(.*?) *$", run("tdshow", database(name)).stdout)
    assert lines == [sample.text for sample in samples(name) if not sample.period]


@pytest.mark.parametrize("name", ["cpu", "pipe"])
def test_stacks_and_their_files_are_perf_scripts(database, name):
    stacks = stacks_of(database(name))
    events, expected = events_of(database(name)), samples(name)
    assert len(events) == len(expected) > 0
    for event, sample in zip(events, expected):
        assert stacks[event[-1]] == [(frame.addr, None if frame.object.startswith(("[kernel", "[unknown"))
                                      or frame.addr >> 63 else frame.object) for frame in sample.frames]


def folded(*arguments):
    lines = run("tdexport", *arguments, "--format", "folded").stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


@pytest.mark.parametrize("name", ["cpu", "pipe"])
def test_folded_samples_have_perfs_functions(database, name):
    stacks = folded(database(name), "--stacks", "samples", *FILES)
    theirs = [sample for sample in samples(name) if sample.period]
    ours = Counter(function for stack, count in stacks.items() for function in stack.split(";")[1:] * count
                   if "+0x" not in function and not function.startswith("0x"))
    assert ours == Counter(frame.function for sample in theirs for frame in sample.frames
                           if frame.object in ("[kernel.kallsyms]", "/opt/demo/burn") and frame.function != "[unknown]")
    assert sum(stacks.values()) == len(theirs) and 2.5 < ours["heavy"] / ours["light"] < 3.5


def test_a_query_tools_kallsyms_names_where_threads_slept(tmp_path):
    trace = shutil.copy(SAMPLES / "perf-cpu.data", tmp_path)
    symbols = FILES[2:]
    sql = "SELECT blocked_function, count(*) FROM thread_state WHERE blocked_function NOT NULL GROUP BY 1"
    run("tdimport", trace, "-o", tmp_path / "named.db", *symbols)
    named = run_json("tdsql", tmp_path / "named.db", sql)
    assert "smpboot_thread_fn" in {row["blocked_function"] for row in named}
    assert [run_json("tdsql", trace, sql, *options) for options in (symbols, [], symbols)] == [named, [], named]
    assert "safe_halt" in run("tdsym", trace, "--top", "samples", "--kallsyms", "/dev/stdin",
                              input=(SAMPLES / "kallsyms.txt").read_text()).stdout


def test_ranking_samples(database):
    theirs = [sample for sample in samples("cpu") if sample.period]
    for by, depth in ("function", 1), ("caller", None):
        rows = run_json("tdsym", database("cpu"), "--top", "samples", "--by", by, *FILES)
        assert {row["function"]: row["count"] for row in rows if row["function"]} == Counter(
            function for sample in theirs for function in {
                frame.function for frame in sample.frames[:depth]
                if frame.object in ("[kernel.kallsyms]", "/opt/demo/burn")} - {"[unknown]"})
        assert rows[0]["percent"] == pytest.approx(100 * rows[0]["count"] / len(theirs))
    assert "perf record" in run("tdsym", database("sched"), "--top", "samples", status=1).stderr


def test_each_sampled_event_is_ranked_by_itself(database):
    counts = Counter()
    for row in run_json("tdsym", database("group"), "--top", "samples", "--by", "object"):
        counts[row["event"]] += row["count"]
    assert counts == Counter(sample.event for sample in samples("group"))
    assert {stack.rsplit(";", 1)[1] for stack in folded(database("group"))} == {f"[{name}]" for name in counts}


def test_the_report_draws_samples_and_tells_how_to_name_them(database, tmp_path):
    run("tdreport", database("cpu"), "-o", tmp_path / "named.html", *FILES)
    assert re.search(r"Samples by stack.*heavy", (tmp_path / "named.html").read_text(), re.S)
    run("tdreport", database("cpu"), "-o", tmp_path / "bare.html")
    page = (tmp_path / "bare.html").read_text()
    assert "heavy (" not in page and "give it as --sysroot" in page
    assert re.search(r"Stacks: .*tdsym \S+ --top samples", run("tdreport", database("cpu")).stdout)


def test_saved_stacks_are_unwound_as_perf_does(tmp_path):
    path = shutil.copy(recorded("dwarf"), tmp_path)
    assert "--sysroot" in run("tdsql", path, "SELECT 1").stderr
    stacks = folded(path, *FILES[:2])  # which must not reuse the database that was made without the program
    ours = Counter()
    for stack, count in stacks.items():
        if stack.endswith(";work"):
            ours[tuple(stack.split(";")[2:])] += count  # the C library is not in the sysroot
    assert len(ours) == 2 and ours == Counter(
        tuple(frame.function for frame in sample.frames[2::-1])
        for sample in samples("dwarf") if sample.frames[0].function == "work")


def test_run_times_are_perf_sched_timehists(database):
    rows = re.findall(r"\[(\d+)(/\d+)?\] +-?\d+ +(\d+) +([\d.]+)", (SAMPLES / "perf-sched.timehist.txt").read_text())
    # perf books a thread's last slice to pid -1, and its own slices span the CPUs that it had stopped.
    ours = {pid: rest for pid, *rest in query(
        database("sched"), "SELECT pid, count(*), sum(dur) / 1e6 FROM sched_slice JOIN thread USING (utid)"
                           " WHERE end_state != 'X' AND comm != 'perf' GROUP BY pid")}
    theirs = {int(pid): [int(count), pytest.approx(float(time), abs=0.002)] for pid, _, count, time in rows}
    assert len(ours) > 20 and ours.pop(0) and ours == {pid: theirs[pid] for pid in ours}


@pytest.mark.parametrize("name", ["sched", "both"])
def test_the_inversion_is_found(database, name):
    assert re.search(r"Priority inversion.*\n.*inv-high.*inv-low.*inv-medium",
                     run("tdwhy", database(name), "--findings").stdout)


def test_an_inversion_is_the_worst_delay_though_the_holder_then_exits(database):
    truth = (SAMPLES / "perf-sched.truth.txt").read_text()
    waited = int(re.search(r"inv high_waited .* duration_ns=(\d+)", truth)[1])
    [delay] = run_json("tdwhy", database("sched"), "--comm", "inv-high")
    assert delay["parts"][0]["name"] == "inv-medium" and delay["dur"] == pytest.approx(waited, rel=0.05)


def test_starting_the_cpus_in_turn_is_no_filter(database):
    assert fact(database("sched"), "sched_filtered") == 0
    assert query(database("sched"), "SELECT DISTINCT quality FROM sched_slice JOIN thread USING (utid)"
                                    " WHERE comm GLOB 'inv-*' OR is_idle AND dur") == [("exact",)]


def test_threads_have_their_processes_and_births(database):
    truth = (SAMPLES / "perf-sched.truth.txt").read_text()
    main = int(re.search(r"main pid=(\d+)", truth)[1])
    assert set(query(database("sched"), "SELECT comm, pid FROM thread WHERE tgid = ? AND pid != tgid"
                                        " AND start_ts < end_ts", main)) == {
        (name, int(pid)) for name, pid in re.findall(r"thread name=(\S+) tid=(\d+)", truth)}


def test_lost_records_are_gaps(database):
    theirs = [(each.cpu, int(each.text.split()[1])) for each in printed("lost") if each.event == "PERF_RECORD_LOST"]
    assert sorted(query(database("lost"), "SELECT cpu, count FROM lost WHERE end_ts")) == sorted(theirs)
    assert "larger -m" in run("tdsql", database("lost"), "SELECT 1").stderr


def test_throttling_and_overwriting_are_gaps(database):
    assert value(database("throttled"), "SELECT count(*) FROM lost WHERE count IS NULL") > 100
    assert query(database("overwrite"), "SELECT cpu, kind FROM lost ORDER BY cpu") == [
        (cpu, "overwritten") for cpu in range(4)]


@pytest.mark.parametrize("name", ["switches", "task-switches"])
def test_switch_records_give_slices(database, name):
    since, expected = {}, []
    for each in sorted(printed(name), key=lambda each: each.ts):
        other = re.search(r"next pid/tid: +-?\d+/(-?\d+)", each.text)
        if "SWITCH" in each.event and each.text.startswith("OUT"):
            if since.get(each.cpu, (None,))[0] == each.pid:
                expected.append((each.cpu, since[each.cpu][1], each.ts, each.pid, "preempt" in each.text))
            since[each.cpu] = (other and int(other[1]), each.ts)
        elif each.event == "PERF_RECORD_SWITCH":
            since[each.cpu] = (each.pid, each.ts)
    slices = query(database(name), "SELECT cpu, ts, ts + dur, pid, end_state GLOB 'R*' FROM sched_slice"
                                   " JOIN thread USING (utid) WHERE quality = 'exact'")
    assert len(expected) > 40 and set(expected) <= set(slices)
    worst = run_json("tdlat", database(name), "preempt")
    assert {row["comm"] for row in worst if row["max"] > 30e6} == {"inv-low", "pi-low"}


@pytest.mark.parametrize("name, scope", [("sched", "machine"), ("both", "machine"), ("switches", "machine"),
                                         ("cpu1", "cpus"), ("pipe", "tasks"), ("task", "tasks"),
                                         ("task-switches", "tasks"), ("untimed", "tasks")])
def test_what_was_recorded(database, name, scope):
    assert fact(database(name), "scope") == scope


def test_a_part_of_the_machine_is_not_taken_for_all(database):
    assert value(database("task"), "SELECT count(*) FROM sched_switch") > 20
    assert value(database("task"), "SELECT count(*) FROM thread_state") == 0
    assert value(database("task-switches"), "SELECT count(*) FROM sched_slice JOIN thread USING (utid)"
                                            " WHERE is_idle") == 0
    # perf left for an unrecorded CPU, and came back a second later.
    assert value(database("cpu1"), "SELECT quality FROM sched_wait WHERE dur > 1e9") != "exact"


def test_pids_of_a_namespace_become_those_of_the_tracepoints(database):
    path = database("namespace")
    assert {pid for pid, in query(path, "SELECT common_pid FROM sched_switch WHERE prev_comm = 'burn-child'")} == {
        pid for pid, in query(path, "SELECT pid FROM events WHERE comm = 'burn-child' AND name GLOB 'cpu-clock*'")}
    assert run_json("tdsym", path, "--top", "samples", "--by", "object", "--comm", "burn*")[0]["object"] == (
        "/opt/demo/burn")


def test_samples_without_times_keep_their_order_and_their_maps(database):
    assert value(database("untimed"), "SELECT ts_unit FROM buffer") == "ticks"
    assert value(database("untimed"), 'SELECT count(DISTINCT addr) FROM "page-faults"') > 30
    assert "/usr/bin/busybox" in {row["object"] for row in run_json("tdsym", database("untimed"), "--top", "samples",
                                                                    "--by", "object")}


@pytest.mark.parametrize("name, share", [("sched", 0.7), ("zstd", 0.5), ("cpu", 0.6), ("pipe", 0.77)])
def test_a_cut_file_gives_its_first_records(database, tmp_path, name, share):
    whole = recorded(name).read_bytes()
    (tmp_path / "cut.data").write_bytes(whole[:int(len(whole) * share) + 3])
    done = run("tdimport", tmp_path / "cut.data", "-o", tmp_path / "cut.db", status=3)
    assert "cut short" in done.stderr
    kept, all_of_them = ({event[:3] for event in events_of(path)} for path in (tmp_path / "cut.db", database(name)))
    assert len(kept) > 100 and kept < all_of_them
    assert value(tmp_path / "cut.db", "SELECT count(*) FROM lost WHERE kind = 'damaged' AND end_ts IS NULL") == 4
    for table, columns in ("sched_switch", "prev_comm, prev_state, next_pid"), ("sched_waking", "comm, target_cpu"):
        if name != "pipe":
            sql = f"SELECT ts, {columns} FROM {table}"
            assert set() < set(query(tmp_path / "cut.db", sql)) <= set(query(database(name), sql))
    run("tdimport", tmp_path / "cut.data", "-o", tmp_path / "strict.db", "--strict", status=1)


def test_a_killed_perf_still_gives_its_latencies(database):
    assert "killed" in fact(database("killed"), "damage")
    assert run_json("tdlat", database("killed"), status=None)[0]["comm"] == "hog-victim"


def test_standard_input_and_a_part_of_a_folder(database, tmp_path):
    with open(recorded("pipe"), "rb") as file, subprocess.Popen(["cat"], stdin=file, stdout=subprocess.PIPE) as cat:
        run("tdimport", "-", "-o", tmp_path / "piped.db", stdin=cat.stdout)
    assert events_of(tmp_path / "piped.db") == events_of(database("pipe"))
    assert "perf inject" in run("tdimport", recorded("threads-part"), "-o", tmp_path / "x.db", status=1).stderr
