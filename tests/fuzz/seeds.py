"""seeds.py NAME FOLDER: write a fuzz target's findings, and the seeds that the function NAME gives."""

import bz2
import gzip
import lzma
import re
import subprocess
import sys
from pathlib import Path

from support.perfdata import fuzz_seeds as perfdata  # noqa: F401
from support.showcase import LAYOUTS, showcase
from support.texts import SPECIMENS, text_of
from support.tracedat import zstd_compress

HERE = Path(__file__).resolve().parent
SAMPLES = HERE.parents[1] / "samples"


def tracedat():
    for layout in LAYOUTS:
        yield showcase(**{**layout, "page_size": 256}).to_bytes()


def event_format():
    dump = ["trace-cmd", "dump", "--ftrace-events", "--events", "-i", SAMPLES / "traces" / "probes.dat"]
    text = subprocess.run(dump, capture_output=True, check=True).stdout
    yield from re.findall(rb"^name: .*?^print fmt: .*?$", text, re.M | re.S)[::16]
    yield from (event.format.encode() for event in showcase().events.values())


def event_filter():
    yield b"sched_switch: prev_pid == 0 && (next_prio < -1 || !(prev_state & 0x3))"
    yield b"sched/.*, ftrace: COMM =~ '^app' || next_comm != \"x\" || common_pid % CPU + 1 >= 2 << 1"


def packed_input():
    plain = showcase(page_size=256).to_bytes()
    zipped = gzip.compress(plain, mtime=0)
    yield from (zipped * 2, zstd_compress(plain), zstd_compress(zipped))
    yield from (bz2.compress(plain), lzma.compress(plain, preset=0))
    yield from (b"PERFILE2", b"\n\x04\x08\x01\x10\x02" * 3)


def kallsyms():
    yield showcase().kallsyms.encode() + b"c2000000 t probe\t[module]\nc2000040 00000010 T sized\n"
    yield b"1000 80 JS:*fib a.js:1\n0x1040 0x80 other\n2000 10 _ZN9a$LT$b..c5$u20$17h0123456789abcdefE.llvm.1\n"


def maps():
    yield b"00400000-00401000 r-xp 00001000 08:01 42   /bin/two words\n7ff000-800000 rw-p 00000000 00:00 0\n"


COUNTER_CASES = SAMPLES.parent / "tests" / "data" / "counters"


def counter_files(pattern):
    for path in sorted((SAMPLES / "counters").glob(pattern)):
        lines = path.read_bytes().splitlines(keepends=True)
        yield b"".join(lines if len(lines) < 20 else lines[:7] + lines[-4:])


def perf_csv():
    yield from counter_files("perf-stat-*.csv")
    yield b'"a,b-1",5,41,msec,cpu/event=1,umask=2/u,group,0,85%,9,50,00,,\n,,,,,1,x\n'


def perf_text():
    yield from counter_files("perf-stat-*.txt")
    yield b"S0 4  1.234.567  e [pmu] group # x [50,00%]\n 1 234,56 task-clock (msec)\n"


def perf_json():
    yield from counter_files("perf-stat-*.json")


def bpftool():
    yield from counter_files("bpftool-*.json")
    yield b'[{"name": "m", "elements": [{"formatted": {"key": {"a": [18446744073709551615]}, "value": "0x1"}}]}]'


def bpftrace():
    yield from counter_files("bpftrace.json")
    yield (COUNTER_CASES / "bpftrace-tseries.txt").read_bytes()


def bpftrace_text():
    yield (COUNTER_CASES / "bpftrace-text.txt").read_bytes()
    yield b"@s[\n f+1\n, a]: count 2, average 3, total 6\nLost 2 events\n@t:\n 1 2\nhh:mm:ss |_|\n0:1 |*| 4\n v_v\n"


def simpleperf():
    yield (COUNTER_CASES / "simpleperf.txt").read_bytes()
    yield b"Performance counter statistics,\na,b,40,41,3,1.5(ms),cpu-clock,(9%)\nTotal test time,1.5,seconds,\n"


def counter_file():
    yield from counter_files("*-plain.*")
    yield from (seed.decode().encode("utf-16") for seed in counter_files("*-repeat.csv"))
    yield from counter_files("*-dump.json")


def budgets():
    yield b'frame comm="a b" priority=rt,5-9 p99.9<=1 ms count>3 # c\ndefine frame=a:b,c[x =~ "y#"]..d:e,f[g > 1]\n'
    yield b"define q = SELECT ts, dur \\\r\n FROM span # it's\r\nq from=+1s max<1us\n"


def counter_yaml():
    yield (SAMPLES / "counters" / "telemetry.yaml").read_bytes()
    yield from (path.read_bytes() for path in sorted((SAMPLES.parent / "schemas" / "bundles").iterdir()))


def text_trace():
    for path in sorted(SAMPLES.glob("traces/text-*.zst")):
        lines = text_of(path.name).splitlines(True)
        yield from (b"".join(lines[start:start + 40]) for start in (0, len(lines) // 2))
    yield from (text.encode() for text in SPECIMENS.values())
    yield from (path.read_bytes() for path in sorted((HERE.parent / "data" / "text").glob("*.txt")))


def write(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    findings = [path.read_bytes() for path in sorted(HERE.glob(f"findings/{name}/*"))]
    for index, seed in enumerate([*globals()[name](), *findings]):
        (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
