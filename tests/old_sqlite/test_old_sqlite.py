"""The tools give the same answers on the old SQLite in $TD_OLD_SQLITE as on the one that they were built with."""

import os
import shutil

import pytest

from support.tools import recording, run, run_json

OLD = {**os.environ, "LD_LIBRARY_PATH": os.environ["TD_OLD_SQLITE"] + "/lib"}
SAVED_QUERIES = [row["name"] for row in run_json("tdsql", "--list")]


def both_ways(tmp_path, trace, name, *arguments):
    answers = []
    for folder, environment in (tmp_path / "old", OLD), (tmp_path / "new", os.environ):
        if not folder.exists():
            folder.mkdir()
            shutil.copyfile(recording(trace), folder / "t.dat")
        done = run(name, "t.dat", *arguments, cwd=folder, env=environment, status=None, text=False)
        answers.append((done.stderr, done.returncode, done.stdout))
    assert answers[0] == answers[1]
    return answers[0][1]


def test_it_is_the_old_one():
    [row] = run_json("tdsql", "-", "SELECT sqlite_version() AS v",
                     env=OLD, input=recording("perf-stat-plain.csv").read_text())
    assert [int(part) for part in row["v"].split(".")] < [3, 32]


@pytest.mark.parametrize("trace", ["inversion.dat", "stacks.dat", "lost.dat", "arch-s390x-funcgraph.dat"])
def test_each_tool(trace, tmp_path):
    for command in (["tdimport"], ["tdreport", "--format=json"], ["tdshow"], ["tdshow", "--info"]):
        assert both_ways(tmp_path, trace, *command) == 0
    for command in (["tdexport", "--format=perfetto"], ["tddiff", "t.dat"], ["tdlat"], ["tdwhy"],
                    ["tdreport", "--budget", "wakeup max<1us"], ["tdsym", "--top", "sched_switch"]):
        both_ways(tmp_path, trace, *command)
    assert both_ways(tmp_path, trace, "tdsql", "SELECT count(*), max(fields) FROM event_text") == 0


def test_saved_queries(tmp_path):
    statuses = [both_ways(tmp_path, "all-events.dat", "tdsql", "@" + name.lstrip("@")) for name in SAVED_QUERIES]
    assert statuses.count(0) > len(statuses) / 2


def test_a_batch(tmp_path):
    assert both_ways(tmp_path, "inversion.dat", "tdbatch", "-o", "fleet", "--quiet") == 0
    assert len({run("tdsql", tmp_path / age / "fleet/fleet.db", "SELECT * FROM latency").stdout
                for age in ("old", "new")}) == 1


def test_counters(tmp_path):
    run("tdimport", recording("perf-stat-interval.csv"), "-o", tmp_path / "c.db", env=OLD)
    run("tdimport", recording("perf-stat-plain.json"), "--into", tmp_path / "c.db", env=OLD)
    assert run("tdstat", "show", tmp_path / "c.db", env=OLD).stdout == run("tdstat", "show", tmp_path / "c.db").stdout
