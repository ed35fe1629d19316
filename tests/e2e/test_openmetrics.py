"""The exports for Prometheus, read back by its own strict parser."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from support.counters import import_text, samples
from support.tools import ROOT, query, recording, run

COUNTER_FILES = sorted(path.name for pattern in ("*.csv", "*.json", "perf-stat-*.txt")
                       for path in (ROOT / "samples" / "counters").glob(pattern))


def exported(database, *options):
    text = run("tdexport", database, "--format", "openmetrics", *options).stdout
    return {family.name: family for family in text_string_to_metric_families(text)}


def points(family):
    return {(sample.name, *sorted(sample.labels.items())): sample.value for sample in family.samples}


def test_every_counter_file_in_one_database(imported, tmp_path):
    database = shutil.copy(imported("inversion.dat"), tmp_path)
    for name in COUNTER_FILES:
        run("tdimport", recording(name), "--into", database)
    families = exported(database)
    assert "cycles" not in families and families["task_clock_msec"].unit == "msec"
    assert sum(points(families["context_switches"]).values()) == sum(
        sample.value or 0 for sample in samples(database) if sample.name == "context-switches") > 0


def test_awkward_names_come_back(tmp_path):
    names = ['q"uote', "back\\slash\\", "new\nline", "a-b;c-12", '"} 1 # {x="', "日本", ""]
    maps = {"@count": dict.fromkeys(names, 1), "@count_sum": 2, "@": 3, "@9-é": 4, "@count.": 5}
    families = exported(import_text(tmp_path, json.dumps({"type": "map", "data": maps}))[0])
    assert [sample.labels["key"] for sample in families.pop("count").samples] == names
    assert sorted(family.samples[0].value for family in families.values()) == [2, 3, 4, 5]


def test_a_counter_is_the_total_of_its_intervals(imported):
    assert points(exported(imported("perf-stat-interval.csv"))["page_faults"]) == {("page_faults_total",): 54}


def test_bpftrace_histograms_are_cumulative(imported):
    families = exported(imported("bpftrace.json"))
    assert [(sample.labels["le"], sample.value) for sample in families["lhist"].samples][-3:] == [
        ("23499.0", 653), ("23999.0", 660), ("+Inf", 680)]


def test_latency_histograms_agree_with_the_table_of_waits(imported):
    database = imported("inversion.dat")
    found = points(exported(database)["td_latency_seconds"])
    waits = query(database, """SELECT comm, count(*), sum(dur), sum(dur <= 100000) FROM sched_wait
                               WHERE kind != 'preempt' AND dur NOTNULL AND quality != 'cut' GROUP BY comm""")
    assert len(waits) > 3
    for comm, count, total, quick in waits:
        labels = ("comm", comm), ("kind", "wakeup")
        assert found["td_latency_seconds_count", *labels] == count
        assert found["td_latency_seconds_sum", *labels] == pytest.approx(total / 1e9)
        assert found["td_latency_seconds_bucket", *labels, ("le", "0.0001")] == quick


def test_the_dialect_of_csit(tmp_path):
    database, _ = import_text(tmp_path, 'q"x-7,12,,mem_load.l1-hit,9,100.00,,\n')
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("UPDATE metric SET prefix = 'perf', description = 'Hits'")
    assert re.fullmatch(r'# HELP perf_mem_load\.l1_hit_total Hits\n'
                        r'# TYPE perf_mem_load\.l1_hit_total counter\n'
                        r'perf_mem_load\.l1_hit\{pid="7",thread="q\\"x"\} 12\.0 \d{13}\n',
                        run("tdexport", database, "--format", "csit").stdout)
