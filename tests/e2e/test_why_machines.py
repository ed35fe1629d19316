"""tdwhy beyond one thread: a guest's host, one CPU's time, and the run queues of a large machine."""

import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from support.stage import IDLE, MS, START, US, Actor, Stage, seconds
from support.tools import query, recording, run, run_json

A, B, C = Actor(11, "alpha"), Actor(12, "beta"), Actor(13, "gamma")


def parts(delay, *keys):
    assert sum(part["dur"] for part in delay["parts"]) == delay["dur"]
    return {tuple(part[key] for key in keys or ("cause", "name")): part["dur"] for part in delay["parts"]}


def truth(pattern):
    return int(re.search(pattern, recording("kvm.truth.txt").read_text())[1])


@pytest.fixture
def pair(imported):
    return imported("kvm-guest.dat"), "--host", imported("kvm.dat")


def test_a_guests_delay_is_put_on_the_hosts_thread(pair):
    [delay] = run_json("tdwhy", *pair, "--comm", "periodic-1")
    assert (delay["reason"], delay["culprit_comm"], delay["culprit_pid"]) == ("host", "host-hog", truth(r"tid=(\d+)"))
    assert abs(delay["dur"] - truth(r"late_ns=(\d+)")) < MS
    assert parts(delay, "on_host", "cause", "name")[True, "thread", "host-hog"] > 0.98 * delay["dur"]


def test_every_delay_of_a_guest_adds_up_and_keeps_its_length(pair):
    alone, joined = (run_json("tdwhy", *arguments, "--worst", 60) for arguments in (pair[:1], pair))
    assert [delay["dur"] for delay in alone] == [sum(part["dur"] for part in delay["parts"]) for delay in joined]


def test_stolen_time_is_the_first_finding(pair):
    first = run_json("tdwhy", *pair, "--findings")[0]
    [(longest,)] = query(pair[2], "SELECT max(dur) FROM sched_wait WHERE pid = ?", truth(r"vcpu=1 tid=(\d+)"))
    assert (first["cause"], first["cpu"], first["dur"]) == ("stolen_time:host-hog", 1, longest)
    assert run_json(*shlex.split(first["command"]))[0]["culprit_comm"] == "host-hog"


def test_a_guest_alone_suggests_its_host(pair):
    assert "--host" in run("tdwhy", pair[0], "--comm", "periodic-1").stdout
    assert "Add --host" not in run("tdwhy", *pair, "--comm", "periodic-1").stdout


@pytest.mark.parametrize("guest, host, words", [
    ("kvm-guest.dat", "inversion.dat", "is not its host"),
    ("kvm.dat", "kvm-guest.dat", "the other way round"),
    ("inversion.dat", "kvm.dat", "not synchronised"),
])
def test_a_wrong_host_is_refused(imported, guest, host, words):
    assert words in run("tdwhy", imported(guest), "--host", imported(host), status=1).stderr


def disturbed():
    stage = Stage(IDLE)
    stage.trace.define("osnoise", "sample_threshold", ["u64 start", "u64 duration", "u64 interference"])
    stage.switch(10, 0, "R", A)
    stage.irq(2 * MS, 0, "eth0", 100 * US)
    stage.switch(3 * MS, 0, "R+", B)
    stage.irq(3100 * US, 0, "eth0", 50 * US)
    stage.switch(3400 * US, 0, "S", C)
    stage.switch(3500 * US, 0, "S", A)
    return stage


@pytest.mark.parametrize("at, expected", [
    (3200 * US, {("thread", "beta"): 350 * US, ("thread", "gamma"): 100 * US, ("irq", "eth0"): 50 * US}),
    (2050 * US, {("irq", "eth0"): 100 * US}),
])
def test_a_time_on_a_cpu_gives_the_disturbance_that_holds_it(tmp_path, at, expected):
    stage = disturbed()
    stage.switch(9 * MS, 0, "S", IDLE)
    [delay] = run_json("tdwhy", stage.write(tmp_path), "--on-cpu", 0, "--at", seconds(START + at))
    assert delay["kind"] == "cpu" and parts(delay) == expected


def test_a_noise_is_split_and_its_rest_is_unexplained(tmp_path):
    stage = disturbed()
    stage.event(4 * MS, 0, "sample_threshold", start=START + MS, duration=3 * MS, interference=4)
    [delay] = run_json("tdwhy", stage.write(tmp_path), "--on-cpu", 0, "--at", seconds(START + MS))
    assert parts(delay) == {("unknown", None): 2400 * US, ("thread", "beta"): 350 * US, ("thread", "gamma"): 100 * US,
                            ("irq", "eth0"): 150 * US}
    assert (delay["ts"], delay["reason"], delay["culprit_pid"]) == (START + MS, "unknown", None)


def test_a_window_of_a_cpu_includes_its_idle_time(tmp_path):
    stage = disturbed()
    stage.switch(4 * MS, 0, "S", IDLE)
    stage.switch(6 * MS, 0, "R", A)
    [delay] = run_json("tdwhy", stage.write(tmp_path), "--on-cpu", 0, "--from", seconds(START + 3500 * US))
    assert parts(delay) == {("idle", None): 2 * MS, ("thread", "alpha"): 500 * US}
    assert "no CPU 7" in run("tdwhy", stage.write(tmp_path), "--on-cpu", 7, status=1).stderr


def test_the_idle_state_that_a_cpu_was_leaving_is_named(tmp_path):
    stage = Stage(B, A)
    stage.trace.define("power", "cpu_idle", ["u32 state", "u32 cpu_id"])
    stage.switch(10, 1, "S", IDLE)
    stage.event(20, 1, "cpu_idle", state=3, cpu_id=1)
    stage.wake(100, 0, A, target=1)
    stage.event(800, 1, "cpu_idle", state=2**32 - 1, cpu_id=1)
    stage.switch(900, 1, "R", A)
    [delay] = run_json("tdwhy", stage.write(tmp_path), "--pid", A.pid)
    assert parts(delay, "cause", "idle_state") == {("idle", 3): 800} and "idle state 3" in delay["verdict"]


def large_machine(folder, threads_on):
    """48 CPUs, whose even ones are node 0. For a second, each CPU's threads take turns of 4 ms."""
    stage = Stage(*[IDLE] * 48)
    for cpu in range(48):
        threads = [Actor(1000 + 10 * cpu + each, f"solver{each}") for each in range(threads_on(cpu))]
        stage.switch(5, cpu, "R", Actor(100 + cpu, "setup"))
        for thread in threads:
            stage.wake(10, cpu, thread)
        stage.switch(20, cpu, "S", threads[0] if threads else IDLE)
        for turn in range(1, 250 if len(threads) > 1 else 0):
            stage.switch(turn * 4 * MS, cpu, "R", threads[turn % len(threads)])
        stage.irq(1000 * MS, cpu, "tick", US)
    (folder / "lscpu").write_text("# CPU,Core,Socket,Node\n" + "".join(
        f"{cpu},{cpu},{cpu % 2},{cpu % 2}\n" for cpu in range(48)))
    return stage.write(folder)


def imbalances(*arguments):
    return [each for each in run_json("tdwhy", *arguments, "--findings") if each["kind"] == "load_imbalance"]


def test_a_crowded_node_beside_an_idle_one(tmp_path):
    trace = large_machine(tmp_path, lambda cpu: 0 if cpu % 2 else 2)
    [found] = imbalances(trace, "--topology", tmp_path / "lscpu")
    assert (found["cause"], found["severity"]) == ("load_imbalance:nodes", "warning") and found["dur"] >= 980 * MS
    assert re.search(r"waited on node 0 .* while node 1 ", found["text"])
    assert run_json(*shlex.split(found["command"]))[0]["cpu"] % 2 == 0
    assert [each["cause"] for each in imbalances(trace)] == ["load_imbalance:cpus"]


def test_a_few_crowded_cpus_beside_a_few_idle_ones(tmp_path):
    trace = large_machine(tmp_path, lambda cpu: 3 if cpu < 2 else int(cpu < 44))
    [found] = imbalances(trace, "--topology", tmp_path / "lscpu")
    assert "on CPUs 0-1 while CPUs 44-47 were" in found["text"]


@pytest.mark.parametrize("threads_on", [lambda cpu: 2, lambda cpu: cpu % 2], ids=["all-crowded", "nobody-waits"])
def test_what_is_no_imbalance(tmp_path, threads_on):
    assert not imbalances(large_machine(tmp_path, threads_on))


def test_a_thread_that_seems_to_run_is_delayed_by_its_host(tmp_path):
    vcpu, hog = Actor(50, "CPU 0/KVM"), Actor(51, "backup")
    guest, host = Stage(IDLE), Stage(vcpu)
    guest.switch(1 * MS, 0, "R", A)
    guest.switch(90 * MS, 0, "S", IDLE)
    host.switch(10 * MS, 0, "R+", hog)
    host.switch(70 * MS, 0, "S", vcpu)
    host.irq(100 * MS, 0, "tick", US)
    paths = []
    for stage, name, facts in ((guest, "guest", {"trace_id": "0x2", "peer_trace_id": "0x1"}),
                               (host, "host", {"trace_id": "0x1"})):
        paths.append(tmp_path / f"{name}.db")
        run("tdimport", stage.write(tmp_path, f"{name}.dat"), "-o", paths[-1])
        with closing(sqlite3.connect(paths[-1])) as database, database:
            database.executemany("REPLACE INTO meta VALUES (?, ?)", facts.items())
            database.execute("INSERT INTO td_guest (name, trace_id, vcpu, pid) VALUES ('vm', '0x2', 0, 50)")
    [delay] = run_json("tdwhy", paths[0], "--host", paths[1], "--pid", A.pid)
    assert (delay["ts"], delay["reason"], delay["culprit_pid"]) == (START + 10 * MS, "host", hog.pid)
    assert parts(delay) == {("thread", "backup"): 60 * MS}
