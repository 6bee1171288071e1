#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card litepcie --card litepcie-dual --card edu --kernel 6.12
# guest: --card litepcie --card litepcie-dual --card edu --iommu off --kernel latest
# The commands on LitePCIe's real logic, and maps that belong to another design.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

PLAIN=0000:01:00.0 DUAL=0000:02:00.0
# The models are the host's, also where the programs are cross-built.
MODELS=${BUILD%/arm64}/models
PLAIN_MAP=$MODELS/litepcie/csr.csv DUAL_MAP=$MODELS/litepcie-dual/csr.csv

adopt() {
	safedma card adopt "$1" --driver litepcie --csr "${@:2}"
}

expect_loop() {
	head -c 32K /dev/urandom >sent
	safedma card record "$1" received --slot 4K --frames 8 "${@:2}" &
	safedma card play "$1" sent --slot 4K "${@:2}"
	wait $!
	cmp sent received
}

# passes DEVICE READER WRITER
passes() {
	local check
	expect_status 0 safedma card check "$1" --yes
	expect_text stdout "looped back from channel $2"
	for check in round-trip odd-sizes guard-bytes queue completions after-completion cancel \
		deadline kill recovery; do
		grep -Eq "^passed +channel $3 +$check " stdout || fail "no pass of $check: $(<stdout)"
	done
}

test_card_check_passes_with_its_bytes_compared() {
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only under make test-full"
	passes $PLAIN 0 1
}

test_card_check_passes_both_loops_of_the_other_design() {
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only under make test-full"
	trap 'adopt $DUAL "$DUAL_MAP"' EXIT
	adopt $DUAL "$DUAL_MAP" --loopback
	passes $DUAL 0 1
	expect_text stdout "looped back from channel 2"
}

test_peek_and_poke_reach_the_registers() {
	safedma card poke $DUAL 0x804 0xcafe
	expect_equal "$(safedma card peek $DUAL 0x804)" 0x0000cafe
	chmod a+rw /dev/safedma/*
	expect_status 1 vm-user safedma card poke $DUAL 0x804 0
	expect_text stderr "CAP_SYS_RAWIO"
	expect_equal "$(vm-user safedma card peek $DUAL 0x804)" 0x0000cafe
}

test_the_other_design_has_four_channels_and_its_interrupts() {
	safedma card info $DUAL --json >described
	expect_json described '[.channels[].name] == ["reader0", "writer0", "reader1", "writer1"]'
	safedma card record $DUAL numbers --slot 4K --frames 4 --allow-loss
	od -An -v -tu8 -w8 numbers | awk 'NR > 1 && $1 != last + 1 { exit 1 } { last = $1 }'
	expect_equal "$(stat -c %s numbers)" 16384
	grep "MSIX-$DUAL" /proc/interrupts | awk '{ n += $2 + $3 } END { exit !n }' || fail "none came"
}

test_a_wrong_map_is_refused_and_the_right_one_stays() {
	expect_refusal "no LiteX identifier at 0x1000" "keeps its earlier adoption" -- adopt $PLAIN "$DUAL_MAP"
	sed "s/plain design/plain design 2/" "$PLAIN_MAP" >other.csv
	expect_refusal "another design or build" "'safedma's plain design'" -- adopt $PLAIN other.csv
	sed "/pcie_dma0/s/0x00001/0x00003/" "$PLAIN_MAP" >other.csv
	expect_refusal "no reader0 at 0x3020" -- adopt $PLAIN other.csv
	sed "/pcie_msi/s/0x00001/0x00003/" "$PLAIN_MAP" >other.csv
	expect_refusal "no register at 0x3800" -- adopt $PLAIN other.csv
	sed "/pcie_dma0/s/0x00001/0x00101/" "$PLAIN_MAP" >other.csv
	expect_refusal "do not fit the 1048576 bytes" -- adopt $PLAIN other.csv
	expect_loop $PLAIN
}

test_another_kind_of_card_is_refused_and_left_as_it_was() {
	local edu
	edu=$(basename /sys/bus/pci/drivers/safedma_edu/0000:*)
	echo "$edu" >/sys/bus/pci/drivers/safedma_edu/unbind
	expect_refusal "$edu is not a LitePCIe design" -- adopt "$edu" "$PLAIN_MAP"
	[[ -e /sys/bus/pci/drivers/safedma_edu/$edu ]] || fail "it did not go back to its driver"
	expect_equal "$(compgen -G "/etc/modprobe.d/*$edu*")" ""
}

test_a_map_as_a_spreadsheet_saves_it_is_the_same() {
	local record=/etc/modprobe.d/safedma_litepcie-$DUAL.conf
	cp "$record" before
	printf '\xef\xbb\xbf' >saved.csv
	sed -e '/^#/d; s/,/";"/g; s/.*/"&"\r/' "$DUAL_MAP" | head -c -2 >>saved.csv
	adopt $DUAL saved.csv
	cmp before "$record"
}

test_udev_binds_the_card_with_its_map_as_at_boot() {
	trap 'udevadm control --exit' EXIT
	echo 1 >/sys/bus/pci/devices/$PLAIN/remove
	echo 1 >/sys/bus/pci/devices/$DUAL/remove
	eventually rmmod safedma_litepcie
	/lib/systemd/systemd-udevd --daemon
	echo 1 >/sys/bus/pci/rescan
	udevadm settle
	expect_equal "$(safedma card peek $DUAL 0x1000)" 0x00000044
	expect_loop $PLAIN
}

run_tests "$@"
