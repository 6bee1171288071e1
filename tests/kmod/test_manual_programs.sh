#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card sim
# The programs of cards.md and streams.md, which the build takes from the pages.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

test_the_transfer_brings_its_text_back() {
	expect_status 0 "$BUILD/manual/transfer"
	expect_equal "$(<stdout)" "there and back"
}

test_the_ring_goes_round() {
	expect_status 0 "$BUILD/manual/ring"
	expect_equal "$(cut -d ' ' -f 2,3 stdout | xargs)" "$(printf '%s: 76800\n' {0..7} 0 1 | xargs)"
}

test_the_stream_hands_over_each_slot() {
	expect_status 0 "$BUILD/manual/take"
	expect_equal "$(cut -d ' ' -f 1,2 stdout | xargs)" "$(printf '%s: 76800\n' {0..9} | xargs)"
}

run_tests "$@"
