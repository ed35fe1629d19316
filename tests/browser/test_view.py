"""tdview's page, driven with the mouse and the keys. What it shows is checked against SQL."""

import re
import shutil
from contextlib import ExitStack

import pytest

from support.reports import Script
from support.tools import query, recording, run, run_json, value
from support.viewer import Page, Server, seconds

WHITE, GREEN, YELLOW = [255, 255, 255], [47, 158, 91], [224, 168, 0]
INVERSION = "from=9.110000000&to=9.160000000"
WORST_WAIT = "SELECT ts, dur, pid, cpu FROM sched_wait WHERE kind = 'wakeup' ORDER BY dur DESC LIMIT 1"


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """The server of a recording, whose database is its attribute."""
    folder, servers = tmp_path_factory.mktemp("served"), {}
    with ExitStack() as stack:
        def of(name):
            if name not in servers:
                run("tdimport", recording(name), "-o", folder / f"{name}.db")
                servers[name] = stack.enter_context(
                    Server(folder / f"{name}.db", "--no-open", "--sysroot", recording("stacks-sysroot")))
                servers[name].database = folder / f"{name}.db"
            return servers[name]

        yield of


@pytest.fixture
def show(browser, serve):
    def opened(name, fragment="", **options):
        server = serve(name)
        return Page(browser, f"{server.page}#{fragment}", **options), server.database

    yield opened
    assert [error for error in browser.errors if "exceptionDetails" in error] == []


def around(ts, dur):
    return f"from={seconds(ts - dur)}&to={seconds(ts + 2 * dur)}"


@pytest.mark.parametrize("name", ["sched-mix.dat", "arch-i686-funcgraph.dat", "instances.dat", "text-graph.txt.zst"])
def test_it_loads_only_from_its_server_and_without_errors(browser, show, serve, name):
    page, database = show(name)
    assert browser.errors == [] and all(url.startswith(serve(name).page) for url in browser.requests)
    assert "cpu:0" in page.tracks()


def test_the_slices_and_states_that_are_drawn_are_those_of_the_tables(show):
    page, database = show("inversion.dat", f"{INVERSION}&pin=thread:127")
    inside = "dur > 300000 AND ts > 9110000000 AND ts + dur < 9160000000"
    slices = query(database, f"SELECT ts, dur, comm, pid FROM sched_slice JOIN thread USING (utid) "
                             f"WHERE cpu = 1 AND {inside}")
    assert len(slices) >= 4
    for ts, dur, comm, pid in slices:
        x, y = page.point("cpu:1", ts + dur // 2, below=3)
        assert (page.colors([(x, y)]) == [WHITE]) == (pid == 0)
        assert page.hover((x, y)).startswith(f"{comm} ({pid})" if pid else "Idle")
        assert f"from {seconds(ts)}" in page.hover((x, y))
    [(ts, dur)] = query(database, f"SELECT ts, dur FROM thread_state JOIN thread USING (utid) "
                                  f"WHERE pid = 127 AND state GLOB 'R*' AND dur > 30000000 AND {inside}")
    (left, y), right = page.point("thread:127", ts, below=2), page.x(ts + dur)
    assert page.colors([(left - 2, y), (left + 2, y), (right - 2, y), (right + 2, y)]) == [GREEN, YELLOW, YELLOW, GREEN]


def test_wheel_and_drag_zoom_and_pan(browser, show):
    page, _ = show("inversion.dat", INVERSION)
    x, y = page.point("cpu:0", 9_120_000_000)
    browser.mouse("Moved", x, y)
    browser.mouse("Wheel", x, y, deltaX=0, deltaY=-240)
    start, end = page.view()
    assert end - start == pytest.approx(25e6, abs=2) and page.x(9_120_000_000) == pytest.approx(x, abs=1)
    browser.drag((x, y), (x + 200, y))
    assert page.x(9_120_000_000) == pytest.approx(x + 200, abs=1)
    for _ in range(14):
        browser.mouse("Wheel", x, y, deltaX=0, deltaY=-480)
    browser.wait_for("document.getElementById('span').textContent.includes(' ns ')")
    browser.press("0")
    start, end = page.view()
    assert start < 8_967_000_000 and end > 9_759_000_000


@pytest.mark.parametrize("key, longer, later", [("w", -1, 1), ("s", 1, -1), ("a", 0, -1), ("d", 0, 1)])
def test_keys_zoom_and_pan(browser, show, key, longer, later):
    """Each from a fresh view, since a key acts for as long as it is down, which the machine's load decides."""
    page, _ = show("inversion.dat", INVERSION)
    start, end = page.view()
    browser.press(key)
    new_start, new_end = page.view()
    growth = new_end - new_start - (end - start)
    assert (new_start - start) * later > 0
    assert growth * longer > 0 if longer else abs(growth) <= 1


def test_a_click_tells_who_woke_the_thread_and_the_arrow_keys_go_on(browser, show, serve):
    [(ts, dur, pid, cpu, waker)] = query(
        serve("inversion.dat").database,
        "SELECT ts, dur, w.pid, cpu, t.comm || ' (' || t.pid || ')' FROM sched_wait w JOIN thread t"
        " ON t.utid = waker_utid WHERE w.pid = 128 AND ts > 9150000000 LIMIT 1")
    page, database = show("inversion.dat", f"{around(ts, dur)}&pin=thread:{pid}")
    browser.click_at(*page.point(f"cpu:{cpu}", ts + dur + dur // 2))
    facts = page.facts()
    assert (facts["pid"], facts["ts"], facts["wait_ts"], facts["waker"]) == (
        str(pid), seconds(ts + dur), seconds(ts), waker)
    [arrow_start] = page.colors([page.point(f"cpu:{cpu}", ts, below=10)])  # the waker ran on the same CPU
    assert max(arrow_start) < 60
    browser.press("ArrowRight")
    assert page.facts()["ts"] == seconds(
        value(database, "SELECT min(ts) FROM sched_slice WHERE cpu = ? AND ts > ?", cpu, ts + dur))


def test_a_sleep_shows_its_stacks(browser, show, serve):
    [(ts, dur, pid)] = query(serve("stacks.dat").database,
                             "SELECT ts, dur, pid FROM thread_state JOIN thread USING (utid) WHERE pid = 176"
                             " AND blocked_function = 'do_nanosleep' AND user_stack_id LIMIT 1")
    page, _ = show("stacks.dat", f"{around(ts, dur)}&pin=thread:{pid}")
    browser.click_at(*page.point(f"thread:{pid}", ts + dur // 2))
    page.settle()
    kernel, user = browser.each("#selection pre")
    assert "do_nanosleep" in kernel.split() and "main" in user.split()


def test_a_range_lists_who_ran(browser, show):
    page, database = show("inversion.dat", INVERSION)
    browser.drag(page.point("cpu:1", 9_115_000_000), page.point("cpu:1", 9_140_000_000), shift=True)
    start, end = (int(time.replace(".", "")) for time in page.link()["range"].partition("@")[2].split(","))
    assert (start, end) == pytest.approx((9_115_000_000, 9_140_000_000), abs=50_000)
    assert [(int(row[1]), row[3]) for row in page.rows("#selection")] == [
        (pid, f"{100 * ran / (end - start):.1f}%") for pid, ran in query(
            database, "SELECT pid, sum(min(ts + dur, ?2) - max(ts, ?1)) FROM sched_slice JOIN thread USING (utid)"
                      " WHERE cpu = 1 AND ts < ?2 AND ts + dur > ?1 GROUP BY utid ORDER BY 2 DESC", start, end)]
    browser.press("y")
    [answer] = run_json("tdwhy", database, "--on-cpu", 1, "--from", seconds(start), "--to", seconds(end))
    assert page.text("#why .verdict") == answer["verdict"]


def test_why_gives_the_verdict_of_tdwhy_and_brings_the_chain_to_the_top(browser, show):
    page, database = show("inversion.dat", f"{INVERSION}&search=inv-high")
    browser.click_at(*page.point("thread:128", 9_130_000_000), times=2)
    [delay] = run_json("tdwhy", database, "--pid", 128, "--at", "9.13")
    assert page.text("#why .verdict") == delay["verdict"]
    assert [row[1] for row in page.rows("#why")] == [f"{100 * part['dur'] / delay['dur']:.1f}%"
                                                     for part in delay["parts"]]
    assert page.tracks()[:4] == ["thread:128", "thread:127", "thread:129", "cpu:1"]
    woken = value(database, "SELECT ts FROM sched_wait WHERE pid = 128 AND ts > 9130000000 LIMIT 1")
    [arrow_start] = page.colors([page.point("thread:127", woken, below=8)])
    assert max(arrow_start) < 60
    assert "Why: inv-medium (129)" in page.hover(page.point("thread:128", 9_130_000_000))


def test_why_on_a_wait_leaves_out_the_sleep_before_it(browser, show, serve):
    [(ts, dur)] = query(serve("inversion.dat").database,
                        "SELECT ts, dur FROM sched_wait WHERE pid = 128 AND ts > 9150000000 LIMIT 1")
    page, database = show("inversion.dat", f"{around(ts, dur)}&pin=thread:128")
    browser.click_at(*page.point("thread:128", ts + dur // 2))
    page.settle()
    browser.click("#selection .primary")
    [delay] = run_json("tdwhy", database, "--pid", 128, "--from", seconds(ts), "--to", seconds(ts + dur))
    assert page.text("#why .verdict") == delay["verdict"]


def test_findings_lead_to_their_place_and_back_returns(browser, show):
    page, database = show("inversion.dat")
    findings, whole = run_json("tdwhy", database, "--findings"), page.view()
    assert [finding["text"] in text for finding, text in zip(findings, browser.each(".finding"))] == [
        True] * len(findings)
    browser.click("#findings a")
    start, end = page.view()
    assert start < findings[0]["ts"] < end and end - start < 3 * findings[0]["dur"]
    assert "inv-high (128)" in page.text("#why h2")
    browser.evaluate("history.back()")
    browser.wait_for("!document.getElementById('findings').hidden")
    assert page.view() == whole and page.tracks()[0] == "group:cpu"


def test_a_link_restores_the_view(browser, show):
    page, _ = show("inversion.dat", INVERSION)
    browser.click_at(*page.point("cpu:1", 9_130_000_000))
    browser.press("p")
    browser.press("/")
    browser.call("Input.insertText", text="chain")
    before = page.link(), page.tracks(), page.facts()
    assert before[0]["pin"] == "cpu:1" and before[2]["comm"] == "inv-medium"
    page = Page(browser, browser.evaluate("location.href"))
    assert (page.link(), page.tracks(), page.facts()) == before


def test_the_options_choose_the_first_view(browser, serve):
    with Server(serve("inversion.dat").database, "--no-open", "--pid", 128, "--at", "9.13") as server:
        page = Page(browser, server.url)
        start, end = page.view()
        assert (start + end) // 2 == 9_130_000_000 and end - start < 20_000_000
        assert page.tracks()[0] == "thread:128" and page.facts()["state"] == "S"
        assert browser.each("#alert", "[e.hidden, e.textContent]") == [[True, ""]]
        server.stop()
        browser.press("w")
        assert "tdview has stopped" in browser.wait_for("document.querySelector('#alert:not([hidden])')?.innerText")


def test_rows_of_tdlat_and_of_sql_lead_to_the_timeline(browser, show):
    page, database = show("inversion.dat", "tab=latency")
    [(ts, dur, pid, _)] = query(database, WORST_WAIT)
    browser.click("#latency tbody tr")
    assert page.link()["select"] == f"thread:{pid}@{seconds(ts)}" and f"thread:{pid}" in page.tracks()
    browser.press("y")
    assert f"({pid})" in page.text("#why h2")

    browser.press("6")
    sql = "SELECT * FROM span WHERE kind = 'irq' ORDER BY dur DESC"
    browser.evaluate("document.querySelector('#sql textarea').value = ''")
    browser.type("#sql textarea", sql)
    browser.click("#sql [name=run]")
    assert len(page.rows("#sql")) == len(query(database, sql))
    browser.click("#sql tbody td")
    browser.press("2")
    assert (page.facts()["kind"], page.facts()["ts"]) == ("irq", seconds(query(database, sql)[0][1]))


def test_an_endless_query_leaves_the_page_alive_and_can_be_cancelled(browser, show):
    page, _ = show("inversion.dat", f"{INVERSION}&tab=sql")
    point = page.point("cpu:1", 9_130_000_000)
    browser.evaluate("document.querySelector('#sql textarea').value = ''")
    browser.type("#sql textarea", "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n")
    browser.click("#sql [name=run]")
    browser.click_at(*point)
    browser.wait_for("document.getElementById('selection').textContent.includes('inv-medium')")
    browser.press("6")
    browser.click("#sql [name=cancel]")
    assert page.text("#sql .result") == "Cancelled."
    browser.evaluate("document.querySelector('#sql textarea').value = 'SELECT 9223372036854775807'")
    browser.click("#sql [name=run]")
    assert page.rows("#sql") == [["9223372036854775807"]]


def test_the_list_of_events_and_the_timeline_follow_each_other(browser, show):
    page, database = show("inversion.dat", f"{INVERSION}&tab=events")
    assert browser.each("#events [aria-current=true] td")[0] == seconds(
        value(database, "SELECT min(ts) FROM events WHERE ts >= 9135000000"))
    browser.type("#events [name=event]", "sched_switch")
    browser.type("#events [name=cpu]", "1")
    browser.press("Enter")
    switches = query(database, "SELECT ts, next_comm FROM sched_switch WHERE common_cpu = 1")
    assert [row[0] for row in page.rows("#events")] == [seconds(ts) for ts, _ in switches]
    browser.type("#events [name=filter]", "sched_switch: next_prio < 100")
    browser.press("Enter")
    switches = query(database, "SELECT ts, next_comm FROM sched_switch WHERE common_cpu = 1 AND next_prio < 100")
    assert [row[0] for row in page.rows("#events")] == [seconds(ts) for ts, _ in switches]
    browser.click("#events tbody td")
    start, end = page.view()
    assert start < switches[0][0] < end
    browser.press("2")
    assert page.facts()["next_comm"] == switches[0][1]


def test_nested_spans_intervals_and_fields_have_tracks(browser, serve):
    database = serve("probes.dat").database
    [(ts, dur, name, pid)] = query(database, "SELECT ts, dur, name, pid FROM span JOIN thread USING (utid)"
                                             " WHERE kind = 'marker' AND depth = 1 LIMIT 1")
    with Server(database, "--no-open", "--define", f"mine=SELECT {ts} AS ts, {dur} AS dur, 'given' AS name") as server:
        page = Page(browser, f"{server.page}#{around(ts, dur)}&pin=thread:{pid},kind:mine")
        assert page.hover(page.point(f"thread:{pid}", ts + dur // 2, below=24)).startswith("frame: marker")
        assert page.hover(page.point(f"thread:{pid}", ts + dur // 2, below=38)).startswith(f"{name}: marker")
        assert page.hover(page.point("kind:mine", ts + dur // 2)).startswith("mine: given")
        browser.click_at(*page.point(f"thread:{pid}", ts + dur // 2))
        for expected in ("frame", name):
            page.settle()
            browser.press("ArrowDown")
            assert page.facts()["name"] == expected
        plot = "sched_switch.next_pid:cpu"
        browser.type("#plot", plot)
        browser.press("Enter")
        [(at, cpu, number)] = query(database, "SELECT ts, common_cpu, next_pid FROM sched_switch WHERE ts > ? LIMIT 1",
                                    ts)
        page = Page(browser, f"{server.page}#{around(at, 500)}&pin={page.link()['pin']}")
        assert page.hover(page.point(f"plot:{plot}", at)).startswith(f"{plot} = {cpu}: {number}")


@pytest.mark.parametrize("name, kind", [("frames.dat", "frame"), ("cyclictest.dat", "cycle")])
def test_why_explains_the_whole_of_a_frame_or_a_cycle(browser, serve, name, kind):
    options = serve(name).database, "--define", 'frame=print[buf =~ "NewFrame"]..print[buf =~ "NewFrame"]'
    with Server(*options, "--no-open") as server:
        page = Page(browser, f"{server.page}#tab=latency")
        browser.evaluate(f"(e => {{ e.value = '{kind}'; e.dispatchEvent(new Event('change', {{bubbles: true}})); }})"
                         "(document.querySelector('#latency [name=kind]'))")
        page.settle()
        browser.click("#latency tbody td")
        page.settle()
        browser.press("y")
        [worst] = run_json("tdlat", *options, kind, "--worst", 1)
        assert page.link()["why"] == f"{worst['pid']}@{seconds(worst['ts'])},{seconds(worst['ts'] + worst['dur'])}"


def test_a_row_of_tdlat_finds_its_span_at_any_depth(browser, show):
    page, database = show("arch-i686-funcgraph.dat", "tab=latency")
    browser.evaluate("document.querySelector('#latency [name=kind]').value = 'function'")
    browser.click("#latency [name=worst]")
    calls = query(database, "SELECT ts, name, depth FROM span WHERE kind = 'function' ORDER BY dur DESC LIMIT 200")
    row = max(range(len(page.rows("#latency"))), key=lambda n: calls[n][2])
    assert calls[row][2] > 4
    browser.click("#latency tbody tr > td:first-child", row)
    assert (page.facts()["ts"], page.facts()["name"]) == (seconds(calls[row][0]), calls[row][1])


def test_a_guests_delay_leads_to_the_thread_on_its_host(browser, tmp_path):
    guest, host = (shutil.copy(recording(name), tmp_path) for name in ("kvm-guest.dat", "kvm.dat"))
    with Server(guest, "--host", host, "--no-open") as server:
        page = Page(browser, server.url)
        assert {"cpu:1", "host/cpu:2"} <= set(page.tracks())
        browser.click("#findings p button")
        assert page.text("#why h2").startswith("periodic-1")
        assert (page.facts("#why")["reason"], page.facts("#why")["culprit"]) == ("host", "host-hog (200)")
        assert "host/thread:200" in page.tracks()[:4]
        assert page.hover(page.point("host/cpu:2", 54_000_000_000)).startswith("host-hog (200)")
    assert run("tdview", guest, "--host", guest, "--no-open", status=(1, 2)).stdout == ""


def test_run_queues_are_those_of_the_table(browser, show):
    page, database = show("inversion.dat", INVERSION)
    browser.click('#names [data-track="group:runqueue"] button')
    depth = value(database, "SELECT depth FROM td_runqueue WHERE cpu = 1 AND 9130000000 BETWEEN ts AND ts + dur")
    assert page.hover(page.point("runqueue:1", 9_130_000_000)).startswith(f"CPU 1 run queue: {depth}\n")


def test_lost_and_unknown_time_is_marked(show, serve):
    [(cpu, start, end, count)] = query(serve("lost.dat").database, "SELECT cpu, start_ts, end_ts, count FROM lost"
                                       " WHERE start_ts AND count ORDER BY end_ts - start_ts DESC LIMIT 1")
    page, _ = show("lost.dat", around(start, end - start))
    x, y = page.point(f"cpu:{cpu}", (start + end) // 2, below=3)
    assert [209, 52, 63] in page.colors([(x + i, y) for i in range(6)])
    assert f"{count:,} events of CPU {cpu} lost" in page.hover((x, y))
    page, database = show("inversion.dat")
    first = value(database, "SELECT min(ts) FROM sched_slice WHERE cpu = 1")
    assert page.hover(page.point("cpu:1", first - 10_000_000)) == "The trace does not tell."


def test_without_scheduling_a_thread_shows_the_losses_and_no_thread_names_a_process(browser, tmp_path):
    (tmp_path / "t.txt").write_text("".join(
        f" worker-{pid} ( 10) [000] .... 5.{ms:03}000: tracing_mark_write: step\n" if pid else "CPU:0 [LOST 7 EVENTS]\n"
        for pid, ms in ((11, 0), (12, 10), (0, 0), (11, 90), (12, 100))))
    with Server(tmp_path / "t.txt", "--no-open") as server:
        page = Page(browser, server.url)
        assert "7 events of CPU 0 lost" in page.hover(page.point("thread:11", 5_050_000_000))
        assert "Process 10, 2 threads" in page.text('#names [data-track="group:process-10"]')


def test_themes_and_help(browser, show):
    page, _ = show("inversion.dat", INVERSION, scheme="dark")
    idle = page.point("cpu:3", 9_130_000_000)
    assert max(page.colors([idle])[0]) < 40
    browser.press("t")
    assert page.colors([idle]) == [WHITE]
    browser.wait_for("document.cookie")  # it is stored by another process
    page, _ = show("inversion.dat", INVERSION, scheme="dark")
    assert page.colors([idle]) == [WHITE]
    browser.call("Network.clearBrowserCookies")
    browser.press("?")
    assert "W and S" in page.text("dialog[open]")
    browser.press("Escape")
    browser.wait_for("!document.querySelector('dialog[open]')")


def test_names_are_text_and_times_of_day_keep_their_nanoseconds(browser, tmp_path):
    names, date = ["</title><i>", "\"><i a='", "<img src=x>", "]]><i>&amp;"], 1_700_000_000_123_456_789
    script = Script({pid: (name, 120) for pid, name in enumerate(names, 1)})
    for pid in range(1, 5):
        script.cycles(date + pid * 10_000_001, pid, [5001 * pid])
    with Server(script.write(tmp_path / "<i>.dat"), "--no-open") as server:
        page = Page(browser, f"{server.page}#tab=latency")
        assert {f"{name} ({pid})" for pid, name in enumerate(names, 1)} <= set(browser.each("#names .name"))
        browser.click("#latency tbody td")
        for tab in "2y5":
            browser.press(tab)
            page.settle()
        assert page.facts()["ts"] == seconds(query(tmp_path / "<i>.db", WORST_WAIT)[0][0])
        assert browser.each("i, img") == [] and browser.errors == []


def test_many_threads_and_cpus_are_scrolled_and_searched(browser, tmp_path):
    threads, cpus = 100_000, 256
    script = Script({pid: (f"worker-{pid}", 120) for pid in range(1, threads + 1)}, cpus=cpus)
    for pid in range(1, threads + 1):
        script.switch(pid * 1000, pid, cpu=pid % cpus)
    with Server(script.write(tmp_path / "many.dat"), "--no-open") as server:
        page = Page(browser, server.url)
        assert len(page.tracks()) < 40
        browser.mouse("Wheel", 100, 300, deltaX=0, deltaY=6300)
        browser.wait_for("document.querySelector('[data-track=\"cpu:255\"]') !== null")
        browser.type("#search", "worker-9999")
        found = [track for track in page.tracks() if re.match("thread:", track)]
        assert sorted(found) == sorted(f"thread:{pid}" for pid in [9999, *range(99990, 100000)])
