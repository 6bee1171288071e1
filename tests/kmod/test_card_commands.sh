#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card edu --card nvme --card sim
# card read, write, list, info and reset, and monitor, as people and scripts use them.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

NVME=0000:01:00.0
SIM=safedma-sim.0
SIM_FAULT=/sys/module/safedma_sim/parameters/fault

test_64_mib_come_back_for_a_user_under_the_default_memlock_limit() {
	chmod a+rwx . /dev/safedma/c*
	ulimit -l 8192
	head -c 1048573 /dev/urandom >block
	printf 'block %.0s' {1..65} | xargs cat >sent
	truncate -s 64M sent
	expect_status 0 vm-user safedma card write $NVME sent --offset 5G
	expect_status 0 vm-user safedma card read $NVME received --length 64M --offset 5G
	cmp sent received
	expect_equal "$(cat stdout stderr)" ""
}

test_pipes_odd_offsets_windows_and_streams() {
	printf 'hello, card' | safedma card write $SIM - --offset 4097
	expect_equal "$(safedma card read $SIM - --offset 4104 --length 4)" card
	expect_equal "$(safedma card read $SIM - --window 1 --offset 316 --length 3)" ABC
	# At a set rate, a slow machine loses frames.
	echo 0 >/sys/module/safedma_sim/parameters/frame_rate
	trap 'echo 30 >/sys/module/safedma_sim/parameters/frame_rate' EXIT
	safedma card read $SIM frames --channel 6 --length 153600
	expect_equal "$(od -An -tu4 -j76800 -N4 frames | xargs)" 1
}

# frames_set WIDTH HEIGHT RATE: until the case ends.
frames_set() {
	local parameters=/sys/module/safedma_sim/parameters
	# shellcheck disable=SC2064 # The local will be gone by then.
	trap "cd $parameters; echo 320 >frame_width; echo 240 >frame_height; echo 30 >frame_rate" EXIT
	echo "$1" >$parameters/frame_width
	echo "$2" >$parameters/frame_height
	echo "$3" >$parameters/frame_rate
}

# frame_numbers FILE FRAME_BYTES
frame_numbers() {
	od -An -v -tu4 -w"$2" "$1" | awk '{ print $1 }' | xargs
}

test_a_stream_is_read_into_slots_that_are_kept_queued() {
	frames_set 64 16 500
	expect_status 0 safedma card read $SIM frames --channel source --length 8K
	expect_equal "$(frame_numbers frames 1024)" "$(seq 0 7 | xargs)"
	expect_status 0 safedma card read $SIM frames --channel source --length 60K --slot 1K
	expect_equal "$(frame_numbers frames 1024) $(<stderr)" "$(seq 0 59 | xargs) "
	frames_set 64 16 0
	expect_status 0 safedma card read $SIM frames --channel source --length 200K
	expect_equal "$(frame_numbers frames 1024) $(<stderr)" "$(seq 0 199 | xargs) "
	expect_status 1 safedma card read $SIM frames --length 1K --slot 1K
	expect_text stderr "not a stream"
}

# read_slowly: 200 frames of 4 KiB, into a pipe that stands still until the card has lost some.
read_slowly() {
	local counter=/sys/devices/platform/$SIM/source_lost lost last
	lost=$(<$counter)
	frames_set 64 64 500
	{ vm-user safedma card read $SIM - --channel source --length 800K 2>stderr || echo $? >status; } | {
		while (($(<$counter) == lost)) && [[ ! -e status ]]; do sleep 0.1; done
		cat >frames
	}
	last=$(frame_numbers frames 4096)
	expect_equal "$(<status) $(stat -c %s frames)" "1 819200"
	expect_text stderr "lost $((${last##* } - 199)) packets" "are kept"
}

test_what_a_stream_loses_is_counted_and_the_rest_is_kept() {
	chmod a+rw /dev/safedma/c*
	read_slowly
	rm status
	ulimit -l 0
	read_slowly
	expect_text stderr "no slot can be kept queued" memlock
}

test_packets_that_are_cut_are_counted_unless_the_length_ends_there() {
	frames_set 250 100 0
	expect_status 1 safedma card read $SIM frames --channel source --length 30000 --slot 10000
	expect_text stderr "cut 2 packets short" "longer than the slot's 10000 bytes"
	expect_equal "$(frame_numbers frames 10000)" "0 1 2"
	expect_status 0 safedma card read $SIM frames --channel source --length 100
}

test_a_card_goes_by_its_number_and_a_channel_by_its_name() {
	expect_equal "$(safedma card info 0 --json | jq -r .card)" card0
	expect_status 1 safedma card reset 9
	expect_text stderr "no card 'card9'"
	printf hello | safedma card write $SIM - --channel dma1
	expect_equal "$(safedma card read $SIM - --channel dma0 --length 5)" hello
	safedma card read $SIM frame --channel source --length 76800
	expect_status 1 cmp -n 5 frame <(printf hello)
	expect_status 1 safedma card read $SIM out --channel sauce --length 1
	expect_text stderr "no channel named 'sauce'" "safedma card info"
}

test_a_range_that_ends_badly_changes_nothing() {
	head -c 6M /dev/urandom >data
	expect_status 1 safedma card write $SIM data --offset $((8 * 2 ** 30 - 5 * 2 ** 20))
	expect_text stderr "ends at byte 8590983168 of a card window that has 8589934592"
	safedma card read $SIM - --offset $((8 * 2 ** 30 - 5 * 2 ** 20)) --length 4096 | cmp -n 4096 - /dev/zero
	echo >>data
	expect_status 1 safedma card write $NVME data
	expect_text stderr "6291457 bytes is not a multiple" "pad the data to a multiple of 512"
	expect_status 1 safedma card write $SIM /dev/null
	expect_text stderr "the length is zero"
	expect_status 1 safedma card read $SIM out --offset 0xffffffffffffffff --length 2
	expect_text stderr wraps
}

test_a_failed_read_keeps_the_old_file() {
	echo old >out
	echo never-completes >$SIM_FAULT
	trap 'echo none >$SIM_FAULT' EXIT
	expect_status 1 safedma card read $SIM out --length 1K --timeout 0.3
	expect_text stderr "cannot read $SIM" "timeout"
	expect_equal "$(<out) $(echo *)" "old out stderr stdout"
}

test_a_full_disk_is_named() {
	mkdir small
	mount -t tmpfs -o size=64k none small
	trap 'umount small' EXIT
	echo old >small/out
	expect_status 1 safedma card read $SIM small/out --length 1M
	expect_text stderr "No space left" "free some space"
	expect_equal "$(<small/out) $(ls -A small)" "old out"
}

test_what_is_missing_is_named_with_its_remedy() {
	expect_status 1 safedma card read card9 out --length 1
	expect_text stderr "no card 'card9'" "safedma card list"
	expect_status 1 safedma card info /dev/null
	expect_text stderr "no card '/dev/null'"
	expect_status 1 safedma card write card0 absent
	expect_text stderr absent "check the path"
	expect_status 1 safedma card read $SIM out --length 1 --channel 99
	expect_text stderr "no channel 99: the card has 9"
	expect_status 2 safedma card read card0 out
	expect_status 2 safedma card read card0 out --length -1
	expect_status 2 safedma card write card0 out --length 1
}

test_no_permission_names_the_group() {
	chgrp disk /dev/safedma/card0
	chmod 660 /dev/safedma/card0
	expect_status 1 vm-user safedma card read card0 - --length 1
	expect_text stderr "no permission to open /dev/safedma/card0" "join the group 'disk'"
	expect_status 1 vm-user safedma card reset $SIM
	expect_text stderr "no permission to reset" root
}

test_list_and_info_show_the_cards() {
	expect_status 0 safedma card list
	expect_text stdout card0 card1 card2 edu $NVME $SIM ready
	expect_status 0 safedma card info $SIM
	expect_text stdout source stream rom 4095
	expect_status 0 safedma card info --json $NVME
	expect_text stdout '"alignment_bytes": 512' '"iommu": true'
}

# monitor_start OPTION...: returns once it is listening.
monitor_start() {
	mkfifo notes
	safedma monitor --timeout 120 "$@" >events 2>notes &
	exec 3<notes
	read -r note <&3
	expect_equal "$note" "safedma: listening to the module"
}

test_monitor_shows_a_reset() {
	monitor_start --type reset --count 1
	expect_status 0 safedma card reset $SIM
	wait $!
	expect_text events " reset" "the driver reset the card"
}

test_monitor_keeps_a_process_name_as_text() {
	local name=$'x\n"\e\xff'
	ln -s "$BUILD/bin/safedma" "$name"
	monitor_start --json --type refused --count 1
	expect_status 1 "./$name" card read $SIM out --length 1 --window 7
	wait $!
	expect_equal "$(wc -l <events)" 1
	expect_text events '"command":"x\n\"\u001B\\xff"' '"cause":"no-window"' '"asked":7' '"allowed":2'
}

test_monitor_fails_if_too_few_events_come() {
	expect_status 0 safedma monitor --timeout 0.1
	expect_status 1 safedma monitor --timeout 0.1 --type quarantined --count 1
	expect_text stderr "after 0 of 1 events"
	expect_status 2 safedma monitor --type nonsense
}

test_no_module_is_named_with_its_remedy() {
	local command
	rmmod safedma_edu safedma_nvme_test safedma_sim safedma
	trap 'modprobe -a safedma_edu safedma_nvme_test safedma_sim' EXIT
	for command in "card read card0 out --length 1" "card check card0 --yes"; do
		# shellcheck disable=SC2086 # It is several words.
		expect_status 1 safedma $command
		expect_text stderr "module is not loaded" "modprobe safedma"
	done
}

run_tests "$@"
