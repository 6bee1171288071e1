# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For test_*.sh: define functions named test_<behaviour>, then call run_tests "$@".
# Each runs under `set -e` in a subshell, in an empty folder of its own. Arguments pick tests.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$(cd "$ROOT" && cd "${BUILD:-build}" && pwd)
PATH=$BUILD/bin:$PATH
SKIP_STATUS=77

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

skip() {
	printf '%s\n' "$*"
	exit "$SKIP_STATUS"
}

# count SAMPLE FULL: how often to repeat, under `make test` and under `make test-full`.
count() {
	if [[ -n ${SAFEDMA_TEST_FULL:-} ]]; then echo "$2"; else echo "$1"; fi
}

# expect_status STATUS COMMAND...: leaves the command's output in the files stdout and stderr.
expect_status() {
	local expected=$1 status=0
	shift
	"$@" >stdout 2>stderr || status=$?
	((status == expected)) || fail "'$*' ended with $status, not $expected: $(cat stdout stderr)"
}

# expect_text FILE TEXT...: the file holds each text.
expect_text() {
	local file=$1 text
	shift
	for text; do
		[[ $(<"$file") == *"$text"* ]] || fail "$file lacks '$text': $(<"$file")"
	done
}

expect_equal() {
	[[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

run_tests() {
	local names=("$@") name folder status number=0 failed=0
	((${#names[@]})) || mapfile -t names < <(compgen -A function test_)
	echo "1..${#names[@]}"
	set +e
	for name in "${names[@]}"; do
		folder=$(mktemp -d)
		(
			set -eo pipefail
			cd "$folder"
			"$name"
		) >"$folder.log" 2>&1
		status=$?
		number=$((number + 1))
		if ((status == 0)); then
			echo "ok $number - $name"
		elif ((status == SKIP_STATUS)); then
			echo "ok $number - $name # SKIP $(tail -n 1 "$folder.log")"
		else
			echo "not ok $number - $name"
			sed 's/^/# /' "$folder.log"
			failed=1
		fi
		rm -rf "$folder" "$folder.log"
	done
	return "$failed"
}
