"""Reading back counters, and importing text as a counter file."""

import json
from collections import namedtuple

from support.tools import query, run

Sample = namedtuple("Sample", "name value labels ts unit status running enabled raw type source reading dur")


def samples(database):
    rows = query(database, """
        SELECT name, value, labels, ts, unit, status, running, enabled, raw, type, source_id, reading, dur
        FROM metric_sample JOIN metric USING (metric_id) ORDER BY metric_sample.rowid""")
    return [Sample(name, value, json.loads(labels), *rest) for name, value, labels, *rest in rows]


def import_text(folder, content, *options, status=0, name="counts"):
    """Gives the database, and what tdimport said."""
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogateescape"))
    done = run("tdimport", path, "-o", folder / "counts.db", *options, status=status)
    return folder / "counts.db", done.stderr


def parsed(folder, content, *options):
    return samples(import_text(folder, content, *options)[0])


def refusal(folder, content):
    database, message = import_text(folder, content, status=1)
    assert not database.exists()
    return message
