"""Converts an rtlens_arrays to NumPy arrays, without copying numbers."""

from __future__ import annotations

import ctypes
import itertools
from typing import Any

import numpy
from numpy.typing import NDArray

from ._library import Handle, library, rtlens_array

NUMERIC_TYPES = (numpy.uint8, numpy.int32, numpy.int64, numpy.float32)  # by rtlens_element_type


def convert_array(array: rtlens_array, owner: Handle) -> NDArray[Any]:
    shape = tuple(array.shape[: array.rank])
    if array.type == len(NUMERIC_TYPES):
        strings = ctypes.cast(array.data, ctypes.POINTER(ctypes.c_char_p))[: shape[0]]
        return numpy.array([s.decode(errors="surrogateescape") for s in strings], dtype=object)
    return wrap_memory(owner, array.data, shape, NUMERIC_TYPES[array.type])


def wrap_memory(owner: Handle, address: int, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    if 0 in shape:  # `address` may be NULL
        return numpy.empty(shape, dtype)
    return numpy.asarray(ArrayView(owner, address, shape, numpy.dtype(dtype)))


class ArrayView:
    """The base of a NumPy array, through which it keeps `owner` alive."""

    def __init__(self, owner: Handle, address: int, shape: tuple[int, ...], dtype: Any) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": dtype.str,
        }


def read_arrays(function: Any, *arguments: Any) -> Any:
    """Calls `function`, whose first parameter receives an rtlens_arrays, and returns a dict."""
    owner = Handle(function, library.rtlens_arrays_free, *arguments)
    pointers = (library.rtlens_arrays_get(owner, index) for index in itertools.count())
    arrays = (pointer.contents for pointer in itertools.takewhile(bool, pointers))
    return {array.name.decode(): convert_array(array, owner) for array in arrays}
