"""Names from a trace stay text where Markdown is rendered as a forge does it."""

import html
import re
import subprocess

import pytest

from support.reports import MS, Script
from support.tools import run

NAMES = ["www.example.com", "@name", "a@example.com", "http://a.b/c_d_", "`@x` *www.a.b*", "\\@team|WWW.a.b"]


@pytest.mark.parametrize("command", [["tdlat"], ["tdreport"], ["tdwhy", "--worst", "9"]], ids=lambda words: words[0])
def test_no_name_becomes_a_link_or_a_mention(command, tmp_path):
    script = Script({10 + index: (name, 120) for index, name in enumerate(NAMES)})
    for index in range(len(NAMES)):
        script.cycles(index * 10 * MS, 10 + index, [500_000])
    text = run(command[0], script.write(tmp_path / "t.dat"), *command[1:], "--format", "markdown").stdout
    page = subprocess.run(["cmark-gfm", "-e", "autolink", "-e", "table"], input=text, text=True, check=True,
                          capture_output=True).stdout
    assert "<a " not in page and not re.search(r"@\w", re.sub(r"<code.*?</code>", "", page, flags=re.S))
    shown = html.unescape(re.sub(r"<.*?>", "", page))
    assert [name for name in NAMES if name not in shown] == []
