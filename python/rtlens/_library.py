"""The ctypes declarations of rtlens/rtlens.h, and conversions of its arguments and errors."""

from __future__ import annotations

import atexit
import ctypes
import logging
import operator
import os
from collections.abc import Iterable
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, TypeVar, Union

StrPath = Union[str, "os.PathLike[str]"]
StrPaths = Union[StrPath, Iterable[StrPath]]
StructureType = TypeVar("StructureType", bound=ctypes.Structure)

PREFIX = Path(__file__).parent / "prefix"
STRING_LIST = POINTER(c_char_p)
STATUS_BAD_INPUT = 2
TEXT_FIELDS = ("request", "diff", "texts", "prompt")  # UTF-8, whatever the encoding of file names


class Error(Exception):
    """A call into librtlens failed."""


class InputError(Error, ValueError):
    """An argument or an input file is invalid."""


class Status(c_int):
    """An rtlens_status. A function that returns one raises an Error on failure."""


def declare_fields(**field_types: Any) -> list[tuple[str, Any]]:
    return list(field_types.items())


class rtlens_context_options(ctypes.Structure):
    _fields_ = declare_fields(
        size=c_size_t,
        model=c_char_p,
        device=c_char_p,
        kinds=c_char_p,
        repository=c_char_p,
        defines=STRING_LIST,
        include_directories=STRING_LIST,
        file_lists=STRING_LIST,
        relative_file_lists=STRING_LIST,
        exclude=STRING_LIST,
        root_directories=STRING_LIST,
        no_cache=c_bool,
    )


class rtlens_locate_options(ctypes.Structure):
    _fields_ = declare_fields(
        size=c_size_t,
        request=c_char_p,
        paths=STRING_LIST,
        revision=c_char_p,
        top_k=c_int,
        format=c_int,
        id_json=c_char_p,
        omits_listed_files=c_bool,
        diff=c_char_p,
    )


class rtlens_trace_options(ctypes.Structure):
    _fields_ = declare_fields(
        size=c_size_t,
        name=c_char_p,
        paths=STRING_LIST,
        revision=c_char_p,
        direction=c_char_p,
        target_module=c_char_p,
        depth=c_int,
        max_step_count=c_int,
        includes_clocks=c_bool,
        format=c_int,
    )


class rtlens_scan_options(ctypes.Structure):
    _fields_ = declare_fields(
        size=c_size_t,
        paths=STRING_LIST,
        trusted_paths=STRING_LIST,
        allowed_gaps=STRING_LIST,
        model=c_char_p,
        method=c_char_p,
        combiner=c_char_p,
        confidence=c_double,
        fail_at=POINTER(c_double),
        top_k=c_int,
        format=c_int,
        trusted_revision=c_char_p,
        baseline=c_char_p,
    )


class rtlens_embed_options(ctypes.Structure):
    _fields_ = declare_fields(
        size=c_size_t, texts=STRING_LIST, role=c_char_p, prompt=c_char_p, max_tokens=c_int
    )


class rtlens_array(ctypes.Structure):
    _fields_ = declare_fields(
        name=c_char_p, type=c_int, rank=c_int, shape=c_size_t * 2, data=c_void_p
    )


class rtlens_adjacency(ctypes.Structure):
    _fields_ = declare_fields(
        offsets=c_void_p, neighbors=c_void_p, types=c_void_p, log_counts=c_void_p
    )


class rtlens_gatv2_op(ctypes.Structure):
    _fields_ = declare_fields(
        size=c_size_t,
        uses_cuda=c_bool,
        allows_bf16=c_bool,
        stream=c_void_p,
        node_count=c_int,
        type_count=c_int,
        edge_count=c_int,
        head_count=c_int,
        head_size=c_int,
        by_target=rtlens_adjacency,
        by_source=rtlens_adjacency,
        source=c_void_p,
        target=c_void_p,
        loop=c_void_p,
        table=c_void_p,
        attention=c_void_p,
        y=c_void_p,
        softmax_lse=c_void_p,
        d_y=c_void_p,
        d_source=c_void_p,
        d_target=c_void_p,
        d_loop=c_void_p,
        d_table=c_void_p,
        d_attention=c_void_p,
    )


library = ctypes.CDLL(str(PREFIX / "lib/librtlens.so.0"))


def check_status(status: Status, function: Any, arguments: Any) -> None:
    if status.value != 0:
        message = library.rtlens_get_error_message().decode(errors="replace")
        raise (InputError if status.value == STATUS_BAD_INPUT else Error)(message)


def declare_function(name: str, result_type: Any, *argument_types: Any) -> None:
    function = getattr(library, f"rtlens_{name}")
    function.restype, function.argtypes = result_type, argument_types
    if result_type is Status:
        function.errcheck = check_status


LogCallback = ctypes.CFUNCTYPE(None, c_int, c_char_p, c_void_p)
OUT = POINTER(c_void_p)

declare_function("get_version", c_char_p)
declare_function("get_error_message", c_char_p)
declare_function("set_log_callback", None, c_void_p, c_void_p)
declare_function("context_open", Status, OUT, POINTER(rtlens_context_options))
declare_function("context_close", None, c_void_p)
declare_function("result_get_output", c_char_p, c_void_p)
declare_function("result_get_gate_failure", c_char_p, c_void_p)
declare_function("result_get_vectors", c_void_p, c_void_p, POINTER(c_size_t), POINTER(c_size_t))
declare_function("result_free", None, c_void_p)
declare_function("locate", Status, OUT, c_void_p, POINTER(rtlens_locate_options))
declare_function("trace", Status, OUT, c_void_p, POINTER(rtlens_trace_options))
declare_function("scan", Status, OUT, c_void_p, POINTER(rtlens_scan_options))
declare_function("embed", Status, OUT, c_void_p, POINTER(rtlens_embed_options))
declare_function("arrays_get", POINTER(rtlens_array), c_void_p, c_size_t)
declare_function("arrays_free", None, c_void_p)
declare_function("dataset_open", Status, OUT, c_char_p, c_bool)
declare_function("dataset_close", None, c_void_p)
declare_function("dataset_count_snapshots", c_size_t, c_void_p)
declare_function("dataset_read_requests", Status, OUT, c_void_p)
declare_function("dataset_read_snapshot", Status, OUT, c_void_p, c_int64)
declare_function(
    "gatv2_group_edges", Status, OUT, c_int64, c_int64, c_void_p, c_void_p, c_int64, c_bool
)
for name in ("gatv2_forward", "gatv2_backward"):
    declare_function(name, Status, POINTER(rtlens_gatv2_op), c_void_p, POINTER(c_size_t))


@LogCallback
def forward_log_message(level: int, message: bytes, user_data: None) -> None:
    python_level = (logging.INFO, logging.WARNING, logging.ERROR)[level]
    logging.getLogger("rtlens").log(python_level, "%s", message.decode(errors="replace"))


library.rtlens_set_log_callback(forward_log_message, None)
atexit.register(library.rtlens_set_log_callback, None, None)


def encode_string(name: str, value: StrPath | bytes) -> bytes:
    is_text = name in TEXT_FIELDS and isinstance(value, str)
    encoded = str(value).encode(errors="surrogateescape") if is_text else os.fsencode(value)
    if b"\0" in encoded:
        raise InputError(f"{name} contains a NUL character")
    return encoded


def check_integer(name: str, value: int, integer_type: Any) -> int:
    """Returns `value` if it fits `integer_type`; ctypes would truncate it silently."""
    value = operator.index(value)
    if integer_type(value).value != value:
        raise InputError(f"{name} is {value}; expected {8 * ctypes.sizeof(integer_type)} bits")
    return value


def convert_value(name: str, value: Any, field_type: Any) -> Any:
    if field_type is c_char_p:
        return encode_string(name, value)
    if field_type is STRING_LIST:
        items = [value] if isinstance(value, (str, bytes, os.PathLike)) else list(value)
        return (c_char_p * (len(items) + 1))(*(encode_string(name, item) for item in items))
    if field_type is POINTER(c_double):
        return ctypes.pointer(c_double(value))
    return check_integer(name, value, c_int) if field_type is c_int else value


def make_options(structure_type: type[StructureType], arguments: dict[str, Any]) -> StructureType:
    """Returns an options struct from a method's `arguments`. None leaves a field 0."""
    field_types = {field[0]: field[1] for field in structure_type._fields_}
    fields = {
        name: convert_value(name, value, field_types[name])
        for name, value in arguments.items()
        if name != "self" and value is not None
    }
    return structure_type(size=ctypes.sizeof(structure_type), **fields)


class Handle:
    """An opaque object of librtlens, which is freed when the last reference to it goes."""

    def __init__(self, create: Any, free: Any, *arguments: Any) -> None:
        self._as_parameter_, self._free = c_void_p(), free
        create(self._as_parameter_, *arguments)

    def __del__(self) -> None:
        self._free(self._as_parameter_)
