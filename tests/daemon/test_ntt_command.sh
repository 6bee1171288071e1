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

run_tests "$@"
