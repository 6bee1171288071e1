# SPDX-License-Identifier: MIT
"""Measures slots into PyTorch beside its own copies, and what Python adds. It needs a GPU."""

import ctypes
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

import safedma

BYTES, SLOTS, COUNT, SMALL_COUNT, ROUNDS = 4 << 20, 8, 1000, 4096, 7
ROOT = Path(__file__).resolve().parents[2]


def rate(step, count=COUNT):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for i in range(count):
        step(i % SLOTS)
    torch.cuda.synchronize()
    return count * BYTES / (time.perf_counter() - start) / 1e9


def through_safedma(use):
    """The source stands for a card: it sends each free slot, and copies nothing."""
    with safedma.Stream(slot_bytes=BYTES, slots=SLOTS, dtype="float32", to="cuda:0") as stream:
        for _ in range(SLOTS // 2):
            stream.acquire().send()
        return rate(lambda _: (stream.acquire().send(), use(torch.from_dlpack(stream.take()))))


def seconds_a_slot(to, export):
    with safedma.Stream(slot_bytes=256, slots=SMALL_COUNT, limit=SMALL_COUNT, to=to) as stream:
        for _ in range(SMALL_COUNT):
            stream.acquire().send()
        start = time.perf_counter()
        for slot in stream:
            export(slot)
        return (time.perf_counter() - start) / SMALL_COUNT


def seconds_in_pytorch():
    """What torch.from_dlpack() takes by itself, with capsules that are ready."""
    tensor = torch.zeros(256, dtype=torch.uint8, device="cuda")
    capsules = [torch.utils.dlpack.to_dlpack(tensor) for _ in range(SMALL_COUNT)]
    ready = SimpleNamespace(__dlpack__=lambda **_: capsules.pop(), __dlpack_device__=lambda: (2, 0))
    start = time.perf_counter()
    for _ in range(SMALL_COUNT):
        torch.from_dlpack(ready)
    return (time.perf_counter() - start) / SMALL_COUNT


def c_loop():
    library = Path(safedma.__file__).parent / "lib/libsafedma.so.1"
    includes = [
        f"-I{ROOT}/userspace{path}" for path in ("", "/lib/include", "/../kmod/include/uapi")
    ]
    with tempfile.NamedTemporaryFile() as out:
        source = Path(__file__).with_suffix(".c")
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", *includes, source, library, "-o", out.name]
        )
        loop = ctypes.CDLL(out.name).seconds_a_slot
    loop.restype = ctypes.c_double
    return loop


def report(unit, scale, rows):
    """The rows take turns, so that a drift touches them alike."""
    rounds = [[measure() * scale for measure in rows.values()] for _ in range(ROUNDS)]
    for name, values in zip(rows, zip(*rounds)):
        print(
            f"{statistics.median(values):7.2f} {unit} ({min(values):.2f} to {max(values):.2f})",
            name,
        )


def main():
    print(torch.cuda.get_device_name())
    plain = np.ones((SLOTS, BYTES), np.uint8)
    pinned, target = torch.from_numpy(plain).pin_memory(), torch.from_numpy(plain).cuda()
    in_c = c_loop()
    rates = {
        "the link": lambda: rate(lambda i: target[i].copy_(pinned[i], non_blocking=True)),
        "from_numpy().cuda()": lambda: rate(lambda i: torch.from_numpy(plain[i]).cuda(), 200),
        "safedma, summing each": lambda: through_safedma(torch.sum),
        "safedma, awaiting each sum": lambda: through_safedma(lambda x: x.sum().item()),
    }
    costs = {
        "C, on the host": lambda: in_c(SMALL_COUNT, False, 0, False),
        "Python with numpy.from_dlpack": lambda: seconds_a_slot("cpu", np.from_dlpack),
        "C, on the GPU": lambda: in_c(SMALL_COUNT, True, 0, False),
        "C, on the GPU, beyond 7 us of work": lambda: in_c(SMALL_COUNT, True, 7000, False),
        "C, given behind all streams": lambda: in_c(SMALL_COUNT, True, 0, True),
        "Python with __dlpack__": lambda: seconds_a_slot("cuda:0", safedma.Slot.__dlpack__),
        "Python with torch.from_dlpack": lambda: seconds_a_slot("cuda:0", torch.from_dlpack),
        "torch.from_dlpack alone": seconds_in_pytorch,
    }
    report("GB/s", 1, rates)
    report("us", 1e6, costs)


if __name__ == "__main__":
    main()
