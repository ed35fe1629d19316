import csv
import gzip
import io
import json
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.tools import query, recording, run, run_json, tool, trace_cmd_report, value
from support.tracedat import Trace

EVENT = re.compile(r"^.*?-(?P<pid>\d+) +\[(?P<cpu>\d+)\] +(?P<ts>[\d.]+): (?P<name>\S+): +(?P<text>.*)$", re.M)
# libtraceevent 1.7 gives timer_start flags that are not set, reads a probe's array as zeros, and lacks %c.
MISPRINTED_BY_TRACE_CMD = {"timer_start", "open", "ma_read", "ma_write", "ma_op"}


def texts(trace, *options):
    return [row["text"] for row in run_json("tdshow", trace, *options)]


def changed(tmp_path, database, sql):
    copy = shutil.copy(database, tmp_path / "changed.db")
    with closing(sqlite3.connect(copy)) as connection:
        connection.executescript(sql)
    return copy


@pytest.mark.parametrize("name", ["all-events.dat", "probes.dat", "arch-s390x-funcgraph.dat"])
def test_events_are_those_of_trace_cmd(imported, name):
    theirs = list(EVENT.finditer(trace_cmd_report(recording(name))))
    ours = list(EVENT.finditer(run("tdshow", imported(name)).stdout))
    assert [line.group("pid", "cpu", "ts", "name") for line in ours] == [
        line.group("pid", "cpu", "ts", "name") for line in theirs] != []
    for our, their in zip(ours, theirs):
        if "[FAILED TO PARSE]" not in their["text"] and our["name"] not in MISPRINTED_BY_TRACE_CMD:
            # For the value of vmemmap_base or jiffies, trace-cmd takes the variable's address.
            unknown = re.findall(r"\b(page|age)=\?", our["text"])
            expected = re.sub(rf"\b({'|'.join(unknown)})=\S+", r"\1=?", their["text"]) if unknown else their["text"]
            assert our["text"].split("\\x0a")[0] == expected, our["name"]


@pytest.mark.parametrize("name, kernel_text", [("all-events.dat", "all-events.kernel.txt.gz"),
                                               ("probes.dat", "probes.kernel.txt")])
def test_where_trace_cmd_is_wrong_the_text_is_the_kernels(imported, name, kernel_text):
    def comparable(text):  # the kernel hides pointers, and names a probe's address
        return re.sub(r"\b(0x)?[0-9a-f]{16}\b|0x1(?= \()|\(nil\)|^\(\S+\) |(?<=Node)\W.*?\(", "", text).split()

    data = recording(kernel_text).read_bytes()
    lines = (gzip.decompress(data) if kernel_text.endswith(".gz") else data).decode(errors="backslashreplace")
    theirs = re.findall(r"\d: (timer_start|ma_read|open): (.*)", lines)
    ours = [(row["name"], row["text"]) for row in run_json("tdshow", imported(name))
            if row["name"] in ("timer_start", "ma_read", "open")]
    assert sorted((event, comparable(text)) for event, text in ours if "\n" not in text) == sorted(
        (event, comparable(text)) for event, text in theirs) != []


@pytest.mark.parametrize("field", [" success=1", ""])
def test_a_text_is_printed_as_it_was_with_or_without_an_optional_field(tmp_path, field):
    body = f"comm=sh pid=7 prio=120{field} target_cpu=2"
    (tmp_path / "t.txt").write_text(f"cat-9 [002] 76.211513: sched_wakeup: {body}\n")
    assert [row["text"] for row in run_json("tdshow", tmp_path / "t.txt")] == [body]


def test_columns_line_up_as_trace_cmds_do(imported):
    assert run("tdshow", imported("instances.dat"), "-n", 50).stdout.splitlines()[:8] == trace_cmd_report(
        recording("instances.dat")).splitlines()[1:9]


@pytest.mark.parametrize("big_endian, long_size", [(False, 8), (True, 8), (True, 4)])
def test_every_kind_of_field_is_rebuilt(tmp_path, big_endian, long_size):
    trace = Trace(cpus=4, big_endian=big_endian, long_size=long_size)
    trace.printk[0xc0002000] = "constant"
    trace.kallsyms = "c0001000 T first\nc0001100 T second\nc0001200 T _etext\n"
    trace.define("test", "mixed", ["short low", "char name[8]", "__data_loc char[] path", "__rel_loc char[] near",
                                   "int pair[2]", "const char * said", "void * function", "void * nowhere",
                                   "__data_loc unsigned long[] cpus"],
                 '"%hd %s %s %s %d %s %pS %ps %s", REC->low, REC->name, __get_str(path), __get_rel_str(near), '
                 "REC->pair[1], REC->said, REC->function, REC->nowhere, __get_bitmask(cpus)")
    trace.define("test", "peer", ["u32 address", "__data_loc u8[] key"],
                 '"%pI4 %s", REC->address, __print_hex(__get_dynamic_array(key), __get_dynamic_array_len(key))')
    trace.add(1, 0, "mixed", low=-5, name=b"8 bytes!", path=b"/a\xff\0", near="n", pair=[1, -2], said=0xc0002000,
              function=0xc0001110, nowhere=0xd0000000, cpus=[0b1010])
    trace.add(2, 0, "peer", address=bytes([10, 0, 0, 1]), key=b"\x01\xfe")
    mask = "00000000,0000000a" if long_size == 8 else "0000000a"
    assert texts(trace.write(tmp_path / "t.dat")) == [
        f"-5 8 bytes! /a\\xff n -2 constant second+0x10 0xd0000000 {mask}", "10.0.0.1 01 fe"]


@pytest.mark.parametrize("print_format", [
    '"%d", 6 / REC->n',
    '"%s", __print_hex(REC->bytes, 60000)',
    '"%d", REC->bytes[REC->n - 1]',
    '"%pI6", REC->bytes',
    '"%d %d", REC->n',
    '"%n", REC->n',
    '"%d", NO_SUCH_ENUM == REC->n',
    pytest.param('"%d", ' + "(" * 50000 + "1" + ")" * 50000, id="deep"),
    pytest.param('"%d", ' + "1+" * 50000 + "1", id="long"),
    pytest.param('"' + "%1000d" * 1000 + '"' + ", 1" * 1000, id="wide"),
    '"%d", unheard_of(REC->n)',
    '"%d", (((REC->n',
])
def test_a_bad_format_harms_only_its_own_events(tmp_path, print_format):
    trace = Trace()
    trace.define("test", "bad", ["int n", "u8 bytes[2]"], print_format)
    trace.define("test", "good", ["int n"], '"is %d", REC->n')
    for ts, name in enumerate(["good", "bad", "good"]):
        trace.add(ts, 0, name, n=ts - 1)
    first, bad, last = texts(trace.write(tmp_path / "t.dat"))
    assert (first, last) == ("is -1", "is 1") and bad.startswith("n=0 bytes=")


def test_an_offset_from_the_start_of_the_kernel_names_its_function(tmp_path):
    trace = Trace()
    trace.kallsyms = "ffffffff81000000 T _stext\nffffffff81000100 T first\nffffffff81000200 T _etext\n"
    trace.define("preemptirq", "irq_disable", ["s32 caller_offs"],
                 '"caller=%pS", (void *)((unsigned long)(_stext) + REC->caller_offs)')
    trace.add(1, 0, "irq_disable", caller_offs=0x110)
    assert texts(trace.write(tmp_path / "t.dat")) == ["caller=first+0x10"]


def test_no_value_stands_under_the_wrong_name(tmp_path):
    trace = Trace()
    trace.define("test", "letter", ["int a", "int b"], '"a=%c\\tb=%d", REC->a, REC->b')
    trace.define("test", "tabbed", ["int a", "int b"], '"a=%d%%\\tb=%d", REC->a, REC->b')
    trace.add(1, 0, "letter", a=65, b=7)
    trace.add(2, 0, "tabbed", a=65, b=7)
    letter, tabbed = texts(trace.write(tmp_path / "t.dat"))
    assert letter == "a=A b=7" and tabbed == "a=65% b=7"


def test_a_format_that_fails_on_one_value_prints_the_others(tmp_path):
    trace = Trace()
    trace.define("test", "share", ["int n"], '"%d", 6 / REC->n')
    for ts, n in enumerate([2, 0, 3, 0]):
        trace.add(ts, 0, "share", n=n)
    done = run("tdshow", trace.write(tmp_path / "t.dat"))
    assert [line["text"] for line in EVENT.finditer(done.stdout)] == ["3", "n=0", "2", "n=0"]


@pytest.mark.parametrize("conversion, expression, text", [
    ("%d", "REC->small", "-2"),
    ("%s", 'REC->small < 0 ? "below" : "above"', "below"),
    ("%d", "REC->small < REC->wide", "0"),
    ("%lld", "REC->small / 2 + (REC->small >> 1)", "-2"),
    ("%llu", "(u8)REC->small + 2 * 3 << 1 | 1", "521"),
    ("%llx", "(u64)REC->wide << 32 | ~0U >> 28", "70000000f"),
    ("%d", "!REC->wide || 1 / REC->wide == 0 && REC->wide != 3", "1"),
    ("%u", "__builtin_constant_p(1) ? 0 : (u16)__fswab16(REC->wide)", "1792"),
    ("[%-4d|%04x|%#o|%*.2s]", 'REC->wide, 255, 8, 4, "a" "bc"', "[7   |00ff|010|  ab]"),
    ("%s", '__print_flags(REC->wide | 64, "+", {3, "LOW"}, {1, "ONE"}, {(1UL << 2), "FOUR"}, {})', "LOW+FOUR+0x40"),
    ("%s", '__print_symbolic(REC->small, {UNSAID, "A"}, {-2, "B"}, {-1, ((void *)0)})', "B"),
    ("page=%p n=%u", "(struct page *)(4096 - (memstart_addr >> 12)) + REC->wide, REC->wide", "page=? n=7"),
    ("page=%p", "((struct page *)vmemmap_base) + (REC->wide)", "page=?"),
    ("age=%lu n=%u", "(jiffies - REC->wide) / 250, REC->wide", "age=? n=7"),
    ("%pM %pI4 %pI6c", "REC->raw, REC->raw + 4, REC->raw", "02:00:00:50:0a:00 10.0.0.1 200:50:a00:1::"),
    ("%pISpc %3phC %pUl", "REC->raw, REC->raw, REC->raw", "10.0.0.1:80 02:00:00 50000002-000a-0100-0000-000000000000"),
])
def test_a_format_follows_the_rules_of_c(tmp_path, conversion, expression, text):
    trace = Trace()
    trace.define("test", "sum", ["short small", "unsigned int wide", "u8 raw[16]"], f'"{conversion}", {expression}')
    trace.add(1, 0, "sum", small=-2, wide=7, raw=bytes([2, 0, 0, 80, 10, 0, 0, 1]))
    assert texts(trace.write(tmp_path / "t.dat")) == [text]


@pytest.mark.parametrize("sql", [
    "UPDATE event_type SET format = NULL",
    "UPDATE event_type SET format = replace(format, 'offset:8;', 'offset:2000000000;')",
    "UPDATE event_type SET format = substr(format, 1, 300)",
    "UPDATE event_field SET field_index = 5000",
    "UPDATE event_field SET element = -7",
    "UPDATE event_field SET encoding = 'cpumask'",
    "UPDATE open SET dfd = 'text', path = zeroblob(300000), comm = NULL",
    "UPDATE open SET path = hex(zeroblob(40000))",
])
def test_rows_that_do_not_fit_their_format_are_still_shown(tmp_path, imported, sql):
    database = changed(tmp_path, imported("probes.dat"), sql)
    assert len(texts(database)) == value(database, "SELECT count(*) FROM events")


def test_a_text_trace_prints_as_its_binary_twin(imported):
    def lines(name):
        return texts(imported(name), "--event", "sched_switch,sched_process_*,print,sys_enter,sys_exit,"
                                                "signal_generate,block_rq_*")

    assert lines("text-twin.txt.zst") == lines("text-twin.dat") != []
    assert "function=tick_sched_timer" in texts(imported("text-twin.txt.zst"), "-e", "hrtimer_start", "-n", 1)[0]


def test_raw_gives_names_and_values(imported):
    assert texts(imported("sched-mix.dat"), "--raw", "-n", 1) == ["id=1 ret=1"]
    assert run_json("tdshow", imported("sched-mix.dat"), "-n", 1)[0]["fields"] == {"id": 1, "ret": 1}


def test_calls_are_indented_by_depth(imported):
    lines = run("tdshow", imported("arch-s390x-funcgraph.dat"), "--event", "funcgraph_*").stdout.splitlines()
    calls = [re.search(r"(?:-->|<--) \S+ \((\d+)\)", line) for line in lines]
    assert len({call.start() - 2 * int(call[1]) for call in calls}) == 1 < len({call[1] for call in calls})


def test_a_stack_has_all_its_frames(imported):
    database = imported("stacks.dat")
    depths = query(database, "SELECT (SELECT count(*) FROM stack_frame f WHERE f.stack_id = k.stack_id) "
                             "FROM kernel_stack k ORDER BY ts, eid")
    stacks = texts(database, "--event", "kernel_stack")
    assert [(stack.count("=> "),) for stack in stacks] == depths and max(depths) > (8,)
    assert stacks[0].split("\n")[1:] == ["=> exc_page_fault", "=> asm_exc_page_fault"]
    named = texts(database, "-e", "user_stack", "--user-symbols", "--sysroot", recording("stacks-sysroot"))
    assert any(" main (" in stack for stack in named)


@pytest.mark.parametrize("options, where", [
    (["--event", "irq,sched_wak*", "--cpu", "1-2"], "cpu IN (1, 2) AND (name LIKE '%irq%' OR name GLOB 'sched_wak*')"),
    (["--comm", "mi?", "--from", "9.7", "--to", "9.8"], "comm = 'mix' AND ts BETWEEN 9.7e9 AND 9.8e9"),
    (["--pid", "131"], "pid = 131"),
])
def test_selections(imported, options, where):
    database = imported("sched-mix.dat")
    assert [(row["eid"],) for row in run_json("tdshow", database, *options)] == query(
        database, f"SELECT eid FROM events WHERE {where} ORDER BY ts, eid") != []


def test_around_limit_and_tail_count_events_that_share_a_time(tmp_path):
    trace = Trace()
    for number in range(1200):
        trace.add(number // 4 * 10, 0, ["softirq_entry", "softirq_exit"][number % 2], vec=number)
    path = trace.write(tmp_path / "t.dat")

    def numbers(*options):
        return [row["fields"]["vec"] for row in run_json("tdshow", path, *options)]

    assert numbers("--around", "+100ns", "--context", 3) == list(range(37, 43))
    assert numbers("--around", "+0ns", "--context", 3) == [0, 1, 2]
    assert numbers("--around", "+100ns") == list(range(20, 60))
    assert numbers("--limit", 512) == list(range(512))
    assert numbers("--tail", 513) == list(range(687, 1200))


def test_hundreds_of_kinds_keep_their_order(tmp_path):
    trace = Trace()
    kinds = [trace.define("test", f"kind{number}", ["int n"]) for number in range(300)]
    for number in range(1500):
        trace.add(number // 700, 0, kinds[number * 7 % 300], n=number)
    path = trace.write(tmp_path / "t.dat")
    assert [row["fields"]["n"] for row in run_json("tdshow", path)] == list(range(1500))
    assert [row["fields"]["n"] for row in run_json("tdshow", path, "--tail", 900)] == list(range(600, 1500))


def test_gaps_stand_where_trace_cmd_has_them(imported):
    def gaps(text):
        return re.findall(r"^(CPU:\d+) \[(?:\d+ )?EVENTS DROPPED\].*\n.*?\] +([\d.]+):", text, re.M)

    assert gaps(run("tdshow", imported("lost.dat")).stdout) == gaps(trace_cmd_report(recording("lost.dat"))) != []


def test_gaps_show_through_any_selection(imported):
    database = imported("lost.dat")
    assert run("tdshow", database, "--comm", "no such thread").stdout.count("EVENTS DROPPED") == 12
    [(start, end, count)] = query(database, "SELECT start_ts, end_ts, count FROM lost WHERE cpu = 0 LIMIT 1 OFFSET 1")
    inside = f"{(start + end) / 2e9:.9f}"
    for options in (["--from", inside, "--to", inside], ["--around", inside, "-C", 1]):
        rows = run_json("tdshow", database, "--cpu", 0, *options)
        assert [row["fields"] for row in rows if row["name"] == "[lost]"] == [
            {"count": count, "start_ts": start, "end_ts": end}]


def test_text_stays_text(imported):
    database = imported("sched-mix.dat")
    lines = run("tdshow", database, text=False).stdout.decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lines) and "tab\\x09nl\\x0aend" in lines
    assert lines.count("\n") == value(database, "SELECT count(*) FROM events")
    for options, name in (([], "'=1+2"), (["--raw-text"], "=1+2")):
        table = run("tdshow", database, "--comm", "=*", "--format", "csv", *options).stdout
        assert {row["comm"][:len(name)] for row in csv.DictReader(io.StringIO(table))} == {name}


def test_a_closed_pipe_ends_it_quietly(imported):
    with subprocess.Popen([tool("tdshow"), imported("sched-mix.dat")], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


def test_info(imported):
    rows = run_json("tdshow", imported("lost.dat"), "--info")
    facts = {(row["section"], row["name"]): row["value"] for row in rows}
    text = trace_cmd_report(recording("lost.dat"))
    assert facts["trace", "events"] == len(EVENT.findall(text))
    assert facts["event", "sched:sched_switch"] == text.count(" sched_switch: ")
    assert sum(row["value"] for row in rows if row["section"] == "lost") == 14723
    assert (facts["analysis", "tdlat syscall"], facts["analysis", "tdlat block"]) == ("yes", "no")
    assert "The trace has no gaps." in run("tdshow", imported("probes.dat"), "--info").stdout


@pytest.mark.parametrize("name", ["lost.dat", "inversion.dat", "arch-s390x-funcgraph.dat", "probes.dat"])
def test_info_says_yes_to_the_kinds_that_have_samples(imported, name):
    said = {row["name"].split()[1]: row["value"] for row in run_json("tdshow", imported(name), "--info")
            if row["name"].startswith("tdlat ")}
    answers = {kind: run("tdlat", imported(name), kind, "--format", "json", status=None) for kind in said}
    assert said == {kind: "yes" if done.returncode == 0 and json.loads(done.stdout) else "no"
                    for kind, done in answers.items()}
    assert set(said.values()) == {"yes", "no"}


@pytest.mark.parametrize("filters", [
    ["sched_switch: prev_pid == 0 && CPU != 2"],
    ["sys_exit: ret < 0", "irq/.*: common_pid > 0"],
    ['sched_wak.*, sched_switch: comm =~ "^kw" || next_comm == "mix"'],
    ['hrtimer_start: function == "tick_sched_timer"', "sched_process_exec"],
])
def test_a_filter_keeps_what_the_imports_keeps(tmp_path, imported, filters):
    options = [word for text in filters for word in ("--filter", text)]
    run("tdimport", recording("sched-mix.dat"), "-o", tmp_path / "part.db", *options)
    shown = [(row["ts"], row["name"]) for row in run_json("tdshow", imported("sched-mix.dat"), *options)]
    assert shown == query(tmp_path / "part.db", "SELECT ts, name FROM events ORDER BY ts, eid") != []
    assert [row["ts"] for row in run_json("tdshow", imported("sched-mix.dat"), *options, "--tail", 2)] == [
        ts for ts, _ in shown[-2:]]


@pytest.mark.parametrize("name, pid", [("sched-mix.dat", 131), ("text-twin.txt.zst", 15)])
def test_involving_adds_the_events_that_name_the_thread(imported, name, pid):
    everything = run_json("tdshow", imported(name))
    wanted = [row for row in everything if row["pid"] == pid or re.search(rf"pid={pid}\b", row["text"])]
    assert run_json("tdshow", imported(name), "--involving", pid) == wanted
    assert {row["name"] for row in wanted if row["pid"] != pid} >= {"sched_switch", "sched_waking"}


def test_a_host_and_its_guest_merge_as_in_trace_cmd(tmp_path):
    host, guest = (shutil.copy(recording(name), tmp_path) for name in ("kvm.dat", "kvm-guest.dat"))
    theirs = subprocess.run(["trace-cmd", "report", "-N", "-t", "-i", host, "-i", guest], capture_output=True,
                            text=True, errors="replace", check=True).stdout
    done = run("tdshow", host, guest)
    line = re.compile(r"^ *(\S+): .*?-(\d+) +\[(\d+)\] +(?:\S+ +)?([\d.]+): (\S+):", re.M)
    assert line.findall(done.stdout) == line.findall(theirs) != []
    assert "share a clock" not in done.stderr


def test_merged_traces_share_one_selection(tmp_path):
    paths = [tmp_path / "a.dat", tmp_path / "b.dat"]
    for path, event, start in zip(paths, ("softirq_entry", "softirq_exit"), (100, 110)):
        trace = Trace(uname=f"Linux {path.stem} 6.1.0 x86_64")
        for ts in (start, start + 10, start + 20):
            trace.add(ts, 0, event, vec=ts)
        trace.write(path)

    def shown(*options):
        return " ".join(f"{row['trace'][-5]}{row['ts']}" for row in run_json("tdshow", *paths, *options))

    assert shown() == "a100 a110 b110 a120 b120 b130"
    assert shown("--from", "+15ns", "--to", "-5ns") == "a120 b120"
    assert shown("--tail", 2) == "b120 b130" and shown("--around", "+20ns", "-C", 1) == "b110 a120"
    assert shown("--event", "softirq_exit", "--filter", "softirq_exit: vec > 110") == "b120 b130"
    assert "share a clock" in run("tdshow", *paths).stderr


@pytest.mark.parametrize("options, hint", [
    (["--filter", "open: fd == 1"], "open has no field fd"),
    (["--involving", "me"], "me"),
    (["--event", "shced"], "no event matches 'shced'"),
    (["--around", "soon"], "soon"),
    (["--around", "+1s", "--tail", 3], "only one of"),
    (["--context", 3], "--around"),
    (["--info", "--pid", 1], "no selection"),
])
def test_wrong_usage(imported, options, hint):
    assert hint in run("tdshow", imported("probes.dat"), *options, status=2).stderr
