"""libtdanalyze through ctypes: where it is, its prototypes and its errors."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Optional, Union

FilePath = Union[str, "os.PathLike[str]"]

_ERROR = _HANDLE = _OUT = c_void_p
_PROTOTYPES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "td_version": (c_char_p,),
    "free": (None, c_void_p),  # of the C library that libtdanalyze uses
    "td_error_code": (c_int, _ERROR),
    "td_error_message": (c_char_p, _ERROR),
    "td_error_free": (None, _ERROR),
    "td_db_open": (_ERROR, c_char_p, c_void_p, _OUT),
    "td_db_close": (None, _HANDLE),
    "td_db_path": (c_char_p, _HANDLE),
    "td_query_list": (_ERROR, _OUT),
    "td_query_saved": (_ERROR, c_char_p, _OUT),
    "td_query_table": (_ERROR, _HANDLE, c_char_p, c_void_p, _OUT),
    "td_table_free": (None, _HANDLE),
    "td_table_column_count": (c_size_t, _HANDLE),
    "td_table_column": (ctypes.POINTER(c_char_p), _HANDLE, c_size_t),  # a column starts with its name
    "td_table_row_count": (c_size_t, _HANDLE),
    "td_table_row": (c_void_p, _HANDLE, c_size_t),
    "td_trace_open": (_ERROR, c_char_p, c_void_p, _OUT),
    "td_trace_close": (None, _HANDLE),
    "td_trace_cpu_count": (c_uint, _HANDLE),
    "td_trace_long_size": (c_uint, _HANDLE),
    "td_trace_is_big_endian": (c_bool, _HANDLE),
    "td_trace_buffer_count": (c_uint, _HANDLE),
    "td_trace_buffer_name": (c_char_p, _HANDLE, c_uint),
    "td_trace_damage": (c_char_p, _HANDLE),
    "td_trace_next": (_ERROR, _HANDLE, _OUT),
    "td_trace_read_cpu": (_ERROR, _HANDLE, c_uint, c_uint, _OUT),
    "td_trace_peek_cpu": (_ERROR, _HANDLE, c_uint, c_uint, _OUT),
    "td_trace_read_at": (_ERROR, _HANDLE, c_uint64, _OUT),
    "td_trace_rewind": (None, _HANDLE),
    "td_trace_event_id": (c_int, _HANDLE, c_char_p, c_char_p),
    "td_record_copy": (_ERROR, _HANDLE, _OUT),
    "td_record_free": (None, _HANDLE),
    "td_record_ts": (c_int64, _HANDLE),
    "td_record_cpu": (c_uint, _HANDLE),
    "td_record_buffer": (c_uint, _HANDLE),
    "td_record_pid": (c_int32, _HANDLE),
    "td_record_comm": (c_char_p, _HANDLE),
    "td_record_type": (_HANDLE, _HANDLE),
    "td_record_offset": (c_uint64, _HANDLE),
    "td_record_lost_before": (c_int64, _HANDLE),
    "td_record_number": (c_bool, _HANDLE, _HANDLE, _OUT),
    "td_record_string": (c_void_p, _HANDLE, _HANDLE, _OUT),
    "td_record_bytes": (c_void_p, _HANDLE, _HANDLE, _OUT),
    "td_record_array": (c_size_t, _HANDLE, _HANDLE, _OUT, c_size_t),
    "td_record_stack": (c_size_t, _HANDLE, _HANDLE, _OUT, c_size_t),
    "td_record_printk": (_ERROR, _HANDLE, _OUT),
    "td_type_id": (c_int, _HANDLE),
    "td_type_system": (c_char_p, _HANDLE),
    "td_type_name": (c_char_p, _HANDLE),
    "td_type_field_count": (c_size_t, _HANDLE),
    "td_type_common_count": (c_size_t, _HANDLE),
    "td_type_field_at": (_HANDLE, _HANDLE, c_size_t),
    "td_field_name": (c_char_p, _HANDLE),
    "td_field_declared_type": (c_char_p, _HANDLE),
    "td_field_class_of": (c_int, _HANDLE),
    "td_field_is_signed": (c_bool, _HANDLE),
}
_ERROR_CODES = dict(enumerate(
    "nomem io corrupt unsupported invalid not_found exists sql limit cancelled".split(), start=1))


class Error(Exception):
    """A failure of the library. code is its kind, such as "io", "corrupt" or "unsupported"."""

    def __init__(self, message: str, code: str = "unknown") -> None:
        super().__init__(message)
        self.code = code


class TraceWarning(UserWarning):
    """An answer may be incomplete: the kernel lost events, the file is damaged, or it lacks an event."""


def locate(name: str) -> str:
    """In $TDTOOLS_LIB, where make install put it, or in the build tree; else the loader searches."""
    if "TDTOOLS_LIB" in os.environ:
        return str(Path(os.environ["TDTOOLS_LIB"]).resolve() / name)
    package = Path(__file__).resolve().parent
    note = package / "library-folder"
    folder = Path(note.read_text().rstrip("\n")) if note.is_file() else package.parent.parent / "build/lib"
    return str(folder / name) if (folder / name).is_file() else name


def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(locate("libtdanalyze.so.1"))
    except OSError as error:
        raise ImportError(f"{error}; run make, or set TDTOOLS_LIB to the library's folder") from None
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


c = _load()


def text(raw: Optional[bytes]) -> str:
    """A trace's bytes as its database stores them: what is not UTF-8 becomes \\xNN."""
    return (raw or b"").replace(b"\\x", b"\\x5cx").decode(errors="backslashreplace")


def message(raw: bytes) -> str:
    """The library's words may quote a trace, and a traceback goes to a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1]
                   for character in raw.decode(errors="backslashreplace"))


def check(error: Optional[int]) -> None:
    if error:
        failure = Error(message(c.td_error_message(error)),
                        _ERROR_CODES.get(c.td_error_code(error), "unknown"))
        c.td_error_free(error)
        raise failure


def encode_path(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def version() -> str:
    """The release of the library."""
    return text(c.td_version())


class TraceHandle:
    """An open td_trace. Its events share it, so it stays open for as long as any of them is alive."""

    def __init__(self, pointer: Optional[int]) -> None:
        self._pointer = pointer
        self._close = c.td_trace_close  # the module's globals may be gone before this object is

    def require_open(self) -> int:
        if not self._pointer:
            raise ValueError("the trace is closed")
        return self._pointer

    def close(self) -> None:
        pointer, self._pointer = self._pointer, None
        self._close(pointer)

    __del__ = close
