#!/bin/bash
# SPDX-License-Identifier: MIT
# The package as pip installs it, away from the checkout, with the manual's programs.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/manual.sh
. "$ROOT/tests/lib/manual.sh"
# shellcheck source=tests/python/python.sh
. "$ROOT/tests/python/python.sh"

install_and_run() {
	"$PYTHON" -m pip --version >/dev/null || skip "pip is not installed (python3-pip)"
	"$PYTHON" -m pip install -q --no-index --no-cache-dir --no-compile --target site "$1"
	export PYTHONPATH=$PWD/site PATH=/usr/bin:/bin
	manual_block python.md opencl >scale.cl
	sed -n '/^## Kernels/,$p' "$ROOT/Documentation/python.md" | sed -n '/^import/,/^print/p' >scale.py
	expect_equal "$("$PYTHON" scale.py)" 10000.0
	pack B 153600 'i // 76800 * 9' >frames
	manual_block python.md python | sed 's/"card0"/"frames"/' >frames.py
	expect_equal "$("$PYTHON" frames.py | xargs)" "0 0 0.0 1 0 9.0"
}

test_the_folder_installs_as_a_wheel_that_needs_nothing_else() {
	BUILD=$BUILD install_and_run "$ROOT/userspace/python"
	expect_text site/safedma-*/WHEEL cp311-abi3
	ls site/safedma/{py.typed,_core.pyi}
	ldd site/safedma/{_core.abi3.so,bin/safedmad,lib/safedma/safedma-worker} | grep '=> /' |
		grep -v "$PWD/site" >outside
	expect_status 1 grep -vE 'lib(c|m|gcc_s|stdc\+\+|[atu]+b?san)\.so' outside
}

test_a_running_daemon_is_preferred() {
	daemon_start
	PYTHONPATH=$BUILD/python "$PYTHON" -c 'import os, safedma
with safedma.Device(): os.system("safedma status --json")' >status
	expect_json status 'any(.clients[]; .command | startswith("python"))'
}

test_a_git_url_installs() {
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "it builds the last commit afresh: make test-full"
	unset BUILD
	install_and_run "git+file://$ROOT#subdirectory=userspace/python"
}

run_tests "$@"
