# SPDX-License-Identifier: MIT
"""Plans the jobs, runs a few at a time, and counts."""

import argparse
import math
import os
import resource
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from vm.rig import ROOT, RigError, exit_on_signals, options
from vm.rig.kernel import Kernel

from . import jobs, program
from .journal import Journal
from .outcome import Outcome

DEFAULT_KERNEL = "6.12"
# More would leave one worker with all the work, and an interrupted run with much to repeat.
PROGRAMS_PER_BOOT = 14


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/run", description="Runs tests that `make test-programs` has built."
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a test's source, or a folder of them")
    add("--kernel", action="append", choices=options.KERNELS, help="default: 6.12; may repeat")
    add(
        "--arch",
        choices=options.ARCHITECTURES,
        default="x86-64",
        help="arm64: only guests, on 6.12",
    )
    add("--pages", choices=options.PAGE_SIZES, default="4k", help="of arm64's guests")
    add("--host", action="store_true", help="leave out the tests that run in a guest")
    add("--guests", action="store_true", help="leave out the tests that run on the host")
    add("--without", action="append", default=[], type=Path, metavar="PATH", help="leave this out")
    add("--journal", type=Path, metavar="FILE", help="note what passes, and skip what is noted")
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
    planned = []
    for job in boots.values():
        shares = math.ceil(len(job.programs) / PROGRAMS_PER_BOOT)
        planned += [replace(job, programs=job.programs[i::shares]) for i in range(shares)]
    return planned


def show(outcome: Outcome, verbose: bool) -> None:
    verdict = "FAIL" if outcome.failures else "ok" if outcome.passed else "skip"
    print(f"{verdict:4} {outcome.name}: {outcome.passed} passed in {outcome.seconds:.0f} s")
    if verbose or outcome.failures:
        for line in outcome.output.splitlines():
            print(f"     | {line}")
    for skip in outcome.skips:
        print(f"     skipped {skip}")
    sys.stdout.flush()


def run(
    planned: list[jobs.Job], width: int, verbose: bool, journal: Journal | None
) -> list[Outcome]:
    outcomes = []
    pool = ThreadPoolExecutor(width)
    try:
        started = {pool.submit(job.run): job for job in planned}
        for done in as_completed(started):
            if journal:
                journal.add(started[done].name, done.result())
            for outcome in done.result():
                show(outcome, verbose)
                outcomes.append(outcome)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        jobs.stop_all()
    return outcomes


def reason_to_skip(test: program.Program, arguments: argparse.Namespace) -> str:
    if test.not_on_arm64 and arguments.arch == "arm64":
        return test.not_on_arm64
    named = any(path.resolve() == test.source for path in arguments.paths)
    if test.long and not program.FULL and not named:
        return f"only make test-full runs this: {test.long}"
    return ""


def plan(programs: list[program.Program], arguments: argparse.Namespace) -> list[jobs.Job]:
    planned: list[jobs.Job] = [jobs.HostJob(test) for test in programs if not test.guests]
    kernels = arguments.kernel or [DEFAULT_KERNEL]
    if arguments.arch == "arm64":
        planned += plan_guests(programs, kernels, ["--arch", "arm64", "--pages", arguments.pages])
    elif any(test.guests for test in programs):
        planned += plan_guests(programs, distinct_kernels(kernels), [])
    # Those that may take longest start first, so that the workers end together.
    return sorted(planned, key=lambda job: -job.seconds)


def count(outcomes: list[Outcome]) -> int:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"this run took {used.ru_utime + used.ru_stime:.0f} s of CPU time")
    failures = [f"{outcome.name}: {text}" for outcome in outcomes for text in outcome.failures]
    for failure in failures:
        print(f"failed: {failure}")
    passed = sum(outcome.passed for outcome in outcomes)
    skipped = sum(len(outcome.skips) for outcome in outcomes)
    print(f"{passed} passed, {len(failures)} failed, {skipped} skipped")
    return 1 if failures else 0


def main() -> int:
    arguments = parse()
    exit_on_signals()
    programs = []
    outcomes = []
    for test in program.find(arguments.paths or [ROOT / "tests"], arguments.without):
        if arguments.host if test.guests else arguments.guests or arguments.arch == "arm64":
            continue
        if reason := reason_to_skip(test, arguments):
            outcomes.append(Outcome(test.name, skips=[reason]))
            show(outcomes[-1], arguments.verbose)
        else:
            programs.append(test)
    planned = plan(programs, arguments)
    if not planned and not outcomes:
        print("tests/run: no test matches", file=sys.stderr)
        return 2

    journal = Journal(arguments.journal) if arguments.journal else None
    if journal and (earlier := [job for job in planned if job.name in journal.passed]):
        print(f"{len(earlier)} of {len(planned)} jobs passed earlier, and are only counted")
        outcomes += [outcome for job in earlier for outcome in journal.passed[job.name]]
        planned = [job for job in planned if job not in earlier]
    for alone, width in ((False, arguments.jobs), (True, 1)):
        batch = [job for job in planned if job.alone == alone]
        outcomes += run(batch, width, arguments.verbose, journal)
    return count(outcomes)
