# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Finds a Python with NumPy for the package in the build folder. Source it after tap.sh.

for PYTHON in /usr/bin/python3 "$(command -v python3)"; do
	"$PYTHON" -c 'import importlib.util as u; exit(not u.find_spec("numpy"))' 2>/dev/null && break
done
export OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1

# run_cases MODULE [CASE...]: the functions test_* of a module in this folder.
run_cases() {
	PYTHONPATH=$BUILD/python "$PYTHON" -X faulthandler "$ROOT/tests/python/harness.py" "$@"
}
