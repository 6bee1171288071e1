#!/bin/bash
# SPDX-License-Identifier: MIT
# long: it boots guests of its own
# The runner, on programs that end in each possible way.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# program NAME LINE...
program() {
	printf '%s\n' '#!/bin/bash' "${@:2}" >"test_$1.sh"
	chmod +x "test_$1.sh"
}

# expect_count STATUS LINE [OPTION...]
expect_count() {
	expect_status "$1" "$ROOT/tests/run" "${@:3}" .
	expect_equal "$(tail -n 1 stdout)" "$2"
}

test_passes_and_skips_are_counted_apart() {
	program mixed 'echo 1..2; echo ok 1 - a; echo "ok 2 - b # SKIP no GPU"'
	program cmocka 'echo 1..1; echo "not ok 1 # SKIP c"; echo 1..1; echo ok 1 - d'
	program absent 'echo no toolkit; exit 77'
	expect_count 0 "2 passed, 0 failed, 3 skipped"
	expect_text stdout "skipped b: no GPU" "skipped c" "skipped no toolkit"
}

test_every_bad_ending_is_a_failure() {
	program failed 'echo 1..1; echo not ok 1 - a'
	program crashed 'echo 1..2; echo ok 1 - a; kill -KILL $$'
	program short 'echo 1..2; echo ok 1 - a'
	program planless 'echo ok 1 - a'
	program silent true
	program status 'echo 1..1; echo ok 1 - a; exit 3'
	program slow '# timeout: 1' 'echo 1..1; sleep 1000'
	expect_count 1 "4 passed, 7 failed, 0 skipped"
	expect_text stdout "after 1 of 2 tests" "planned no tests" "status 3" "ran out of time"
}

# The longest time-out would otherwise start it first.
test_a_program_that_asks_to_be_alone_runs_after_the_others() {
	program crowd "echo 1..1; sleep 1; touch '$PWD/ended'; echo ok 1 - a"
	program hermit '# alone: it needs quiet' '# timeout: 9000' \
		"echo 1..1; rm '$PWD/ended' && echo ok 1 - b"
	expect_count 0 "2 passed, 0 failed, 0 skipped"
}

test_a_long_program_runs_only_in_full_or_by_name() {
	program slow '# long: it takes an hour' 'echo 1..1; echo ok 1 - a'
	SAFEDMA_TEST_FULL='' expect_count 0 "0 passed, 0 failed, 1 skipped"
	expect_text stdout "it takes an hour"
	SAFEDMA_TEST_FULL='' expect_count 0 "1 passed, 0 failed, 0 skipped" test_slow.sh
	SAFEDMA_TEST_FULL=1 expect_count 0 "1 passed, 0 failed, 0 skipped"
}

test_a_journal_spares_only_what_has_passed() {
	program sound "echo 1..2; echo sound >>'$PWD/runs'; echo ok 1 - a; echo 'ok 2 - b # SKIP c'"
	program broken "echo 1..1; echo broken >>'$PWD/runs'; [[ -e '$PWD/mended' ]] && echo ok 1 - d"
	expect_count 1 "1 passed, 1 failed, 1 skipped" --journal journal
	printf '\n["half a' >>journal
	touch mended
	expect_count 0 "2 passed, 0 failed, 1 skipped" --journal journal
	expect_count 0 "2 passed, 0 failed, 1 skipped" --journal journal
	expect_equal "$(sort runs | xargs)" "broken broken sound"
	expect_count 0 "1 passed, 0 failed, 0 skipped" --without test_sound.sh
}

test_empty_selection_is_refused() {
	expect_status 2 "$ROOT/tests/run" .
	expect_status 2 "$ROOT/tests/run" missing.sh
}

# Guests see the build folder, but not this test's own.
test_equal_guests_share_a_boot_and_a_splat_fails_it() {
	local folder
	folder=$(mktemp -d "$BUILD/runner.XXXXXX")
	# shellcheck disable=SC2064 # The variable is gone by then.
	trap "rm -rf '$folder'" EXIT
	cd "$folder"
	program first '# guest: --card none' 'echo 1..1; touch /tmp/seen && echo ok 1 - a'
	program second '# guest: --iommu on --card none' 'echo 1..1; rm /tmp/seen && echo ok 1 - b' \
		'echo warn >/sys/module/safedma/parameters/fault'
	SAFEDMA_MODULE_SOURCE=$ROOT/tests/vm/faulty \
		expect_count 1 "2 passed, 1 failed, 0 skipped" --kernel distro
	expect_text stdout "kernel splat" "asked to warn"
}

run_tests "$@"
