"""Kernel addresses, against libtraceevent, and against a small kernel that is built here."""

import ctypes
import gzip
import os
import re
import shutil

import pytest

from support.programs import addr2line, frames_of, functions_of, output_of
from support.tools import query, recording, run, run_json, value
from support.tracedat import Trace

MASK = (1 << 64) - 1
NO_PLUGINS = 1
SHIFT = 0x1e00000
STRINGS = ["Start context switch", "End context switch", "Start scheduler-tick", "rcu_preempt"]
KERNEL = """\
volatile int sink;
static inline __attribute__((always_inline)) void helper(int n)
{
    sink += n;
}
void _start(void) { sink = 1; }
void __schedule(void) { sink = 2; sink = 3; }
void schedule(void) { helper(4); }
void wait_for_tea(void) { sink = 5; sink = 6; }
""" + "".join(f'const char text{i}[] = "{text}";\n' for i, text in enumerate(STRINGS))


def libtraceevent_names(path, addresses):
    """For each address, the name and the start of the nearest symbol below it."""
    tracecmd, tep = ctypes.CDLL("libtracecmd.so.1"), ctypes.CDLL("libtraceevent.so.1")
    tracecmd.tracecmd_open_head.restype = tracecmd.tracecmd_get_tep.restype = ctypes.c_void_p
    tep.tep_find_function.restype, tep.tep_find_function_address.restype = ctypes.c_char_p, ctypes.c_uint64
    handle = ctypes.c_void_p(tracecmd.tracecmd_open_head(bytes(path), NO_PLUGINS))
    table = ctypes.c_void_p(tracecmd.tracecmd_get_tep(handle))
    return [(tep.tep_find_function(table, addr).decode(), tep.tep_find_function_address(table, addr))
            for addr in map(ctypes.c_uint64, addresses)]


def addresses_in_events(database):
    columns = query(database,
                    "SELECT table_name, column_name FROM event_field f JOIN event_type ON id = type_id"
                    " WHERE f.name IN ('ip', 'parent_ip', 'func', 'function') AND encoding = 'uint'")
    parts = [f'SELECT "{column}" FROM "{table}"'
             for table, column in columns] + ["SELECT addr FROM stack_frame"]
    return sorted({addr & MASK for addr, in query(database, " UNION ".join(parts)) if addr})


@pytest.mark.parametrize("name", [
    "function.dat", "funcgraph.dat", "k7.3-funcgraph.dat", "arch-i686-funcgraph.dat", "arch-i686-stacks.dat",
    "arch-s390x.dat", "arch-s390x-funcgraph.dat", "arch-s390x-stacks.dat", "arch-ppc64le.dat",
    "arch-ppc64le-funcgraph.dat"])
def test_names_agree_with_libtraceevent(imported, name):
    database = imported(name)
    addresses = addresses_in_events(database)
    rows = run_json("tdsym", database, input="".join(f"{addr:x}\n" for addr in addresses))
    assert len(rows) == len(addresses) > 5
    for addr, row, (theirs, start) in zip(addresses, rows, libtraceevent_names(recording(name), addresses)):
        assert row["function"] and not re.search("text_(start|end)$|^_[se]?text$", row["function"]), theirs
        assert int(row["offset"], 16) == addr - start
        if row["function"] != theirs:
            assert (theirs,) in query(database, "SELECT name FROM kernel_symbol WHERE addr = ?",
                                      ctypes.c_int64(start).value)


def test_the_table_and_the_tool_agree_at_every_edge(imported):
    database = imported("arch-i686-funcgraph.dat")
    functions = query(database, "SELECT addr, end_addr, name, module FROM kernel_symbol WHERE end_addr")
    assert all(a[1] <= b[0] for a, b in zip(functions, functions[1:]))
    expected = {end: ["", ""] for _, end, _, _ in functions}
    expected |= {addr: [name, module or ""] for start, end, name, module in functions
                 for addr in (start, end - 1)}
    output = run("tdsym", database, "--format", "tsv", input="\n".join(map(hex, expected))).stdout
    assert [line.split("\t")[1:4:2] for line in output.splitlines()[1:]] == list(expected.values())


def test_any_spelling_and_names(imported):
    database = imported("arch-i686-funcgraph.dat")
    start = value(database, "SELECT addr FROM kernel_symbol WHERE name = 'schedule'")
    addr = start + 0x1a
    words = [f"{addr:x}", f"0X{addr:X}", f"[<{addr:016x}>]", f"{addr:#_x}", f"{addr:X}h", f'"{addr:#x}UL"',
             f"ffffffff`{addr:x}", str(addr - (1 << 32)), "schedule+0x1a", "schedule+1a/0xc0"]
    text = "\ufeff# from a log\r\n" + ", ".join(words[:3]) + "\r\n\r\n" + "\t".join(words[3:])
    for rows in run_json("tdsym", database, *words), run_json("tdsym", database, input=text):
        assert [(r["addr"], r["function"], r["offset"])
                for r in rows] == [(hex(addr), "schedule", "0x1a")] * 10


class Kernel:
    def __init__(self, folder, bits, source=KERNEL):
        self.bits, self.path = bits, folder / "vmlinux"
        (folder / "kernel.c").write_text(source)
        layout = ["-m32", "-Wl,-Ttext=0xc1000000"] if bits == 32 else ["-mcmodel=kernel",
                                                                       "-Wl,-Ttext=0xffffffff81000000"]
        output_of("gcc", "-g", "-O1", "-fno-PIE", "-static", "-nostdlib", *layout, "kernel.c", "-o",
                  self.path,
                  cwd=folder)
        self.system_map = output_of("nm", "-n", self.path)
        self.symbols = {name: (int(addr, 16), kind) for addr, kind, name in
                        map(str.split, self.system_map.splitlines())}

    def running(self, name, offset=0):
        return self.symbols[name][0] + SHIFT + offset

    def kallsyms(self, hidden=False):
        return "".join(f"{0 if hidden else addr + SHIFT:0{self.bits // 4}x} {kind} {name}\n"
                       for name, (addr, kind) in self.symbols.items())

    def trace(self, folder, kallsyms, strings=False):
        """A thread sleeps in wait_for_tea()."""
        machine = "i686" if self.bits == 32 else "x86_64"
        trace = Trace(long_size=self.bits // 8, uname=f"Linux test 6.1.0 {machine}")
        trace.kallsyms = kallsyms
        trace.printk = {self.running(f"text{i}"): text for i, text in enumerate(STRINGS) if strings}
        trace.add(1000, 0, "sched_switch", common_pid=7, prev_pid=7, prev_comm="a", prev_state=1, next_pid=8)
        frames = [self.running(name, 4) for name in ("__schedule", "schedule", "wait_for_tea")]
        trace.add(1100, 0, "kernel_stack", common_pid=7, size=3, caller=frames)
        return trace.write(folder / "t.dat")


@pytest.fixture(scope="module", params=[64, 32])
def kernel(request, tmp_path_factory):
    if os.uname().machine != "x86_64":
        pytest.skip("the test kernel is built for x86")
    return Kernel(tmp_path_factory.mktemp("kernel"), request.param)


def blocked_function(database):
    return value(database, "SELECT blocked_function FROM thread_state WHERE kernel_stack_id")


@pytest.mark.parametrize("evidence", ["kallsyms", "strings", "option"])
def test_vmlinux_gives_lines_at_the_shift(kernel, tmp_path, evidence):
    trace = kernel.trace(tmp_path, kernel.kallsyms(hidden=evidence != "kallsyms"), evidence == "strings")
    options = ["--vmlinux", kernel.path, *["--kaslr", hex(SHIFT)] * (evidence == "option")]
    addresses = [start + i for start, size in functions_of(kernel.path).values() for i in range(size)]
    words = [hex(addr + SHIFT) for addr in addresses]
    rows = run_json("tdsym", trace, *options, *words)
    assert [frames_of(row) for row in rows] == addr2line(kernel.path, addresses)
    assert [row["elf_addr"] for row in rows] == list(map(hex, addresses))
    run("tdsym", trace, *options, "--store", *words)
    assert run_json("tdsym", trace, *words) == rows
    assert blocked_function(tmp_path / "t.db") == "wait_for_tea"
    assert "warning" not in run("tdimport", trace, *options, "-o", tmp_path / "direct.db").stderr
    assert blocked_function(tmp_path / "direct.db") == "wait_for_tea"


@pytest.mark.parametrize("hidden, cause", [(True, "all zeros"), (False, "no kallsyms")])
def test_a_trace_without_symbols_says_so_and_takes_a_file(kernel, tmp_path, hidden, cause):
    done = run("tdimport", kernel.trace(tmp_path, kernel.kallsyms(hidden=True) if hidden else ""))
    database, word = tmp_path / "t.db", hex(kernel.running("schedule", 2))
    assert ("all zeros" in done.stderr) == hidden
    assert value(database, "SELECT count(*) FROM kernel_symbol") == 0 and blocked_function(database) is None
    for options, warning in ([], cause), (["--vmlinux", kernel.path], "--kaslr"):
        done = run("tdsym", database, *options, word, "0", "--format", "json")
        assert done.stdout.count('"function": null') == 2 and done.stderr.count("\n") == 1
        assert warning in done.stderr
    (tmp_path / "kallsyms").write_text("\ufeffSaved on Monday\r\n" + kernel.kallsyms().replace("\n", "\r\n"))
    (tmp_path / "System.map").write_text(kernel.system_map)
    (tmp_path / "k.gz").write_bytes(gzip.compress(kernel.kallsyms().encode()))
    (tmp_path / "cut.gz").write_bytes((tmp_path / "k.gz").read_bytes()[:-20])
    assert "damaged" in run("tdsym", database, "--kallsyms", tmp_path / "cut.gz", word, status=1).stderr
    for options in [tmp_path / "kallsyms"], [tmp_path / "k.gz"], [tmp_path / "System.map", "--kaslr", f"{SHIFT:x}"]:
        [row] = run_json("tdsym", database, "--kallsyms", *options, word)
        assert (row["function"], row["offset"]) == ("schedule", "0x2")
    (tmp_path / "zeros").write_text(kernel.kallsyms(hidden=True))
    assert "as root" in run("tdsym", database, "--kallsyms", tmp_path / "zeros", word, status=1).stderr


@pytest.mark.parametrize("fault", ["rebuilt", "truncated"])
def test_another_vmlinux_gives_no_lines(kernel, tmp_path, fault):
    if fault == "rebuilt":
        Kernel(tmp_path, kernel.bits, KERNEL.replace("sink = 2;", "sink = 2; sink = 9;"))
    else:
        os.truncate(shutil.copy(kernel.path, tmp_path), 6000)
    done = run("tdsym", kernel.trace(tmp_path, kernel.kallsyms()), "--vmlinux", tmp_path / "vmlinux",
               "schedule",
               "--format", "json")
    assert '"function": "schedule"' in done.stdout and '"line": null' in done.stdout
    assert done.stderr.count("\n") == 1 and "it is not used" in done.stderr


def test_top_adds_stext_to_the_offsets_of_irq_disable(tmp_path):
    trace = Trace()
    trace.kallsyms = "ffffffff81000000 T _stext\nffffffff81000100 T lock_it\nffffffff81000200 T _etext\n" \
                     "ffffffff80000000 t driver_poll\t[driver]\n"
    trace.define("preemptirq", "irq_disable", ["s32 caller_offs", "s32 parent_offs"])
    for ts, offset in enumerate([0x110, 0x120, 0x200, -0x1000000 + 8, 0x300], 1):
        trace.add(ts, 0, "irq_disable", common_pid=7, caller_offs=offset)
    rows = run_json("tdsym", trace.write(tmp_path / "t.dat"), "--top", "irq_disable.caller_offs")
    assert [(r["count"], r["function"], r["module"]) for r in rows] == [
        (3, "lock_it", None), (1, "driver_poll", "driver"), (1, None, None)]


def test_top_agrees_with_a_plain_join(imported):
    database = imported("all-events.dat")
    rows = run_json("tdsym", database, "--top", "kmem:kmalloc.call_site", "--cpu", "0-2")
    expected = query(database, "SELECT name, count(*) FROM kmalloc JOIN kernel_symbol ON call_site < end_addr"
                               " AND addr = (SELECT max(addr) FROM kernel_symbol WHERE addr < call_site)"
                               " WHERE common_cpu < 3 GROUP BY name ORDER BY 2 DESC, 1")
    assert [(row["function"], row["count"]) for row in rows] == expected and len(expected) > 5
