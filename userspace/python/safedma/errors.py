# SPDX-License-Identifier: MIT
"""What safedma raises, and what it warns of."""

import warnings
from errno import EINVAL

# The library's remedies name C's calls and the command's options.
SPELLINGS = {
    "--allow-loss": "allow_loss=True",
    "--cooperative": "cooperative=True",
    "--pad": "pad=True",
    "--timeout": "timeout=",
    "safedma_connect()": "Device()",
    "safedma_program_add_kernel()": "compile(kernels=...)",
    "safedma_stream_run()": "run()",
    "safedma_stream_take()": "take()",
}


class Error(Exception):
    """A failure, with its cause and its remedy. `code` names the cause, as in "no-kernel"."""

    def __init__(
        self,
        message: str,
        remedy: str = "",
        errno: int = EINVAL,
        code: str = "",
        log: str = "",
        asked: int = 0,
        allowed: int = 0,
    ) -> None:
        for theirs, ours in SPELLINGS.items():
            remedy = remedy.replace(f" {theirs}", f" {ours}").replace(f"({theirs})", f"({ours})")
        super().__init__(message, remedy, errno, code, log, asked, allowed)
        self.message = message
        self.remedy = remedy
        self.errno = errno
        self.code = code
        self.log = log
        self.asked = asked
        self.allowed = allowed

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.message, self.log.rstrip(), self.remedy)))


class Timeout(Error):
    """A wait has run out of time. That harms nothing, and it may be repeated."""


class SlowPathWarning(RuntimeWarning):
    """The work gets done, but in a slower way than might be expected."""


class LossWarning(RuntimeWarning):
    """A stream that had lost data was closed before its end, where it would have raised."""


def warn_of_slow_path(notice: str) -> None:
    if notice:
        warnings.warn(notice, SlowPathWarning, stacklevel=3)
