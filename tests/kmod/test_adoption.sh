#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma card adopt, disown and reload, beside a stand-in for AMD's module.
# guest: --kernel 6.12 --card xdma --card xdma-stream --card edu
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

# PoCL takes half a minute to start under emulation.
mkdir -p /tmp/no-vendors
export OCL_ICD_VENDORS=/tmp/no-vendors
PCI=/sys/bus/pci/devices
FIRST=0000:01:00.0 SECOND=0000:02:00.0
# XDMA_LOAD_DESIGN of tests/vm/models/xdma/knobs.h.
LOAD_DESIGN=0x10010

expect_driver() {
	local link
	link=$(readlink "$PCI/$1/driver") || true
	expect_equal "$1 has ${link##*/}" "$1 has $2"
}

expect_window() {
	safedma card info "$1" --json >described
	expect_json described ".windows[0].bytes == $2"
}

expect_no_records() {
	expect_equal "$(compgen -G "/etc/*/*safedma*$1*"; compgen -G "/etc/udev/rules.d/*$1*")" ""
}

# Each case starts with the first card adopted, the second free, and no stand-in.
restore() {
	[[ ! -e /sys/module/xdma ]] || rmmod xdma
	[[ ! -e /etc/modprobe.d/safedma_xdma-$SECOND.conf ]] || safedma card disown $SECOND
	safedma card adopt $FIRST --driver xdma --window 0:256M
}

test_the_window_follows_the_last_adoption_and_outlasts_the_module() {
	trap restore EXIT
	expect_window card0 $((256 << 20))
	safedma card adopt 01:00.0 --driver xdma --window 0x100000:1M
	expect_window $FIRST $((1 << 20))
	safedma card adopt $SECOND --driver xdma --window 0:4K
	eventually rmmod safedma_xdma
	modprobe safedma_xdma
	expect_window $FIRST $((1 << 20))
	expect_driver $SECOND safedma_xdma
}

test_adopting_again_alike_disturbs_no_user() {
	exec 3</dev/xdma0_user
	safedma card adopt $FIRST --driver xdma --window 0:256M
	expect_equal "$(dd bs=4 count=1 status=none <&3 | wc -c)" 4
}

test_reload_finds_a_new_design_and_keeps_the_window() {
	python3 -Ic "import mmap; bar = open('$PCI/$FIRST/resource0', 'r+b')
memoryview(mmap.mmap(bar.fileno(), 0)).cast('I')[$LOAD_DESIGN // 4] = 0x13"
	safedma card reload card0
	expect_equal "$(cd /dev && echo xdma0_[hc]2*)" "xdma0_c2h_0 xdma0_h2c_0 xdma0_h2c_1 xdma0_h2c_2"
	expect_window $FIRST $((256 << 20))
	head -c 70000 /dev/urandom >sent
	safedma card write $FIRST sent
	safedma card read $FIRST received --length 70000
	cmp sent received
}

test_a_card_that_is_gone_stays_adopted() {
	vm-card unplug
	expect_refusal "no card answers" "stays adopted" -- safedma card reload $FIRST
	expect_status 0 safedma doctor --json
	expect_finding adoption warning "safedma card disown $FIRST"
	vm-card plug
	expect_window $FIRST $((256 << 20))
}

test_udev_binds_the_card_and_gives_its_nodes_to_the_group() {
	trap 'udevadm control --exit' EXIT
	cp "$ROOT/udev/70-safedma.rules" /etc/udev/rules.d
	echo safedma:x:979: >>/etc/group
	echo 1 >$PCI/$FIRST/remove
	eventually rmmod safedma_xdma
	/lib/systemd/systemd-udevd --daemon
	echo 1 >/sys/bus/pci/rescan
	udevadm settle
	expect_window $FIRST $((256 << 20))
	expect_equal "$(stat -c '%G %a' /dev/xdma0_* | uniq)" "safedma 660"
	expect_driver $SECOND ""
}

test_another_kind_of_card_is_refused_and_left_as_it_was() {
	local edu
	edu=$(basename /sys/bus/pci/drivers/safedma_edu/0000:*)
	expect_refusal "belongs to the driver safedma_edu" -- safedma card adopt "$edu" --driver xdma
	echo "$edu" >"$PCI/$edu/driver/unbind"
	expect_refusal "$edu is not an XDMA design: " -- safedma card adopt "$edu" --driver xdma
	expect_driver "$edu" safedma_edu
	expect_no_records "$edu"
	expect_driver $FIRST safedma_xdma
}

test_the_makers_module_gives_way_and_comes_back() {
	trap 'exec 3<&-; rm /lib/modules/*/xdma.ko; depmod; restore' EXIT
	cp /lib/modules/xdma.ko "/lib/modules/$(uname -r)"
	depmod
	safedma card disown $FIRST
	expect_driver $FIRST xdma
	expect_no_records $FIRST
	expect_refusal "also drives $SECOND" "rmmod xdma" -- safedma card adopt $FIRST --driver xdma

	echo $SECOND >$PCI/$SECOND/driver/unbind
	exec 3</dev/xdma_rival
	expect_refusal "xdma is in use" -- safedma card adopt $FIRST --driver xdma
	expect_driver $FIRST xdma
	exec 3<&-

	safedma card adopt $FIRST --driver xdma
	expect_driver $FIRST safedma_xdma
	# This is how udev loads a module by PCI id.
	expect_equal "$(modprobe -bnv "$(<$PCI/$SECOND/modalias)")" ""
}

test_doctor_names_likely_cards_and_void_options() {
	trap 'rm /etc/modprobe.d/old.conf; restore' EXIT
	printf '# options xdma a=1\noptions xdma2 a=1\n\toptions  xdma poll_mode=1' >/etc/modprobe.d/old.conf
	echo $FIRST >$PCI/$FIRST/driver/unbind
	expect_status 1 safedma doctor --json
	expect_finding adoption failure "safedma card reload $FIRST"
	expect_finding adoption note "safedma card adopt $SECOND --driver xdma"
	expect_finding adoption warning old.conf:3
	expect_json stdout '[.findings[] | select(.check == "adoption")] | length == 3'
}

test_an_adoption_that_cannot_be_stored_is_taken_back() {
	trap 'umount /etc/modprobe.d' EXIT
	mount --bind -o ro /etc/modprobe.d /etc/modprobe.d
	expect_status 1 safedma card adopt $SECOND --driver xdma
	expect_text stderr "Read-only file system"
	expect_driver $SECOND ""
	expect_no_records $SECOND
}

test_wrong_requests_are_refused() {
	expect_refusal root -- vm-user safedma card adopt $SECOND --driver xdma
	expect_refusal "no PCI device 0000:7f:00.0" -- safedma card adopt 7F:00.0 --driver xdma
	expect_refusal "not adopted" -- safedma card disown $SECOND
	expect_status 2 safedma card adopt "$SECOND/../$SECOND" --driver xdma
	expect_status 2 safedma card adopt $SECOND --driver other
	expect_status 2 safedma card adopt $SECOND
	for window in 4G 0:0 x:1 64:1M 0xfffffffffffff000:8K; do
		expect_status 2 safedma card adopt $SECOND --driver xdma --window $window
		expect_text stderr --window
	done
	expect_no_records $SECOND
}

safedma card disown $SECOND >/dev/null
run_tests "$@"
