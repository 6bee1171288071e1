# SPDX-License-Identifier: MIT
"""CUDA and OpenCL devices, and the programs that are compiled for them."""

import atexit
import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Any

from . import _core
from .buffers import Buffer, SharedBuffer
from .closing import Closing
from .dtypes import Shape, count_of, dtype_named, shape_of
from .errors import Error, warn_of_slow_path
from .kernel import Kernel

Path = str | os.PathLike[str]
STDERR = 2


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    model: str
    driver: str
    bus_address: str
    memory_bytes: int
    compute_units: int
    max_group_size: int
    # Both are empty for a device that works.
    problem: str
    remedy: str


def devices(socket: str | None = None) -> list[DeviceInfo]:
    return [DeviceInfo(**facts) for facts in _core.device_list(socket)]


class Program:
    """A compiled program. `image` says what was loaded, and `log` has the compiler's warnings."""

    def __init__(self, device: "Device", handle: _core.Handle, timeout: float | None) -> None:
        self._device = device
        self._handle = handle
        report = _core.program_compile(handle, device._handle, timeout or 0)
        self.image, self.notice, self.log, self.was_compiled = report

    def kernel(self, name: str) -> Kernel:
        device = self._device._handle
        handle = _core.kernel_open(device, self._handle, name)
        return Kernel(device, handle, name, self._device.name.startswith("cuda:"))

    def variable(self, name: str, dtype: object = "uint8") -> Buffer:
        """A CUDA program's __constant__ or __device__ variable."""
        device, element = self._device._handle, dtype_named(dtype)
        handle = _core.variable_open(device, self._handle, name)
        return Buffer(device, handle, element, (_core.buffer_info(handle)[0] // element.itemsize,))


def encoded(texts: Path | Iterable[Path]) -> list[bytes]:
    return list(map(os.fsencode, [texts] if isinstance(texts, (str, os.PathLike)) else texts))


class Device(Closing):
    """The device of that name, the one that is paired with a card, or the best that works.

    A job that takes longer than `timeout` seconds fails. What kernels print goes to `output`.
    The end of its `with` block waits for its jobs, and raises a failure that no wait has raised.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        socket: str | None = None,
        timeout: float | None = None,
        output: int | IO[Any] = STDERR,
    ) -> None:
        self._socket = socket
        self._settings = output if isinstance(output, int) else output.fileno(), timeout or 0
        # While it has only these, another back end can take its place.
        self._movable: weakref.WeakSet[SharedBuffer] | None = weakref.WeakSet()
        warn_of_slow_path(self._adopt(_core.device_open(name, socket)))
        open_devices.add(self)

    def _adopt(self, handle: _core.Handle) -> str:
        _core.device_configure(handle, *self._settings)
        facts, notice = _core.device_info(handle)
        self._handle = handle
        self.info = DeviceInfo(**facts)
        self.name = self.info.name
        return notice

    def _settle(self) -> _core.Handle:
        self._movable = None
        return self._handle

    def shared(self, shape: Shape, dtype: object = "uint8") -> SharedBuffer:
        """Zeroed host memory, which kernels and arrays both use in place."""
        element, sides = dtype_named(dtype), shape_of(shape)
        buffer = SharedBuffer(self._handle, element, sides, count_of(sides) * element.itemsize)
        if self._movable is not None:
            self._movable.add(buffer)
        warn_of_slow_path(buffer._notice)
        return buffer

    def resident(self, shape: Shape, dtype: object = "uint8") -> Buffer:
        """Zeroed memory on the device."""
        element, sides = dtype_named(dtype), shape_of(shape)
        handle = _core.buffer_new(self._settle(), count_of(sides) * element.itemsize, False)
        buffer = Buffer(self._handle, handle, element, sides)
        buffer.fill(0)
        return buffer

    def _reopen_for(self, program: _core.Handle, movable: Iterable[SharedBuffer]) -> str:
        self.wait()
        old = self._handle
        notice = self._adopt(_core.device_open(self.name, self._socket, program))
        for buffer in movable:
            buffer._move_to(self._handle)
        old.close()
        return notice

    def compile(
        self,
        *files: Path,
        source: str | bytes | None = None,
        name: str = "source",
        includes: Path | Iterable[Path] = (),
        defines: Mapping[str, object] | None = None,
        options: str | Iterable[str] = (),
        kernels: str | Iterable[str] = (),
        timeout: float | None = None,
    ) -> Program:
        """Compiles the form that suits the device best: source, PTX, a cubin or a fatbin.

        `kernels` names the instances of templates. If the first program has only an OpenCL form,
        a CUDA device is opened again through OpenCL, and keeps its shared buffers.
        """
        definitions = [f"{key}={value}" for key, value in (defines or {}).items()]
        lists = map(encoded, (includes, definitions, options, kernels))
        handle = _core.program_new(encoded(files), name, source, *lists)
        try:
            program = Program(self, handle, timeout)
        except Error as error:
            if error.code != "no-image" or self._movable is None:
                raise
            warn_of_slow_path(self._reopen_for(handle, self._movable))
            program = Program(self, handle, timeout)
        self._settle()
        warn_of_slow_path(program.notice)
        return program

    def wait(self, timeout: float | None = None) -> None:
        """Waits for all its jobs, and raises the first failure that no wait has raised."""
        _core.device_wait(self._handle, timeout)

    def _conclude(self) -> None:
        self.wait()


open_devices: weakref.WeakSet[Device] = weakref.WeakSet()


@atexit.register
def close_devices() -> None:
    """Otherwise their buffers would go first, and each would wait for its jobs."""
    for device in list(open_devices):
        device.close()
