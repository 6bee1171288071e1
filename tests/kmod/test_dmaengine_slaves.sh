#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card sim
# safedma_dmaengine's streams and FIFOs, on the provider of tests/vm/drivers.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/kmod/dmaengine.sh
. "$ROOT/tests/kmod/dmaengine.sh"

KNOBS=/sys/module/safedma_provider_test/parameters

# provide PARAMETER...: its card is card0 until the test ends.
provide() {
	modinfo safedma_provider_test &>/dev/null || skip "this kernel has no dmaengine"
	[[ ! -e /sys/module/safedma_sim ]] || rmmod safedma_sim
	modprobe safedma_dmaengine
	modprobe safedma_provider_test "$@"
	trap 'rmmod safedma_dmaengine safedma_provider_test' EXIT
}

provide_card() {
	provide "$@"
	eventually card_is ready
}

has_refused() {
	grep -qF "$1" /sys/module/safedma_dmaengine/parameters/refusal
}

test_card_check_passes_where_terminate_is_trusted() {
	provide_card trusted=1
	passes card0 1 round-trip odd-sizes guard-bytes queue cancel deadline kill recovery
	(($(<$KNOBS/terminations) > 0)) || fail "nothing was terminated"
}

test_stream_carries_every_byte_with_one_descriptor_at_a_time() {
	provide_card
	head -c $((200 * 8192)) /dev/urandom >sent
	safedma card record card0 received --slot 8192 --frames 200 --allow-loss &
	safedma card play card0 sent --slot 4096
	wait $!
	cmp sent received
	expect_equal "$(<$KNOBS/most_held) $(<$KNOBS/terminations)" "1 0"
}

test_residue_shortens_a_slot() {
	provide_card packets=1
	head -c 1000 /dev/urandom >sent
	safedma card write card0 sent
	safedma card record card0 received --slot 4096 --frames 1 --allow-loss
	cmp sent received
}

test_idle_stream_is_parked_and_its_late_bytes_go_to_the_next_reader() {
	provide_card
	expect_status 1 safedma card record card0 received --slot 4096 --timeout 0.5
	card_is ready
	(($(vm-pins) > 0)) || fail "the slot was released"
	head -c 4096 /dev/urandom >sent
	safedma card write card0 sent
	eventually pins_are_back
	safedma card record card0 received --slot 4096 --frames 1 --allow-loss
	cmp sent received
	expect_equal "$(<$KNOBS/terminations)" 0
}

test_errors_and_refused_descriptors_fail_only_their_transfer() {
	local knob
	provide_card
	head -c 4096 /dev/urandom >sent
	for knob in failures refusals; do
		echo 1 >$KNOBS/$knob
		expect_status 1 safedma card write card0 sent
		expect_equal "$(<$KNOBS/$knob)" 0
	done
	safedma card write card0 sent
	safedma card record card0 - --slot 4096 --frames 1 --allow-loss | cmp - sent
}

test_fifo_moves_whole_words() {
	provide_card fifo_bytes=4
	round_trip card0 0 40000
	safedma card info card0 --json >described
	expect_json described 'all(.channels[]; .kind == "fixed" and .alignment_bytes == 4)'
	expect_status 1 safedma card read card0 - --offset 4 --length 4
}

test_terminate_is_no_proof_unless_it_is_trusted() {
	provide_card fifo_bytes=4 stalled=1
	head -c 4096 /dev/urandom >sent
	expect_status 1 safedma card write card0 sent --timeout 0.5
	eventually card_is quarantined
	(($(vm-pins) > 0)) || fail "the pages were released"
	expect_status 1 rmmod safedma_dmaengine
	expect_text stderr "is in use"
	echo 0 >$KNOBS/stalled
	eventually card_is ready
	eventually pins_are_back
	safedma card read card0 - --length 4096 | cmp - sent
}

test_provider_that_is_unbound_takes_its_card_along() {
	provide_card trusted=1
	safedma card record card0 received --slot 4096 2>stderr &
	eventually grep -qx 1 $KNOBS/most_held
	echo safedma-provider >/sys/bus/platform/drivers/safedma-provider/unbind
	! wait $! || fail "the recording went on"
	eventually pins_are_back
}

test_fifo_of_another_width_is_refused() {
	provide fifo_bytes=8
	eventually has_refused "cannot serve a FIFO that is 8 bytes wide"
}

test_name_without_a_direction_is_refused() {
	provide rx_name=adc
	eventually has_refused "'adc' must begin with rx, tx or memory"
	expect_equal "$(sort -u /sys/class/dma/*/in_use)" 0
	expect_refusal 'only slave channels' -- \
		safedma card adopt safedma-provider --driver dmaengine --window 32G:4K
}

run_tests "$@"
