"""tdwhy on real recordings, judged by what their workloads planted."""

import csv
import io
import re
import shlex

import pytest

from support.stage import seconds
from support.tools import ROOT, query, recording, run, run_json, value

SAMPLES = sorted(path.name for path in (ROOT / "samples/traces").glob("*.dat"))


def planted(what):
    """The begin, end and duration that the workload of inversion.dat measured."""
    line = re.search(rf"^\w+ {what} tid=\d+ begin_ns=(\d+) end_ns=(\d+) duration_ns=(\d+)$",
                     recording("inversion.truth.txt").read_text(), re.MULTILINE)
    return map(int, line.groups())


def kinds(delay):
    return {finding["kind"] for finding in delay["findings"]}


@pytest.fixture
def inversion(imported):
    return imported("inversion.dat")


def test_a_hogs_victim_is_late_from_when_its_timer_was_due(inversion):
    due, woke, late = planted("victim_late_PLANTED")
    [delay] = run_json("tdwhy", inversion, "--comm", "hog-victim")
    assert delay["ts"] == due and 0.99 * late < delay["dur"] <= late
    first = delay["parts"][0]
    assert (first["cause"], first["name"], first["cpu"], first["priority"]) == ("thread", "hog-spinner", 2, 9)
    assert first["dur"] > 0.9 * late
    assert "hog-spinner" in delay["verdict"] and "rt_hog" in kinds(delay)


def test_an_inversion_leads_through_the_holder_to_the_spinner(inversion):
    begin, end, _ = planted("high_waited")
    [delay] = run_json("tdwhy", inversion, "--comm", "inv-high")
    assert begin < delay["ts"] < delay["ts"] + delay["dur"] < end
    first = delay["parts"][0]
    assert (first["name"], first["via"], first["via_pids"]) == ("inv-medium", ["inv-low"], [127])
    assert first["dur"] >= list(planted("medium_spun"))[2]
    assert "priority_inversion" in kinds(delay) and "priority inversion" in delay["verdict"]


def test_priority_inheritance_is_no_inversion(inversion):
    delays = run_json("tdwhy", inversion, "--comm", "pi-*", "--worst", 1000)
    assert any(delay["comm"] == "pi-high" and delay["kind"] == "sleep" for delay in delays)
    assert not any("priority_inversion" in kinds(delay) for delay in delays)
    found = run_json("tdwhy", inversion, "--findings")
    assert [finding["comm"] for finding in found if finding["kind"] == "priority_inversion"] == ["inv-high"]


def test_a_chain_ends_in_the_last_wakers_sleep(inversion):
    begin, end, _ = planted("a_waited_for_b")
    [delay] = run_json("tdwhy", inversion, "--comm", "chain-a", "--at", seconds((begin + end) // 2))
    first, second = delay["parts"][:2]
    assert (first["cause"], first["name"], first["via"]) == ("timer", "chain-c", ["chain-b", "chain-c"])
    assert (second["cause"], second["name"], second["via"]) == ("running", "chain-b", ["chain-b"])


def test_the_worst_timerlat_sample_is_put_before_its_interrupt(imported):
    [delay] = run_json("tdwhy", imported("timerlat.dat"))
    assert (delay["dur"], delay["cpu"], delay["comm"]) == (3_874_150, 1, "timerlat/1")
    first = delay["parts"][0]
    assert (first["cause"], first["pid"]) == ("timer_late", 221)
    assert 3_600_000 < first["dur"] < 3_640_000  # the interrupt's own sample says 3,632,387
    assert "(221)" in delay["verdict"] and "cannot tell interrupts being off from a stall" in delay["verdict"]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_parts_of_every_wait_add_up(imported, name):
    database = imported(name)
    waits = set(query(database, "SELECT pid, ts + dur FROM sched_wait WHERE dur > 0 AND quality != 'cut'"))
    done = run("tdwhy", database, "--waits", "--worst", 10**6, "--format", "csv", status=0 if waits else (0, 1))
    sums = {}
    for row in csv.DictReader(io.StringIO(done.stdout)):
        key = int(row["delay_pid"]), int(row["delay_ts"]), int(row["delay_dur"])
        assert int(row["dur"]) > 0
        sums[key] = sums.get(key, 0) + int(row["dur"])
    assert all(total == dur for (_, _, dur), total in sums.items())
    assert waits <= {(pid, ts + dur) for pid, ts, dur in sums}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_sample_can_be_searched_and_its_sleeps_add_up(imported, name):
    database = imported(name)
    found = run_json("tdwhy", database, "--findings")
    assert any(finding["kind"] == "lost_events" for finding in found) == bool(query(database, "SELECT 1 FROM lost"))
    if value(database, "SELECT count(*) FROM sched_wait"):
        delays = run_json("tdwhy", database, "--worst", 40)
        assert [delay["stalled"] for delay in delays] == sorted((delay["stalled"] for delay in delays), reverse=True)
        assert all(sum(part["dur"] for part in delay["parts"]) == delay["dur"] for delay in delays)


def test_a_window_is_explained_whole(inversion):
    [delay] = run_json("tdwhy", inversion, "--comm", "hog-victim", "--from", "9.45", "--to", "9.55")
    assert (delay["kind"], delay["ts"], delay["dur"]) == ("window", 9_450_000_000, 100_000_000)
    assert {"timer", "thread", "running"} <= {part["cause"] for part in delay["parts"]}
    [worst] = run_json("tdwhy", inversion, "--comm", "hog-victim", "--from", "9.56", "--worst", 1)
    assert worst["ts"] > 9_560_000_000 and worst["stalled"] < 10_000_000


def test_a_findings_command_explains_it(inversion, tmp_path):
    awkward = tmp_path / "it's a $trace.db"
    awkward.symlink_to(inversion)
    finding = run_json("tdwhy", awkward, "--findings")[0]
    [delay] = run_json(*shlex.split(finding["command"]))
    assert finding["text"] in [each["text"] for each in delay["findings"]]


@pytest.mark.parametrize("form", ["table", "markdown", "csv", "tsv"])
def test_awkward_names_stay_text(imported, form):
    database = imported("sched-mix.dat")
    out = run("tdwhy", database, "--waits", "--worst", 150, "--format", form).stdout
    assert "two words" in out and not re.search("[\x00-\x08\x0b-\x1f\x7f\udc80-\udcff]", out.replace("\r\n", ""))
    if form == "markdown":
        assert not re.search(r"(?<!\\)<\w", out)


def test_json_has_each_name_as_it_is_stored(imported):
    database = imported("sched-mix.dat")
    delays = run_json("tdwhy", database, "--waits", "--worst", 300)
    names = {part["name"] for delay in delays for part in delay["parts"] if part["cause"] == "thread"}
    assert names <= {comm for comm, in query(database, "SELECT comm FROM thread_name")}
    assert any('"' in name for name in names) and any("\n" in name for name in names)


@pytest.mark.parametrize("arguments, status, words", [
    (["--comm", "nobody"], 1, "no thread has that pid or name"),
    (["--pid", 129, "--at", "9.13"], 1, "inv-medium (129) was running at 9.130000000"),
    (["--pid", 129, "--at", "99"], 1, "outside the trace"),
    (["--at", "9.13"], 2, "--at needs a thread"),
    (["--pid", 1, "--at", "9.13", "--to", "9.2"], 2, "not both"),
    (["--findings", "--worst", 2], 2, "does not go with"),
])
def test_a_question_with_no_answer_says_why(inversion, arguments, status, words):
    assert words in run("tdwhy", inversion, *arguments, status=status).stderr


def test_an_error_names_the_file_once(inversion):
    assert run("tdwhy", inversion, "--buffer", "absent", status=2).stderr.count(inversion.name) == 1


def test_the_raw_events_run_from_the_switch_out_to_the_switch_in(inversion):
    [delay] = run_json("tdwhy", inversion, "--comm", "inv-high")
    lines = [line for line in run(*shlex.split(delay["command"])).stdout.splitlines() if "inv-" in line]
    assert "prev_comm=inv-high" in lines[0] and "next_comm=inv-high" in lines[-1]
