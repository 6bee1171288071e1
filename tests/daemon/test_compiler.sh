#!/bin/bash
# SPDX-License-Identifier: MIT
# What a compiler makes depends on the source, its headers and its options, and on nothing unseen.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

# value_source FILE LINE...: after the lines, a kernel `k` that writes the int V.
value_source() {
	{
		printf '%s\n' "${@:2}"
		if [[ $1 == *.cu ]]; then
			echo '__global__ void k(int *out) { *out = V; }'
		else
			echo '__kernel void k(__global int *out) { *out = V; }'
		fi
	} >"$1"
}

# expect_value VALUE DEVICE FILE OPTION...
expect_value() {
	expect_status 0 safedma launch --device "${@:2}" k --global 1 out:out:4
	expect_equal "$(od -An -td4 out | tr -d ' ')" "$1"
}

ending() {
	if [[ $1 == cuda:* ]]; then echo cu; else echo cl; fi
}

header_order() {
	local quoted angled
	quoted=project/quoted.$(ending "$1") angled=project/angled.$(ending "$1")
	value_source "$quoted" '#include "cfg.h"'
	value_source "$angled" '#include <cfg.h>'
	echo '#define V 11' >project/cfg.h
	expect_value 11 "$1" "$quoted"
	expect_value 11 "$1" "$quoted" -I other
	expect_value 55 "$1" "$angled" -I other
	rm project/cfg.h
	expect_refusal cfg.h -- safedma launch --device "$1" "$quoted" k --global 1 out:out:4
	expect_value 99 "$1" - <"$quoted"
}
test_headers_are_found_as_a_c_compiler_finds_them() {
	export SAFEDMA_CACHE_DIR=$PWD/cache
	mkdir project other
	echo '#define V 99' >cfg.h
	echo '#define V 55' >other/cfg.h
	on_each_device header_order
}

fast_math() {
	local file option=-cl-fast-relaxed-math
	file=k.$(ending "$1")
	if [[ $1 == cuda:* ]]; then
		# Fast math flushes the smallest numbers to zero.
		option=--use_fast_math
		value_source "$file" '#define V (__int_as_float(*out + 1) * (*out + 2.0f) == 0)'
	else
		value_source "$file" '#ifdef __FAST_RELAXED_MATH__' '#define V 1' '#else' '#define V 0' '#endif'
	fi
	expect_value 1 "$1" "$file" --compile-option "$option"
	expect_value 0 "$1" "$file"
	expect_value 1 "$1" "$file" --compile-option "$option"
	! grep compiled stderr || fail "the first build was not served by the cache"
	expect_refusal --no-such-thing -- safedma warm --device "$1" "$file" --compile-option --no-such-thing
}
test_options_reach_the_compiler_and_the_cache_s_key() {
	export SAFEDMA_CACHE_DIR=$PWD/cache
	on_each_device fast_math
}

test_options_that_name_headers_cannot_pass_the_cache_by() {
	standin_use pocl
	mkdir headers
	value_source k.cl '#include <v.h>'
	echo '#define V (__OPENCL_C_VERSION__ + EXTRA)' >headers/v.h
	expect_value 111 opencl:0 k.cl --compile-option '-I headers -cl-std=CL1.1 -DEXTRA=1'
	echo '#define V 5' >headers/v.h
	expect_value 5 opencl:0 k.cl --compile-option '-I headers -cl-std=CL1.1 -DEXTRA=1'
	expect_refusal "'-include'" -- safedma warm k.cl --compile-option '-include headers/v.h'
}

test_options_from_the_environment_are_noted_and_never_outlive_it() {
	standin_use pocl
	value_source k.cl '#ifdef __FAST_RELAXED_MATH__' '#define V 1' '#else' '#define V 0' '#endif'
	POCL_EXTRA_BUILD_FLAGS=-cl-fast-relaxed-math expect_value 1 opencl:0 k.cl
	expect_value 0 opencl:0 k.cl
	POCL_EXTRA_BUILD_FLAGS=-cl-fast-relaxed-math expect_value 1 opencl:0 k.cl
	expect_text stderr POCL_EXTRA_BUILD_FLAGS=-cl-fast-relaxed-math
}

test_a_file_of_no_known_kind_is_called_that() {
	standin_use cuda pocl
	standin_source plain.cu
	iconv -t UTF-16 plain.cu >wide.cu
	gzip <plain.cu >packed.gz
	expect_refusal "neither source nor a known binary" UTF-16 -- safedma launch wide.cu scale --global 1
	expect_refusal "neither source nor a known binary" -- safedma launch packed.gz scale --global 1
	expect_refusal "neither source nor a known binary" -- safedma launch packed.gz scale --global 1 --device cuda:0
}

test_a_program_past_the_limit_is_refused_unread() {
	truncate -s 4G huge.cl
	(ulimit -v 262144 && expect_refusal "2 GiB" -- safedma warm huge.cl)
}

# The stand-in runs any kernel with "scale" in its name as the one of standin_source.
use_nvrtc() {
	standin_use cuda
	[[ -e ${CUDA_HOME:-/usr/local/cuda}/lib64/libnvrtc.so ]] || skip "there is no NVRTC"
}

# expect_scales FILE KERNEL OPTION...
expect_scales() {
	pack f 4 i >data
	expect_status 0 safedma launch "$@" --global 4 inout:data f32:2 u32:4
	pack f 4 'i * 2' | cmp - data
}

test_a_template_is_instantiated_by_name_and_listed_names_are_distinct() {
	use_nvrtc
	echo 'typedef float real;
		template <class T> __global__ void scale(T *data, T factor, unsigned count) {}' >bare.cu
	expect_status 0 safedma warm bare.cu --kernel 'scale<real>'
	expect_scales bare.cu 'scale<real>'
	expect_equal "$(<stderr)" ''
	expect_refusal "takes 8 bytes of double" -- safedma launch bare.cu 'scale<double>' --global 4 inout:data f32:2 u32:4

	cat bare.cu - >many.cu <<-'END'
		template __global__ void scale(float *, float, unsigned);
		template __global__ void scale(int *, int, unsigned);
		namespace ns { __global__ void rescale(float *, float, unsigned) {} __global__ void rescale(int) {} }
	END
	expect_refusal 'scale<float>' 'scale<int>' 'ns::rescale(int)' -- safedma launch many.cu other --global 4
	expect_refusal 'scale<float>' 'scale<int>' -- safedma launch many.cu scale --global 4
	expect_scales many.cu 'rescale(float *, float, unsigned int)'
}

test_a_scalar_s_type_is_checked_for_ptx_and_for_extern_c() {
	use_nvrtc
	standin_source k.cu
	sed -i '1s/^/extern "C" /' k.cu
	for file in k.cu k.cu "$STANDIN_PTX" "$STANDIN_PTX"; do
		expect_refusal "takes 4 bytes of float" -- safedma launch "$file" scale --global 4 out:out:16 i32:2 u32:4
	done
	expect_scales k.cu scale
	expect_refusal 480x640xf32 -- safedma launch k.cu scale --global 4 out:out.npy:16 f32:2 u32:4
}

test_the_standard_headers_compile() {
	use_nvrtc
	printf '#include <%s>\n' {assert,float,inttypes,limits,math,stdbool,stddef,stdint,stdio,stdlib,string}.h \
		c{assert,float,limits,math,stddef,stdint,stdio,stdlib,string} cuda{,_runtime,_fp16}.h \
		device_launch_parameters.h limits type_traits >k.cu
	cat >>k.cu <<-'END'
		static_assert(FLT_MAX == std::numeric_limits<float>::max() && DBL_MIN == std::numeric_limits<double>::min() &&
			DBL_MAX == std::numeric_limits<double>::max() && DBL_EPSILON == std::numeric_limits<double>::epsilon() &&
			FLT_EPSILON == 0x1p-23f && INT_MIN == -2147483648 && ULLONG_MAX + 1 == 0 && UINT8_MAX == 255 &&
			INT64_MIN == LLONG_MIN && M_PI > 3.1415 && INFINITY > FLT_MAX && std::is_unsigned<std::uint32_t>::value, "");
		__global__ void scale(float *x, float f, uint n) { *x = std::sqrt(f) + abs((int)n) + (float)__half(NAN); }
	END
	expect_scales k.cu scale
	! grep warning stderr || fail "they gave warnings"
}

test_the_toolkit_s_headers_are_found_where_debian_puts_them() {
	local toolkit=${CUDA_HOME:-/usr/local/cuda} library
	use_nvrtc
	mkdir -p usr/lib/x86_64-linux-gnu
	for library in "$toolkit"/lib64/libnvrtc{,-builtins}.so.*; do
		ln -L "$library" usr/lib/x86_64-linux-gnu/ || cp "$library" usr/lib/x86_64-linux-gnu/
	done
	mkdir usr/include
	echo '#define FROM_USR_INCLUDE' >usr/include/cuda_fp16.h
	standin_source k.cu
	sed -i '1i #include <cuda_fp16.h>\nFROM_USR_INCLUDE' k.cu
	LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$PWD/usr/lib/x86_64-linux-gnu expect_scales k.cu scale
}

test_variables_are_set_and_saved_by_name() {
	use_nvrtc
	standin_source k.cu
	echo '__constant__ float table[4]; namespace ns { __device__ int counts[4]; }
		__global__ void use(int i) { ns::counts[i] += table[i]; }' >>k.cu
	expect_scales k.cu scale --variable table=f32:1,2,3,4 --variable ns::counts=i32:5,6,7,8 \
		--variable table=out:table:16 --variable counts=out:counts:16
	pack f 4 'i + 1' | cmp - table
	pack i 4 'i + 5' | cmp - counts
	expect_refusal "'tabel'" table ns::counts -- safedma launch k.cu scale --global 4 --variable tabel=in:table inout:data f32:2 u32:4
	expect_refusal "has 16 bytes" -- safedma launch k.cu scale --global 4 --variable table=f32:1 inout:data f32:2 u32:4
}

test_a_kernel_that_synchronises_its_grid_is_launched_cooperatively() {
	use_nvrtc
	standin_source k.cu
	expect_scales k.cu scale
	expect_equal "$(standin_calls cuLaunchCooperativeKernel)" 0
	expect_scales k.cu scale --cooperative
	sed -i '1i #include <cooperative_groups.h>
		s/^if/cooperative_groups::this_grid().sync(); if/' k.cu
	expect_scales k.cu scale
	expect_equal "$(standin_calls cuLaunchCooperativeKernel)" 2
	expect_refusal "4096 groups" "at most 20480" -- safedma launch k.cu scale --global 1M inout:data f32:2 u32:4
}

# Only a real GPU runs this kernel.
real_cuda() {
	[[ $1 == cuda:* ]] || return 0
	pack f 4 'i + 1' >table
	expect_status 0 safedma launch --device "$1" k.cu 'mirror<float, 2>' --global 8192 --variable table=in:table \
		--variable sum=out:sum:4 out:scratch:32K out:out:32K
	pack f 8192 '2 * (4 - i % 4)' | cmp - out
	pack i 1 8192 | cmp - sum
	expect_equal "$(grep -c 'item 7 has 2.0' stderr)" 1
	expect_refusal "must run at once" -- safedma launch --device "$1" k.cu 'mirror<float, 2>' --global 16M out:scratch:64M out:out:64M
	expect_refusal 'count < 5' assertion -- safedma launch --device "$1" k.cu insist --global 1 i32:7
	! grep indices stderr || fail "the remedy is false"
	touch checked
}
test_a_gpu_runs_a_cooperative_template_with_variables_and_printf() {
	cat >k.cu <<-'END'
		#include <assert.h>
		#include <cooperative_groups.h>
		__constant__ float table[4];
		__device__ int sum;
		template <class T, int N> __global__ void mirror(T *scratch, T *out)
		{
			auto grid = cooperative_groups::this_grid();
			int i = grid.thread_rank();
			scratch[i] = N * table[i % 4];
			grid.sync();
			out[i] = scratch[grid.size() - 1 - i];
			atomicAdd(&sum, 1);
			if (i == 7)
				printf("item %d has %.1f", i, out[i]);
		}
		__global__ void insist(int count) { assert(count < 5); }
	END
	daemon_start
	on_each_device real_cuda
	[[ -e checked ]] || skip "there is no CUDA device"
}

run_tests "$@"
