"""The HTML report and the flame graph, as a browser shows them."""

import re
import shutil

import pytest

from support.reports import START, Script, planted_names
from support.tools import recording, run


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")

    def of(name):
        path = folder / f"{name}.html"
        if not path.exists():
            run("tdreport", shutil.copy(recording(name), folder), "-o", path,
                "--sysroot", recording("stacks-sysroot"))
        return path

    return of


def brightness(browser, style):
    color = browser.evaluate(f"getComputedStyle(document.body).{style}")
    return sum(map(int, re.findall(r"\d+", color)[:3])) / 3


@pytest.mark.parametrize("name", ["sched-mix.dat", "lost.dat", "stacks.dat", "timerlat.dat"])
@pytest.mark.parametrize("width", [1200, 400])
def test_it_loads_nothing_else_has_no_errors_and_fits_the_window(browser, page, name, width):
    browser.open(page(name), width=width)
    assert browser.requests == [page(name).as_uri()]
    assert browser.errors == []
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert all(browser.each("nav a", "document.querySelector(e.hash) !== null"))


def test_light_and_dark_follow_the_system_and_the_switch(browser, page):
    for scheme, dark in (("light", False), ("dark", True)):
        browser.open(page("inversion.dat"), scheme)
        for expected in (dark, not dark, dark):
            paper, ink = brightness(browser, "backgroundColor"), brightness(browser, "color")
            assert (paper < ink) == expected and abs(paper - ink) > 150
            browser.click("#theme")
        browser.open(page("lost.dat"), scheme)  # another report has the theme that was chosen last
        assert (brightness(browser, "backgroundColor") < 128) == (not dark)
        browser.evaluate("localStorage.clear()")


@pytest.mark.parametrize("width", [400, 800])
def test_a_narrow_window_keeps_charts_legible_and_headings_in_sight(browser, page, width):
    browser.open(page("inversion.dat"), width=width)
    assert min(browser.each("svg.chart", "11 * e.getScreenCTM().a")) >= 9
    browser.click("nav a[href='#incidents']")
    browser.wait_for("location.hash === '#incidents'")
    browser.next_frame()
    [menu], [heading] = (browser.each(part, "e.getBoundingClientRect().toJSON()") for part in ("nav", "#incidents h2"))
    assert max(menu["bottom"], 0) <= heading["top"] < 150


def test_on_paper_it_is_light_keeps_its_colors_and_fits(browser, page):
    browser.open(page("sched-mix.dat"), width=703)  # A4 within its margins
    browser.click("#theme")
    browser.evaluate("localStorage.clear(); dispatchEvent(new Event('beforeprint'))")
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert brightness(browser, "color") < 60
    assert set(browser.each(".legend span", "getComputedStyle(e, '::before').printColorAdjust")) == {"exact"}
    assert max(browser.each("table, svg.chart", "e.getBoundingClientRect().right")) <= 704
    assert browser.each("details:not([open])") == []


def test_tables_sort_by_value_and_not_by_text(browser, page):
    browser.open(page("inversion.dat"))
    table = "#latency figure:first-of-type"
    column = browser.each(f"{table} th").index("max")
    cells = f"{table} td:nth-child({column + 1})"

    def shown():
        units = {"ns": 1, "us": 1e3, "ms": 1e6}
        return [float(number) * units[unit] for number, unit in map(str.split, browser.each(cells))]

    before = shown()
    assert before != sorted(before, reverse=True)
    browser.click(f"{table} th button", column)
    assert shown() == sorted(before, reverse=True)
    browser.click(f"{table} th button", column)
    assert shown() == sorted(before)


def test_an_incident_draws_its_culprit_to_scale(browser, page):
    browser.open(page("inversion.dat"))
    chart = "#incidents figure:first-of-type"
    start, end = browser.each(f"{chart} .guide", "e.getBBox().x")
    marks = browser.each(f"{chart} rect.red", "[e.textContent, e.getBBox().width]")
    widest = max(width for tip, width in marks if tip.startswith("inv-medium (129):"))
    assert widest / (end - start) == pytest.approx(34.738452 / 38.274056, abs=0.005)


def test_the_plot_and_the_histogram_show_the_late_wakeup(browser, page):
    browser.open(page("inversion.dat"))
    _, highest = min(browser.each("#latency circle", "[e.cy.baseVal.value, e.textContent]"))
    assert highest == "hog-victim (133): 21.0 ms at 9.522912845"
    bars = browser.each("#latency figure.half", "Array.from(e.querySelectorAll('.marks title'), "
                                                "tip => parseInt(tip.textContent))")
    assert sum(bars[0]) == 74 + 11  # wakeups and new threads in waits.tsv


def test_names_are_text(browser, page, tmp_path):
    browser.open(page("sched-mix.dat"))
    assert set(planted_names()) <= set(browser.each("td"))
    assert browser.each("b") == []

    names = ["</title><i>", "\"><i a='", "</script><i>", "]]><i>&amp;"]
    script = Script({pid: (name, 120) for pid, name in enumerate(names, 1)})
    for pid in range(1, 5):
        script.cycles(pid * 10_000_000, pid, [5000 * pid])
    run("tdreport", script.write(tmp_path / "<i>.dat"), "-o", tmp_path / "names.html")
    browser.open(tmp_path / "names.html")
    assert browser.each("i") == [] and browser.errors == []
    assert set(names) <= set(browser.each("td"))
    assert browser.evaluate("document.title").endswith("<i>.dat")


@pytest.mark.parametrize("alone", [False, True])
def test_the_flame_graph_zooms_and_searches(browser, page, tmp_path, alone):
    path, graph = page("stacks.dat"), "#stacks figure:first-of-type "
    if alone:
        [first, *_] = re.findall(r"<svg xmlns.*?</script>\n</svg>", path.read_text(), re.S)
        path, graph = tmp_path / "flame.svg", ""
        path.write_text(first)
    browser.open(path)
    frames = f"{graph}.frame"
    names = browser.each(f"{frames} text")
    total = int(browser.each(frames, "e.dataset.weight")[0])

    def width(name):
        return browser.each(f"{frames} rect", "e.getBoundingClientRect().width")[names.index(name)]

    assert width("toucher") / width("all") == pytest.approx(8 / total, abs=0.002)
    browser.click(f"{frames} rect", names.index("toucher"))
    assert browser.each(f"{graph}.status")[0].startswith("toucher (8, ")
    assert width("lib_touch") == pytest.approx(width("all")) and width("outer") == 0

    browser.click(f"{graph}button")
    assert width("outer") > 0
    browser.type(f"{graph}input", "^(toucher|lib_touch)$")
    assert browser.each(f"{frames}.match text") == ["toucher", "lib_touch"]
    assert browser.each(f"{graph}.status") == [f"Matches cover {100 * 8 / total:.1f}%"]
    assert browser.errors == []


def test_the_flame_graph_is_walked_with_the_keys(browser, page):
    browser.open(page("stacks.dat"))
    graph = "#stacks figure:first-of-type"
    browser.click(f"{graph} button")
    for key in ("Tab", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowUp", "Enter"):
        browser.press(key)
    frames = browser.each(f"{graph} .frame", "[e.getAttribute('y'), e.firstChild.textContent, e.getAttribute('width')]")
    _, tip, width = [frame for frame in frames if frame[0] == frames[1][0]][1]
    assert browser.each(f"{graph} .status") == [tip] and width == "100%"


def test_flame_search_takes_names_as_they_are_and_counts_what_is_not_drawn(browser, tmp_path):
    threads = 2000  # more than a report draws
    script = Script({pid: (f"[t{pid % 2}]{pid}", 120) for pid in range(1, threads + 1)})
    script.define("ftrace", "kernel_stack", ["int size", "unsigned long caller[8]"])
    for pid in range(1, threads + 1):
        script.switch(pid * 1000, pid)
        script.add(START + pid * 1000 + 1, 0, "kernel_stack", common_pid=pid - 1, size=1, caller=[pid] + [0] * 7)
    run("tdreport", script.write(tmp_path / "wide.dat"), "-o", tmp_path / "wide.html")
    browser.open(tmp_path / "wide.html")
    graph = "#stacks figure:first-of-type"
    assert "narrowest are not drawn" in browser.each(f"{graph} .status")[0]
    browser.type(f"{graph} input", "[t1]")
    share = re.match(r"Matches cover ([\d.]+)%", browser.each(f"{graph} .status")[0])[1]
    assert float(share) == pytest.approx(50, abs=0.2)


def test_a_batchs_index_fits_the_window_and_leads_to_the_reports(browser, tmp_path):
    run("tdbatch", recording("inversion.dat"), recording("arch-s390x.dat"), "-o", tmp_path)
    browser.open(tmp_path / "index.html", width=400)
    assert browser.errors == [] and browser.evaluate("document.documentElement.scrollWidth") <= 400
    browser.follow("#causes td a")
    assert browser.each("h1") == ["Trace report: inversion.dat"]
