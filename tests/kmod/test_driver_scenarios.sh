#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card sim
# What a library-tier driver sees of a stream. The scenarios are in tests/vm/drivers/scenarios.c.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

play() {
	modprobe safedma_scenarios scenario="$1" || fail "$(dmesg | grep 'scenario:' | tail -n 3)"
	rmmod safedma_scenarios
}

test_a_piece_may_end_under_the_lock_that_start_takes() { play whole_packets; }
test_a_refused_first_piece_stops_nothing() { play refused_first_piece; }
test_a_refused_last_piece_stops_the_stream() { play refused_last_piece; }
test_a_packet_that_is_begun_again_is_stopped_first() { play packet_begun_again; }
test_a_packet_that_another_parts_fails() { play packet_parted_by_another; }
test_a_packet_that_a_move_parts_fails() { play packet_parted_by_a_move; }
test_another_engine_cannot_end_a_quarantine() { play quarantine_of_another_engine; }

run_tests "$@"
