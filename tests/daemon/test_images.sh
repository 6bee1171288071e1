#!/bin/bash
# SPDX-License-Identifier: MIT
# Which form of a program each card gets, on stand-in fleets and on this machine's own cards.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

mixed_fleet() {
	standin_use "$@"
	export STANDIN_DRIVER=11.6 STANDIN_CARDS='Quadro P5000:61'
	STANDIN_CARDS+=$(printf ',RTX A5000:86%.0s' 1 2 3 4)
}

test_an_old_card_is_told_what_it_needs_and_the_others_work() {
	mixed_fleet cuda
	standin_cubin 86 11060 >new.cubin
	standin_scale 1 new.cubin --device cuda:0
	expect_text stderr 'Quadro P5000' 'sm_86 cubin' 'fits sm_61' 'arch=compute_61,code=sm_61'
	standin_scale 0 new.cubin
	standin_scale 0 new.cubin --device cuda:4
	safedma devices --json >report
	expect_json report '[.devices[].health] == ["ok", "ok", "ok", "ok", "ok"]'
}

test_the_built_in_kernels_reach_an_old_card_through_opencl() {
	mixed_fleet cuda opencl
	standin_vadd cuda:0
	expect_text stderr 'using opencl:0 (through OpenCL)' 'cuda:0 cannot run'
	safedma devices --json >report
	expect_json report '[.devices[] | select(.backend == "cuda") | .same_as] ==
		["opencl:0", "opencl:1", "opencl:2", "opencl:3", "opencl:4"]'
	expect_equal "$(safedma devices | grep -c P5000)" 1
}

test_old_ptx_runs_on_every_card_and_a_cubin_needs_no_compiler() {
	mixed_fleet cuda
	standin_cubin 80 11000 >ampere.cubin
	standin_scale 0 ampere.cubin --device cuda:1
	expect_equal "$(standin_calls cuLinkAddData)" 0
	standin_scale 0 "$STANDIN_PTX" --device cuda:0
	standin_scale 0 "$STANDIN_PTX" --device cuda:1
	expect_text stderr 'compiled compute_50 PTX'
	expect_equal "$(standin_calls cuLinkAddData)" 2
}

test_source_is_refused_where_no_nvrtc_builds_for_the_card() {
	standin_use cuda
	standin_source scale.cu
	STANDIN_CARDS='GT 200:13' standin_scale 1 scale.cu
	expect_text stderr 'no NVRTC here builds for GT 200 (sm_13' 'install the NVRTC'
}

test_ptx_newer_than_the_driver_is_passed_over_or_explained() {
	mixed_fleet cuda
	standin_fatbin both.fatbin 7.0:75 7.8:86 --compress=false
	standin_scale 0 both.fatbin --device cuda:1
	expect_text stderr 'passed over compute_86 PTX 7.8' 'compiled compute_75 PTX 7.0'
	standin_scale 1 part86.ptx --device cuda:1
	expect_text stderr 'needs driver 11.8' 'with driver 11.6'
	expect_equal "$(standin_calls cuLinkAddData)" 1
}

test_an_unknown_driver_is_tried_and_its_refusal_passed_over() {
	standin_use cuda
	standin_fatbin both.fatbin 7.0:75 9.9:86 --compress=false
	STANDIN_DRIVER=13.4 standin_scale 0 both.fatbin
	expect_text stderr 'passed over compute_86 PTX 9.9' UNSUPPORTED_PTX_VERSION
	expect_equal "$(standin_calls cuLinkAddData)" 2
}

test_a_compressed_fatbin_on_an_old_driver_is_explained() {
	mixed_fleet cuda
	standin_fatbin packed.fatbin 7.0:75 --compress-all
	safedma inspect packed.fatbin | grep -q zstd || skip "this toolkit does not use zstd"
	standin_scale 1 packed.fatbin --device cuda:1
	expect_text stderr 'driver 12.4' --no-compress
}

test_an_image_for_one_architecture_alone_is_explained_on_a_newer_card() {
	standin_use cuda
	export STANDIN_CARDS='H100:90,B200:100'
	standin_ptx 8.0 sm_90a >hopper.ptx
	standin_scale 0 hopper.ptx --device cuda:0
	standin_scale 1 hopper.ptx --device cuda:1
	expect_text stderr B200 compute_90a code=sm_100
}

test_ptx_that_does_not_compile_shows_the_log() {
	standin_use cuda
	sed 's/ret;/syntax_error;/' "$STANDIN_PTX" >bad.ptx
	standin_scale 1 bad.ptx
	expect_text stderr 'bad.ptx does not compile' "near 'syntax_error'"
}

test_arguments_are_checked_on_the_oldest_driver() {
	standin_use cuda
	export STANDIN_DRIVER=11.0
	standin_scale 0 "$STANDIN_PTX"
	expect_refusal 'takes 3 arguments' -- safedma launch "$STANDIN_PTX" scale --global 1 inout:data f32:2
	expect_refusal 'has 8 bytes' 'takes 4' -- \
		safedma launch "$STANDIN_PTX" scale --global 1 inout:data f64:2 u32:1
	expect_refusal 'it has: scale, wild, spin' -- safedma launch "$STANDIN_PTX" scales --global 1
	sed 's/u32 count)/& .reqntid 64/' "$STANDIN_PTX" >fixed.ptx
	standin_scale 1 fixed.ptx
	expect_text stderr 64 128
}

use_nvrtc() {
	standin_use cuda
	safedma devices --json | jq -e '.devices[0].compiler' || skip "there is no NVRTC"
}

test_source_reaches_a_tegra_that_nvrtc_does_not_know_as_ptx() {
	export STANDIN_CARDS=Thor:101
	use_nvrtc
	standin_source scale.cu
	standin_scale 0 scale.cu
}

test_a_cxx_kernel_answers_to_its_plain_name() {
	use_nvrtc
	standin_source plain.cu
	printf '%s\n' '#include <stdint.h>' 'namespace outer {' '#include "plain.cu"' '}' \
		'__global__ void twice(int16_t) {}' '__global__ void twice(float4, uint8_t) {}' >all.cu
	standin_scale 0 all.cu
	expect_status 0 safedma launch all.cu outer::scale --global 1 inout:data f32:2 u32:1
	expect_refusal _Z5twices _Z5twice6float4h -- safedma launch all.cu twice --global 1
	expect_refusal 'takes 16' -- safedma launch all.cu _Z5twice6float4h --global 1 u32:1 u8:1
	expect_refusal outer::scale -- safedma launch all.cu cale --global 1
}

test_cuda_source_may_include_the_usual_headers() {
	use_nvrtc
	standin_source scale.cu
	printf '#include <%s>\n' {stdio,assert,math,stdint,cuda_runtime,cuda_fp16,cooperative_groups}.h >all.cu
	echo '#include "scale.cu"
		__global__ void use(uint64_t n) { printf("%f", sqrtf(n)); assert(n); }' >>all.cu
	standin_scale 0 all.cu
}

test_cuda_source_and_its_headers_may_start_with_a_byte_order_mark() {
	use_nvrtc
	mkdir sub
	standin_source sub/near.cu
	echo '#include "near.cu"' >sub/outer.h
	echo '#include "sub/outer.h"' >all.cu
	sed -i '1s/^/\xef\xbb\xbf/' all.cu sub/*
	standin_scale 0 all.cu
}

test_a_device_without_a_compiler_needs_a_binary_and_runs_one() {
	local entry
	standin_use opencl pocl
	export STANDIN_CARDS='Arria 10:0'
	standin_source scale.cl
	standin_scale 1 scale.cl --device opencl:0
	expect_text stderr 'Arria 10 has no compiler and needs a binary' 'offline compiler'

	# PoCL plays the offline compiler. A cache entry without warnings ends in the binary.
	safedma warm scale.cl --device opencl:1
	entry=$(find cache -type f)
	tail -c +89 "$entry" >scale.aocx
	standin_scale 0 scale.aocx --device opencl:0
	head -c 4096 /dev/zero >other.aocx
	standin_scale 1 other.aocx --device opencl:0
	expect_text stderr 'no OpenCL binary fits Arria 10'
}

real_card_images() {
	[[ $1 == cuda:* ]] || return 0
	standin_cubin 35 11000 >old.cubin
	standin_scale 1 old.cubin --device "$1"
	expect_text stderr 'sm_35 cubin' 'nvcc -gencode'
	standin_fatbin both.fatbin 6.3:75 9.9:80
	standin_scale 0 both.fatbin --device "$1"
	expect_text stderr 'passed over compute_80 PTX 9.9' 'compiled compute_75 PTX'
	expect_status 0 safedma warm both.fatbin --device "$1"
	expect_text stdout 'already in the cache'
	touch checked
	rm -r cache
}
test_a_real_card_explains_passes_over_and_caches() {
	export SAFEDMA_CACHE_DIR=$PWD/cache
	safedma devices --json >report
	jq -e '[.devices[] | select(.backend == "cuda") | .architecture[3:] | tonumber] | min >= 80' report ||
		skip "no CUDA card of sm_80 or later"
	on_each_device real_card_images
	[[ -e checked ]]
}

run_tests "$@"
