# SPDX-License-Identifier: MIT
"""Cards, streams, and kernels on CUDA and OpenCL devices, through libsafedma."""

from ._core import VERSION, Slot
from .arguments import Local, SlotArgument
from .buffers import Buffer, Job, SharedBuffer
from .card import Card, CardInfo, ChannelInfo, Event, Events, Interrupt, cards
from .device import Device, DeviceInfo, Program, devices
from .errors import Error, LossWarning, SlowPathWarning, Timeout
from .kernel import Kernel
from .stream import Stream, StreamInfo

__version__ = VERSION

SLOT_IN = SlotArgument.IN
SLOT_OUT = SlotArgument.OUT
SLOT_BYTES = SlotArgument.BYTES
SLOT_SEQUENCE = SlotArgument.SEQUENCE

__all__ = [
    "SLOT_BYTES",
    "SLOT_IN",
    "SLOT_OUT",
    "SLOT_SEQUENCE",
    "Buffer",
    "Card",
    "CardInfo",
    "ChannelInfo",
    "Device",
    "DeviceInfo",
    "Error",
    "Event",
    "Events",
    "Interrupt",
    "Job",
    "Kernel",
    "Local",
    "LossWarning",
    "Program",
    "SharedBuffer",
    "Slot",
    "SlowPathWarning",
    "Stream",
    "StreamInfo",
    "Timeout",
    "cards",
    "devices",
]
