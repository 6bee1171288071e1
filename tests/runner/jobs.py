# SPDX-License-Identifier: MIT
"""The units of work: one program on the host, or one guest with all the programs that want it."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from vm.rig import BUILD, ROOT, SKIP_STATUS

from .outcome import Outcome, ending, judge
from .program import Program

END_MARK = re.compile(r"\n@@ end (\d+) (\d+)\n")
BOOT_SECONDS = 600

running: set["subprocess.Popen[bytes]"] = set()


def capture(command: list[str]) -> tuple[int, str]:
    """Output goes to a file, since a process left behind would hold a pipe open."""
    environment = os.environ | {"BUILD": str(BUILD), "CMOCKA_MESSAGE_OUTPUT": "TAP"}
    with tempfile.TemporaryFile("a+", errors="replace") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=ROOT,
            env=environment,
            start_new_session=True,
        )
        running.add(process)
        status = process.wait()
        running.remove(process)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return status, output.read()


def stop_all() -> None:
    for process in list(running):
        process.terminate()


@dataclass
class HostJob:
    program: Program

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def seconds(self) -> int:
        return self.program.seconds

    @property
    def alone(self) -> bool:
        return self.program.alone

    def run(self) -> list[Outcome]:
        start = time.monotonic()
        limit = ["timeout", "-k", "10", str(self.seconds)]
        status, output = capture([*limit, str(self.program.executable())])
        return [judge(self.program.name, output, status, time.monotonic() - start)]


@dataclass
class GuestJob:
    options: list[str]
    build: Path
    programs: list[Program] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " ".join([*self.options, *(program.name for program in self.programs)])

    @property
    def seconds(self) -> int:
        return BOOT_SECONDS + sum(program.seconds for program in self.programs)

    @property
    def alone(self) -> bool:
        return any(program.alone for program in self.programs)

    def run(self) -> list[Outcome]:
        command = [str(ROOT / "tests/vm/run"), "--timeout", str(self.seconds), *self.options]
        command += ["--", str(ROOT / "tests/runner/batch")]
        for program in self.programs:
            command += [str(program.seconds), str(program.executable(self.build))]
        status, output = capture(command)

        where = " ".join(self.options)
        *parts, rest = END_MARK.split(output)
        outcomes = []
        for index, program in enumerate(self.programs):
            name = f"{program.name} [{where}]"
            if ended := parts[3 * index : 3 * index + 3]:
                outcomes.append(judge(name, ended[0], int(ended[1]), int(ended[2])))
            elif status == SKIP_STATUS:
                outcomes.append(
                    Outcome(name, skips=["the kernel or the card's model is not available"])
                )
            else:
                outcomes.append(Outcome(name, failures=["the guest ended first"]))
        if status not in (0, SKIP_STATUS):
            last_line = rest.strip().rpartition("\n")[2]
            outcomes.append(
                Outcome(f"guest [{where}]", rest, failures=[last_line or ending(status)])
            )
        return outcomes


Job = GuestJob | HostJob
