"""What every tool's command line has in common."""

import re
import shutil
import subprocess

import pytest

from support.tools import ROOT, run

TOOLS = sorted(path.stem for path in (ROOT / "tools").glob("*.c"))


@pytest.mark.parametrize("name", TOOLS)
def test_help_man_page_and_completion_agree(name):
    help_text = run(name, "--help").stdout
    options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", help_text.partition("\nOptions:\n")[2], re.M)
    assert {"--help", "--version", "--quiet"} <= set(options)
    examples = re.findall(rf"^  {name}\b(.*)", help_text.partition("\nExamples:\n")[2], re.M)
    shown = {word for example in examples for word in re.findall(r" (--[\w-]+)", example)}
    assert shown and shown <= set(options)

    script = run(name, "--print-completion").stdout + f'_{name} {name} -- {name}; echo "${{COMPREPLY[@]}}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == options

    page = run(name, "--print-man").stdout
    assert all(option.replace("-", "\\-") in page for option in options)
    if shutil.which("groff"):
        assert subprocess.run(["groff", "-k", "-man", "-ww", "-z"], input=page, text=True,
                              capture_output=True).stderr == ""


@pytest.mark.parametrize("arguments, words", [
    (["--fromat", "csv"], "did you mean --format?"),
    (["-format", "csv"], "did you mean --format?"),
    (["--format", "xml"], "use table, csv"),
    (["--format"], "needs a value"),
    (["--quiet=yes"], "takes no value"),
    (["--buffer", "a", "--buffer", "b"], "only once"),
    (["--\x1b[2J"], "--\\x1b[2J"),
])
def test_wrong_usage(arguments, words):
    done = run("tdsql", "--list", *arguments, status=2)
    assert words in done.stderr and not done.stdout


def test_options_go_anywhere_until_two_dashes(imported):
    database = imported("lost.dat")
    done = run("tdsql", "-qpn=7", database, "SELECT :n AS n", "--format=csv")
    assert (done.stdout, done.stderr) == ("n\n7\n", "")
    assert "--help: " in run("tdsql", "--", "--help", "SELECT 1", status=1).stderr
