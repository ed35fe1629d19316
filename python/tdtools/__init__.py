"""Linux kernel traces from Python: record by record with Trace, or as SQL with connect()."""

from ._library import Error, TraceWarning, version
from .database import Connection, connect, load_functions
from .event import Event, Field, FieldError
from .saved import saved_queries
from .trace import Trace

__all__ = [
    "Connection", "Error", "Event", "Field", "FieldError", "Trace", "TraceWarning", "connect", "load_functions",
    "saved_queries", "version",
]
