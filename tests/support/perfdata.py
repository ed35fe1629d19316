"""Writes perf.data files with any content, for what no recording has.

    data = PerfData(cpus=2)
    clock = data.counter("cpu-clock", IP | TID | TIME | CPU | PERIOD | CALLCHAIN)
    data.comm(0, 7, "burn")
    data.sample(clock, 1000, cpu=0, pid=7, ip=0x401000, chain=[USER, 0x401000, 0x402000])
    data.trace(2000, 1, "sched_waking", common_pid=7, comm="sh", pid=9, prio=120, target_cpu=1)
    data.write(path)

Records go into the file in the order of the calls. Tracepoints are those of tracedat.py.
"""

import ctypes
import struct
from collections import namedtuple
from pathlib import Path

from support.tracedat import Trace, encoded, padded

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGS, STACK = (
    1 << bit for bit in range(14))
WEIGHT, DATA_SRC, IDENTIFIER = 1 << 14, 1 << 15, 1 << 16
USUAL = IP | TID | TIME | CPU | PERIOD
MMAP, LOST, COMM, EXIT, THROTTLE, UNTHROTTLE, FORK, _, SAMPLE, MMAP2 = range(1, 11)
SWITCH, SWITCH_CPU_WIDE, DEFERRED_CHAIN = 14, 15, 22
ATTR, TRACING_DATA, FINISHED_ROUND, FEATURE, COMPRESSED, COMPRESSED2 = 64, 66, 68, 80, 81, 83
KERNEL, USER, DEFERRED, GUEST_KERNEL = ((1 << 64) - n for n in (128, 512, 640, 2176))
IN_KERNEL, IN_USER, IN_GUEST = 1, 2, 4
SOFTWARE, TRACEPOINT = 1, 2
FREQUENCY, SAMPLE_ID_ALL = 10, 18
ATTR_SIZE = 128

Attr = namedtuple("Attr", "name kind config layout flags id branch_type")


def zstd_stream(pieces):
    """The pieces as one frame that is flushed after each and never ended, as perf does."""
    class Buffer(ctypes.Structure):
        _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("at", ctypes.c_size_t)]
    library = ctypes.CDLL("libzstd.so.1")
    library.ZSTD_createCCtx.restype = ctypes.c_void_p
    context, flush = ctypes.c_void_p(library.ZSTD_createCCtx()), 1
    for piece in pieces:
        packed = ctypes.create_string_buffer(len(piece) + 1024)
        out = Buffer(ctypes.cast(packed, ctypes.c_char_p), len(packed), 0)
        library.ZSTD_compressStream2(context, ctypes.byref(out), ctypes.byref(Buffer(piece, len(piece), 0)), flush)
        yield packed.raw[:out.at]
    library.ZSTD_freeCCtx(context)


class PerfData:
    def __init__(self, cpus=1, big_endian=False, long_size=8, pipe=False, compressed=None, identifier=IDENTIFIER,
                 host="synthetic", release="6.1.0", architecture="x86_64"):
        """compressed is COMPRESSED or COMPRESSED2. identifier is IDENTIFIER, ID as before 3.12, or 0."""
        self.cpus, self.pipe, self.compressed, self.identifier = cpus, pipe, compressed, identifier
        self.order = ">" if big_endian else "<"
        self.formats = Trace(big_endian=big_endian, long_size=long_size)
        self.attrs, self.records, self.build_ids = [], [], {}
        self.features = {3: self.text(host), 4: self.text(release), 5: self.text(release),
                         6: self.text(architecture), 7: self.pack("II", cpus, cpus)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *(value % (1 << 64) for value in values))

    def text(self, text):
        data = padded(encoded(text) + b"\0", 64)
        return self.pack("I", len(data)) + data

    def counter(self, name, layout=USUAL, kind=SOFTWARE, config=0, flags=(), branch_type=0):
        self.attrs.append(Attr(name, kind, config, layout | self.identifier, flags, 100 + len(self.attrs),
                               branch_type))
        return self.attrs[-1]

    def tracepoint(self, name, layout=USUAL, flags=()):
        event = self.formats.event(name)
        known = [attr for attr in self.attrs if (attr.kind, attr.config) == (TRACEPOINT, event.id)]
        return known[0] if known else self.counter(f"{event.system}:{event.name}", layout | RAW, TRACEPOINT,
                                                   event.id, flags)

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body, misc=0):
        self.records.append(self.framed(kind, body, misc))

    def sample(self, attr, ts, cpu=0, pid=0, tgid=None, ip=0, period=1, addr=0, chain=(), raw=b"", branches=(),
               weight=0, misc=IN_USER):
        raw = padded(bytes(4) + raw, 8)[4:]
        parts = {IDENTIFIER: self.words(attr.id), IP: self.words(ip), TID: self.pack("ii", tgid or pid, pid),
                 TIME: self.words(ts), ADDR: self.words(addr), ID: self.words(attr.id), CPU: self.pack("II", cpu, 0),
                 PERIOD: self.words(period), CALLCHAIN: self.words(len(chain), *chain),
                 RAW: self.pack("I", len(raw)) + raw,
                 BRANCHES: self.words(len(branches), *(word for pair in branches for word in (*pair, 0))),
                 WEIGHT: self.words(weight)}
        self.add(SAMPLE, b"".join(part for bit, part in parts.items() if attr.layout & bit), misc)

    def trace(self, ts, cpu, name, /, chain=(), attr=None, period=1, **values):
        attr = attr or self.tracepoint(name)
        self.formats.add(ts, cpu, name, **values)
        _, raw = self.formats.stream("", cpu).pop()
        self.sample(attr, ts, cpu, values.get("common_pid", 0), raw=raw, chain=chain, period=period, misc=IN_KERNEL)

    def note(self, kind, body, ts, cpu=0, pid=0, tgid=None, misc=0):
        """A record of the kernel's that is no sample. The first event tracks tasks."""
        attr = self.attrs[0]
        parts = {TID: self.pack("ii", tgid or pid, pid), TIME: self.words(ts), ID: self.words(attr.id),
                 CPU: self.pack("II", cpu, 0), IDENTIFIER: self.words(attr.id)}
        self.add(kind, padded(body, 8) + b"".join(part for bit, part in parts.items() if attr.layout & bit), misc)

    def comm(self, ts, pid, name, tgid=None, is_exec=False):
        self.note(COMM, self.pack("ii", tgid or pid, pid) + encoded(name) + b"\0", ts, 0, pid, tgid, is_exec << 13)

    def fork(self, ts, parent, pid, tgid=None):
        self.note(FORK, self.pack("iiii", tgid or pid, parent, pid, parent) + self.words(ts), ts, 0, parent)

    def exit(self, ts, pid, tgid=None):
        self.note(EXIT, self.pack("iiii", tgid or pid, 1, pid, 1) + self.words(ts), ts, 0, pid, tgid)

    def mmap(self, ts, pid, start, end, offset, path, build_id=None, misc=IN_USER):
        identity = bytes([len(build_id) // 2, 0, 0, 0]) + bytes.fromhex(build_id) if build_id else b""
        body = (self.pack("ii", pid, pid) + self.words(start, end - start, offset) + identity.ljust(24, b"\0")
                + self.pack("II", 5, 2) + encoded(str(path)) + b"\0")
        self.note(MMAP2, body, ts, 0, pid, misc=misc | bool(build_id) << 14)

    def lost(self, ts, cpu, count):
        self.note(LOST, self.words(self.attrs[0].id, count), ts, cpu)

    def switch(self, ts, cpu, pid, is_out, other=None, preempted=False):
        """With other, it is of a recording of all tasks."""
        kind, body = (SWITCH, b"") if other is None else (SWITCH_CPU_WIDE, self.pack("ii", other, other))
        self.note(kind, body, ts, cpu, pid, misc=is_out << 13 | preempted << 14)

    def attr_bytes(self, attr):
        flags = sum(1 << (63 - bit if self.order == ">" else bit) for bit in (SAMPLE_ID_ALL, *attr.flags))
        return (self.pack("II", attr.kind, ATTR_SIZE) + self.words(attr.config, 1, attr.layout, 0, flags, 0, 0, 0,
                                                                   attr.branch_type)).ljust(ATTR_SIZE, b"\0")

    def sections(self):
        names = b"".join(self.attr_bytes(attr) + self.pack("I", 1) + self.text(attr.name) + self.words(attr.id)
                         for attr in self.attrs)
        sections = {**self.features, 12: self.pack("II", len(self.attrs), ATTR_SIZE) + names}
        if self.formats.events:
            sections[1] = (b"\x17\x08\x44tracing0.6\0" + bytes([self.order == ">", self.formats.long_size])
                           + self.pack("I", 4096) + b"".join(self.formats.blocks()))
        if self.build_ids:
            sections[2] = b"".join(
                self.framed(0, self.pack("i", -1) + bytes.fromhex(identity).ljust(24, b"\0") + self.text(str(path))[4:],
                            IN_KERNEL if str(path).startswith("[kernel") else IN_USER)
                for path, identity in self.build_ids.items())
        if self.compressed:
            sections[27] = self.pack("5I", 0, 1, 1, 1, 1 << 20)
        return dict(sorted(sections.items()))

    def data(self):
        plain = b"".join(self.records)
        if not self.compressed:
            return plain
        pieces = zstd_stream(plain[at:at + 1001] for at in range(0, len(plain), 1001))
        return b"".join(self.framed(COMPRESSED, piece) if self.compressed == COMPRESSED
                        else self.framed(COMPRESSED2, self.words(len(piece)) + padded(piece, 8)) for piece in pieces)

    def as_pipe(self):
        sections = self.sections()
        formats = padded(sections.pop(1, b""), 8)
        return b"".join([
            self.words(0x32454c4946524550, 16),
            *(self.framed(ATTR, self.attr_bytes(attr) + self.words(attr.id)) for attr in self.attrs),
            *(self.framed(FEATURE, padded(self.words(number) + data, 8)) for number, data in sections.items()),
            self.framed(TRACING_DATA, self.pack("II", len(formats), 0)) + formats if formats else b"", self.data()])

    def around_data(self, size):
        """What a file has before and after that many bytes of records."""
        sections, count, header_size = self.sections(), len(self.attrs), 104
        attrs = b"".join(self.attr_bytes(attr) + self.words(header_size + 8 * i, 8)
                         for i, attr in enumerate(self.attrs))
        start = header_size + 8 * count + len(attrs)
        bits, width = sum(1 << number for number in sections), self.formats.long_size
        header = (self.words(0x32454c4946524550, header_size, ATTR_SIZE + 16, header_size + 8 * count, len(attrs),
                             start, size, 0, 0)
                  + b"".join(self.formats.number(bits >> 8 * at, width) for at in range(0, 32, width)))
        table, at = b"", start + size + 16 * len(sections)
        for section in sections.values():
            table, at = table + self.words(at, len(section)), at + len(section)
        return header + self.words(*(attr.id for attr in self.attrs)) + attrs, table + b"".join(sections.values())

    def to_bytes(self):
        if self.pipe:
            return self.as_pipe()
        data = self.data()
        return data.join(self.around_data(len(data)))

    def write(self, path):
        path.write_bytes(self.to_bytes())
        return path


def busy_recording(**layout):
    """A little of everything, with CPU 1's records in the file before CPU 0's earlier ones."""
    data = PerfData(cpus=2, **layout)
    common = USUAL | CALLCHAIN
    for name in ("sched_switch", "sched_waking") if data.identifier else ():
        data.tracepoint(name, common)
    clock = data.counter("cpu-clock", common | (WEIGHT if data.identifier == IDENTIFIER else 0))
    data.comm(0, 7, "parent")
    data.mmap(0, 7, 0x10000, 0x20000, 0x1000, "/opt/parent")
    data.fork(500, 7, 8)
    data.comm(4500, 8, "child", is_exec=True)
    data.mmap(4600, 8, 0x10000, 0x18000, 0, "/opt/child")
    kernel = (1 << 8 * data.formats.long_size) - 0x1000000
    for cpu in 1, 0:
        pid = 7 + cpu
        for ts in range(1000 + 10 * cpu, 9000, 1000):
            name = "child" if cpu and ts > 4500 else "parent"
            data.sample(clock, ts + 1, cpu, pid, ip=0x10000 + ts, period=ts, chain=[USER, 0x10000 + ts, 0x17000])
            if data.identifier:
                data.trace(ts + 100, cpu, "sched_switch", common_pid=pid, prev_comm=name, prev_pid=pid, prev_prio=120,
                           prev_state=1, next_comm="swapper", next_prio=120, chain=[KERNEL, kernel, USER, 0x10010])
                data.trace(ts + 200, cpu, "sched_waking", comm=name, pid=pid, prio=120, target_cpu=cpu)
                data.trace(ts + 230 + cpu, cpu, "sched_switch", prev_comm="swapper", prev_prio=120, next_comm=name,
                           next_pid=pid, next_prio=120)
        data.add(FINISHED_ROUND, b"")
    return data


LAYOUTS = [{}, {"pipe": True}, {"compressed": COMPRESSED}, {"compressed": COMPRESSED2, "pipe": True},
           {"identifier": ID}, {"identifier": 0}, {"long_size": 4, "architecture": "i686"},
           {"big_endian": True, "architecture": "ppc64"}, {"big_endian": True, "architecture": "ppc64", "pipe": True},
           {"big_endian": True, "long_size": 4, "architecture": "ppc"}]


def fuzz_seeds():
    yield from (busy_recording(**layout).to_bytes() for layout in LAYOUTS)
    for name in "dwarf", "task-switches", "group", "untimed":
        yield (Path(__file__).resolve().parents[2] / f"samples/perf/perf-{name}.data").read_bytes()
