#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --kernel 6.12 --card xdma-stream
# not on arm64: its guest has no OpenCL device
# Slots from the XDMA model, through a chain of three kernels, and back to the card.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

FLOATS=64
SLOT=$((4 * FLOATS))
# The data repeats after this many slots.
PERIOD=200

# repeat FILE SLOTS: that many slots of the file, over and over.
repeat() {
	local i
	for ((i = 0; i < $2 / PERIOD; i++)); do echo "$1"; done | xargs cat
}

has_slots() {
	(($(stat -c %s out) == $1 * SLOT))
}

# pass SLOTS TOTAL: sends that many into the first loop, and sees the total come out of the second.
pass() {
	repeat sent "$1" | safedma card play card0 - --slot $SLOT --channel h2c_0
	eventually has_slots "$2"
}

# What the command and its worker have in memory, in KiB, and the pinned pages.
memory() {
	awk '/^RssAnon|^RssShmem/ { sum += $2 } END { print sum }' \
		"/proc/$1/status" "/proc/$(safedma status --json | jq '.workers[] | select(.client).pid')/status"
	vm-pins
}

test_every_byte_comes_back_and_memory_does_not_grow() {
	local total program=$STANDIN_PTX step=(scale --global "$FLOATS" slot:in) early late
	local launcher recorder
	total=${SAFEDMA_TEST_SLOTS:-$(count 2000 100000)}
	# The sample spares the emulated CPU a compile.
	if [[ -n ${SAFEDMA_TEST_FULL-} ]]; then
		standin_source scale.cl
		program=scale.cl
	else
		standin_use cuda
	fi
	pack f $((PERIOD * FLOATS)) i >sent
	pack f $((PERIOD * FLOATS)) 'i * 30' >expected
	daemon_start --no-spares

	# One period more than is counted keeps both alive for the second look.
	safedma card record card0 out --slot $SLOT --channel c2h_1 --frames $((total + PERIOD)) &
	recorder=$!
	safedma stream launch card0 -o card0 --channel c2h_0 --out-channel h2c_1 --slot $SLOT \
		--frames $((total + PERIOD)) --json "$program" "${step[@]}" f32:2 u32:$FLOATS \
		--then "${step[@]}" f32:3 u32:$FLOATS --then "${step[@]}" f32:5 u32:$FLOATS >report &
	launcher=$!
	until [[ $(safedma status) == *streams:*card0*card0*card0* ]]; do
		kill -0 $launcher $recorder
		sleep 1
	done

	pass $((total / 10)) $((total / 10))
	mapfile -t early < <(memory $launcher)
	pass $((total - total / 10)) "$total"
	mapfile -t late < <(memory $launcher)
	pass $PERIOD $((total + PERIOD))
	wait $launcher
	wait $recorder

	repeat expected $((total + PERIOD)) | cmp - out
	expect_json report ".slots == $((total + PERIOD)) and .lost == 0 and .truncated == 0"
	echo "# KiB and pinned pages after a tenth: ${early[*]}; after $total slots: ${late[*]}" >&3
	((early[0] > 0 && late[0] <= early[0] + 64 && late[1] == early[1])) || fail "the memory grew"
}

run_tests "$@" 3>&1
