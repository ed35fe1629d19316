"""Running the built tools, and finding recordings."""

import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TD_BUILD", ROOT / "build"))
CORPUS = Path(os.environ.get("TD_CORPUS", ROOT.parent / "shared"))
SANITIZED = "TD_SANITIZED" in os.environ


def tool(name):
    return str(BUILD / "bin" / name)


def run(name, *args, status=0, **options):
    """Run a tool and require its exit status: one, any of a tuple, or None for any but a crash."""
    options = {"text": True, "errors": "surrogateescape", "timeout": 600, **options}
    if not options["text"]:
        del options["errors"]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([tool(name), *map(str, args)], capture_output=True, **options)
    allowed = range(6) if status is None else status if isinstance(status, tuple) else (status,)
    assert done.returncode in allowed, f"{name} {args} exited {done.returncode}:\n{done.stderr}"
    return done


def run_json(name, *args, **options):
    return json.loads(run(name, *args, "--format", "json", **options).stdout)


def trace_cmd_report(trace):
    """What report -N -t prints, without the column of flags that newer releases add."""
    text = subprocess.run(["trace-cmd", "report", "-N", "-t", trace], capture_output=True, check=True).stdout
    return re.sub(r"(?m)^(.*?-\d+ +\[\d+\]) [a-zA-Z.][\w.]{3,}(?= +[\d.]+: )", r"\1",
                  text.decode(errors="backslashreplace"))


def query(database, sql, *parameters):
    """Rows as the stock sqlite3 module reads them."""
    with closing(sqlite3.connect(Path(database).resolve().as_uri() + "?mode=ro", uri=True)) as connection:
        return connection.execute(sql, parameters).fetchall()


def value(database, sql, *parameters):
    [(only,)] = query(database, sql, *parameters)
    return only


def assert_same_rows(first, second):
    schema = "SELECT name, type, sql FROM sqlite_master ORDER BY name"
    assert query(first, schema) == query(second, schema)
    with closing(sqlite3.connect(first)) as connection:
        connection.execute("ATTACH ? AS other", (str(second),))
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            ours, theirs = f'main."{name}"', f'other."{name}"'
            count, other_count, extra = connection.execute(
                f"SELECT (SELECT count(*) FROM {ours}), (SELECT count(*) FROM {theirs}),"
                f" (SELECT count(*) FROM (SELECT * FROM {ours} EXCEPT SELECT * FROM {theirs}))").fetchone()
            assert (name, count, extra) == (name, other_count, 0)


def fleet_rows(out):
    """Every table of the fleet.db in a batch's folder."""
    tables = query(out / "fleet.db", "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {name: query(out / "fleet.db", f"SELECT * FROM {name}") for name, in tables}


def recording(name):
    """A file of samples/, or else of the larger corpus; the test is skipped if neither has it."""
    for base in (ROOT / "samples", CORPUS):
        for folder in ("traces", "counters", "public", "plants", "kvm"):
            if (base / folder / name).exists():
                return base / folder / name
    pytest.skip(f"{name} is not in samples/ or $TD_CORPUS")
