# SPDX-License-Identifier: MIT
"""Test programs: where they are, and what their header lines ask for."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from vm.rig import BUILD, ROOT

FULL = bool(os.environ.get("SAFEDMA_TEST_FULL"))
DEFAULT_SECONDS = 3600 if FULL else 600


@dataclass
class Program:
    name: str
    source: Path
    seconds: int
    guests: list[list[str]]
    alone: bool
    # Why it cannot run on arm64, if it cannot.
    not_on_arm64: str
    # Why it is left to `make test-full`, if it is.
    long: str

    def executable(self, build: Path = BUILD) -> Path:
        return build / self.name.removesuffix(".c") if self.source.suffix == ".c" else self.source


def header_values(text: str, key: str) -> list[str]:
    return re.findall(rf"^(?://|#|/\*| \*) {key}:(.*?)(?:\*/)?$", text, re.MULTILINE)


def load(source: Path) -> Program:
    text = source.read_text(errors="replace")
    name = source.relative_to(ROOT) if source.is_relative_to(ROOT) else source
    guests = [shlex.split(line) for line in header_values(text, "guest")]
    if not guests and source.parent == ROOT / "tests/kmod":
        guests = [[]]
    return Program(
        name=str(name),
        source=source,
        seconds=max(map(int, header_values(text, "timeout")), default=DEFAULT_SECONDS),
        guests=guests,
        alone=bool(header_values(text, "alone")),
        not_on_arm64="".join(header_values(text, "not on arm64")).strip(),
        long="".join(header_values(text, "long")).strip(),
    )


def sources_under(paths: list[Path]) -> set[Path]:
    sources: set[Path] = set()
    for path in [path.resolve() for path in paths]:
        sources.update(path.rglob("test_*") if path.is_dir() else [path])
    return {source for source in sources if source.suffix in (".c", ".sh")}


def find(paths: list[Path], without: list[Path]) -> list[Program]:
    return [load(source) for source in sorted(sources_under(paths) - sources_under(without))]
