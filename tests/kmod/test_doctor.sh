#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma status and doctor with the module, and a disk that is really full.
# guest: --card sim
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

# PoCL takes half a minute to start under emulation, and the host's tests cover the devices.
mkdir -p /tmp/no-vendors
export OCL_ICD_VENDORS=/tmp/no-vendors
SIM=/sys/module/safedma_sim/parameters

expect_finding() {
	expect_json stdout "any(.findings[]; .check == \"$1\" and .level == \"$2\" and
		(.message + .remedy | contains(\"$3\")))"
}

test_status_counts_a_card_s_transfers() {
	head -c 5000 /dev/urandom >data
	safedma card write card0 data
	expect_status 0 safedma status --json
	expect_json stdout '.module.pinned_bytes == 0 and
		(.cards[0] | .card == "card0" and .state == "ready" and .counters.bytes_to_card == 5000)'
	expect_status 0 safedma status
	expect_text stdout card0 ready "4.9 KiB"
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
