"""tdbatch on one machine."""

import fcntl
import gzip
import lzma
import math
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import tarfile
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from support.fleet import write_trace
from support.reports import Script
from support.stage import MS
from support.tools import ROOT, fleet_rows, query, recording, run, run_json, tool, value

KERNELS = ["6.9.0", "6.10.0-rc2", "6.10.0"]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Twelve traces of one name. A hog comes with the second kernel, and is worst on h7."""
    folder = tmp_path_factory.mktemp("fleet")
    waits = [write_trace(folder / f"traces/h{n}/trace.dat", n, f"h{n}", KERNELS[n // 4], 40 + 30 * (n % 3),
                         hog={7: 90 * MS, 9: 30 * MS}.get(n, 0)) for n in range(12)]
    run("tdbatch", folder / "traces", "-o", folder / "out")
    return folder / "traces", folder / "out", waits


@pytest.fixture
def small(tmp_path):
    for number in range(3):
        write_trace(tmp_path / f"in/{number}.dat", number)
    return tmp_path / "in", tmp_path / "out"


def analysed(*arguments, **options):
    return int(re.search(r"(\d+) analysed now", run("tdbatch", *arguments, **options).stdout)[1])


def statuses(out):
    rows = query(out / "fleet.db", "SELECT path, status FROM trace")
    return {os.path.basename(path): status for path, status in rows}


def test_fleet_percentiles_are_close_and_counts_and_maxima_exact(fleet):
    _, out, waits = fleet
    every = sorted(wait for trace in waits for thread in trace.values() for wait in thread)
    percents = [0, 1, 10, 25, 50, 75, 90, 99, 99.9, 100]
    columns = ", ".join(f"merged_percentile(histogram, {percent})" for percent in percents)
    for table in ("latency", "td_trace_latency", "td_host_latency"):
        [row] = run_json("tdsql", out / "fleet.db", f"SELECT sum(count), max(max), {columns} FROM {table}"
                                                    " WHERE kind = 'wakeup'")
        count, longest, *found = row.values()
        assert (count, longest, found[0], found[-1]) == (len(every), every[-1], every[0], every[-1])
        exact = [every[max(math.ceil(len(every) * percent / 100), 1) - 1] for percent in percents]
        assert found == pytest.approx(exact, rel=1 / 128)


def test_histograms_hold_every_magnitude(fleet):
    numbers = [0, 1, 127, 128, *(2**power + step for power in range(8, 63, 6) for step in (-1, 0)), 2**63 - 2]
    rows = run_json("tdsql", fleet[1] / "fleet.db",
                    "SELECT merged_percentile(json_object('0', 1, value || '', 1, '9223372036854775807', 1), 50) AS p"
                    f" FROM json_each('{numbers}') GROUP BY key")
    assert [row["p"] for row in rows] == pytest.approx(numbers, rel=1 / 128)
    for wrong in ("'[1]', 50", "'{\"1\":9223372036854775807,\"2\":1}', 50", "'{}', 101"):
        run("tdsql", fleet[1] / "fleet.db", f"SELECT merged_percentile({wrong})", status=1)


def test_causes_kernels_and_outliers(fleet):
    traces, out, _ = fleet
    database = out / "fleet.db"
    assert [kernel for kernel, in query(database, "SELECT kernel FROM td_kernel ORDER BY position")] == KERNELS
    assert query(database, "SELECT cause, traces, first_kernel, last_kernel, worst_dur, path FROM td_cause"
                           " JOIN trace USING (trace_id) WHERE position = 1") == [
        ("rt_hog:spinner", 2, KERNELS[1], KERNELS[2], pytest.approx(90 * MS, rel=0.001), str(traces / "h7/trace.dat"))]
    assert query(database, "SELECT host FROM td_outlier o JOIN trace USING (trace_id)"
                           " WHERE kind = 'wakeup' AND statistic = 'max' ORDER BY o.rowid") == [("h7",), ("h9",)]
    page = (out / "index.html").read_text()
    assert re.search(r"<a href=[^>]*>([^<]*)", page.partition('<section id="worst">')[2])[1] == "h7/trace.dat"
    since = page.partition("Since which kernel")[2].partition("</table>")[0]
    assert re.findall(r"<tr><td>([^<]*)</td><td.*?</td><td[^>]*>([^<]*)", since) == [
        (KERNELS[2], "25.0%"), (KERNELS[1], "25.0%"), (KERNELS[0], "0.0%")]
    links = set(re.findall(r'href="\./([^"]*)"', page))
    assert len(links) == 12 and all((out / link).exists() for link in links)
    for report in (out / link for link in links):
        back = re.search(r'<nav><div><a href="([^"]*)"', report.read_text())[1]
        assert (report.parent / back).samefile(out / "index.html")
    assert "rt_hog:spinner in 2 traces, at its worst in h7/trace.dat" in page.partition('<section id="worst">')[0]


def test_the_schema_is_documented_and_durations_print_as_such(fleet):
    database, page = fleet[1] / "fleet.db", (ROOT / "docs/schema.md").read_text()
    for table in fleet_rows(fleet[1]):
        assert table in ("trace", "latency", "finding") or table.startswith("td_")
        section = page.partition(f"### `{table}`\n")[2].partition("###")[0]
        assert re.findall(r"^\| `(\w+)`", section, re.M) == [row[1] for row in query(
            database, f"PRAGMA table_info({table})")]
    shown = run("tdsql", database, "SELECT max, max(max), merged_percentile(histogram, 100) AS top,"
                                   " count(*) AS total, max / 1000 AS mean FROM latency WHERE kind = 'wakeup'").stdout
    assert shown.splitlines()[1].split() == ["90.0", "ms"] * 3 + ["26", "90000"]


def test_figures_are_those_of_the_single_tools(tmp_path):
    run("tdbatch", recording("inversion.dat"), "-o", tmp_path, "--keep-db", "--from", "+100ms")
    fleet, kept = tmp_path / "fleet.db", tmp_path / value(tmp_path / "fleet.db", "SELECT database FROM trace")
    for kind in ("wakeup", "irq"):
        ours = run_json("tdsql", fleet, f"SELECT * FROM latency WHERE kind = '{kind}'")
        theirs = run_json("tdlat", kept, kind, "--by", "comm", "--from", "+100ms")
        keys = "comm count total min mean p50 p90 p99 p999 max max_ts cut open open_max".split()
        assert ours and [[row[key] for key in keys] for row in ours] == [[row[key] for key in keys] for row in theirs]
    assert query(fleet, "SELECT cause, dur FROM finding") == [
        (row["cause"], row["dur"]) for row in run_json("tdwhy", kept, "--findings", "--from", "+100ms")] != []


def test_traces_are_found_by_content_and_once(small):
    folder, out = small[0], small[0] / "out"
    (folder / "packed").write_bytes(gzip.compress((folder / "0.dat").read_bytes()))
    (folder / "notes.dat").write_text("no trace")
    (folder / "latest").symlink_to("1.dat")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe")
    write_trace(out / "inside.dat", 9)
    before = set(os.listdir(folder))
    done = run("tdbatch", folder, folder / "2.dat", "-o", out)
    assert statuses(out) == dict.fromkeys(["0.dat", "1.dat", "2.dat", "packed"], "ok")
    assert "notes.dat: skipped" in done.stderr and set(os.listdir(folder)) == before
    assert "folder of the traces" in run("tdbatch", folder, "-o", folder, status=2).stderr


def test_names_stay_text(tmp_path):
    name = os.fsdecode(b"<img src=x>'\";%s\n\xff" + b"n" * 230)
    write_trace(tmp_path / name, 1, host="<script>x()</script>", hog=30 * MS)
    run("tdbatch", "--list", "-", "-o", tmp_path / "out", input=f"{tmp_path / name}\0")
    assert statuses(tmp_path / "out") == {name.replace("\udcff", "\\xff"): "ok"}
    page = (tmp_path / "out/index.html").read_text()
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "<script>x()" not in page


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_as_editors_save_it_and_a_trace_that_leaves_it(small, tmp_path, encoding):
    folder, out = small
    run("tdbatch", folder, "-o", out)
    (tmp_path / "list").write_bytes("# tonight\r\nin/0.dat \r\n\r\nin/gone.dat\r\nin/2.dat".encode(encoding))
    assert analysed("--list", "list", "-o", out, cwd=tmp_path, status=3) == 1
    assert statuses(out) == {"0.dat": "ok", "2.dat": "ok", "gone.dat": "failed"}


def test_a_bad_trace_costs_only_itself(small):
    folder, out = small
    write_trace(folder / "long.dat", 5, wakeups=200)
    whole = (folder / "long.dat").read_bytes()
    (folder / "long.dat").write_bytes(whole[:len(whole) * 2 // 3])
    (folder / "stub.dat").write_bytes(whole[:20])
    assert "stub.dat: failed" in run("tdbatch", folder, "-o", out, status=3).stderr
    assert statuses(out) == {"0.dat": "ok", "1.dat": "ok", "2.dat": "ok", "long.dat": "partial", "stub.dat": "failed"}
    assert value(out / "fleet.db", "SELECT count(error) FROM trace") == 2
    assert analysed(folder, "-o", out, status=3) == 0


def test_a_timeout_leaves_nothing_and_more_time_is_tried(tmp_path, interrupting):
    (tmp_path / "tmp").mkdir()
    command = [recording("sched-mix.dat"), "-o", tmp_path / "out"]
    environment = interrupting(TMPDIR=tmp_path / "tmp", HANG_AT_WRITE=tmp_path / "tmp")
    assert "timed out" in run("tdbatch", *command, "--timeout=1ms", env=environment, status=3).stderr
    assert not os.listdir(tmp_path / "tmp")
    assert analysed(*command, "--timeout=1ms", status=3) == 0
    assert analysed(*command, "--timeout=100") == 1


def test_a_failure_of_the_machine_is_tried_again(small):
    folder, out = small
    shutil.copy(recording("sched-mix.dat"), folder / "0.dat")
    run("tdbatch", folder, "-o", out, status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21)))
    assert statuses(out) == {"0.dat": "failed", "1.dat": "ok", "2.dat": "ok"}
    assert analysed(folder, "-o", out) == 1


def test_only_what_changed_is_redone(small):
    folder, out = small
    assert analysed(folder, "-o", out) == 3
    (folder / "0.dat").chmod(0o600)
    assert analysed(folder, "-o", out, "-j1", "--timeout=1min") == 0
    write_trace(folder / "new.dat", 7)
    assert analysed(folder, "-o", out) == 1

    before = (folder / "1.dat").stat()
    longest = max(write_trace(folder / "1.dat", 8)["audio"])
    os.utime(folder / "1.dat", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (folder / "1.dat").stat().st_size == before.st_size
    assert "changed since" in run("tdbatch", "--merge", "-o", out, status=3).stderr
    assert analysed(folder, "-o", out) == 1
    assert value(out / "fleet.db", "SELECT max FROM latency WHERE trace_id = 2 AND kind = 'wakeup'"
                                   " AND comm = 'audio'") == longest

    result = next(out.glob("results/*/*"))
    result.write_bytes(result.read_bytes()[:-9])
    assert analysed(folder, "-o", out) == 1
    assert analysed(folder, "-o", out, "--comm", "audio", "--no-reports") == 4
    assert query(out / "fleet.db", "SELECT DISTINCT comm FROM latency") == [("audio",)]


@pytest.mark.parametrize("budget, status, outcomes", [
    ("wakeup comm='aud*' max<1ms", 4, ["met", "met", "met", "exceeded"]),
    ("wakeup comm=spinner max<1ms", 5, ["unknown", "unknown", "unknown", "met"]),
])
def test_budgets_apply_to_all(small, budget, status, outcomes):
    folder, out = small
    write_trace(folder / "3.dat", 3, hog=30 * MS)
    run("tdbatch", folder, "-o", out, "--budget", budget, status=status)
    assert [outcome for outcome, in query(out / "fleet.db", "SELECT outcome FROM trace")] == outcomes
    run("tdbatch", folder, "-o", out, "--merge", status=status)
    assert "other options" in run("tdbatch", "-o", out, "--merge", "-b", "irq max<1s", status=2).stderr


def test_ticks_are_never_taken_for_nanoseconds(small):
    folder, out = small
    script = Script({10: ("audio", 49)}, clock="x86-tsc")
    script.cycles(0, 10, [30 * MS])
    script.gap(0, count=9)  # which gives a finding on any clock
    script.cycles(100 * MS, 10, [30 * MS])
    script.write(folder / "tsc.dat")
    run("tdbatch", folder, "-o", out)
    assert query(out / "fleet.db", "SELECT trace_id, duration FROM trace WHERE ts_unit = 'ticks'") == [(4, None)]
    assert value(out / "fleet.db", "SELECT max(trace_id) FROM latency") == 3
    assert set(query(out / "fleet.db", "SELECT ts, dur FROM finding WHERE trace_id = 4")) == {(None, None)}


def test_shards_and_a_merge_equal_one_run(fleet, tmp_path):
    traces, whole, _ = fleet
    first = analysed(traces, "-o", tmp_path, "--shard", "1/3")
    assert first == sum(zlib.crc32(os.fsencode(path.resolve())) % 3 == 1 for path in traces.glob("*/trace.dat"))
    if first < 12:
        assert "not analysed yet" in run("tdbatch", "--merge", "-o", tmp_path, status=3).stderr
    assert first + analysed(traces, "-o", tmp_path, "--shard=2/3") + analysed("-o", tmp_path, "--shard=3/3") == 12
    for _ in range(2):
        run("tdbatch", "--merge", "-o", tmp_path)
        assert fleet_rows(tmp_path) == fleet_rows(whole)
    assert (tmp_path / "index.html").read_text() == (whole / "index.html").read_text()


def files_of(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def test_a_run_killed_at_random_moments_resumes(fleet, tmp_path):
    traces, whole, _ = fleet
    (tmp_path / "tmp").mkdir()
    command, environment = [traces, "-o", tmp_path / "out"], {**os.environ, "TMPDIR": tmp_path / "tmp"}
    chance, kills = random.Random(1), 0
    while True:
        with subprocess.Popen([tool("tdbatch"), "-q", *command], env=environment, start_new_session=True) as batch:
            time.sleep(chance.uniform(0, 0.01 * 1.15**kills))
            chance.choice([os.kill, os.killpg])(batch.pid, chance.choice([signal.SIGKILL] * 3 + [signal.SIGTERM]))
        if batch.returncode >= 0:
            break
        kills += 1
    assert kills and batch.returncode == 0
    assert fleet_rows(tmp_path / "out") == fleet_rows(whole)
    assert not os.listdir(tmp_path / "tmp")
    assert analysed(*command) == 0
    assert files_of(tmp_path / "out") == files_of(whole)


def test_unfinished_files_are_cleared_unless_they_are_being_written(small):
    folder, out = small
    run("tdbatch", folder, "-o", out)
    report, result = next(out.glob("reports/*/*")), next(out.glob("results/*/*"))
    busy, notes = report.with_name(f".{report.name}.partial0"), report.with_name(".notes.partial0")
    notes.write_text("mine")
    with busy.open("w") as writer:
        fcntl.lockf(writer, fcntl.LOCK_EX)
        before = files_of(out)
        report.with_name(f".{report.name}.partial1").touch()
        result.with_name(f".{result.name}.partial0").touch()
        assert analysed(folder, "-o", out) == 0
        assert files_of(out) == before


def test_nothing_of_the_users_is_lost(small):
    folder, out = small
    out.mkdir()
    (out / "index.html").write_text("mine")
    assert "not a batch's" in run("tdbatch", folder, "-o", out, status=1).stderr
    (out / "index.html").unlink()
    run("tdbatch", folder, "-o", out)
    with closing(sqlite3.connect(out / "fleet.db")) as connection:
        connection.execute("CREATE TABLE notes AS SELECT 'mine'")
    for _ in range(2):
        run("tdbatch", "--merge", "-o", out)
        assert value(out / "fleet.db.old", "SELECT * FROM notes") == "mine"
    for name in ("index.html", "fleet.db"):
        (out / name).write_text("mine")
        assert "--force" in run("tdbatch", folder, "-o", out, status=1).stderr
        assert (out / name).read_text() == "mine"
        run("tdbatch", folder, "-o", out, "--force")


def test_a_kept_database_outlives_its_trace(small):
    folder, out = small
    command = [folder / "0.dat", "-o", out, "--keep-db"]
    run("tdbatch", *command)
    run("tdbatch", *command, "--comm", "audio")
    [kept] = out.glob("databases/*/*")
    (folder / "0.dat").unlink()
    run("tdbatch", "-o", out, "--shard", "1/1", status=3)
    assert value(kept, "SELECT count(*) FROM sched_switch") == 80


def modes(out, pattern):
    return sorted(path.stat().st_mode & 0o777 for path in out.glob(pattern))


def test_nothing_is_more_readable_than_its_trace(small):
    folder, out = small
    for name, mode in (("0.dat", 0o600), ("1.dat", 0o644), ("2.dat", 0o644)):
        (folder / name).chmod(mode)
    products = ("results/*/*", "reports/*/*", "databases/*/*")
    run("tdbatch", folder, "-o", out, "--keep-db", umask=0o022)
    assert [modes(out, pattern) for pattern in products] == [[0o600, 0o644, 0o644]] * 3
    assert modes(out, "fleet.db") == modes(out, "index.html") == [0o600]
    (folder / "1.dat").chmod(0o640)
    assert analysed(folder, "-o", out, "--keep-db", umask=0o022) == 0
    assert [modes(out, pattern) for pattern in products] == [[0o600, 0o640, 0o644]] * 3


def as_tar(trace):
    with tarfile.open(trace.with_name("packed"), "w:gz") as archive:
        archive.add(trace, "night/trace.dat")
    return trace.with_name("packed").read_bytes()


def as_database(trace):
    run("tdimport", "-", "-o", trace.with_name("piped"), input=trace.read_bytes(), text=False)
    return trace.with_name("piped").read_bytes()


def as_late_log(trace):
    return b"the build goes on\n" * 20000 + (
        b"<idle>-0 [000] d.h2. 1.000000: sched_waking: comm=audio pid=10 prio=49 target_cpu=000\n"
        b"<idle>-0 [000] d..2. 1.030000: sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R"
        b" ==> next_comm=audio next_pid=10 next_prio=49\n")


@pytest.mark.parametrize("name, spoil, status", [
    ("bad.dat.xz", lambda trace: lzma.compress(trace.read_bytes()), 4),
    ("bad.tgz", as_tar, 4),
    ("bad.db", as_database, 4),
    ("console.log", as_late_log, 4),
    ("bad.dat", lambda trace: b"", 5),
    ("run7", lambda trace: b"", 5),
    ("run7", lambda trace: bytes(16) + trace.read_bytes()[16:], 5),
    ("run7.xz", lambda trace: b"??" + lzma.compress(trace.read_bytes())[2:], 5),
    ("run7.gz", lambda trace: gzip.compress(b"??" + trace.read_bytes()[2:]), 5),
    ("bad.dat", lambda trace: b"trace-cmd: Permission denied\n", 5),
])
def test_a_budget_passes_over_nothing_that_may_be_a_trace(small, tmp_path, name, spoil, status):
    folder, out = small
    write_trace(tmp_path / "trace.dat", 3, hog=30 * MS)
    (folder / name).write_bytes(spoil(tmp_path / "trace.dat"))
    run("tdbatch", folder, "-o", out, "-b", "wakeup max<1ms", status=status)
    assert query(out / "fleet.db", "SELECT path, outcome FROM trace WHERE outcome <> 'met'") == [
        (str(folder / name), "exceeded" if status == 4 else "unknown")]


def test_a_budget_passes_over_what_surely_is_no_trace(small):
    folder, out = small
    run("tdimport", folder / "0.dat")
    run("tdexport", folder / "0.dat", "-o", folder / "0.pftrace")
    run("tdreport", folder / "0.dat", "--format", "html", "-o", folder / "0.dat.html")
    shutil.copy(shutil.which("true"), folder / "workload")
    shutil.copy(recording("perf-stat-plain.csv"), folder)
    for name, text in (("README", "Last night\n"), (".gitkeep", ""), ("0.dat.sha256", "00 0.dat\n"),
                       ("build.log", "the build goes on\n" * 20000)):
        (folder / name).write_text(text)
    for _ in range(2):
        said = run("tdbatch", folder, "-o", out, "-b", "wakeup max<1ms")
        assert said.stdout.startswith("3 traces: 3 ok;") and "9 other files" in said.stdout and not said.stderr
    (folder / "3.dat").symlink_to("moved")
    assert "3.dat: failed" in run("tdbatch", folder, "-o", out, "-b", "wakeup max<1ms", status=5).stderr


def test_a_database_that_holds_a_selection_says_so(small, tmp_path):
    folder, out = small
    run("tdimport", folder / "0.dat", "--from", "+10ms", "-o", tmp_path / "part.db")
    for _ in range(2):
        assert "only a selection" in run("tdbatch", tmp_path / "part.db", "-o", out).stderr
    assert "only a selection" in value(out / "fleet.db", "SELECT text FROM td_warning")
    assert "only a selection" in (out / "index.html").read_text()


def test_the_index_names_the_trace_that_lost_events(tmp_path):
    run("tdbatch", recording("lost.dat"), recording("inversion.dat"), "-o", tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "1 trace lost events: lost.dat" in page
    assert re.search(r"<a href=[^>]*>([^<]*)", page.partition("Traces that lost events")[2])[1] == "lost.dat"


def test_a_defined_kind_is_measured_and_gated(small):
    folder, out = small
    define = ["--define", "served=sched_waking:pid..sched_switch:next_pid[next_pid > 0]"]
    run("tdbatch", folder, "-o", out, *define, "-b", "served max<1us", status=4)
    run("tdbatch", "--merge", "-o", out, status=4)
    figures = "SELECT trace_id, count, max FROM td_trace_latency WHERE kind = ?"
    assert query(out / "fleet.db", figures, "served") == query(out / "fleet.db", figures, "wakeup") != []
    assert "served by kernel" in (out / "index.html").read_text()
    assert analysed(folder, "-o", out, *define) == 3
    assert analysed(folder, "-o", out, *define) == 0
    assert analysed(folder, "-o", out, "--define", "served=SELECT ts, dur FROM sched_wait") == 3


@pytest.mark.parametrize("whole_group", [True, False])
def test_time_while_stopped_does_not_count(tmp_path, interrupting, whole_group):
    (tmp_path / "tmp").mkdir()
    write_trace(tmp_path / "t.dat", 1)

    def finishes_within(seconds):
        command = [tool("tdbatch"), tmp_path / "t.dat", "-o", tmp_path / f"out{seconds}", f"--timeout={seconds}s"]
        with subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL,
                              env=interrupting(TMPDIR=tmp_path / "tmp", STOP_AT_WRITE=tmp_path / "tmp")) as batch:
            while not has_stopped_child(batch.pid):
                if batch.poll() is not None:
                    return False
                time.sleep(0.01)
            if whole_group:
                os.killpg(batch.pid, signal.SIGSTOP)
            time.sleep(seconds + 0.2)
            os.killpg(batch.pid, signal.SIGCONT)
        return batch.returncode == 0

    # A busy machine may need more time for the work itself. No limit would be enough if the pause counted.
    assert any(map(finishes_within, (1, 4, 16, 64)))


def has_stopped_child(pid):
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return any("\nState:\tT" in Path(f"/proc/{child}/status").read_text() for child in children)
    except OSError:  # it has just ended
        return False


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "name a folder"),
    (["in", "--shard", "3/2"], 2, "I/N"),
    (["in", "--wait"], 2, "need --slurm"),
    (["in", "--pid", "x"], 2, "pid"),
    (["in", "--budget", "wakeup"], 2, "no limit"),
    (["--merge"], 1, "no batch has run here"),
    (["absent"], 1, "No such file"),
    (["in"], 1, "no trace among 0 files"),
])
def test_a_refusal_writes_nothing(tmp_path, arguments, status, words):
    (tmp_path / "in").mkdir()
    assert words in run("tdbatch", *arguments, "-o", "out", cwd=tmp_path, status=status).stderr
    assert not (tmp_path / "out").exists()
