"""What perf script --ns prints, and the same from one of our databases."""

import re
import subprocess
from collections import defaultdict, namedtuple

from support.tools import query

Sample = namedtuple("Sample", "ts pid cpu event comm period text frames")
Frame = namedtuple("Frame", "addr function object")

HEAD = re.compile(r" *(?P<comm>.*?) +(?P<pid>-?\d+) +(?:\[(?P<cpu>-?\d+)\] +)?(?P<seconds>\d+)\.(?P<ns>\d{9}): +"
                  r"(?:(?P<period>\d+) +)?(?P<event>PERF_RECORD_\w+|\S+?(?=: |:$)):? *(?P<text>.*)")
FRAME = re.compile(r"\s*([0-9a-f]+) (.*?)(?:\+0x[0-9a-f]+)?(?: \((.*)\))?")


def frame_of(text):
    match = FRAME.fullmatch(text)
    return match and Frame(int(match[1], 16), match[2], match[3])


def parse(text):
    """A sample with no call chain has its one address as its frames."""
    samples = []
    for line in text.splitlines():
        if line.startswith("\t"):
            samples[-1].frames.append(frame_of(line))
        elif line:
            head = HEAD.fullmatch(line)
            cpu, own = int(head["cpu"] or -1), head["period"] and frame_of(head["text"])
            samples.append(Sample(int(head["seconds"] + head["ns"]), int(head["pid"]), None if cpu < 0 else cpu,
                                  head["event"], head["comm"], head["period"] and int(head["period"]),
                                  head["text"].strip(), [own] if own else []))
    return samples


def script(path, *options):
    return subprocess.run(["perf", "script", "-f", "-i", path, "--ns", *options], check=True, capture_output=True,
                          text=True, errors="replace", stdin=subprocess.DEVNULL).stdout


def events_of(database):
    """Each event as (ts, pid, cpu, perf's name, comm, eid), in order."""
    return sorted((row for system, name, table in query(database, "SELECT system, name, table_name FROM event_type")
                   for row in query(database, f'SELECT ts, common_pid, common_cpu, ?, common_comm, eid FROM "{table}"',
                                    name if system == "perf" else f"{system}:{name}")), key=lambda row: row[-1])


def stacks_of(database):
    """By eid, the addresses as perf prints a call chain's: in a mapped file, as offsets in it."""
    frames, maps, stacks = defaultdict(list), defaultdict(list), {}
    for stack, addr in query(database, "SELECT stack_id, addr FROM stack_frame ORDER BY stack_id, depth"):
        frames[stack].append(addr % (1 << 64))
    for tgid, *mapping in query(database, "SELECT tgid, coalesce(start_ts, 0), coalesce(end_ts, 1e19), start_addr,"
                                          " end_addr, file_offset, path FROM mapping"):
        maps[tgid].append(mapping)
    for ts, eid, tgid, kernel, user in query(
            database, "SELECT ts, eid, tgid, kernel_stack_id, user_stack_id FROM events JOIN event_stack"
                      " USING (ts, eid) JOIN thread USING (utid)"):
        stacks[eid] = [(addr, None) for addr in frames[kernel]] + [
            next(((addr - start + offset, path) for since, until, start, end, offset, path in maps[tgid]
                  if since <= ts < until and start <= addr < end), (addr, None)) for addr in frames[user]]
    return stacks
