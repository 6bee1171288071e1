# SPDX-License-Identifier: MIT
"""The emulated machine: QEMU's command line, its serial ports, and its monitor."""

import json
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Any

from . import arm64, provide
from .cards import parse_properties
from .options import Options

# guest/supervise and guest/bin/vm-card know the ports by these numbers.
PORTS = {"stdin": 1, "stdout": 2, "stderr": 3, "report": 4, "hotplug": 5, "counts": 6}
NVME_BYTES = 8 << 30
PEER_BYTES = 64 << 20
SCRATCH_BYTES = 4 << 30
SPARE_DEVICE_ID = "1b36:0005"

KERNEL_ARGUMENTS = [
    "oops=panic panic=-1 nokaslr log_buf_len=4M",
    # Each of these only costs time under emulation.
    "mitigations=off cryptomgr.notests i8042.nokbd i8042.noaux audit=0 apparmor=0",
    # A busy host can stop a virtual CPU for seconds.
    "no_timer_check tsc=reliable watchdog_thresh=30 rcupdate.rcu_cpu_stall_timeout=60",
    # One of QEMU's CPUs can run stale code while another patches it, which ends in "Oops: int3".
    # Most patching is done while booting, so guest/supervise starts the second CPU afterwards.
    "maxcpus=1 noreplace-smp",
    "secretmem.enable=1",
]


def slot_device(options: Options, index: int) -> dict[str, str]:
    card, name = options.slots[index], f"card{index}"
    device = {"driver": card.kind.slot_device, "id": name, "bus": f"{name}-slot"}
    if card.name == "nvme":
        device["drive"] = f"{name}-disk"
    # Time that a model takes would be counted as instructions.
    if card.kind.modelled and options.icount:
        device["rate"] = "0"
    return device | card.kind.properties | card.properties


def disk_arguments(work: Path, name: str, size: int) -> list[str]:
    path = work / name
    with path.open("wb") as file:
        file.truncate(size)
    disk = {"driver": "file", "node-name": name, "filename": str(path), "cache": {"no-flush": True}}
    return ["-blockdev", json.dumps(disk)]


def card_arguments(work: Path, options: Options) -> list[str]:
    arguments = []
    for _ in (card for card in options.cards if card.name == "edu"):
        arguments += ["-device", "edu" if options.iommu else f"edu,dma_mask={(1 << 48) - 1}"]
    for index in range(len(options.slots)):
        device = slot_device(options, index)
        if "drive" in device:
            arguments += disk_arguments(work, device["drive"], NVME_BYTES)
        if "memdev" in device:
            arguments += ["-object", f"memory-backend-ram,id={device['memdev']},size={PEER_BYTES}"]
        # A faster port promises to say when its link is up, never does, and so fails recovery.
        port = f"pcie-root-port,id={device['bus']},chassis={index + 1},x-speed=2_5,x-width=1"
        arguments += ["-device", port]
        arguments += ["-device", ",".join(f"{name}={text}" for name, text in device.items())]
    if options.spare_device:
        arguments += ["-device", "pci-testdev"]
    return arguments


def kernel_arguments(options: Options) -> str:
    # Without an IOMMU, edu's own 28 bits would have every transfer bounced or refused.
    iommu = "intel_iommu=on" if options.iommu else "safedma_edu.dma_bits=48"
    if options.spare_device:
        iommu += f" vfio_pci.ids={SPARE_DEVICE_ID}"
    level = "loglevel=8" if options.verbose else "loglevel=5"
    # Tests reach a model's knobs through sysfs, also while a driver holds their BAR.
    knobs = ["iomem=relaxed"] if options.models else []
    console = "console=ttyAMA0" if options.arm64 else "console=ttyS0"
    return " ".join([console, *KERNEL_ARGUMENTS, iommu, level, *knobs, *options.append])


def qemu_command(work: Path, options: Options) -> list[str]:
    """QEMU, with the models loaded into it. It must not outlive a rig that is killed."""
    # The loader's list cannot hold a path with a space, as the checkout's may be.
    libraries = [shutil.copy(provide("model", name), work) for name in options.models]
    preload = "LD_PRELOAD=" + ":".join(map(str, libraries))
    qemu = "qemu-system-aarch64" if options.arm64 else "qemu-system-x86_64"
    return ["setpriv", "--pdeathsig", "KILL", "env", preload, qemu]


def board_arguments(work: Path, options: Options) -> list[str]:
    """The machine and its cards, without what connects it to the rig."""
    arguments = ["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]
    arguments += ["-m", options.memory]
    # QEMU 7.2 can crash if one CPU moves a BAR, as a reset or a hot plug does, while another runs.
    arguments += ["-accel", "tcg,thread=single" if options.slots else "tcg"]
    if options.arm64:
        arguments += arm64.board_arguments(options)
        return arguments + card_arguments(work, options)
    arguments += ["-machine", "q35,sata=off,smbus=off"]
    # Later models make the kernel and libc copy with `rep movsb`, which QEMU does byte by byte.
    cpu = "Westmere,+rdrand,+pdpe1gb"
    # VFIO's exporter lets DMA pass between root ports only on hosts that are known to forward it.
    if options.kernel == "latest" and any(card.name == "peer" for card in options.cards):
        cpu += ",vendor=AuthenticAMD,family=23"
    arguments += ["-cpu", cpu]
    arguments += ["-smp", "1", "-icount", "shift=0,sleep=off"] if options.icount else ["-smp", "2"]
    if options.iommu:
        arguments += ["-device", "intel-iommu,intremap=on,aw-bits=48"]
    return arguments + card_arguments(work, options)


def machine_arguments(work: Path, options: Options) -> list[str]:
    arguments = board_arguments(work, options)
    if options.versal:
        arguments += ["-dtb", str(arm64.versal_device_tree(work, arguments))]
    bus = "device" if options.versal else "pci"
    arguments += ["-fsdev", "local,id=host,path=/,security_model=none,readonly=on,multidevs=remap"]
    arguments += ["-device", f"virtio-9p-{bus},fsdev=host,mount_tag=host"]
    for name in ("scratch0", "scratch1"):
        arguments += disk_arguments(work, name, SCRATCH_BYTES)
        arguments += ["-device", f"virtio-blk-{bus},drive={name}"]
    arguments += ["-device", f"virtio-serial-{bus},max_ports={len(PORTS) + 1}"]
    for name, number in PORTS.items():
        arguments += ["-device", f"virtserialport,chardev={name},nr={number}"]
    return [*arguments, "-mon", "chardev=monitor,mode=control"]


class Machine:
    def __init__(self, work: Path, options: Options, image: Path, initramfs: Path) -> None:
        self.log = work / "log"
        self.options = options
        command = qemu_command(work, options) + machine_arguments(work, options)
        command += ["-kernel", str(image), "-initrd", str(initramfs)]
        command += ["-append", kernel_arguments(options)]
        command += ["-chardev", "file,id=log,path=/dev/stdout,append=on", "-serial", "chardev:log"]

        pairs = {name: socket.socketpair() for name in (*PORTS, "monitor")}
        for name, (_, theirs) in pairs.items():
            command += ["-chardev", f"socket,id={name},fd={theirs.fileno()}"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno() for _, theirs in pairs.values()],
            )
        for _, theirs in pairs.values():
            theirs.close()
        self.ports = {name: ours for name, (ours, _) in pairs.items()}
        self.monitor = self.ports["monitor"].makefile("rw")

    def ask(self, command: str, arguments: dict[str, str], awaited: str = "return") -> str:
        """Runs a monitor command up to its answer or the awaited event; returns its error."""
        print(
            json.dumps({"execute": command, "arguments": arguments}), file=self.monitor, flush=True
        )
        missing = {"return", awaited}
        for line in self.monitor:
            message: dict[str, Any] = json.loads(line)
            if "error" in message:
                return str(message["error"]["desc"])
            if "return" in message:
                missing.discard("return")
            elif message.get("data", {}).get("device") == arguments.get("id"):
                missing.discard(message.get("event", ""))
            if not missing:
                return ""
        return "QEMU has ended"

    def hotplug(self, action: str, index: int, properties: list[str]) -> str:
        if index >= len(self.options.slots):
            return f"the guest has no slot {index}"
        device = slot_device(self.options, index)
        if action == "plug":
            return self.ask("device_add", device | parse_properties(properties))
        return self.ask("device_del", {"id": device["id"]}, "DEVICE_DELETED")

    def serve_hotplug(self) -> None:
        """Answers guest/bin/vm-card."""
        self.ask("qmp_capabilities", {})
        with self.ports["hotplug"].makefile("rw") as port:
            while request := port.readline():
                action, index, *properties = request.split()
                print(self.hotplug(action, int(index), properties), file=port, flush=True)

    def stop(self) -> str:
        """Returns what the kernel and QEMU have said."""
        self.process.kill()
        self.process.wait()
        return self.log.read_text(errors="replace")
