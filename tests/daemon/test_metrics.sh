#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma metrics, as far as it goes without the module.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/metrics.sh
. "$ROOT/tests/lib/metrics.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

export SAFEDMA_SOCKET=socket

shows() {
	safedma metrics | grep -xF "safedma_$1" >/dev/null
}

test_an_absent_daemon_is_down_and_no_failure() {
	expect_status 0 safedma metrics
	expect_samples stdout "daemon_up 0"
	expect_promtool_accepts stdout
}

test_a_driver_s_text_stays_a_label() {
	standin_use opencl
	export STANDIN_CARDS=$'a"} 1 \\n\\\r\e\xff\xc3\xa9\\:86,{x="y"} # HELP:86'
	daemon_start
	safedma devices >/dev/null
	expect_status 0 safedma metrics
	expect_text stdout '{device="opencl:0",model="a\"} 1 \\n\\\\x0d\\x1b\\xffé\\",' \
		'{device="opencl:1",model="{x=\"y\"} # HELP",'
	expect_promtool_accepts stdout
}

test_counters_outlast_their_workers() {
	standin_use opencl
	daemon_start
	standin_vadd opencl:0
	standin_vadd opencl:0
	eventually shows 'device_workers{device="opencl:0"} 0'
	safedma metrics >figures
	expect_samples figures 'device_jobs_total{device="opencl:0"} 2' 'device_up{device="opencl:0"} 1' \
		'device_buffer_bytes{device="opencl:0"} 0' "daemon_up 1"
}

test_the_file_is_replaced_whole_even_when_the_daemon_cannot_be_asked() {
	mkdir textfiles
	echo old >textfiles/safedma.prom
	exec 5<textfiles/safedma.prom
	daemon_start
	chmod 0 socket
	expect_refusal socket -- without_privilege safedma metrics -o textfiles/safedma.prom
	expect_samples textfiles/safedma.prom "daemon_up 0"
	expect_equal "$(cat <&5) $(ls -A textfiles)" "old safedma.prom"
}

test_a_daemon_that_hangs_is_down() {
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full waits the 30 s"
	daemon_start
	kill -STOP "$DAEMON"
	trap 'kill -KILL "$DAEMON"' EXIT
	expect_refusal "has not answered" -- safedma metrics
	expect_samples stdout "daemon_up 0"
}

test_the_manual_has_each_metric_and_no_other() {
	expect_equal "$(grep '^| `' "$ROOT/Documentation/fleets.md" | cut -d'|' -f2 | grep -oP '`\Ksafedma_\w+' | sort)" \
		"$(grep -ohP '^metric \K\w+(?= = )' "$ROOT"/tests/interfaces/released/*reports.txt | sort)"
}

run_tests "$@"
