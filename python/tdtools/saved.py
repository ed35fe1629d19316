"""The library's own connection to a database, on which the saved queries run as they do in tdsql."""

import ctypes
import warnings
from collections.abc import Mapping
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_uint32, c_void_p
from typing import Union

from ._library import TraceWarning, c, check, message

Cell = Union[None, int, float, str, bytes]
Result = tuple[list[str], list[tuple[Cell, ...]]]  # the names of the columns, and the rows

_Warn = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
_NULL, _INTEGER, _REAL, _TEXT, _BLOB = range(5)  # enum td_value_type


class _Observer(ctypes.Structure):
    _fields_ = [("warn", _Warn), ("progress", c_void_p), ("context", c_void_p)]


class _OpenOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("writable", c_bool), ("temporary", c_bool), ("jobs", c_uint),
                ("observer", _Observer)]


class _Selection(ctypes.Structure):
    _fields_ = [(name, c_char_p) for name in ("from", "to", "pids", "cpus", "comm", "buffer")]


class _QueryOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("print", c_void_p), ("parameters", ctypes.POINTER(c_char_p)),
                ("selection", ctypes.POINTER(_Selection))]


class _Content(ctypes.Union):
    _fields_ = [("integer", c_int64), ("real", c_double), ("bytes", c_void_p)]


class _Value(ctypes.Structure):
    _fields_ = [("type", c_int), ("size", c_uint32), ("content", _Content)]

    def cell(self) -> Cell:
        if self.type in (_TEXT, _BLOB):
            raw = ctypes.string_at(self.content.bytes, self.size) if self.size else b""
            return raw if self.type == _BLOB else raw.decode(errors="backslashreplace")
        number: Cell = self.content.integer if self.type == _INTEGER else self.content.real
        return None if self.type == _NULL else number


def _take_table(table: c_void_p) -> Result:
    try:
        count = c.td_table_column_count(table)
        rows = ((_Value * count).from_address(c.td_table_row(table, row))
                for row in range(c.td_table_row_count(table)))
        return ([c.td_table_column(table, column)[0].decode() for column in range(count)],
                [tuple(value.cell() for value in row) for row in rows])
    finally:
        c.td_table_free(table)


def saved_queries() -> dict[str, str]:
    """What each saved query shows, by its name. connection.execute("@NAME") runs one."""
    table = c_void_p()
    check(c.td_query_list(byref(table)))
    return {str(name): str(shows) for name, shows in _take_table(table)[1]}


class Database:
    """An open td_db. The library's warnings wait in messages."""

    def __init__(self, path: bytes, writable: bool = False, temporary: bool = False) -> None:
        messages: list[str] = []
        self.messages, self.pointer, self._close = messages, c_void_p(), c.td_db_close
        self._warn = _Warn(lambda _, words: messages.append(message(words)))
        options = _OpenOptions(ctypes.sizeof(_OpenOptions), writable, temporary, 0, _Observer(self._warn))
        check(c.td_db_open(path, byref(options), byref(self.pointer)))

    def close(self) -> None:
        pointer, self.pointer = self.pointer, c_void_p()
        self._close(pointer)

    __del__ = close

    def pass_on_warnings(self) -> None:
        while self.messages:
            warnings.warn(self.messages.pop(0), TraceWarning, stacklevel=3)

    def run_saved(self, name: str, parameters: Mapping[str, object]) -> Result:
        """from, to and buffer are read as tdsql's options, unless a time is an int, which counts nanoseconds."""
        sql, table, selection = c_char_p(), c_void_p(), _Selection()
        check(c.td_query_saved(name.encode(), byref(sql)))
        assignments = []
        for key, value in parameters.items():
            if key == "buffer" or (key in ("from", "to") and not isinstance(value, int)):
                setattr(selection, key, str(value).encode())
            else:
                assignments.append((f"{key}='{value}'" if isinstance(value, str) else f"{key}={value}").encode())
        options = _QueryOptions(ctypes.sizeof(_QueryOptions), None, (c_char_p * (len(assignments) + 1))(*assignments),
                                ctypes.pointer(selection))
        self.messages.clear()
        check(c.td_query_table(self.pointer, sql, byref(options), byref(table)))
        result = _take_table(table)
        self.pass_on_warnings()
        return result
