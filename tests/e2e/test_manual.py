"""The manual's console examples, run as they are written; "..." stands for any text."""

import os
import re
import subprocess

import pytest

from support.tools import BUILD, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.S | re.M):
        yield from re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


def tidied(text):
    return "".join(line.rstrip() + "\n" for line in text.strip("\n").splitlines())


def pattern(shown):
    lines = ("(?:.*\n)*?" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
             for line in tidied(shown).splitlines())
    return "".join(lines)


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_print_what_they_show(page, tmp_path):
    subprocess.run(["cp", "-rs", ROOT / "samples", tmp_path], check=True)
    for made_by_hand in tmp_path.glob("samples/**/*.db*"):
        made_by_hand.unlink()
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "python").symlink_to(ROOT / "python")
    environment = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}
    environment.pop("COLUMNS", None)
    for command, shown in examples(page):
        if "TD_SANITIZED" in environment and re.search(r"\b(python3|sqlite3)\b.*(samples/.*\.py|tdsqlite)", command):
            continue  # an unsanitized program cannot load a sanitized library
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode < 6, f"$ {command}\n{done.stdout}"
        assert re.fullmatch(pattern(shown), tidied(done.stdout)), f"$ {command}\n{done.stdout}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in *PAGES, ROOT / "CHANGELOG.md":
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_commands_have_only_options_that_their_tool_takes():
    helps = {tool.name: run(tool.name, "--help").stdout for tool in (BUILD / "bin").iterdir()}
    commands = [(page.name, *command) for page in (*PAGES, ROOT / "CHANGELOG.md")
                for command in re.findall(rf"(?:^|`)({'|'.join(helps)}) ([^`#\n]*)", page.read_text(), re.M)]
    assert len(commands) > 50
    assert [(page, tool, option) for page, tool, arguments in commands
            for option in re.findall(r"(?<!\S)--?[a-zA-Z][a-z-]*", arguments)
            if not re.search(rf" {option}[ ,\n]", helps[tool])] == []


def test_the_general_recording_line_is_the_same_everywhere(imported):
    lines = {line for page in PAGES
             for line in re.findall(r"trace-cmd record -C mono -e sched -e [^`\n]*", page.read_text())}
    assert len(lines) == 1
    assert lines.pop() in run("tdwhy", imported("empty.dat"), status=1).stderr
