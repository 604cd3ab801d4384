"""Mined datasets as NumPy arrays. docs/python.md describes each array."""

from __future__ import annotations

import os
from ctypes import c_int64
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

import numpy
from numpy.typing import NDArray

from ._arrays import read_arrays
from ._library import Handle, StrPath, check_integer, encode_string, library

if TYPE_CHECKING:
    from typing_extensions import TypeAlias

Integers: TypeAlias = NDArray[numpy.int64]
Strings: TypeAlias = NDArray[numpy.object_]


class Requests(TypedDict):
    id: Strings
    commit: Strings
    ip: Strings
    text: Strings
    structured: Strings
    split: Strings
    time: Integers
    snapshot: Integers
    relevant_offsets: Integers
    relevant_blocks: Integers
    hunk_offsets: Integers
    hunk_file: Integers
    hunk_first_line: Integers
    hunk_last_line: Integers
    hunk_added_line_count: Integers
    hunk_action: Strings


class Snapshot(TypedDict):
    file: Strings
    module: Strings
    kind: Strings
    text: Strings
    comment: Strings
    first_line: Integers
    last_line: Integers
    text_id: Integers
    dfg_id: Integers
    edge_index: Integers
    edge_type: Integers
    dfg_offsets: Integers
    dfg_name_hash: Integers
    dfg_width: Integers
    dfg_category: Integers
    dfg_operator_type: Integers
    dfg_edge_index: Integers
    dfg_edge_type: Integers
    file_path: Strings
    file_text: Strings


class Dataset:
    """A dataset that `rtlens mine` wrote. Threads may share it, and it can be pickled.

    `sites` selects the requests that are labeled with hunks, instead of blocks.
    """

    def __init__(self, directory: StrPath, sites: bool = False) -> None:
        self.directory, self.sites = os.path.abspath(directory), sites
        self._handle = Handle(
            library.rtlens_dataset_open,
            library.rtlens_dataset_close,
            encode_string("directory", self.directory),
            sites,
        )
        self.snapshot_count: int = library.rtlens_dataset_count_snapshots(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.directory, self.sites)

    @cached_property
    def requests(self) -> Requests:
        """All requests, oldest first."""
        return read_arrays(library.rtlens_dataset_read_requests, self._handle)

    def read_snapshot(self, index: int) -> Snapshot:
        """Returns the blocks and graphs of the design that a request's `snapshot` names."""
        index = check_integer("index", index, c_int64)
        return read_arrays(library.rtlens_dataset_read_snapshot, self._handle, index)
