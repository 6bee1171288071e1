#!/bin/bash
# SPDX-License-Identifier: MIT
# long: each case boots a guest of its own
# The rig itself, against a module that commits faults on request.
# shellcheck disable=SC2016 # The guest's shell expands the quoted scripts.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

export SAFEDMA_MODULE_SOURCE=$ROOT/tests/vm/faulty

guest() {
	"$ROOT/tests/vm/run" --card none "$@"
}

# expect_caught FAULT TEXT [OPTION...]: the command succeeds, and the rig fails all the same.
expect_caught() {
	expect_status 125 guest "${@:3}" -- sh -c 'echo "$0" >/sys/module/safedma/parameters/fault' "$1"
	expect_text stderr "$2"
	expect_equal "$(<stdout)" ""
}

long_run_only() {
	[[ ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full runs this"
}

test_arguments_streams_and_status_pass_intact() {
	local arguments=("" "two words" "it's" '$HOME *' $'line\nbreak' $'\xff' -- "\\")
	head -c 3000000 /dev/urandom >input
	printf '\4' >>input
	expect_status 42 guest -- bash -c 'printf "<%s>" "$@" >/dev/stderr; cat; exit 42' bash \
		"${arguments[@]}" <input
	cmp input stdout
	printf '<%s>' "${arguments[@]}" | cmp - stderr
}

test_guest_has_what_tests_need() {
	local kernel=6.12
	"$ROOT/scripts/kernel" $kernel >/dev/null || skip "kernel $kernel is not available"
	expect_status 0 guest --kernel $kernel -- bash -exc '
		[[ $PWD == "$0" && $UID == 0 && $(nproc) == 2 && -d /sys/class/iommu/dmar0 ]]
		vm-user sh -ec "safedma --help; touch /tmp/a /dev/shm/a ~/a; ! touch /etc/a"
		modprobe -a fuse ext4 vfio-pci
		if modprobe nvme; then exit 1; fi
		mkswap /dev/vda && swapon /dev/vda
		touch written-in-a-guest
		sleep 1000 &' "$(realpath "$ROOT")"
	[[ ! -e $ROOT/written-in-a-guest ]] || fail "the guest wrote to the host"
}

test_splat_fails_the_run() {
	expect_caught warn "asked to warn"
}

test_leaked_pin_fails_the_run() {
	expect_caught leak-pin "leaked pins: 1 " --append rig_patience=1
}

test_splat_at_unload_fails_the_run() {
	long_run_only
	expect_caught warn-at-exit "asked to warn at exit"
}

test_module_that_stays_loaded_fails_the_run() {
	long_run_only
	expect_caught stay-loaded "safedma does not unload" --append rig_patience=1
}

test_leaked_kernel_memory_fails_the_run() {
	long_run_only
	"$ROOT/scripts/kernel" debug >/dev/null || skip "kernel debug is not available"
	expect_caught leak-memory "kmemleak found" --kernel debug
}

test_timeout_ends_the_run() {
	expect_status 124 guest --timeout 1 -- sleep 1000
	expect_text stderr "ran past its 1 seconds"
}

test_wrong_usage_is_refused() {
	expect_status 2 guest --kernel 5.4 -- true
	expect_status 2 guest --memory lots -- true
	expect_status 2 guest
	expect_text stderr "give a command"
}

run_tests "$@"
