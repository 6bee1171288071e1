# SPDX-License-Identifier: MIT
"""The cards that a guest can have."""

import argparse
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Kind:
    module: str
    # The QEMU device of a card that sits behind a root port, where it can be reset and unplugged.
    slot_device: str = ""
    # Whether that device is one of tests/vm/models.
    modelled: bool = False
    properties: dict[str, str] = field(default_factory=dict)


KINDS = {
    "edu": Kind("safedma_edu"),
    "nvme": Kind("safedma_nvme_test", "nvme", properties={"serial": "safedma-test"}),
    "sim": Kind("safedma_sim"),
    "xdma": Kind("safedma_xdma", "xdma", modelled=True),
    "xdma-stream": Kind("safedma_xdma", "xdma", modelled=True, properties={"stream": "on"}),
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
