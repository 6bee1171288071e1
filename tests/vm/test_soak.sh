#!/bin/bash
# SPDX-License-Identifier: MIT
# timeout: 7500
# alone: a kill hits a transfer only while both of the guest's CPUs really run.
# The stress test at length, under the debug kernel's checkers. A slow machine needs longer.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

test_half_an_hour_and_5000_kills_in_mid_transfer_end_clean() {
	[[ ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full runs this"
	SAFEDMA_TEST_SECONDS=1800 SAFEDMA_TEST_HITS=5000 "$ROOT/tests/vm/run" --kernel debug --card sim \
		--timeout 7200 -- "$BUILD/tests/kmod/test_stress" >stdout || fail "it ended with $?: $(<stdout)"
	expect_text stdout 'kills hit a transfer'
	grep '^#' stdout >&3
}

# The figures go to the output of a test that passes, too.
run_tests "$@" 3>&1
