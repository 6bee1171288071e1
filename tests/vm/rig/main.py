# SPDX-License-Identifier: MIT
"""One run: prepare a guest, boot it, and judge how it ended."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import BUILD, FAILURE_STATUS, ROOT, TIMEOUT_STATUS, RigError, exit_on_signals, files, streams
from .kernel import Kernel
from .machine import Machine
from .options import Options, objection, parse

SPLAT = re.compile(
    r"^\[[ 0-9.]+\].*?(\bWARNING:|\bBUG\b|\bOops\b|Kernel panic|KASAN:|UBSAN:|ODEBUG:|DMA-API:.*"
    r"(device driver|cacheline|disabling)|blocked for more than|detected stall|self-detected stall"
    r"|\[ cut here \]|Call Trace:|turning off the locking correctness|kmemleak.* disabled).*",
    re.MULTILINE,
)
USAGE_STATUS = 2
LOG_LINES_SHOWN = 400
TASK_DUMP_SECONDS = 5


def await_report(machine: Machine, timeout: float) -> int:
    """The guest's one line: `status N`, or what went wrong."""
    port = machine.ports["report"]
    port.settimeout(timeout)
    try:
        with port.makefile() as lines:
            report = lines.readline().strip()
    except TimeoutError:
        port.sendall(b"show blocked tasks\n")
        time.sleep(TASK_DUMP_SECONDS)
        raise RigError(f"the guest ran past its {timeout:g} seconds", TIMEOUT_STATUS) from None
    except ConnectionError:
        report = ""
    if not report.startswith("status "):
        raise RigError(report or "the guest died")
    return int(report.removeprefix("status "))


def show_log(lines: list[str]) -> None:
    print(*lines, sep="\n", file=sys.stderr)


def open_counts() -> int:
    """Where the guest's gcov counts go. scripts/coverage names a folder for them."""
    folder = os.environ.get("SAFEDMA_COUNTS_FOLDER")
    return tempfile.mkstemp(".tar", dir=folder)[0] if folder else os.open(os.devnull, os.O_WRONLY)


def supervise(machine: Machine, options: Options, end_mark: bytes) -> int:
    counts = open_counts()
    streams.start(machine.serve_hotplug)
    streams.start(lambda: streams.feed(machine.ports["stdin"]))
    outputs = [
        streams.start(lambda: streams.drain(machine.ports["stdout"], 1, end_mark)),
        streams.start(lambda: streams.drain(machine.ports["stderr"], 2, end_mark)),
        streams.start(lambda: streams.drain(machine.ports["counts"], counts, end_mark)),
    ]
    failure = None
    try:
        status = await_report(machine, options.timeout)
    except RigError as error:
        failure = error
        machine.stop()
    for output in outputs:
        output.join()

    log = machine.stop()
    splat = None if failure and failure.status == TIMEOUT_STATUS else SPLAT.search(log)
    if options.verbose:
        show_log(log.splitlines())
    elif splat:
        show_log(log[: splat.start()].splitlines()[-20:])
        show_log(log[splat.start() :].splitlines()[:LOG_LINES_SHOWN])
    elif failure:
        show_log(log.splitlines()[-LOG_LINES_SHOWN:])
    if splat:
        raise RigError(f"kernel splat: {splat.group()}")
    if failure:
        raise failure
    return status


def run(options: Options) -> int:
    if reason := objection(options):
        raise RigError(reason, USAGE_STATUS)
    kernel = Kernel(options.kernel_package)
    if not options.arm64 and not (BUILD / "bin/safedma").exists():
        make = ["make", "-s", "-C", str(ROOT), f"BUILD={BUILD}", "userspace"]
        subprocess.run(make, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)

    end_mark = "\x04" + secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="safedma-vm.") as folder:
        work = Path(folder).resolve()
        files.make_module_tree(work, kernel, options)
        initramfs = files.make_initramfs(work, kernel, options, end_mark)
        machine = Machine(work, options, kernel.image(), initramfs)
        try:
            return supervise(machine, options, end_mark.encode())
        finally:
            machine.stop()


def main() -> int:
    options = parse(sys.argv[1:])
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    exit_on_signals()
    try:
        return run(options)
    except (RigError, OSError, subprocess.CalledProcessError) as error:
        print(f"tests/vm/run: {error}", file=sys.stderr)
        return error.status if isinstance(error, RigError) else FAILURE_STATUS
