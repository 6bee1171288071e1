"""What differs for a guest on arm64: its user space, its two boards and their device tree."""

import subprocess
from pathlib import Path

from . import provide
from .options import Options

KBUILD_ARGUMENTS = ["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]
# Versal's first DMA engine, and the first half of its memory on the chip.
ENGINE_NODE = "/dma@ffa80000"
ENGINE_PHANDLE = "d0a"
WINDOW = ("0", "fffc0000", "0", "20000")


def user_space() -> Path:
    """Builds our programs, and gives the folder that the guest has as its /usr."""
    return provide("arm64", "userspace") / "usr"


def board_arguments(options: Options) -> list[str]:
    if options.versal:
        return ["-machine", "xlnx-versal-virt", "-nic", "none"]
    board = "virt,gic-version=3" + (",iommu=smmuv3" if options.iommu else "")
    # It has 16 KiB pages, and no pointer authentication, which is slow to emulate.
    return ["-machine", board, "-cpu", "neoverse-n1", "-smp", "2"]


def versal_device_tree(work: Path, board: list[str]) -> Path:
    """QEMU's own tree for the board, with a node that makes a card of a DMA engine."""
    tree = work / "versal.dtb"
    dump = ["qemu-system-aarch64", *board, "-machine", f"dumpdtb={tree}"]
    subprocess.run(dump, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    card = f"/card@{WINDOW[1]}"
    for kind, *setting in (
        # QEMU adds this only when it is given a kernel.
        ("s", "/cpus/cpu@1", "enable-method", "psci"),
        ("x", ENGINE_NODE, "#dma-cells", "1"),
        ("x", ENGINE_NODE, "phandle", ENGINE_PHANDLE),
        ("s", card, "compatible", "safedma,dmaengine"),
        ("x", card, "reg", *WINDOW),
        ("x", card, "dmas", ENGINE_PHANDLE, "0"),
        ("s", card, "dma-names", "memory"),
    ):
        subprocess.run(["fdtput", "-p", "-t", kind, str(tree), *setting], check=True)
    return tree
