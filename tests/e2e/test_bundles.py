"""Bundles' formulas, on imported counts whose results are worked out by hand."""

import os

import pytest

from support.counters import import_text
from support.tools import run, run_json


def csv(*counts, prefix="", percent="100.00", unit=""):
    return "".join(f"{prefix}{count},{unit},{name},2000000000,{percent},,\n" for name, count in counts)


def show(folder, content, bundle, *options):
    return run_json("tdstat", "show", import_text(folder, content)[0], "--bundle", bundle, *options)


@pytest.mark.parametrize("bundle, content, expected", [
    ("inst-and-clock", csv(("cycles:D", 400), ("instructions", 1000)), {"ipc": 2.5, "cycles": 400}),
    ("branch-mispred", csv(("branch-instructions", 800), ("branch-misses", 20), ("br_inst_retired.near_taken", 5)),
     {"mispredicted_percent": 2.5, "taken": 5}),
    ("cache-hierarchy", csv(("mem_load_retired.l1_hit", 900), ("mem_load_retired.l1_miss", 100),
                            ("mem_load_retired.l2_miss", 30), ("MEM_LOAD_RETIRED:L3_MISS", 35)),
     {"l1_hit": 900, "l1_miss": 100, "l2_hit": 70, "l2_miss": 30, "l3_hit": 0, "l3_miss": 35}),
    ("topdown", csv(("slots", 1000), ("topdown-retiring", 400), ("topdown-bad-spec", 100),
                    ("topdown-fe-bound", 200), ("topdown-be-bound", 300)),
     {"retiring_percent": 40, "bad_speculation_percent": 10, "front_end_percent": 20, "back_end_percent": 30}),
    # Half of the time: the raw 1,000,000 reads took the 2 s that it ran.
    ("memory-bandwidth", csv(("unc_m_cas_count.rd [uncore_imc_1]", 2000000), percent="50.00"),
     {"pmu": "uncore_imc_1", "read_mb_per_second": 32, "write_mb_per_second": None}),
    ("memory-bandwidth", csv(("uncore_imc_0/cas_count_read/", "100.00"), ("uncore_imc_0/cas_count_write/", "50.00"),
                             prefix="4.000000000,", unit="MiB"),
     {"read_mb_per_second": 26.2144, "write_mb_per_second": 13.1072, "total_mb_per_second": 39.3216}),
    ("context-switches", csv(("cs", 10), prefix="1.000000000,") + csv(("cs", 20), prefix="3.000000000,"),
     {"switches": 30, "per_second": 10, "per_cpu_second": 7.5}),
    ("page-faults", csv(("minor-faults", 90), ("major-faults", 10)) + csv(("duration_time", 5 * 10**8), unit="ns"),
     {"faults": 100, "per_second": 200, "major_per_second": 20}),
    ("inst-and-clock", csv(("cycles", 0), ("instructions", 5)), {"ipc": None}),
    ("inst-and-clock", csv(("cycles", "<not supported>"), ("instructions", 5)), {"ipc": None, "cycles": None}),
])
def test_formulas(tmp_path, bundle, content, expected):
    [row] = show(tmp_path, content, bundle)
    assert {key: row[key] for key in expected} == pytest.approx(expected)


def test_only_counts_of_one_place_unit_and_mode_are_divided(tmp_path):
    content = csv(("cpu_atom/cycles/", 10), ("cpu_core/cycles/", 100), ("cpu_core/cycles/u", 50),
                  ("cpu_atom/instructions/", 5), ("cpu_core/instructions/", 300), prefix="CPU0,")
    content += csv(("cpu_core/cycles/", 1), ("cpu_core/instructions/", 4), prefix="CPU1,")
    assert [(row["cpu"], row["pmu"], row["mode"], row["ipc"]) for row in show(tmp_path, content, "inst-and-clock")] \
        == [(0, "cpu_atom", None, 0.5), (0, "cpu_core", None, 3), (0, "cpu_core", "u", None), (1, "cpu_core", None, 4)]


def test_each_interval_agrees_with_the_figure_that_perf_printed(imported):
    rows = run_json("tdstat", "show", imported("lkp-perfstat-hybrid-6.17.csv"), "-b", "inst-and-clock", "--intervals")
    assert [round(row["ipc"], 2) for row in rows] == [0.72, 1.56, 0.77, 1.37, 0.33, 1.25]


def test_selection_by_labels(imported):
    database = imported("perf-stat-per-thread.txt")
    [row] = run_json("tdstat", "show", database, "-b", "context-switches", "--comm", "x,*")
    assert (row["pid"], row["per_second"]) == (122, pytest.approx(22 / 0.514563783))
    assert "no count" in run("tdstat", "show", database, "--pid", "1", status=1).stderr


def test_notes_tell_what_is_missing_or_estimated(tmp_path):
    database, _ = import_text(tmp_path, csv(("page-faults", 5), percent="25.00"))
    text = run("tdstat", "show", database, "-b", "page-faults").stdout
    assert all(note in text for note in ("25%", "minor-faults was not among", "length of the run is unknown"))
    assert "none of the events" in run("tdstat", "show", database, "-b", "topdown", status=1).stderr
    assert "page-faults" in run("tdstat", "show", database, "-b", "faults", status=2).stderr


OWN = """
bundles:
  - name: mine
    events:
      - L1-dcache-loads
      - {name: hits, eventcode: 0xd1, umask: 1}
    columns:
      share: hits / L1_dcache_loads
"""


@pytest.mark.parametrize("spelling", ["r01d1", "cpu/event=0xd1,umask=0x01/"])
def test_a_users_own_bundle(tmp_path, spelling):
    database, _ = import_text(tmp_path, csv(("L1-dcache-loads", 8), (spelling, 2)))
    path = tmp_path / "tdtools" / "bundles" / "mine.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(OWN)
    assert run_json("tdstat", "show", database, "-b", "mine", "--define", path) == [{"share": 0.25}]
    assert run_json("tdstat", "show", database, "-b", "mine", env={**os.environ, "XDG_CONFIG_HOME": str(tmp_path)}) \
        == [{"share": 0.25}]


@pytest.mark.parametrize("wrong, right, cause", [
    ("hits /", "hitz /", "line 8: column share: no such column: hitz"),
    ("hits /", "(WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n) /", "line 8"),
    ("name: hits", "name: calls", "line 6: 'calls' has a meaning of its own"),
    ("umask", "mask", "line 6: unknown key 'mask'"),
    ("0xd1", "d1", "line 6: 'd1' is not a number"),
    ("    events", "    source: arm\n    events", "there is no source 'arm'"),
    ("    columns", "   columns", "line 7: not YAML"),
])
def test_a_wrong_definition_is_refused_with_its_line(tmp_path, wrong, right, cause):
    path = tmp_path / "mine.yaml"
    path.write_text(OWN.replace(wrong, right))
    assert cause in run("tdstat", "list", "--define", path, status=1).stderr
