# SPDX-License-Identifier: MIT
"""Holds the commands against OpenCV itself, in the current folder: CHECK DEVICE ROUNDS."""

import subprocess
import sys
from typing import Any

import cv2
import numpy as np

Picture = Any

generator = np.random.default_rng(1)


def detect(mode: str, source: str, target: str, low: float, high: float) -> None:
    options = ["--device", sys.argv[2], "--low", str(low), "--high", str(high)]
    subprocess.run(["safedma", mode, "canny", source, "-o", target, *options], check=True)


def expect_edges(got: Picture, grey: Picture, low: float, high: float, what: str) -> None:
    if not np.array_equal(got, cv2.Canny(grey, low, high)):
        sys.exit(f"{what}, {grey.shape}, thresholds {low} and {high}: the edges differ")


def random_frames(width: int, height: int) -> list[Picture]:
    noise = generator.integers(0, 256, (height, width), dtype=np.uint8)
    return [noise, noise // 86 * 20, cv2.blur(noise, (3, 3)), cv2.blur(noise, (9, 9))]


def check_sizes() -> None:
    sizes = [(1, 1), (3840, 2160)]
    sizes += [(w, h) for w, h in generator.integers(1, 400, (int(sys.argv[3]), 2))]
    for width, height in sizes:
        frames = random_frames(width, height)[-1 if width > 400 else 0 :]
        low, high = generator.uniform(0, 150, 2)
        with open("in.y4m", "wb") as file:
            file.write(b"YUV4MPEG2 W%d H%d F1:1 Cmono\n" % (width, height))
            file.writelines(b"FRAME\n" + frame.tobytes() for frame in frames)
        detect("stream", "in.y4m", "out.y4m", low, high)
        with open("out.y4m", "rb") as result:
            result.readline()
            for frame in frames:
                result.readline()
                got = np.frombuffer(result.read(frame.size), np.uint8).reshape(frame.shape)
                expect_edges(got, frame, low, high, "a frame")


def check_spiral() -> None:
    """A faint line one pixel wide, which grows strong only along its innermost arm."""
    grey = np.zeros((601, 601), np.uint8)
    for near in range(6, 240, 6):
        far = 600 - near
        corners = [(near - 6, near), (far, near), (far, far), (near, far), (near, near + 6)]
        cv2.polylines(grey, [np.array(corners, np.int32)], False, 20)
    grey[240, 234:334] = np.linspace(20, 60, 100)
    cv2.imwrite("spiral.png", grey)
    detect("run", "spiral.png", "edges.png", 30, 200)
    edges = cv2.imread("edges.png", cv2.IMREAD_UNCHANGED)
    expect_edges(edges, grey, 30, 200, "the spiral")
    if not edges[7, 100]:
        sys.exit("the spiral's far end is not reached")


def check_formats() -> None:
    deep = generator.integers(0, 65536, (45, 67, 4), dtype=np.uint16)
    plain = (deep >> 8).astype(np.uint8)
    grey = cv2.cvtColor(plain, cv2.COLOR_BGRA2GRAY)
    cases = [
        ("colour.png", plain[..., :3], []),
        ("deep-alpha.png", deep, []),
        ("deep.ppm", deep[..., :3], []),
        ("text.ppm", plain[..., :3], [cv2.IMWRITE_PXM_BINARY, 0]),
        ("grey.pgm", grey, []),
    ]
    for number, (name, pixels, settings) in enumerate(cases):
        target = "edges.png" if number % 2 else "edges.pgm"
        cv2.imwrite(name, pixels, settings)
        detect("run", name, target, 200.5, 400.9)
        expect_edges(cv2.imread(target, cv2.IMREAD_UNCHANGED), grey, 200.5, 400.9, name)


{"sizes": check_sizes, "spiral": check_spiral, "formats": check_formats}[sys.argv[1]]()
