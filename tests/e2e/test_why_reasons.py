"""Reasons and culprits on recordings with one planted cause each, against what the victims measured themselves."""

import re
import shlex
import subprocess

import pytest

from support.stage import seconds
from support.tools import ROOT, recording, run, run_json

DELAYS = ROOT / "tests/data/delays"
SCHED = "sched_|task_"
BASIC = SCHED + "|irq_|softirq_|hrtimer_|local_timer|reschedule|call_function"
SUBSETS = {"sched": SCHED, "basic": BASIC, "calls": BASIC + "|sys_e", "usual": BASIC + "|signal_|cgroup_",
           "faults": BASIC + "|page_fault"}
BINARY = ("stop", "memhigh-T")  # these are among the samples


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """planted("fsync") is that recording's database; with @subset, it has only those events."""
    folder = tmp_path_factory.mktemp("planted")

    def database(name, subset=None):
        path = folder / f"{name}-{subset}.db"
        source = recording(f"{name}.dat") if name in BINARY else DELAYS / f"{name}.txt.zst"
        if not path.exists() and subset:
            lines = subprocess.run(["zstd", "-dc", source], capture_output=True, check=True, text=True).stdout
            wanted = re.compile(rf"\d: (?:{SUBSETS[subset]})").search
            source = folder / "fewer.txt"
            source.write_text("".join(filter(wanted, lines.splitlines(keepends=True))))
        if not path.exists():
            run("tdimport", source, "-o", path)
        return path

    return database


def measured(name, pid):
    """The start and the length of the longest delay that the thread itself saw."""
    truth = (recording(f"{name}.truth.txt") if name in BINARY else DELAYS / f"{name}.truth.txt").read_text()
    line = re.search(rf"^measured .*pid={pid} .*max_(ms|ns)=([\d.]+) from(?:_ns)?=([\d.]+)", truth, re.MULTILINE)
    length, start = float(line[2]), float(line[3])
    return (start * 1e9, length * 1e6) if line[1] == "ms" else (start, length)


def worst(database, comm, *more):
    [delay] = run_json("tdwhy", database, "--comm", comm, *more)
    assert sum(part["dur"] for part in delay["parts"]) == delay["dur"]
    return delay


ROWS = """
    quota       q-alone      throttled       -            cfs_quota
    quota       q-shared     throttled       -            cfs_quota
    quotas      jit          throttled       -            cfs_quota
    quotas      gc           throttled       -            cfs_quota
    quotas      outsider     cpu             bully        -
    rtthrottle  rt-loop      throttled       -            rt_limit
    fairserver  rt-loop      throttled       -            fair_server
    limits      dsp          throttled       -            fair_server
    limits      edf          throttled       -            deadline_runtime
    deadline    dl-alone     throttled       -            deadline_runtime
    deadline    dl-shared    throttled       -            deadline_runtime
    fsync       db-commit    io              bulk-writer  fsync
    direct      lookup-db    io              backup       pread64
    dirty       log-writer   dirty_throttle  -            write
    memhigh     mh-alloc     reclaim         -            -
    compact     hugeapp      reclaim         -            write
    majfault    mf-reader    page_fault      -            fault
    mmaplock    mm-victim    lock            mm-mapper    rwsem
    convoy      cv-worker1   lock            cv-logger    futex
    convoy      cv-worker2   lock            cv-logger    futex
    convoy      cv-worker3   lock            cv-logger    futex
    locks       appender     lock            rotator      flock
    locks       indexer      lock            archiver     fcntl
    locks       painter      lock            dozer        futex
    rpc         pipe-client  peer            pipe-server  read
    rpc         tcp-client   peer            tcp-server   read
    peers       shell-ui     peer            renderer     poll
    peers       browser      peer            resolver     poll
    peers       lookup       peer            named        poll
    more        viewer       lock            scribe       futex
    more        motor        lock            scribe       futex
    more        backend      lock            vacuum       semtimedop
    more        dumper       peer            gzipper      write
    more        tab          peer            gpu-proc     epoll_wait
    more        toucher      page_fault      -            -
    more        batch        cpu             crunch       -
    more        wal          io              checkpoint   fdatasync
    affinity    af-worker    cpu             af-worker    -
    stop        st-victim    stopped         stopper      T
    stop        fz-victim    frozen          stopper      -
    stop        slack-victim timer_slack     -            -
    stops       debuggee     stopped         debugger     t
    stops       cruncher     stopped         jobctl       T
    stops       tenant       frozen          pauser       -
    stops       ticker       frozen          pauser       -
    stops       lazy-poll    timer_slack     -            poll
    memhigh-T   mh-alloc     reclaim         -            mem_cgroup_handle_over_high
    freezers    game         stopped         shell        T
    freezers    game-audio   stopped         shell        T
    freezers    daemon       stopped         coredumper   t
    freezers    v1-busy      frozen          lxc-freeze   D
    freezers    v1-tick      frozen          lxc-freeze   clock_nanosleep
    freezers    v2-busy      frozen          runc-pause   -
    freezers    v2-poll      frozen          runc-pause   -
    freezers    v2-tfd       frozen          runc-pause   -
    freezers    idler        timer_slack     -            epoll_wait
    ways        mailer       lock            expirer      fcntl
    ways        solver       lock            snapshot     futex
    ways        stamper      lock            prealloc     pwrite64
    ways        front        lock            grinder      futex
    ways        teller       lock            auditor      futex
    ways        cronjob      lock            oldjob       flock
    ways        vcpu-io      peer            blkback      read
    ways        login        peer            authd        pselect6
    ways        web          peer            sqld         read
    ways        editor       peer            linter       recvfrom
    ways        sensor       peer            archiver     mq_timedsend
    talks       ev-client    peer            ev-server    read
    talks       msg-client   peer            msg-server   msgrcv
    talks       app          peer            store        recvfrom
    talks       udp-client   peer            rt-bully     recvfrom
    talks       mua          peer            greeter      read
    talks       sig-client   peer            sig-server   rt_sigtimedwait
    talks       player       peer            decoder      read
    boxed       boxed        reclaim         -            write
    disks       grep         io              imager       pread64
    disks       ledger       io              unpacker     fdatasync
    disks       kvstore      io              downloader   write
    disks       exporter     io              -            fsync
    pages       heap-grow    page_fault      -            fault
    pages       tmp-writer   reclaim         -            D
    pages       defrag       reclaim         -            write
    shares      pod-app      throttled       -            cfs_quota
    shares      rr-mixer     throttled       -            rt_limit
    shares      dl-codec     throttled       -            deadline_runtime
    shares      lowprio      cpu             compiler     -
    shares      besteffort   cpu             premium      -
    shares      control      cpu             vision       -
"""
PLANTS = [tuple(None if word == "-" else word for word in row.split()) for row in ROWS.strip().splitlines()]


@pytest.mark.parametrize("name, comm, reason, culprit, detail", PLANTS)
def test_a_planted_cause_is_named(planted, name, comm, reason, culprit, detail):
    delay = worst(planted(name), comm)
    assert (delay["reason"], delay["culprit_comm"]) == (reason, culprit)
    assert delay["culprit_pid"] != delay["pid"]
    # The machine was busy, and its own stalls are in the victim's figure too.
    assert 0.7 < delay["dur"] / measured(name, delay["pid"])[1] < 1.1
    if reason == "throttled":
        assert delay["parts"][0]["name"] == detail
    elif detail:
        assert re.search(rf"\b{detail}\b", delay["blocked_in"])


def test_a_thread_that_runs_in_a_page_fault_is_not_called_blocked(planted):
    text = run("tdwhy", planted("majfault"), "--comm", "mf-reader").stdout
    assert "\nRunning in: page fault\n" in text and "Blocked in" not in text


def test_the_worst_cycle_is_the_one_that_the_thread_measured(planted):
    delay = worst(planted("majfault"), "mf-reader", "--kind", "cycle")
    start, length = measured("majfault", delay["pid"])
    assert (delay["kind"], delay["reason"]) == ("cycle", "page_fault")
    assert delay["ts"] <= start and start + length <= delay["ts"] + delay["dur"] < start + 1.02 * length


@pytest.mark.parametrize("name, comm, longest_rest", [
    ("peers", "renderer", 700e6), ("peers", "resolver", 700e6), ("calm", "pool", 400e6), ("calm", "dispatch", 400e6)])
def test_waiting_for_work_is_no_delay(planted, name, comm, longest_rest):
    assert worst(planted(name), comm)["dur"] < longest_rest / 20


@pytest.mark.parametrize("name, victims", [("quota", "q-"), ("deadline", "dl-"), ("affinity", "af-worker")])
def test_a_parent_that_waits_for_its_children_is_not_the_worst_delay(planted, name, victims):
    assert run_json("tdwhy", planted(name))[0]["comm"].startswith(victims)


def test_a_neighbour_of_a_throttled_cgroup_is_not_throttled(planted):
    for comm in ("neighbour", "outsider"):
        delays = run_json("tdwhy", planted("quotas"), "--comm", comm, "--worst", 100)
        assert any(delay["reason"] == "cpu" and delay["stalled"] > 2e6 for delay in delays)  # or none is suspected
        assert not any(part["cause"] == "throttled" for delay in delays for part in delay["parts"])


@pytest.mark.parametrize("subset", SUBSETS)
@pytest.mark.parametrize("name", sorted({plant[0] for plant in PLANTS} - set(BINARY)))
def test_fewer_events_never_give_a_wrong_reason_or_culprit(planted, name, subset):
    """The thread's worst delay may then be a lesser one, so the planted one is asked for by its time."""
    plants = [plant for plant in PLANTS if plant[0] == name]
    assert plants
    for _, comm, reason, culprit, _ in plants:
        whole = worst(planted(name), comm)
        [delay] = run_json("tdwhy", planted(name, subset), "--pid", whole["pid"],
                           "--from", seconds(whole["ts"]), "--to", seconds(whole["ts"] + whole["dur"]))
        assert (delay["reason"], delay["culprit_comm"]) in {(reason, culprit), (reason, None), ("unknown", None)}, comm
        assert delay["reason"] != "unknown" or "record" in delay["verdict"], comm


@pytest.mark.parametrize("name, comm, length", [("rpc", "pipe-client", 151.3e6), ("memhigh-T", "mh-alloc", 313.4e6)])
def test_a_delay_is_widened_to_what_the_thread_measured(planted, name, comm, length):
    assert worst(planted(name), comm)["dur"] == pytest.approx(length, rel=0.03)


def test_a_long_sleep_that_cannot_be_judged_is_pointed_out(planted):
    told = run("tdwhy", planted("freezers", "basic"), "--comm", "v2-busy").stdout
    assert "also slept for 899 ms" in told and "raw_syscalls" in told


@pytest.mark.parametrize("name, events, comm, reason, culprit, advice", [
    ("convoy", "basic", "cv-worker1", "unknown", None, "raw_syscalls"),
    ("locks", "sched", "painter", "unknown", None, "raw_syscalls"),
    ("ways", "basic", "cronjob", "unknown", None, "raw_syscalls"),
    ("rpc", "basic", "pipe-client", "peer", "pipe-server", "raw_syscalls"),
    ("rpc", "sched", "tcp-client", "peer", "tcp-server", "softirq_raise"),
    ("mmaplock", "basic", "mm-victim", "lock", "mm-mapper", "contention_"),
    ("freezers", "basic", "v1-tick", "frozen", None, "raw_syscalls"),
    ("fsync", "basic", "db-commit", "unknown", None, "block_rq_"),
    ("fsync", "calls", "db-commit", "io", None, "block_rq_"),
    ("majfault", "basic", "mf-reader", "unknown", None, "page_fault_user"),
    ("dirty", "basic", "log-writer", "unknown", None, "balance_dirty_pages"),
    ("memhigh", "basic", "mh-alloc", "unknown", None, "vmscan"),
    ("quota", "sched", "q-shared", "throttled", None, "hrtimer_"),
    ("rtthrottle", "sched", "rt-loop", "throttled", None, "less urgent"),
])
def test_fewer_events_give_a_deduction_or_advice(planted, name, events, comm, reason, culprit, advice):
    # The machine's stalls in interrupts may outlast the pieces into which the delay now falls.
    delays = run_json("tdwhy", planted(name, events), "--comm", comm, "--worst", 5)
    delay = next(each for each in delays if each["kind"] != "interrupt")
    assert (delay["reason"], delay["culprit_comm"]) == (reason, culprit)
    assert advice in delay["verdict"]
    assert reason == "unknown" or (delay["quality"] == "inferred" and "inferred from" in delay["verdict"])


@pytest.mark.parametrize("name, cause, reason", [
    ("fsync", "long_d_state:db-commit", "io"), ("quota", "throttling:q-alone", "throttled"),
    ("rtthrottle", "throttling:rt-loop", "throttled"), ("convoy", "lock_wait:cv-worker3", "lock"),
    ("rpc", "slow_reply:pipe-client", "peer"), ("majfault", "memory_stall:mf-reader", "page_fault"),
    ("stop", "stopped:fz-victim", "frozen"), ("quotas", "rt_hog:bully", "cpu"),
])
def test_the_plant_is_the_first_finding_and_its_command_explains_it(planted, name, cause, reason):
    first = run_json("tdwhy", planted(name), "--findings")[0]
    assert (first["cause"], first["reason"]) == (cause, reason)
    [delay] = run_json(*shlex.split(first["command"]))
    assert (delay["pid"], delay["reason"]) == (first["pid"], reason) and delay["dur"] >= first["delay"]


def test_the_report_leads_with_the_stall_and_links_to_its_incident(planted, tmp_path):
    report = run_json("tdreport", planted("fsync"))
    incident = report["incidents"]["items"][0]
    assert (incident["comm"], incident["reason"], incident["culprit_comm"]) == ("db-commit", "io", "bulk-writer")
    assert incident["dur"] > 3.9e9
    run("tdreport", planted("fsync"), "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert 'href="#incident-1"' in page and 'id="incident-1"' in page


def test_periodic_real_time_threads_that_preempt_each_other_are_healthy(planted):
    found = run_json("tdwhy", planted("calm"), "--findings")
    assert {each["severity"] for each in found if each["kind"] == "rt_hog"} == {"info"}
    assert not any(each["severity"] == "critical" for each in found)


def test_a_sleeps_stacks_are_shown_with_the_sysroots_names(imported):
    database, sysroot = imported("stacks.dat"), ROOT / "samples/traces/stacks-sysroot"
    sleeps = run_json("tdwhy", database, "--comm", "app-pie", "--kind", "sleep", "--sysroot", sysroot)
    assert "nanosleep" in sleeps[0]["kernel_stack"] and "nanosleep" in sleeps[0]["blocked_in"]
    assert "main" in sleeps[0]["user_stack"].split(";")


@pytest.mark.parametrize("kind", ["wakeup", "preempt", "blocked", "syscall", "timer_wakeup", "cycle", "stopped", "irq"])
def test_the_samples_of_a_kind_are_tdlats(planted, kind):
    samples = run_json("tdlat", planted("stop"), kind, "--worst", 3)
    delays = run_json("tdwhy", planted("stop"), "--kind", kind, "--worst", 10)
    finished = [(delay["ts"], delay["dur"]) for delay in delays if not delay["unfinished"]]
    assert finished[:len(samples)] == [(sample["ts"], sample["dur"]) for sample in samples]
    assert all(sum(part["dur"] for part in delay["parts"]) == delay["dur"] for delay in delays)


def test_a_kind_of_the_users_own_is_explained(planted):
    definition = "flush=sys_enter[id == 74]..sys_exit[id == 74]"
    delay = worst(planted("fsync"), "db-commit", "--define", definition, "--kind", "flush")
    assert (delay["kind"], delay["reason"], delay["culprit_comm"]) == ("flush", "io", "bulk-writer")


@pytest.mark.parametrize("page, heading, source, pattern", [
    ("why.md", "`reason`", "causes/causes.c", r'\[TD_REASON_\w+\] = "(\w+)"'),
    ("why.md", "`cause`", "causes/cause_rows.h", r'TD_CAUSE\(\w+, "(\w+)"'),
    ("findings.md", "`kind`", "findings/find_*.c", r'td_finding_kind td_\w+ = \{\s*"(\w+)"'),
])
def test_the_manual_lists_every_name(page, heading, source, pattern):
    table = re.search(rf"^\| {heading} \|.*\n((?:\|.*\n)+)", (ROOT / "docs" / page).read_text(), re.MULTILINE)[1]
    listed = re.findall(r"`(\w+)`", " ".join(line.split("|")[1] for line in table.splitlines()))
    code = "".join(path.read_text() for path in (ROOT / "libanalyze/analysis").glob(source))
    assert sorted(listed) == sorted(re.findall(pattern, code))
