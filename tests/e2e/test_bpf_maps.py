"""The output of bpftool and bpftrace."""

import json

import pytest

from support.counters import import_text, parsed, refusal, samples
from support.tools import recording, run_json


def integer(hex_bytes):
    return int.from_bytes(bytes(int(byte, 16) for byte in hex_bytes), "little")


def test_a_dump_without_btf(imported):
    entries = json.loads(recording("bpftool-map-dump.json").read_text())
    assert [sample[:3] for sample in samples(imported("bpftool-map-dump.json"))] == [
        ("bpftool-map-dump", integer(entry["value"]), {"key": str(integer(entry["key"]))}) for entry in entries]


def test_a_dump_for_each_cpu(imported):
    entries = json.loads(recording("bpftool-map-dump-percpu.json").read_text())
    assert [sample[1:3] for sample in samples(imported("bpftool-map-dump-percpu.json"))] == [
        (integer(one["value"]), {"key": str(integer(entry["key"])), "cpu": str(one["cpu"])})
        for entry in entries for one in entry["values"]]


def test_a_dump_with_btf_agrees_with_its_bytes(imported):
    expected = []
    for entry in json.loads(recording("bpftool-map-dump-btf.json").read_text()):
        key = entry["key"]
        comm = integer(key[8:]).to_bytes(16, "little").rstrip(b"\0").decode()
        expected.append((integer(entry["value"]),
                         {"cpu": str(integer(key[:4])), "pid": str(integer(key[4:8])), "comm": comm}))
    assert expected and [sample[1:3] for sample in samples(imported("bpftool-map-dump-btf.json"))] == expected


def test_a_list_of_maps_is_information(tmp_path):
    database, message = import_text(tmp_path, recording("bpftool-map-show.json").read_text())
    assert "only lists maps" in message
    assert [(sample.name, sample.type, sample.labels["id"]) for sample in samples(database)] == [
        (one["name"], "info", str(one["id"])) for one in json.loads(recording("bpftool-map-show.json").read_text())]


def test_byte_order_and_long_keys(tmp_path):
    dump = json.dumps([{"key": ["0x01", "0x02", "0x03"], "value": ["0x01", "0x00"]}])
    assert parsed(tmp_path, dump)[0][1:3] == (1, {"key": "010203"})
    assert parsed(tmp_path, dump, "--big-endian")[0].value == 256


def test_btf_names_the_labels_and_the_members(tmp_path):
    formatted = {"key": {"ip": 2**64 - 16, "task": {"comm": "a\"b"}},
                 "values": [{"cpu": 1, "value": {"packets": 3, "flag": "0x1"}}]}
    dump = [{"id": 4, "name": "flows", "elements": [{"key": ["0x00"], "values": [], "formatted": formatted}]}]
    key = {"ip": str(2**64 - 16), "task.comm": "a\"b", "cpu": "1"}
    assert [sample[:3] for sample in parsed(tmp_path, json.dumps(dump, indent=4))] == [
        ("flows", 3, {**key, "field": "packets"}), ("flows", 1, {**key, "field": "flag"})]


def test_entries_keep_their_keys_where_btf_describes_only_the_value(tmp_path):
    dump = [{"key": [f"0x0{key}"], "value": ["0x05"], "formatted": {"value": 5}} for key in (1, 2)]
    assert [sample[1:3] for sample in parsed(tmp_path, json.dumps(dump))] == [(5, {"key": "1"}), (5, {"key": "2"})]


def flatten(kind, name, value, labels):
    if isinstance(value, list):
        for bucket in value:
            yield name, bucket["count"], {**labels, **{k: str(bucket[k]) for k in ("min", "max") if k in bucket}}
    elif isinstance(value, dict):
        for key, member in value.items():
            label = "stat" if kind == "stats" and not isinstance(member, dict) else "key"
            yield from flatten(kind, name, member, {**labels, label: key})
    else:
        yield name, value, labels


@pytest.mark.parametrize("name", ["bpftrace.json", "bpftrace-hist-multiple.json", "bpftrace-stats.json",
                                  "bpftrace-multiple-maps.ndjson"])
def test_bpftrace_files(imported, name):
    text, expected = recording(name).read_text(), []
    while text.strip():
        message, end = json.JSONDecoder().raw_decode(text.lstrip())
        text = text.lstrip()[end:]
        if message["type"] in ("map", "hist", "stats"):
            for map_name, value in message["data"].items():
                expected += flatten(message["type"], map_name, value, {})
    assert expected and [sample[:3] for sample in samples(imported(name))] == expected


def test_the_last_print_of_a_map_stands(imported):
    database = imported("bpftrace.json")
    assert [row["value"] for row in run_json("tdstat", "show", database) if row["metric"] == "@total"] == [703]
    assert [row["value"] for row in run_json("tdstat", "show", database, "--intervals")
            if row["metric"] == "@total"] == [173, 342, 515, 682, 703]


def test_what_json_cannot_hold(tmp_path):
    found = parsed(tmp_path, b'{"type": "map", "data": {"@": {"a\xff": 18446744073709551615, "b": "text"}}}\n')
    assert [(sample.type, sample.value, sample.labels) for sample in found] == [
        ("gauge", pytest.approx(2.0**64), {"key": "a\\xff"}), ("info", 1, {"key": "b", "value": "text"})]


MAP = '{"type": "map", "data": {"@a": 1}}\n'


@pytest.mark.parametrize("content, cause", [
    (json.dumps([{"key": ["0x01"], "value": ["0x00"] * 16}]), "entry 1: a value of 16 bytes is ambiguous"),
    (json.dumps([{"key": ["0x01"], "value": ["0x00", "0xzz"]}]), "byte 2"),
    (MAP + '{"type": "map", "data": {"@b": ', "line 2: bad JSON"),
    (MAP + '{"type": "map", "data": {"@b": {"k": 1, "k": 2}}}', "line 2: bad JSON: duplicate"),
    (MAP + MAP.replace("map", "Map"), "line 2: the map @a has the type 'Map'"),
    (MAP + MAP[3:], "line 2: JSON that lacks its start"),
    ('{"type": "attached_probes", "data": {"probes": 1}}\n', "no maps"),
])
def test_refusals(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)
