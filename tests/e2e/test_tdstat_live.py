"""Counting live. Each test watches only processes that it starts."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.counters import samples
from support.fleet import write_trace
from support.tools import BUILD, query, recording, run, run_json, tool

TOUCH = BUILD / "tests" / "touch_pages"
PAGES = 5000
SLACK = 25  # a program's start takes a few faults more or less each time


@pytest.fixture(scope="module")
def listed():
    return {row["name"]: row for row in run_json("tdstat", "list", "bundles")}


@pytest.fixture(autouse=True)
def needs(listed):
    def require(bundle):
        if listed[bundle]["countable"] != "yes":
            pytest.skip(f"{bundle}: {listed[bundle]['reason']}")

    require("page-faults")
    return require


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.db"


def total(database, name, source=1):
    return sum(sample.value or 0 for sample in samples(database)
               if sample.name.split(":")[0] == name and sample.source == source)


def open_files(pid):
    return subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True).stdout


def start_recording(*arguments):
    """Returns once its counters are on: its command, which ends with its input, runs only then."""
    # SIGINT is restored, as a shell ignores it in a job that it starts with &.
    recorder = subprocess.Popen([tool("tdstat"), "record", *map(str, arguments), "--", "sh", "-c", "echo $$; exec cat"],
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return recorder, int(recorder.stdout.readline())


@pytest.mark.parametrize("bundle", ["page-faults", "bpf-page-faults"])
def test_a_known_number_of_pages(out, needs, bundle):
    needs(bundle)
    faults = []
    for pages in (0, PAGES):
        run("tdstat", "record", "--bundle", bundle, "-o", out, "--", TOUCH, pages)
        faults.append(total(out, "page-faults"))
    assert faults[1] - faults[0] == pytest.approx(PAGES, abs=SLACK)
    assert sum(row["faults"] for row in run_json("tdstat", "show", out)) == faults[1]
    if not shutil.which("perf"):
        pytest.skip("perf is not installed, so the count was not compared with its own")
    perf = subprocess.run(["perf", "stat", "-x;", "-e", "page-faults", TOUCH, str(PAGES)],
                          capture_output=True, text=True)
    if perf.returncode:
        pytest.skip(f"perf does not run here: {perf.stderr}")
    assert faults[1] == pytest.approx(int(perf.stderr.split(";")[0]), abs=SLACK)


def test_perf_events_and_bpf_agree_over_intervals_and_children(out, needs):
    needs("bpf-page-faults")
    before = time.monotonic_ns()
    for pause in 0.1, 2, 30:  # on a busy machine the recorder may miss every interval of a short run
        run("tdstat", "record", "-b", "page-faults", "-b", "bpf-page-faults", "-I", "5ms", "-o", out, "--",
            "sh", "-c", f'"$0" {PAGES}; sleep {pause}; "$0" {PAGES}', TOUCH)
        found = samples(out)
        if len({sample.ts for sample in found}) > 1:
            break
    assert total(out, "page-faults", 2) == pytest.approx(total(out, "page-faults", 1), abs=SLACK)
    assert sum(sample.value for sample in found if sample.labels.get("comm") == "touch_pages") >= 2 * PAGES
    assert {tuple(sample.labels) for sample in found if sample.source == 2} == {("cpu", "pid", "comm")}
    readings = sorted({(sample.ts, sample.dur) for sample in found})
    assert before < readings[0][0] - readings[0][1] and readings[-1][0] < time.monotonic_ns()
    assert len(readings) > 1 and all(b[0] - b[1] == a[0] for a, b in zip(readings, readings[1:]))


def test_a_bpf_bundle_has_its_events_times(out, needs):
    needs("bpf-page-faults")
    run("tdstat", "record", "-b", "page-faults", "-b", "bpf-page-faults", "-o", out, "--", TOUCH, PAGES)
    [plain], [sampled] = ({(each.enabled, each.running) for each in samples(out) if each.source == source}
                          for source in (1, 2))
    assert sampled == pytest.approx(plain, rel=0.05)


def test_a_walk_of_a_map_that_starts_again_counts_no_entry_twice(out, needs, preloading):
    needs("bpf-page-faults")
    run("tdstat", "record", "--bundle", "bpf-page-faults", "-o", out, "--", TOUCH, PAGES,
        env={**os.environ, **preloading("restart_walk")})
    assert PAGES < total(out, "page-faults") < 2 * PAGES


def test_a_term_names_the_metric(out):
    run("tdstat", "record", "-e", "software/r2,name=faults/u", "-o", out, "--", TOUCH, PAGES)
    [sample] = samples(out)
    assert sample.name == "faults" and sample.value >= PAGES


def test_a_bundle_is_one_group(out):
    run("tdstat", "record", "-b", "page-faults", "-o", out, "--", TOUCH, 10)
    [(enabled, running)] = {(sample.enabled, sample.running) for sample in samples(out)}
    assert enabled == running > 0 and all(sample.raw == sample.value for sample in samples(out))


def test_each_thread_of_a_running_process(out):
    names = ["a-b;c-12", 'q"uo\nte']
    with subprocess.Popen([TOUCH, str(PAGES), *names], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        recorder, _ = start_recording("-b", "page-faults", "-o", out, "--pid", child.pid)
        child.communicate(b"\n")
    recorder.communicate()
    faults = {row["thread"]: row["faults"] for row in run_json("tdstat", "show", out)}
    assert faults == pytest.approx({"touch_pages": 0, names[0]: PAGES, names[1]: PAGES}, abs=SLACK)


def test_the_end_of_the_process_ends_the_recording(out):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        recorder = subprocess.Popen([tool("tdstat"), "record", "-e", "page-faults", "-o", out, "--pid", str(child.pid)])
        while recorder.poll() is None and "perf_event" not in open_files(recorder.pid):
            time.sleep(0.01)
    assert recorder.wait(timeout=60) == 0
    assert samples(out)[0].labels["pid"] == str(child.pid)


def test_an_event_that_is_lacking_does_not_stop_the_rest(out):
    done = run("tdstat", "record", "-e", "no-such-event", "-e", "page-faults:u", "-e", "software/config=5/",
               "-o", out, "--", "sh", "-c", "exit 3")
    assert "no-such-event is not supported" in done.stderr and "exited with status 3" in done.stderr
    assert [(sample.value, sample.status) for sample in samples(out) if sample.name == "no-such-event"] == [
        (None, "not supported")]
    assert sum(sample.status == "ok" and sample.value > 0 for sample in samples(out)) == 2


def loaded_programs(pid):
    return {line.split()[1] for path in Path(f"/proc/{pid}/fdinfo").iterdir()
            for line in path.read_text().splitlines() if line.startswith("prog_id")}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_every_way_out_detaches(out, needs, how):
    needs("bpf-page-faults")
    recorder, command = start_recording("-b", "bpf-page-faults", "-o", out)
    # A program stays loaded only while a process holds it or its event: the command must hold neither.
    assert loaded_programs(recorder.pid)
    assert "pipe" in open_files(command) and "anon_inode" not in open_files(command)
    recorder.send_signal(how)
    assert recorder.wait(timeout=60) == (-how if how == signal.SIGKILL else 0)
    if how != signal.SIGKILL:
        assert total(out, "page-faults") > 0 and not Path(f"/proc/{command}").exists()
    recorder.communicate()


def test_failures_run_nothing_and_leave_nothing(tmp_path, out):
    command = ["--", "touch", tmp_path / "ran"]
    assert "cannot run" in run("tdstat", "record", "-b", "page-faults", "-o", out, "--", "/absent", status=1).stderr
    assert "-a" in run("tdstat", "record", "-b", "memory-bandwidth", "-o", out, *command, status=2).stderr
    run("tdstat", "record", "-b", "page-faults", "--into", out, *command, status=1)
    run("tdstat", "record", "-b", "page-faults", "-o", out, status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("clock", ["local", "mono"])
def test_into_a_trace_with_a_warning_unless_its_clock_is_ours(tmp_path, out, clock):
    write_trace(tmp_path / "t.dat", 0, clock=clock)
    run("tdimport", tmp_path / "t.dat", "-o", out)
    done = run("tdstat", "record", "-b", "page-faults", "--into", out, "--", TOUCH, PAGES)
    assert total(out, "page-faults") >= PAGES
    assert ("-C mono" in done.stderr) == (clock == "local")


def test_a_refusal_names_its_cause(out):
    paranoia = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if os.geteuid() or not shutil.which("setpriv") or paranoia != 2:
        pytest.skip("needs root and setpriv, to drop capabilities, and a perf_event_paranoid of 2")

    def without_capabilities(bundle):
        return subprocess.run(["setpriv", "--bounding-set=-all", "--inh-caps=-all", tool("tdstat"), "record",
                               "-b", bundle, "-o", out, "--", TOUCH, str(PAGES)], capture_output=True, text=True)

    switches, bpf = without_capabilities("context-switches"), without_capabilities("bpf-page-faults")
    assert switches.returncode == 1 and "perf_event_paranoid is 2" in switches.stderr
    assert bpf.returncode == 1 and "CAP_BPF" in bpf.stderr and not out.exists()
    assert "only user mode" in without_capabilities("page-faults").stderr
    assert samples(out)[0].name == "page-faults:u" and samples(out)[0].value >= PAGES


def test_regions_of_the_example(out):
    subprocess.run([BUILD / "samples" / "regions", "page-faults", out], check=True, capture_output=True)
    fill, read = run_json("tdstat", "show", out)
    assert (fill["region"], fill["calls"], fill["items"], read["region"]) == ("fill", 50, 1600, "sum")
    assert (fill["per_call"], fill["per_item"], read["per_item"]) == pytest.approx((32, 1, 0), abs=0.2)


def test_a_file_of_programs(out, needs):
    needs("bpf-page-faults")
    run("tdstat", "run", recording("telemetry.yaml"), "-o", out, "--", TOUCH, PAGES)
    assert total(out, "faults", 2) == pytest.approx(total(out, "page-faults", 1), abs=SLACK)
    assert total(out, "faults", 2) > PAGES
    assert {tuple(sample.labels) for sample in samples(out) if sample.source == 2} == {("name", "cpu", "pid")}
    assert query(out, "SELECT prefix, description FROM metric WHERE name = 'faults'") == [
        ("bpf_memory", "Page faults by CPU and thread")]


MEMBERS = """
scheduler: {duration: 1, sample_period: 10}
programs:
  - name: bundle_bpf
    object: members.bpf.o
    events:
      - {type: 1, name: 2, target: on_struct, table: by_struct}
      - {type: 1, name: 2, target: on_cpu, table: by_cpu}
"""


def run_programs(folder, text, status=0):
    shutil.copy(BUILD / "obj/tests/programs/members.bpf.o", folder)
    (folder / "programs.yaml").write_text(text)
    return run("tdstat", "run", folder / "programs.yaml", "-o", folder / "out.db", "--", TOUCH, PAGES, status=status)


def test_programs_for_several_architectures_with_events_by_name(tmp_path, out, needs):
    needs("page-faults")
    done = run_programs(tmp_path, f"""
programs:
  - {{name: bundle_perf_stat, architecture: vax, events: major-faults}}
  - {{name: bundle_perf_stat, architecture: {os.uname().machine}, events: page-faults}}
  - {{name: bundle_perf_stat, events: [minor-faults]}}
""")
    assert "line 3: skipped bundle_perf_stat; its architecture is vax" in done.stderr
    assert [(one.name, one.value >= PAGES) for one in samples(out)] == [("page-faults", True), ("minor-faults", True)]


def test_a_users_object_is_read_by_its_btf(tmp_path, out, needs):
    needs("bpf-page-faults")
    assert "map was full" in run_programs(tmp_path, MEMBERS).stderr
    first, *per_cpu = samples(out)
    assert first[:3] == ("by_struct", 10, {"minus": "-2", "low": "5", "high": "17", "inner.text": "x"})
    taken, doubled = (sum(one.value for one in per_cpu if one.labels["field"] == field)
                      for field in ("samples", "doubled"))
    assert taken == pytest.approx(PAGES / 10, abs=SLACK) and doubled == 2 * taken


@pytest.mark.parametrize("wrong, right, cause", [
    ("object: members.bpf.o", "code: 'BPF_HASH(a);'", "line 5: 'code' holds BCC source"),
    ("members.bpf.o", "programs.yaml", "cannot load it"),
    ("on_cpu", "on_gpu", "no perf_event program 'on_gpu'; it has: on_struct on_cpu"),
    ("table: by_cpu", "table: none", "no map 'none'"),
    (", sample_period: 10", "", "sample_period"),
])
def test_a_wrong_program(tmp_path, out, needs, wrong, right, cause):
    needs("bpf-page-faults")
    assert cause in run_programs(tmp_path, MEMBERS.replace(wrong, right), status=1).stderr and not out.exists()
