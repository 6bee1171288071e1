# SPDX-License-Identifier: MIT
"""The host's half of the guest rig."""

import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = (ROOT / (os.environ.get("BUILD") or "build")).resolve()

SKIP_STATUS = 77
TIMEOUT_STATUS = 124
FAILURE_STATUS = 125


class RigError(Exception):
    """The guest could not be run, or did not end cleanly."""

    def __init__(self, message: str, status: int = FAILURE_STATUS) -> None:
        super().__init__(message)
        self.status = status


def provide(script: str, name: str) -> Path:
    """What scripts/kernel, scripts/model or scripts/arm64 fetches or builds."""
    found = subprocess.run(
        [ROOT / "scripts" / script, name],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if found.returncode == SKIP_STATUS:
        raise RigError(f"skipped: {script} {name} is not available", SKIP_STATUS)
    if found.returncode:
        raise RigError(f"could not get {script} {name}")
    return Path(found.stdout.rstrip("\n"))


def exit_on_signals() -> None:
    """Leaves by an exception, so that guests are stopped and files removed."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
