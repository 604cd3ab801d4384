"""Locates, traces and screens SystemVerilog. A thin binding of librtlens; see docs/python.md."""

from ._context import Context, GateError
from ._dataset import Dataset, Requests, Snapshot
from ._library import PREFIX, Error, InputError, library
from ._results import (
    Block,
    DiffResult,
    Finding,
    Hit,
    LocateResult,
    ScanResult,
    Site,
    TraceResult,
    TraceRoot,
    TraceStep,
    Unread,
)

__all__ = [
    "PREFIX",
    "Block",
    "Context",
    "Dataset",
    "DiffResult",
    "Error",
    "Finding",
    "GateError",
    "Hit",
    "InputError",
    "LocateResult",
    "Requests",
    "ScanResult",
    "Site",
    "Snapshot",
    "TraceResult",
    "TraceRoot",
    "TraceStep",
    "Unread",
    "embed",
    "locate",
    "locate_diff",
    "scan",
    "trace",
]
__version__: str = library.rtlens_get_version().decode()

_default_context = Context()
locate = _default_context.locate
locate_diff = _default_context.locate_diff
trace = _default_context.trace
scan = _default_context.scan
embed = Context("full").embed  # the default model has no text encoder
