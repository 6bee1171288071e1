# SPDX-License-Identifier: MIT
"""Element types and shapes, under the names that NumPy, PyTorch, DLPack and kernels give them."""

import math
import operator
import struct
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex

from . import _core
from .errors import Error

Shape = SupportsIndex | Sequence[SupportsIndex]
Layout = tuple[int, int, str, tuple[int, ...]]

# DLPack's codes.
INT, UINT, FLOAT, BFLOAT, COMPLEX, BOOL = 0, 1, 2, 4, 5, 6


class DType(NamedTuple):
    name: str
    code: int
    itemsize: int
    # As the struct module and the buffer protocol write it.
    format: str
    # What a kernel sees. A complex number is a vector of two.
    kernel_type: int

    def pack(self, values: Sequence[Any]) -> bytes:
        """Raises ValueError unless each keeps its value, but for the rounding of a float."""
        try:
            packed = struct.pack(f"={len(values)}{self.format}", *values)
        except (struct.error, OverflowError, TypeError) as error:
            raise ValueError(error) from None
        for (kept,), value in zip(struct.iter_unpack(self.format, packed), values):
            if isinstance(value, int) and kept != value:
                raise ValueError(f"it would become {kept}")
        return packed


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("int8", INT, 1, "b", _core.TYPE_I8),
        DType("int16", INT, 2, "h", _core.TYPE_I16),
        DType("int32", INT, 4, "i", _core.TYPE_I32),
        DType("int64", INT, 8, "q", _core.TYPE_I64),
        DType("uint8", UINT, 1, "B", _core.TYPE_U8),
        DType("uint16", UINT, 2, "H", _core.TYPE_U16),
        DType("uint32", UINT, 4, "I", _core.TYPE_U32),
        DType("uint64", UINT, 8, "Q", _core.TYPE_U64),
        DType("float16", FLOAT, 2, "e", _core.TYPE_F16),
        DType("float32", FLOAT, 4, "f", _core.TYPE_F32),
        DType("float64", FLOAT, 8, "d", _core.TYPE_F64),
        DType("bfloat16", BFLOAT, 2, "", _core.TYPE_U16),
        DType("complex64", COMPLEX, 8, "Zf", _core.TYPE_F32),
        DType("complex128", COMPLEX, 16, "Zd", _core.TYPE_F64),
        DType("bool", BOOL, 1, "?", _core.TYPE_U8),
    )
}
BY_FORMAT = {dtype.format: dtype for dtype in DTYPES.values()}
BY_KERNEL_TYPE = {dtype.kernel_type: dtype for dtype in reversed(DTYPES.values())}
NATIVE_ORDERS = "@=" + ("<" if sys.byteorder == "little" else ">!")


def dtype_named(given: object) -> DType:
    """From a name, or from NumPy's, PyTorch's or JAX's object."""
    name = getattr(given, "__name__", str(given)).removeprefix("torch.")
    if name not in DTYPES:
        raise Error(f"there is no dtype {given!r}", f"give one of {', '.join(DTYPES)}")
    return DTYPES[name]


def dtype_of(view: memoryview) -> DType | None:
    """None for a struct."""
    form = view.format.lstrip(NATIVE_ORDERS)
    if form in ("l", "L", "n", "N"):
        return DTYPES[f"{'u' * form.isupper()}int{view.itemsize * 8}"]
    if form in BY_FORMAT:
        return BY_FORMAT[form]
    if form.startswith("T{") or form == "c":
        return None
    raise Error(
        f"a device has no elements of the format {view.format!r}",
        "convert them to plain numbers in this machine's byte order",
    )


def check_dtype(holder: str, held: DType, given: DType | None) -> None:
    """Plain bytes may stand for anything."""
    if given and given != held and "uint8" not in (given.name, held.name):
        raise Error(f"{holder} holds {held.name}, not {given.name}", "convert the data")


def shape_of(shape: Shape) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))


def count_of(shape: tuple[int, ...]) -> int:
    if min(shape, default=1) < 1:
        raise Error(f"an array cannot have the shape {shape}", "make each side at least 1")
    return math.prod(shape)


def layout(dtype: DType, shape: tuple[int, ...]) -> Layout:
    return dtype.code, dtype.itemsize, dtype.format, shape


def view_of(array: Any, *, to_fill: bool = False) -> memoryview:
    """Of anything with the buffer protocol, or that NumPy can take, such as a tensor on the CPU."""
    try:
        view = memoryview(array)
    except TypeError:
        if not hasattr(array, "__array__"):
            raise
        view = memoryview(array.__array__())
    if not view.c_contiguous:
        raise Error(
            "the array's elements do not follow each other in C's order",
            "copy it with numpy.ascontiguousarray()",
        )
    # The names of a record's fields stand between colons.
    if "O" in "".join(view.format.split(":")[::2]):
        raise Error("the array holds Python objects", "convert them to plain numbers")
    if to_fill and view.readonly:
        raise Error("the array is read-only", "give one that can be written")
    return view
