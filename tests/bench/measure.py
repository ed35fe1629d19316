"""Timing whole commands, and printing the figures as a Markdown table."""

import os
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

BUILD = Path(os.environ.get("TD_BUILD", "build"))
MEMORY_FOLDER = "/dev/shm"

Timing = namedtuple("Timing", "seconds user_seconds megabytes")


def command_line(name, *args):
    built = [path for path in (BUILD / "bin" / name, BUILD / "bench" / name) if path.exists()]
    return [str(built[0]) if built else name, *map(str, args)]


def output_of(*command):
    return subprocess.run(command_line(*command), capture_output=True, text=True, check=True).stdout


def time_once(command):
    began = time.perf_counter()
    process = subprocess.Popen(command_line(*command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(process.args)} exited with {process.returncode}")
    return Timing(time.perf_counter() - began, usage.ru_utime, usage.ru_maxrss * 1024 / 1e6)


def summary(timings):
    """The median time and the highest peak memory."""
    return sorted(timings)[len(timings) // 2]._replace(megabytes=max(timing.megabytes for timing in timings))


def measure(*command, runs=5, remove=None):
    """The file `remove` is deleted before each run."""
    timings = []
    for _ in range(runs):
        if remove:
            remove.unlink(missing_ok=True)
        timings.append(time_once(command))
    return summary(timings)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
