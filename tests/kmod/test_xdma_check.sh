#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card xdma --card xdma-stream
# guest: --card xdma --card xdma-stream --iommu off --kernel 6.12
# card check passes both of XDMA's designs.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# passes DEVICE CHANNEL CHECK...
passes() {
	local check
	expect_status 0 safedma card check "$1" --yes
	for check in "${@:3}"; do
		grep -Eq "^passed +channel $2 +$check " stdout || fail "no pass of $check: $(<stdout)"
	done
}

test_memory_mapped_design_passes() {
	passes 0000:01:00.0 2 round-trip odd-sizes guard-bytes window queue cancel deadline kill recovery
}

test_streaming_design_passes_with_its_bytes_compared() {
	passes 0000:02:00.0 2 round-trip odd-sizes guard-bytes queue cancel deadline kill recovery
	expect_text stdout 'looped back from channel 0' 'looped back from channel 1'
}

run_tests "$@"
