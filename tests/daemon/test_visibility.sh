#!/bin/bash
# SPDX-License-Identifier: MIT
# A running daemon shows a client the devices that a private one would, under the same names.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

listed() {
	env "$@" safedma devices --json | jq -r '[.devices[] | "\(.name)=\(.model)"] | join(" ")'
}

# expect_devices LIST SETTING...: with both kinds of daemon.
expect_devices() {
	expect_equal "$(listed -u SAFEDMA_SOCKET "${@:2}")" "$1"
	expect_equal "$(listed "${@:2}")" "$1"
}

# The models of the devices that have done jobs.
expect_jobs_on() {
	safedma status --json >report
	expect_equal "$(jq -r '[.devices[] | select(.jobs_done > 0) | .model] | join(",")' report)" "$1"
}

test_devices_are_hidden_and_numbered_as_their_driver_would() {
	standin_use cuda
	export STANDIN_CARDS=A:75,B:86,C:80
	daemon_start --no-spares
	expect_devices 'cuda:0=C cuda:1=A' CUDA_VISIBLE_DEVICES=2,0
	expect_devices 'cuda:0=B' CUDA_VISIBLE_DEVICES=1,-1,0
	expect_devices 'cuda:0=B' CUDA_VISIBLE_DEVICES=GPU-02020202
	expect_devices 'cuda:0=C' CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=FASTEST_FIRST
	expect_devices '' CUDA_VISIBLE_DEVICES=
	expect_devices 'cuda:0=A cuda:1=B cuda:2=C'
}

test_jobs_run_only_where_the_client_may() {
	standin_use cuda
	export STANDIN_CARDS=A:86,B:86,C:86
	daemon_start
	export CUDA_VISIBLE_DEVICES=1
	standin_scale 0 "$STANDIN_PTX"
	standin_scale 0 "$STANDIN_PTX"
	standin_scale 0 "$STANDIN_PTX" --device cuda:0
	standin_scale 1 "$STANDIN_PTX" --device cuda:1
	expect_text stderr "no device 'cuda:1' with CUDA_VISIBLE_DEVICES=1"
	CUDA_VISIBLE_DEVICES='' standin_scale 1 "$STANDIN_PTX"
	expect_text stderr 'no CUDA device is visible with CUDA_VISIBLE_DEVICES='
	expect_jobs_on B
}

test_a_hidden_gpu_is_hidden_under_opencl_too() {
	standin_use cuda opencl
	export STANDIN_CARDS=A:86,B:86
	daemon_start --no-spares
	expect_devices 'cuda:0=B opencl:0=B' CUDA_VISIBLE_DEVICES=1
	CUDA_VISIBLE_DEVICES=1 safedma devices --json >report
	expect_json report '[.devices[].same_as] == ["opencl:0", "cuda:0"]'
}

test_a_cuda_program_is_not_told_to_mend_an_opencl_driver() {
	standin_use cuda
	echo libmissing.so.1 >standin/vendors/missing.icd
	CUDA_VISIBLE_DEVICES='' standin_scale 1 "$STANDIN_PTX"
	expect_text stderr 'no CUDA device is visible'
}

test_amd_gpus_follow_their_own_variable() {
	standin_use opencl
	export STANDIN_CARDS=A:amd,B:amd
	daemon_start --no-spares
	expect_devices 'opencl:0=B' ROCR_VISIBLE_DEVICES=1
}

test_a_client_gets_a_mig_instance_that_the_daemon_cannot_see() {
	standin_use cuda
	export STANDIN_CARDS=A100:80:3 STANDIN_DRIVER=12.4
	standin_ptx 7.0 sm_80 >scale.ptx
	daemon_start
	expect_devices 'cuda:0=A100 MIG 3' CUDA_VISIBLE_DEVICES=MIG-31313131
	CUDA_VISIBLE_DEVICES=MIG-31313131 standin_scale 0 scale.ptx
	expect_jobs_on 'A100 MIG 3'
	expect_devices 'cuda:0=A100 MIG 1'
}

test_a_client_gets_no_gpu_that_is_hidden_from_the_daemon() {
	standin_use cuda
	export STANDIN_CARDS=A:86,B:86
	CUDA_VISIBLE_DEVICES=1 daemon_start --no-spares
	expect_equal "$(listed CUDA_VISIBLE_DEVICES=0,1)" 'cuda:1=B'
	expect_equal "$(listed CUDA_VISIBLE_DEVICES=0)" ''
}

test_settings_past_the_limit_are_refused() {
	standin_use cuda
	CUDA_VISIBLE_DEVICES=$(printf '0,%.0s' {1..1100}) expect_refusal 'is too long' -- safedma devices
}

spares() {
	safedma status --json | jq '[.workers[] | select(.state != "ending" and .client == null)] | length'
}

test_no_spare_holds_a_gpu_under_mps() {
	standin_use cuda
	mkdir mps
	: >mps/control
	CUDA_MPS_PIPE_DIRECTORY=$PWD/mps daemon_start
	standin_scale 0 "$STANDIN_PTX"
	sleep 0.5
	expect_equal "$(spares)" 0
}

run_tests "$@"
