# SPDX-License-Identifier: MIT
"""The rig's command line."""

import argparse
import re
from dataclasses import dataclass

from .cards import KINDS, Card, parse_card

KERNELS = ("distro", "5.10", "6.1", "6.12", "rt", "debug", "latest")


@dataclass
class Options:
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
    add("--kernel", choices=KERNELS, default="distro", help="default: distro")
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
        kernel=given.kernel,
        cards=[card for card in given.card or [Card("edu", {})] if card],
        iommu=given.iommu == "on",
        icount=given.icount,
        memory=given.memory,
        append=given.append,
        timeout=given.timeout,
        verbose=given.verbose,
        command=command,
    )
