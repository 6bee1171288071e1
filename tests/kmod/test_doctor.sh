#!/bin/bash
# SPDX-License-Identifier: MIT
# long: an emulated guest takes a minute to compile its kernel
# safedma status and doctor with the module, and a disk that is really full.
# guest: --card sim
# not on arm64: its guest has no OpenCL device
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

# PoCL takes half a minute to start under emulation, and the host's tests cover the devices.
mkdir -p /tmp/no-vendors
export OCL_ICD_VENDORS=/tmp/no-vendors
SIM=/sys/module/safedma_sim/parameters

test_status_counts_a_card_s_transfers() {
	head -c 5000 /dev/urandom >data
	safedma card write card0 data
	expect_status 0 safedma status --json
	expect_json stdout '.module.pinned_bytes == 0 and
		(.cards[0] | .card == "card0" and .state == "ready" and .counters.bytes_to_card == 5000)'
	expect_status 0 safedma status
	expect_text stdout card0 ready "4.9 KiB"
	expect_status 0 safedma metrics
	expect_text stdout 'safedma_module_up 1' 'safedma_card_up{card="card0",bus_device="safedma-sim.0"} 1' \
		'_bytes_total{card="card0",bus_device="safedma-sim.0",direction="to_card"} 5000'
}

test_a_sound_machine_has_no_failure() {
	expect_status 0 safedma doctor --json
	expect_finding module ok loaded
	expect_finding nodes ok /dev/safedma/card0
	expect_finding card ok card0
	# The software card sits on no bus that an IOMMU guards.
	expect_finding iommu warning intel_iommu=on
}

test_a_user_is_told_how_to_get_rights_and_a_memlock_allowance() {
	ulimit -l 8192
	expect_status 1 vm-user safedma doctor --json
	expect_finding nodes failure udev
	expect_finding memlock warning "8 MiB"
	chgrp disk /dev/safedma/*
	chmod 660 /dev/safedma/*
	expect_status 1 vm-user safedma doctor --json
	expect_finding nodes failure "usermod -aG disk"
	chmod 666 /dev/safedma/*
	expect_status 0 vm-user safedma doctor --json
	expect_finding nodes warning "every user"
	chmod 600 /dev/safedma/*
}

test_a_user_outside_the_socket_s_group_is_refused_with_the_remedy() {
	chmod 755 .
	daemon_start
	chgrp disk socket
	expect_refusal group -- vm-user safedma devices
	expect_status 1 vm-user safedma doctor --json
	expect_finding socket failure "usermod -aG disk"
	cp /etc/group group
	trap 'cp group /etc/group; kill "$DAEMON"; wait' EXIT
	sed -i 's/^disk:.*/&,nobody/' /etc/group
	expect_status 1 vm-user safedma doctor --json
	expect_finding socket failure "before you joined"
}

# The guest has no systemd, so this systemctl answers as one whose service has failed.
test_a_failed_service_is_a_failure() {
	cat >systemctl <<-'EOF'
		#!/bin/sh
		echo LoadState=loaded
		case $* in *.socket) echo ActiveState=active ;; *) echo ActiveState=failed ;; esac
	EOF
	chmod +x systemctl
	mkdir -p /run/systemd/system
	trap 'rm -r /run/systemd' EXIT
	PATH=$PWD:$PATH expect_status 1 safedma doctor --json
	expect_finding service ok safedmad.socket
	expect_finding service failure "journalctl -u safedmad.service"
}

quarantined() {
	safedma status --json | jq -e '.cards[0].state == "quarantined"' >/dev/null
}

test_a_quarantine_is_a_failure_until_its_remedy_is_followed() {
	local remedy
	echo never-completes,stop-fails,reset-fails,function-reset-fails >"$SIM/fault"
	expect_status 1 safedma card read card0 data --length 4096 --timeout 0.2
	eventually quarantined
	expect_status 1 safedma doctor --json
	expect_finding quarantine failure "stay pinned"
	safedma metrics >figures
	expect_text figures 'state="quarantined"} 1' 'state="ready"} 0' 'rung="quarantine"} 1'
	remedy=$(jq -r '.findings[] | select(.check == "quarantine") | .remedy' stdout | cut -d"'" -f2)
	echo none >"$SIM/fault"
	$remedy
	expect_status 0 safedma doctor
}

test_a_full_disk_leaves_the_old_output() {
	mkdir small
	mount -t tmpfs -o size=64k none small
	trap 'umount small' EXIT
	echo old >small/c
	truncate -s 1M a
	expect_refusal "No space left" "small/c" -- safedma run vadd a a -o small/c
	expect_equal "$(<small/c)" old
	expect_equal "$(ls -A small)" c
}

run_tests "$@"
