"""The report's sections on the CPUs: their use, their run queues, their power states, and plotted fields."""

import re

import pytest

from support.reports import MS, RUNNABLE, START, Script, report
from support.tools import ROOT, query, run, run_json

AWAKE = 2 ** 32 - 1


@pytest.mark.parametrize("name", ["inversion.dat", "lost.dat", "stacks.dat", "arch-i686-funcgraph.dat",
                                  "funcgraph.dat", "overwritten.dat"])
@pytest.mark.parametrize("window", [[], ["--from", "+1ms", "--for", "30ms"]], ids=["whole", "window"])
def test_the_report_and_the_saved_query_agree_on_cpu_load(name, window, imported):
    reported = report(imported(name), *window)["cpus"].get("by_cpu", {"rows": []})["rows"]
    queried = run_json("tdsql", imported(name), "@cpu-load", *window)
    assert {row["cpu"]: (row["known"], pytest.approx(row["busy"])) for row in reported if row["known"]} == \
        {row["cpu"]: (row["busy_dur"] + row["idle_dur"], row["busy_percent"])
         for row in queried if row["busy_percent"] is not None}


def test_events_by_cpu_counts_what_was_dropped_in_gaps(imported):
    streams = report(imported("lost.dat"))["recording"]["streams"]["rows"]
    lost = dict(query(imported("lost.dat"), "SELECT cpu, sum(count) FROM lost WHERE kind = 'dropped' GROUP BY cpu"))
    assert any(lost.values())
    for row in streams:
        assert row["dropped"] is None and row["gaps"] or row["dropped"] == lost.get(row["cpu"], 0)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """100 ms on three CPUs. Two threads share CPU 0 for 40 ms, CPU 1 sleeps, and CPU 2 tells nothing of power."""
    script = Script({10: ("a", 120), 11: ("b", 120)}, cpus=3)
    script.define("power", "cpu_idle", ["u32 state", "u32 cpu_id"])
    script.define("power", "cpu_frequency", ["u32 state", "u32 cpu_id"])
    script.wake(0, 10)
    script.switch(0, 10)
    script.add(START + 10 * MS, 0, "cpu_frequency", common_pid=10, state=450_000, cpu_id=0)
    script.wake(20 * MS, 11)
    script.switch(40 * MS, 11, state=RUNNABLE)
    script.add(START + 50 * MS, 0, "cpu_frequency", common_pid=11, state=1_100_000, cpu_id=0)
    script.add(START + 50 * MS, 0, "cpu_frequency", common_pid=11, state=800_000, cpu_id=1)
    script.switch(60 * MS, 10)
    script.switch(70 * MS, 0)
    script.mark(100 * MS)
    for at, state in (5, 1), (35, AWAKE), (40, 2):
        script.add(START + at * MS, 1, "cpu_idle", state=state, cpu_id=1)
    script.mark(1 * MS, cpu=2)
    return script.write(tmp_path_factory.mktemp("machine") / "machine.dat")


def shares(table, column):
    return {(row["cpu"], row[column]): row["percent"] for row in table["rows"]}


def test_power_shows_unknown_time_in_its_shares(machine):
    power = report(machine)["power"]
    assert shares(power["idle"], "state") == pytest.approx({
        (0, "unknown"): 100, (1, 1): 30, (1, "awake"): 10, (1, 2): 60, (2, "unknown"): 100})
    assert shares(power["frequency"], "khz") == pytest.approx({
        (0, None): 10, (0, 450_000): 40, (0, 1_100_000): 50, (1, None): 50, (1, 800_000): 50, (2, None): 100})
    assert "between 450 and 1,100 MHz, and unknown for 53%" in run("tdreport", machine).stdout


def test_countless_frequencies_are_shown_in_bands(tmp_path):
    script = Script({})
    script.define("power", "cpu_frequency", ["u32 state", "u32 cpu_id"])
    for step in range(300):
        script.add(START + step * MS, 0, "cpu_frequency", state=2_050_000 + step * 500)
    script.mark(300 * MS)
    assert shares(report(script.write(tmp_path / "t.dat"))["power"]["frequency"], "khz") == pytest.approx(
        {(0, 2_000_000): 100 / 3, (0, 2_100_000): 200 / 3})


def test_run_queues_by_cpu_and_node(machine, tmp_path):
    (tmp_path / "cpus").write_text("# CPU,Node\n0,0\n1,0\n2,1\n")
    queues = report(machine, "--topology", tmp_path / "cpus")["run_queues"]
    assert queues["by_cpu"]["rows"][0] == pytest.approx(
        {"cpu": 0, "mean_depth": 1.1, "max_depth": 2, "empty": 30, "waiting": 40, "unknown": 0})
    assert [(row["node"], row["mean_depth"]) for row in queues["by_node"]["rows"]] == [(0, 0.55), (1, 0)]


def test_a_plot_has_a_line_for_each_key(machine):
    name = "cpu_frequency.state:cpu_id"
    rows = report(machine, "--plot", name)["plots"][name]["rows"]
    assert [(row["key"], row["count"], row["min"], row["max"], row["last"]) for row in rows] == \
        [("0", 2, 450_000, 1_100_000, 1_100_000), ("1", 1, 800_000, 800_000, 800_000)]
    assert rows[0]["over_time"] == "·" * 4 + "▁" * 16 + "█" * 20
    page = run("tdreport", machine, "--plot", name, "--format", "html").stdout
    [first, second] = re.findall(r'<path class="\w+" style="fill:none[^>]* d="M([^"]*)"', page)
    (_, low), (x, high), (same_x, middle) = (
        [float(number) for number in re.findall(r"[\d.]+", path)][at:at + 2]
        for path, at in ((first, 0), (first, 2), (second, 0)))
    assert x == same_x and (low - middle) / (low - high) == pytest.approx(350 / 650, abs=0.01)
    assert "cpu_id 0" in page and "cpu_id 1" in page


def test_a_plots_keys_are_shown_as_the_kernel_prints_them(imported):
    database, name = imported("frames.dat"), "kmalloc.bytes_alloc:call_site"
    rows = report(database, "--plot", name)["plots"][name]["rows"]
    assert {row["key"]: row["count"] for row in rows}["newque"] == 5  # what the program leaked


def test_a_plot_of_many_events_keeps_their_figures(imported):
    name = "sched:sched_switch.next_prio:cpu"
    rows = report(imported("sched-mix.dat"), "--plot", name)["plots"][name]["rows"]
    assert [(int(row["key"]), row["count"], row["min"], row["max"]) for row in rows] == query(
        imported("sched-mix.dat"),
        "SELECT common_cpu, count(*), min(next_prio), max(next_prio) FROM sched_switch GROUP BY 1")


@pytest.mark.parametrize("name, words", [
    ("cpu_idle", "EVENT.FIELD"), ("nothing.state", "no event 'nothing'"), ("cpu_idle.stat", "state, cpu_id"),
    ("sched_switch.next_comm", "not a numeric field"), ("cpu_idle.state:core", "'core' is neither"),
])
def test_a_wrong_plot(name, words, machine):
    assert words in run("tdreport", machine, "--plot", name, status=2).stderr


def test_the_manual_lists_each_section(machine, imported):
    listed = set(re.findall(r"`(\w+)`", "".join(
        row.split("|")[2] for row in re.findall(r"^\| [A-Z].*", (ROOT / "docs/report.md").read_text(), re.M))))
    seen = set()
    for trace in machine, imported("timerlat.dat"), imported("sched-mix.dat"):
        whole = report(trace, "--plot", "sched_switch.next_prio", "--budget", "wakeup max<1h", status=None)
        seen.update(key for key, member in whole.items() if isinstance(member, dict))
    assert seen <= listed


def test_some_tasks_are_not_taken_for_the_machine(tmp_path):
    run("tdimport", ROOT / "samples/perf/perf-task-switches.data", "-o", tmp_path / "t.db")
    cpus = report(tmp_path / "t.db")["cpus"]
    assert cpus["by_thread"]["rows"] and "by_cpu" not in cpus and "%" not in "".join(cpus["text"])


def test_the_summary_of_a_guest_suggests_its_host(imported):
    guest = imported("kvm-guest.dat")
    assert run("tdreport", guest).stdout.count("Add --host") == 1
    assert "Add --host" not in run("tdreport", guest, "--host", imported("kvm.dat")).stdout
