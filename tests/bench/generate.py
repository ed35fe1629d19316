"""Large traces for the benchmark: generate.py OUTPUT cpus N | threads N | repeat N TRACE"""

import ctypes
import struct
import sys
from pathlib import Path

from support.scheduler import Scheduler
from support.tracedat import BUFFER, PADDING, TIME_EXTEND, TIME_STAMP, Trace, zstd_compress

PAGE_HEADER = 16


def simulated(output, scheduler, is_enough):
    trace = Trace(cpus=len(scheduler.current), compression="zstd")
    events = forks = 0
    for event in scheduler.run(sys.maxsize):
        trace.add(event.ts, event.cpu, event.name, common_pid=event.pid, common_flags=event.flags, **event.fields)
        events, forks = events + 1, forks + (event.name == "sched_process_fork")
        if is_enough(events, forks):
            break
    trace.write(output)


def cpu_table(data):
    """The page size, and where each CPU's offset and size stand, in a little-endian v7 file with zstd."""
    if not data.startswith(b"\x17\x08Dtracing7\0\0\x08") or data[18:23] != b"zstd\0":
        sys.exit("only a little-endian, 64-bit v7 trace with zstd can be repeated")
    [at] = struct.unpack_from("<Q", data, data.index(0, 23) + 1)
    at += 16
    while True:
        option, size = struct.unpack_from("<HI", data, at)
        if option == BUFFER:
            at = data.index(0, data.index(0, at + 14) + 1) + 1
            page_size, cpus = struct.unpack_from("<II", data, at)
            return page_size, [at + 12 + 20 * cpu for cpu in range(cpus)]
        at = at + 6 + size if option else struct.unpack_from("<Q", data, at + 6)[0] + 16


def unpacked_chunks(data, at):
    zstd = ctypes.CDLL("libzstd.so.1")
    [count], at = struct.unpack_from("<I", data, at), at + 4
    for _ in range(count):
        packed, plain = struct.unpack_from("<II", data, at)
        chunk = ctypes.create_string_buffer(plain)
        zstd.ZSTD_decompress(chunk, ctypes.c_size_t(plain), data[at + 8:at + 8 + packed], ctypes.c_size_t(packed))
        yield bytearray(chunk.raw)
        at += 8 + packed


def absolute_times(chunk, page_size):
    """(place, bits below the time) of each page's time and each absolute time stamp."""
    for page in range(0, len(chunk), page_size):
        yield page, 0
        at = page + PAGE_HEADER
        end = at + struct.unpack_from("<I", chunk, page + 8)[0] % (1 << 27)
        while at < end:
            kind = chunk[at] % 32
            if kind == TIME_STAMP:
                yield at, 5
            if kind in (0, PADDING):
                at += 4 + struct.unpack_from("<I", chunk, at + 4)[0]
            else:
                at += 8 if kind >= TIME_EXTEND else 4 + 4 * kind


def repeated(output, times, source):
    """Each CPU's stream several times over, each time later by the length of the trace and a second."""
    data = source.read_bytes()
    page_size, slots = cpu_table(data)
    streams = [list(unpacked_chunks(data, struct.unpack_from("<Q", data, slot)[0])) for slot in slots]
    first = min(struct.unpack_from("<Q", chunks[0])[0] for chunks in streams)
    last = max(struct.unpack_from("<Q", chunks[-1], len(chunks[-1]) - page_size)[0] for chunks in streams)
    out = bytearray(data)
    for slot, chunks in zip(slots, streams):
        places = [list(absolute_times(chunk, page_size)) for chunk in chunks]
        offset, size = struct.unpack_from("<QQ", data, slot)
        out[offset:offset + size] = bytes(size)  # or it would be salvaged, as a stream that no table lists
        out += bytes(-len(out) % page_size)
        start = len(out)
        out += struct.pack("<I", times * len(chunks))
        for chunk, times_in_it in list(zip(chunks, places)) * times:
            packed = zstd_compress(bytes(chunk))
            out += struct.pack("<II", len(packed), len(chunk)) + packed
            for at, shift in times_in_it:
                [word] = struct.unpack_from("<Q", chunk, at)
                struct.pack_into("<Q", chunk, at, word + (last - first + 10**9 << shift))
        struct.pack_into("<QQ", out, slot, start, len(out) - start)
    output.write_bytes(out)


if __name__ == "__main__":
    path, shape, amount = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    if shape == "cpus":
        busy = Scheduler(1, cpus=amount, threads=8 * amount, pids=16 * amount, keep_truth=False)
        simulated(path, busy, lambda events, forks: events == 3_000_000)
    elif shape == "threads":
        churning = Scheduler(1, cpus=4, threads=64, pids=1 << 22, churn=40, keep_truth=False)
        simulated(path, churning, lambda events, forks: forks == amount)
    else:
        repeated(path, amount, Path(sys.argv[4]))
