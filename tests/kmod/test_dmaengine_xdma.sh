#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --kernel 6.12 --card dmaengine
# safedma_dmaengine on the kernel's own driver for XDMA, and its adoption.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/kmod/dmaengine.sh
. "$ROOT/tests/kmod/dmaengine.sh"

CARD=0000:01:00.0
# XDMA_STALL_AFTER of the first C2H engine, in tests/vm/models/xdma/knobs.h.
STALL_KNOB=0x11400

bar() {
	sed -n "$(($1 + 1))s/ .*//p" /sys/bus/pci/devices/$CARD/resource
}

stall_after() {
	busybox devmem $(($(bar 0) + STALL_KNOB)) 32 "$1"
}

restore() {
	safedma card adopt $CARD --driver dmaengine --window 0:256M
}

expect_window() {
	safedma card info card0 --json >described
	expect_json described ".windows[0].bytes == $1"
}

test_card_check_passes() {
	passes card0 2 round-trip odd-sizes guard-bytes window queue completions cancel deadline kill recovery
}

test_offsets_count_from_the_windows_base() {
	trap restore EXIT
	safedma card adopt 01:00.0 --driver dmaengine --window 64K:512K
	round_trip card0 4096 300001
	expect_word $(($(bar 2) + 65536 + 4096)) sent 0
	expect_word $(($(bar 2) + 65536 + 4096 + 299996)) sent 299996
	expect_status 1 safedma card read card0 - --offset 512K --length 4
}

test_stalled_descriptor_keeps_its_pages_until_it_completes() {
	trap 'stall_after 0xffffffff' EXIT
	stall_after 100
	expect_status 1 safedma card read card0 out --length 64K --channel 2 --timeout 1
	eventually card_is quarantined
	expect_status 1 safedma card reset card0
	(($(vm-pins) > 0)) || fail "the pages were released"
	stall_after 0xffffffff
	eventually card_is ready
	eventually pins_are_back
	round_trip card0 0 65536
}

test_adoption_outlasts_the_module_and_the_provider() {
	local provider=/sys/bus/platform/drivers/xdma name
	eventually rmmod safedma_dmaengine
	modprobe safedma_dmaengine
	expect_window $((256 << 20))
	name=$(basename $provider/xdma.*)
	echo "$name" >$provider/unbind
	[[ ! -e /dev/safedma/card0 ]] || fail "the card has outlived its provider"
	echo "$name" >$provider/bind
	eventually card_is ready
	round_trip card0 0 5000
}

test_card_comes_back_with_the_channels_of_a_new_design() {
	trap 'vm-card unplug && vm-card plug' EXIT
	vm-card unplug
	vm-card plug 0 h2c=3 c2h=1
	safedma card info card0 --json >described
	expect_json described '[.channels[].to_card] == [true, true, true, false]'
	round_trip card0 0 5000
}

test_adopting_again_alike_disturbs_no_user() {
	local before
	before=$(stat -c %i /dev/safedma/card0)
	safedma card adopt dma0chan1 --driver dmaengine --window 0:256M
	expect_equal "$(stat -c %i /dev/safedma/card0)" "$before"
}

test_wrong_adoptions_are_refused_and_change_nothing() {
	local setting
	expect_refusal 'needs a window' -- safedma card adopt $CARD --driver dmaengine
	expect_refusal 'has no dmaengine channel' $CARD -- \
		safedma card adopt 0000:00:00.0 --driver dmaengine --window 0:4K
	expect_refusal root -- vm-user safedma card adopt $CARD --driver dmaengine --window 0:4K
	for setting in $CARD $CARD=5 $CARD=0:0 $CARD=-1:2 $CARD=0xffffffffffffffff:2 =0:1 a/b=0:1; do
		! echo "$setting" >/sys/module/safedma_dmaengine/parameters/windows || fail "took $setting"
	done
	expect_window $((256 << 20))
}

test_disown_frees_the_channels_and_leaves_no_file() {
	trap restore EXIT
	safedma card disown card0
	expect_equal "$(sort -u /sys/class/dma/*/in_use)" 0
	expect_equal "$(compgen -G '/etc/*/*dmaengine*'; compgen -G '/etc/udev/rules.d/*dmaengine*')" ""
	expect_refusal 'is not adopted' -- safedma card disown $CARD
}

run_tests "$@"
