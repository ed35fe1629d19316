"""Short scheduling traces, told event by event."""

from support.scheduler import STATES
from support.tools import query, run
from support.tracedat import Trace


class Story:
    """A thread is its pid, called t<pid> unless names says otherwise. Whoever is on a CPU has its events."""

    def __init__(self, folder, cpus=2, **options):
        self.folder, self.trace = folder, Trace(cpus=cpus, **options)
        self.on_cpu = [0] * cpus
        self.names = {0: "swapper"}
        self.database = self.messages = None

    def name(self, pid):
        return self.names.get(pid, f"t{pid}")

    def add(self, ts, cpu, event, /, by=None, **fields):
        self.trace.add(ts, cpu, event, common_pid=self.on_cpu[cpu] if by is None else by, **fields)

    def switch(self, ts, cpu, to, state="S", by=None, **more):
        prev = self.on_cpu[cpu] if by is None else by
        state = STATES.get(state, state) if prev or isinstance(state, int) else 0
        self.add(ts, cpu, "sched_switch", by=prev, prev_comm=self.name(prev), prev_pid=prev, prev_prio=120,
                 prev_state=state, next_comm=self.name(to), next_pid=to, next_prio=120, **more)
        self.on_cpu[cpu] = to

    def wake(self, ts, cpu, pid, event="sched_waking", **more):
        self.add(ts, cpu, event, comm=self.name(pid), pid=pid, **{"prio": 120, "target_cpu": cpu, **more})

    def work(self, ts, cpu, **more):
        """An event that names no thread."""
        self.add(ts, cpu, "softirq_entry", **more)

    def rename(self, ts, cpu, name):
        pid = self.on_cpu[cpu]
        self.add(ts, cpu, "task_rename", pid=pid, oldcomm=self.name(pid), newcomm=name)
        self.names[pid] = name

    def rows(self, sql, *options):
        """The first call ends the story and imports it, with tdimport's options."""
        if not self.database:
            self.database = self.folder / "story.db"
            path = self.trace.write(self.folder / "story.dat")
            self.messages = run("tdimport", path, "-o", self.database, *options).stderr
        return query(self.database, sql)

    def waits(self, *options):
        return self.rows("SELECT pid, kind, ts, dur, quality FROM sched_wait ORDER BY ts, id", *options)

    def states(self, pid):
        return self.rows("SELECT state, ts, dur, quality FROM thread_state JOIN thread USING (utid) "
                         f"WHERE pid = {pid} ORDER BY ts, id")


def assert_tiling(database):
    """A thread's states follow each other, and a CPU's slices never overlap."""
    for table, owner, fits in (("thread_state", "utid", "="), ("sched_slice", "cpu", "<=")):
        assert query(database, f"""
            SELECT * FROM (SELECT *, lead(ts) OVER (PARTITION BY {owner} ORDER BY ts, id) AS next
                           FROM {table})
            WHERE dur < 0 OR (next IS NOT NULL AND (ts + dur {fits} next) IS NOT TRUE)""") == []
