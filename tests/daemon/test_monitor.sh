#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma monitor, with a daemon's events.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

test_the_daemons_events_are_shown_at_once_and_across_a_restart() {
	local daemon
	export SAFEDMA_SOCKET=$PWD/socket
	trap 'kill $(jobs -p); wait' EXIT
	safedmad --socket socket 2>daemon.log &
	daemon=$!
	eventually test -S socket
	safedma monitor --json --type worker-started >events 2>notes &
	eventually grep -q "listening to.* the daemon" notes

	kill "$daemon"
	wait "$daemon" || true
	eventually grep -q "the daemon has ended" notes
	: >notes
	: >events
	safedmad --socket socket 2>daemon.log &
	eventually grep -aq "listening to.* the daemon" notes
	pack f 1 1.5 >a
	safedma run vadd a a -o c
	eventually grep -aq '"source":"daemon","type":"worker-started"' events
}

test_with_nothing_to_listen_to_it_says_so() {
	[[ ! -e /sys/module/safedma ]] || skip "the module is loaded"
	SAFEDMA_SOCKET=$PWD/socket expect_refusal "no daemon answers" "modprobe safedma" -- safedma monitor
}

run_tests "$@"
