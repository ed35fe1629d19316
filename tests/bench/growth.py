"""growth.py [SHAPE...]: each tool's CPU time on a trace, and on one that is ten times as large in one dimension."""

import json
import os
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urlsplit

from bench.measure import MEMORY_FOLDER, command_line, heading, row
from bench.shapes import SHAPES

LIMIT_SECONDS = 30
COMMANDS = {
    "tdlat": ["tdlat"], "tdwhy": ["tdwhy"], "findings": ["tdwhy", "--findings"],
    "tdreport": ["tdreport", "--format=html"], "budget": ["tdreport", "--budget", "wakeup max<1ms"],
    "tdshow": ["tdshow"], "Perfetto": ["tdexport", "--format=perfetto"], "tddiff": ["tddiff", "{}"],
    "tdsql": ["tdsql", "SELECT name, count(*) FROM events GROUP BY name"], "tdview": ["tdview", "--no-open"],
}


def open_page(process):
    """Ask tdview for what its page shows first, but for the findings, and then stop it."""
    url = urlsplit(process.stdout.readline().decode().strip())
    if not url.port:
        return
    connection = HTTPConnection(url.hostname, url.port)

    def ask(what, **parameters):
        connection.request("GET", f"{url.path}api/{what}?{urlencode(parameters)}")
        return json.load(connection.getresponse())

    about, threads = ask("about"), sorted(ask("threads"), key=lambda thread: -thread[-1])
    tracks = ["load", "events", *(f"cpu:{cpu}" for cpu in about["cpus"][:8]),
              *(f"thread:{thread[1]}" for thread in threads[:8])]
    for steps, effort in ((300, 1), (1200, 30)):
        ask("tracks", **{"from": about["first"]}, step=1 + (about["last"] - about["first"]) // steps, steps=steps,
            effort=effort, tracks=",".join(tracks))
    connection.close()
    process.terminate()


def cpu_seconds(*command):
    """A tool may refuse a trace that lacks what it needs, but may not crash."""
    limited = ["prlimit", f"--cpu={LIMIT_SECONDS}", *command_line(*command)]
    serves = command[0] == "tdview"
    process = subprocess.Popen(limited, stdout=subprocess.PIPE if serves else subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    if serves:
        open_page(process)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    seconds = usage.ru_utime + usage.ru_stime
    if process.returncode < 0 and process.returncode != -signal.SIGTERM and seconds < LIMIT_SECONDS - 1:
        sys.exit(f"{' '.join(process.args)} died of signal {-process.returncode}")
    return seconds


def time_tools(write, size):
    with TemporaryDirectory(dir=MEMORY_FOLDER) as folder:
        trace, database = Path(folder) / "trace", Path(folder) / "trace.db"
        write(trace, size)
        seconds = [cpu_seconds("tdimport", trace, "-o", database)]
        if not database.exists():
            sys.exit("the import failed")
        return seconds + [cpu_seconds(name, database, *(option.format(database) for option in options))
                          for name, *options in COMMANDS.values()]


if __name__ == "__main__":
    heading("CPU seconds at ten times the size, and how many times more that is", "Shape", "Size", "tdimport",
            *COMMANDS)
    for name in sys.argv[1:] or SHAPES:
        size, write = SHAPES[name]
        pairs = zip(time_tools(write, size), time_tools(write, 10 * size))
        row(name.replace("_", " "), f"{10 * size:,}", *(f"{large:.2f} ({large / small:.0f})" for small, large in pairs))
