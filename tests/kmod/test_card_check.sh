#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card edu --card nvme --card sim
# guest: --card edu --card nvme --card sim --iommu off
# card check passes honest cards, and catches each way in which sim can cheat.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

SIM=safedma-sim.0

# sampled_with_iommu on|off: make test runs the test in that guest alone, and make test-full in both.
sampled_with_iommu() {
	local iommu=off
	[[ -e /sys/bus/pci/devices/0000:01:00.0/iommu ]] && iommu=on
	[[ -n ${SAFEDMA_TEST_FULL:-} || $iommu == "$1" ]] || skip "sampled with the IOMMU $1"
}

# passes NAME: the card that its driver calls so passes, with no check of quiet skipped.
passes() {
	local card check
	card=$(safedma card list | awk -v name="$1" '$2 ~ name { print $1 }')
	expect_status 0 safedma card check "$card" --yes
	for check in round-trip odd-sizes guard-bytes after-completion cancel deadline kill; do
		grep -Eq "^passed +channel 0 +$check " stdout || fail "no pass of $check: $(<stdout)"
	done
}

test_edu_passes() {
	sampled_with_iommu off
	passes edu
}

test_nvme_passes() {
	sampled_with_iommu on
	passes nvme
}

test_sim_passes() {
	sampled_with_iommu on
	passes sim
}

# caught FAULT CHECK TEXT: with that fault, the check fails on sim's first channel and says so.
caught() {
	trap 'echo none >/sys/module/safedma_sim/parameters/fault' EXIT
	echo "$1" >/sys/module/safedma_sim/parameters/fault
	expect_status 1 safedma card check $SIM --yes
	grep -Eq "^FAILED +channel 0 +$2 .*$3" stdout || fail "$1 was not caught: $(<stdout)"
}

test_a_stop_that_lies_is_caught() {
	sampled_with_iommu on
	caught stop-lies cancel "after the driver had said that the channel was quiet"
}

test_other_faults_are_caught() {
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only under make test-full"
	caught corrupts-data round-trip "not what was written"
	caught writes-past-end '[a-z-]+' "the card (wrote|changed)|not what was written"
	caught completes-twice completions repeated
	caught too-many-bytes round-trip "claims to have moved"
	caught writes-after-completion '[a-z-]+' "the card (wrote|changed)|not what was written"
}

test_json_has_an_entry_for_each_check() {
	sampled_with_iommu off
	trap 'echo none >/sys/module/safedma_sim/parameters/fault' EXIT
	echo completes-with-error >/sys/module/safedma_sim/parameters/fault
	expect_status 1 safedma card check $SIM --json <<<y
	expect_text stdout '"name": "round-trip"' '"result": "failed"' '"result": "skipped"' '"failed": 7'
}

test_it_asks_before_it_overwrites() {
	sampled_with_iommu off
	printf precious | safedma card write $SIM -
	expect_status 1 safedma card check $SIM </dev/null
	expect_text stderr overwrites --yes
	expect_status 1 safedma card check $SIM <<<n
	expect_equal "$(safedma card read $SIM - --length 8)" precious
}

run_tests "$@"
