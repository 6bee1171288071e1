#!/bin/bash
# SPDX-License-Identifier: MIT
# timeout: 7200
# Each patch here plants one fault in a copy of the module. The test that it names must then fail,
# with the words that it names, so that a failure for another reason does not count.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

is_caught() {
	local patch=$ROOT/tests/mutants/$1.patch copy=$BUILD/mutants/$1
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full plants faults"
	rm -rf "$copy"
	mkdir -p "$copy"
	(cd "$ROOT" && cp -a --parents Kbuild kmod tests/vm/drivers "$copy")
	patch -s -p1 -d "$copy" <"$patch"
	SAFEDMA_MODULE_SOURCE=$copy SAFEDMA_TEST_FULL='' expect_status 1 \
		"$ROOT/tests/run" --kernel 6.12 "$ROOT/$(sed -n 's/^Test: //p' "$patch")"
	expect_text stdout "$(sed -n 's/^Says: //p' "$patch")"
}

for file in "$ROOT"/tests/mutants/*.patch; do
	fault=$(basename "$file" .patch)
	eval "test_${fault//-/_}_is_caught() { is_caught ${fault@Q}; }"
done

run_tests "$@"
