#!/bin/bash
# SPDX-License-Identifier: MIT
# What a reader builds out of tree, against an install alone: the two example drivers, the vendor
# guide's first driver and the first program of uapi.md. They share one install and one guest.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/manual.sh
. "$ROOT/tests/lib/manual.sh"

# The guest sees the build folder, but has a /tmp of its own.
WORK=$BUILD/out-of-tree
EXAMPLE=$ROOT/kmod/examples/edu_library

# build_driver NAME KERNEL-FOLDER
build_driver() {
	PKG_CONFIG_LIBDIR=$WORK/root/usr/share/pkgconfig:$WORK/root/usr/lib/pkgconfig expect_status 0 make -s -C "$WORK/$1" \
		KERNEL_RELEASE="$(<"$2/release")" KDIR="$2/build" W=1 KCFLAGS=-Werror \
		CONFIG_DEBUG_INFO_BTF_MODULES=
	expect_equal "$(modinfo -F depends "$WORK/$1/$1.ko")" safedma
	if nm -u "$WORK/$1/$1.ko" | grep -E 'user_page| dma_(un)?map| dma_sync'; then
		fail "$1 pins or maps by itself"
	fi
}

build_and_run() {
	local kernel
	kernel=$("$ROOT/scripts/kernel" "$1") || skip "kernel $1 is not available"
	rm -rf "$WORK"
	make -s -C "$ROOT" install BUILD="$BUILD" KDIR="$kernel/build" DESTDIR="$WORK/root" PREFIX=/usr

	cp -r "$EXAMPLE" "$WORK"
	build_driver edu_library "$kernel"
	cc -D_GNU_SOURCE -I"$ROOT/tests" -I"$ROOT/userspace" -o "$WORK/client" \
		"$ROOT/tests/vm/library_example_client.c" "$ROOT/tests/kmod/page_trap.c" -lcmocka -pthread

	cp -r "$ROOT/kmod/examples/accel" "$WORK"
	build_driver accel "$kernel"

	install -D "$EXAMPLE/Makefile" "$WORK/toy/Makefile"
	manual_block vendor-guide.md make >"$WORK/toy/Kbuild"
	manual_block vendor-guide.md c >"$WORK/toy/toy.c"
	build_driver toy "$kernel"

	manual_block uapi.md c >copy.c
	cc -Wall -Wextra -Werror -I"$WORK/root/usr/include" copy.c -o "$WORK/copy"

	# shellcheck disable=SC2016 # The guest's shell expands it.
	expect_status 0 "$ROOT/tests/vm/run" --kernel "$1" -- sh -ec '
		cd "$0"
		rmmod safedma_edu safedma
		for module in safedma safedma_sim; do
			insmod root/lib/modules/*/updates/safedma/$module.ko
		done
		./copy 2>&1 || [ $? = 1 ]
		insmod edu_library/edu_library.ko
		safedma card check 0000:00:01.0 --yes >/tmp/check || ! cat /tmp/check >&2
		grep -E "^passed +channel 0 +kill " /tmp/check >&2
		./client /dev/edu-* >&2
		insmod toy/toy.ko
		safedma card check toy --yes >&2
		rmmod toy edu_library safedma_sim' "$WORK" </dev/null
	manual_block uapi.md text | diff - stdout
	rm -rf "$WORK"
}

test_examples_build_and_run_on_the_oldest_kernel() {
	build_and_run 6.1
}

test_examples_build_and_run_on_newer_kernels() {
	[[ ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full runs this"
	build_and_run 6.12
	build_and_run latest
}

test_the_guides_dkms_conf_is_the_examples() {
	manual_block vendor-guide.md ini >guide
	grep -v '^#\|^$' "$EXAMPLE/dkms.conf" | sed 's/edu.library/toy/' | diff - guide
}

run_tests "$@"
