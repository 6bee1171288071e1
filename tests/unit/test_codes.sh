#!/bin/bash
# SPDX-License-Identifier: MIT
# Each of the module's codes has its words in the library and its row in the manual.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

test_no_code_lacks_words_or_a_row() {
	local constant number name checked=0
	while read -r constant number; do
		name=$(tr A-Z_ a-z- <<<"$constant")
		grep -qF "[SAFEDMA_CODE_$constant] = { \"$name\"" "$ROOT/userspace/lib/card/wording.c" ||
			fail "the library has no words for $name"
		grep -qF "| $number | \`$name\` |" "$ROOT/Documentation/errors.md" ||
			fail "the manual has no row for $name"
		checked=$((checked + 1))
	done < <(sed -nE 's/^\tSAFEDMA_CODE_(\w+) = ([1-9][0-9]*),.*/\1 \2/p' \
		"$ROOT/kmod/include/uapi/linux/safedma.h")
	((checked > 50)) || fail "only $checked codes were found in the header"
}

run_tests "$@"
