#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma stream launch between files and pipes, and what the daemon does for streams.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/metrics.sh
. "$ROOT/tests/lib/metrics.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"

# launch_on DEVICE SOURCE -o OUT WORD...: with the kernels of stream.cl, in that device's language.
launch_on() {
	local file=stream.cl
	[[ $1 != cuda:* ]] || file=stream.cu
	cp "$ROOT/tests/daemon/stream.cl" $file
	safedma stream launch --device "$1" -I "$ROOT/kernels" "${@:2:3}" $file "${@:5}"
}

# doubling SOURCE OUT OPTION...: the stand-in's kernel, in place, on slots of 100 floats.
doubling() {
	safedma stream launch "$1" -o "$2" --slot 400 "${@:3}" "$STANDIN_PTX" scale --global 100 slot:in f32:2 u32:100
}

shows() {
	safedma status --json | jq -e "$1" >/dev/null
}

chain_works() {
	local way
	pack I 62510 i >in
	pack I 6250 'i % 7' >table
	for way in '' --copy; do
		launch_on "$1" - -o - --slot 25000 $way \
			add --global 6250 slot:in in:table temp:sum:25000 \
			--then add --global 6250 temp:sum state:total:25000 state:total \
			--then stamp --global 6250 state:total:25000 slot:out slot:bytes slot:sequence <in >out
		pack I 62510 '(i // 6250 + 1) * (i % 6250 + i % 6250 % 7) + 3125 * (i // 6250) * (i // 6250 + 1) +
			(25000 if i < 62500 else 40) + i // 6250' | cmp - out
	done
}
test_chain_keeps_state_and_sees_each_length_and_sequence() { on_each_device chain_works; }

fault_keeps_slots() {
	pack I 1000 i >in
	expect_refusal 'slot 6: the worker' -- launch_on "$1" in -o out --slot 400 --out-slot 8 \
		fault_at --global 1 slot:in slot:sequence u64:6 u64:16
	pack I 12 'i // 2 * 100 + i % 2' | cmp - out
}
test_fault_ends_the_stream_with_the_finished_slots_kept() { on_each_device fault_keeps_slots; }

test_new_drivers_replay_a_graph_and_old_ones_launch() {
	standin_use cuda
	pack f 5000 i >in
	STANDIN_DRIVER=12.0 doubling in out --json >report
	expect_json report '.graph and .in_place and .slots == 50 and .device == "cuda:0"'
	expect_equal "$(standin_calls cuGraphLaunch)" 50
	pack f 5000 'i * 2' | cmp - out
	STANDIN_DRIVER=11.6 doubling in in --json >report
	expect_json report '.graph == false'
	expect_equal "$(standin_calls cuGraphLaunch)" 50
	cmp in out
}

test_unregistered_slots_are_copied_and_that_is_said() {
	standin_use cuda
	pack f 1050 i >in
	STANDIN_CUDA_FAULTS=no-register expect_status 0 doubling in out
	expect_text stderr 'stages shared buffers' '11 slots'
	pack f 1050 'i * 2' | cmp - out
}

test_shared_device_is_told_and_a_reserved_one_keeps_others_off() {
	local first
	standin_use cuda
	daemon_start
	mkfifo pipe
	pack f 300 i >in
	doubling pipe 'o"ut' --reserve 2>notes &
	first=$!
	exec 5>pipe
	cat in >&5
	eventually shows '.streams[0] | .slots == 3 and .reserved and .sink == "o\"ut"'
	expect_refusal 'cuda:0 is reserved by safedma (pid' -- doubling in out --device cuda:0
	safedma metrics >figures
	expect_promtool_accepts figures
	grep -qE '^safedma_stream_slots_total\{pid="[0-9]+",stream="1"\} 3$' figures
	grep -qE '^safedma_stream_latency_seconds\{.*"p99"\} [0-9]+\.[0-9]{9}$' figures
	safedma status >stdout
	expect_text stdout streams: reserved
	exec 5>&-
	wait $first
	shows '.streams == []'

	doubling pipe out &
	exec 5>pipe
	eventually shows '.streams | length == 1'
	expect_refusal 'cannot reserve' 'in use by safedma (pid' -- doubling in other --reserve
	expect_status 0 doubling in other
	expect_text stderr 'cuda:0 is shared with 1 other worker'
	[[ $(<notes) != *shared* ]] || fail "a reserved device was said to be shared"
	exec 5>&-
}

test_operator_can_forbid_reservations() {
	standin_use cuda
	daemon_start --no-reserve
	expect_refusal allow-reserve -- doubling /dev/null out --reserve
}

test_interrupted_pipe_keeps_what_came_and_is_no_success() {
	local status=0
	standin_use cuda
	mkfifo pipe
	safedma stream launch pipe -o out --slot 400 "$STANDIN_PTX" scale --global 100 slot:in f32:2 u32:100 2>stderr &
	exec 5>pipe
	pack f 200 i >&5
	pack f 200 'i * 2' >expected
	eventually cmp -s expected out
	kill -TERM $!
	wait $! || status=$?
	expect_equal $status 1
	expect_text stderr 'a signal stopped the stream after 800 bytes'
	cmp expected out
}

test_wrong_words_are_explained_and_leave_the_old_file() {
	local start=(safedma stream launch /dev/null -o out --slot 4 "$STANDIN_PTX" scale --global 1) word
	standin_use cuda
	echo kept >out
	for word in slot:inn temp:a temp::4 state:a:0 out:file:4 --then '--slot=0' '--channel=1'; do
		expect_status 2 "${start[@]}" "$word"
	done
	expect_status 2 "${start[@]}" temp:a:4 temp:a:8
	expect_text stderr 'temp:a was given 4 bytes before'
	expect_refusal "'scale'" -- "${start[@]}" slot:in
	expect_refusal 'argument 3' -- "${start[@]}" slot:in f32:2 slot:sequence
	expect_refusal slot:out -- "${start[@]}" slot:in f32:2 u32:1 --out-slot 8
	expect_equal "$(<out)" kept
}

run_tests "$@"
