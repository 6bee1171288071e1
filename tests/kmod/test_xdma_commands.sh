#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card xdma --card xdma-stream
# The commands on XDMA's designs, and designs with other channels and BARs.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

MEMORY=0000:01:00.0

# design PROPERTY=VALUE...: the first card has that design until the test ends.
design() {
	trap 'vm-card unplug && vm-card plug' EXIT
	vm-card unplug
	vm-card plug 0 "$@"
}

test_peek_and_poke_reach_the_users_registers() {
	safedma card poke $MEMORY 0x10 0xcafe
	expect_equal "$(safedma card peek $MEMORY 16)" 0x0000cafe
	expect_equal "$(safedma card peek $MEMORY 0x1100 --registers control)" 0x1fc10106
	expect_status 1 safedma card peek $MEMORY 0x100000
	expect_text stderr 'beyond a register window of 0x100000 bytes'
	expect_status 1 safedma card peek $MEMORY 0 --registers nothing
	expect_text stderr "no register window named 'nothing'"
	expect_status 2 safedma card poke $MEMORY 0 0x100000000
	expect_status 0 safedma card info $MEMORY
	grep -Eq '1 +control +root +65536' stdout || fail "$(<stdout)"
	expect_text stdout '16 user interrupts'
}

test_check_asks_for_a_range_where_there_is_no_window() {
	trap 'safedma card adopt $MEMORY --driver xdma --window 0:256M' EXIT
	safedma card adopt $MEMORY --driver xdma
	expect_status 1 safedma card check $MEMORY --yes
	expect_text stderr 'does not say where its memory is' --range
	expect_status 2 safedma card check $MEMORY --yes --range 5:1M
	printf precious | safedma card write $MEMORY - --offset 8184
	printf precious | safedma card write $MEMORY - --offset 73728
	expect_status 0 safedma card check $MEMORY --yes --range 8K:64K
	expect_equal "$(safedma card read $MEMORY - --offset 8184 --length 8)" precious
	expect_equal "$(safedma card read $MEMORY - --offset 73728 --length 8)" precious
}

test_card_without_an_engine_has_its_registers() {
	design h2c=0 c2h=0 bypass-bar=off
	safedma card poke $MEMORY 0 5
	expect_equal "$(safedma card peek $MEMORY 0)" 0x00000005
	expect_status 1 safedma card read $MEMORY - --length 8
	expect_text stderr channel
	! compgen -G "/sys/bus/pci/devices/$MEMORY/xdma/*[2y][chp]*" || fail "it has a node too many"
}

test_channels_bars_and_alignment_come_from_the_card() {
	local node
	design h2c=3 c2h=1 alignment=64 user-bar=off wide-bars=on msix=off
	node=$(basename /sys/bus/pci/devices/$MEMORY/xdma/*_control _control)
	[[ -e /dev/${node}_h2c_2 && -e /dev/${node}_bypass ]] || fail "a node is missing"
	[[ ! -e /dev/${node}_c2h_1 && ! -e /dev/${node}_user ]] || fail "it has a node too many"
	head -c 1001 /dev/urandom >sent
	dd if=sent of="/dev/${node}_h2c_2" bs=1001 seek=128 oflag=seek_bytes conv=notrunc status=none
	dd if="/dev/${node}_c2h_0" bs=1001 skip=128 iflag=skip_bytes count=1 status=none | cmp - sent
	expect_status 1 dd if="/dev/${node}_c2h_0" bs=1001 skip=129 iflag=skip_bytes count=1
	expect_text stderr 'Invalid argument'
}

run_tests "$@"
