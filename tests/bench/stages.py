"""stages.py TRACE...: the CPU time of each stage of the import, and the speed-up that more cores can give."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.measure import MEMORY_FOLDER, heading, output_of, row

RUNS = 3


def time_stages(trace):
    with TemporaryDirectory(dir=MEMORY_FOLDER) as folder:
        lines = output_of("stages", trace, Path(folder) / "trace.db").splitlines()
    return {name: float(seconds) for name, seconds in (line.split("\t") for line in lines)}


def main(trace):
    runs = [time_stages(trace) for _ in range(RUNS)]
    seconds = {name: median(run[name] for run in runs) for name in runs[0]}
    total = sum(seconds.values())
    heading(f"The import of {trace.name}, stage by stage", "Stage", "CPU seconds", "Share")
    for name, spent in seconds.items():
        row(name, f"{spent:.3f}", f"{spent / total:.0%}")
    *stages, rest = seconds.values()
    print(f"\nThe largest serial stage takes {max(stages) / total:.0%} of the CPU time. Even if the work before and "
          f"after the stages ran on one core, enough cores would be {total / (max(stages) + rest):.1f} times "
          "faster than one.")


if __name__ == "__main__":
    for path in sys.argv[1:]:
        main(Path(path))
