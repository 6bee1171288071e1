#!/bin/bash
# SPDX-License-Identifier: MIT
# safedma run vadd.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"

vectors() {
	pack f "$1" 'i * 0.5' >a
	pack f "$1" '3 - i' >b
	pack f "$1" '3 - i * 0.5' >sum
}

adds() {
	safedma run vadd a b -o c --device "$1"
	cmp c sum
}

# The last two end exactly with a slot of 4 MiB, and within the third.
test_any_length_adds_up_on_each_device() {
	local count
	for count in 0 1 7 1048576 2500003; do
		vectors "$count"
		on_each_device adds
	done
}

test_pipes_serve_as_files_and_stderr_has_no_progress() {
	vectors 1500001
	safedma run vadd - <(sleep 1 && cat b) -o - <a 2>stderr | cmp - sum
	! grep $'\r' stderr || fail "progress went to a file"
}

test_a_terminal_shows_progress() {
	vectors 5
	TERM=xterm python3 - <<-'END'
		import os, pty, subprocess
		screen, terminal = pty.openpty()
		command = "safedma run vadd a - -o c".split()
		with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal) as run:
		    os.close(terminal)
		    shown = b""
		    while b"\radding: 0% of 20 B" not in shown:
		        shown += os.read(screen, 4096)
		    run.communicate(open("b", "rb").read())
	END
	cmp c sum
}

test_the_output_may_be_an_input() {
	vectors 1500001
	safedma run vadd a b -o a
	cmp a sum
}

peak_kib() {
	truncate -s "$1" zeroes
	python3 - <<-'END'
		import resource, subprocess
		subprocess.run("safedma run vadd zeroes zeroes -o /dev/null".split(), check=True)
		print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
	END
}

test_ten_times_the_data_needs_no_more_memory() {
	local small large
	peak_kib 4 >/dev/null
	small=$(peak_kib 64M)
	large=$(peak_kib 640M)
	((large < small + 32768)) || fail "$small KiB grew to $large KiB"
}

test_bad_input_is_explained_and_leaves_the_old_output() {
	vectors 10
	head -c 39 a >ragged
	head -c 36 a >short
	echo old >c
	expect_refusal "'missing'" "No such file" -- safedma run vadd a missing -o c
	expect_refusal "'.'" "Is a directory" -- safedma run vadd a . -o c
	expect_refusal "'ragged' has 39 bytes" -- safedma run vadd a ragged -o c
	expect_refusal "'short' has 9 float32 values, and 'a' has 10" -- safedma run vadd a short -o c
	expect_refusal "has 39 bytes" -- safedma run vadd a <(cat ragged) -o c
	expect_refusal "'short' has 9 float32 values" "has more" -- safedma run vadd <(cat a) short -o c
	expect_refusal cuda:99 -- safedma run vadd a b -o c --device cuda:99
	chmod 0 short
	expect_refusal "'short'" "Permission denied" -- without_privilege safedma run vadd short short -o c
	chmod 0444 c
	expect_refusal "'c'" "Permission denied" -- without_privilege safedma run vadd a b -o c
	expect_equal "$(<c)" old
	expect_equal "$(find . -name '.?*')" ""
}

test_a_full_disk_is_explained() {
	vectors 10
	expect_refusal "No space left" -- safedma run vadd a b -o /dev/full
}

test_wrong_usage_exits_with_2() {
	expect_status 2 safedma run vadd a b
	expect_status 2 safedma run vadd a -o c
	expect_status 2 safedma run vadd a b -o c --fast
	expect_text stderr "unknown option '--fast'"
}

run_tests "$@"
