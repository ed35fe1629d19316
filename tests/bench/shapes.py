"""Traces that grow along one dimension. Each shape is a function of its size, with the size to start from."""

import random

from support.tracedat import Trace

FIRST = 1000  # the pid of the first of many threads
SHAPES = {}


class Text:
    """ftrace's text, told as what happened. Steps are in microseconds."""

    def __init__(self):
        self.lines, self.now, self.running, self.priority, self.instance = [], 100_000_000, {}, {}, ""

    def event(self, cpu, body, step=2, flags="d..2."):
        self.now += step
        pid = self.running.get(cpu, 0)
        self.lines.append(f"{self.instance}{f'w{pid}' if pid else '<idle>':>16}-{pid:<7} [{cpu:03d}] {flags} "
                          f"{self.now // 10**6}.{self.now % 10**6:06d}: {body}\n")

    def side(self, word, pid, cpu, name):
        return (f"{word}_comm={name or (f'w{pid}' if pid else f'swapper/{cpu}')} {word}_pid={pid} "
                f"{word}_prio={self.priority.get(pid, 120)}")

    def switch(self, cpu, pid, state="S", step=2, name=None):
        left = self.running.get(cpu, 0)
        self.event(cpu, f"sched_switch: {self.side('prev', left, cpu, left and name)} "
                        f"prev_state={state if left else 'R'} ==> {self.side('next', pid, cpu, pid and name)}", step)
        self.running[cpu] = pid

    def wake(self, cpu, pid, target, step=2, name=None):
        self.event(cpu, f"sched_waking: comm={name or f'w{pid}'} pid={pid} prio={self.priority.get(pid, 120)} "
                        f"target_cpu={target:03d}", step)

    def run(self, cpu, pid, state="S", step=2):
        self.wake(cpu, pid, cpu)
        self.switch(cpu, pid, state, step)

    def interrupt(self, cpu, number=30, length=3):
        self.event(cpu, f"irq_handler_entry: irq={number} name=dev{number}", 1, "d.h1.")
        self.event(cpu, f"irq_handler_exit: irq={number} ret=handled", length, "d.h1.")

    def call(self, cpu, ends=True):
        self.event(cpu, "sys_enter: NR 0 (0, 0, 0, 0, 0, 0)", 1, ".....")
        if ends:
            self.event(cpu, "sys_exit: NR 0 = 0", 2, ".....")

    def lose(self, cpu):
        self.lines.append(f"CPU:{cpu} [LOST 10 EVENTS]\n")

    def sleep_with_stacks(self, count, depth):
        frames = random.Random(1)
        for i in range(count):
            self.run(i % 4, FIRST + i % 64, "D", 20)
            self.event(i % 4, "<stack trace>", 0)
            self.lines += [" => __schedule\n", " => schedule\n"]
            self.lines += [f" => fn{frames.randrange(3000)}\n" for _ in range(depth)]


def shape(size):
    def register(tell):
        def write(path, count):
            text = Text()
            tell(text, count)
            path.write_text("".join(text.lines))

        SHAPES[tell.__name__] = size, write

    return register


@shape(3000)
def threads(text, count):
    for turn in range(3):
        for i in range(count):
            text.wake((i + 1) % 4, FIRST + i, i % 4)
            text.switch(i % 4, FIRST + i)
            if turn == 1:
                text.call(i % 4)


@shape(50)
def cpus(text, count):
    for turn in range(100):
        for cpu in range(count):
            text.wake((cpu + 1) % count, FIRST + cpu * 4 + turn % 4, cpu, 1)
            text.switch(cpu, FIRST + cpu * 4 + turn % 4, step=1)
            text.interrupt(cpu, length=1)


@shape(2000)
def chain_of_wakers(text, count):
    for _ in range(3):
        for i in range(count):
            text.run(0, FIRST + i, step=20)


@shape(1000)
def herd(text, count):
    text.switch(0, 500)
    for i in range(count):
        text.wake(0, FIRST + i, i % 4)
    for turn in range(3):
        for i in range(count):
            text.switch(i % 4, FIRST + i, "R+" if turn < 2 else "S", 250)
            text.interrupt(i % 4)


@shape(500)
def realtime_herd(text, count):
    text.priority = {500: 1, **{FIRST + i: 10 + i % 80 for i in range(count)}}
    text.switch(0, 500)
    for i in range(count):
        text.wake(0, FIRST + i, 0)
    for i in range(count):
        text.interrupt(0, length=50)
    for i in range(count):
        text.switch(0, FIRST + i, step=250)


@shape(1000)
def gaps(text, count):
    for i in range(count):
        for k in range(4):
            text.run(i % 4, FIRST + i % 4 * 8 + (i // 4 * 4 + k) % 8, step=250)
            text.call(i % 4)
        text.lose(i % 4)


@shape(1000)
def gaps_and_threads(text, count):
    for i in range(count):
        text.run(i % 4, FIRST + i)
        text.call(i % 4, ends=False)
    for i in range(count):
        text.lose(i % 4)
        text.run(i % 4, 10 + i % 4)
        text.switch(i % 4, 0)


@shape(1000)
def stacks(text, count):
    text.sleep_with_stacks(count, 30)


@shape(100)
def deep_stacks(text, depth):
    text.sleep_with_stacks(500, depth)


@shape(1000)
def inversions(text, count):
    text.priority = {1: 10, 2: 50}
    text.switch(0, 1)
    text.switch(1, 3)
    for _ in range(count):
        text.switch(0, 0, step=100)
        text.run(1, 2, "R+")
        text.interrupt(1)
        text.switch(1, 3, step=3000)
        text.wake(1, 1, 0, 50)
        text.switch(0, 1)


def sleep_through(text, sleepers, switches):
    for i in range(sleepers):
        text.priority[FIRST + i] = 10
        text.switch(0, FIRST + i)
    text.switch(0, 1)
    for _ in range(switches):
        text.switch(0, 2, "R+", 100)
        text.interrupt(0)
        text.switch(0, 1, "R+", 100)
    for i in range(sleepers):
        text.wake(0, FIRST + i, 1)
        text.switch(1, FIRST + i)


@shape(3000)
def long_sleeps(text, count):
    sleep_through(text, 200, count)


@shape(400)
def waiters(text, count):
    sleep_through(text, count, 10 * count)


@shape(20)
def instances(text, count):
    for turn in range(200):
        for buffer in range(count):
            text.instance = f"i{buffer}: "
            text.run(turn % 4, FIRST + turn % 16)
            text.interrupt(turn % 4)


@shape(3000)
def markers(text, count):
    text.switch(0, FIRST)
    for i in range(count):
        text.event(0, f"tracing_mark_write: B|{FIRST}|frame {i}", 5, ".....")
        if i % 10:
            text.event(0, f"tracing_mark_write: E|{FIRST}", 5, ".....")
        if i % 5 == 0:
            text.run(0, FIRST + 1, "R+")
            text.switch(0, FIRST)


@shape(2000)
def one_long_interrupt(text, count):
    text.event(3, "irq_handler_entry: irq=9 name=stuck", 1, "d.h1.")
    for i in range(count):
        text.priority[FIRST + i % 8] = 10
        text.wake(0, FIRST + i % 8, 0)
        text.interrupt(0, 30 + i % 500, 1500)
        text.switch(0, FIRST + i % 8, step=10)
    text.event(3, "irq_handler_exit: irq=9 ret=handled", 1, "d.h1.")


@shape(400)
def kinds_of_event(text, count):
    for turn in range(20):
        for i in range(count):
            text.event(i % 4, f"ev{i}: a={turn} b={i}")
        text.run(0, FIRST + turn)


@shape(2000)
def renames(text, count):
    text.switch(0, FIRST)
    for i in range(count):
        text.event(0, f"task_rename: pid={FIRST} oldcomm=n{i} newcomm=n{i + 1} oom_score_adj=0")
        text.switch(0, 0, name=f"n{i + 1}")
        text.wake(0, FIRST, 0, name=f"n{i + 1}")
        text.switch(0, FIRST, name=f"n{i + 1}")


@shape(5000)
def requests_in_flight(text, count):
    text.switch(0, FIRST)
    for i in range(count):
        text.event(0, f"block_rq_issue: 254,0 W 4096 () {i * 8} + 8 [w{FIRST}]")
    for i in range(count):
        text.event(1, f"block_rq_complete: 254,0 W () {i * 8} + 8 [0]")


def write_binary_kinds(path, count):
    trace = Trace(cpus=1)
    for i in range(count):
        trace.define("many", f"ev{i}", ["int a"])
        trace.add(1_000_000 + i * 1000, 0, f"ev{i}", a=i)
    trace.write(path)


def write_perf_runs(path, count):
    path.write_text("".join(f"# started on Mon Jan  5 10:00:00 2026\n\n{1000 + i},,page-faults,1000000,100.00,,\n"
                            for i in range(count)))


SHAPES["kinds_in_trace_dat"] = 1000, write_binary_kinds
SHAPES["appended_perf_runs"] = 1000, write_perf_runs
