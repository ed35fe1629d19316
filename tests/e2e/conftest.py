import fcntl
import os
import signal

import pytest

from support.tools import recording, run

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
