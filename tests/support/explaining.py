"""The cast of the staged tests of tdwhy, and how they ask it."""

from support.stage import START, Actor, seconds
from support.tools import run_json

A, B, C = Actor(11, "alpha"), Actor(12, "beta"), Actor(13, "gamma")
URGENT, MIDDLE, HUMBLE = Actor(21, "mixer", 10), Actor(22, "encoder", 40), Actor(23, "logger", 120)


def explain(stage, folder, actor, *more, at=None):
    more += ("--at", seconds(START + at)) if at else ()
    [delay] = run_json("tdwhy", stage.write(folder), "--pid", actor.pid, *more)
    assert sum(part["dur"] for part in delay["parts"]) == delay["dur"]
    return delay


def parts(delay, *keys):
    return {tuple(part[key] for key in keys or ("cause", "name")): part["dur"] for part in delay["parts"]}


def findings(stage, folder):
    return {finding["cause"]: finding for finding in run_json("tdwhy", stage.write(folder), "--findings")}
