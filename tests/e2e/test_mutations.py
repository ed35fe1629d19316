"""Every fuzz target on its seeds, its findings, and seeded mutations of them."""

import subprocess

import pytest

from fuzz import seeds
from support.tools import BUILD, ROOT

TARGETS = sorted(path.name.removesuffix("_fuzz.c") for path in ROOT.glob("tests/fuzz/*_fuzz.c"))
ROUNDS = 64


@pytest.mark.parametrize("name", TARGETS)
def test_mutations_break_nothing(name, tmp_path):
    seeds.write(name, tmp_path)
    command = [BUILD / "tests" / f"mutate-{name}", str(ROUNDS), *sorted(tmp_path.iterdir())]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", timeout=900)
    assert done.returncode == 0, done.stderr
