"""perf stat's output as CSV, JSON and text."""

import re
import subprocess
from decimal import Decimal

import pytest

from support.counters import import_text, parsed, refusal, samples
from support.tools import query, recording, run

VALUE = r"(?P<value><not \w+>|[\d.]+)"
PLACE = r"(?:CPU(?P<cpu>\d+)|(?P<core>S\d+-D\d+-C\d+),(?P<cpus>\d+)|(?P<thread>.+)-(?P<pid>\d+))"
CSV = rf" *(?:(?P<ts>\d+\.\d{{9}}),)?(?:{PLACE}[,;])?{VALUE}[,;](?P<unit>\w*)[,;](?P<event>[a-zA-Z][^,;]*)" \
      r"[,;](?:[\d.]+%,)?(?P<running>\d+)[,;]"
TEXT = rf" *(?:(?P<ts>\d+\.\d{{9}}) +)?(?:{PLACE} +)?{VALUE} (?P<unit>msec|) +(?P<event>\S+)"
JSON = r'\{(?:"interval" : (?P<ts>[\d.]+), )?(?:"cpu" : "(?P<cpu>\d+)", )?' \
       rf'(?:"thread" : "(?P<thread>.+)-(?P<pid>\d+)", )?"counter-value" : "{VALUE}", ' \
       r'"unit" : "(?P<unit>\w*)", "event" : "(?P<event>.*?)", "event-runtime" : (?P<running>\d+)'
FILES = {
    "perf-stat-interval.csv": 25, "perf-stat-interval.txt": 25, "perf-stat-per-core.csv": 20,
    "perf-stat-per-cpu-interval.csv": 60, "perf-stat-per-cpu-interval.json": 60, "perf-stat-per-cpu.csv": 20,
    "perf-stat-per-thread-comma.csv": 25, "perf-stat-per-thread-semicolon.csv": 27,
    "perf-stat-per-thread.json": 25, "perf-stat-per-thread.txt": 25, "perf-stat-plain.csv": 8,
    "perf-stat-plain.json": 8, "perf-stat-plain.txt": 8, "perf-stat-repeat.csv": 6, "perf-stat-repeat.txt": 5,
    "hperf-perfstat-interval-percpu.csv.zst": 7205, "lkp-perfstat-interval.csv": 39,
    "lkp-perfstat-hybrid-6.17.csv": 57, "tatzbergerj-perfstat-multiplexed.txt": 11,
}


def by_pattern(path):
    """What the file says, by patterns that suit just these files."""
    text = subprocess.run(["zstd", "-dcf", path], capture_output=True, text=True, check=True).stdout
    pattern = re.compile(CSV if ".csv" in path.name else JSON if path.suffix == ".json" else TEXT)
    for found in filter(None, map(pattern.match, text.splitlines())):
        field = found.groupdict()
        missing = field["value"].startswith("<")
        yield (field["event"], None if missing else float(field["value"]),
               {key: field[key] for key in ("cpu", "core", "cpus", "thread", "pid") if field.get(key)},
               field["ts"] and int(Decimal(field["ts"]) * 10**9), field["unit"] or None,
               field["value"].strip("<>") if missing else "ok", field.get("running") and int(field["running"]))


@pytest.mark.parametrize("name", FILES)
def test_real_files(imported, name):
    expected = list(by_pattern(recording(name)))
    assert len(expected) == FILES[name]
    assert [sample[:7] for sample in samples(imported(name))] == expected


@pytest.mark.parametrize("name", [name for name in FILES if "thread" in name])
def test_threads_have_the_names_that_they_gave_themselves(imported, name):
    truth = re.findall(r"tid=(\d+) .* name=(.*)", recording("perf-stat.truth.txt").read_text())
    found = {(sample.labels["pid"], sample.labels["thread"]) for sample in samples(imported(name))}
    assert len(truth) == 4 and found >= set(truth)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " ", ":", "::", ", ", "-", "@", "§"])
def test_any_separator_in_any_locale(tmp_path, separator, mark):
    name = f"a{separator}b-1"
    rows = [
        ["     1.000000001", f"{name}-7", f"5{mark}41", "msec", "task-clock", "54", f"100{mark}00", "0", "CPUs x"],
        ["     1.000000001", "z-8", "12", "", "cpu/event=0x3c,umask=0x0/u", "50", f"25{mark}00", "", ""],
        ["     2.000000001", "z-8", "<not counted>", "", "sched:sched_switch", "0", f"0{mark}00", "", ""],
    ]
    assert [sample[:9] for sample in parsed(tmp_path, "".join(separator.join(row) + "\n" for row in rows))] == [
        ("task-clock", 5.41, {"thread": name, "pid": "7"}, 1000000001, "msec", "ok", 54, 54, 5.41),
        ("cpu/event=0x3c,umask=0x0/u", 12, {"thread": "z", "pid": "8"}, 1000000001, None, "ok", 50, 200, 3),
        ("sched:sched_switch", None, {"thread": "z", "pid": "8"}, 2000000001, None, "not counted", 0, None, None),
    ]


@pytest.mark.parametrize("line, name, value, labels", [
    ("S0,4,312,95,msec,task-clock,9,100,00,1,CPUs utilized", "task-clock", 312.95, {"socket": "S0", "cpus": "4"}),
    ("S0,4,31,,cycles,9,100,00,,", "cycles", 31, {"socket": "S0", "cpus": "4"}),
    ("S1-D0,8,5,,cycles,9,100.00,,", "cycles", 5, {"die": "S1-D0", "cpus": "8"}),
    ("S0-D0-L3-ID1,8,5,,cycles,9,100.00,,", "cycles", 5, {"cache": "S0-D0-L3-ID1", "cpus": "8"}),
    ("N1,8,5,,cycles,9,100.00,,", "cycles", 5, {"node": "N1", "cpus": "8"}),
    ("39,,page-faults,0,85%,53,100,00,7,K/sec", "page-faults", 39, {}),
    ("5,,cycles,user.slice/a,9,100.00,,", "cycles", 5, {"cgroup": "user.slice/a"}),
    ("1.234.567;;cycles;9;100,00;;", "cycles", 1234567, {}),
    ('"1,234",,cycles,9,100,,', "cycles", 1234, {}),
    ("CPU1-12,5,,cycles,9,100.00,,", "cycles", 5, {"thread": "CPU1", "pid": "12"}),
    ("#1,2-12,5,,cycles,9,100.00,,", "cycles", 5, {"thread": "#1,2", "pid": "12"}),
    ("a\udcff-12,5,,cycles,9,100.00,,", "cycles", 5, {"thread": "a\\xff", "pid": "12"}),
    ("9007199254740993,,cycles,9,100.00,,", "cycles", 9007199254740993, {}),
    ("7,,cycles,9,100.00,0.5,insn\n,,,,,0.3,stalled cycles per insn", "cycles", 7, {}),
    ("1.0,7,,cycles,9,100.00,,\n1.0,,9,100.00,,,,TopdownL1\n1.0,,9,57.00,,,2.5,%  tma_retiring", "cycles", 7, {}),
    ("7,,cycles", "cycles", 7, {}),
    ("0.59,task-clock", "task-clock", 0.59, {}),
    ('{"thread" : "a", "b": \\-5", "counter-value" : "2,500000", "event" : "e", "pcnt-running" : 100,00, ', "e",
     2.5, {"thread": 'a", "b": \\', "pid": "5"}),
    ('[\n{\n"event": "e",\n"thread": "q\\"x-5",\n"counter-value": 2\n}\n]', "e", 2, {"thread": 'q"x', "pid": "5"}),
    ('{"core" : "S0-D0-C1", "aggregate-number" : 2, "counter-value" : "3.000000", "event" : "e"}\n'
     '{"core" : "S0-D0-C1", "metric-value" : 1.5, "metric-unit" : "x"}', "e", 3, {"core": "S0-D0-C1", "cpus": "2"}),
])
def test_layouts(tmp_path, line, name, value, labels):
    assert [sample[:3] for sample in parsed(tmp_path, line + "\n")] == [(name, value, labels)]


def as_text(*lines, elapsed="1.500000000"):
    body = "".join(f"   {line}\n" for line in lines)
    return f"9 items done\n\n Performance counter stats for 'x':\n\n{body}\n  {elapsed} seconds time elapsed\n"


@pytest.mark.parametrize("group, mark", [(",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("’", ".")])
def test_text_in_any_locale(tmp_path, group, mark):
    found = parsed(tmp_path, as_text(
        f"1{group}234{mark}56 msec task-clock   #  0{mark}9 CPUs utilized",
        f"1{group}234      page-faults   #  1{mark}234 K/sec",
        f"12{group}345{group}678      cpu_core/cycles/   ( +-  1{mark}25% )  (50{mark}00%)",
        elapsed=f"1{mark}500000000"))
    assert [(sample.name, sample.value, sample.raw, sample.dur) for sample in found] == [
        ("task-clock", 1234.56, 1234.56, 1500000000), ("page-faults", 1234, 1234, 1500000000),
        ("cpu_core/cycles/", 12345678, 6172839, 1500000000)]


def test_text_of_other_releases(tmp_path):
    database, _ = import_text(tmp_path, as_text(
        "0.591000      task-clock (msec)   #  0.5 CPUs utilized",
        "12,34,567      instructions   #  0.5 insn per cycle",
        "                             #  0.3 stalled cycles per insn  (80.00%)",
        "               TopdownL1   #  20.0 %  tma_backend_bound",
        "                           #  10.0 %  tma_retiring   (30.00%)",
        "               (software)   #  1.0 cs/sec   (40.00%)",
        "77 cycles   #  1.1 GHz   [25.00%]",
        "                         #  1.0 GHz   (50.00%)",
        "5      unc_m_cas_count.rd [uncore_imc_0]",
        "6      branches     user.slice   ( +- nan% )",
        "                           #  10.0 %  tma_retiring   (30.00%)"))
    assert query(database, """SELECT name, unit, value, percent_running, labels
                              FROM metric_sample JOIN metric USING (metric_id)""") == [
        ("task-clock", "msec", 0.591, 100, "{}"), ("instructions", None, 1234567, 80, "{}"),
        ("cycles", None, 77, 25, "{}"), ("unc_m_cas_count.rd [uncore_imc_0]", None, 5, 100, "{}"),
        ("branches", None, 6, 100, '{"cgroup": "user.slice"}')]


@pytest.mark.parametrize("content", [
    "1.000000000,3,,cs,9,100.00,,\n2.000000000,4,,cs,9,100.00,,\n  summary,7,,cs,18,100.00,,\n",
    "#  time  counts unit events\n 1.000000000   3      cs\n 2.000000000   4      cs\n" + as_text("7      cs"),
])
def test_a_summary_does_not_count_twice(tmp_path, content):
    assert [(sample.value, sample.dur) for sample in parsed(tmp_path, content)] == [(3, 10**9), (4, 10**9)]


def test_the_share_as_the_oldest_releases_word_it(tmp_path):
    sample, = parsed(tmp_path, as_text("4000 cycles   #   2999.000 M/sec  (scaled from 25.00%)"))
    assert (sample.value, sample.raw) == (4000, 1000)


def test_a_share_below_one_percent_keeps_its_digits(tmp_path):
    database, _ = import_text(tmp_path, "5000,,cpu_atom/cycles/,9,0.08,,\n")
    assert "as little as 0.08% of the time" in run("tdstat", "show", database).stdout


def test_an_event_may_begin_with_a_digit(tmp_path):
    assert parsed(tmp_path, "16,,4k_alias,1000,100.00,,\n")[0][:2] == ("4k_alias", 16)


@pytest.mark.parametrize("key", ["interval", "timestamp"])
def test_either_name_of_the_time_in_json(tmp_path, key):
    lines = [f'{{"{key}" : {second}.5, "counter-value" : "7.000000", "event" : "cycles"}}\n' for second in (0, 1)]
    assert [(sample.ts, sample.labels) for sample in parsed(tmp_path, "".join(lines))] == [
        (500_000_000, {}), (1_500_000_000, {})]


def test_appended_runs_and_repeated_events_stay_apart(tmp_path):
    one_run = "# started on Mon\n\n3,,cycles,9,50.00,,\n4,,cycles,9,50.00,,\n"
    assert [(sample.source, sample.labels) for sample in parsed(tmp_path, one_run * 2)] == [
        (1, {}), (1, {"repeat": "2"}), (2, {}), (2, {"repeat": "2"})]


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.encode("utf-16"),
    lambda text: f"Results of Monday\n\n{text.rstrip()}".encode(),
])
@pytest.mark.parametrize("suffix", ["-comma.csv", ".json", ".txt"])
def test_files_as_people_save_them(tmp_path, imported, save, suffix):
    name = f"perf-stat-per-thread{suffix}"
    assert parsed(tmp_path, save(recording(name).read_text())) == samples(imported(name))


GOOD = "1,,cycles,9,100.00,,\n"


@pytest.mark.parametrize("content, cause", [
    (GOOD + "1,234,567,,branches,9,100.00,,\n", "line 2: '1,234' before the count"),
    (GOOD + "1.234,,branches,9,100.00,,\n", "line 2: '1.234' is ambiguous"),
    (GOOD + "4.42E+08,,branches,9,100.00,,\n", "line 2: '4.42E+08' has an exponent"),
    (GOOD + "#N/A,,branches,9,100.00,,\n", "line 2: '#N/A' is not a count of branches"),
    (GOOD + ",,branches,9,100.00,,\n", "line 2: '' is not a count"),
    (GOOD + "22,,branches,9,10", "line 2: the file ends within"),
    (GOOD + "22,,bran", "line 2: the file ends within"),
    (GOOD + "CPU0," + GOOD, "line 2: counts with and without a CPU"),
    ("2.0," + GOOD + "1.0," + GOOD, "line 2: its time is earlier"),
    ("0.1,CPU0,1.5,msec,task-clock,9,1.0000E+02,1.034,CPUs utilized\n", "line 1: '1.0000E+02'"),
    (as_text("1.234 msec task-clock"), "line 5: '1.234' is ambiguous"),
    (as_text("1      cycles", "n/a      branches   # 1 M/sec"), "line 6: expected a count"),
    (as_text("85      page-faults  #  173.322 K/sec      790,243      instructions   (26.02%)"),
     "line 5: two counts share this line"),
    (as_text("85      page-faults  #  1.5 K/sec   2.25 msec task-clock  # 1.0 CPUs"), "line 5: two counts share"),
    (as_text("12,34      cycles  a b c"), "line 5: expected a count"),
    ('{"counter-value" : "1.000000", "event" : "cyc', "line 1: the value of \"event\" is cut short"),
    ("# started on Mon\n\n", "no counts"),
])
def test_what_is_ambiguous_or_damaged_is_refused_with_its_line(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


@pytest.mark.parametrize("content", ["name,age\nann,31\n", "1,apples\n2,pears\n", '{"traceEvents": []}'])
def test_other_files_are_not_taken_for_counters(tmp_path, content):
    assert "perf wrote" not in refusal(tmp_path, content)
