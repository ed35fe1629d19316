"""Counter files and YAML past a limit are refused by name, within a cap on memory and on CPU time."""

import gzip
import os
import resource
import signal
import subprocess

import pytest

from support.tools import SANITIZED, run, tool

COUNT = b"1,,cycles,1,100.00,,\n"


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not SANITIZED:  # ASan reserves terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))


@pytest.mark.parametrize("parts, cause", [
    ([(COUNT, 1), (b"\n", 20_000_000)], "10,000,000 lines"),
    ([(COUNT, 1), (b"x\n", 200_000)], "100,000 lines have no count"),
    ([(COUNT, 200_000)], "100,000 times in one reading"),
    ([(b'[{"key": 1, "value": 1}', 1), (b",{}", 11_000_000), (b"]", 1)], "10,000,000 JSON objects"),
    ([(b'{"type": "map", "data": {"@a": [0', 1), (b",0", 5_000_000), (b"]}}", 1)], "4,000,000 parts"),
    ([(b'[{"key": "', 1), (b"k", 500_000), (b'", "value": [0', 1), (b",0", 100_000), (b"]}]", 1)], "labels exceed"),
    ([(b"@h:\n", 1), (b"[0] 1 |@|\n", 200_000)], "100000 buckets"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_counter_file_past_a_limit(tmp_path, parts, cause):
    packed = tmp_path / "counts.gz"
    packed.write_bytes(gzip.compress(b"".join(text * times for text, times in parts), 1))
    message = run("tdimport", packed, status=1, preexec_fn=capped).stderr
    assert "counts.gz" in message and cause in message and "limit" in message
    assert os.listdir(tmp_path) == ["counts.gz"]


def test_a_long_dump_is_read_an_entry_at_a_time(tmp_path):
    entry = b'{"key": 1, "value": 2, "other": [' + b",".join([b"[]"] * 50) + b"]}"
    (tmp_path / "dump.json").write_bytes(b"[" + b",".join([entry] * 50_000) + b"]")
    assert "50,000 samples" in run("tdimport", tmp_path / "dump.json", preexec_fn=capped).stdout


@pytest.mark.parametrize("text, cause", [
    ("bundles: " + "[" * 500_000, "32 levels of nesting"),
    ("bundles: &a [*a]", "32 levels of nesting"),
    ("a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25)), "20000 keys and values"),
    ("bundles: [" + ",".join(f"&a{i} x" for i in range(50_000)) + "]", "1000 anchors and aliases"),
    ("".join(f"k{i}: x\n" for i in range(50_000)), "256 items in one mapping"),
    ("#" * (2 << 20), "1048576"),
], ids=lambda value: value[:20] if len(value) < 30 else "")
def test_yaml_past_a_limit(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    for arguments in (["list", "--define", tmp_path / "a.yaml"], ["run", tmp_path / "a.yaml", "-o", tmp_path / "a.db"]):
        message = run("tdstat", *arguments, "--pid", os.getpid(), status=1, preexec_fn=capped).stderr
        assert "a.yaml" in message and cause in message.replace(",", "")


@pytest.mark.parametrize("line", [
    b"%d.000000000,1,,cycles,1,100.00,,\n", b"%d.000000000   1   cycles\n", b"@m[%d]: 1\n",
    b'{"interval": %d.0, "counter-value": "1", "event": "cycles"}\n', b'{"type": "map", "data": {"@m": %d}}\n'])
def test_an_interrupt_ends_the_parser(tmp_path, interrupting, line):
    (tmp_path / "counts").write_bytes(b"".join(line % i for i in range(1, 1_000_000)))
    with subprocess.Popen([tool("tdimport"), tmp_path / "counts"], stderr=subprocess.PIPE,
                          env=interrupting(TERMINATE_AFTER_CPU_NS="200000000")) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert cpu_seconds(process.pid) < 1.5
    assert process.returncode == -signal.SIGTERM and os.listdir(tmp_path) == ["counts"]


def cpu_seconds(pid):
    with open(f"/proc/{pid}/stat") as status:
        return sum(map(int, status.read().rsplit(")", 1)[1].split()[11:13])) / os.sysconf("SC_CLK_TCK")
