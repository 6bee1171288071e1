# SPDX-License-Identifier: MIT
"""What one run of a program came to, read from its TAP output and its exit status."""

import re
from dataclasses import dataclass, field

from vm.rig import SKIP_STATUS, TIMEOUT_STATUS

PLAN = re.compile(r"^1\.\.(\d+)", re.MULTILINE)
RESULT = re.compile(r"^(ok|not ok) \d+(?: -)? ?(.*)", re.MULTILINE)


@dataclass
class Outcome:
    name: str
    output: str = ""
    seconds: float = 0
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    skips: list[str] = field(default_factory=list)


def ending(status: int) -> str:
    if status == TIMEOUT_STATUS:
        return "ran out of time"
    return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"


def judge(name: str, output: str, status: int, seconds: float) -> Outcome:
    outcome = Outcome(name, output, seconds)
    results = RESULT.findall(output)
    for verdict, text in results:
        # cmocka before 1.1.6 writes a skip as "not ok 1 # SKIP name".
        if text.startswith("# SKIP") or (verdict == "ok" and "# SKIP" in text):
            outcome.skips.append(text.replace(" # SKIP", ":").removeprefix("# SKIP "))
        elif verdict == "ok":
            outcome.passed += 1
        else:
            outcome.failures.append(text)

    planned = sum(map(int, PLAN.findall(output)))
    if status == SKIP_STATUS and not results:
        outcome.skips.append(output.strip().rpartition("\n")[2])
    elif not planned:
        outcome.failures.append(f"{ending(status)} and planned no tests")
    elif planned != len(results):
        outcome.failures.append(f"{ending(status)} after {len(results)} of {planned} tests")
    elif status and not outcome.failures:
        outcome.failures.append(ending(status))
    return outcome
