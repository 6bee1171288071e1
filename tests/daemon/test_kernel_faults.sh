#!/bin/bash
# SPDX-License-Identifier: MIT
# What a kernel or its driver says reaches the caller, and a remedy is given only where it is true.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

printing() {
	local file=k.cl
	[[ $1 != cuda:* ]] || file=k.cu
	expect_status 0 safedma launch --device "$1" $file k --global 1 out:-:4
	expect_text stderr 'the answer is 42'
	pack i 1 42 | cmp - stdout
}
test_printf_reaches_the_caller_with_or_without_a_running_daemon() {
	local body='(GLOBAL int *x) { printf("the answer is %d", *x += 42); }'
	echo "__kernel void k${body/GLOBAL/__global}" >k.cl
	echo "__global__ void k${body/GLOBAL/}" >k.cu
	on_each_device printing
	daemon_start
	on_each_device printing
	! grep answer daemon.log || fail "it went to the daemon's log"
}

# PoCL with a cache of its own in ./home, where nothing has been compiled yet.
fresh_pocl() {
	standin_use pocl
	standin_source scale.cl
	mkdir home
	export HOME=$PWD/home TMPDIR=$PWD
	unset XDG_CACHE_HOME POCL_CACHE_DIR
}

test_pocl_finds_its_linker_with_no_path() {
	fresh_pocl
	pack f 4 i >data
	env -i HOME="$HOME" OCL_ICD_VENDORS="$OCL_ICD_VENDORS" "$BUILD/bin/safedma" launch scale.cl scale --global 4 inout:data f32:2 u32:4
	pack f 4 'i * 2' | cmp - data
}

test_a_crash_carries_the_driver_s_last_words() {
	fresh_pocl
	mkdir bin
	printf '#!/bin/sh\necho "ld: this linker is broken" >&2\nexit 1\n' >bin/ld
	chmod +x bin/ld
	PATH=$PWD/bin:$PATH daemon_start
	standin_scale 1 scale.cl
	expect_text stderr SIGABRT 'this linker is broken' 'Final linking'
	! grep indices stderr || fail "the remedy is false"
}

test_pocl_works_where_the_home_cannot_hold_code() {
	unshare --map-root-user --mount true || skip "there are no user namespaces"
	fresh_pocl
	pack f 4 i >data
	unshare --map-root-user --mount bash -c 'mount -t tmpfs -o noexec tmpfs home &&
		safedma launch scale.cl scale --global 4 inout:data f32:2 u32:4'
	pack f 4 'i * 2' | cmp - data
}

test_a_cut_file_in_pocl_s_cache_is_replaced() {
	fresh_pocl
	standin_scale 0 scale.cl
	find home \( -name '*.so' -o -name program.bc \) -exec truncate -s 1000 {} +
	standin_scale 0 scale.cl
	find home \( -name '*.so' -o -name program.bc \) -exec truncate -s 1000 {} +
	rm -r cache
	standin_scale 0 scale.cl

	find home \( -name '*.so' -o -name program.bc \) -printf '%p %T@\n' >whole
	rm -r cache
	standin_scale 0 scale.cl
	find home \( -name '*.so' -o -name program.bc \) -printf '%p %T@\n' | diff whole -
}

test_large_private_arrays_do_not_overflow_pocl_s_stack() {
	standin_use pocl
	echo '__kernel void k(__global int *x) {
		int own[16384];
		for (int i = 0; i < 16384; i++) own[i] = i + get_local_id(0);
		barrier(CLK_LOCAL_MEM_FENCE);
		x[get_global_id(0)] = own[x[get_global_id(0)] + 5]; }' >k.cl
	safedma launch k.cl k --global 1024 --local 512 out:out:4K
	pack i 1024 'i % 512 + 5' | cmp - out
}

test_an_fpga_under_xrt_runs_a_binary_with_scalars() {
	standin_use pocl
	standin_source scale.cl
	safedma warm scale.cl
	# A cache entry is a header of 88 bytes and then the binary, whose size is at byte 16.
	tail -c +89 cache/* | head -c "$(od -An -tu8 -j16 -N8 cache/*)" >scale.bin
	rm standin/vendors/*
	standin_use opencl
	export STANDIN_CARDS='Alveo:0' STANDIN_OPENCL_FAULTS=xrt
	standin_scale 0 scale.bin
	expect_refusal "must be a scalar" -- safedma launch scale.bin scale --global 4 inout:data in:scale.cl u32:4
	expect_refusal "needs a binary" -- safedma launch scale.cl scale --global 4 inout:data f32:2 u32:4
}

run_tests "$@"
