"""The rules that keep the library in layers, checked on its includes and on what its objects link to."""

import graphlib
import re
import subprocess
from collections import defaultdict

import pytest

from support.tools import BUILD, ROOT

LIBRARY = ROOT / "libanalyze"
SOURCES = {str(path.relative_to(LIBRARY)): path.read_text() for path in LIBRARY.rglob("*.[ch]")}


@pytest.fixture(scope="module")
def links():
    """For each C file, the files that define what it uses, with one such symbol."""
    objects = {str(path): name for name in SOURCES if (path := BUILD / f"obj/libanalyze/{name[:-2]}.o").exists()
               and name.endswith(".c")}
    symbols = re.findall(r"^(.*): (\S+) (\w)", subprocess.check_output(["nm", "-APg", *objects], text=True), re.M)
    home = {symbol: objects[path] for path, symbol, kind in symbols if kind in "TDRB"}
    used = defaultdict(dict)
    for path, symbol, kind in symbols:
        if kind == "U" and symbol in home:
            used[objects[path]][home[symbol]] = symbol
    assert len(used) > len(objects) / 2
    return used


def includes(name):
    return re.findall(r'^#include "(\w+/.*)"', SOURCES[name], re.M)


def test_folders_use_only_what_the_tour_of_the_code_allows(links):
    rows = re.findall(r"^\| `libanalyze/(\w+)/` \|.*\| ?([\w, ]*)\|$", (ROOT / "docs/code.md").read_text(), re.M)
    may_use = {folder: re.findall(r"\w+", others) for folder, others in rows}

    def reach(folder):  # a cycle would end in a RecursionError
        return {folder}.union(*map(reach, may_use[folder]))

    allowed = {folder: reach(folder) for folder in may_use}
    assert [f"{name} uses {other}" for name in SOURCES for other in [*includes(name), *links.get(name, ())]
            if other.split("/")[0] not in allowed[name.split("/")[0]]] == []


def circles(graph):
    found = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            found.append(" -> ".join(circle))
            graph = {**graph, circle[0]: set(graph[circle[0]]) - {circle[1]}}


def test_no_files_use_each_other_in_a_circle(links):
    assert circles({name: includes(name) for name in SOURCES}) == []
    assert circles(links) == []


def test_no_type_name_has_two_meanings():
    homes = defaultdict(list)
    for name, text in [*SOURCES.items(), *((path.name, path.read_text()) for path in ROOT.glob("include/td/*.h"))]:
        for tag in re.findall(r"\b(?:struct|enum|union) (td_\w+) \{", text):
            homes[tag].append(name)
    assert {tag: names for tag, names in homes.items() if len(names) > 1} == {}


def literals(text):
    """The strings of a C file, with those that stand side by side joined."""
    string = r'"(?:[^"\\\n]|\\.)*"'
    tokens = re.findall(rf"//.*|/\*[\s\S]*?\*/|'(?:[^'\\]|\\.)+'|((?:{string}\s*)+)", text)
    return ["".join(part[1:-1] for part in re.findall(string, run)) for run in tokens if run]


def test_only_the_model_spells_sql_about_our_tables():
    declared = "".join(path.read_text() for path in (ROOT / "schemas").rglob("*.sql"))
    tables = "|".join(re.findall(r"CREATE (?:TABLE|VIEW) (\w+)", declared) + ["event_text"])
    sql = rf"\b(?:FROM|JOIN|INTO|UPDATE) (?:\S+\.)?(?:{tables})\b"
    found = {(name, text) for name in SOURCES for text in literals(SOURCES[name]) if re.search(sql, text)}
    assert len({name for name, _ in found if name.startswith("model/")}) > 20
    advice = ("is in the table thread: JOIN", "buckets() takes")  # for people, and never run
    assert [(name, text) for name, text in sorted(found)
            if not name.startswith("model/") and not any(words in text for words in advice)] == []
