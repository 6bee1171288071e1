# SPDX-License-Identifier: MIT
"""usage: design.py plain|dual

Writes NAME.v and NAME.csv, its csr.csv: LitePCIe's own logic, with bare pins in place of a PHY.
"""

import logging
import sys
from pathlib import Path

from litepcie.common import msi_layout, phy_layout
from litex.build.generic_platform import Pins
from litex.build.sim import SimPlatform
from litex.gen import LiteXModule
from litex.soc.integration.export import get_csr_csv
from litex.soc.integration.soc_core import SoCMini
from litex.soc.interconnect.csr import CSRStatus, CSRStorage
from litex.soc.interconnect.stream import Endpoint
from migen import ClockDomain, If, Signal

LINK = {"valid": 1, "ready": 1, "first": 1, "last": 1, "dat": 64, "be": 8}
PINS = {"clock": 1, "msi": 1} | {
    f"{way}_{name}": width for way in ("rx", "tx") for name, width in LINK.items()
}


class Board(SimPlatform):
    def __init__(self):
        super().__init__("SIM", [(name, 0, Pins(width)) for name, width in PINS.items()])

    def add_false_path_constraints(self, *clocks):
        pass


class Clocking(LiteXModule):
    """LiteX wires ctrl_reset to `rst`, where a design has one."""

    def __init__(self, board, resettable):
        self.cd_sys = ClockDomain()
        self.cd_always = ClockDomain(reset_less=True)
        clock, request, resetting = board.request("clock"), Signal(), Signal(reset=1)
        if resettable:
            self.rst = request
        self.sync.always += resetting.eq(request)
        self.comb += [
            self.cd_always.clk.eq(clock),
            self.cd_sys.clk.eq(clock),
            self.cd_sys.rst.eq(resetting),
        ]


class BarePhy(LiteXModule):
    data_width = 64
    endianness = "little"
    bar0_mask = 0xFFF00000

    def __init__(self, board):
        self.cd_pcie = ClockDomain()
        self.id = Signal(16, reset=0x100)
        self.max_request_size = Signal(16, reset=512)
        self.max_payload_size = Signal(16, reset=128)
        self.sink = Endpoint(phy_layout(self.data_width))
        self.source = Endpoint(phy_layout(self.data_width))
        self.msi = Endpoint(msi_layout())
        self.comb += [board.request("msi").eq(self.msi.valid), self.msi.ready.eq(1)]
        for name in LINK:
            received = board.request(f"rx_{name}"), getattr(self.source, name)
            sent = getattr(self.sink, name), board.request(f"tx_{name}")
            for driver, driven in (received, sent):
                self.comb += driver.eq(driven) if name == "ready" else driven.eq(driver)


class Counters(LiteXModule):
    """A user's logic: it sends the numbers 0, 1, 2..., and counts the words that are those too."""

    def __init__(self, dma):
        self.hold = CSRStorage(name="hold")
        self.right = CSRStatus(32, name="right")
        self.wrong = CSRStatus(32, name="wrong")
        right, wrong = self.right.status, self.wrong.status
        self.comb += [dma.sink.valid.eq(1), dma.source.ready.eq(~self.hold.storage)]
        self.sync += [
            If(dma.sink.ready, dma.sink.data.eq(dma.sink.data + 1)),
            If(
                dma.source.valid & dma.source.ready,
                If(dma.source.data == right, right.eq(right + 1)).Else(wrong.eq(wrong + 1)),
            ),
        ]


def new_soc(board, resettable, **options):
    # Emulating the usual million cycles would make a read of a missing register take seconds.
    soc = SoCMini(board, 125_000_000, bus_timeout=256, **options)
    soc.crg = Clocking(board, resettable)
    soc.pcie_phy = BarePhy(board)
    return soc


def plain(board):
    """What LiteX makes by default, but for its 64-bit addresses."""
    soc = new_soc(board, True, ident="safedma's plain design", ident_version=False)
    soc.add_pcie(phy=soc.pcie_phy, ndmas=1, address_width=64)
    return soc


def dual(board):
    """Unlike the plain design in all that a driver must care about."""
    SoCMini.mem_map["csr"] = 0xF0000000
    soc = new_soc(board, False, ident="Dual, with MSI-X", csr_ordering="little")
    soc.add_pcie(phy=soc.pcie_phy, ndmas=2, max_pending_requests=4, msi_type="msi-x")
    soc.counters = Counters(soc.pcie_dma0)
    # The card's MSI-X capability must know where these are.
    soc.csr.add("pcie_msi", 3)
    soc.csr.add("pcie_msi_table", 4)
    return soc


def main(name):
    logging.disable(logging.INFO)
    board = Board()
    soc = {"plain": plain, "dual": dual}[name](board)
    soc.finalize()
    board.get_verilog(soc, name=name, regular_comb=False).write(f"{name}.v")
    Path(f"{name}.csv").write_text(get_csr_csv(soc.csr_regions, soc.constants, soc.mem_regions))


main(sys.argv[1])
