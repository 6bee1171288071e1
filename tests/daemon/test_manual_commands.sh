#!/bin/bash
# SPDX-License-Identifier: MIT
# The manual's commands that need no card.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/manual.sh
. "$ROOT/tests/lib/manual.sh"

test_each_example_does_what_its_page_says() {
	cp "$ROOT/tests/standin/kernels.ptx" .
	manual_block compute.md opencl >scale.cl
	manual_block commands.md opencl >times.cl
	pack f 100000 i | tee a.f32 b.f32 >data.f32
	manual_run without commands.md fleets.md
	pack f 100000 'i * 2' | cmp - sum.f32
	pack f 100000 'i * 2.5' | cmp - y.f32
}

test_the_builtin_kernels_take_their_examples() {
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full has ffmpeg"
	ln -s "$ROOT/scripts" .
	ffmpeg -v error -f lavfi -i testsrc -frames 5 -pix_fmt yuv420p in.mp4
	head -c 64M /dev/zero >columns.bin
	manual_run without builtins.md
	cmp columns.bin values.bin
	expect_equal "$(ffprobe -v error -show_entries stream=nb_frames -of csv=p=0 edges.mp4)" 5
}

test_each_link_leads_to_a_page_and_a_heading() {
	local page link target
	for page in "$ROOT"/README.md "$ROOT"/Documentation/*.md; do
		while read -r link; do
			target=${page%/*}/${link%#*}
			[[ $link != '#'* ]] || target=$page
			[[ -f $target ]] || fail "$page links to $link, which is missing"
			[[ $link != *'#'* ]] || sed -n 's/^##* //p' "$target" | tr -d "\`',.:()/" | tr 'A-Z ' 'a-z-' |
				grep -xF -- "${link#*#}" >/dev/null || fail "$page links to $link, which is no heading"
		done < <(grep -oP '\]\(\K(?!http)[^) ]+(?=\))' "$page")
	done
}

test_the_page_of_commands_has_each_recorded_json_key() {
	local key
	grep -ohP '^json .*\.\K\w+(?= = )' "$ROOT"/tests/interfaces/released/*.txt | sort -u >keys
	[[ -s keys ]] || fail "no key is recorded"
	while read -r key; do
		grep -qE "[\`.]$key(\[\])?\`" "$ROOT/Documentation/commands.md" || fail "it lacks '$key'"
	done <keys
}

run_tests "$@"
