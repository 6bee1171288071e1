#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

# elements EXPRESSION: writes a Python list of numbers as elements.
elements() {
	python3 -c "
import sys
r = 0x73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001
ntt = lambda a: [sum(x * pow(7, (r - 1) // len(a) * i * j, r) for j, x in enumerate(a)) % r
                 for i in range(len(a))]
sys.stdout.buffer.write(b''.join(x.to_bytes(32, 'little') for x in $1))"
}

there_and_back() {
	elements 'range(16)' >in
	safedma run ntt in -o out --device "$1"
	expect_equal "$(sha256sum <out)" \
		'95b6fc30ab05e3c51cab1dc5fd8d8f9609392dff422805a4baf26a1b1b35681b  -'
	safedma run ntt out -o out --inverse --device "$1"
	cmp in out
}
test_transform_and_its_inverse() { on_each_device there_and_back; }

test_montgomery_form_through_pipes() {
	elements '[(x << 256) % r for x in range(8)]' | safedma run ntt - -o - --montgomery |
		cmp - <(elements '[(x << 256) % r for x in ntt(range(8))]')
}

test_bad_input_is_refused_and_the_output_kept() {
	echo kept >out
	elements '[0, r - 1, r, 2**256 - 1]' >in
	expect_refusal "'in': element 2 (at byte 64) is not below" -- safedma run ntt in -o out
	truncate -s 70 in
	expect_refusal 'element 2 has only 6 of 32 bytes' -- safedma run ntt in -o out
	truncate -s $((32 * 1000)) in
	expect_refusal '1000 elements' 1024 512 -- safedma run ntt in -o out
	truncate -s 4G in
	expect_refusal 2^26 -- safedma run ntt in -o out
	expect_refusal '0 elements' -- safedma run ntt /dev/null -o out
	expect_equal "$(<out)" kept
}

test_many_coset_transforms_from_a_file_or_a_pipe() {
	elements 'range(24)' >in
	safedma run ntt in -o out --coset --count 8
	cmp out <(elements '[y for k in (0, 8, 16) for y in ntt([(k + j) * 7**j for j in range(8)])]')
	safedma run ntt - -o - --coset --inverse --count 8 < <(cat out) | cmp - in
}

test_a_file_that_is_not_whole_transforms_is_refused() {
	echo kept >out
	elements '[0] * 9 + [r] + [0] * 2' >in
	expect_refusal "'in': transform 2: element 9 (at byte 288)" -- safedma run ntt in -o out --count 4
	expect_refusal 'transform 1 has only 4 of 8 elements' -- safedma run ntt in -o out --count 8
	expect_refusal 'transform 1 has only 4 of 8 elements' -- safedma run ntt <(cat in) -o out --count 8
	expect_refusal 'transform 0 has only 0 of 8' -- safedma run ntt /dev/null -o out --count 8
	expect_status 2 safedma run ntt in -o out --count 12
	expect_status 2 safedma run ntt in -o out --count 0
	expect_equal "$(<out)" kept
}

# A transform of one element is that element, which keeps this cheap.
test_a_file_longer_than_the_window() {
	truncate -s 128M in
	elements '[1, 2, 3]' >>in
	safedma run ntt in -o - --count 1 | cmp - in
	elements '[r]' >>in
	expect_refusal "element $((2 ** 22 + 3)) (at byte $((2 ** 27 + 96)))" -- safedma run ntt in -o out --count 1
}

run_tests "$@"
