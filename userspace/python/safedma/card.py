# SPDX-License-Identifier: MIT
"""Cards, and the module's events."""

import io
import math
import os
import select
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from errno import EAGAIN
from typing import Any

from . import _core
from .closing import Closing
from .dtypes import view_of
from .errors import Timeout


@dataclass(frozen=True)
class ChannelInfo:
    name: str
    # "addressed", "fixed" or "stream".
    kind: str
    to_card: bool
    from_card: bool
    alignment: int


@dataclass(frozen=True)
class CardInfo:
    index: int
    name: str
    # Its bus device, such as 0000:01:00.0.
    device: str
    state: str
    channels: list[ChannelInfo]
    window_bytes: list[int]


def cards() -> list[str]:
    """Their names, such as "card0"."""
    return _core.card_list()


def await_readable(fd: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(None if seconds == math.inf else max(seconds, 0) * 1000))


class Interrupt(io.FileIO):
    """Counts a user interrupt from now on."""

    def wait(self, timeout: float | None = None) -> int:
        """Returns how many have come since the last call."""
        if not await_readable(self.fileno(), math.inf if timeout is None else timeout):
            raise Timeout("no interrupt has come", "wait again", EAGAIN)
        return int.from_bytes(self.read(8), sys.byteorder)


class Card(Closing):
    """By its name, its number, its bus device or its node."""

    def __init__(self, name: str | int = "card0") -> None:
        self._handle = _core.card_open(
            os.fsencode(f"card{name}" if isinstance(name, int) else name)
        )

    @property
    def info(self) -> CardInfo:
        facts = _core.card_info(self._handle)
        facts["channels"] = [ChannelInfo(**channel) for channel in facts["channels"]]
        return CardInfo(**facts)

    def write(self, offset: int, array: Any) -> None:
        """Moves an array into the card's memory, by DMA from where it lies."""
        _core.card_write(self._handle, offset, view_of(array))

    def read(self, offset: int, array: Any) -> None:
        """Fills an array from the card's memory, by DMA to where it lies."""
        _core.card_read(self._handle, offset, view_of(array, to_fill=True))

    def peek(self, offset: int, *, window: int = 0) -> int:
        """Reads a 32-bit register."""
        return _core.card_peek(self._handle, window, offset)

    def poke(self, offset: int, value: int, *, window: int = 0) -> None:
        _core.card_poke(self._handle, window, offset, value)

    def interrupt(self, line: int) -> Interrupt:
        return Interrupt(_core.card_open_interrupt(self._handle, line))


@dataclass(frozen=True)
class Event:
    # Such as "transfer-failed".
    type: str
    sequence: int
    realtime_ns: int
    # Events before this one that this listener was too slow for.
    dropped: int
    card: int | None
    channel: int | None
    pid: int | None
    device: str
    message: str
    remedy: str


class Events(Closing):
    """Hears the module's events from now on. Iterating waits for each."""

    def __init__(self) -> None:
        self._handle = _core.events_open()

    def fileno(self) -> int:
        return _core.events_fd(self._handle)

    def read(self, timeout: float | None = None) -> Event:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while (facts := _core.events_read(self._handle)) is None:
            if not await_readable(self.fileno(), deadline - time.monotonic()):
                raise Timeout("no event has come", "wait again", EAGAIN)
        return Event(**facts)

    def __iter__(self) -> Iterator[Event]:
        return iter(self.read, None)
