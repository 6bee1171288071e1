# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For the tests of safedma_dmaengine. Source it after commands.sh.

# passes CARD CHANNEL CHECK...: card check passes, and has skipped none of these.
passes() {
	local check
	expect_status 0 safedma card check "$1" --yes
	for check in "${@:3}"; do
		grep -Eq "^passed +channel $2 +$check " stdout || fail "no pass of $check: $(<stdout)"
	done
}

card_is() {
	[[ $(safedma card info card0 --json 2>&1) == *'"state": "'$1'"'* ]]
}

pins_are_back() {
	(($(vm-pins) == 0))
}

# round_trip CARD OFFSET BYTES: leaves the bytes in the file sent.
round_trip() {
	head -c "$3" /dev/urandom >sent
	safedma card write "$1" sent --offset "$2"
	safedma card read "$1" - --offset "$2" --length "$3" | cmp - sent
}

# expect_word ADDRESS FILE OFFSET: the CPU finds the file's word at that physical address.
expect_word() {
	expect_equal $(($(busybox devmem "$1"))) $(($(od -An -tu4 -j"$3" -N4 "$2")))
}
