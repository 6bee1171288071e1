#!/bin/bash
# SPDX-License-Identifier: MIT
# A running daemon follows the module, cards and devices as they come and leave.
# guest: --card nvme
# not on arm64: the stand-in GPU drivers are not built for it
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/daemon.sh
. "$ROOT/tests/lib/daemon.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

test_a_card_that_leaves_and_comes_back_is_paired_again() {
	standin_use cuda
	export STANDIN_CARDS=A:86,B:86
	printf '[card 01:00.0]\ndevice = cuda:1\n' >safedma.conf
	daemon_start --no-spares --config safedma.conf
	eventually logs 1 'paired card0: 0000:01:00.0 is paired with cuda:1'
	vm-card unplug
	eventually logs 1 card-removed
	standin_scale 1 "$STANDIN_PTX" --device card0
	expect_text stderr "there is no card 'card0'"
	vm-card plug
	eventually logs 2 'paired card0: 0000:01:00.0 is paired with cuda:1'
}

test_a_stream_goes_to_its_cards_device() {
	standin_use cuda
	export STANDIN_CARDS=A:86,B:86
	printf '[card safedma-sim.0]\ndevice = cuda:1\n' >safedma.conf
	daemon_start --no-spares --config safedma.conf
	modprobe safedma_sim
	trap 'kill $(jobs -p); wait; rmmod safedma_sim' EXIT
	eventually logs 1 'paired card1: safedma-sim.0 is paired with cuda:1'
	# A stand-in cannot find edges, so only the choice counts.
	safedma stream canny card1 --frames 1 -o edges.y4m || true
	safedma status --json >report
	expect_json report '[.devices[].workers_started] == [0, 1]'
	safedma stream canny card1 --frames 1 -o edges.y4m --device cuda:0 || true
	safedma status --json >report
	expect_json report '[.devices[].workers_started] == [1, 1]'
}

test_udev_makes_it_look_for_devices() {
	standin_use cuda
	/lib/systemd/systemd-udevd &
	daemon_start --no-spares
	udevadm control --ping
	echo A:86,B:86 >standin/STANDIN_CARDS
	# The host bridge and the card are of classes that cannot compute; the chipset's others can.
	udevadm trigger --action add --subsystem-match pci --attr-match 'class=0x0[16]*' --settle
	sleep 2
	logs 1 'device-found cuda:1' && fail "a disk or a bridge started a probe"
	udevadm trigger --action add --subsystem-match pci --settle
	eventually logs 1 'device-found cuda:1'
}

run_tests "$@"
