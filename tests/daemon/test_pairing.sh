#!/bin/bash
# SPDX-License-Identifier: MIT
# Which device a card gets, on made-up machines, and as cards and devices come and leave.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/daemon.sh
. "$ROOT/tests/lib/daemon.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

SWITCH=pci0000:00/0000:00:01.0/0000:01:00.0
INNER_SWITCH=$SWITCH/0000:02:01.0/0000:03:00.0

# machine CARDS [DRIVER...]: an empty sysfs, and those stand-in cards under CUDA.
machine() {
	standin_use cuda "${@:2}"
	fleet "$1"
	export SAFEDMA_SYSFS=$PWD/sys SAFEDMA_CONFIG=$PWD/safedma.conf
	mkdir -p sys/{class/safedma,bus/pci/devices}
	: >safedma.conf
}

fleet() {
	echo "$1" >standin/STANDIN_CARDS
}

# place PATH NODE: a PCI device.
place() {
	mkdir -p "sys/devices/$1"
	echo "$2" >"sys/devices/$1/numa_node"
	ln -sfn "$PWD/sys/devices/$1" "sys/bus/pci/devices/${1##*/}"
}

# card NAME PATH [NODE]
card() {
	mkdir -p "sys/class/safedma/$1" "sys/devices/$2"
	[[ -z ${3:-} ]] || place "$2" "$3"
	ln -s "$PWD/sys/devices/$2" "sys/class/safedma/$1/device"
}

# Each pairing as card=device/basis, in the order of the cards' addresses.
pairings_are() {
	safedma status --json >report
	[[ $(jq -r '[.pairings[] | "\(.card)=\(.device)/\(.basis)"] | join(" ")' report) == "$*" ]]
}

expect_pairings() {
	safedma devices >/dev/null
	pairings_are "$@" || fail "not $*: $(jq .pairings report)"
}

# expect_job_on DEVICE NAME: a job for --device NAME is compiled for DEVICE, and gives its result.
expect_job_on() {
	rm -rf cache
	standin_scale 0 "$STANDIN_PTX" --device "$2"
	expect_text stderr "for $1 in"
}

test_the_nearest_device_wins_at_each_level() {
	machine A:86,B:86,C:86,D:86,E:86,F:86,G:86
	mkdir -p sys/devices/system/node/node{0,2,5}
	echo '10 32 21' >sys/devices/system/node/node0/distance
	place pci0000:c0/0000:c0:01.0/0000:e2:00.0 2
	place pci0000:80/0000:80:01.0/0000:e3:00.0 5
	place pci0000:40/0000:40:01.0/0000:e4:00.0 0
	place pci0000:00/0000:00:01.1/0000:e5:00.0 0
	place $SWITCH/0000:02:00.0/0000:e6:00.0 0
	place $INNER_SWITCH/0000:04:00.0/0000:e7:00.0 0
	card card0 $INNER_SWITCH/0000:04:01.0/0000:05:00.0 0
	daemon_start --no-spares
	local slot=7 expected
	for expected in 6/switch 5/switch 4/host-bridge 3/node 2/other-node 1/other-node 0/unknown; do
		expect_pairings "card0=cuda:$expected"
		rm -f "sys/bus/pci/devices/0000:e$((slot--)):00.0"
	done
}

test_cards_are_shared_out_among_equals_by_their_addresses() {
	machine A:86,B:86 opencl
	place pci0000:00/0000:00:01.0/0000:e1:00.0 -1
	place pci0000:00/0000:00:02.0/0000:e2:00.0 -1
	card card2 pci0000:00/0000:00:03.0 -1
	card card0 pci0000:00/0000:00:04.0 -1
	daemon_start --no-spares
	expect_pairings card2=cuda:0/host-bridge card0=cuda:1/host-bridge
	printf '[card 00:04.0]\ndevice = cuda:0\n' >safedma.conf
	daemon_reload
	expect_pairings card2=cuda:1/host-bridge card0=cuda:0/configured
}

test_a_card_on_another_bus_is_where_its_ancestors_are() {
	machine A:86,B:86
	place pci0000:00/0000:00:01.0/0000:e1:00.0 0
	place pci0000:80/0000:80:01.0/0000:e2:00.0 1
	place pci0000:90/0000:90:01.0 1
	card card0 pci0000:90/0000:90:01.0/virtio3
	card card1 platform/capture.0
	daemon_start --no-spares
	expect_pairings card1=cuda:0/unknown card0=cuda:1/node
}

two_devices_and_a_card() {
	machine "$@"
	place pci0000:00/0000:00:02.0/0000:e1:00.0 0
	place $SWITCH/0000:02:00.0/0000:e2:00.0 0
	card card0 $SWITCH/0000:02:01.0/0000:03:00.0 0
}

test_a_cards_name_opens_its_device_under_a_private_daemon_too() {
	two_devices_and_a_card A:86,B:86
	expect_job_on cuda:1 card0
	printf '[card 03:00.0]\ndevice = E1:00.0\n' >safedma.conf
	expect_job_on cuda:0 card0
	printf '[card 03:00.0]\ndevice = cuda:7\n' >safedma.conf
	expect_job_on cuda:1 card0
	expect_text stderr 'the configured cuda:7 is missing or broken'
	standin_scale 1 "$STANDIN_PTX" --device card1
	expect_text stderr "there is no card 'card1'"
}

test_a_program_that_its_device_cannot_run_goes_to_the_next_nearest() {
	two_devices_and_a_card A:86,B:61 opencl
	standin_ptx 8.0 sm_80 >new.ptx
	standin_scale 0 new.ptx --device card0
	expect_text stderr 'using cuda:0' 'cuda:1, the device of card0, cannot run the program'
	standin_source scale.cl
	standin_scale 0 scale.cl --device card0
	expect_text stderr 'for opencl:1 in'
}

test_a_broken_device_gives_its_card_up() {
	two_devices_and_a_card A:86,B:86
	printf '[card 03:00.0]\ndevice = cuda:0\n' >safedma.conf
	daemon_start --no-spares
	expect_pairings card0=cuda:0/configured
	echo first-card-lost >standin/STANDIN_CUDA_FAULTS
	expect_job_on cuda:1 card0
	expect_text stderr 'cuda:0 cannot be used'
	expect_pairings card0=cuda:1/switch
	expect_json report '.pairings[0].fallback'
	safedma status >text
	expect_text text 'the configured cuda:0 is missing or broken; behind the same PCIe switch'
}

has_no_worker() {
	safedma status --json | jq -e '.workers == []'
}

test_a_device_that_comes_late_or_leaves_is_followed() {
	two_devices_and_a_card A:86
	daemon_start
	expect_pairings card0=cuda:0/host-bridge
	fleet A:86,B:86
	daemon_reload
	eventually logs 1 'paired card0: 0000:03:00.0 is paired with cuda:1'
	fleet A:86
	daemon_reload
	eventually logs 2 'is paired with cuda:0'
	expect_text log 'device-left cuda:1'
	expect_equal "$(safedma devices --names)" cuda:0
	standin_scale 1 "$STANDIN_PTX" --device cuda:1
	expect_text stderr 'cuda:1 (B) has left'

	echo no-device >standin/STANDIN_CUDA_FAULTS
	daemon_reload
	eventually pairings_are card0=null/none
	eventually has_no_worker
	rm standin/STANDIN_CUDA_FAULTS
	fleet -,B:86
	eventually safedma launch --device cuda:1 "$STANDIN_PTX" scale --global 100 inout:data f32:2 u32:100
	expect_pairings card0=cuda:1/switch
}

# Nothing tells the daemon here, so its first worker looks for the device in its old place.
test_a_name_keeps_its_hardware_when_the_drivers_list_shifts() {
	machine -,B:75,C:86
	daemon_start --no-spares
	fleet A:61,B:75,C:86
	standin_cubin 75 11060 >b.cubin
	standin_cubin 86 11060 >c.cubin
	standin_scale 0 b.cubin --device cuda:0
	safedma devices --json >report
	expect_json report '[.devices[].model] == ["B", "C", "A"]'
	fleet -,-,C:86
	standin_scale 0 c.cubin --device cuda:1
	expect_equal "$(safedma devices --names)" cuda:1
	! grep broken log
}

test_a_probe_that_crashes_takes_no_device_away() {
	machine A:86
	daemon_start --no-spares
	echo crash >standin/STANDIN_CUDA_FAULTS
	daemon_reload
	eventually logs 1 driver-broken
	rm standin/STANDIN_CUDA_FAULTS
	standin_vadd cuda:0
	! grep device-left log
}

test_amd_gpus_are_paired_by_the_address_that_rocm_gives() {
	machine MI100:amd,MI210:amd opencl
	export STANDIN_CUDA_FAULTS=no-device
	mkdir -p sys/bus/pci/drivers/amdgpu/{0000:e1,0002:e2}:00.0
	place pci0000:80/0000:80:01.0/0000:e1:00.0 0
	place pci0002:00/0002:00:01.0/0002:e2:00.0 0
	card card0 pci0002:00/0002:00:02.0/0002:05:00.0 0
	daemon_start --no-spares
	expect_pairings card0=opencl:1/host-bridge
}

test_a_paired_device_that_the_client_may_not_see_is_passed_over_with_a_note() {
	machine A:86,B:86
	card card0 pci0000:00/0000:00:02.0/0000:05:00.0 0
	daemon_start --no-spares
	expect_pairings card0=cuda:0/unknown
	CUDA_VISIBLE_DEVICES=1 expect_job_on cuda:0 card0
	expect_text stderr 'the device of card0 is not visible with CUDA_VISIBLE_DEVICES=1'
}

run_tests "$@"
