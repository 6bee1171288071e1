#!/bin/bash
# SPDX-License-Identifier: MIT
# A standing mapping of 1 GiB of scattered pages beside VFIO's, in instructions.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

test_a_standing_mapping_costs_no_more_than_vfio() {
	[[ ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full runs this"
	"$ROOT/scripts/kernel" 6.12 >/dev/null || skip "kernel 6.12 is not available"
	expect_status 0 "$ROOT/tests/vm/run" --kernel 6.12 --card xdma --icount -- \
		"$BUILD/tests/kmod/test_accel" cost </dev/null
	expect_text stdout VFIO
	grep '^# ' stdout
}

run_tests "$@"
