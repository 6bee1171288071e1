# SPDX-License-Identifier: MIT
"""The files that a guest starts from: its initramfs and its /lib/modules."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from . import ROOT, RigError, arm64
from .kernel import Kernel
from .options import Options

GUEST = ROOT / "tests/vm/guest"
BOOT_MODULES = ("virtio_pci", "virtio_console", "virtio_blk", "9pnet_virtio", "9p", "overlay")
VFIO_MODULES = ("vfio_iommu_type1", "vfio_pci")
DAX_MODULES = ("nd_e820", "dax_pmem", "device_dax")
# All that modprobe finds besides ours. The stock nvme driver must never join them.
STOCK_MODULES = (
    "aer_inject",
    "crc32c_generic",
    "ext4",
    "fuse",
    "loop",
    *VFIO_MODULES,
    *DAX_MODULES,
)


def make_module_tree(work: Path, kernel: Kernel, options: Options) -> None:
    folder = work / "lib/modules" / kernel.release
    folder.mkdir(parents=True)
    for module in kernel.stock_modules(STOCK_MODULES):
        shutil.copyfile(module, folder / module.name)
    if any(card.kind.providers for card in options.cards):
        for module in kernel.build_providers():
            shutil.copyfile(module, folder / module.name)
    strip = "aarch64-linux-gnu-strip" if options.arm64 else "strip"
    for module in kernel.build_modules():
        # Stand-ins for others' modules stay out of modprobe's sight until a test installs them.
        copy = (folder if module.name.startswith("safedma") else folder.parent) / module.name
        subprocess.run([strip, "--strip-debug", "-o", copy, module], check=True)
    for index in ("modules.builtin", "modules.builtin.modinfo"):
        shutil.copyfile(kernel.module_folder / index, folder / index)
    (folder / "modules.order").touch()
    subprocess.run(["depmod", "-b", work, kernel.release], check=True)


def command_line(options: Options) -> list[str]:
    environment = {
        name: text for name, text in os.environ.items() if name.startswith("SAFEDMA_TEST_")
    }
    environment |= {
        "BUILD": str(options.build),
        "HOME": "/run/home/root",
        "LANG": "C.UTF-8",
        "PATH": f"{options.build}/bin:{GUEST}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    }
    settings = [f"{name}={text}" for name, text in environment.items()]
    return ["/usr/bin/env", "-i", *settings, "/usr/bin/setsid", "--wait", "--", *options.command]


def start_commands(options: Options) -> list[str]:
    """Calls of guest/supervise's functions, which bring up the cards in their order."""
    commands = ["load safedma"]
    bus = 0
    for card in options.cards:
        bus += bool(card.kind.slot_device)
        commands += [f"load {module}" for module in card.kind.providers]
        if card.kind.adoption:
            commands.append(f"adopt 0000:{bus:02x}:00.0 {card.kind.adoption}")
        else:
            commands.append(f"load {card.kind.module}")
    return commands + [f"load {module}" for module in VFIO_MODULES if options.spare_device]


def settings_script(
    work: Path, options: Options, usr: Path, boot_modules: list[Path], end_mark: str
) -> str:
    variables = {
        "checkout": str(ROOT),
        "build": str(options.build),
        "usr": str(usr),
        "module_tree": str(work / "lib/modules"),
        "boot_modules": " ".join(module.name for module in boot_modules),
        "end_mark": end_mark,
    }
    lines = [f"{name}={shlex.quote(text)}" for name, text in variables.items()]
    lines += ["start_cards() {", *start_commands(options), "}"]
    return "\n".join([*lines, f"set -- {shlex.join(command_line(options))}", ""])


def make_initramfs(work: Path, kernel: Kernel, options: Options, end_mark: str) -> Path:
    usr = arm64.user_space() if options.arm64 else Path("/usr")
    busybox = str(usr / "bin/busybox") if options.arm64 else shutil.which("busybox")
    if not busybox:
        raise RigError("busybox is missing; run scripts/setup")
    folder = work / "initramfs"
    folder.mkdir()
    boot_modules = kernel.stock_modules(BOOT_MODULES + ("virtio_mmio",) * options.versal)
    for file in (Path(busybox), GUEST / "init", GUEST / "supervise", *boot_modules):
        shutil.copy(file, folder)
    script = settings_script(work, options, usr, boot_modules, end_mark)
    (folder / "settings").write_bytes(os.fsencode(script))

    archive = work / "initramfs.cpio"
    with archive.open("wb") as output:
        subprocess.run(
            ["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0"],
            input="\n".join(os.listdir(folder)).encode(),
            stdout=output,
            cwd=folder,
            check=True,
        )
    return archive
