"""view.py TRACE [LARGER]: tdview against trace-cmd report, and on a larger trace of the same kind."""

import math
import random
import re
import sys
import time
from collections import namedtuple
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlencode, urlsplit

from bench.measure import BUILD, heading, measure, output_of, row
from support.browser import Browser
from support.tools import query
from support.viewer import AT_REST, Server

VIEWS = 400
SHORTEST_VIEW = 10_000  # ns
DRAWN = "performance.getEntriesByName('drawn').map(mark => performance.timeOrigin + mark.startTime)[0]"

Figures = namedtuple("Figures", "first_view median p95 megabytes")


def first_screen(browser):
    """What the page asked for to fill its first screen: the tracks, and the number of steps."""
    asked = [parse_qs(urlsplit(url).query) for url in browser.requests if "/api/tracks?" in url]
    tracks = {track for each in asked for track in each["tracks"][0].split(",")} - {"load:"}
    return sorted(tracks), int(asked[0]["steps"][0])


def views(database):
    """The start and length of views at every zoom alike, each around a wait, so mostly where much happens."""
    chance = random.Random(1)
    [(first, last)] = query(database, "SELECT min(first_ts), max(last_ts) FROM cpu_stat")
    centers = query(database, "SELECT ts FROM sched_wait WHERE id % 101 = 0") or [((first + last) // 2,)]
    for _ in range(VIEWS):
        length = int(math.exp(chance.uniform(math.log(SHORTEST_VIEW), math.log(last - first))))
        yield min(max(chance.choice(centers)[0] - length // 2, first), last - length), length


def time_views(server, database, tracks, steps):
    connection, seconds = server.connect(), []
    for start, length in views(database):
        parameters = {"from": start, "step": length // steps, "steps": steps, "effort": 1, "tracks": ",".join(tracks)}
        began = time.perf_counter()
        connection.request("GET", f"{server.parts.path}api/tracks?{urlencode(parameters)}")
        response = connection.getresponse()
        body = response.read()
        seconds.append(time.perf_counter() - began)
        assert response.status == 200, body
    connection.close()
    return sorted(seconds)


def figures_of(browser, database):
    """The browser is running already. The memory is the peak of all that the page and the views asked for."""
    first_views = []
    for turn in range(3):
        browser.open("about:blank", width=1400)
        began = time.time()
        with Server(database, "--no-open") as server:
            browser.go(server.url)
            first_views.append(browser.wait_for(DRAWN) / 1000 - began)
            if turn == 2:
                browser.wait_for(AT_REST, timeout=900)  # for the findings
                seconds = time_views(server, database, *first_screen(browser))
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    return Figures(sorted(first_views)[1], seconds[VIEWS // 2], seconds[VIEWS * 95 // 100], int(peak[1]) * 1024 / 1e6)


def show(name, figures, peer=None):
    def cell(seconds):
        return f"{seconds * 1000:,.1f} ms" + (f", {peer / seconds:,.0f} times sooner" if peer else "")

    row(name, cell(figures.first_view), cell(figures.median), cell(figures.p95), f"{figures.megabytes:.0f}")


def main(traces, folder):
    browser = Browser(folder / "profile")
    try:
        report = measure("trace-cmd", "report", traces[0], runs=1).seconds
        heading(f"tdview, against {report:.1f} s of `trace-cmd report {traces[0].name}`",
                "Database of", "First drawn view", "Data of a view, median", "95th percentile", "Peak MB")
        for trace in traces:
            database = folder / "trace.db"
            output_of("tdimport", trace, "-o", database)
            show(trace.name, figures_of(browser, database), report if trace == traces[0] else None)
            database.unlink()
    finally:
        browser.close()


if __name__ == "__main__":
    if sys.argv[1:]:
        with TemporaryDirectory(dir=BUILD) as scratch:
            main([Path(path) for path in sys.argv[1:]], Path(scratch))
