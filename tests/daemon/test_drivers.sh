#!/bin/bash
# SPDX-License-Identifier: MIT
# Drivers that are missing, broken, late or odd cost only their own devices, and say why.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

# expect_broken_cuda TEXT...: doctor says each, and a job says why it ran on the CPU.
expect_broken_cuda() {
	expect_status 1 safedma doctor
	expect_text stdout "$@"
	standin_vadd any
	expect_text stderr 'a CPU' "$1"
}

test_a_stub_or_mismatched_cuda_library_is_named_with_its_remedy() {
	standin_use cuda pocl
	STANDIN_CUDA_FAULTS=stub expect_broken_cuda stub "$STANDIN/cuda/libcuda.so.1" LD_LIBRARY_PATH
	STANDIN_CUDA_FAULTS=mismatch expect_broken_cuda 803 'kernel module' reboot
	STANDIN_CUDA_FAULTS=forward expect_broken_cuda 804 cuda-compat
	STANDIN_DRIVER=10.2 expect_broken_cuda 'CUDA 10.2' 'update the NVIDIA driver'
}

test_a_cuda_library_that_crashes_or_hangs_costs_only_its_devices() {
	standin_use cuda pocl
	STANDIN_CUDA_FAULTS=crash expect_broken_cuda libcuda.so.1 'Segmentation fault'
	SAFEDMA_DRIVER_TIMEOUT=3 STANDIN_CUDA_FAULTS=hang standin_vadd any
	expect_text stderr 'a CPU' libcuda.so.1
}

test_an_opencl_driver_that_crashes_or_hangs_costs_only_its_devices() {
	local fault
	standin_use opencl pocl
	echo libmissing.so.1 >standin/vendors/3-missing.icd
	for fault in crash hang; do
		SAFEDMA_DRIVER_TIMEOUT=3 STANDIN_OPENCL_FAULTS=$fault safedma devices --json >report
		expect_json report '[.devices[] | .type, .health] == ["cpu", "ok"] and
			[.drivers[1:][].health] == ["broken", "ok", "broken"]'
		expect_text report 1-standin.icd 3-missing.icd
	done
}

test_a_machine_without_cards_is_no_fault() {
	standin_use opencl pocl
	STANDIN_OPENCL_FAULTS=no-device safedma devices --json >report
	expect_json report '[.drivers[].health] == ["absent", "absent", "ok"]'
}

has_cuda_device() {
	safedma devices --names | grep -x cuda:0
}

test_a_driver_that_comes_late_is_found_by_a_running_daemon() {
	standin_use cuda
	echo no-device >standin/STANDIN_CUDA_FAULTS
	export SAFEDMA_SOCKET=$PWD/socket
	safedmad --socket socket --cache "$PWD/cache" &
	trap 'kill $!; wait' EXIT
	eventually safedma devices --json >report
	expect_json report '.devices == []'
	rm standin/STANDIN_CUDA_FAULTS
	eventually has_cuda_device
	standin_scale 0 "$STANDIN_PTX"
}

test_a_card_that_fell_off_the_bus_is_named_and_the_next_works() {
	standin_use cuda
	export STANDIN_CARDS=Lost:86,Sound:86 STANDIN_CUDA_FAULTS=first-card-lost
	standin_scale 0 "$STANDIN_PTX"
	standin_scale 1 "$STANDIN_PTX" --device cuda:0
	expect_text stderr 'CUDA device 0' nvidia-smi
}

test_a_card_that_corrupts_data_fails_its_self_test() {
	standin_use cuda pocl
	STANDIN_CUDA_FAULTS=bad-memory standin_vadd any
	expect_text stderr 'a CPU' 'failed its self-test'
}

test_a_card_in_exclusive_or_prohibited_mode_says_so() {
	standin_use cuda
	export STANDIN_CUDA_FAULTS=exclusive
	standin_scale 0 "$STANDIN_PTX"
	exec 9>standin/card0.lock
	flock 9
	standin_scale 1 "$STANDIN_PTX" 9>&-
	expect_text stderr 'exclusive mode'
	STANDIN_CUDA_FAULTS=prohibited standin_scale 1 "$STANDIN_PTX"
	expect_text stderr 'compute mode' DEFAULT
}

test_devices_shows_how_each_card_allocates() {
	standin_use cuda
	STANDIN_CUDA_FAULTS=no-pools safedma devices >without
	safedma devices >with
	expect_text without ' plain '
	expect_text with ' pool '
}

test_memory_that_cannot_be_registered_is_staged_and_reported() {
	standin_use cuda
	STANDIN_CUDA_FAULTS=no-register standin_scale 0 "$STANDIN_PTX"
	expect_text stderr 'stages shared buffers' 'cannot register host memory'
	standin_scale 0 "$STANDIN_PTX"
	expect_equal "$(<stderr)" ''
}

test_a_driver_that_keeps_host_memory_on_the_card_is_found_out() {
	standin_use opencl
	standin_source scale.cl
	STANDIN_OPENCL_FAULTS=claims-unified standin_scale 0 scale.cl
	expect_text stderr 'stages shared buffers' 'cannot run kernels on host memory'
}

run_tests "$@"
