"""Write the reference of the fixed tables from the comments in schemas/."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MARKER = "<!-- The rest is written by scripts/schema_doc.py from schemas/. -->\n"
TABLE = re.compile(r"CREATE TABLE (\w+) \( -- (.*)")
COLUMN = re.compile(r"\t(\w+)(?: (INTEGER|TEXT|BLOB|REAL))?.* -- (.*)")
KEY = re.compile(r"\tPRIMARY KEY (\(.*\))")


def describe(schema: Path) -> list[str]:
    lines = schema.read_text().splitlines()
    out = ["", f"## {schema.stem.capitalize()}", "", lines[0].removeprefix("-- ")]
    for line in lines:
        if table := TABLE.match(line):
            out += ["", f"### `{table[1]}`", "", f"{table[2]}.", ""]
            out += ["| Column | Type | Meaning |", "|---|---|---|"]
        elif column := COLUMN.match(line):
            out.append(f"| `{column[1]}` | {column[2] or 'any'} | {column[3]} |")
        elif key := KEY.match(line):
            out += ["", f"Key: `{key[1]}`."]
        elif line.startswith("\t"):
            sys.exit(f"{schema}: this column has no description: {line.strip()}")
    return out


def render(page: str) -> str:
    schemas = sorted((ROOT / "schemas").glob("*.sql"), key=lambda path: (path.stem != "events", path.stem))
    schemas.append(ROOT / "schemas/fleet/fleet.sql")
    lines = [line for schema in schemas for line in describe(schema)]
    return page.partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


if __name__ == "__main__":
    path = ROOT / "docs/schema.md"
    wanted = render(path.read_text())
    if sys.argv[1:] != ["--check"]:
        path.write_text(wanted)
    elif wanted != path.read_text():
        sys.exit("docs/schema.md is out of date: run scripts/schema_doc.py")
