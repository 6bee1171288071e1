# SPDX-License-Identifier: MIT
"""The jobs that have passed, kept in a file so that an interrupted run can go on."""

import contextlib
import json
from pathlib import Path

from .outcome import Outcome


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.passed: dict[str, list[Outcome]] = {}
        path.touch()
        for line in path.read_text().splitlines():
            # A run that was cut off may have left half a line.
            with contextlib.suppress(json.JSONDecodeError):
                job, outcomes = json.loads(line)
                self.passed[job] = [Outcome(**fields) for fields in outcomes]

    def add(self, job: str, outcomes: list[Outcome]) -> None:
        """A job that could only skip is tried again, since what it lacked may be there by then."""
        if any(each.failures for each in outcomes) or not any(each.passed for each in outcomes):
            return
        fields = [vars(outcome) | {"output": ""} for outcome in outcomes]
        with self.path.open("a") as file:
            file.write("\n" + json.dumps([job, fields]))
