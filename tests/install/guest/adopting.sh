#!/bin/bash
# SPDX-License-Identifier: MIT
# The first boot with an XDMA card, in which its owner adopts it.
# shellcheck source=tests/install/guest/machine.sh
. "$(dirname "$0")/machine.sh"

test_the_packages_take_the_card_only_when_it_is_adopted() {
	udevadm settle
	[[ ! -e /sys/module/safedma_xdma ]] || fail "the driver was loaded unasked"
	safedma card adopt 0000:01:00.0 --driver xdma --window 0:256M
	expect_loaded safedma_xdma
	sync
}

run_tests
