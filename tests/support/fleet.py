"""Small traces with known waits, for batches."""

import random

from support.stage import IDLE, MS, US, Actor, Stage
from support.tracedat import UNAME

AUDIO, LOGGER, SPINNER = Actor(10, "audio", 49), Actor(11, "logger"), Actor(12, "spinner", 9)


def write_trace(path, seed, host="lab", kernel="6.1.0", wakeups=40, hog=0, clock="mono"):
    """Gives each thread's wakeup latencies. With `hog`, a real-time thread delays audio once by that long."""
    stage, chance, waits, at = Stage(IDLE, clock=clock), random.Random(seed), {}, MS
    stage.trace.options = [(UNAME, f"Linux {host} {kernel} x86_64\0".encode())]

    def serve(actor, wait):
        nonlocal at
        stage.wake(at, 0, actor, "irq")
        stage.switch(at + wait, 0, "S" if stage.running[0] != IDLE else "R", actor)
        waits.setdefault(actor.comm, []).append(wait)
        at += wait + 20 * US

    for turn in range(wakeups):
        serve(AUDIO if turn % 2 else LOGGER, int(10 * US * 8 ** chance.random()))
        stage.switch(at, 0, "S", IDLE)
        at += MS
    if hog:
        serve(SPINNER, 10 * US)
        serve(AUDIO, hog)
    path.parent.mkdir(parents=True, exist_ok=True)
    stage.trace.write(path)
    return waits
