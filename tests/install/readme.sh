#!/bin/bash
# SPDX-License-Identifier: MIT
# timeout: 14400
# A newcomer's first hour: a clean Debian with no CUDA toolkit, a clone of the last commit, and the
# README's first commands. Each case goes on from the one before; a run that names cases keeps the
# root, to go on with.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/install/roots.sh
. "$ROOT/tests/install/roots.sh"

CLEAN=$BUILD/install/clean
CLONE=/root/safedma

in_clone() {
	inside "$CLEAN" env -C $CLONE bash -c "$1" </dev/null
}

# readme_command N: the README's Nth line that runs make.
readme_command() {
	grep '^make ' "$CLEAN$CLONE/README.md" | sed -n "$1p"
}

test_the_first_command_works() {
	copy_root clean "$CLEAN"
	apt_inside "$CLEAN" install git make
	git clone -q --bare "file://$ROOT" "$CLEAN/srv/safedma.git"
	inside "$CLEAN" git clone -q file:///srv/safedma.git $CLONE
	expect_status 0 in_clone "$(readme_command 1)"
	expect_text stdout "No CUDA toolkit found" "sums are right" "the modules unloaded cleanly"
}

test_the_second_command_works() {
	[[ ${SAFEDMA_TEST_FULL:-} ]] || skip "it is the whole of make test; set SAFEDMA_TEST_FULL=1"
	expect_status 0 in_clone "$(readme_command 2)"
	expect_text stdout " passed, 0 failed, " "built without the CUDA toolkit"
}

test_an_install_from_the_clone_computes_without_the_source() {
	in_clone 'make install'
	mv "$CLEAN$CLONE" source
	expect_compute "$CLEAN" /usr/local/bin
	mv source "$CLEAN$CLONE"
	in_clone 'make uninstall'
	expect_equal "$(find "$CLEAN"/{etc,usr} -iname '*safedma*')" ""
}

((EUID == 0)) || fail "this test makes a root, so it needs root"
if (($#)); then
	run_tests "$@"
else
	trap 'rm -rf --one-file-system "$CLEAN"' EXIT
	run_tests test_the_first_command_works test_the_second_command_works \
		test_an_install_from_the_clone_computes_without_the_source
fi
