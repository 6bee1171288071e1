# SPDX-License-Identifier: MIT
"""The host's half of the guest rig."""

import os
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
