"""The HTML report and the flame graph, as a browser shows them."""

import re
import shutil

import pytest

from support.browser import Browser
from support.reports import Script, planted_names
from support.tools import recording, run


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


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


def test_a_batchs_index_fits_the_window_and_leads_to_the_reports(browser, tmp_path):
    run("tdbatch", recording("inversion.dat"), recording("arch-s390x.dat"), "-o", tmp_path)
    browser.open(tmp_path / "index.html", width=400)
    assert browser.errors == [] and browser.evaluate("document.documentElement.scrollWidth") <= 400
    browser.loaded = False
    browser.click("#causes td a")
    while not browser.loaded:
        browser.receive()
    assert browser.each("h1") == ["Trace report: inversion.dat"]
