"""Linux kernel traces from Python: record by record with Trace, or as SQL with connect()."""

from ._library import Error, version
from .database import TraceWarning, connect, load_functions
from .event import Event, Field, FieldError
from .trace import Trace

__all__ = [
    "Error", "Event", "Field", "FieldError", "Trace", "TraceWarning", "connect", "load_functions", "version",
]
