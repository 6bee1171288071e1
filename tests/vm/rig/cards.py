# SPDX-License-Identifier: MIT
"""The cards that a guest can have."""

import argparse
import shlex
from dataclasses import dataclass, field, replace

from . import BUILD


@dataclass(frozen=True)
class Kind:
    module: str
    # The QEMU device of a card that sits behind a root port, where it can be reset and unplugged.
    slot_device: str = ""
    # Whether that device is one of tests/vm/models.
    modelled: bool = False
    properties: dict[str, str] = field(default_factory=dict)
    # The options of `safedma card adopt`, for a card that its module does not take by itself.
    adoption: str = ""
    # The dmaengine drivers of scripts/providers, which are loaded first.
    providers: tuple[str, ...] = ()


def litepcie(name: str, options: str = "", **properties: str) -> Kind:
    register_map = shlex.quote(str(BUILD / "models" / name / "csr.csv"))
    adoption = f"--driver litepcie --csr {register_map} {options}"
    return Kind("safedma_litepcie", "litepcie", True, properties, adoption)


XDMA = Kind("safedma_xdma", "xdma", modelled=True, adoption="--driver xdma --window 0:256M")
KINDS = {
    "dmaengine": replace(
        XDMA,
        module="safedma_dmaengine",
        adoption="--driver dmaengine --window 0:256M",
        providers=("xdma", "xdma_parent"),
    ),
    "edu": Kind("safedma_edu"),
    "litepcie": litepcie("litepcie", "--loopback"),
    "litepcie-dual": litepcie("litepcie-dual", dual="on"),
    "nvme": Kind("safedma_nvme_test", "nvme", properties={"serial": "safedma-test"}),
    # No card, but a device with memory behind a BAR, which its module exports as dma-bufs.
    "peer": Kind("safedma_exporter_test", "ivshmem-plain", properties={"memdev": "peer-memory"}),
    "sim": Kind("safedma_sim"),
    "xdma": XDMA,
    "xdma-stream": replace(XDMA, properties={"stream": "on"}),
    "zynqmp": Kind("safedma_dmaengine", providers=("zynqmp_dma",)),
}


@dataclass
class Card:
    name: str
    properties: dict[str, str]

    @property
    def kind(self) -> Kind:
        return KINDS[self.name]


def parse_properties(words: list[str]) -> dict[str, str]:
    return {name: text for name, _, text in (word.partition("=") for word in words)}


def parse_card(text: str) -> Card | None:
    name, *words = text.split(",")
    if name not in (*KINDS, "none"):
        raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(KINDS)} and none")
    if words and not (name in KINDS and KINDS[name].slot_device):
        raise argparse.ArgumentTypeError(f"'{name}' takes no properties")
    return Card(name, parse_properties(words)) if name in KINDS else None
