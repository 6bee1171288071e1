# SPDX-License-Identifier: MIT
"""A source, a chain of kernels and a sink, with the slots between them."""

import gc
import os
import re
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from errno import EDEADLK, EPIPE
from typing import Any

from . import _core
from ._core import Slot
from .closing import Closing
from .device import Device, Path
from .dtypes import Layout, Shape, check_dtype, count_of, dtype_named, dtype_of
from .dtypes import layout, shape_of, view_of
from .errors import Error, LossWarning, warn_of_slow_path
from .kernel import Kernel

End = Path | int | None
ON_HOST = -1
# JAX lets go of an array only when the work on it has ended, and from a thread of its own.
GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class StreamInfo:
    """As struct safedma_stream_info describes it."""

    source: str
    sink: str
    device: str
    slot_bytes: int
    slot_count: int
    neighbours: int
    slots_in: int
    bytes_in: int
    slots_out: int
    bytes_out: int
    lost: int
    truncated: int
    maybe_lost: int
    underruns: int
    elapsed_ns: int
    latency_median_ns: int
    latency_p99_ns: int
    latency_max_ns: int
    live: bool
    stopped: bool
    ended: bool
    in_place: bool
    direct: bool
    detour: str
    bounced: bool
    unregistered: bool


def end_of(end: End) -> bytes | int | None:
    if isinstance(end, os.PathLike):
        # A Path is a file, even if it has a card's name.
        return os.fsencode(os.path.join(".", end) if os.sep not in os.fspath(end) else end)
    if end is None or isinstance(end, int):
        return end
    if isinstance(end, (str, bytes)):
        return os.fsencode(end)
    raise Error(
        f"a {type(end).__name__} cannot be the end of a stream",
        "give a card's name, a path or a descriptor",
    )


def ordinal_of(place: object) -> int:
    match = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(place))
    if not match:
        raise Error(f"slots cannot lie on {place!r}", "give 'cpu', or a name such as 'cuda:0'")
    return ON_HOST if match[0] == "cpu" else int(match[1] or 0)


def layout_of(dtype: object, shape: Shape, slot_bytes: int) -> Layout:
    element, sides = dtype_named(dtype), shape_of(shape)
    is_open = sides[:1] == (-1,)
    nbytes = count_of(sides[is_open:]) * element.itemsize
    if slot_bytes % nbytes if is_open else slot_bytes != nbytes:
        raise Error(
            f"a slot of {slot_bytes} bytes is no array of {element.name} with the shape {sides}",
            f"make it {'a multiple of ' * is_open}{nbytes} bytes",
        )
    return layout(element, sides)


class Stream(Closing):
    """Each end is a card, a path, a descriptor, or None for this program.

    Iterating yields the slots that come, as arrays of `dtype` and `shape` on the device `to`.
    Those from acquire() lie on `from_`. A whole shape can stand for `slot_bytes`. With a `device`,
    add_kernel() builds a chain that runs for each slot in a worker. The other options are those
    of struct safedma_stream_options.

    If this program is the source and not the sink, the end of the `with` block waits until all
    that was sent has been delivered.
    """

    def __init__(
        self,
        source: End = None,
        sink: End = None,
        *,
        slot_bytes: int | None = None,
        slots: int = 0,
        dtype: object = "uint8",
        shape: Shape = -1,
        to: object = "cpu",
        from_: object = "cpu",
        device: Device | None = None,
        out_slot_bytes: int = 0,
        limit: int | None = None,
        timeout: float | None = None,
        source_channel: int | str | None = None,
        sink_channel: int | str | None = None,
        card_offset: int = 0,
        window: int = 0,
        allow_loss: bool = False,
        reserve: bool = False,
        copy: bool = False,
        threaded: bool = False,
        host_slots: bool = False,
    ) -> None:
        self._to, self._from = ordinal_of(to), ordinal_of(from_)
        gpus = {self._to, self._from} - {ON_HOST}
        if len(gpus) + (device is not None) > 1:
            raise Error(
                "a stream has one GPU", "give either device=, or one name in to= and from_="
            )
        if self._to != ON_HOST and sink is not None:
            raise Error("to= is for slots that come to this program", "give from_=, or no sink")
        if self._from != ON_HOST and source is not None:
            raise Error("from_= is for slots that this program fills", "give to=, or no source")
        if limit == 0:
            raise Error("a stream cannot be limited to 0 slots", "give None for no limit")
        self._dtype = dtype_named(dtype)
        if slot_bytes is None:
            if out_slot_bytes or -1 in shape_of(shape):
                raise Error("the size of a slot is not known", "give slot_bytes, or a whole shape")
            slot_bytes = count_of(shape_of(shape)) * self._dtype.itemsize
        result_bytes = out_slot_bytes if out_slot_bytes and sink is None else slot_bytes
        self._layout = layout_of(dtype, shape, result_bytes)
        self._empty_layout = self._layout
        if result_bytes != slot_bytes:
            self._dtype = dtype_named("uint8")
            self._empty_layout = layout_of("uint8", -1, slot_bytes)
        # The dtype is that of the results if they come to this program. Bytes suit any kernel.
        typed = {
            _core.ARG_KIND_SLOT_IN: self._dtype if source is None or sink is not None else None,
            _core.ARG_KIND_SLOT_OUT: dtype_named(dtype) if sink is None else None,
        }
        self._slot_types = {
            kind: held.kernel_type for kind, held in typed.items() if held and held.name != "uint8"
        }
        self._has_source, self._has_sink = source is not None, sink is not None
        self._loss_is_known = allow_loss
        flags = allow_loss * _core.STREAM_ALLOW_LOSS | reserve * _core.STREAM_RESERVE
        flags |= copy * _core.STREAM_COPY | threaded * _core.STREAM_THREADED
        flags |= host_slots * _core.STREAM_HOST_SLOTS
        self._handle = _core.stream_new(
            end_of(source),
            end_of(sink),
            device._settle() if device else None,
            max(self._to, self._from),
            flags,
            slot_bytes,
            out_slot_bytes,
            slots,
            limit or 0,
            timeout or 0,
            None if source_channel is None else str(source_channel),
            None if sink_channel is None else str(sink_channel),
            card_offset,
            window,
        )
        info = self.info
        if gpus and info.detour and not host_slots:
            warn_of_slow_path(f"the slots pass through the host's memory: {info.detour}")
        warn_of_slow_path(info.bounced * "the card cannot reach the slots, so the CPU copies each")
        warn_of_slow_path(info.unregistered * "the driver would not register the slots")

    @property
    def info(self) -> StreamInfo:
        return StreamInfo(**_core.stream_info(self._handle))

    def add_kernel(
        self,
        kernel: Kernel,
        *arguments: Any,
        global_size: Shape,
        local_size: Shape = (),
        global_offset: Shape = (),
        pad: bool = False,
        cooperative: bool = False,
    ) -> None:
        """Appends a launch to the chain. SLOT_IN and its like stand for each slot."""
        sizes = global_size, local_size, global_offset
        plan, staging = kernel._plan(arguments, sizes, pad, cooperative, self._slot_types)
        if staging.copies:
            raise Error("a chain cannot take an ordinary array", "write it into a buffer first")
        # The stream's start would wait for these jobs too, but not in a way that Ctrl-C ends.
        _core.device_wait(kernel._device, None)
        _core.stream_add_kernel(self._handle, kernel._handle, plan)

    def start(self) -> None:
        """A card starts to send here. The first wait does this too."""
        _core.stream_start(self._handle)

    def stop(self) -> None:
        """Ends the source, from any thread. What has come is still delivered."""
        _core.stream_stop(self._handle)

    def run(self, timeout: float | None = None) -> None:
        """Waits for the end of a stream whose sink is not this program."""
        _core.stream_run(self._handle, timeout)

    def _borrow(self, *request: Any) -> Slot | None:
        give_up = None
        while True:
            try:
                return _core.stream_lend(self._handle, *request)
            except Error as error:
                if error.errno != EDEADLK:
                    raise
                if give_up is None:
                    gc.collect()
                    give_up = time.monotonic() + GRACE_SECONDS
                elif time.monotonic() > give_up:
                    hint = "a slot is held for as long as it or any array made from it lives"
                    raise Error(error.message, f"{error.remedy}; {hint}", *error.args[2:]) from None
                else:
                    time.sleep(0.0005)

    def take(self, timeout: float | None = None) -> Slot | None:
        """The next slot, or None at the end. A stream that lost data raises there instead."""
        return self._borrow(False, self._to, self._layout, timeout)

    def __iter__(self) -> Iterator[Slot]:
        return iter(self.take, None)

    def acquire(self, timeout: float | None = None) -> Slot:
        """An empty slot to fill and send."""
        slot = self._borrow(True, self._from, self._empty_layout, timeout)
        if slot is None:
            raise Error("the stream was stopped or has reached its limit", "make another", EPIPE)
        return slot

    def send(self, array: Any, timeout: float | None = None) -> None:
        """Sends a copy of an array in the host's memory as one slot."""
        if self._from != ON_HOST:
            raise Error("the stream's empty slots lie on a GPU", "fill one from acquire()")
        data = view_of(array)
        check_dtype("a slot", self._dtype, dtype_of(data))
        with self.acquire(timeout) as slot:
            slot._write(data)
            slot.send(data.nbytes)

    def _conclude(self) -> None:
        if self._has_sink and not self._has_source:
            self.stop()
            self.run()
        info = self.info
        if self._has_sink and not info.ended:
            raise Error(
                f"the stream to {info.sink} was left before its end",
                "call run(), after stop() if the source has no end; close() abandons it",
            )
        spoilt = info.lost + info.truncated + info.maybe_lost
        if spoilt and not (info.ended or self._loss_is_known):
            message = f"{info.source} lost, cut or may have lost {spoilt} slots"
            warnings.warn(message, LossWarning, stacklevel=3)
