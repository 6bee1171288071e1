#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --kernel 6.12 --card sim
# card record and card play, with no daemon.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

PARAMETERS=/sys/module/safedma_sim/parameters
DEVICE=/sys/devices/platform/safedma-sim.0
# Frames of 64 x 16, unless a test sets another size.
FRAME=1024

# sim NAME=VALUE...: for the length of one test.
sim() {
	local setting
	for setting in frame_width=64 frame_height=16 "$@"; do
		RESTORE="echo $(<"$PARAMETERS/${setting%=*}") >$PARAMETERS/${setting%=*}; ${RESTORE-}"
		echo "${setting#*=}" >"$PARAMETERS/${setting%=*}"
	done
	trap 'eval "$RESTORE"' EXIT
}

# numbers FILE: each frame's own number, from its first four bytes.
numbers() {
	od -An -v -tu4 -w"$FRAME" "$1" | cut -c1-11 | xargs
}

has_bytes() {
	(($(stat -c %s "$1" 2>/dev/null || echo 0) >= $2))
}

has_risen() {
	(($(<"$DEVICE/$1") >= $2))
}

test_short_slots_are_recorded_at_their_length_and_played_back_whole() {
	local frames bad
	frames=$(($(<$DEVICE/sink_frames) + 100)) bad=$(<$DEVICE/sink_bad)
	sim frame_rate=0
	expect_status 0 safedma card record 0 out --slot 25000 --frames 100 --channel source --json
	expect_json stdout '.slots == 100 and .bytes == 102400 and .lost == 0 and .source == "card0"'
	expect_equal "$(numbers out)" "$(echo {0..99})"
	expect_status 0 safedma card play card0 - --slot $FRAME <out
	expect_text stderr '100 slots'
	expect_equal "$(<$DEVICE/sink_frames) $(<$DEVICE/sink_bad)" "$frames $bad"
}

test_slow_sink_loses_whole_counted_slots_and_fails_unless_allowed() {
	local status lost option last
	sim frame_rate=200 frame_width=512 frame_height=128
	FRAME=65536
	for option in '' --allow-loss; do
		lost=$(<$DEVICE/source_lost) status=0
		safedma card record card0 - --slot $FRAME --slots 2 --frames 8 $option 2>stderr |
			{ eventually has_risen source_lost $((lost + 5)) && cat >out; } || status=$?
		expect_equal "$status $(stat -c %s out)" "$((${#option} == 0)) $((8 * FRAME))"
		last=$(od -An -tu4 -j$((7 * FRAME)) -N4 out)
		((last >= 12)) || fail "nothing was lost"
		expect_text stderr "8 slots" " $((last - 7)) lost"
	done
}

test_cut_packets_fail_and_packets_that_go_on_are_whole() {
	sim frame_rate=0 source_packets=cut
	expect_refusal 'cut 3 packets short' -- safedma card record card0 out --slot 1000 --frames 3
	expect_equal "$(FRAME=1000 numbers out)" "0 1 2"
	echo spill >$PARAMETERS/source_packets
	expect_status 0 safedma card record card0 out --slot 1000 --frames 6
	expect_equal "$(numbers out) $(stat -c %s out)" "0 1 2 3072"
}

test_default_slots_fit_the_usual_memlock_limit() {
	sim frame_rate=0
	chmod a+rwx . /dev/safedma/c*
	ulimit -l 8192
	expect_status 0 vm-user safedma card record card0 out --slot 76800 --frames 200 --json
	expect_json stdout '.slot_count == 54 and .slots == 200'
}

test_interrupt_keeps_every_slot() {
	sim frame_rate=0 frame_count=7
	env --default-signal=INT safedma card record card0 out --slot 4K 2>stderr &
	eventually has_bytes out $((7 * FRAME))
	kill -INT $!
	wait $!
	expect_text stderr interrupted '7 slots'
	expect_equal "$(numbers out)" "$(echo {0..6})"
}

test_unplugged_card_ends_the_recording_with_its_slots_kept() {
	local status=0
	sim frame_rate=0 frame_count=5
	safedma card record card0 out --slot $FRAME 2>stderr &
	eventually has_bytes out $((5 * FRAME))
	echo safedma-sim.0 >/sys/bus/platform/drivers/safedma_sim/unbind
	wait $! || status=$?
	echo safedma-sim.0 >/sys/bus/platform/drivers/safedma_sim/bind
	expect_equal "$status $(numbers out)" "1 0 1 2 3 4"
	expect_text stderr gone
}

test_full_disk_and_silent_card_are_named() {
	sim frame_rate=0 frame_count=20
	expect_refusal 'sent no frame for 1 s' -- safedma card record card0 out --slot 1K --timeout 1
	expect_equal "$(numbers out)" "$(echo {0..19})"
	mkdir small
	mount -t tmpfs -o size=16K small small
	RESTORE+="umount small"
	echo 100 >$PARAMETERS/frame_width
	FRAME=1600
	expect_refusal 'No space' -- safedma card record card0 small/out --slot 2K
	expect_equal "$(numbers small/out) $(stat -c %s small/out)" "$(echo {0..9}) 16000"
}

test_addressed_channel_is_read_slot_by_slot_to_its_end() {
	safedma card read card0 expected --window 1 --offset 95 --length 4000
	expect_status 0 safedma card record card0 out --slot 300 --slots 3 --channel dma0 --window 1 --card-offset 95
	cmp expected out
	expect_text stderr '14 slots'
}

test_refusals_leave_the_old_file() {
	echo kept >out
	expect_refusal "no card 'card9'" -- safedma card record card9 out --slot 1K
	expect_refusal "cannot be a stream's source" -- safedma card record card0 out --slot 1K --channel sink
	expect_refusal "cannot be a stream's sink" -- safedma card play card0 out --slot 1K --channel dma0
	expect_refusal "slot 0" "multiple" -- safedma card play card0 out --slot 1K --channel fixed
	expect_status 2 safedma card record card0 out
	expect_equal "$(<out)" kept
}

run_tests "$@"
