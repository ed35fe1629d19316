"""Reads a Perfetto trace by the rules of its importer. Field numbers are from protos/perfetto/trace/."""

import struct
from collections import defaultdict, namedtuple

Slice = namedtuple("Slice", "ts dur name category track annotations")
Run = namedtuple("Run", "cpu ts dur pid end_state priority")
# How Perfetto reads prev_state where a trace names no kernel.
STATES = {0: "R", 0x800: "R+", 1: "S", 2: "D", 4: "T", 8: "t", 16: "X", 32: "Z", 0x200: "P", 0x402: "I", 0x400: "N"}
PRINT, SWITCH, CPU_IDLE, WAKING, GENERIC = 3, 4, 13, 20, 327


def varint(data, at):
    number = shift = 0
    while data[at] & 0x80:
        number, shift, at = number | (data[at] & 0x7f) << shift, shift + 7, at + 1
    number |= data[at] << shift
    return number - (number >> 63 << 64), at + 1


def fields(data):
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        assert tag & 7 in (0, 1, 2)
        if tag & 7 == 1:
            value, at = struct.unpack_from("<d", data, at)[0], at + 8
        else:
            value, at = varint(data, at)
        if tag & 7 == 2:
            assert at + value <= len(data)
            value, at = data[at:at + value], at + value
        yield tag >> 3, value


def message(data):
    return dict(fields(data))


def repeated(data, number):
    return [value for field, value in fields(data) if field == number]


class Perfetto:
    def __init__(self, data):
        self.tracks, self.lossy_cpus, self.ftrace, events = {}, set(), defaultdict(list), []
        for packet in map(message, repeated(data, 1)):
            if 60 in packet:
                track = {**message(packet[60]), "ts": packet[8]}
                assert track[1] not in self.tracks and (5 not in track or track[5] in self.tracks)
                self.tracks[track[1]] = track
            elif 11 in packet:
                assert packet[10], "a track event needs a sequence"
                events.append((packet[8], packet[11]))
            else:
                self.read_bundle(packet[1])
        self.slices, self.counters = [], defaultdict(list)
        self.read_track_events(sorted(events, key=lambda event: event[0]))

    def read_bundle(self, data):
        bundle = message(data)
        if bundle.get(3):
            self.lossy_cpus.add(bundle[1])
        for event in map(message, repeated(data, 2)):
            self.ftrace[max(event)].append((event[1], bundle[1], event[2], event[max(event)]))

    def read_track_events(self, events):
        """An end closes the innermost open slice of its track."""
        stacks = defaultdict(list)
        for ts, data in events:
            event = message(data)
            track = event[11]
            if event[9] == 4:
                assert 8 in self.tracks[track], "a value needs a counter track"
                self.counters[self.tracks[track][2].decode()].append((ts, event[44]))
            elif event[9] == 1:
                notes = {note[10].decode(): note[4] for note in map(message, repeated(data, 4))}
                stacks[track].append(Slice(ts, None, event[23].decode(), event[22].decode(), track, notes))
            else:
                begun = stacks[track].pop()
                self.slices.append(begun._replace(dur=ts - begun.ts))
        assert not any(stacks.values())

    def thread_of(self, track):
        """The descriptor of the thread that a track hangs from, or None."""
        parent = self.tracks[self.tracks[track][5]]
        return message(parent[4]) if 4 in parent else None

    def runs(self):
        """The finished slices of the CPU tracks."""
        running, runs = {}, []
        for ts, cpu, _, data in sorted(self.ftrace[SWITCH], key=lambda event: event[0]):
            switch = message(data)
            if cpu in running:
                assert running[cpu].pid == switch[2], "Perfetto drops a switch from another thread"
                runs.append(running[cpu]._replace(dur=ts - running[cpu].ts, end_state=STATES[switch[4]]))
            running[cpu] = Run(cpu, ts, None, switch[6], None, switch[7])
        return sorted(runs)

    def states(self):
        """By pid, each change of state. Equal times go by CPU, and only a thread that is blocked can be woken."""
        states = defaultdict(list)
        events = [(ts, cpu, kind, message(data)) for kind in (SWITCH, WAKING) for ts, cpu, _, data in self.ftrace[kind]]
        for ts, _, kind, event in sorted(events, key=lambda event: event[:2]):
            if kind == SWITCH:
                states[event[2]].append((ts, STATES[event[4]]))
                states[event[6]].append((ts, "Running"))
            elif not states[event[2]] or states[event[2]][-1][1] not in ("Running", "R", "R+"):
                states[event[2]].append((ts, "R"))
        return states
