#!/bin/bash
# SPDX-License-Identifier: MIT
# The programs of compute.md and builtins.md, which the build takes from the page.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/manual.sh
. "$ROOT/tests/lib/manual.sh"

test_the_first_program_scales_and_says_why_when_it_cannot() {
	expect_status 1 "$BUILD/manual/first"
	expect_text stderr "cannot open scale.cl"
	manual_block compute.md opencl >scale.cl
	expect_status 0 "$BUILD/manual/first"
	expect_equal "$(<stdout)" 10
}

test_the_overlapping_program_scales_its_last_frame() {
	manual_block compute.md opencl >scale.cl
	expect_status 0 "$BUILD/manual/overlap"
	expect_equal "$(<stdout)" 20
}

test_the_batch_evaluates_its_last_polynomial() {
	expect_status 0 "$BUILD/manual/batch"
	expect_equal "$(<stdout)" 7
}

test_the_programs_are_valid_cxx_too() {
	c++ -x c++ -std=c++20 -pedantic-errors -fsyntax-only -I"$ROOT/userspace/lib/include" \
		-I"$ROOT/kmod/include/uapi" "$BUILD"/manual/{first,overlap,transfer,ring}.c
}

test_the_loop_on_cufft_compiles() {
	local toolkit=${CUDA_HOME:-/usr/local/cuda}/include
	[[ -f $toolkit/cufft.h ]] || skip "cuFFT's header is not installed"
	manual_block cuda.md c++ >analyse.cc
	c++ -Wall -Werror -fsyntax-only -isystem "$toolkit" -I"$ROOT/userspace/lib/include" \
		-I"$ROOT/kmod/include/uapi" analyse.cc
}

# tests/kmod/test_manual_programs.sh and test_manual_streams.sh run those that need a card.
test_no_block_of_c_goes_untested() {
	sed -n "/^\`\`\`c\$/{n;p}" "$ROOT"/Documentation/{compute,builtins,cards,streams}.md >names
	expect_equal "$(cut -c4- names | xargs)" "first.c overlap.c batch.c transfer.c ring.c invert.c take.c"
}

run_tests "$@"
