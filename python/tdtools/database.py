"""A trace's database as an ordinary sqlite3 connection, with the toolkit's functions."""

import ctypes
import os
import sqlite3
import warnings
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint, c_void_p
from pathlib import Path

from ._library import Error, FilePath, c, check, encode_path, locate, message

_Warn = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


class _Observer(ctypes.Structure):
    _fields_ = [("warn", _Warn), ("progress", c_void_p), ("context", c_void_p)]


class _Options(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("writable", c_bool), ("temporary", c_bool), ("jobs", c_uint),
                ("observer", _Observer)]


class TraceWarning(UserWarning):
    """Events are missing: the kernel lost them, or the file is damaged."""


def load_functions(connection: sqlite3.Connection) -> None:
    """Give a connection of your own the functions of tdsql."""
    if not hasattr(connection, "enable_load_extension"):
        raise Error("this Python's sqlite3 module cannot load extensions; use the distribution's",
                    "unsupported")
    connection.enable_load_extension(True)
    try:
        connection.load_extension(locate("tdsqlite.so"))
    finally:
        connection.enable_load_extension(False)


def _open(path: Path, writable: bool) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode={'rw' if writable else 'ro'}", uri=True)
    try:
        connection.execute("PRAGMA trusted_schema = OFF")  # anyone may have made the file
        connection.execute("PRAGMA schema_version").fetchall()
        load_functions(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def connect(path: FilePath, *, writable: bool = False, temporary: bool = False) -> sqlite3.Connection:
    """Open a database, or a trace as tdsql does: through the database beside it, importing if need be.

    With temporary, a trace is imported to a file that goes away, and nothing is written beside it.
    """
    if writable and temporary:
        raise ValueError("changes to a temporary database would be lost")
    messages: list[str] = []
    warn = _Warn(lambda _, words: messages.append(message(words)))
    options = _Options(ctypes.sizeof(_Options), writable, temporary, 0, _Observer(warn))
    database = c_void_p()
    check(c.td_db_open(encode_path(path), byref(options), byref(database)))
    try:
        for words in messages:
            warnings.warn(words, TraceWarning, stacklevel=2)
        return _open(Path(os.fsdecode(c.td_db_path(database))), writable)
    finally:
        c.td_db_close(database)  # a temporary file loses its name here, and lasts while it is open
