"""The prompt of tdsql, through a pseudo-terminal."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time

import pytest

from support.tools import tool, value


class Terminal:
    def __init__(self, *arguments, **environment):
        self.fd, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        self.process = subprocess.Popen(
            [tool("tdsql"), *arguments], stdin=inner, stdout=inner, stderr=inner, start_new_session=True,
            preexec_fn=self.take_control, env={**os.environ, "TERM": "vt100", "NO_COLOR": "", **environment})
        os.close(inner)
        self.unread = b""

    @staticmethod
    def take_control():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, words):
        """Gives what came before the words."""
        while words.encode() not in self.unread:
            assert select.select([self.fd], [], [], 60)[0], f"no {words!r} in {self.unread!r}"
            self.unread += os.read(self.fd, 65536)
        before, _, self.unread = self.unread.partition(words.encode())
        # libedit prints its prompt before it takes single keys, and the terminal would edit what came between.
        while words.endswith("> ") and termios.tcgetattr(self.fd)[3] & termios.ICANON and self.process.poll() is None:
            time.sleep(0.001)
        return before.decode()

    def enter(self, keys):
        self.type(keys)
        return self.expect("\ntdsql> ")


@pytest.fixture
def start(imported, tmp_path):
    terminals = []

    def started(*arguments, **environment):
        terminals.append(Terminal(imported("inversion.dat"), *arguments, TDSQL_HISTORY=tmp_path / "history",
                                  **environment))
        if not arguments:
            terminals[-1].expect("tdsql> ")
        return terminals[-1]

    yield started
    for terminal in terminals:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.fd)


def test_statements_span_lines_and_mistakes_do_not_end_it(start):
    terminal = start()
    assert "common_cpu" in terminal.enter("SELECT cpu FROM sched_switch;\n")
    assert "did you mean .timer?" in terminal.enter(".timre\n")
    terminal.enter(".timer on\n")
    terminal.enter(".format json\n")
    terminal.type("SELECT 6 *\n")
    terminal.expect("...> ")
    answer = terminal.enter("\t7 AS n;\n")
    assert '{"n": 42}' in answer and "Time: " in answer
    terminal.type("\x04")
    assert terminal.process.wait(60) == 0


def test_tab_completes_names(start, imported):
    terminal = start()
    terminal.enter(".form\t csv\n")
    worst = value(imported("inversion.dat"), "SELECT max(next_pid) FROM sched_switch")
    assert f"\n{worst:#x}" in terminal.enter("SELECT hexad\t(max(next_pi\t)) FROM sched_swi\t;\n")
    assert "busy_percent" in terminal.enter("@cpu-l\t\n")
    terminal.type(".describe sched_wak\t")
    assert terminal.expect("tdsql> ").split()[2:5] == ["sched_wakeup", "sched_wakeup_new", "sched_waking"]


def test_history_outlasts_the_run(start):
    terminal = start()
    terminal.enter("SELECT 6 * 7;\n")
    terminal.process.terminate()
    terminal.process.wait(60)
    assert "42" in start().enter("\x1b[A\n")


def test_another_file_is_not_taken_for_history(start, tmp_path):
    (tmp_path / "history").write_text("my notes\n")
    start().enter("SELECT 1;\n")
    assert (tmp_path / "history").read_text() == "my notes\n"


def test_ctrl_c_stops_a_query_or_drops_a_statement(start):
    terminal = start()
    terminal.type("SELECT 'be' || 'gun'; WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)"
                  " SELECT count(*) FROM n;\n")
    terminal.expect("begun")
    assert "Interrupted" in terminal.enter("\x03")
    terminal.type("SELECT 'unfinished\n")
    terminal.expect("...> ")
    terminal.enter("\x03")
    assert "42" in terminal.enter("SELECT 6 * 7;\n")


@pytest.mark.parametrize("no_color, bold", [("", True), ("1", False)])
def test_color(start, no_color, bold):
    assert ("\x1b[1m" in start("SELECT 6 * 7", NO_COLOR=no_color).expect("42")) == bold


def test_raw_text_cannot_steer_a_terminal(start):
    start("SELECT '=' || char(27) AS x", "--format=csv", "--raw-text").expect("\n=\\x1b")
