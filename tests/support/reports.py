"""What the tests of reports and budgets share."""

import json
import re

from support.tools import recording, run
from support.tracedat import Trace

MS = 1_000_000
START = 1000 * MS
ASLEEP, RUNNABLE = 1, 0


def report(database, *args, **options):
    return json.loads(run("tdreport", database, "--format", "json", *args, **options).stdout)


def planted_names():
    """The names that sched-mix.dat's workload gave its threads, as people are shown them."""
    truth = recording("sched-mix.truth.txt").read_text()
    names = [bytes.fromhex(found).decode(errors="backslashreplace")
             for found in re.findall(r"final_hex=(\w+)", truth)]
    return [re.sub("[\t\n]", lambda found: f"\\x{ord(found[0]):02x}", name) for name in names]


class Script(Trace):
    """A trace that is told as what the scheduler did. Times count from START."""

    def __init__(self, threads, **options):
        """`threads` has the name and priority of each pid."""
        super().__init__(**options)
        self.threads = {0: ("swapper", 120), **threads}
        self.running = [0] * self.cpus

    def wake(self, at, pid, cpu=0):
        comm, prio = self.threads[pid]
        self.add(START + at, cpu, "sched_waking", common_pid=self.running[cpu], comm=comm, pid=pid, prio=prio,
                 target_cpu=cpu)

    def switch(self, at, pid, cpu=0, state=ASLEEP):
        left = self.running[cpu]
        (prev_comm, prev_prio), (next_comm, next_prio) = self.threads[left], self.threads[pid]
        self.add(START + at, cpu, "sched_switch", common_pid=left, prev_comm=prev_comm, prev_pid=left,
                 prev_prio=prev_prio, prev_state=state if left else RUNNABLE, next_comm=next_comm,
                 next_pid=pid, next_prio=next_prio)
        self.running[cpu] = pid

    def cycles(self, at, pid, latencies, cpu=0):
        """Once a millisecond the thread is woken, waits, and runs for a microsecond."""
        for index, latency in enumerate(latencies):
            self.wake(at + index * MS, pid, cpu)
            self.switch(at + index * MS + latency, pid, cpu)
            self.switch(at + index * MS + latency + 1000, 0, cpu)

    def mark(self, at, cpu=0):
        """An event that only makes the trace last."""
        self.add(START + at, cpu, "print", common_pid=self.running[cpu], buf="mark\n")
