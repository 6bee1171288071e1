#!/bin/bash
# SPDX-License-Identifier: MIT
# The manual's commands that need a card.
# guest: --kernel 6.12 --card sim
# not on arm64: its guest has no OpenCL device
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/commands.sh
. "$ROOT/tests/lib/commands.sh"
# shellcheck source=tests/lib/manual.sh
. "$ROOT/tests/lib/manual.sh"

test_each_example_does_what_its_page_says() {
	head -c 400000 /dev/urandom >a.f32
	manual_run with commands.md fleets.md
}

run_tests "$@"
