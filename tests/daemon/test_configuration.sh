#!/bin/bash
# SPDX-License-Identifier: MIT
# The configuration file: what it means, however it was saved, and what is said of a bad one.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/manual.sh
. "$ROOT/tests/lib/manual.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/daemon.sh
. "$ROOT/tests/lib/daemon.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

STORED=$ROOT/tests/daemon/version-1.conf
MEANING='socket = /run/safedma/other socket
cache = /srv/cache#1
cache-limit = 1073741824
max-workers = 8
max-memory = 536870912
driver-timeout = 2.5
spares = no
allow-containers = yes
allow-reserve = yes'
CARDS='[card 0000:01:00.0]
device = cuda:1

[card 0000:3b:00.1]
device = 0000:af:00.0

[card fe000000.capture]
device = opencl:0'

check() {
	expect_status "$1" safedmad --check-config --config "${@:2}"
}

expect_meaning() {
	check 0 "$1"
	expect_text stdout "$MEANING" "$CARDS"
	expect_equal "$(<stderr)" ''
}

# expect_fault LINE CONTENT TEXT...: CONTENT is in the notation of printf's %b.
expect_fault() {
	printf %b "$2" >bad.conf
	check 1 bad.conf
	expect_text stderr "bad.conf:$1: " "${@:3}"
	expect_equal "$(<stdout)" ''
}

test_a_stored_file_of_version_1_keeps_its_meaning() {
	expect_meaning "$STORED"
	mv stdout printed
	expect_meaning printed
}

test_it_reads_the_same_however_it_was_saved() {
	local edit
	for edit in '1s/^/\xef\xbb\xbf/' '1d; 2s/^/\xef\xbb\xbf  /' 's/$/\r/' 's/^/\t  /' 's/$/ \t/' \
		's/ = /=/' 's/ = /\t=   /' 's/^\[\(.*\)]/[ \1 ]/; s/card /card \t/' '/^$/d' \
		's/^\([a-z-]*\) =/\U\1 =/; s/^.daemon/\U&/' 's/$/ # a note; = [x]/' "s/\$/ ;$(printf %0999d 0)/" \
		'/^version/d'; do
		sed "$edit" "$STORED" >variant
		expect_meaning variant
	done
	printf %s "$(<"$STORED")" >variant
	expect_meaning variant
	tr '\n' '\r' <"$STORED" >variant
	expect_meaning variant
}

test_options_win_over_the_environment_and_that_over_the_file() {
	SAFEDMA_DRIVER_TIMEOUT=7 check 0 "$STORED" --max-workers 3
	expect_text stdout 'max-workers = 3' 'driver-timeout = 7' 'max-memory = 536870912'
	SAFEDMA_DRIVER_TIMEOUT=7 SAFEDMA_CONFIG=missing check 0 "$STORED" --driver-timeout 9
	expect_text stdout 'driver-timeout = 9'
	check 2 "$STORED" --max-memory 1MB
	expect_text stderr --max-memory 1MB
}

test_an_empty_file_means_the_defaults() {
	: >empty
	check 0 empty
	expect_text stdout 'max-workers = 64' 'spares = yes' 'allow-containers = no' 'driver-timeout = 10'
}

test_a_fault_is_told_with_its_line_and_what_is_allowed() {
	expect_fault 2 '\n[deamon]\n' '[deamon]' '[daemon] and [card ADDRESS]'
	expect_fault 1 '[daemon] spares = no\n' 'spares = no' 'a line of its own'
	expect_fault 3 '[daemon]\r\n\r\nmax_workers = 1' max_workers 'max-workers, max-memory'
	expect_fault 2 '[card 01:00.0]\ngpu = cuda:0' "'gpu'" device
	expect_fault 1 'spares = no' "'spares'" '[daemon]'
	expect_fault 2 '[daemon]\nversion = 1' 'above the first section'
	expect_fault 3 '[daemon]\nspares = no\n  Spares = no' twice 'line 2'
	expect_fault 3 '[daemon]\n\n[daemon]' twice 'line 1'
	expect_fault 2 '[card 01:00.0]\n[card 0000:01:00.0]' twice 'line 1'
	expect_fault 3 '[card 01:00.0]\ndevice = cuda:0\ndevice = cuda:1' twice 'line 2'
	expect_fault 3 '[daemon]\nmax-workers = 1\n  2\nspares = maybe' "'2'" 'KEY = VALUE'
	expect_fault 2 '[daemon]\nspares' "'spares'" 'KEY = VALUE'
	expect_fault 2 '[daemon]\nspares = maybe' "'maybe'" 'yes or no'
	expect_fault 2 '[daemon]\nmax-workers = -1' "'-1'" '0 to 4294967295'
	expect_fault 2 '[daemon]\nmax-workers =' "not ''"
	expect_fault 2 '[daemon]\nmax-memory = 2GB' "'2GB'" 2GiB
	expect_fault 2 '[daemon]\ndriver-timeout = 0,5' "'0,5'" 0.5
	expect_fault 2 '[daemon]\ncache = "/srv"' '"/srv"' 'starts with /'
	expect_fault 2 "[daemon]\nsocket = /$(printf %0107d 0)" 107 108
	expect_fault 2 "[daemon]\ncache = /$(printf %0182d 0)" 191 190
	expect_fault 1 '[card card0]' card0 reboot 'safedma card list'
	expect_fault 1 '[card 0000:01:00]' 'not a bus address'
	expect_fault 2 '[card 01:00.0]\ndevice = gpu1' "'gpu1'" cuda:0
	expect_fault 2 '[daemon]\nmax-workers = 1\0 0' NUL UTF-8
	expect_fault 1 '\xff\xfe[\0d\0' 'is in UTF-16' UTF-8
	expect_fault 1 'version =\xc2\xa01' 'no-break space'
	expect_fault 1 'version = 2\n[new]' 'version 2' 'up to 1' 'newer safedma'
	expect_fault 2 '[daemon]\n\033[2J = 1' '\x1b[2J'
	expect_fault 257 "$(printf '[card %02x:00.0]\\n' {0..255})[card 01:01.0]" '256 cards'
}

test_a_file_that_cannot_be_read_is_named() {
	check 1 missing
	expect_text stderr missing 'No such file'
	check 1 .
	expect_text stderr 'Is a directory'
	check 1 /dev/zero
	expect_text stderr '1 MiB'
	mkfifo pipe
	check 1 pipe
	expect_text stderr 'must be a file'
}

test_the_manuals_examples_start_a_daemon() {
	standin_use opencl
	# shellcheck disable=SC2016
	manual_block configuration.md ini >example.conf
	sed -n '/^\.EX$/,/^\.EE$/{/^\./!{s/\\-/-/g;p}}' "$ROOT/Documentation/man/safedma.conf.5" >man.conf
	cmp example.conf man.conf
	daemon_start --config example.conf
	expect_status 0 safedma status --json
	expect_json stdout '.daemon | .max_workers == 16 and .max_memory_bytes == 8589934592'
}

test_each_setting_is_in_the_manual() {
	local key page
	check 0 "$STORED"
	while read -r key; do
		for page in configuration.md man/safedma.conf.5; do
			sed 's/\\-/-/g' "$ROOT/Documentation/$page" >text
			expect_text text "$key"
		done
	done < <(sed -n 's/ = .*//p' stdout)
}

test_a_daemon_does_not_start_with_a_bad_file() {
	echo '[demon]' >bad.conf
	expect_refusal bad.conf:1 -- safedmad --socket socket --config bad.conf
	[[ ! -e socket ]]
}

test_a_private_daemon_takes_no_limit_from_it_and_survives_a_bad_one() {
	standin_use cuda
	export SAFEDMA_CONFIG=$PWD/safedma.conf
	printf '[daemon]\nmax-memory = 1\ncache = %s/service\ndriver-timeout = 1\n' "$PWD" >safedma.conf
	STANDIN_CUDA_FAULTS=hang expect_refusal 'given up on after' -- safedma run vadd /dev/null /dev/null -o sum
	grep -q 'after [1-8]\.' stderr
	sed -i /driver-timeout/d safedma.conf
	standin_vadd cuda:0
	[[ ! -e service ]]
	echo 'spares = maybe' >>safedma.conf
	standin_vadd cuda:0
	expect_text stderr 'going on without the configuration' safedma.conf:4
}

test_a_change_of_socket_is_said_to_need_a_restart() {
	standin_use
	printf '[daemon]\nsocket = %s/socket\n' "$PWD" >safedma.conf
	safedmad --config safedma.conf 2>log &
	DAEMON=$!
	trap 'kill $DAEMON; wait' EXIT
	eventually test -S socket
	sed -i 's/socket$/other/' safedma.conf
	daemon_reload
	expect_text log 'socket needs a restart'
	SAFEDMA_SOCKET=socket safedma status | grep "at $PWD/socket"
}

run_tests "$@"
