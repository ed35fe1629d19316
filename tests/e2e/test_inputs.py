"""Packed, piped and foreign input, and the limits of docs/limits.md."""

import bz2
import gzip
import io
import lzma
import random
import re
import resource
import subprocess
import tarfile
import zipfile

import pytest

from support import tracedat
from support.showcase import showcase
from support.tools import ROOT, SANITIZED, query, run, value
from support.tracedat import Trace, zstd_compress

PLAIN = showcase(version=6).to_bytes()
EVENTS = 18


def in_two_parts(pack):
    return pack(PLAIN[:5000]) + pack(PLAIN[5000:])


def tar_of(**files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"run/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def zip_of(**files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def lz4_compress(data):
    return subprocess.run(["lz4", "-B4"], input=data, capture_output=True, check=True).stdout


PACKERS = {
    "gzip": gzip.compress,
    "zstd": zstd_compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": lambda data: bz2.compress(data, 1),
    "lz4": lz4_compress,
    "tar": lambda data: tar_of(readme=b"A slow run.\n", trace=data),
    "tgz": lambda data: gzip.compress(tar_of(trace=data)),
    "zip": lambda data: zip_of(**{"__MACOSX/._trace": b"\0\5", "notes": b"A slow run.\n", "trace": data}),
    "tgz-of-zstd": lambda data: gzip.compress(tar_of(readme=b"A slow run.\n", trace=zstd_compress(data))),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_packed_whole_and_cut_with_no_other_program(packer, tmp_path):
    text = "".join(f" a-1 [000] 1.{n:06}: e: n={n} salt={n * n * n % 99991}\n" for n in range(30000))
    packed = PACKERS[packer](text.encode())
    (tmp_path / "whole").write_bytes(packed)
    run("tdimport", tmp_path / "whole", "--strict", env={"PATH": str(tmp_path)})
    assert value(tmp_path / "whole.db", "SELECT count(*) FROM e") == 30000
    (tmp_path / "cut").write_bytes(packed[:len(packed) * 3 // 4])
    assert "is cut short" in run("tdimport", tmp_path / "cut", status=3).stderr
    assert 15000 < value(tmp_path / "cut.db", "SELECT count(*) FROM e") < 30000


@pytest.mark.parametrize("packer, checksum_at", [("gzip", -6), ("xz", -30)])
def test_checksums_are_tested(packer, checksum_at, tmp_path):
    packed = bytearray(PACKERS[packer](PLAIN + bytes(1 << 18)))
    packed[checksum_at] ^= 1
    (tmp_path / "t").write_bytes(packed)
    assert "stream is damaged" in run("tdimport", tmp_path / "t", "--strict", status=1).stderr


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("data", [
    PLAIN, in_two_parts(gzip.compress) + bytes(512), in_two_parts(zstd_compress),
    gzip.compress(zstd_compress(PLAIN)),
], ids=["plain", "gzip", "zstd", "both"])
def test_packed_and_piped(data, piped, tmp_path):
    (tmp_path / "in").write_bytes(data)
    run("tdimport", "-" if piped else tmp_path / "in", "-o", tmp_path / "t.db", input=data, text=False)
    assert value(tmp_path / "t.db", "SELECT count(*) FROM events") == EVENTS


def test_a_cut_gzip_stream_gives_what_it_has(tmp_path):
    (tmp_path / "t.dat.gz").write_bytes(gzip.compress(PLAIN)[:-80])
    assert "gzip stream is cut short" in run("tdimport", tmp_path / "t.dat.gz", status=3).stderr
    assert 0 < value(tmp_path / "t.db", "SELECT count(*) FROM events") < EVENTS
    assert query(tmp_path / "t.db", "SELECT 1 FROM lost WHERE kind = 'damaged'")
    run("tdimport", tmp_path / "t.dat.gz", "--strict", status=1)


FOREIGN = {
    "traceconv systrace": b"\n\x04\x08\x01\x10\x02" * 3,
    "CTF": b"\xc1\x1f\xfc\xc1" + bytes(100),
    "holds 2 traces (run/a, run/b)": gzip.compress(tar_of(a=PLAIN, readme=b"Two runs.\n", b=PLAIN)),
    "holds no trace": zip_of(a=b"one\n", b=b"two\n"),
}


@pytest.mark.parametrize("words", FOREIGN)
def test_foreign_files_are_named(words, tmp_path):
    (tmp_path / "t.dat").write_bytes(FOREIGN[words])
    [line] = run("tdimport", tmp_path / "t.dat", status=1).stderr.splitlines()
    assert words in line


def test_the_manual_lists_the_formats_that_are_read(tmp_path):
    (tmp_path / "letter").write_text("Dear reader,\n")
    said = run("tdimport", tmp_path / "letter", status=1).stderr
    formats = re.search(r"formats of traces: (.*)\)", said)[1].split(", ")
    rows = re.findall(r"^\| (.*?) \|", (ROOT / "docs/inputs.md").read_text(), re.M)
    assert [row.lower() for row in rows[1:rows.index("Counter files")]] == formats


def with_event(**layout):
    trace = Trace(**layout)
    trace.add(1, 0, "softirq_entry")
    return trace


def with_options(options):
    trace = with_event()
    for option in options:
        trace.option(*option)
    return trace.to_bytes()


def with_block(index, block, **layout):
    trace = with_event(**layout)
    blocks = trace.blocks()
    blocks[index] = block(trace)
    trace.blocks = lambda: blocks
    return trace.to_bytes()


def many_fields():
    trace = Trace()
    trace.define("demo", "wide", [f"u8 f{index}" for index in range(1025)])
    trace.add(1, 0, "wide")
    return trace.to_bytes()


def chunk_bomb():
    trace = with_event(compression="zstd", page_size=1 << 16)
    chunk = trace.compressed(trace.page(1, b"") * 256)
    trace.chunks = lambda data: trace.counted([chunk] * 100)
    return trace.to_bytes()


def claiming(size, claim):
    """A compressed file in which the block of this plain size claims another."""
    trace = with_event(compression="zstd")
    magic = zstd_compress(b"")[:4]
    return trace.to_bytes().replace(trace.number(size(trace), 4) + magic, trace.number(claim, 4) + magic)


def many_streams():
    trace = Trace(cpus=8192, version=6)
    data = trace.to_bytes()
    table = b"flyrecord\0" + (trace.number(1 << 30, 8) + trace.number(4096, 8)) * trace.cpus
    for name in "abcdefgh":
        trace.option(tracedat.BUFFER, trace.number(2 * len(data), 8) + name.encode() + b"\0")
    return trace.to_bytes().ljust(2 * len(data), b"\0") + table


def long_chain():
    trace = with_event()
    data = bytearray(trace.to_bytes())
    for _ in range(4096):
        trace.link_options(data, [])
    return data


def many_options():
    data = with_event(version=6).to_bytes()
    return data.replace(b"options  \0", b"options  \0" + b"\x63\0\0\0\0\0" * (1 << 20))


def late_page():
    trace = with_event()
    trace.add((1 << 62) + 1, 0, "softirq_entry")
    trace.streams["", 0].insert(1, tracedat.Gap(1))
    return trace.to_bytes()


OVER_THE_LIMIT = {
    "limit of 65535 CPU streams": many_streams,
    "limit of 4096 options sections": long_chain,
    "limit of 1048576 options": many_options,
    "has a damaged page": late_page,
    "limits of 64 bytes": lambda: PLAIN[:14] + (32).to_bytes(4, "little") + PLAIN[18:],
    "--long=31": lambda: zstd_compress(b"")[:4] + b"\0\x90\1\0\0",
    "1000 times its size": lambda: zstd_compress(zstd_compress(bytes(1 << 20)) * 300),
    "limit of 8192": lambda: with_options([(tracedat.CPUCOUNT, (8193).to_bytes(4, "little"))]),
    "limit of 256 buffers": lambda: with_options((tracedat.CPUSTAT, f"\nBuffer: {n}\n") for n in range(256)),
    "limit of 65536 event formats": lambda: with_block(1, lambda t: t.counted([t.sized("", 8)] * 65537)),
    "limit of 4095 bytes": lambda: with_block(2, lambda t: t.counted([b"x" * 5000]), version=6),
    "limit of 1024 fields": many_fields,
    "and 8 MiB": lambda: PLAIN[:14] + (16 << 20).to_bytes(4, "little") + PLAIN[18:],
    "limit of 1000 times": chunk_bomb,
    "limit of 256 MiB": lambda: claiming(lambda trace: len(trace.blocks()[2]), 1 << 31),
    "oversized chunk": lambda: claiming(lambda trace: trace.page_size, 1 << 31),
    "limit of 10000 files": lambda: zip_of(**{f"{n}/": b"" for n in range(10001)}),
    "limit of 3 times": lambda: gzip.compress(gzip.compress(gzip.compress(gzip.compress(PLAIN)))),
}


def confine(mebibytes=400):
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if not SANITIZED:  # a sanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))


@pytest.mark.parametrize("words", OVER_THE_LIMIT)
def test_limits(words, tmp_path):
    (tmp_path / "t.dat").write_bytes(OVER_THE_LIMIT[words]())
    done = run("tdimport", tmp_path / "t.dat", "-j1", "--strict", status=1, preexec_fn=confine)
    assert words in done.stderr
    assert not (tmp_path / "t.db").exists()


def test_the_limit_of_a_plain_section(tmp_path):
    with open(tmp_path / "t.dat", "wb") as file:
        file.write(PLAIN[:PLAIN.index(b"header_page") + 12] + (257 << 20).to_bytes(8, "little"))
        file.truncate(300 << 20)
    assert "limit of 256 MiB" in run("tdimport", file.name, status=1, preexec_fn=confine).stderr


def test_the_limit_of_pages_in_memory(tmp_path):
    trace = Trace(cpus=9, compression="zstd")
    for cpu in range(trace.cpus):
        trace.add(1, cpu, "softirq_entry")
    trace.kallsyms = random.Random(1).randbytes(2 << 20)  # keeps the file within the ratio
    claim = trace.number(128 << 20, 4)
    trace.chunks = lambda data: trace.counted([trace.compressed(data).replace(trace.number(4096, 4), claim, 1)])
    done = run("tdimport", trace.write(tmp_path / "t.dat"), "-j1", status=1, preexec_fn=lambda: confine(1400))
    assert "limit of 1024 MiB" in done.stderr


def test_limits_that_only_cut_or_skip(tmp_path):
    trace = Trace()
    trace.printk[1] = "%99999999d"
    trace.add(1, 0, "bprint", fmt=1, buf=[7])
    trace.add(2, 0, trace.define("demo", "long", ["int " + "x" * 1024, "int n"]), n=3)
    run("tdimport", trace.write(tmp_path / "t.dat"), preexec_fn=confine)
    assert value(tmp_path / "t.db", "SELECT message FROM bprint") == "7".rjust(1024)
    assert value(tmp_path / "t.db", "SELECT fields FROM event_text WHERE name = 'long'") == "n=3"
    assert "Hz at most" in run("tdimport", tmp_path / "t.dat", "--clock-hz", "19GHz", status=2).stderr
