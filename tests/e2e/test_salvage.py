"""Files that are cut short or damaged. TD_DAMAGE_ROUNDS=200 makes the sweeps of the samples thorough."""

import os
import random

import pytest

from support.tools import ROOT, query, run, value
from support.tracedat import Trace

ROUNDS = int(os.environ.get("TD_DAMAGE_ROUNDS", 1))
SAMPLES = sorted(path.name for path in ROOT.glob("samples/traces/*.dat"))
PAGE = 4096
PER_PAGE = 203  # events of 20 bytes
PER_CPU = 30 * PER_PAGE
BUSY = (0, 2, 3)

V6, PLAIN, ZSTD, ZLIB = {"version": 6}, {}, {"compression": "zstd"}, {"compression": "zlib"}


class Subject:
    """30 pages of numbered events on each of CPUs 0, 2 and 3, to be damaged and imported."""

    def __init__(self, layout, folder):
        self.trace = trace = Trace(cpus=4, **layout)
        self.path, self.db = folder / "t.dat", folder / "t.db"
        head = trace.number(trace.define("demo", "step", ["u64 n"]).id, 8)
        for cpu in range(4):
            trace.cpu_stat(cpu, events=PER_CPU * (cpu in BUSY))
        for cpu in BUSY:
            for n in range(1, PER_CPU + 1):
                trace.add_raw(n * 10, cpu, head + trace.number(-n, 8))
        self.data = bytearray(trace.to_bytes())

    def start(self, cpu):
        return self.trace.places["", cpu][0]

    def chunk(self, cpu, index):
        at = self.start(cpu) + 4
        for _ in range(index):
            at += 8 + int.from_bytes(self.data[at:at + 4], "little")
        return at

    def salvage(self):
        """The events by CPU and the holes, both as event numbers."""
        self.path.write_bytes(self.data)
        run("tdimport", self.path, "--strict", status=1)
        assert not self.db.exists()
        self.warning = run("tdimport", self.path, status=3).stderr
        assert value(self.db, "SELECT count(*) FROM step WHERE ts != -n * 10") == 0
        return (dict(query(self.db, "SELECT common_cpu, count(*) FROM step GROUP BY 1")),
                query(self.db, "SELECT cpu, start_ts / 10, end_ts / 10 FROM lost"
                               " WHERE kind = 'damaged' ORDER BY 1"))


@pytest.mark.parametrize("zeroed", [False, True], ids=["cut", "zeroed"])
@pytest.mark.parametrize("layout", [V6, PLAIN], ids=["v6", "v7"])
def test_a_plain_file_ends_within_a_record(layout, zeroed, tmp_path):
    subject = Subject(layout, tmp_path)
    end = subject.start(2) + 5 * PAGE + 16 + 7 * 20 + 15
    subject.data[end:] = bytes(len(subject.data) - end) * zeroed
    left = 5 * PER_PAGE + 7
    assert subject.salvage() == ({0: PER_CPU, 2: left}, [(2, left, None), (3, None, None)])
    assert ("CPU numbers are inferred" in subject.warning) == (layout == PLAIN)


@pytest.mark.parametrize("zeroed", [False, True], ids=["cut", "zeroed"])
@pytest.mark.parametrize("layout", [ZSTD, ZLIB], ids=["zstd", "zlib"])
def test_a_compressed_file_ends_within_a_chunk(layout, zeroed, tmp_path):
    subject = Subject(layout, tmp_path)
    end = subject.chunk(2, 2) - 300
    subject.data[end:] = bytes(len(subject.data) - end) * zeroed
    counts, holes = subject.salvage()
    # zstd decodes a block from its end, and this chunk is a single block.
    assert (18 if layout == ZLIB else 10) * PER_PAGE <= counts[2] < 20 * PER_PAGE
    assert (counts[0], holes) == (PER_CPU, [(2, counts[2], None), (3, None, None)])
    assert "CPU numbers are inferred" in subject.warning


def test_inferred_cpus_are_told_of_in_a_zeroed_recording(tmp_path):
    data = (ROOT / "samples" / "traces" / "sched-mix.dat").read_bytes()
    (tmp_path / "t.dat").write_bytes(data[:-100000] + bytes(100000))
    warning = run("tdimport", tmp_path / "t.dat", status=3).stderr
    assert "bytes are zeros" in warning and "CPU numbers are inferred" in warning


def test_the_whole_blocks_of_a_cut_zstd_chunk(tmp_path):
    trace = Trace(compression="zstd", page_size=65536)
    for ts in range(1, 30000):
        trace.add_raw(ts, 0, trace.number(999, 8) + trace.number(ts, 8))
    data, (offset, size) = trace.to_bytes(), trace.places["", 0]
    (tmp_path / "t.dat").write_bytes(data[:offset + size * 3 // 4])
    run("tdimport", tmp_path / "t.dat", status=3)
    assert 10000 < value(tmp_path / "t.db", "SELECT count(*) FROM events") < 29999


@pytest.mark.parametrize("layout", [PLAIN, ZSTD], ids=["v7", "zstd"])
def test_only_the_cpu_table_is_cut_off(layout, tmp_path):
    subject = Subject(layout, tmp_path)
    del subject.data[sum(subject.trace.places["", 3]) + 20:]
    assert subject.salvage() == (dict.fromkeys(BUSY, PER_CPU), [])
    assert "cut short" in run("tdsql", subject.db, "SELECT 1", status=3).stderr


@pytest.mark.parametrize("where", [0, 5, 8, 12], ids=["packed size", "plain size", "magic", "content"])
@pytest.mark.parametrize("layout", [ZSTD, ZLIB], ids=["zstd", "zlib"])
def test_a_damaged_chunk(layout, where, tmp_path):
    subject = Subject(layout, tmp_path)
    subject.data[subject.chunk(2, 1) + where] ^= 0x49
    counts, holes = subject.salvage()
    assert counts == {0: PER_CPU, 2: 20 * PER_PAGE, 3: PER_CPU}
    assert holes == [(2, 10 * PER_PAGE, 20 * PER_PAGE + 1)]


@pytest.mark.parametrize("at, junk, intact", [
    (8, b"\xff\xff\1\0", 0), (0, bytes(PAGE), 0), (16 + 9 * 20, b"\0\0\0\0\xff\xff\xff\x7f", 9),
    (16 + 9 * 20 + 14, bytes(PAGE - 210), 9), (5, b"\x40", 0), (16 + 9 * 20, b"\xff" * 40, 9),
    (16 + 9 * 20, random.Random(1).randbytes(200), 9),
], ids=["page length", "page of zeros", "record length", "zeros from mid-record", "page time", "ones",
        "garbage"])
def test_a_damaged_page(at, junk, intact, tmp_path):
    subject = Subject(V6, tmp_path)
    at += subject.start(2) + 3 * PAGE
    subject.data[at:at + len(junk)] = junk
    counts, holes = subject.salvage()
    assert counts == {0: PER_CPU, 2: 29 * PER_PAGE + intact, 3: PER_CPU}
    assert holes == [(2, 3 * PER_PAGE + intact, 4 * PER_PAGE + 1)]


def test_zeros_from_within_the_cpu_table(tmp_path):
    subject = Subject(ZSTD, tmp_path)
    last_entry = subject.trace.link - 6 - 20
    subject.data[last_entry:] = bytes(len(subject.data) - last_entry)
    assert subject.salvage() == (dict.fromkeys(BUSY, PER_CPU), [])


def test_options_that_loop(tmp_path):
    subject = Subject(ZSTD, tmp_path)
    link = subject.trace.link
    first = subject.data.index(b"zstd\0\0") + 6
    subject.data[link:link + 8] = subject.data[first:first + 8]
    assert subject.salvage() == (dict.fromkeys(BUSY, PER_CPU), [])


@pytest.mark.parametrize("layout", [V6, ZSTD], ids=["v6", "zstd"])
def test_a_file_that_ends_before_its_events_is_refused(layout, tmp_path):
    subject = Subject(layout, tmp_path)
    subject.path.write_bytes(subject.data[:300])
    assert "cut short" in run("tdimport", subject.path, status=1).stderr


def test_a_zeroed_cpu_table_does_not_pass_for_an_empty_trace(tmp_path):
    subject = Subject(V6, tmp_path)
    table = subject.data.index(b"flyrecord") + 10
    subject.path.write_bytes(subject.data[:table].ljust(len(subject.data), b"\0"))
    assert "CPU table is damaged" in run("tdimport", subject.path, status=1).stderr


@pytest.mark.parametrize("layout, pages", [(V6, 0), (V6, 12), (PLAIN, 0), (PLAIN, 12), (ZSTD, 0)], ids=str)
@pytest.mark.parametrize("cpu", [0, 3])
def test_a_cpu_table_with_too_small_a_size(cpu, layout, pages, tmp_path):
    subject = Subject(layout, tmp_path)
    entry = b"".join(subject.trace.number(n, 8) for n in subject.trace.places["", cpu])
    subject.data = subject.data.replace(entry, entry[:8] + subject.trace.number(pages * PAGE, 8))
    counts, holes = subject.salvage()
    assert sum(counts.values()) == len(BUSY) * PER_CPU
    assert (cpu, pages * PER_PAGE or None, None) in holes
    assert "no CPU table lists the events" in subject.warning


@pytest.mark.parametrize("layout", [V6, PLAIN, ZSTD], ids=["v6", "v7", "zstd"])
def test_a_buffer_whose_option_has_another_id(layout, tmp_path):
    trace = Trace(**layout)
    for buffer in "", "middle", "last":
        trace.add(5, 0, "softirq_entry", buffer=buffer)
    data = bytearray(trace.to_bytes())
    data[data.index(b"middle\0") - 14] = 99
    (tmp_path / "t.dat").write_bytes(data)
    run("tdimport", tmp_path / "t.dat", status=3)
    assert value(tmp_path / "t.db", "SELECT count(*) FROM softirq_entry") == 3


def test_a_recorder_that_died_before_it_filled_in_the_cpu_table(tmp_path):
    subject = Subject(V6, tmp_path)
    table = subject.data.index(b"flyrecord") + 10
    subject.data[table:table + 4 * 16] = bytes(4 * 16)
    assert subject.salvage()[0] == dict.fromkeys(BUSY, PER_CPU)


def test_a_recorder_that_died_before_the_events_leaves_no_empty_trace(tmp_path):
    trace = Trace()
    trace.cpu_stat(0, events=5)
    data = trace.to_bytes()
    data_section = int.from_bytes(data[data.index(b"\0local\0") - 8:][:8], "little")
    (tmp_path / "t.dat").write_bytes(data[:data_section - 8] + bytes(8))
    assert "the recorder stopped" in run("tdimport", tmp_path / "t.dat", status=1).stderr


def events_of(database):
    """Without the CPU and the buffer, which a cut file may have to infer."""
    return set(query(database, "SELECT ts, pid, name FROM events"))


def places(name, data):
    """Seeded offsets. Most of a sample is kernel symbols, so every other one is within the last tenth."""
    chance = random.Random(name)
    return [chance.randrange(len(data) * 9 // 10 * (index % 2 == 0), len(data)) for index in range(ROUNDS)]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_cut_sample_yields_a_subset(name, imported, tmp_path):
    data, whole = (ROOT / "samples" / "traces" / name).read_bytes(), events_of(imported(name))
    for size in places(name, data):
        (tmp_path / "t.dat").write_bytes(data[:size])
        status = run("tdimport", tmp_path / "t.dat", status=(0, 1, 3)).returncode
        if status != 1:
            left = events_of(tmp_path / "t.db")
            assert left <= whole and (status == 3 or left == whole), f"cut at {size}"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_changed_byte_never_crashes(name, tmp_path):
    data = (ROOT / "samples" / "traces" / name).read_bytes()
    for at in places(name, data):
        (tmp_path / "t.dat").write_bytes(data[:at] + bytes([data[at] ^ 1 + at % 255]) + data[at + 1:])
        run("tdimport", tmp_path / "t.dat", status=(0, 1, 3))
