"""A trace's database as a sqlite3 connection, with the toolkit's functions and saved queries."""

import os
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, Optional

from ._library import Error, FilePath, c, encode_path, locate
from .saved import Cell, Database, Result

_NO_EXTENSIONS = "this Python's sqlite3 module cannot load extensions, so it lacks the toolkit's functions"


def _can_load_extensions(connection: sqlite3.Connection) -> bool:
    return hasattr(connection, "enable_load_extension")


def load_functions(connection: sqlite3.Connection) -> None:
    """Give a connection of your own the functions of tdsql."""
    if not _can_load_extensions(connection):
        raise Error(f"{_NO_EXTENSIONS}; use the distribution's Python", "unsupported")
    connection.enable_load_extension(True)
    try:
        connection.load_extension(locate("tdsqlite.so"))
    finally:
        connection.enable_load_extension(False)


def _literal(cell: Cell) -> str:
    if isinstance(cell, (str, bytes)):
        return f"x'{cell.hex()}'" if isinstance(cell, bytes) else f"CAST(x'{cell.encode().hex()}' AS TEXT)"
    if isinstance(cell, float):  # as a ratio, since SQLite may round a decimal differently
        numerator, denominator = cell.as_integer_ratio()
        return f"{numerator} * 1.0 / {denominator}"
    return "NULL" if cell is None else str(cell)


def _as_select(result: Result) -> str:
    """SQL that gives these rows, so that they come through a cursor like any others."""
    names, rows = result
    columns = ", ".join(f'column{number} AS "{name}"' for number, name in enumerate(names, start=1))
    values = ", ".join(f"({', '.join(map(_literal, row))})" for row in rows or [(None,) * len(names)])
    return f"SELECT {columns} FROM (VALUES {values}) LIMIT {len(rows)}"


class Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> "Cursor":
        connection = self.connection
        if isinstance(connection, Connection) and sql.lstrip().startswith("@"):
            sql, parameters = _as_select(connection._run_saved(sql.strip(" \t\n@;"), dict(parameters))), ()
        try:
            return super().execute(sql, parameters)
        except sqlite3.OperationalError as error:
            if str(error).startswith("no such function") and not _can_load_extensions(connection):
                raise sqlite3.OperationalError(f"{error}; {_NO_EXTENSIONS}") from None
            raise


class Connection(sqlite3.Connection):
    """A sqlite3 connection on which execute("@NAME", {"limit": 5}) runs a saved query."""

    _path = b""
    _nameless_file: Optional[BinaryIO] = None
    _library: Optional[Database] = None

    def cursor(self, factory: Any = Cursor) -> Any:
        return super().cursor(factory)

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        cursor: Cursor = self.cursor()
        return cursor.execute(sql, parameters)

    def _run_saved(self, name: str, parameters: Mapping[str, object]) -> Result:
        self._library = self._library or Database(self._path)
        return self._library.run_saved(name, parameters)

    def close(self) -> None:
        super().close()
        self._release()

    def _release(self) -> None:
        for resource in (self._library, self._nameless_file):
            if resource:
                resource.close()

    __del__ = _release


def _open(path: Path, writable: bool) -> Connection:
    connection = Connection(f"{path.as_uri()}?mode={'rw' if writable else 'ro'}", uri=True)
    try:
        connection.execute("PRAGMA trusted_schema = OFF")  # anyone may have made the file
        connection.execute("PRAGMA schema_version").fetchall()
        if _can_load_extensions(connection):
            load_functions(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def connect(path: FilePath, *, writable: bool = False, temporary: bool = False) -> Connection:
    """Open a database, or a trace as tdsql does: through the database beside it, importing if need be.

    With temporary, a trace is imported to a file that goes away, and nothing is written beside it.
    """
    if writable and temporary:
        raise ValueError("changes to a temporary database would be lost")
    database = Database(encode_path(path), writable, temporary)
    try:
        database.pass_on_warnings()
        name = Path(os.fsdecode(c.td_db_path(database.pointer))).absolute()
        connection = _open(name, writable)
        handle = os.open(name, os.O_PATH | os.O_CLOEXEC)  # closing such a one drops no lock
    finally:
        database.close()  # a temporary file loses its name here, and lasts while it is open
    connection._path = os.fsencode(name)
    if os.fstat(handle).st_nlink == 0:
        connection._nameless_file = open(f"/proc/self/fd/{handle}", "rb")
        connection._path = b"/proc/self/fd/%d" % connection._nameless_file.fileno()
    os.close(handle)
    return connection
