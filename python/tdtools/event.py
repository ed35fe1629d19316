"""One record of a trace, and its fields."""

import ctypes
from collections.abc import Iterator, Mapping
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p
from typing import NoReturn, Optional, Union

from ._library import TraceHandle, c, check, text

Value = Union[int, str, bytes, list[int], None]

_NUMBER, _STRING, _BYTES, _ARRAY, _CPUMASK, _STACK = range(6)  # enum td_field_class
_MESSAGE = -1  # no field of the kernel's, but what the library makes of trace_printk()'s


class FieldError(TypeError):
    """A field was asked for a kind of value that it does not have."""


class FieldType:
    def __init__(self, pointer: Optional[int]) -> None:
        self.pointer = pointer
        self.name = text(c.td_field_name(pointer)) if pointer else "message"
        self.declared_type = text(c.td_field_declared_type(pointer)) if pointer else "char[]"
        self.kind: int = c.td_field_class_of(pointer) if pointer else _MESSAGE
        self.integer: Union[type[c_int64], type[c_uint64]]
        self.integer = c_int64 if pointer and c.td_field_is_signed(pointer) else c_uint64


class EventType:
    def __init__(self, pointer: int) -> None:
        self.id: int = c.td_type_id(pointer)
        self.system, self.name = text(c.td_type_system(pointer)), text(c.td_type_name(pointer))
        self.fields: dict[str, FieldType] = {}
        for index in range(c.td_type_field_count(pointer)):
            field = FieldType(c.td_type_field_at(pointer, index))
            key, number = field.name, 1
            while key in self.fields:  # some events use a name twice
                number += 1
                key = f"{field.name}_{number}"
            self.fields[key] = field
        if self.system == "ftrace" and self.name in ("bprint", "bputs"):
            self.fields.setdefault("message", FieldType(None))
        self.own_names = list(self.fields)[c.td_type_common_count(pointer):]


class Field:
    """One field of one event. int(field) and str(field) convert it."""

    def __init__(self, event: "Event", field: FieldType) -> None:
        self._event, self._field = event, field

    @property
    def name(self) -> str:
        return self._field.name

    @property
    def type(self) -> str:
        """Its C type, such as "char[16]"."""
        return self._field.declared_type

    @property
    def data(self) -> bytes:
        """Its bytes, in the trace's byte order."""
        return self._bytes("td_record_bytes") or b""

    @property
    def value(self) -> Value:
        """A number, text, bytes, or a list (array, CPU mask, stack); None if the record is too short."""
        kind = self._field.kind
        if kind == _NUMBER:
            number = self._field.integer()
            found = c.td_record_number(self._event._open_record(), self._field.pointer, byref(number))
            return number.value if found else None
        if kind in (_STRING, _MESSAGE):
            raw = self._bytes("td_record_string")
            return None if raw is None else text(raw)
        return self._bytes("td_record_bytes") if kind == _BYTES else self._numbers()

    def _bytes(self, function: str) -> Optional[bytes]:
        if self._field.kind == _MESSAGE:
            return self._message()
        size = c_size_t()
        start = getattr(c, function)(self._event._open_record(), self._field.pointer, byref(size))
        return ctypes.string_at(start, size.value) if start else None

    def _message(self) -> Optional[bytes]:
        made = c_void_p()
        check(c.td_record_printk(self._event._open_record(), byref(made)))
        raw = ctypes.string_at(made) if made else None
        c.free(made)
        return raw and raw.removesuffix(b"\n")

    def _numbers(self) -> list[int]:
        is_stack = self._field.kind == _STACK
        read = c.td_record_stack if is_stack else c.td_record_array
        record = self._event._open_record()
        count = read(record, self._field.pointer, None, 0)
        numbers = ((c_uint64 if is_stack else self._field.integer) * count)()
        read(record, self._field.pointer, numbers, count)
        return list(numbers)

    def __int__(self) -> int:
        value = self.value
        if not isinstance(value, int):
            raise FieldError(f"{self._event.name}.{self.name} holds no number: it is {self.type}")
        return value

    def __str__(self) -> str:
        value = self.value
        return value.hex() if isinstance(value, bytes) else "" if value is None else str(value)

    def __eq__(self, other: object) -> bool:
        """By value, so that event["pid"] == 7 means what it says."""
        return self.value == (other.value if isinstance(other, Field) else other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __repr__(self) -> str:
        return f"<Field {self.name}={self.value!r}>"


class Event(Mapping[str, Field]):
    """A record. It maps the names of its own fields to them, and finds the common ones by name too."""

    def __init__(self, trace: TraceHandle, record: c_void_p, event_type: EventType) -> None:
        self._trace, self._type = trace, event_type
        self._record, self._free = c_void_p(), c.td_record_free
        check(c.td_record_copy(record, byref(self._record)))

    def __del__(self) -> None:
        self._free(self._record)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Event belongs to its open trace and cannot be copied: use as_dict()")

    def _open_record(self) -> c_void_p:
        self._trace.require_open()
        return self._record

    @property
    def name(self) -> str:
        return self._type.name

    @property
    def system(self) -> str:
        return self._type.system

    @property
    def type(self) -> int:
        """The kernel's id of this kind of event."""
        return self._type.id

    @property
    def ts(self) -> int:
        """Nanoseconds, or the ticks of a clock that does not count time."""
        return int(c.td_record_ts(self._open_record()))

    @property
    def cpu(self) -> int:
        return int(c.td_record_cpu(self._open_record()))

    @property
    def buffer(self) -> int:
        """An index into Trace.buffers."""
        return int(c.td_record_buffer(self._open_record()))

    @property
    def pid(self) -> int:
        return int(c.td_record_pid(self._open_record()))

    @property
    def comm(self) -> str:
        """The one name that the file saved for the pid. The database has the name at that time."""
        return text(c.td_record_comm(self._open_record()))

    @property
    def offset(self) -> int:
        """What Trace.read_event_at() takes."""
        return int(c.td_record_offset(self._open_record()))

    @property
    def lost_before(self) -> int:
        """How many events of this CPU are missing just before this one; -1 for an unknown number."""
        return int(c.td_record_lost_before(self._open_record()))

    @property
    def message(self) -> Optional[str]:
        """What trace_printk() or a write to trace_marker said; None for any other event."""
        said = self.str_field("buf" if self.name == "print" else "message") if self.system == "ftrace" else None
        return said and said.removesuffix("\n")

    def _value(self, name: str) -> Value:
        return self[name].value if name in self._type.fields else None

    def num_field(self, name: str) -> Optional[int]:
        """None if the event has no such number."""
        value = self._value(name)
        return value if isinstance(value, int) else None

    def str_field(self, name: str) -> Optional[str]:
        """None if the event has no such string."""
        value = self._value(name)
        return value if isinstance(value, str) else None

    def stack_field(self, long_size: Optional[int] = None) -> Optional[list[int]]:
        """The addresses of a stack event, innermost first. The trace knows long_size, so it is not used."""
        stacks = (field for field in self._type.fields.values() if field.kind == _STACK)
        return next((Field(self, field)._numbers() for field in stacks), None)

    def as_dict(self) -> dict[str, Value]:
        """The values of its own fields, which outlast the trace."""
        return {name: field.value for name, field in self.items()}

    def __getitem__(self, name: str) -> Field:
        return Field(self, self._type.fields[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._type.own_names)

    def __len__(self) -> int:
        return len(self._type.own_names)

    def __bool__(self) -> bool:
        """True even with no fields, for "while event := trace.read_event(cpu)"."""
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and self._trace is other._trace and self.offset == other.offset

    def __hash__(self) -> int:
        return hash(self.offset)

    def __repr__(self) -> str:
        fields = "".join(f" {name}={value!r}" for name, value in self.as_dict().items())
        return f"<Event {self.name} ts={self.ts} cpu={self.cpu} pid={self.pid} comm={self.comm!r}:{fields}>"
