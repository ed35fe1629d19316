"""Traces in which the test decides what happens and when, so that it knows every right answer."""

from collections import namedtuple

from support.scheduler import CONTEXT_FLAGS, STATES
from support.tracedat import Trace

US, MS = 10**3, 10**6
START = 10**9  # a stage's time 0
TIMER, BLOCK = 1, 4  # soft interrupts

Actor = namedtuple("Actor", "pid comm priority", defaults=[120])
IDLE = Actor(0, "swapper")

MORE_EVENTS = {
    "timer/hrtimer_start": ["void * hrtimer", "void * function", "s64 expires", "s64 softexpires"],
    "timer/hrtimer_expire_entry": ["void * hrtimer", "s64 now", "void * function"],
    "timer/hrtimer_expire_exit": ["void * hrtimer"],
    "block/block_rq_complete": ["u32 dev", "u64 sector", "unsigned int nr_sector"],
    "ftrace/timerlat": ["unsigned int seqnum", "int context", "u64 timer_latency"],
    "osnoise/thread_noise": ["char comm[16]", "u64 start", "u64 duration", "pid_t pid"],
}


class Stage:
    """Call its methods in time order for each CPU. @running is who has each CPU at first."""

    def __init__(self, *running, clock="mono", without=()):
        self.trace = Trace(cpus=len(running), clock=clock)
        self.running, self.without = list(running), without
        for key, fields in MORE_EVENTS.items():
            self.trace.define(*key.split("/"), fields)
        self.event(0, 0, "print", buf="start\n")

    def event(self, at, cpu, name, context="task", /, **fields):
        actor = self.running[cpu]
        self.trace.names[actor.pid] = actor.comm
        if name not in self.without:
            self.trace.add(START + at, cpu, name, common_pid=actor.pid, common_flags=CONTEXT_FLAGS[context], **fields)

    def switch(self, at, cpu, state, actor):
        prev = self.running[cpu]
        self.event(at, cpu, "sched_switch", prev_comm=prev.comm, prev_pid=prev.pid, prev_prio=prev.priority,
                   prev_state=STATES[state], next_comm=actor.comm, next_pid=actor.pid, next_prio=actor.priority)
        self.running[cpu] = actor

    def wake(self, at, cpu, actor, context="task", target=None, path=0):
        """From @cpu, onto the run queue of @target, which it reaches after @path."""
        fields = dict(comm=actor.comm, pid=actor.pid, prio=actor.priority, target_cpu=cpu if target is None else target)
        self.event(at, cpu, "sched_waking", context, **fields)
        self.event(at + path, cpu, "sched_wakeup", context, **fields)

    def migrate(self, at, actor, origin, destination):
        self.event(at, destination, "sched_migrate_task", comm=actor.comm, pid=actor.pid, orig_cpu=origin,
                   dest_cpu=destination)

    def irq_entry(self, at, cpu, name):
        self.event(at, cpu, "irq_handler_entry", "irq", irq=9, name=name)

    def irq_exit(self, at, cpu):
        self.event(at, cpu, "irq_handler_exit", "irq", irq=9, ret=1)

    def irq(self, at, cpu, name, dur):
        self.irq_entry(at, cpu, name)
        self.irq_exit(at + dur, cpu)

    def softirq(self, at, cpu, edge, vector):
        self.event(at, cpu, f"softirq_{edge}", "softirq", vec=vector)

    def set_timer(self, at, cpu, due):
        self.event(at, cpu, "hrtimer_start", hrtimer=self.running[cpu].pid, expires=START + due,
                   softexpires=START + due)

    def fire_timer(self, at, cpu, actor):
        self.event(at, cpu, "hrtimer_expire_entry", "irq", hrtimer=actor.pid, now=START + at)
        self.wake(at, cpu, actor, "irq")
        self.event(at, cpu, "hrtimer_expire_exit", "irq", hrtimer=actor.pid)

    def write(self, folder, name="stage.dat"):
        return self.trace.write(folder / name)


def seconds(ts):
    """As --at, --from and --to take a time."""
    return f"{ts // 10**9}.{ts % 10**9:09}"
