# SPDX-License-Identifier: MIT
"""Memory that kernels work on, and the jobs that do so."""

from typing import Any

from . import _core
from .dtypes import DType, check_dtype, dtype_of, layout, view_of
from .errors import Error


class Job:
    """A launch, copy or fill. A device runs its jobs in the order in which they were made."""

    def __init__(self, handle: _core.Handle) -> None:
        self._handle = handle

    def wait(self, timeout: float | None = None) -> None:
        """Raises the job's failure, or Timeout if it still runs after that many seconds."""
        _core.job_wait(self._handle, timeout)


class Buffer:
    """The device's own memory. It is freed with its last reference, or with the device."""

    def __init__(
        self, device: _core.Handle, handle: _core.Handle, dtype: DType, shape: tuple[int, ...]
    ) -> None:
        self._device = device
        self._handle = handle
        self._dtype = dtype
        self.dtype = dtype.name
        self.shape = shape
        self.nbytes, self._notice = _core.buffer_info(handle)

    def __array__(self, *args: Any, **options: Any) -> Any:
        """Otherwise NumPy would make an array of one object."""
        raise Error("the buffer lies in the device's memory", "copy it into an array with read()")

    def _check_like(self, dtype: DType | None, nbytes: int) -> None:
        check_dtype("the buffer", self._dtype, dtype)
        if nbytes != self.nbytes:
            raise Error(f"the buffer has {self.nbytes} bytes, not {nbytes}", "copy all of it")

    def _prepare_copy(self, array: Any, to_fill: bool = False) -> memoryview:
        view = view_of(array, to_fill=to_fill)
        self._check_like(dtype_of(view), view.nbytes)
        # The copy would wait too, but not in a way that Ctrl-C ends.
        _core.device_wait(self._device, None)
        return view

    def write(self, array: Any) -> None:
        """Copies an array of the same size and dtype into it, after the device's jobs."""
        _core.buffer_write(self._handle, 0, self._prepare_copy(array))

    def read(self, array: Any) -> None:
        """Copies it into an array of the same size and dtype, after the device's jobs."""
        _core.buffer_read(self._handle, 0, self._prepare_copy(array, to_fill=True))

    def copy_from(self, other: "Buffer") -> Job:
        self._check_like(other._dtype, other.nbytes)
        return Job(_core.buffer_copy(self._handle, other._handle, self.nbytes))

    def fill(self, value: float) -> Job:
        try:
            pattern = b"\0" if isinstance(value, int) and not value else self._dtype.pack([value])
        except ValueError as error:
            raise Error(f"{value!r} is no {self.dtype}: {error}", "give one that is") from None
        return Job(_core.buffer_fill(self._handle, pattern))


class SharedBuffer(_core.Memory, Buffer):
    """Host memory that kernels use in place, and that arrays take with no copy.

    Those arrays stay valid after the device is closed.
    """

    def __init__(self, device: _core.Handle, dtype: DType, shape: tuple[int, ...], nbytes: int):
        super().__init__(device, _core.buffer_new(device, nbytes, True), dtype, shape)
        self._attach(self._handle, layout(dtype, shape))

    def _move_to(self, device: _core.Handle) -> None:
        self._device, self._handle = device, _core.buffer_new(device, self.nbytes, True)
        self._attach(self._handle, layout(self._dtype, self.shape))
