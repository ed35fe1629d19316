"""Counter files as people have them: under a command line, from simpleperf, and as bpftrace prints by default."""

import re
from pathlib import Path

import pytest

from support.counters import import_text, parsed, refusal
from support.tools import query, run, run_json

DATA = Path(__file__).parent.parent / "data" / "counters"


def case(folder, name):
    return parsed(folder, (DATA / name).read_bytes())


def test_counts_under_their_command_line(tmp_path):
    rows = case(tmp_path, "perfstat-cmdline.txt")
    assert len(rows) == 9 and {row.name for row in rows} == {"cpu-cycles", "instructions", "cache-misses"}
    assert sum(row.value for row in rows if row.name == "cpu-cycles") == 6000


@pytest.mark.parametrize("above, counts", [
    ("$ sudo perf stat -x, -C 0,1,2,3,4,5 -e cycles,instructions", "7,,cycles,10,100.00,,"),
    ("+ perf_6.1 stat -e cycles  -- sleep 1", "      7      cycles\n"),
    ("copied 100 files in 3 seconds", "7  cycles 10 100.00  "),
])
def test_other_lines_above_the_counts(tmp_path, above, counts):
    assert [(row.name, row.value) for row in parsed(tmp_path, f"{above}\n{counts}\n")] == [("cycles", 7)]


def test_a_core_without_its_number_of_cpus(tmp_path):
    expected = [(1000, {"core": "S0-D0-C0"}), (2000, {"core": "S0-D0-C1"})]
    assert [(row.value, row.labels) for row in case(tmp_path, "perfstat-percore.csv")] == expected
    text = (" Performance counter stats for 'system wide':\n\n"
            "S0-D0-C0      1,000      cpu/event=0x3c,percore=1/\nS0-D0-C1      2,000      cpu/event=0x3c,percore=1/\n")
    assert [(row.value, row.labels) for row in parsed(tmp_path, text)] == expected


def test_nothing_is_worked_back_from_a_percentage_that_was_cut(tmp_path):
    assert [(row.value, row.raw, row.enabled, row.running) for row in case(tmp_path, "perfstat-percent.csv")] == [
        (1000000, None, None, 19000000), (1000000, None, None, 9000000)]
    rows = parsed(tmp_path, "1000,,cycles,50,5.00,,\n1000,,instructions,495,49.50,,\n")
    assert [(row.raw, row.enabled) for row in rows] == [(50, 1000), (495, 1000)]


def test_a_total_is_unknown_if_a_part_of_it_is(tmp_path):
    database, _ = import_text(tmp_path, "1.000000000,5,,cycles,10,100.00,,\n2.000000000,900,,cycles,1,1.00,,\n")
    assert run("tdstat", "show", database, "--raw", "--format", "csv").stdout.splitlines()[1] == "cycles,905,,,,11,ok"


def test_simpleperf(tmp_path):
    assert [(row.name, row.value, row.unit, row.dur) for row in case(tmp_path, "simpleperf.txt")] == [
        ("cpu-cycles", 840500000, None, 2001000000), ("task-clock", 420.25, "msec", 2001000000),
        ("context-switches", 1260, None, 2001000000)]


@pytest.mark.parametrize("text, labels", [
    ("Performance counter statistics:\n\n# thread_name  pid  tid  count  event_name   # count / runtime\n"
     "  Pool #2 7    40   41   1,500  cpu-cycles   # 1.2 GHz\n\nTotal test time: 1.500000 seconds.\n",
     {"thread": "Pool #2 7", "pid": "41"}),
    ("Performance counter statistics:\n\n# thread_name  pid  tid  cpu  count  event_name   # count / runtime\n"
     "  pump    40   41   3  1,500  cpu-cycles   #\n\nTotal test time: 1.500000 seconds.\n",
     {"thread": "pump", "pid": "41", "cpu": "3"}),
    ("Performance counter statistics:\n\n# cpu  count  event_name   # count / runtime\n"
     "  3    1,500  cpu-cycles   # 1.2 GHz  (100%)\n\nTotal test time: 1.500000 seconds.\n", {"cpu": "3"}),
    ("Performance counter statistics,\n1500,cpu-cycles,1.200000,GHz,\nTotal test time,1.500000,seconds,\n", {}),
    ("Performance counter statistics,\na,b,40,41,3,1500,cpu-cycles,1.2,GHz,\nTotal test time,1.500000,seconds,\n",
     {"thread": "a,b", "pid": "41", "cpu": "3"}),
])
def test_simpleperf_by_thread_and_cpu(tmp_path, text, labels):
    assert [(row.name, row.value, row.labels, row.dur) for row in parsed(tmp_path, text)] == [
        ("cpu-cycles", 1500, labels, 1500000000)]


@pytest.mark.parametrize("table, expected", [
    ("1,500  cpu-cycles  # 1 GHz  (60%)", [(2500, 1500, 60)]),
    ("3  1,500  cpu-cycles  # 1 GHz  (60%)", [(1500, 1500, None)]),  # on the other CPUs for the rest
    ("1,500  cpu-cycles  # 1 GHz  (25%)\n2.000000(ms)  task-clock  # 1 cpus used  (50%)",
     [(3000, 1500, 50), (2, 2, None)]),
    ("""8,000,000  cpu-cycles  # 2.000000 GHz
        4,000,000  instructions  # 2.000000 cycles per instruction
        5,000  branch-misses  # 1.000 M/sec
        10.000000(ms)  task-clock  # 0.5 cpus used
        20  page-faults  # 2.000 K/sec""",
     [(20_000_000, 8_000_000, 40), (10_000_000, 4_000_000, 40), (10_000, 5000, 50), (10, 10, None), (20, 20, None)]),
])
def test_simpleperfs_multiplexed_counts_are_scaled(tmp_path, table, expected):
    database, _ = import_text(tmp_path, f"Performance counter statistics:\n\n{table}\n")
    assert query(database, "SELECT value, raw, percent_running FROM metric_sample") == expected


def test_bpftrace_time_series(tmp_path):
    rows = case(tmp_path, "bpftrace-tseries.txt")
    assert [(row.value, row.labels["interval_start"][11:19]) for row in rows] == [
        (4, "00:00:00"), (9, "00:00:01"), (2, "00:00:02")]
    text = ("@depth[a]:\n         2      9\nhh:mm:ss |______|\n00:00:00 | *    | 4\n00:00:01 |      | -\n"
            "00:00:02 *      | 2\n         v______v\n         2      9\n\n@n: 1\n")
    assert [(row.value, row.labels) for row in parsed(tmp_path, text)] == [
        (4, {"key": "a", "interval_start": "00:00:00"}), (2, {"key": "a", "interval_start": "00:00:02"}), (1, {})]


def test_bpftrace_text(tmp_path):
    assert [(row.name, row.type, row.value, row.labels) for row in case(tmp_path, "bpftrace-text.txt")] == [
        ("@opens", "gauge", 14, {"key": "grinder"}), ("@opens", "gauge", 37, {"key": "pump"}),
        ("@wait_us", "histogram", 5, {"min": "256", "max": "511"}),
        ("@wait_us", "histogram", 20, {"min": "512", "max": "1023"}),
        ("@wait_us", "histogram", 2, {"min": "1024", "max": "2047"})]


@pytest.mark.parametrize("text, kind, data", [
    ("@: -3\n", "map", '{"@": -3}'),
    ("@m[a]: b]: 18446744073709551615\n", "map", '{"@m": {"a]: b": 18446744073709551615}}'),
    ("@m[\n    schedule+1\n    read+9\n]: 5\n", "map", '{"@m": {"\\n    schedule+1\\n    read+9\\n": 5}}'),
    ("@m[7]: pump\n", "map", '{"@m": {"7": "pump"}}'),
    ("@s: count 2, average 3, total 6\n", "stats", '{"@s": {"count": 2, "average": 3, "total": 6}}'),
    ("@s[a]: { .count = 2, .average = 3, .total = 6 }\n", "stats",
     '{"@s": {"a": {"count": 2, "average": 3, "total": 6}}}'),
    ("@h[a]: \n(..., 0)   1 |@ |\n[0]   2 |@@|\n\n@h[b]: \n[1M, ...)12345678 |@@|\n", "hist",
     '{"@h": {"a": [{"max": -1, "count": 1}, {"min": 0, "max": 0, "count": 2}],'
     ' "b": [{"min": 1048576, "count": 12345678}]}}'),
])
def test_bpftrace_text_gives_the_rows_of_its_json(tmp_path, text, kind, data):
    assert parsed(tmp_path, "Attaching 1 probe...\n" + text) == parsed(
        tmp_path, f'{{"type": "{kind}", "data": {data}}}\n') != []


@pytest.mark.parametrize("text, readings", [
    ("@m[a]: 1\n@m[b]: 2\n\n@m[c]: 3\n@m[a]: 4\n", [0, 0, 1, 1]),
    ("@m[a]: 1\n@m[b]: 2\n@m[a]: 3\n", [0, 0, 1]),
    ("@m[a]: 1\n12:00:01\n@m[b]: 2\n", [0, 1]),
    ("@m[a]: 1\n\n@m[b]: 2\n\n", [0, 0]),
])
def test_each_print_of_a_map_is_a_reading(tmp_path, text, readings):
    assert [row.reading for row in parsed(tmp_path, text)] == readings


@pytest.mark.parametrize("text, cause", [
    ("@m[a]: 1\n@m[b", "line 2: the key of this entry has no end"),
    ("@h:\n[2, 4)  1 |@|\n[4, 8)  1", "line 3: expected a bucket"),
    ("[2, 4)  1 |@|\n", "whose bucket"),
    ("Attaching 2 probes...\npump opened /etc/a\n", "has no maps"),
])
def test_damaged_bpftrace_text_is_refused(tmp_path, text, cause):
    assert cause in refusal(tmp_path, text)


def test_the_last_print_stands_and_says_so(tmp_path):
    database, _ = import_text(tmp_path, "@m[a]: 7\n@m[a]: 3\n")
    assert [row["value"] for row in run_json("tdstat", "show", database)] == [3]
    assert "--intervals gives them all" in run("tdstat", "show", database).stdout


@pytest.mark.parametrize("name", ["simpleperf.txt", "bpftrace-text.txt", "perfstat-percore.csv"])
def test_colours_are_dropped(tmp_path, name):
    coloured = re.sub(r"[a-z]+", "\033[01;31m\033[K\\g<0>\033[m\033[K", (DATA / name).read_text())
    assert parsed(tmp_path, coloured) == case(tmp_path, name)


def test_a_report_stays_short_however_many_runs_were_appended(tmp_path):
    database, _ = import_text(tmp_path, "# started on Monday\n7,,cycles,10,100.00,,\n" * 1000)
    report = run("tdreport", database, "--format", "text").stdout
    assert report.count(" cycles ") == 200 and " ".join(report.split()).count("by perf stat") == 20
    assert "first 200 of 1,000 rows" in report and "other 980 sources" in report
