# SPDX-License-Identifier: MIT
"""A guest's kernel, its own modules, and ours built for it."""

import hashlib
import lzma
import os
import shlex
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from . import BUILD, ROOT, SKIP_STATUS, RigError, arm64, provide


def unpack_module(path: Path) -> bytes:
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else unzstd(path.read_bytes())


def unzstd(data: bytes) -> bytes:
    """Data in another format comes back as it is."""
    return subprocess.run(["zstd", "-dcfq"], input=data, stdout=subprocess.PIPE, check=True).stdout


def unpack_image(path: Path) -> bytes:
    """The ELF file inside a bzImage (the kernel's Documentation/arch/x86/boot.rst)."""
    image = path.read_bytes()
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1F1] + 1) * 512 + offset
    payload = image[start : start + length - 4]
    return lzma.decompress(payload) if payload.startswith(b"\xfd7zXZ") else unzstd(payload)


def built_modules(folder: Path) -> list[Path]:
    listed = (folder / "modules.order").read_text().splitlines()
    return [(folder / line).with_suffix(".ko") for line in listed]


class Kernel:
    def __init__(self, name: str) -> None:
        self.folder = provide("kernel", name)
        self.release = (self.folder / "release").read_text().strip()
        self.module_folder = self.folder / "lib/modules" / self.release
        self.kbuild_arguments = arm64.KBUILD_ARGUMENTS if "arm64" in name else []

    def unpacked(self, path: Path, unpack: Callable[[Path], bytes]) -> Path:
        """Decompressing is slow in an emulated guest, so the host does it, once."""
        copy = self.folder / "unpacked" / path.name.removesuffix(".xz").removesuffix(".zst")
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=copy.parent, delete=False) as file:
                file.write(unpack(path))
            os.replace(file.name, copy)
        return copy

    def image(self) -> Path:
        vmlinuz = self.folder / "vmlinuz"
        boots_as_elf = "CONFIG_PVH=y" in (self.folder / "build/.config").read_text()
        return self.unpacked(vmlinuz, unpack_image) if boots_as_elf else vmlinuz

    def stock_modules(self, names: Iterable[str]) -> list[Path]:
        """In the order of loading, with what they need. Built-in ones have no file."""
        needs = {}
        for line in (self.module_folder / "modules.dep").read_text().splitlines():
            paths = line.replace(":", "").split()
            needs[paths[0].rpartition("/")[2].partition(".")[0].replace("-", "_")] = paths[::-1]
        ordered = dict.fromkeys(path for name in names for path in needs.get(name, []))
        return [self.unpacked(self.module_folder / path, unpack_module) for path in ordered]

    def build_modules(self) -> list[Path]:
        flags = os.environ.get("SAFEDMA_MODULE_FLAGS", "")
        variant = os.environ.get("SAFEDMA_MODULE_SOURCE", "") + flags
        suffix = "-" + hashlib.sha256(os.fsencode(variant)).hexdigest()[:8] if variant else ""
        folder = BUILD / "modules" / (self.folder.name + suffix)
        command = [str(ROOT / "scripts/modules"), str(self.folder / "build"), str(folder)]
        command += ["SAFEDMA_TEST_DRIVERS=1", *self.kbuild_arguments, *shlex.split(flags)]
        if subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode:
            raise RigError(f"the modules do not build for {self.release}")
        return built_modules(folder)

    def build_providers(self) -> list[Path]:
        folder = BUILD / "modules" / f"{self.folder.name}-providers"
        command = [str(ROOT / "scripts/providers"), str(self.folder / "build"), str(folder)]
        command += self.kbuild_arguments
        status = subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode
        if status == SKIP_STATUS:
            raise RigError("skipped: the kernel's source is not available", SKIP_STATUS)
        if status:
            raise RigError(f"6.12's dmaengine drivers do not build for {self.release}")
        return built_modules(folder)
