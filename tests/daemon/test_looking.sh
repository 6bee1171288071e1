#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma devices, status and doctor, as far as they go without the module.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

status_has() {
	safedma status --json >report && jq -e "$1" report >/dev/null
}

test_devices_lists_each_piece_of_hardware_once() {
	safedma devices --json >report
	expect_json report '.version == 1 and any(.devices[]; .health == "ok" and .memory_bytes > 0)'
	expect_status 0 safedma devices
	# shellcheck disable=SC2046
	expect_text stdout $(jq -r '.devices[].name' report)
	expect_equal "$(tail -n +2 stdout | wc -l)" \
		"$(jq '[.devices[] | select(.backend == "cuda" or .same_as == null)] | length' report)"
}

test_a_card_under_both_back_ends_has_one_row() {
	standin_use cuda opencl
	STANDIN_CARDS="RTX A5000:86" expect_status 0 safedma devices
	expect_equal "$(wc -l <stdout)" 2
	expect_text stdout "cuda:0, opencl:0" "RTX A5000" sm_86
}

test_status_starts_no_daemon() {
	SAFEDMA_SOCKET=$PWD/none expect_status 0 safedma status
	expect_text stdout "daemon: not running"
	SAFEDMA_SOCKET=$PWD/none status_has '.daemon == null and .workers == [] and .buffers == []'
}

test_status_shows_a_client_s_worker_and_buffers() {
	daemon_start
	mkfifo input
	exec 5<>input
	# Enough to show that it is no .npy file.
	head -c 256 /dev/zero | tee other >&5
	safedma run vadd input other -o out 5>&- &
	local client=$!
	eventually status_has 'any(.buffers[]; .kind == "shared" and .bytes == 4194304)'
	expect_json report "(.clients[] | select(.pid == $client) | .id) as \$id |
		any(.workers[]; .client == \$id and .state == \"serving\")"
	expect_status 0 safedma status
	expect_text stdout "safedma (pid $client" "4 MiB" "at $SAFEDMA_SOCKET"
	exec 5>&-
	wait "$client"
	eventually status_has '.buffers == []'
}

doctor() {
	expect_status "$1" safedma doctor --json
	expect_json stdout 'all(.findings[]; .level == "ok" or (.remedy | length > 0))'
}

test_doctor_tests_each_device_and_finds_the_daemon() {
	doctor 0
	expect_json stdout '.healthy and any(.findings[]; .check == "device" and .level == "ok")'
	daemon_start
	doctor 0
	expect_json stdout 'any(.findings[]; .check == "daemon" and .level == "ok")'
}

test_doctor_names_the_line_of_a_bad_configuration_until_it_is_mended_and_reloaded() {
	standin_use opencl
	: >safedma.conf
	daemon_start --config "$PWD/safedma.conf"
	doctor 0
	expect_finding configuration ok safedma.conf
	echo nonsense >safedma.conf
	doctor 1
	expect_finding configuration failure safedma.conf:1:
	kill -HUP "$DAEMON"
	eventually status_has .daemon.reload_refused
	: >safedma.conf
	doctor 0
	expect_finding configuration warning "systemctl reload"
}

test_doctor_names_a_daemon_that_does_not_answer() {
	SAFEDMA_SOCKET=$PWD/none doctor 1
	expect_json stdout 'any(.findings[]; .check == "daemon" and .level == "failure")'
}

test_doctor_and_devices_name_a_broken_opencl_driver() {
	unset OCL_ICD_FILENAMES
	mkdir vendors
	printf 'lib\033[31mgone.so\n' >vendors/gone.icd
	export OCL_ICD_VENDORS=$PWD/vendors
	doctor 1
	expect_json stdout 'any(.findings[]; .check == "opencl" and .level == "failure" and
		(.remedy | contains("gone.icd")))'
	expect_status 1 safedma doctor
	expect_text stdout 'lib\x1b[31mgone.so'
	expect_status 0 safedma devices
	expect_text stderr 'lib\x1b[31mgone.so' gone.icd
}

test_doctor_names_a_cuda_library_that_is_the_toolkit_s_stub() {
	local stub=/usr/local/cuda/lib64/stubs/libcuda.so
	[[ -e $stub ]] || skip "no CUDA toolkit"
	ln -s "$stub" libcuda.so.1
	LD_LIBRARY_PATH=$PWD doctor 1
	expect_json stdout 'any(.findings[]; .check == "cuda" and .level == "failure" and
		(.message | contains("stub")))'
}

run_tests "$@"
