"""Building small programs, and asking binutils about them."""

import re
import subprocess

from support.tracedat import PROCMAPS

# It prints its own maps, and where two of its functions were loaded.
PROGRAM = """\
#include <stdio.h>
int in_library(int n);
void *in_library_address(void);
static volatile int sink;
static inline __attribute__((always_inline)) void deepest(int n)
{
    sink += n * 3;
}
static inline __attribute__((always_inline)) void middle(int n)
{
    deepest(n);
    sink ^= 5;
}
static __attribute__((noinline)) int private_work(int n)
{
    for (int i = 0; i < n; i++)
        middle(i);
    return sink;
}
int main(int argc, char **argv)
{
    printf("%p %p\\n", (void *)main, in_library_address());
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
    return private_work(argc) + in_library(argc) < 0;
}
"""

LIBRARY = """\
static __attribute__((noinline)) int hidden(volatile int n)
{
    return n * 7;
}
int in_library(int n)
{
    return hidden(n) + 1;
}
void *in_library_address(void)
{
    return (void *)hidden;
}
"""


def output_of(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True,
                          **options).stdout


def functions_of(path):
    """By name, the address and size of each function that has a size."""
    rows = (line.split(maxsplit=3) for line in output_of("nm", "-S", "--defined-only", path).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4 and row[2] in "tTW"}


def addr2line(path, addresses):
    """For each address, its (function, file, line) frames, innermost first."""
    text = output_of("addr2line", "-afiC", "-e", path, input="".join(f"{addr:#x}\n" for addr in addresses))
    frames = [re.findall(r"(.*)\n(.*):(\d+|\?).*\n", part) for part in re.split(r"(?m)^0x\w+\n", text)[1:]]
    return [[(name, file, int(line.replace("?", "0"))) for name, file, line in each] for each in frames]


def frames_of(row):
    """A row of tdsym's JSON, as addr2line() gives it."""
    return [(frame["function"], frame["file"], frame["line"] or 0)
            for frame in [row, *(row["inlined_by"] or [])]]


def record_maps(trace, pid, maps):
    """Put the text of /proc/PID/maps into a trace as trace-cmd does: with no offsets, and no unnamed ones."""
    rows = [line.split() for line in maps.splitlines()]
    lines = [f"{row[0].replace('-', ' ')} {row[5]}\n" for row in rows if len(row) > 5]
    trace.option(PROCMAPS, f"{pid:x} {len(lines):x} {rows[0][5]}\n{''.join(lines)}")


class Process:
    """PROGRAM and LIBRARY, built in a folder and run once."""

    def __init__(self, folder, compiler="gcc", flags=(), program_flags=("-fPIE", "-pie")):
        self.program, self.library = folder / "program", folder / "libpart.so"
        (folder / "program.c").write_text(PROGRAM)
        (folder / "part.c").write_text(LIBRARY)
        common = [compiler, "-O1", "-g", "-Wl,--build-id", *flags]
        output_of(*common, "-fPIC", "-shared", "part.c", "-o", self.library, cwd=folder)
        output_of(*common, *program_flags, "program.c", self.library, "-o", self.program, cwd=folder)
        addresses, self.maps = output_of(self.program).split("\n", 1)
        main, hidden = (int(word, 16) for word in addresses.split())
        self.functions = {path: functions_of(path) for path in (self.program, self.library)}
        self.bias = {self.program: main - self.functions[self.program]["main"][0],
                     self.library: hidden - self.functions[self.library]["hidden"][0]}

    def addresses(self, path, *names):
        """Every ELF address within these functions."""
        extents = (self.functions[path][name] for name in names)
        return [addr for start, size in extents for addr in range(start, start + size)]

    def address(self, path, name):
        """Where a function was in the running process."""
        return self.bias[path] + self.functions[path][name][0]
