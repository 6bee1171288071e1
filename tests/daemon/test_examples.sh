#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

own_kernel_runs() {
	expect_status 0 "$BUILD/examples/own_kernel" "$1"
	expect_text stdout "$1: " '= 12499875000.0'
}
test_own_kernel_scales_its_buffer() { on_each_device own_kernel_runs; }

test_examples_are_short_and_use_the_shared_library() {
	local source
	for source in "$ROOT"/userspace/examples/*.c; do
		(($(wc -l <"$source") < 120)) || fail "$source has 120 lines or more"
		ldd "$BUILD/examples/$(basename "$source" .c)" >libraries
		expect_text libraries 'libsafedma.so.1 => /'
	done
}

run_tests "$@"
