# SPDX-License-Identifier: MIT
"""Turns Python's values into a kernel's arguments, each with a type that the library checks."""

import enum
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _core
from .buffers import Buffer, SharedBuffer
from .dtypes import BY_KERNEL_TYPE, NATIVE_ORDERS, dtype_of, view_of
from .errors import Error


@dataclass(frozen=True)
class Local:
    """OpenCL's __local memory, or CUDA's dynamic shared memory."""

    nbytes: int


class SlotArgument(enum.Enum):
    """Stands for something of each slot, in a stream's chain."""

    IN = _core.ARG_KIND_SLOT_IN
    OUT = _core.ARG_KIND_SLOT_OUT
    BYTES = _core.ARG_KIND_SLOT_BYTES
    SEQUENCE = _core.ARG_KIND_SLOT_SEQUENCE


class Parameter(NamedTuple):
    is_pointer: bool = False
    type: int = _core.TYPE_UNKNOWN
    lanes: int = 0
    # Empty where the driver tells nothing.
    type_name: str = ""


class Argument(NamedTuple):
    kind: int
    type: int = _core.TYPE_UNKNOWN
    value: _core.Handle | bytes | None = None
    local_bytes: int = 0


class Staging:
    """Copies of ordinary arrays on the device, for the length of one launch."""

    def __init__(self, device: _core.Handle) -> None:
        self._device = device
        self._shared: list[SharedBuffer] = []
        self.copies: dict[tuple[int, int], tuple[memoryview, _core.Handle]] = {}

    def note(self, buffer: Buffer) -> None:
        if isinstance(buffer, SharedBuffer):
            self._shared.append(buffer)

    def add(self, view: memoryview) -> _core.Handle:
        """An array that is given twice is one buffer, as it is one piece of memory."""
        span = _core.view_address(view), view.nbytes
        known, handle = self.copies.get(span) or (
            view,
            _core.buffer_new(self._device, view.nbytes, False),
        )
        self.copies[span] = view if known.readonly else known, handle
        return handle

    def upload(self) -> None:
        shared = {(_core.view_address(buffer), buffer.nbytes) for buffer in self._shared}
        spans = sorted([*self.copies, *shared])
        if any(start + size > after for (start, size), (after, _) in zip(spans, spans[1:])):
            raise Error(
                "two of the arguments overlap, so their copies on the device would disagree",
                "pass one array and an offset into it",
            )
        _core.device_wait(self._device, None)
        for view, handle in self.copies.values():
            _core.buffer_write(handle, 0, view)

    def download(self) -> None:
        for view, handle in self.copies.values():
            if not view.readonly:
                _core.buffer_read(handle, 0, view)


def numbers_argument(values: tuple[Any, ...], parameter: Parameter) -> Argument:
    """Python's numbers have no width, so they take the parameter's."""
    dtype = BY_KERNEL_TYPE.get(parameter.type)
    if parameter.is_pointer:
        raise Error(f"the kernel takes {parameter.type_name}", "give a buffer, an array or None")
    if dtype is None:
        raise Error(
            f"a plain number cannot stand for {parameter.type_name or 'a type that is not known'}",
            "give it a type, as in numpy.float32(2.5) or ctypes.c_int(7)",
        )
    try:
        return Argument(_core.ARG_KIND_SCALAR, parameter.type, dtype.pack(values))
    except ValueError as error:
        raise Error(
            f"the kernel takes {parameter.type_name}, and {', '.join(map(repr, values))} is none"
            f" ({error})",
            f"give a value that {dtype.name} holds, or change the kernel",
        ) from None


def check_takes_records(parameter: Parameter) -> None:
    """To the library they are plain bytes, which suit anything. A vector may be given as one."""
    dtype = BY_KERNEL_TYPE.get(parameter.type)
    if dtype and parameter.lanes == 1 and not (parameter.is_pointer and dtype.itemsize == 1):
        raise Error(
            f"the kernel takes {parameter.type_name}, not records",
            f"give one field, or a view of them as {dtype.name}",
        )


def argument_of(value: Any, parameter: Parameter, staging: Staging) -> Argument:
    if isinstance(value, Buffer):
        staging.note(value)
        return Argument(_core.ARG_KIND_BUFFER, value._dtype.kernel_type, value._handle)
    if value is None:
        return Argument(_core.ARG_KIND_NULL)
    if isinstance(value, Local):
        return Argument(_core.ARG_KIND_LOCAL, local_bytes=value.nbytes)
    if isinstance(value, SlotArgument):
        return Argument(value.value)
    # NumPy's float64 is a float too, but it states its width.
    if isinstance(value, (int, float, tuple)) and not hasattr(value, "dtype"):
        return numbers_argument(value if isinstance(value, tuple) else (value,), parameter)

    try:
        view = view_of(value)
    except TypeError:
        raise Error(
            f"a kernel cannot take this {type(value).__name__}",
            "give a buffer, an array in the host's memory, a number, a tuple of them, or None",
        ) from None
    dtype = dtype_of(view)
    is_record = view.format.lstrip(NATIVE_ORDERS).startswith("T{")
    # In PTX a pointer looks like an integer, so only a known pointer can refuse an array.
    if is_record and parameter.is_pointer == (view.ndim > 0):
        check_takes_records(parameter)
    is_raw = isinstance(value, (bytes, bytearray))
    kernel_type = _core.TYPE_BYTES if is_raw or dtype is None else dtype.kernel_type
    is_aggregate = parameter.type_name and parameter.lanes != 1
    if view.ndim == 0 or (is_aggregate and not parameter.is_pointer):
        return Argument(_core.ARG_KIND_SCALAR, kernel_type, view.tobytes())
    return Argument(_core.ARG_KIND_BUFFER, kernel_type, staging.add(view))
