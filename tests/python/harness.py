# SPDX-License-Identifier: MIT
"""Runs a module's functions test_*, each in an empty folder, and reports them as TAP."""

import contextlib
import importlib
import os
import sys
import tempfile
import traceback
from unittest import SkipTest


@contextlib.contextmanager
def raises(kind, *texts):
    try:
        yield
    except kind as error:
        assert all(text in str(error) for text in texts), f"not {texts}: {error}"
    else:
        raise AssertionError(f"no {kind.__name__} with {texts}")


def main(name, *cases):
    module = importlib.import_module(name)
    cases = cases or [case for case in vars(module) if case.startswith("test_")]
    failed = False
    print(f"1..{len(cases)}", flush=True)
    for number, case in enumerate(cases, 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                getattr(module, case)()
                print(f"ok {number} - {case}", flush=True)
            except SkipTest as reason:
                print(f"ok {number} - {case} # SKIP {reason}", flush=True)
            except Exception:
                failed = True
                print(f"not ok {number} - {case}")
                print("# " + traceback.format_exc().replace("\n", "\n# "), flush=True)
            os.chdir("/")
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
