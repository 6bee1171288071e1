# SPDX-License-Identifier: MIT
"""Plans the jobs, runs a few at a time, and counts."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from vm.rig import ROOT, RigError, exit_on_signals, options
from vm.rig.kernel import Kernel

from . import jobs, program
from .outcome import Outcome

DEFAULT_KERNELS = ["6.1", "6.12"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/run", description="Runs tests that `make test-programs` has built."
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a test's source, or a folder of them")
    add("--kernel", action="append", choices=options.KERNELS, help="default: 6.1 and 6.12")
    add(
        "--arch",
        choices=options.ARCHITECTURES,
        default="x86-64",
        help="arm64: only guests, on 6.12",
    )
    add("--pages", choices=options.PAGE_SIZES, default="4k", help="of arm64's guests")
    add("--host", action="store_true", help="leave out the tests that run in a guest")
    add("--jobs", type=int, default=max(2, (os.cpu_count() or 1) // 2), metavar="N")
    add("--verbose", action="store_true", help="show the output of passing tests too")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
    if arguments.jobs < 1:
        parser.error("--jobs must be 1 or more")
    return arguments


def distinct_kernels(names: list[str]) -> list[str]:
    """One that cannot be had stays, so that its tests are counted as skipped or failed."""
    first_name: dict[object, str] = {}
    for name in sorted(names, key=lambda name: name == "distro"):
        try:
            first_name.setdefault(Kernel(name).folder, name)
        except RigError:
            first_name[name] = name
    return list(first_name.values())


def plan_guests(
    programs: list[program.Program], kernels: list[str], platform: list[str]
) -> list[jobs.GuestJob]:
    """Programs that ask for the same machine share a boot. A line's own options limit it."""
    wanted = options.parse([*platform, "--", "true"])
    boots: dict[str, jobs.GuestJob] = {}
    for kernel in kernels:
        for test in programs:
            for guest in test.guests:
                words = [*platform, "--kernel", kernel, *guest]
                machine = options.parse([*words, "--", "true"])
                if (machine.kernel, machine.arch, machine.pages) == (
                    kernel,
                    wanted.arch,
                    wanted.pages,
                ):
                    job = jobs.GuestJob(words, machine.build)
                    boots.setdefault(repr(machine), job).programs.append(test)
    return list(boots.values())


def show(outcome: Outcome, verbose: bool) -> None:
    verdict = "FAIL" if outcome.failures else "ok" if outcome.passed else "skip"
    print(f"{verdict:4} {outcome.name}: {outcome.passed} passed in {outcome.seconds:.0f} s")
    if verbose or outcome.failures:
        for line in outcome.output.splitlines():
            print(f"     | {line}")
    for skip in outcome.skips:
        print(f"     skipped {skip}")
    sys.stdout.flush()


def run(planned: list[jobs.GuestJob | jobs.HostJob], width: int, verbose: bool) -> list[Outcome]:
    outcomes = []
    pool = ThreadPoolExecutor(width)
    try:
        for done in as_completed([pool.submit(job.run) for job in planned]):
            for outcome in done.result():
                show(outcome, verbose)
                outcomes.append(outcome)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        jobs.stop_all()
    return outcomes


def main() -> int:
    arguments = parse()
    exit_on_signals()
    programs = program.find(arguments.paths or [ROOT / "tests"])
    planned: list[jobs.GuestJob | jobs.HostJob] = []
    outcomes = []
    if arguments.arch == "arm64":
        outcomes = [
            Outcome(test.name, skips=[test.not_on_arm64]) for test in programs if test.not_on_arm64
        ]
        programs = [test for test in programs if test.guests and not test.not_on_arm64]
        platform = ["--arch", "arm64", "--pages", arguments.pages]
        planned += plan_guests(programs, arguments.kernel or ["6.12"], platform)
    elif not arguments.host and any(test.guests for test in programs):
        planned += plan_guests(programs, distinct_kernels(arguments.kernel or DEFAULT_KERNELS), [])
    planned += [jobs.HostJob(test) for test in programs if not test.guests]
    for outcome in outcomes:
        show(outcome, arguments.verbose)
    if not planned and not outcomes:
        print("tests/run: no test matches", file=sys.stderr)
        return 2

    # Those that may take longest start first, so that the workers end together.
    planned.sort(key=lambda job: -job.seconds)
    outcomes += run([job for job in planned if not job.alone], arguments.jobs, arguments.verbose)
    outcomes += run([job for job in planned if job.alone], 1, arguments.verbose)
    failures = [f"{outcome.name}: {text}" for outcome in outcomes for text in outcome.failures]
    for failure in failures:
        print(f"failed: {failure}")
    passed = sum(outcome.passed for outcome in outcomes)
    skipped = sum(len(outcome.skips) for outcome in outcomes)
    print(f"{passed} passed, {len(failures)} failed, {skipped} skipped")
    return 1 if failures else 0
