"""against_perf.py FILE compares our tools with perf on a perf.data; with --generate first, it writes one."""

import random
import re
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measure import MEMORY_FOLDER, heading, measure, output_of, row, summary
from support.perfdata import FINISHED_ROUND, PerfData

RECORDED = Path(__file__).resolve().parents[2] / "samples/perf/perf-sched.data"
EVENTS, CPUS, THREADS = 2_100_000, 8, 25  # threads for each CPU
TURNS = 5
ROUND = 1000  # switches of each CPU that perf copies at a time
TIME_AT = 32  # in a sample, after the header, the identifier, the address and the pids


@cache
def hand_over(data, cpu, running, woken):
    """The three records with which one thread wakes another and sleeps, each cut where its time goes."""
    names = {pid: f"worker-{pid}" for pid in (running, woken)}
    data.trace(0, cpu, "sched_wakeup", common_pid=running, comm=names[woken], pid=woken, prio=120, target_cpu=cpu)
    data.trace(0, cpu, "sched_stat_runtime", common_pid=running, comm=names[running], pid=running,
               runtime=running * 21, vruntime=woken * 987654321)
    data.trace(0, cpu, "sched_switch", common_pid=running, prev_comm=names[running], prev_pid=running,
               prev_prio=120, prev_state=1, next_comm=names[woken], next_pid=woken, next_prio=120)
    records, data.records[-3:] = data.records[-3:], []
    return [(record[:TIME_AT], record[TIME_AT + 8:]) for record in records]


def add_round(data, draw, cpu, ts, running):
    for _ in range(ROUND):
        woken = 1000 + cpu * THREADS + (running - 1000 + draw.randrange(1, THREADS)) % THREADS
        for (before, after), longest in zip(hand_over(data, cpu, running, woken), (40000, 9000, 600)):
            ts += 200 + int(draw.random() * longest)
            data.records.append(before + ts.to_bytes(8, "little") + after)
        running = woken
    return running


def generate(path):
    data, draw = PerfData(cpus=CPUS), random.Random(1)
    recorded = RECORDED.read_bytes().decode(errors="replace")
    for name in "sched_switch", "sched_wakeup", "sched_stat_runtime":
        # A real kernel's formats, since perf script's time goes to printing by them.
        twin = name.replace("wakeup", "waking")
        own, printed = re.search(rf"name: {twin}\n.*?\n\n(.*?)\n\nprint fmt: (.*?)\n", recorded, re.S).groups()
        data.formats.define("sched", name, re.findall(r"field:(.*?);", own), printed)
        data.tracepoint(name)
    for pid in range(1000, 1000 + CPUS * THREADS):
        data.comm(0, pid, f"worker-{pid}")
    running, size = [1000 + cpu * THREADS for cpu in range(CPUS)], 0
    with open(path, "wb") as file:
        file.write(data.around_data(0)[0])
        for number in range(-(-EVENTS // (3 * ROUND * CPUS))):
            ts = 10**9 + number * ROUND * 30000
            running = [add_round(data, draw, cpu, ts, pid) for cpu, pid in enumerate(running)]
            data.add(FINISHED_ROUND, b"")
            size += file.write(data.data())
            data.records.clear()
        before, after = data.around_data(size)
        file.write(after)
        file.seek(0)
        file.write(before)


def show_pair(peer_label, peer, label, command, database):
    """The two take turns, and each turn gives a ratio, since a machine's speed can wander within seconds."""
    turns = [(measure(*peer, runs=1), measure(*command, remove=database)) for _ in range(TURNS)]
    ratios = sorted(theirs.seconds / ours.seconds for theirs, ours in turns)
    theirs, ours = (summary(timings) for timings in zip(*turns))
    row(peer_label, f"{theirs.seconds:.3f}", f"{theirs.megabytes:.0f}", "", "")
    row(label, f"{ours.seconds:.3f}", f"{ours.megabytes:.0f}", f"{ratios[TURNS // 2]:.1f}",
        f"{ratios[0]:.1f}-{ratios[-1]:.1f}")


def compare(path, folder):
    database, link = folder / "perf.data.db", folder / "perf.data"
    link.symlink_to(path.resolve())
    events = output_of("tdsql", link, "SELECT sum(count) FROM event_type", "--format", "csv").split()[1]
    heading(f"{path.name}: {int(events):,} events", "Command", "Seconds", "Peak MB", "Times faster", "Range")
    show_pair("`perf script`", ("perf", "script", "-f", "-i", path), "**`tdimport`**", ("tdimport", link), database)
    show_pair("`perf sched latency`", ("perf", "sched", "-f", "-i", path, "latency"),
              "**`tdlat TRACE`**, import included", ("tdlat", link), database)


if __name__ == "__main__":
    if sys.argv[1] == "--generate":
        generate(Path(sys.argv[2]))
    else:
        with TemporaryDirectory(dir=MEMORY_FOLDER) as scratch:
            compare(Path(sys.argv[1]), Path(scratch))
