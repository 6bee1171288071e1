# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Finds a Python with NumPy for the package in the build folder. Source it after tap.sh.

PYTHON=/usr/bin/python3
[[ -d /usr/lib/python3/dist-packages/numpy ]] || PYTHON=$(command -v python3)
export OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1

# run_cases MODULE [CASE...]: the functions test_* of a module in this folder.
run_cases() {
	PYTHONPATH=$BUILD/python "$PYTHON" -X faulthandler "$ROOT/tests/python/harness.py" "$@"
}
