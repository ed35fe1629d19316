"""A small synthetic trace with one of everything that a trace.dat file can hold."""

from support import tracedat
from support.tracedat import Trace

LAYOUTS = [
    {"version": 6},
    {"version": 6, "big_endian": True, "long_size": 4, "page_size": 16384},
    {"version": 7, "long_size": 4},
    {"version": 7, "compression": "zstd", "big_endian": True},
    {"version": 7, "compression": "zlib", "page_size": 65536},
]

FIELDS = [
    "s8 tiny", "u16 small", "int plain", "u64 huge", "void * pointer", "char full[4]", "char stale[8]",
    "u8 mac[6]", "short pair[2]", "u32 many[17]", "__data_loc char[] path", "__rel_loc char[] near",
    "__data_loc u8[] payload", "__data_loc s32[] deltas", "__data_loc cpumask_t cpus", ("struct key key", 4),
]
TEXT = 0xc1000000


def showcase(**layout):
    trace = Trace(cpus=3, **layout)
    long_bits = 8 * trace.long_size
    trace.names = {7: "two words", 8: "", 9: "after"}
    trace.kallsyms = f"{TEXT:x} T _stext\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x200:x} T _etext\n"
    trace.printk = {0x10: "%s=%d in %ps\n", 0x20: 'just "text"\n'}
    trace.option(tracedat.PROCMAPS, "7 2 /bin/app\n400000 401000 /bin/app\n7f0000 7f2000 /lib/libc.so\n")
    trace.option(tracedat.OFFSET, "0")
    trace.option(tracedat.TSC2NSEC, trace.number(2, 4) + trace.number(1, 4) + bytes(8))
    trace.cpu_stat(0, overrun=5)

    trace.define("demo", "kinds", FIELDS)
    trace.add(1000, 0, "kinds", common_pid=7, tiny=-1, small=65535, plain=-2, huge=2**64 - 1, pointer=TEXT,
              full=b"full", stale=b"a\0stale", mac=b"\1\2\0\4\5\6", pair=[-3, 4], many=list(range(17)),
              path=b"/tmp/\xff\0", near="close", payload=b"\0\1", deltas=[-1, 2**31 - 1],
              cpus=[0b101, 1 << 70 - 64] if long_bits == 64 else [0b101, 0, 1 << 70 - 64], key=b"abcd")
    trace.gap(0, count=5)
    trace.add(2000, 0, "bprint", fmt=0x10,
              buf=b"n\0\0\0" + trace.number(-4, 4) + trace.number(TEXT + 0x104, trace.long_size))
    trace.add(2000, 2, "bputs", common_pid=9, str=0x20)
    trace.add(3000, 2, "kernel_stack", size=10, caller=[TEXT + depth for depth in range(11)])
    trace.add(3001, 2, "user_stack", tgid=7, caller=[0x400010, 0x400020])
    trace.add_raw(4000, 2, trace.number(999, 2) + bytes(2) + trace.number(8, 4) + b"what")
    for step in range(12):
        trace.add(step << 28, 1, "sched_switch", buffer="other", prev_pid=20 + step, next_pid=21 + step)
    return trace
