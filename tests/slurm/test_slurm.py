"""tdbatch --slurm on a real cluster."""

import os
import re
import tempfile
from pathlib import Path

import pytest

from slurm.cluster import MAX_ARRAY_SIZE, Cluster, obstacle
from support.fleet import write_trace
from support.tools import fleet_rows, query, run, tool

OPTIONS = ["--budget", "wakeup comm='aud*' max<1ms"]
AWKWARD = os.fsdecode(b"a b'\"$(false);%j\n\xff")


@pytest.fixture(scope="module")
def cluster():
    if reason := obstacle():
        pytest.skip(f"NOT TESTED ON SLURM: {reason}")
    with tempfile.TemporaryDirectory() as folder:  # short, since it holds sockets
        made = Cluster(Path(folder))
        try:
            made.start()
            yield made
            made.run("scancel", "--partition=main")  # what a failed test left would outlive the daemons
            made.drain()
        finally:
            made.stop()


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """A folder of traces, and the rows that one machine makes of it."""
    folder = tmp_path_factory.mktemp("local")
    for number in range(48):
        write_trace(folder / "traces" / f"h{number % 3}" / f"{AWKWARD}{number}", number, host=f"h{number % 3}",
                    hog=30_000_000 * (number == 5))
    (folder / "traces/cut.dat").write_bytes((folder / "traces/h0" / f"{AWKWARD}0").read_bytes()[:20])
    run("tdbatch", folder / "traces", "-o", folder / "out", *OPTIONS, status=4)
    return folder / "traces", fleet_rows(folder / "out")


def test_two_nodes_give_the_rows_of_one_machine(cluster, local, tmp_path):
    traces, rows = local
    out = tmp_path / AWKWARD
    said = cluster.run(tool("tdbatch"), traces, "-o", out, *OPTIONS, "--slurm", "--shards", 100, "--wait",
                       "--sbatch=--comment=two words", status=4)
    assert f"49 to analyse, in {MAX_ARRAY_SIZE} shards" in said and "48 ok, 1 failed, 1 over budget" in said
    assert "merging here" not in said
    assert fleet_rows(out) == rows
    jobs = cluster.run("squeue", "-h", "-r", "--states=all", "--name=tdbatch", "-o", "%N|%T|%k").splitlines()
    assert len(jobs) == MAX_ARRAY_SIZE and set(jobs) == {"n1|COMPLETED|two words", "n2|COMPLETED|two words"}
    assert len(list(out.glob("slurm/*.log"))) == MAX_ARRAY_SIZE + 1


def test_a_cancelled_task_is_made_up_for(cluster, local, tmp_path):
    traces, rows = local
    command = [tool("tdbatch"), traces, "-o", tmp_path, *OPTIONS, "--slurm"]
    said = cluster.run(*command, "--sbatch=--hold")
    array, merge = re.findall(r"Submitted job (?:array )?(\d+)", said)
    cluster.run("scancel", f"{array}_1")
    cluster.run("scontrol", "release", f"{array},{merge}")
    cluster.drain()
    missing = query(tmp_path / "fleet.db", "SELECT path FROM trace WHERE error LIKE 'not analysed%'")
    assert 0 < len(missing) < 49

    assert f" {len(missing)} to analyse" in cluster.run(*command, "--wait", "--shards=2", status=4)
    assert fleet_rows(tmp_path) == rows

    (tmp_path / "fleet.db").unlink()
    assert "array" not in cluster.run(*command, "--wait", status=4)
    assert fleet_rows(tmp_path) == rows


def test_a_refusal_is_passed_on(cluster, local, tmp_path):
    said = cluster.run(tool("tdbatch"), local[0], "-o", tmp_path, "--slurm", "--sbatch=--partition=none", status=1)
    assert "sbatch failed" in said and "invalid partition" in said
    assert not cluster.run("squeue", "-h")


def test_the_users_habits_do_not_get_in_the_way(cluster, local, tmp_path):
    traces, rows = local
    said = cluster.run("env", "SQUEUE_PARTITION=other", "SQUEUE_NAMES=other", "SBATCH_ARRAY_INX=0-1", tool("tdbatch"),
                       traces, "-o", tmp_path, *OPTIONS, "--slurm", "--wait", "--sbatch=--quiet", status=4)
    assert "merging here" not in said and fleet_rows(tmp_path) == rows
    assert len(list(tmp_path.glob("slurm/merge-*.log"))) == 1


def test_an_array_is_throttled(cluster, local, tmp_path):
    command = [tool("tdbatch"), local[0], "-o", tmp_path, "--slurm"]
    assert "--throttle" in cluster.run(*command, "--sbatch=--array=%1", status=2)
    array, merge = re.findall(r"job (?:array )?(\d+)", cluster.run(*command, "--throttle=1", "--sbatch=--hold"))
    assert "ArrayTaskThrottle=1" in cluster.run("scontrol", "show", "job", array)
    cluster.run("scancel", merge, array)
    cluster.drain()
