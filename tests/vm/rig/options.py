# SPDX-License-Identifier: MIT
"""The rig's command line."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from . import BUILD
from .cards import KINDS, Card, parse_card

KERNELS = ("distro", "5.10", "6.1", "6.12", "rt", "debug", "latest")

ARCHITECTURES = ("x86-64", "arm64")
PAGE_SIZES = ("4k", "16k")


@dataclass
class Options:
    arch: str
    pages: str
    kernel: str
    cards: list[Card]
    iommu: bool
    icount: bool
    memory: str
    append: list[str]
    timeout: float
    verbose: bool
    command: list[str]

    @property
    def arm64(self) -> bool:
        return self.arch == "arm64"

    @property
    def versal(self) -> bool:
        """Whether the board is AMD's Versal, which has ZynqMP's DMA engines and no PCI."""
        return any(card.name == "zynqmp" for card in self.cards)

    @property
    def kernel_package(self) -> str:
        """The kernel's name for scripts/kernel."""
        if not self.arm64:
            return self.kernel
        return f"{self.kernel}-arm64" + ("-16k" if self.pages == "16k" else "")

    @property
    def build(self) -> Path:
        """Where the guest's programs are."""
        return BUILD / "arm64" if self.arm64 else BUILD

    @property
    def spare_device(self) -> bool:
        """Whether the guest has a device bound to VFIO, for the benchmark's peer."""
        return self.icount and self.iommu

    @property
    def slots(self) -> list[Card]:
        """The cards behind root ports. The Nth, from 0, is on bus N + 1."""
        return [card for card in self.cards if card.kind.slot_device]

    @property
    def models(self) -> list[str]:
        return sorted({card.kind.slot_device for card in self.cards if card.kind.modelled})


def memory_size(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]*[MG]?", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 512M or 4G")
    return text


def objection(options: Options) -> str:
    """Why there is no such machine, if there is none."""
    if not options.arm64:
        wants_arm64 = options.versal or options.pages != "4k"
        return "--card zynqmp and --pages 16k need --arch arm64" if wants_arm64 else ""
    if options.kernel not in ("distro", "6.1", "6.12"):
        return "the kernels for arm64 are distro, 6.1 and 6.12"
    if options.pages == "16k" and (options.kernel != "6.12" or options.versal):
        return "16 KiB pages need Linux 6.12, and another card than zynqmp"
    if options.versal and any(card.name not in ("zynqmp", "sim") for card in options.cards):
        return "the board of --card zynqmp has no PCI"
    return "--icount is for x86-64" if options.icount else ""


def parse(arguments: list[str]) -> Options:
    parser = argparse.ArgumentParser(
        prog="tests/vm/run",
        usage="%(prog)s [OPTION...] -- COMMAND...",
        description="Runs COMMAND as root in a throwaway guest that has safedma loaded.",
        epilog="Ends with COMMAND's status; 77 if the kernel or a model cannot be had; 124 after "
        "the timeout; 125 on a kernel splat, a leak, or a module that does not load or unload.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--arch", choices=ARCHITECTURES, default="x86-64", help="default: x86-64")
    add("--pages", choices=PAGE_SIZES, default="4k", help="default: 4k; 16k is for arm64")
    add("--kernel", choices=KERNELS, help="default: distro, and 6.12 on arm64")
    add(
        "--card",
        type=parse_card,
        action="append",
        metavar="NAME[,PROPERTY=VALUE...]",
        help=f"{', '.join(KINDS)} or none; default: edu; may repeat",
    )
    add("--iommu", choices=("on", "off"), default="on", help="default: on")
    add("--icount", action="store_true", help="one CPU, whose clock counts instructions")
    add("--memory", type=memory_size, default="2G", metavar="SIZE", help="default: 2G")
    add("--append", action="append", default=[], metavar="TEXT", help="to the kernel command line")
    add("--timeout", type=float, default=3600, metavar="SECONDS", help="default: 3600")
    add("--verbose", action="store_true", help="show the whole kernel log at the end")

    split = arguments.index("--") if "--" in arguments else len(arguments)
    given = parser.parse_args(arguments[:split])
    command = arguments[split + 1 :]
    if not command:
        parser.error("give a command after --")
    return Options(
        arch=given.arch,
        pages=given.pages,
        kernel=given.kernel or ("6.12" if given.arch == "arm64" else "distro"),
        cards=[card for card in given.card or [Card("edu", {})] if card],
        iommu=given.iommu == "on",
        icount=given.icount,
        memory=given.memory,
        append=given.append,
        timeout=given.timeout,
        verbose=given.verbose,
        command=command,
    )
