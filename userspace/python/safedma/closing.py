# SPDX-License-Identifier: MIT
"""What devices, streams, cards and listeners have in common."""

from typing import TypeVar

from . import _core

Self = TypeVar("Self", bound="Closing")


class Closing:
    """It is closed by close(), at the end of its `with` block, or with its last reference."""

    _handle: _core.Handle

    @property
    def closed(self) -> bool:
        return self._handle.closed

    def close(self) -> None:
        """Abandons what is unfinished."""
        self._handle.close()

    def _conclude(self) -> None:
        """Runs at the end of a `with` block that raised nothing."""

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            if kind is None and not self.closed:
                self._conclude()
        finally:
            self.close()
