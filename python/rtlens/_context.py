"""rtlens_context and its calls. A parameter has the meaning of its field in rtlens/rtlens.h."""

from __future__ import annotations

import ctypes
import json
import threading
from collections.abc import Iterable
from typing import Any, Literal

import numpy
from numpy.typing import NDArray

from . import _library
from ._arrays import wrap_memory
from ._library import Error, Handle, StrPath, StrPaths, library, make_options
from ._results import DiffResult, LocateResult, ScanResult, TraceResult


class GateError(Error):
    """A scan did not pass its `fail_at`. `result` is what `scan` would have returned."""

    result: ScanResult


class Context:
    """Keeps models and parsed files in memory. Calls from several threads take turns."""

    def __init__(
        self,
        model: StrPath | None = None,
        *,
        device: str | None = None,
        kinds: str | None = None,
        repository: StrPath | None = None,
        defines: Iterable[str] = (),
        include_directories: StrPaths = (),
        file_lists: StrPaths = (),
        relative_file_lists: StrPaths = (),
        exclude: Iterable[str] = (),
        root_directories: StrPaths = (),
        no_cache: bool = False,
    ) -> None:
        options = make_options(_library.rtlens_context_options, locals())
        self._lock = threading.Lock()
        self._handle = Handle(library.rtlens_context_open, library.rtlens_context_close, options)

    def _call(self, function: Any, options: ctypes.Structure) -> Handle:
        with self._lock:
            return Handle(function, library.rtlens_result_free, self._handle, options)

    def _call_for_json(self, function: Any, options: ctypes.Structure) -> Any:
        result = self._call(function, options)
        document = json.loads(library.rtlens_result_get_output(result))
        if failure := library.rtlens_result_get_gate_failure(result):
            error = GateError(failure.decode(errors="replace"))
            error.result = document
            raise error
        return document

    def locate(
        self,
        request: str,
        paths: StrPaths = (),
        *,
        revision: str | None = None,
        top_k: int = 10,
    ) -> LocateResult:
        """Ranks the code under `paths` that `request` must change."""
        options = make_options(_library.rtlens_locate_options, locals())
        return self._call_for_json(library.rtlens_locate, options)

    def locate_diff(
        self, diff: str, paths: StrPaths = (), *, revision: str | None = None, top_k: int = 10
    ) -> DiffResult:
        """Ranks what else must change, given part of a change as a unified diff."""
        options = make_options(_library.rtlens_locate_options, locals())
        return self._call_for_json(library.rtlens_locate, options)

    def trace(
        self,
        name: str,
        paths: StrPaths = (),
        *,
        revision: str | None = None,
        direction: Literal["drivers", "loads"] | None = None,
        target_module: str | None = None,
        depth: int = 3,
        max_step_count: int = 0,
        includes_clocks: bool = False,
    ) -> TraceResult:
        """Follows the signal, parameter or `file:line` in `name` to its drivers or loads."""
        options = make_options(_library.rtlens_trace_options, locals())
        return self._call_for_json(library.rtlens_trace, options)

    def scan(
        self,
        paths: StrPaths,
        *,
        trusted_paths: StrPaths = (),
        trusted_revision: str | None = None,
        baseline: StrPath | None = None,
        allowed_gaps: Iterable[str] = (),
        model: StrPath | None = None,
        method: str | None = None,
        combiner: str | None = None,
        confidence: float = 0.95,
        fail_at: float | None = None,
        top_k: int = 5,
    ) -> ScanResult:
        """Screens the design at `paths` for Trojans. Raises GateError if it fails `fail_at`."""
        options = make_options(_library.rtlens_scan_options, locals())
        return self._call_for_json(library.rtlens_scan, options)

    def embed(
        self,
        texts: Iterable[str],
        *,
        role: str | None = None,
        prompt: str | None = None,
        max_tokens: int = 0,
    ) -> NDArray[numpy.float32]:
        """Returns a row for each text, from the text encoder of the context's model."""
        options = make_options(_library.rtlens_embed_options, locals())
        result = self._call(library.rtlens_embed, options)
        row_count, column_count = ctypes.c_size_t(), ctypes.c_size_t()
        address = library.rtlens_result_get_vectors(result, row_count, column_count)
        return wrap_memory(result, address, (row_count.value, column_count.value), numpy.float32)
