# SPDX-License-Identifier: MIT
"""Carries the command's standard streams over the guest's serial ports."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable

CHUNK = 1 << 16


def start(work: Callable[[], None]) -> threading.Thread:
    """A broken port means that the guest is gone, which the main thread reports."""

    def run() -> None:
        with contextlib.suppress(ConnectionError):
            work()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def feed(port: socket.socket) -> None:
    # A port that the guest has not opened yet would lose the end of the input.
    port.recv(1)
    with contextlib.suppress(OSError):
        while data := os.read(0, CHUNK):
            port.sendall(data)
    port.shutdown(socket.SHUT_WR)


def partial_mark(data: bytes, mark: bytes) -> int:
    """How many bytes at the end of the data may be the start of the mark."""
    return next(size for size in range(len(mark), -1, -1) if data.endswith(mark[:size]))


def drain(port: socket.socket, descriptor: int, end_mark: bytes) -> None:
    """Copies up to the mark, since a serial port has no end of its own."""
    held = b""
    while held != end_mark and (data := port.recv(CHUNK)):
        data = held + data
        split = len(data) - partial_mark(data, end_mark)
        data, held = data[:split], data[split:]
        with contextlib.suppress(BrokenPipeError):
            while data:
                data = data[os.write(descriptor, data) :]
