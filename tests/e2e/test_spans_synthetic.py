"""Spans from traces written for the purpose: what no recording has, and awkward orders of events."""

import random

import pytest

from support.tools import query, run, run_json
from support.tracedat import Trace

TEXT = 0xffffffff81000000
FUNCTIONS = {name: TEXT + 0x100 * number
             for number, name in enumerate(["_stext", "outer", "inner", "tick", "_etext"])}
OUTER, INNER, TICK = FUNCTIONS["outer"], FUNCTIONS["inner"], FUNCTIONS["tick"]
HARD, SOFT = 0x08, 0x10
REQUEST = ["u32 dev", "u64 sector", "unsigned int nr_sector", "char rwbs[8]"]
EVENTS = {
    "ftrace/funcgraph_entry": ["unsigned long func", "int depth"],
    "ftrace/fgraph_retaddr_entry": ["unsigned long func", "int depth", "unsigned long retaddr"],
    "ftrace/funcgraph_exit": ["unsigned long func", "unsigned long retval", "int depth", "u64 calltime",
                              "u64 rettime"],
    "ftrace/osnoise": ["u64 noise", "u64 max_sample"],
    "irq_vectors/local_timer_entry": ["int vector"],
    "irq_vectors/local_timer_exit": ["int vector"],
    "ipi/ipi_entry": ["const char * reason"],
    "ipi/ipi_exit": ["const char * reason"],
    "nmi/nmi_handler": ["void * handler", "s64 delta_ns", "int handled"],
    "osnoise/irq_noise": ["u64 start", "u64 duration", "__data_loc char[] desc"],
    "osnoise/softirq_noise": ["u64 start", "u64 duration", "int vector"],
    "osnoise/nmi_noise": ["u64 start", "u64 duration"],
    "block/block_rq_issue": REQUEST,
    "block/block_rq_requeue": REQUEST,
    "block/block_rq_complete": REQUEST,
    "timer/hrtimer_expire_entry": ["void * hrtimer", "void * function"],
    "timer/hrtimer_expire_exit": ["void * hrtimer"],
    "lock/contention_begin": ["void * lock_addr", "unsigned int flags"],
    "lock/contention_end": ["void * lock_addr", "int ret"],
    "preemptirq/irq_disable": ["u32 caller_offs"],
    "preemptirq/irq_enable": ["u32 caller_offs"],
    "preemptirq/preempt_disable": ["s32 caller_offs"],
    "preemptirq/preempt_enable": ["s32 caller_offs"],
    "power/cpu_idle": ["u32 state"],
    "syscalls/sys_enter_read": ["int __syscall_nr"],
    "syscalls/sys_exit_read": ["int __syscall_nr", "long ret"],
}


class Script(Trace):
    """A trace whose events are on CPU 0 and by thread 7, unless they say otherwise."""

    def __init__(self, **options):
        super().__init__(cpus=2, **options)
        self.kallsyms = "".join(f"{address:x} T {name}\n" for name, address in FUNCTIONS.items())
        for name, fields in EVENTS.items():
            self.define(*name.split("/"), fields)

    def at(self, ts, event, cpu=0, by=7, **values):
        self.add(ts, cpu, event, common_pid=by, **values)

    def switch(self, ts, prev, following, cpu=0):
        self.at(ts, "sched_switch", cpu, prev, prev_pid=prev, prev_comm="task", next_pid=following,
                next_comm="task")

    def database(self, folder, *options):
        run("tdimport", self.write(folder / "script.dat"), *options)
        return folder / "script.db"

    def spans(self, folder, columns="name, ts, dur, self_dur, quality"):
        return query(self.database(folder), f"SELECT {columns} FROM span ORDER BY ts, id")


def test_each_program_has_the_names_of_its_own_word_size(tmp_path):
    """The numbers are those of the kernel's syscall_64.tbl and syscall_32.tbl."""
    wide, narrow, neither = [0, 0x7ffd92d67010, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0xffd2c5e8], [2**32 - 1, 0, 0, 0, 0, 0]
    calls = [
        (7, 3, wide, 3, "close"), (8, 3, narrow, 3, "read"), (8, 4, neither, 4, "write"), (9, 4, neither, 4, "stat"),
        (7, 3, narrow, 3, "close"),  # a 64-bit program may have small pointers too
        (7, 59, wide, 11, "execve"), (7, 45, neither, 45, "brk"),
        (8, 11, narrow, 59, "execve"), (8, 12, neither, 12, "brk"),
        (9, 59, wide, 59, "execve"), (9, 45, narrow, 45, "brk"),  # as on arm64, the exit does not tell
    ]
    trace = Script(uname="Linux box 6.1.0 x86_64")
    for n, (pid, number, arguments, returns_as, _) in enumerate(calls):
        trace.at(100 * n + 10, "sys_enter", by=pid, id=number, args=arguments)
        trace.at(100 * n + 20, "sys_exit", by=pid, id=returns_as)
    assert trace.spans(tmp_path, "name, dur") == [(call[-1], 10) for call in calls]


@pytest.mark.parametrize("machine, name", [("aarch64", "openat"), ("x86_64", "clone"), ("vax", "syscall_56")])
def test_calls_are_named_for_the_traced_machine(tmp_path, machine, name):
    trace = Script(uname=f"Linux box 6.1.0 {machine}")
    trace.at(100, "sys_enter", id=56)
    trace.at(150, "sys_exit", id=56, ret=-2)
    assert trace.spans(tmp_path, "name, dur, value") == [(name, 50, -2)]


@pytest.mark.parametrize("first, second", [("", "_read"), ("_read", "")])
def test_a_call_with_both_kinds_of_event_is_one_span(tmp_path, first, second):
    trace = Script()
    for start in (100, 200):
        for offset, event in enumerate([f"sys_enter{first}", f"sys_enter{second}", f"sys_exit{first}",
                                        f"sys_exit{second}"]):
            trace.at(start + 10 * offset, event)
    spans = trace.spans(tmp_path, "name, quality, dur")
    assert [span[:2] for span in spans] == [("read", "exact")] * 2 and spans[1][2] == 20


@pytest.mark.parametrize("machine, name", [("x86_64", "fstat"), ("vax", "newfstat")])
def test_a_calls_own_events_give_the_same_name_as_the_raw_ones(tmp_path, machine, name):
    trace = Script(uname=f"Linux box 6.1.0 {machine}")
    for ts, event, number in (50, "enter_rt_sigreturn", 15), (100, "enter_newfstat", 5), (130, "exit_newfstat", 5):
        trace.define("syscalls", f"sys_{event}", ["int __syscall_nr"])
        trace.at(ts, f"sys_{event}", __syscall_nr=number)
    assert trace.spans(tmp_path, "name, dur, quality") == [(name, 30, "exact")]


def test_the_timer_of_powerpc_is_an_interrupt(tmp_path):
    trace = Script(uname="Linux box 6.1.0 ppc64le")
    for ts, event in (100, "timer_interrupt_entry"), (170, "timer_interrupt_exit"):
        trace.define("powerpc", event, ["struct pt_regs * regs"])
        trace.at(ts, event)
    database = trace.database(tmp_path)
    assert [(row["name"], row["total"]) for row in run_json("tdlat", database, "irq")] == [("timer_interrupt", 70)]
    assert "incomplete" not in run("tdlat", database, "irq").stdout


def test_an_exit_of_another_call_gives_no_duration(tmp_path):
    trace = Script()
    trace.at(100, "sys_enter", id=0)
    trace.at(900, "sys_exit", id=1)
    trace.at(950, "sys_enter", id=59)
    trace.at(990, "sys_exit", id=11)  # the new program is a 32-bit one
    assert trace.spans(tmp_path) == [("read", 100, None, None, "cut"), ("execve", 950, 40, 40, "exact")]


def test_a_softirq_that_is_preempted_and_interrupted(tmp_path):
    trace = Script()
    trace.define("irq", "softirq_entry", ["unsigned int vec"],
                 '"%s", __print_symbolic(REC->vec, { 5, "BLOCK_IOPOLL" })')
    trace.at(100, "softirq_entry", vec=5)
    trace.at(110, "local_timer_entry", vector=236)
    trace.at(130, "local_timer_exit", vector=236)
    trace.switch(140, 7, 8)
    trace.at(150, "softirq_entry", by=8, vec=3)
    trace.at(160, "softirq_exit", by=8, vec=3)
    trace.switch(180, 8, 7)
    trace.at(200, "softirq_exit", vec=5)
    assert trace.spans(tmp_path) == [
        ("BLOCK_IOPOLL", 100, 100, 40, "exact"), ("local_timer", 110, 20, 20, "exact"),
        ("NET_RX", 150, 10, 10, "exact")]


def test_an_arm_ipi_is_one_span_with_or_without_a_handler(tmp_path):
    trace = Script(uname="Linux box 6.1.0 aarch64")
    trace.printk[0x1000] = "Rescheduling interrupts"
    trace.at(100, "ipi_entry", reason=0x1000)
    trace.at(110, "ipi_exit", reason=0x1000)
    trace.at(200, "irq_handler_entry", irq=1, name="IPI")
    trace.at(205, "ipi_entry", reason=0x1000)
    trace.at(210, "ipi_exit", reason=0x1000)
    trace.at(220, "irq_handler_exit", irq=1, ret=1)
    assert trace.spans(tmp_path, "name, ts, dur") == [
        ("Rescheduling interrupts", 100, 10), ("Rescheduling interrupts", 200, 20)]


def test_noise_fills_in_only_what_has_no_events_of_its_own(tmp_path):
    trace = Script()
    trace.at(1000, "sys_enter")
    trace.at(1100, "irq_handler_entry", irq=9, name="eth0")
    trace.at(1150, "irq_handler_exit", irq=9)
    trace.at(1155, "irq_noise", start=1095, duration=58, desc="eth0")
    trace.at(1262, "nmi_noise", start=1250, duration=10)
    trace.at(1302, "irq_noise", start=1240, duration=50, desc="local_timer")
    trace.at(1402, "softirq_noise", start=1200, duration=140, vector=1)
    trace.at(2000, "sys_exit")
    assert trace.spans(tmp_path, "kind, name, ts, dur, self_dur") == [
        ("syscall", "read", 1000, 1000, 750), ("irq", "eth0", 1100, 50, 50),
        ("softirq", "TIMER", 1200, 200, 140),
        ("irq", "local_timer", 1240, 60, 50), ("nmi", "nmi", 1250, 10, 10)]


def test_noise_on_another_clock_ends_at_its_event(tmp_path):
    trace = Script(clock="mono")
    trace.at(5000, "irq_noise", start=4000, duration=50, desc="eth0")
    trace.at(6000, "nmi_handler", handler=TICK, delta_ns=30, handled=1)
    trace.at(6010, "nmi_noise", start=5000, duration=45)
    assert trace.spans(tmp_path, "name, ts, dur") == [("eth0", 4950, 50), ("tick", 5970, 30)]


def test_functions_at_the_edges_and_an_interrupt_in_a_return(tmp_path):
    trace = Script()
    trace.at(1000, "funcgraph_exit", func=INNER, depth=3, calltime=400, rettime=999, retval=5)
    trace.at(1100, "fgraph_retaddr_entry", func=OUTER, depth=3)
    trace.at(1110, "funcgraph_entry", func=INNER, depth=4)
    trace.at(1120, "funcgraph_entry", func=TICK, depth=4)
    trace.at(1130, "funcgraph_exit", func=TICK, depth=4, calltime=1120, rettime=1130)
    trace.at(1140, "funcgraph_exit", func=INNER, depth=4, calltime=1109, rettime=1138, retval=7)
    trace.at(1150, "funcgraph_entry", func=0x1234, depth=4)
    assert trace.spans(tmp_path, "name, ts, dur, self_dur, depth, value, quality") == [
        ("inner", 401, 599, None, 3, 5, "inferred"), ("outer", 1100, None, None, 3, None, "exact"),
        ("inner", 1110, 29, 19, 4, 7, "exact"), ("tick", 1120, 10, 10, 4, 0, "exact"),
        ("0x1234", 1150, None, None, 4, None, "exact")]


def test_each_idle_cpu_has_its_own_calls_and_ticks_stay_ticks(tmp_path):
    trace = Script(clock="x86-tsc")
    for cpu in (0, 1):
        trace.at(100 + cpu, "funcgraph_entry", cpu, by=0, func=OUTER)
        trace.at(400 + 10 * cpu, "funcgraph_exit", cpu, by=0, func=OUTER, calltime=1, rettime=101)
    assert trace.spans(tmp_path, "cpu, dur, quality") == [(0, 300, "exact"), (1, 309, "exact")]


def test_the_calls_that_end_a_thread_are_not_unfinished(tmp_path):
    trace = Script()
    trace.kallsyms = trace.kallsyms.replace("inner", "do_exit")
    trace.at(100, "funcgraph_entry", func=OUTER, depth=0)
    trace.at(110, "funcgraph_entry", func=INNER, depth=1)
    trace.at(200, "funcgraph_entry", by=8, func=OUTER, depth=0)
    trace.at(800, "funcgraph_entry", by=8, func=TICK, depth=1)
    trace.at(900, "funcgraph_exit", by=8, func=TICK, depth=1, calltime=800, rettime=900)
    rows = run_json("tdlat", trace.database(tmp_path), "function", "--by", "pid")
    assert [(row["pid"], row["open"], row["open_max"]) for row in rows] == [(8, 1, 700)]


def test_block_requests(tmp_path):
    trace = Script()
    place = {"dev": 8 << 20 | 16, "sector": 64, "nr_sector": 8}
    for ts, event, rwbs in [(100, "issue", "R"), (110, "requeue", "R"), (200, "issue", "R"),
                            (210, "issue", "FWFS"),
                            (250, "complete", "R"), (290, "complete", "WFS"),
                            (300, "issue", "R"), (400, "issue", "R"), (450, "complete", "R"),
                            (500, "issue", "D")]:
        trace.at(ts, f"block_rq_{event}", rwbs=rwbs, **place)
    assert trace.spans(tmp_path, "name, ts, dur, value, quality") == [
        ("8,16 read", 200, 50, 4096, "exact"), ("8,16 write", 210, 80, 4096, "exact"),
        ("8,16 read", 300, None, None, "cut"),
        ("8,16 read", 400, 50, 4096, "inferred"), ("8,16 discard", 500, None, 4096, "exact")]


def test_a_hard_timer_within_a_soft_one(tmp_path):
    trace = Script()
    trace.at(100, "hrtimer_expire_entry", hrtimer=1, function=OUTER, common_flags=SOFT)
    trace.at(110, "hrtimer_expire_entry", hrtimer=2, function=TICK, common_flags=SOFT | HARD)
    trace.at(130, "hrtimer_expire_exit", hrtimer=2, common_flags=SOFT | HARD)
    trace.at(200, "hrtimer_expire_exit", hrtimer=1, common_flags=SOFT)
    assert trace.spans(tmp_path, "name, dur, self_dur, depth") == [("outer", 100, 80, 0), ("tick", 20, 20, 1)]


def test_a_mutex_that_spins_and_then_sleeps_is_one_wait(tmp_path):
    trace = Script()
    trace.at(100, "contention_begin", lock_addr=0xa0, flags=32 | 1)
    trace.at(120, "contention_begin", lock_addr=0xa8, flags=1)
    trace.at(125, "contention_end", lock_addr=0xa8)
    trace.at(130, "contention_begin", lock_addr=0xa0, flags=32)
    trace.switch(140, 7, 0)
    trace.switch(190, 0, 7, cpu=1)
    trace.at(200, "contention_end", cpu=1, lock_addr=0xa0, ret=-4)
    trace.at(300, "contention_begin", cpu=1, lock_addr=0xb0, flags=2)
    assert trace.spans(tmp_path, "name, dur, self_dur, value") == [
        ("mutex 0xa0", 100, 45, -4), ("spinlock 0xa8", 5, 5, 0), ("rwsem:R 0xb0", None, None, None)]


def test_critical_sections_follow_the_cpu_and_leave_out_idle_time(tmp_path):
    trace = Script()
    trace.at(100, "preempt_disable", caller_offs=0x104)
    trace.switch(120, 7, 8)
    trace.at(130, "preempt_enable", by=8)
    trace.at(200, "preempt_disable", by=8, caller_offs=0x204)
    trace.switch(210, 8, 0)
    trace.at(220, "irq_disable", by=0, caller_offs=-0x1000)
    trace.at(225, "cpu_idle", by=0, state=1)
    trace.at(9000, "cpu_idle", by=0, state=-1)
    trace.at(9007, "irq_enable", by=0)
    trace.switch(9100, 0, 7)
    trace.at(9104, "preempt_enable")
    assert trace.spans(tmp_path, "kind, name, ts, dur") == [
        ("preemptoff", "outer", 100, 30), ("preemptoff", "inner", 200, 10),
        ("irqsoff", "0xffffffff80fff000", 220, 5),
        ("irqsoff", "0xffffffff80fff000", 9000, 7), ("preemptoff", "inner", 9100, 4)]


def test_only_atrace_lines_are_markers(tmp_path):
    trace = Script()
    for step, line in enumerate(["E", "B|7|a|b \udcff\n", "Error", "B|x|no", "B|7", "", "B|7|\n", "E|7|\n",
                                 "E\n"]):
        trace.at(100 + step, "print", buf=line)
    assert trace.spans(tmp_path, "name, dur, depth") == [("a|b \\xff", 7, 0), ("", 1, 1)]


def test_a_selection_at_import_keeps_whole_spans(tmp_path):
    trace = Script()
    for cpu, start, end in [(0, 1, 2), (0, 3, 6), (1, 3, 6), (0, 8, 9)]:
        trace.at(start * 10**9, "sys_enter", cpu, by=7 + cpu)
        trace.at(end * 10**9, "sys_exit", cpu, by=7 + cpu)
    database = trace.database(tmp_path, "--from", "4", "--to", "5", "--cpu", "0", "-o",
                              tmp_path / "script.db")
    assert query(database, "SELECT ts, dur, cpu FROM span") == [(3 * 10**9, 3 * 10**9, 0)]


def test_tdlat_names_a_starving_thread_and_the_event_that_started_the_clock(tmp_path):
    trace = Script()
    for pid in (8, 9):
        trace.at(1000, "sched_wakeup", comm=f"job{pid}", pid=pid)
    trace.switch(3000, 7, 8)
    trace.at(51000, "print", by=8)
    database = trace.database(tmp_path)
    rows = run_json("tdlat", database)
    assert [(row["pid"], row["max"], row["open"], row["open_max"]) for row in rows] == [
        (8, 2000, 0, None), (9, None, 1, 50000)]
    text = run("tdlat", database).stdout
    assert "starts at sched_wakeup," in text and "Still waiting at the end: job9 (9) for 50.0 us" in text
    assert "no sched_waking events" in run("tdlat", database, "--start", "waking", status=1).stderr


def test_tdlat_reads_the_periods_of_osnoise_as_microseconds(tmp_path):
    trace = Script()
    trace.at(10**9, "osnoise", noise=50, max_sample=12)
    [row] = run_json("tdlat", trace.database(tmp_path), "osnoise")
    assert row["max"] == 12000


class Program:
    """One thread on one CPU doing nested work at random. Each moment is credited to the spans that own it."""

    NEXT = {"user": ["syscall", "irq"], "syscall": ["function", "irq", "softirq", "away"],
            "function": ["function", "function", "irq", "away"], "softirq": ["irq"], "irq": ["function"]}

    def __init__(self, trace, seed, cpu, loss):
        self.trace, self.cpu, self.pid = trace, cpu, 7 + cpu
        self.random, self.loss = random.Random(seed), loss
        self.now, self.open, self.truth, self.dropping = 1000, [], set(), 0

    def event(self, event, by=None, **values):
        if not self.dropping and self.random.random() < self.loss:
            self.dropping = self.random.randint(1, 6)
            self.trace.gap(self.cpu)
        if self.dropping:
            self.dropping -= 1
        else:
            self.trace.at(self.now, event, self.cpu, self.pid if by is None else by, **values)

    def work(self):
        step = self.random.randint(1, 50)
        self.now += step
        seen = set()
        for span in reversed(self.open):
            if span["kind"] not in seen:
                span["self"] += step
            seen.add(span["kind"])
            if "irq" in span["kind"]:
                break

    def away(self):
        self.event("sched_switch", prev_pid=self.pid, prev_state=1)
        self.now += self.random.randint(1, 500)
        self.event("sched_switch", by=0, next_pid=self.pid)

    def run(self, kind):
        kinds = [span["kind"] for span in self.open]
        if kind in ("away", "irq") and "irq" in kinds:
            return
        if kind == "away":
            return self.away()
        span, depth = {"kind": kind, "ts": self.now, "self": 0}, kinds.count(kind)
        call = {"func": self.random.choice([OUTER, INNER]), "depth": depth} if kind == "function" else {}
        start, end = {"syscall": ("sys_enter", "sys_exit"), "function": ("funcgraph_entry", "funcgraph_exit"),
                      "irq": ("irq_handler_entry", "irq_handler_exit"),
                      "softirq": ("softirq_entry", "softirq_exit")}[kind]
        self.event(start, **call)
        self.open.append(span)
        self.body(kind, self.random.randint(0, 3) if len(self.open) < 6 else 0)
        self.open.pop()
        self.event(end, **call, **({"calltime": span["ts"], "rettime": self.now} if call else {}))
        self.truth.add((kind, self.cpu, span["ts"], self.now - span["ts"], span["self"], depth))

    def body(self, kind, children):
        self.work()
        for _ in range(children):
            self.run(self.random.choice(self.NEXT[kind]))
            self.work()


@pytest.mark.parametrize("seed, loss", [(1, 0), (2, 0), (3, 0.002), (4, 0.01), (5, 0.03)])
def test_whatever_is_called_exact_is_true(tmp_path, seed, loss):
    trace, truth = Script(), set()
    for cpu in (0, 1):
        program = Program(trace, 2 * seed + cpu, cpu, loss)
        program.body("user", 200)
        trace.at(program.now, "print", cpu, program.pid)  # a gap shows only if an event follows it
        truth |= program.truth
    spans = trace.spans(tmp_path, "kind, cpu, ts, dur, self_dur, depth, quality")
    exact = {span[:-1] for span in spans if span[-1] == "exact"}
    assert exact <= truth
    assert len(truth) // 4 < len(exact) < len(truth) if loss else len(spans) == len(exact) == len(truth)


@pytest.mark.parametrize("seed", range(2))
def test_events_in_any_order_with_any_values_give_sane_rows(tmp_path, seed):
    trace, choose = Script(), random.Random(seed).choice
    names = [*EVENTS, "sys_enter", "sys_exit", "irq_handler_entry", "irq_handler_exit", "softirq_entry",
             "softirq_exit", "sched_switch"]
    for ts in range(1000, 4000):
        event, cpu = trace.event(choose(names)), choose([0, 1])
        numbers = [field.name for field in event.fields[4:] if "[" not in field.declaration]
        trace.at(ts, event, cpu, choose([0, 7, 8]),
                 **{name: choose([0, 0, 1, 7, -1, 2**31, 2**63 - 1, 2**63]) for name in numbers})
        if choose(range(200)) == 0:
            trace.gap(cpu)
    database = trace.database(tmp_path)
    kinds = query(database,
                  "SELECT kind, sum(dur < 0 OR self_dur NOT BETWEEN 0 AND dur) FROM span GROUP BY 1")
    assert len(kinds) == 10 and not any(wrong for _, wrong in kinds)
    for kind, _ in kinds:
        run("tdlat", database, kind, "--hist")


@pytest.mark.parametrize("clock, ahead", [("local", 0), ("mono", 5000)])
def test_a_call_whose_entry_was_recorded_late_ends_before_the_next(tmp_path, clock, ahead):
    trace = Script(clock=clock)
    for entry, calltime, rettime in [(1300, 1000, 1400), (1410, 1410, 1450)]:
        trace.at(entry, "funcgraph_entry", func=INNER)
        trace.at(rettime, "funcgraph_exit", func=INNER, calltime=calltime + ahead, rettime=rettime + ahead)
    assert trace.spans(tmp_path, "ts, dur") == [(1000, 400), (1410, 40)]


def graph_with_interrupt(handler, *events):
    trace = Script()
    trace.kallsyms += f"{TEXT + 0x50:x} T {handler}\n"
    trace.at(100, "sys_enter", id=0)
    trace.at(200, "funcgraph_entry", func=TEXT + 0x50)
    for ts, event in events:
        trace.at(ts, event)
    trace.at(500, "funcgraph_exit", func=TEXT + 0x50, calltime=200, rettime=500)
    trace.at(600, "sys_exit", id=0)
    return trace


@pytest.mark.parametrize("handler, events, interrupts, self_dur", [
    ("__sysvec_apic_timer_interrupt", [], [("local_timer", 300)], 200),
    ("__sysvec_call_function", [], [("call_function", 300)], 200),
    ("__sysvec_apic_timer_interrupt", [(210, "local_timer_entry"), (490, "local_timer_exit")],
     [("local_timer", 280)], 210),
    ("smp_apic_timer_interrupt", [(400, "softirq_entry"), (450, "softirq_exit")],
     [("local_timer", 200), ("HI", 50)], 250),
    ("smp_call_function", [], [], 500),
])
def test_the_function_graph_shows_interrupts_once(tmp_path, handler, events, interrupts, self_dur):
    database = graph_with_interrupt(handler, *events).database(tmp_path)
    assert query(database, "SELECT name, dur FROM span WHERE kind LIKE '%irq' ORDER BY ts") == interrupts
    assert query(database, "SELECT self_dur FROM span WHERE kind = 'syscall'") == [(self_dur,)]


@pytest.mark.parametrize("machine, vectors, outside, missing", [
    ("x86_64", False, 0, "irq_vectors"), ("x86_64", True, 0, None), ("aarch64", False, 1, None),
    ("aarch64", False, 9, "ipi")])
def test_interrupts_without_spans_are_noted(tmp_path, machine, vectors, outside, missing):
    trace = Script(uname=f"Linux box 6.1.0 {machine}")
    for ts, event in enumerate(["irq_handler_entry", "sched_waking", "irq_handler_exit", *["sched_waking"] * outside,
                                *["local_timer_entry", "local_timer_exit"] * vectors], 100):
        trace.at(ts, event, common_flags=HARD)
    assert query(trace.database(tmp_path), "SELECT value FROM meta WHERE key = 'irq_unrecorded'") == [(missing,)]
