#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma launch and warm, with a user's kernels on each device.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

# A cache for the whole file, so that each source is compiled once.
SAFEDMA_CACHE_DIR=$(mktemp -d)
export SAFEDMA_CACHE_DIR
trap 'rm -rf "$SAFEDMA_CACHE_DIR"' EXIT

ending() {
	if [[ $1 == cuda:* ]]; then echo cu; else echo cl; fi
}

# launch DEVICE KERNEL WORD...
launch() {
	local file
	file=$SAFEDMA_CACHE_DIR/kernels.$(ending "$1")
	[[ -e $file ]] || cp "$ROOT/tests/daemon/launch.cl" "$file"
	safedma launch --device "$1" -I "$ROOT/kernels" "$file" "${@:2}"
}

any_count() {
	local count
	for count in 1 1001 3000017; do
		pack f "$count" i >in
		launch "$1" scale --global "$count" in:in "out:out:$((count * 4))" f32:2.5 "u32:$count"
		pack f "$count" 'i * 2.5' | cmp - out
	done
}
test_one_element_and_odd_counts_are_right() { on_each_device any_count; }

# The input is sparse but for three words, so each period of the output is known.
past_4_gib() {
	local period=1000003 periods=1141 marks='0 1073741825 1141003422'
	local count=$((period * periods))
	safedma devices --json >report
	jq -e ".devices[] | select(.name == \"$1\") | .type == \"gpu\" and .max_buffer_bytes > 9e9" report ||
		return 0
	python3 - "$count" "$marks" <<-'END'
		import sys
		with open("in", "wb") as file:
		    file.truncate(int(sys.argv[1]) * 4)
		    for mark in sys.argv[2].split():
		        file.seek(int(mark) * 4 + 3)
		        file.write(b"\x55")
	END
	launch "$1" ramp --global "$count" in:in "out:-:$((count * 4))" "u32:$period" | python3 -c "
import array, sys
plain = array.array('I', range($period)).tobytes()
for first in range(0, $count, $period):
    expected = bytearray(plain)
    for mark in map(int, '$marks'.split()):
        if first <= mark < first + $period:
            expected[(mark - first) * 4 + 3] = 0x55
    assert sys.stdin.buffer.read(len(plain)) == expected, first
assert not sys.stdin.buffer.read(1)"
	echo "$1" >>checked
}
test_more_than_4_gib_is_right() {
	on_each_device past_4_gib
	[[ -e checked ]] || skip "no GPU with room for it"
}

every_kind() {
	pack I 30 7 >'a b:c'
	launch "$1" place --global 5,3,2 'inout:a b:c'
	pack I 30 '7 + i % 5 + 100 * (i // 5 % 3) + 10000 * (i // 15)' | cmp - 'a b:c'

	launch "$1" scalars --global 1 out:10:30:48 u8:200 i16:-2 i32:-3 u64:0x123456789 f32:2.25
	pack q 6 '[200, -2, -3, 0x123456789, 9, 0][i]' | cmp - 10:30

	pack I 64 i | launch "$1" reverse --global 64 --local 32 inout:- local:128 >out
	pack I 64 'i ^ 31' | cmp - out
}
test_each_kind_of_argument_arrives() { on_each_device every_kind; }

uneven_groups() {
	pack f 100000 i >in
	echo old >out
	# Reading this input would never end, so the refusal comes before any data moves.
	mkfifo endless
	exec 5<>endless
	expect_refusal 100000 512 99840 100352 --pad -- launch "$1" scale --global 100000 --local 512 \
		in:endless out:out:400000 f32:2 u32:100000
	exec 5>&-
	rm endless
	expect_equal "$(<out)" old
	launch "$1" scale --global 100000 --local 512 --pad in:in out:out:400000 f32:2 u32:100000
	pack f 100000 'i * 2' | cmp - out
}
test_uneven_groups_are_refused_before_data_moves_unless_padded() { on_each_device uneven_groups; }

local_sizes() {
	local limit
	limit=$(safedma devices --json | jq ".devices[] | select(.name == \"$1\") | .max_group_size")
	expect_refusal "$((limit * 2))" -- launch "$1" place --global "$((limit * 2))" \
		--local "$((limit * 2))" out:out:1M
	expect_refusal 128 64 -- launch "$1" group_size --global 128 --local 128 out:out:512
	[[ ! -e out ]] || fail "a refused launch wrote its output"
	# CUDA's launch bounds are a limit, and no requirement.
	[[ $1 == opencl:* ]] || return 0
	expect_refusal 32 64 -- launch "$1" group_size --global 128 --local 32 out:out:512
	launch "$1" group_size --global 128 out:out:512
	pack I 128 64 | cmp - out
	rm out
}
test_local_sizes_follow_the_kernel_s_limits() { on_each_device local_sizes; }

wrong_arguments() {
	pack f 4 i >in
	expect_refusal "'scale'" 4 3 -- launch "$1" scale --global 4 in:in out:out:16 f32:1
	expect_refusal "'scale'" 4 8 -- launch "$1" scale --global 4 in:in out:out:16 f64:1 u32:4
	expect_refusal "'scale'" -- launch "$1" scale --global 4 in:in u32:1 f32:1 u32:4
	expect_refusal "'reverse'" -- launch "$1" reverse --global 4 inout:in local:1G
	expect_refusal "'scael'" -- launch "$1" scael --global 4
	: >empty
	expect_refusal "'empty' is empty" -- launch "$1" scale --global 4 in:empty out:out:16 f32:1 u32:4
	[[ ! -e out ]] || fail "a refused launch wrote its output"
}
test_wrong_kernels_and_arguments_are_refused() { on_each_device wrong_arguments; }

windows_source() {
	local file
	file="my kernels: 2/scale.$(ending "$1")"
	mkdir -p "${file%/*}" 'my headers'
	for name in "$ROOT/tests/daemon/launch.cl:$file" "$ROOT/kernels/portable.h:my headers/portable.h"; do
		sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "${name%%:*}" >"${name#*:}"
	done
	pack f 3 i >in
	safedma launch --device "$1" "$file" scale -I 'my headers' -D 'BIAS=(1 + 2)' --global 3 \
		in:in out:out:12 f32:2 u32:3
	pack f 3 'i * 2 + 3' | cmp - out
}
test_source_may_have_a_bom_crlf_and_odd_paths() { on_each_device windows_source; }

bad_source() {
	local file
	file=bad.$(ending "$1")
	printf '#include "portable.h"\nKERNEL void k(void)\n{\n\tmisspelt = 1;\n}\n' >"$file"
	expect_refusal "$file" misspelt -- safedma launch --device "$1" -I "$ROOT/kernels" "$file" k --global 1
}
test_source_that_does_not_compile_shows_the_log() { on_each_device bad_source; }

deadline() {
	launch "$1" slow --global 1 out:out:4 u32:1
	echo old >out
	expect_refusal deadline -- launch "$1" slow --global 1 --timeout 0.5 out:out:4 u32:2000000000
	expect_equal "$(<out)" old
}
test_a_missed_deadline_leaves_the_old_output() { on_each_device deadline; }

warm_twice() {
	local file own=FOR_${1/:/_}
	file=warm.$(ending "$1")
	cp "$ROOT/tests/daemon/launch.cl" "$file"
	expect_status 0 safedma warm "$file" -I "$ROOT/kernels" -D "$own" --device "$1"
	expect_text stdout "$1: " ": compiled"
	expect_text stderr "safedma: compiled"
	expect_status 0 safedma warm "$file" -I "$ROOT/kernels" -D "$own"
	grep -q "^$1: .*already in the cache" stdout || fail "$(<stdout)"
	expect_status 0 safedma launch "$file" place -I "$ROOT/kernels" -D "$own" --device "$1" --global 1 out:out:4
	! grep compiled stderr || fail "it was compiled again"
}
test_a_warmed_program_is_not_compiled_again() { on_each_device warm_twice; }

test_warm_fails_when_no_device_can_run_the_program() {
	printf '.version 9.0\n.target sm_999\n.address_size 64\n.entry k() { ret; }\n' >k.ptx
	expect_refusal k.ptx -- safedma warm k.ptx
}

test_files_are_checked_before_a_device_is_opened() {
	echo '__kernel void k(void) {}' >k.cl
	local launch=(safedma launch --device none:0 --global 1)
	expect_refusal missing.cl "No such file" -- "${launch[@]}" missing.cl k
	expect_refusal "'missing'" "No such file" -- "${launch[@]}" k.cl k in:missing
	expect_refusal "'no/out'" "No such file" -- "${launch[@]}" k.cl k out:no/out:4
	expect_refusal "both replace" -- "${launch[@]}" k.cl k out:out:4 out:./out:4
	expect_refusal "named twice" -- "${launch[@]}" k.cl k in:- in:-
	expect_refusal none:0 -- "${launch[@]}" k.cl k
}

test_wrong_usage_exits_with_2() {
	expect_status 2 safedma launch k.cl k
	expect_text stderr --global "usage: safedma launch"
	expect_status 2 safedma launch k.cl --global 1
	expect_status 2 safedma launch k.cl k --global 0
	expect_status 2 safedma launch k.cl k --global 1 u8:256
	expect_text stderr "0 to 255"
	expect_status 2 safedma launch k.cl k --global 1 --timeout 0
	expect_status 2 safedma warm
}

run_tests "$@"
