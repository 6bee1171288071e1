#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --arch arm64 --pages 4k --card zynqmp --append iomem=relaxed
# safedma_dmaengine on the kernel's zynqmp_dma: card0 comes from the device tree.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/kmod/dmaengine.sh
. "$ROOT/tests/kmod/dmaengine.sh"

# The two halves of the memory on the chip, and the second of the eight engines.
DESCRIBED=0xfffc0000 SPARE=0xfffe0000
ENGINE=ffa90000.dma

adopt() {
	safedma card adopt "$1" --driver dmaengine --window "$2"
}

test_card_check_passes() {
	passes card0 0 round-trip odd-sizes guard-bytes window queue completions after-completion recovery
}

test_bytes_reach_the_window_of_the_device_tree() {
	round_trip card0 4096 100032
	expect_word $((DESCRIBED + 4096)) sent 0
	expect_word $((DESCRIBED + 4096 + 100028)) sent 100028
}

test_adopted_engine_is_a_second_card() {
	trap 'safedma card disown $ENGINE' EXIT
	adopt $ENGINE $SPARE:128K
	round_trip card1 0 131072
	expect_word $((SPARE + 131068)) sent 131068
	safedma card reload card1
	safedma card read card1 - --length 128K | cmp - sent
}

test_window_may_be_neither_ram_nor_in_use() {
	local window
	for window in 0x10000000:4K $DESCRIBED:4K 0xffa80000:4K; do
		expect_refusal 'is RAM, is in use' -- adopt $ENGINE "$window"
	done
	expect_refusal 'cannot reach' -- adopt $ENGINE 0x200000000000:4K
	expect_refusal 'no free channel' -- adopt ffa80000.dma $SPARE:4K
	expect_equal "$(compgen -G '/etc/modprobe.d/*dmaengine*')$(</sys/module/safedma_dmaengine/parameters/windows)" ""
}

test_refused_window_leaves_the_earlier_adoption() {
	trap 'safedma card disown $ENGINE' EXIT
	adopt $ENGINE $SPARE:8K
	expect_refusal 'is RAM' -- adopt $ENGINE 0x10000000:4K
	safedma card info card1 --json >described
	expect_json described '.windows[0].bytes == 8192'
}

run_tests "$@"
