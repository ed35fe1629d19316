"""Results do not depend on the number of threads. "make test-races" runs this under ThreadSanitizer."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.perfdata import PerfData
from support.scheduler import Scheduler, record
from support.tools import assert_same_rows, recording, run, run_json, value
from support.tracedat import Trace
from support.viewer import Server

CPUS = 48


@pytest.fixture(scope="module")
def large_machine(tmp_path_factory):
    """Many batches of events, in compressed chunks."""
    trace = Trace(cpus=CPUS, compression="zstd")
    for event in Scheduler(1, cpus=CPUS, threads=120, pids=400, keep_truth=False).run(60000):
        record(trace, event)
    return trace.write(tmp_path_factory.mktemp("parallel") / "large.dat")


def assert_same_with_any_threads(trace, folder):
    run("tdimport", trace, "-o", folder / "sql.db", "-j", 32, "--writer", "sql")
    for jobs in (1, 3, 32):
        run("tdimport", trace, "-o", folder / f"{jobs}.db", "-j", jobs)
        assert_same_rows(folder / "sql.db", folder / f"{jobs}.db")


@pytest.mark.parametrize("name", ["sched-mix.dat", "instances.dat", "stacks.dat", "probes.dat", "text-graph.txt.zst"])
def test_recordings(name, tmp_path):
    assert_same_with_any_threads(recording(name), tmp_path)


def test_a_large_machine(large_machine, tmp_path):
    assert_same_with_any_threads(large_machine, tmp_path)
    assert value(tmp_path / "32.db", "SELECT count(DISTINCT cpu) FROM td_runqueue") == CPUS
    assert value(tmp_path / "32.db", "PRAGMA integrity_check") == "ok"


def test_a_file_that_is_hashed_while_it_is_read(tmp_path):
    data = PerfData(cpus=4)
    for ts in range(1, 20000):
        data.trace(ts, ts // 500 % 4, "sched_switch", common_pid=ts % 9, prev_pid=ts % 9, next_pid=(ts + 1) % 9)
    for _ in range(300):  # larger than is hashed in advance
        data.add(127, bytes(60000))
    assert_same_with_any_threads(data.write(tmp_path / "large.data"), tmp_path)


def keep_to_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def test_reports_and_comparisons(large_machine, tmp_path):
    database = tmp_path / "large.db"
    run("tdimport", large_machine, "-o", database)
    for command in (("tddiff", database, database), ("tdreport", database), ("tdwhy", database, "--findings")):
        assert run_json(*command) == run_json(*command, preexec_fn=keep_to_one_core)


def test_the_viewer_answers_many_questions_at_once(large_machine, tmp_path):
    database = tmp_path / "large.db"
    run("tdimport", large_machine, "-o", database)
    questions = [f"SELECT count(*) n, min(printed(ts, eid)) text FROM sched_switch WHERE common_cpu = {cpu}"
                 for cpu in range(16)]
    with Server(database, "--no-open") as server, ThreadPoolExecutor(8) as pool:
        findings = pool.submit(server.ask, "findings")
        answers = list(pool.map(lambda sql: server.ask("sql", sql=sql)["rows"], questions))
        assert findings.result() == server.ask("findings")
    assert answers == [[list(run_json("tdsql", database, sql)[0].values())] for sql in questions]
    assert "ThreadSanitizer" not in server.messages
