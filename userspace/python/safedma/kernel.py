# SPDX-License-Identifier: MIT
"""Kernels, and their launches."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from .arguments import Argument, Local, Parameter, Staging, argument_of
from .buffers import Job
from .dtypes import Shape, shape_of
from .errors import Error


def three_sides(what: str, given: Shape, least: int) -> tuple[int, ...]:
    """The library reads a 0 as an axis that is not used, so an empty launch is refused here."""
    sides = shape_of(given)
    if len(sides) > 3 or min(sides, default=least) < least:
        raise Error(f"the {what} cannot be {given}", f"give up to 3 numbers, each {least} or more")
    return sides + (0,) * (3 - len(sides))


class Kernel:
    """One kernel of a compiled program."""

    def __init__(self, device: _core.Handle, handle: _core.Handle, name: str, is_cuda: bool):
        self._device = device
        self._handle = handle
        self._is_cuda = is_cuda
        self._parameters: dict[int, Parameter] = {}
        self.name = name

    def _parameter(self, index: int) -> Parameter:
        if index not in self._parameters:
            facts = _core.kernel_parameter(self._handle, index)
            if facts is None:
                raise Error(f"it takes only {index} arguments", "leave out the rest")
            self._parameters[index] = Parameter(*facts)
        return self._parameters[index]

    def _arguments(self, values: Sequence[Any], staging: Staging) -> tuple[Argument, ...]:
        arguments: list[Argument] = []
        index = 0
        for value in values:
            # CUDA's shared memory is no parameter.
            counts = not (self._is_cuda and isinstance(value, Local))
            try:
                parameter = self._parameter(index) if counts else Parameter()
                arguments.append(argument_of(value, parameter, staging))
            except Error as error:
                place = f"argument {len(arguments) + 1} of kernel '{self.name}'"
                raise Error(f"{place}: {error.message}", *error.args[1:]) from None
            index += counts
        return tuple(arguments)

    def _plan(
        self,
        values: Sequence[Any],
        sizes: tuple[Shape, Shape, Shape],
        pad: bool,
        cooperative: bool,
        slot_types: Mapping[int, int] | None = None,
    ) -> tuple[tuple[object, ...], Staging]:
        staging = Staging(self._device)
        arguments = self._arguments(values, staging)
        if slot_types:
            arguments = tuple(a._replace(type=slot_types.get(a.kind, a.type)) for a in arguments)
        return (
            arguments,
            three_sides("global size", sizes[0], 1),
            three_sides("local size", sizes[1], 1),
            three_sides("global offset", sizes[2], 0),
            pad * _core.LAUNCH_PAD | cooperative * _core.LAUNCH_COOPERATIVE,
        ), staging

    def launch(
        self,
        *arguments: Any,
        global_size: Shape,
        local_size: Shape = (),
        global_offset: Shape = (),
        pad: bool = False,
        cooperative: bool = False,
    ) -> Job:
        """Queues the kernel. Sizes count work-items on both back ends, with x first.

        An ordinary array is copied to the device, and back unless it is read-only. With one, the
        call returns only when the kernel has ended.
        """
        sizes = global_size, local_size, global_offset
        plan, staging = self._plan(arguments, sizes, pad, cooperative)
        if staging.copies:
            staging.upload()
        job = Job(_core.kernel_launch(self._handle, plan))
        if staging.copies:
            job.wait()
            staging.download()
        return job
