#!/bin/bash
# SPDX-License-Identifier: MIT
# Structs with no hidden padding, and of equal size, have the same layout for 32-bit callers.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

HEADER=$ROOT/kmod/include/uapi/linux/safedma.h

sizes() {
	{
		echo "#include \"$HEADER\""
		sed -nE 's/^struct (safedma_\w+) \{$/int size_of_\1 = sizeof(struct \1);/p' "$HEADER"
	} | cc "$1" -I"/usr/include/$(cc -print-multiarch)" -Wpadded -Werror -S -o - -x c - |
		grep -E '^size_of_|\.long'
}

test_structs_are_the_same_for_32_bit_callers() {
	[[ $(uname -m) == x86_64 ]] || skip "it needs a compiler for both widths"
	sizes -m64 >wide
	sizes -m32 >narrow
	expect_text wide size_of_safedma_ioc_submit
	diff wide narrow
}

run_tests "$@"
