import fcntl
import os
import signal
import subprocess

import pytest

from support.tools import ROOT, recording, run

# A shell starts a background job with SIGINT ignored, and the tools would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """imported("sched-mix.dat") is that recording's database, shared by all tests: copy it to change it."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent

    def database(name):
        source, path = recording(name), folder / f"{name}.db"
        with open(folder / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                run("tdimport", source, "-o", path)
        return path

    return database


@pytest.fixture(scope="session")
def preloading(tmp_path_factory):
    """Gives the environment of a tool into which a program of tests/programs is preloaded."""
    def environment(name):
        library = tmp_path_factory.mktemp(name) / f"{name}.so"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, ROOT / f"tests/programs/{name}.c",
                        "-lrt", "-ldl"], check=True)
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return {"LD_PRELOAD": library, "ASAN_OPTIONS": sanitizer}

    return environment


@pytest.fixture(scope="session")
def interrupting(preloading):
    """Gives the environment of a tool that is interrupted without a race.

    STOP_AT_WRITE and HANG_AT_WRITE take a part of a file's path, and TERMINATE_AFTER_CPU_NS less than a second.
    """
    preloaded = preloading("interrupt")
    return lambda **settings: {**os.environ, **preloaded, **settings}
