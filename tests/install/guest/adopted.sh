#!/bin/bash
# SPDX-License-Identifier: MIT
# The boot after an XDMA card was adopted.
# shellcheck source=tests/install/guest/machine.sh
. "$(dirname "$0")/machine.sh"

test_a_member_uses_the_card_with_no_command_typed() {
	udevadm settle
	expect_loaded safedma_xdma
	expect_equal "$(stat -c '%U:%G %a' /dev/xdma0_* | uniq)" "root:safedma 660"
	log_in member 'head -c 1M /dev/urandom >sent &&
		dd if=sent of=/dev/xdma0_h2c_0 bs=1M &&
		dd if=/dev/xdma0_c2h_0 of=received bs=1M count=1 &&
		cmp sent received'
	expect_status 0 log_in member 'safedma card info card0 --json'
	expect_json stdout ".windows[0].bytes == $((256 << 20))"
	expect_status 1 log_in outsider 'head -c 4 /dev/xdma0_c2h_0'
	expect_text stderr "Permission denied"
}

test_a_purge_ends_the_adoption() {
	dpkg --purge safedma
	expect_equal "$(find /etc -iname '*safedma*')" ""
	expect_equal "$(stat -c %G /dev/xdma0_* | uniq)" root
}

run_tests test_a_member_uses_the_card_with_no_command_typed test_a_purge_ends_the_adoption
