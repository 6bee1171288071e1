#!/bin/bash
# SPDX-License-Identifier: MIT
# Compiling is a step of its own, happens once, and never fails for the cache's sake.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

expect_compiles() {
	expect_equal "$(standin_calls cuLinkAddData)" "$1"
}

test_a_slow_compile_is_shown_has_a_deadline_and_can_be_done_ahead() {
	standin_use cuda
	STANDIN_JIT_MS=600000 standin_scale 1 "$STANDIN_PTX" --timeout 2
	expect_text stderr compil deadline
	STANDIN_JIT_MS=1500 script -qec "safedma warm '$STANDIN_PTX'" terminal </dev/null
	expect_text terminal 'compute_50 PTX 6.0 for Stand-in GPU' ': compiled'
	STANDIN_JIT_MS=600000 standin_scale 0 "$STANDIN_PTX" --timeout 60
	expect_equal "$(<stderr)" ''
}

test_a_restart_compiles_nothing_and_a_new_driver_compiles_afresh() {
	standin_use cuda
	STANDIN_DRIVER=12.2 standin_scale 0 "$STANDIN_PTX"
	STANDIN_DRIVER=12.2 standin_scale 0 "$STANDIN_PTX"
	expect_compiles 1
	STANDIN_DRIVER=12.4 standin_scale 0 "$STANDIN_PTX"
	expect_compiles 2
}

test_a_damaged_entry_is_compiled_again_and_replaced() {
	standin_use cuda
	standin_scale 0 "$STANDIN_PTX"
	printf damage | dd of="$(find cache -type f)" bs=1 seek=200 conv=notrunc
	standin_scale 0 "$STANDIN_PTX"
	expect_text stderr 'cache entry was unusable'
	standin_scale 0 "$STANDIN_PTX"
	expect_compiles 2
}

# on_bad_disk MOUNT_OPTIONS FILE: runs FILE's kernel with every cache on such a file system.
on_bad_disk() {
	unshare --map-root-user --mount true || skip "there are no user namespaces"
	mkdir -p disk
	pack f 100 i >data
	unset POCL_CACHE_DIR
	# shellcheck disable=SC2016
	SAFEDMA_CACHE_DIR=$PWD/disk/safedma XDG_CACHE_HOME=$PWD/disk TMPDIR=$PWD expect_status 0 \
		unshare --map-root-user --mount bash -c '
			mount -t tmpfs -o "$1" tmpfs disk || exit
			head -c 1M /dev/zero 2>/dev/null >disk/filler
			exec safedma launch "$2" scale --global 100 inout:data f32:2 u32:100' - "$1" "$2"
	pack f 100 'i * 2' | cmp - data
}

test_a_full_or_read_only_disk_fails_no_job() {
	standin_use pocl
	standin_source scale.cl
	on_bad_disk size=64k scale.cl
	expect_text stderr 'not cached' 'No space left'
	on_bad_disk ro scale.cl
	expect_text stderr 'not cached' 'Read-only'
}

test_a_folder_that_others_can_write_to_is_not_used() {
	standin_use cuda
	standin_scale 0 "$STANDIN_PTX"
	chmod -R o+w cache
	standin_scale 0 "$STANDIN_PTX"
	expect_text stderr 'not cached: another user can write to'
	expect_compiles 2
}

# expect_factor DEVICE FILE FACTOR OPTION...
expect_factor() {
	pack f 1 1 >data
	expect_status 0 safedma launch --device "$1" -I include "${@:4}" "$2" scale --global 1 \
		inout:data f32:1 u32:1
	pack f 1 "$3" | cmp - data
}

changing_headers() {
	local file=scale.cl
	[[ $1 != cuda:* ]] || file=scale.cu
	standin_source $file
	sed -i '1i #include "outer.h"
		s/\*= factor/*= FACTOR * EXTRA/' $file
	echo '#include "inner.h"' >include/outer.h
	echo '#define FACTOR 3' >include/inner.h
	expect_factor "$1" $file 3 -D EXTRA
	echo '#define FACTOR 5' >include/inner.h
	expect_factor "$1" $file 5 -D EXTRA
	expect_factor "$1" $file 10 -D 'EXTRA=(1 + 1)'
	echo '#define FACTOR 3' >include/inner.h
	expect_factor "$1" $file 3 -D EXTRA
	! grep compiled stderr || fail "the first build was not served by the cache"
	rm -r cache
}
test_a_changed_header_or_macro_never_runs_stale_code() {
	export SAFEDMA_CACHE_DIR=$PWD/cache
	mkdir include
	on_each_device changing_headers
}

run_tests "$@"
