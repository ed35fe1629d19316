"""Reading a trace file record by record."""

import ctypes
import warnings
from collections.abc import Callable, Iterator
from ctypes import byref, c_bool, c_size_t, c_uint64, c_void_p
from typing import Optional

from ._library import Error, FilePath, TraceHandle, TraceWarning, c, check, encode_path, message, text
from .event import Event, EventType


class _Options(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("strict", c_bool), ("clock_hz", c_uint64)]


class Trace:
    """An open trace file, for one thread at a time. Iterating gives its events in time order.

    Damage is skipped with a TraceWarning, unless strict makes it an Error. clock_hz turns the ticks of a
    clock such as x86-tsc into nanoseconds.
    """

    def __init__(self, path: FilePath, *, strict: bool = False, clock_hz: int = 0) -> None:
        self._path = encode_path(path)
        pointer = c_void_p()
        options = _Options(ctypes.sizeof(_Options), strict, clock_hz)
        check(c.td_trace_open(self._path, byref(options), byref(pointer)))
        self._handle = TraceHandle(pointer.value)
        self._types: dict[int, EventType] = {}
        self._handlers: dict[int, list[Callable[[Event], object]]] = {}
        self.cpus: int = c.td_trace_cpu_count(pointer)
        self.long_size: int = c.td_trace_long_size(pointer)
        self.file_endian = ">" if c.td_trace_is_big_endian(pointer) else "<"  # as the struct module takes it
        self.buffers = [text(c.td_trace_buffer_name(pointer, index))  # the top one's name is empty
                        for index in range(c.td_trace_buffer_count(pointer))]

    def close(self) -> None:
        """Its events cannot be read afterwards. Without this, it closes when it and they are gone."""
        self._handle.close()

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def damage(self) -> Optional[str]:
        """What is wrong with the file, as far as it has been read."""
        damage = c.td_trace_damage(self._handle.require_open())
        return message(damage) if damage else None

    def _read(self, function: Callable[..., Optional[int]], *arguments: int) -> Optional[c_void_p]:
        record = c_void_p()
        check(function(self._handle.require_open(), *arguments, byref(record)))
        if not record and self.damage:
            warnings.warn(f"{message(self._path)}: {self.damage}", TraceWarning, stacklevel=3)
        return record or None

    def _type_of(self, record: c_void_p) -> EventType:
        pointer = c.td_record_type(record)
        if pointer not in self._types:
            self._types[pointer] = EventType(pointer)
        return self._types[pointer]

    def _event(self, record: Optional[c_void_p]) -> Optional[Event]:
        return Event(self._handle, record, self._type_of(record)) if record else None

    def read_next_event(self) -> Optional[Event]:
        """The next event of all CPUs and buffers, or None at the end."""
        return self._event(self._read(c.td_trace_next))

    def read_event(self, cpu: int, buffer: int = 0) -> Optional[Event]:
        """The next event of one CPU, or None at its end."""
        return self._event(self._read(c.td_trace_read_cpu, buffer, cpu))

    def peek_event(self, cpu: int, buffer: int = 0) -> Optional[Event]:
        """The event that read_event() will give next."""
        return self._event(self._read(c.td_trace_peek_cpu, buffer, cpu))

    def read_event_at(self, offset: int) -> Optional[Event]:
        """The event whose Event.offset this is, or None."""
        try:
            return self._event(self._read(c.td_trace_read_at, offset))
        except Error as error:
            if error.code != "not_found":
                raise
            return None

    def rewind(self) -> None:
        """Put every position back at the start."""
        c.td_trace_rewind(self._handle.require_open())

    def events(self, *names: str) -> Iterator[Event]:
        """The rest of the events in time order; only those with these names, if any are given.

        A name that the file does not describe gets a TraceWarning, or an Error if none of the names is known.
        """
        unknown = [name for name in names if self.event_id(None, name) is None]
        complaint = f"{message(self._path)}: the trace has no event {' or '.join(unknown)}"
        if unknown and len(unknown) == len(names):
            raise Error(complaint, "not_found")
        if unknown:
            warnings.warn(complaint, TraceWarning, stacklevel=2)
        return self._events(names)

    def _events(self, names: tuple[str, ...]) -> Iterator[Event]:
        while record := self._read(c.td_trace_next):
            event_type = self._type_of(record)
            if not names or event_type.name in names:
                yield Event(self._handle, record, event_type)

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def event_id(self, system: Optional[str], name: str) -> Optional[int]:
        """Event.type for this kind of event, or None if the file does not describe it."""
        found: int = c.td_trace_event_id(self._handle.require_open(), system and system.encode(),
                                         name.encode())
        return found if found >= 0 else None

    def register_event_handler(self, system: Optional[str], name: str,
                               handler: Callable[[Event], object]) -> None:
        """Have dispatch() call handler(event) for each event of this kind."""
        event_id = self.event_id(system, name)
        if event_id is None:
            raise Error(f"{message(self._path)}: the trace has no event {name}", "not_found")
        self._handlers.setdefault(event_id, []).append(handler)

    def dispatch(self) -> None:
        """Take the rest of the events to their handlers, until the end or until one returns False."""
        while record := self._read(c.td_trace_next):
            event_type = self._type_of(record)
            if event_type.id in self._handlers:
                event = Event(self._handle, record, event_type)
                if any(handler(event) is False for handler in self._handlers[event_type.id]):
                    return
