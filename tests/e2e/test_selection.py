"""The options that the tools share: windows, names of threads, and the machine's topology."""

import pytest

from support.tools import query, recording, run, run_json


@pytest.fixture(scope="module")
def trace(imported):
    return imported("inversion.dat")


def comms(trace, *options):
    return {row["comm"] for row in run_json("tdlat", trace, "--limit", 0, *options)}


def test_several_names_and_names_left_out(trace):
    everyone = comms(trace)
    assert comms(trace, "--comm", "inv-high", "--comm", "hog-*") == \
        {name for name in everyone if name == "inv-high" or name.startswith("hog-")}
    assert comms(trace, "--not-comm", "inv-*") == {name for name in everyone if not name.startswith("inv-")} != everyone
    assert comms(trace, "--comm", "inv-*", "--not-comm", "inv-high", "--not-comm", "*low") == {"inv-medium"}


def test_events_by_name(trace):
    shown = run_json("tdshow", trace, "--comm", "inv-*", "--comm", "hog-victim", "--not-comm", "inv-low")
    assert [(event["ts"],) for event in shown] == query(
        trace, "SELECT ts FROM events WHERE (comm GLOB 'inv-*' OR comm = 'hog-victim') AND comm != 'inv-low'"
               " ORDER BY ts, eid") != []


@pytest.mark.parametrize("given, meant", [
    (["--from", "9.1", "--for", "20ms"], ["--from", "9.1", "--to", "9.12"]),
    (["--from", "-0.5s", "--for", "0.1s"], ["--from", "-0.5s", "--to", "-0.4s"]),
    (["--for", "0.3s"], ["--to", "+0.3s"]),
    (["--from", "0s", "--to", "9120ms"], ["--to", "9.12"]),
])
def test_a_window_by_its_length(given, meant, trace, tmp_path):
    events = run_json("tdshow", trace, *meant)
    assert run_json("tdshow", trace, *given) == events != []
    run("tdimport", recording("inversion.dat"), "-o", tmp_path / "part.db", *given)
    assert query(tmp_path / "part.db", "SELECT count(*) FROM events") == [(len(events),)]


@pytest.mark.parametrize("options, words", [
    (["--for", "1s", "--to", "9"], "not both"),
    (["--for", "5"], "duration"),
    (["--from", "100ms"], "write a + before"),
])
def test_a_wrong_window(options, words, trace):
    assert words in run("tdlat", trace, *options, status=2).stderr


PARSABLE = """# The following is the parsable format, which can be fed to other
# programs. Each different item in every column has an unique ID
# starting usually from zero.
# CPU,Core,Socket,Node,,L1d,L1i,L2,L3
0,0,0,0,,0,0,0,0
1,1,1,1,,1,1,1,1
2,0,0,0,,0,0,0,0
3,1,1,1,,1,1,1,1
"""
WHOLE = [(0, 0, 0, 0), (1, 1, 1, 1), (2, 0, 0, 0), (3, 1, 1, 1)]
NODES = [(cpu, node, None, None) for cpu, node, _, _ in WHOLE]


@pytest.mark.parametrize("text, rows", [
    (PARSABLE.encode(), WHOLE),
    (("$ lscpu -p\n" + PARSABLE).replace(",", ";").replace("\n", "\r\n").encode(), WHOLE),
    (PARSABLE.encode("utf-16"), WHOLE),
    (b"# Node,CPU\n0,0\n1,1\n0,2\n1,3\n", NODES),
    (b"CPU NODE SOCKET CORE L1d:L1i:L2:L3 ONLINE\n" +
     "".join(f"  {c}    {n}      {s}    {k} 0:0:0:0          yes\n" for c, n, s, k in WHOLE).encode(), WHOLE),
    (b"CPU(s): 4\nThread(s) per core: 2\nSocket(s): 2\nNUMA:\n  NUMA node(s): 2\n  NUMA node0 CPU(s): 0,2\n"
     b"  NUMA node1 CPU(s): 1,3\n  NUMA node2 CPU(s):\n", NODES),
    ("Nœud NUMA 0 de processeur(s) : 0,2\nNœud NUMA 1 de processeur(s) : 1,3\n".encode(), NODES),
    (b"Thread(s) per core: 1\nSocket(s): 1\nNUMA node0 CPU(s): 0-3\n", [(cpu, 0, 0, cpu) for cpu in range(4)]),
])
def test_topology_as_lscpu_prints_it(text, rows, tmp_path):
    (tmp_path / "cpus").write_bytes(text)
    run("tdimport", recording("inversion.dat"), "-o", tmp_path / "t.db", "--topology", tmp_path / "cpus")
    assert query(tmp_path / "t.db", "SELECT cpu, node, socket, core FROM td_topology") == rows


@pytest.mark.parametrize("text, words", [
    ("# CPU,Node\n0,0\n1,0\n", "lacks CPU 2"), ("0,0,0,0\n", "heading"), ("", "heading"),
    ("NUMA node0 CPU(s): 0-999999999\n", "up to 8192"),
])
def test_a_topology_that_cannot_serve(text, words, trace, tmp_path):
    (tmp_path / "cpus").write_text(text)
    message = run("tdreport", trace, "--topology", tmp_path / "cpus", status=1).stderr
    assert words in message and "cpus: " in message
