"""What tdbatch --slurm does with answers that a cluster without accounting cannot give. Its commands are stand-ins."""

import os

from support.fleet import write_trace
from support.tools import run


def submit(folder, sbatch, *options, status=0):
    """Gives what tdbatch said, and the arguments of each call of sbatch."""
    (folder / "bin").mkdir()
    for name, script in (("scontrol", "echo MaxArraySize = 1001"), ("sbatch", f'echo "$*" >>calls\n{sbatch}')):
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    write_trace(folder / "in/0.dat", 0)
    done = run("tdbatch", "in", "-o", "out", "--slurm", *options, status=status, cwd=folder,
               env={**os.environ, "PATH": str(folder / "bin")})
    return done.stderr, [line.split() for line in (folder / "calls").read_text().splitlines()]


def test_the_merge_goes_to_the_cluster_of_the_array(tmp_path):
    _, [array, merge] = submit(tmp_path, "echo '17;b'", "--sbatch=--clusters=a,b")
    assert [[word for word in call if word.startswith("--clusters")][-1] for call in (array, merge)] == [
        "--clusters=a,b", "--clusters=b"]
    assert "--dependency=afterany:17" in merge


def test_a_limit_on_jobs_points_to_shards(tmp_path):
    said, _ = submit(tmp_path, "echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1", status=1)
    assert "--shards" in said and "AssocMaxSubmitJobLimit" in said
