# SPDX-License-Identifier: MIT
"""Checks that random bytes go from a card straight into a GPU's memory, and arrive unchanged.

On an addressed card it overwrites the start of the memory, and then puts back what was there. A
card that has only streams must loop the first one to it back to the first one from it.
"""

import argparse
import os
import sys
from collections.abc import Iterator

from . import Card, Device, Error, Stream

SLOT_BYTES = 64 << 10
TIMEOUT_SECONDS = 30


def direct_stream(name: str, device: Device, count: int, channel: int | None = None) -> Stream:
    stream = Stream(
        name,
        device=device,
        slot_bytes=SLOT_BYTES,
        slots=4,
        limit=count,
        copy=True,
        source_channel=channel,
        timeout=TIMEOUT_SECONDS,
    )
    if not stream.info.direct:
        raise Error(
            f"{name} does not reach the memory of {device.name}: {stream.info.detour}",
            "their streams work, through the host's memory; 'safedma doctor' tells more",
        )
    return stream


def from_memory(name: str, device: Device, channel: int, data: bytes) -> bytes:
    saved = bytearray(len(data))
    with Card(name) as card:
        card.read(0, saved)
        try:
            card.write(0, data)
            with direct_stream(name, device, len(data) // SLOT_BYTES, channel) as stream:
                return b"".join(bytes(slot) for slot in stream)
        finally:
            card.write(0, saved)


def from_loop(name: str, device: Device, data: bytes) -> Iterator[bytes]:
    source = direct_stream(name, device, len(data) // SLOT_BYTES)
    with source, Stream(sink=name, slot_bytes=SLOT_BYTES, timeout=TIMEOUT_SECONDS) as sink:
        source.start()
        for start in range(0, len(data), SLOT_BYTES):
            sink.send(data[start : start + SLOT_BYTES])
            yield bytes(source.take() or b"")


def check(name: str, device: Device, count: int) -> None:
    with Card(name) as card:
        info = card.info
    addressed = [i for i, it in enumerate(info.channels) if it.kind == "addressed" and it.from_card]
    if addressed:
        sent = os.urandom(max(min(count, info.window_bytes[0] // SLOT_BYTES), 1) * SLOT_BYTES)
        came = from_memory(name, device, addressed[0], sent)
    else:
        sent = os.urandom(count * SLOT_BYTES)
        came = b"".join(from_loop(name, device, sent))
    if came != sent:
        raise Error(
            f"the bytes that reached {device.name} from {name} are not those that were sent",
            "if the card is as --help says, this machine loses a peer's writes: use host slots",
        )
    print(f"{len(sent)} bytes went from {name} straight into the memory of {device.name}, intact")


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m safedma.check_direct", description=__doc__)
    parser.add_argument("card")
    parser.add_argument("--device", help="by default the one that is paired with the card")
    parser.add_argument("--slots", type=int, default=256, help="how many of 64 KiB to move")
    arguments = parser.parse_args()
    try:
        with Device(arguments.device or arguments.card) as device:
            check(arguments.card, device, max(arguments.slots, 1))
    except Error as error:
        sys.exit(f"safedma: {error.message}\n  {error.remedy}")


if __name__ == "__main__":
    main()
