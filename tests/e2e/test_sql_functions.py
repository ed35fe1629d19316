"""The SQL functions, against Python's own arithmetic."""

import json
import random
import re
import statistics
from collections import Counter

import pytest

from support.tools import run, run_json


@pytest.fixture
def rows(imported):
    def select(sql, trace="inversion.dat"):
        return [tuple(row.values()) for row in run_json("tdsql", imported(trace), input=sql)]
    return select


@pytest.fixture
def refusal(imported):
    return lambda sql, trace="inversion.dat": run("tdsql", imported(trace), sql, status=1).stderr


def each(numbers):
    return f"json_each('{json.dumps(numbers)}')"


def test_conversions(rows):
    assert rows("SELECT duration(1500000), duration(NULL), ns('1.5ms'), ns('-2us'), hexaddr(-1),"
                " errno_name(-2), errno_name(512), errno_name(0),"
                " syscall_name(-1), syscall_name(63, 'aarch64')") == [
        ("1.50 ms", None, 1500000, -2000, "0xffffffffffffffff", "ENOENT", "ERESTARTSYS", None, None, "read")]


@pytest.mark.parametrize("trace, name", [("inversion.dat", "close"), ("arch-s390x.dat", "read")])
def test_syscall_names_are_the_traced_machines(rows, trace, name):
    assert rows("SELECT syscall_name(3)", trace) == [(name,)]


def test_percentiles(rows):
    numbers = random.Random(1).sample(range(-500, 10**6), 1000)
    ranked = sorted(numbers)
    [row] = rows("SELECT median(value), percentile(value, 90), percentile_cont(value, 0.9),"
                 " percentile(value, 100), percentile_disc(value, 0.9),"
                 " nearest_rank(value, 99.9), nearest_rank(value, 0)"
                 f" FROM {each([None, *numbers])}")
    ninetieth = statistics.quantiles(numbers, n=10, method="inclusive")[-1]
    assert row == pytest.approx((statistics.median(numbers), ninetieth, ninetieth, ranked[-1], ranked[899],
                                 ranked[998], ranked[0]), abs=1e-6)
    assert rows("SELECT median(NULL), median(1) FILTER (WHERE 0)") == [(None, None)]


def test_a_moving_median(rows):
    numbers = random.Random(2).choices(range(20), k=200)
    assert rows(f"SELECT median(value) OVER (ORDER BY key ROWS 4 PRECEDING) FROM {each(numbers)}") == [
        (statistics.median(numbers[max(0, i - 4):i + 1]),) for i in range(200)]


def test_histograms(rows):
    numbers = [0, 1, 3, 4, 7, 7.9, 32, -1, -3, None]
    assert rows(f"SELECT low, high, count FROM buckets((SELECT histogram(value) FROM {each(numbers)}))") == [
        (-4, -2, 1), (-2, -1, 0), (-1, 0, 1), (0, 1, 1), (1, 2, 1), (2, 4, 1), (4, 8, 3), (8, 16, 0),
        (16, 32, 0),
        (32, 64, 1)]
    assert rows("SELECT low, high, count, percent, length(bar)"
                f" FROM buckets((SELECT histogram(value, 10) FROM {each([-1, 10, 19, 19])}))") == [
        (-10, 0, 1, 25, 14), (0, 10, 0, 0, 0), (10, 20, 3, 75, 40)]
    [(doubling, unit, empty)] = rows("SELECT histogram(value), histogram(value, 1), histogram(NULL)"
                                     f" FROM {each([-2**63, 2**63 - 1])}")
    assert (json.loads(doubling)[0]["low"], json.loads(doubling)[-1]["low"]) == (-2**63, 2**62)
    assert (len(json.loads(unit)), empty) == (2, "[]")


@pytest.mark.parametrize("sql, words", [
    ("ns('15')", "not a duration"),
    ("duration('soon')", "takes a 64-bit number"),
    ("percentile(1, 101)", "from 0 to 100"),
    ("percentile(pid, pid % 100) FROM thread", "same for all rows"),
    ("median(comm) FROM thread", "not a finite number"),
    ("histogram(1, 0)", "width"),
    ("histogram('a')", "not a 64-bit number"),
    ("* FROM buckets('[1]')", "what histogram() gives"),
    ("* FROM buckets", "needs a histogram"),
    ("* FROM span_join('a', 'b')", "CREATE VIRTUAL TABLE temp."),
])
def test_wrong_arguments(refusal, sql, words):
    assert words in refusal(f"SELECT {sql}")


def span_join(first, second, select="*"):
    return f"CREATE VIRTUAL TABLE temp.j USING span_join({first}, {second}); SELECT {select} FROM j"


def intervals(values):
    return ("(SELECT column1 AS ts, column2 AS dur, column3 AS cpu, column4 AS id FROM (VALUES "
            + ", ".join(map(str, values)) + "))")


def instants_of(ts, dur):
    return set(range(ts, ts + max(dur, 1)))


@pytest.mark.parametrize("partitioned", [(True, True), (False, False), (True, False), (False, True)])
def test_span_join_against_every_pair(rows, partitioned):
    chance = random.Random(3)
    loose = [(chance.randrange(300), chance.randrange(25), chance.randrange(4), n) for n in range(150)]
    tiled = []
    for cpu in range(3 if all(partitioned) else 1):
        ts = 0
        while ts < 280:
            tiled.append((ts, chance.randrange(8), cpu, len(tiled)))
            ts += tiled[-1][1] + chance.choice([0, 0, 3])
    chance.shuffle(tiled)
    sets = (tiled, loose) if partitioned == (False, True) else (loose, tiled)
    expected = Counter((min(both), len(both) if a[1] and b[1] else 0, a[3], b[3])
                       for a in sets[0] for b in sets[1]
                       if (both := instants_of(*a[:2]) & instants_of(*b[:2]))
                       and (a[2] == b[2] or not all(partitioned)))
    arguments = [intervals(each_set) + " PARTITIONED cpu" * by_cpu for each_set,
                 by_cpu in zip(sets, partitioned)]
    assert len(expected) > 200
    assert Counter(rows(span_join(*arguments, "ts, dur, id, id_2"))) == expected


def test_span_join_of_large_sets(rows):
    """Pair by pair, this would be ten billion comparisons."""
    def steps(start):
        return (f"(WITH RECURSIVE s(ts) AS (SELECT {start} UNION ALL SELECT ts + 10 FROM s LIMIT 100000)"
                " SELECT ts, 10 AS dur FROM s)")
    assert rows(span_join(steps(0), steps(5), "count(*), sum(dur)")) == [(199999, 999995)]


@pytest.mark.parametrize("first, second, words", [
    ("(SELECT 0 ts, 9 dur)", "(SELECT 0 ts, 5 dur UNION SELECT 4, 1)", "ts 0 and 4 overlap"),
    ("sched_slice", "(SELECT 0 ts, 5 dur)", "has no dur"),
    ("(SELECT 0 ts, -1 dur)", "(SELECT 0 ts, 5 dur)", "cannot last -1"),
    ("(SELECT 0.5 ts, 1 dur)", "(SELECT 0 ts, 5 dur)", "not an integer"),
    ("thread", "span", "first set has no column ts"),
    ("span PARTITIONED core", "span", "no column core"),
    ("(SELECT 0 ts, 1 dur, '1' c) PARTITIONED c", "(SELECT 0 ts, 1 dur, 1 c) PARTITIONED c", "some are text"),
    ("(SELECT 0 ts, 1 dur, NULL c) PARTITIONED c", "(SELECT 0 ts, 1 dur, 1 c) PARTITIONED c", "is NULL"),
    ("(SELECT 0 ts, 1 dur, buffer_id FROM buffer)", "(SELECT 0 ts, 1 dur)", "different clocks"),
])
def test_span_join_refuses_what_it_would_get_wrong(refusal, first, second, words):
    assert words in refusal(span_join(first, second, "count(*)"), "instances.dat")


def test_span_join_cannot_read_itself(refusal):
    assert "cannot read itself" in refusal(
        "CREATE TEMP VIEW v AS SELECT 0 ts, 1 dur; CREATE VIRTUAL TABLE temp.j USING span_join(v, v);"
        "DROP VIEW v; CREATE TEMP VIEW v AS SELECT * FROM j; SELECT * FROM j")


@pytest.mark.parametrize("pattern", [r"^k.*/\d", r"(?i)HOG-(\w+)", r"(x)?idle", "é|$"])
def test_regular_expressions_agree_with_pythons(rows, pattern):
    found = rows(f"SELECT comm, comm REGEXP '{pattern}', regexp_extract(comm, '{pattern}'),"
                 f" regexp_extract(comm, '{pattern}', 0) FROM thread WHERE comm NOTNULL")
    matches = [re.search(pattern, comm) for comm, *_ in found]
    assert [row[1:] for row in found] == [
        (1, match[min(match.re.groups, 1)], match[0]) if match else (0, None, None) for match in matches]
    assert any(matches)


def test_regular_expressions_at_their_edges(rows, refusal):
    assert rows("SELECT NULL REGEXP 'a', regexp_extract('a=1 b=2', 'b=(?<value>.)', 'value'), x'ff41' REGEXP 'A',"
                " regexp_extract(1234, '3.')") == [(None, "2", 1, "34")]
    assert "missing closing parenthesis" in refusal("SELECT 'a' REGEXP '('")
    assert "has no group 2" in refusal("SELECT regexp_extract('a', '(a)', 2)")
    assert "limit" in refusal(f"SELECT '{'a' * 60}!b' REGEXP '^(a+)+b'")


@pytest.mark.parametrize("text, expected", [
    ("k=1", 1), ("ok=1 k=-2 z=3", -2), ("k=003,z=4", 3), ("k=0xff;", 255), ("k=1.5e3", 1500.0), ("k=12e4", "12e4"),
    ("a: [k=RCU]", "RCU"), ("k=0,1 z=2", "0,1"), ("k=f(a) z=2", "f(a)"), ('z="a k=1" k="b c"', "b c"), ("k= z=1", ""),
    ("k=5ms", "5ms"), ("k=18446744073709551615", -1), ("k=1\n", 1), ("my_k=1 k_2=2", None), ("k", None),
    ("k=a=b", "a=b"),
])
def test_kv(rows, text, expected):
    [(found,)] = rows(f"SELECT kv('{text}', 'k')")
    assert (found, type(found)) == (expected, type(expected))


def test_stddev(rows, refusal):
    numbers = [2 ** 60 + number for number in random.Random(5).sample(range(1000), 50)]
    assert rows(f"SELECT stddev(value) FROM {each(numbers + [None])}") == [(pytest.approx(statistics.stdev(numbers)),)]
    assert rows(f"SELECT stddev(value) OVER (ORDER BY key ROWS 3 PRECEDING) FROM {each(numbers)}") == [(None,)] + [
        (pytest.approx(statistics.stdev(numbers[max(end - 4, 0):end])),) for end in range(2, 51)]
    assert "takes numbers" in refusal("SELECT stddev(comm) FROM thread")


def test_aggregates_of_no_rows(rows):
    assert rows("SELECT stddev(pid), median(pid), histogram(pid), merged_histogram('{}'), merged_percentile('{}', 50)"
                " FROM thread WHERE 0") == [(None, None, "[]", None, None)]
