#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma bench: that the rows run and check their results, never how fast.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

rows_run() {
	local rows=(buffer-ready download download-malloc duplex empty-job first-result small-jobs small-launches upload
		upload-malloc vadd vadd-plain)
	# The peer compiles its kernels, as on a new machine, whatever earlier runs have cached.
	export POCL_CACHE_DIR=$PWD/pocl
	expect_status 0 safedma bench --json --quick --samples 1 --device "$1" "${rows[@]}"
	expect_equal "$(jq -r '.[].name' stdout | xargs)" "${rows[*]}"
	expect_json stdout "all(.ours > 0 and .peer > 0 and (.ours / .peer / .ratio - 1 | fabs) < 1e-9 and
		(.unit | length > 0) and .device == \"$1\" and .met == null)"
}
test_each_compute_row_runs_on_request() { on_each_device rows_run; }

test_the_stream_rows_check_their_results() {
	expect_status 0 safedma bench --json --quick --samples 1 stream-3 stream-4m stream-reserved
	expect_json stdout 'length == 3 and all(.ours > 0 and .peer > 0)'
}

test_the_ntt_rows_check_their_results() {
	expect_status 0 safedma bench --json --quick --samples 1 ntt-12-device ntt-20 ntt-20-batch
	expect_json stdout 'length == 3 and all(.ours > 0 and .peer > 0)'
}

test_without_a_gpu_the_compute_rows_are_named_as_skipped() {
	safedma devices --json >report
	! jq -e 'any(.devices[]; .type == "gpu")' report || skip "there is a GPU"
	expect_status 0 safedma bench --json --quick
	expect_json stdout 'all(.device == null)'
	expect_text stderr "skipped upload: there is no GPU" "skipped vadd: "
}

test_the_growth_rows_count_their_clients() {
	local rows=(growth-clients)
	[[ -z ${SAFEDMA_TEST_FULL-} ]] || rows+=(growth-workers)
	expect_status 0 safedma bench --json --quick --samples 1 "${rows[@]}"
	expect_json stdout "length == ${#rows[@]} and all(.ours > 0 and .peer > 0)"
}

test_rows_are_picked_by_name_or_pattern() {
	expect_status 0 safedma bench --list 'vadd*' duplex
	expect_equal "$(awk 'NR > 1 { print $1 }' stdout | xargs)" "duplex vadd vadd-plain"
	expect_status 0 safedma bench --quick --samples 2 empty-job
	expect_text stdout RATIO empty-job
	expect_status 2 safedma bench uplaod
	expect_status 2 safedma bench --list --json
	expect_refusal cuda:99 -- safedma bench upload --device cuda:99
}

run_tests "$@"
