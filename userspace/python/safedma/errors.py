# SPDX-License-Identifier: MIT
"""What safedma raises, and what it warns of."""

import warnings
from errno import EINVAL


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
