"""A small simulated scheduler: the events that a kernel would trace, and the truth about them.

Run from tests/, it writes traces of any size:

    python3 -m support.scheduler wide.dat --cpus 256 --threads 2000 --steps 1000000
    python3 -m support.scheduler forks.dat --churn 20 --pids 32768 --steps 5000000    # a million threads
"""

import argparse
import random
from collections import deque, namedtuple
from dataclasses import dataclass

from support.tracedat import Trace

Event = namedtuple("Event", "ts cpu pid comm flags name fields")
Wait = namedtuple("Wait", "ts dur pid comm cpu priority kind waking_ts wakeup_ts waker_pid waker_context")
Slice = namedtuple("Slice", "ts dur cpu pid end_state priority")
State = namedtuple("State", "ts dur pid state")
Life = namedtuple("Life", "pid tgid comm start_ts end_ts")
Wake = namedtuple("Wake", "waking_ts waker_pid context")

STATES = {"R": 0, "S": 1, "D": 2, "X": 16, "I": 128, "R+": 256}
CONTEXT_FLAGS = {"task": 0, "irq": 0x08, "softirq": 0x10, "nmi": 0x48}
CLONE_THREAD = 0x10000
FIRST_PID = 100


@dataclass(eq=False)
class Thread:
    pid: int
    comm: str
    priority: int = 120
    tgid: int = None
    start_ts: int = None
    state: str = "S"
    since: int = None  # None until an event shows the state
    wake: Wake = None
    waking: bool = False  # its sched_wakeup is still to come
    wakeup_ts: int = None
    kind: str = None


class Scheduler:
    """
    Random but possible behaviour, with every event at a time of its own. Iterate over run() for the events;
    waits, slices, states and lives then hold what really happened, unless keep_truth is off.
    """

    def __init__(self, seed, cpus=3, threads=8, pids=16, churn=1, keep_truth=True):
        self.random = random.Random(seed)
        self.now = 10**9
        self.idle = [Thread(0, f"swapper/{cpu}", state="Running") for cpu in range(cpus)]
        self.current = list(self.idle)
        self.sleepers = [self._thread(FIRST_PID + n, f"old-{n}") for n in range(threads)]
        self.free_pids = deque(range(FIRST_PID + threads, FIRST_PID + max(pids, threads)))
        self.queue, self.being_woken, self.events = [], [], []
        self.population, self.usual_population = threads, threads
        self.waits, self.slices, self.states, self.lives = (
            [] if keep_truth else deque(maxlen=0) for _ in range(4))
        self.actions = [self._wake] * 6 + [self._finish_wake] * 8 + [self._sleep] * 6 + [self._preempt] * 6
        self.actions += [self._wake_early, self._wake_preempted, self._rename]
        self.actions += [self._fork, self._exit] * churn

    def run(self, steps):
        for _ in range(steps):
            self.random.choice(self.actions)(self.random.randrange(len(self.current)))
            yield from self.events
            self.events.clear()

    def unfinished_waits(self):
        """(ts, pid, kind) of each thread that waits for a CPU now."""
        return {(t.since, t.pid, t.kind) for t in self.queue + self.being_woken if t.state in ("R", "R+")}

    def _thread(self, pid, comm, **more):
        return Thread(pid, comm, self.random.choice((19, 100, 120, 139)), **more)

    def _emit(self, cpu, name, context="task", /, **fields):
        self.now += self.random.randint(1, 5000)
        by = self.current[cpu]
        self.events.append(Event(self.now, cpu, by.pid, by.comm, CONTEXT_FLAGS[context], name, fields))

    def _emit_wake(self, cpu, name, thread, context="task"):
        self._emit(cpu, name, context, comm=thread.comm, pid=thread.pid, prio=thread.priority, target_cpu=cpu)

    def _take(self, threads):
        at = self.random.randrange(len(threads))
        threads[at], threads[-1] = threads[-1], threads[at]
        return threads.pop()

    def _enter(self, thread, state):
        if thread.since is not None:
            self.states.append(State(thread.since, self.now - thread.since, thread.pid, thread.state))
        thread.state, thread.since = state, self.now

    def _begin_wake(self, cpu, thread):
        waker = self.current[cpu].pid
        contexts = ("task", "task", "irq", "softirq", "nmi") if waker else ("irq", "softirq")
        context = self.random.choice(contexts)
        self._emit_wake(cpu, "sched_waking", thread, context)
        thread.wake, thread.waking = Wake(self.now, waker if context == "task" else None, context), True
        self.being_woken.append(thread)

    def _wake(self, cpu):
        if self.sleepers:
            thread = self._take(self.sleepers)
            self._begin_wake(cpu, thread)
            self._enter(thread, "R")
            thread.kind = "wakeup"

    def _wake_early(self, cpu):
        thread = self.random.choice(self.current)
        if thread.pid and not thread.waking:
            self._begin_wake(cpu, thread)

    def _wake_preempted(self, cpu):
        thread = self.random.choice(self.queue) if self.queue else None
        if thread and thread.kind == "preempt" and thread.wake is None and thread.state == "R+":
            self._emit_wake(cpu, "sched_waking", thread, "irq")
            self._emit_wake(cpu, "sched_wakeup", thread, "irq")

    def _finish_wake(self, cpu):
        if self.being_woken:
            thread = self._take(self.being_woken)
            self._emit_wake(cpu, "sched_wakeup", thread, "irq")
            thread.waking, thread.wakeup_ts = False, self.now
            if thread.state != "Running":
                self.queue.append(thread)

    def _switch(self, cpu, state):
        prev = self.current[cpu]
        chosen = self._take(self.queue) if self.queue else self.idle[cpu]
        self._emit(cpu, "sched_switch", prev_comm=prev.comm, prev_pid=prev.pid, prev_prio=prev.priority,
                   prev_state=STATES[state], next_comm=chosen.comm, next_pid=chosen.pid,
                   next_prio=chosen.priority)
        if prev.since is not None:
            self.slices.append(Slice(prev.since, self.now - prev.since, cpu, prev.pid, state, prev.priority))
        if chosen.pid:
            wake = chosen.wake or Wake(None, None, None)
            self.waits.append(Wait(chosen.since, self.now - chosen.since, chosen.pid, chosen.comm, cpu,
                                   chosen.priority, chosen.kind, wake.waking_ts, chosen.wakeup_ts, *wake[1:]))
        self._enter(prev, state)
        self._enter(chosen, "Running")
        self.current[cpu] = chosen
        return prev

    def _sleep(self, cpu):
        if self.current[cpu].pid:
            thread = self._switch(cpu, self.random.choice("SSDI"))
            if thread.waking:
                self._enter(thread, "R")
                thread.kind = "wakeup"
            else:
                self.sleepers.append(thread)

    def _preempt(self, cpu):
        if self.queue and not self.current[cpu].waking:
            thread = self._switch(cpu, self.random.choice(("R", "R+")) if self.current[cpu].pid else "R")
            thread.kind, thread.wake, thread.wakeup_ts = "preempt", None, None
            if thread.pid:
                self.queue.append(thread)

    def _rename(self, cpu):
        thread = self.current[cpu]
        if thread.pid:
            comm = f"name-{self.random.randrange(1000)}"
            self._emit(cpu, "task_rename", pid=thread.pid, oldcomm=thread.comm, newcomm=comm)
            thread.comm = comm

    def _fork(self, cpu):
        parent = self.current[cpu]
        if not parent.pid or not self.free_pids or self.population >= 2 * self.usual_population:
            return
        pid, flags = self.free_pids.popleft(), self.random.choice((0, CLONE_THREAD))
        self._emit(cpu, "task_newtask", pid=pid, comm=parent.comm, clone_flags=flags)
        tgid = parent.tgid if flags else pid
        child = self._thread(pid, parent.comm, tgid=tgid, start_ts=self.now, kind="new")
        self._emit(cpu, "sched_process_fork", parent_comm=parent.comm, parent_pid=parent.pid,
                   child_comm=child.comm, child_pid=pid)
        self._emit_wake(cpu, "sched_wakeup_new", child)
        child.wake, child.wakeup_ts = Wake(None, parent.pid, "task"), self.now
        self._enter(child, "R")
        self.queue.append(child)
        self.population += 1

    def _exit(self, cpu):
        thread = self.current[cpu]
        if thread.pid and not thread.waking and 2 * self.population > self.usual_population:
            self._emit(cpu, "sched_process_exit", comm=thread.comm, pid=thread.pid, prio=thread.priority)
            self._switch(cpu, "X")
            self.lives.append(Life(thread.pid, thread.tgid, thread.comm, thread.start_ts, self.now))
            self.free_pids.append(thread.pid)
            self.population -= 1


def record(trace, event, buffer=""):
    trace.add(event.ts, event.cpu, event.name, buffer=buffer, common_pid=event.pid, common_flags=event.flags,
              **event.fields)


def main():
    parser = argparse.ArgumentParser(description="Write the trace of a simulated scheduler.")
    parser.add_argument("output")
    for name, default in dict(seed=1, cpus=4, threads=100, pids=1000, churn=1, steps=100000).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    scheduler = Scheduler(args.seed, args.cpus, args.threads, args.pids, args.churn, keep_truth=False)
    trace = Trace(cpus=args.cpus, compression="zstd")
    for count, event in enumerate(scheduler.run(args.steps), 1):
        record(trace, event)
        if count % 500000 == 0:  # pages take far less memory than events
            for key in trace.streams:
                trace.streams[key] = [trace.pages(*key)]
    trace.write(args.output)


if __name__ == "__main__":
    main()
