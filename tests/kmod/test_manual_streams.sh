#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --kernel 6.12 --card sim
# The examples of the README and the manual that compile a kernel beside a card.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/manual.sh
. "$ROOT/tests/lib/manual.sh"
# shellcheck source=tests/python/python.sh
. "$ROOT/tests/python/python.sh"

FRAME_RATE=/sys/module/safedma_sim/parameters/frame_rate

# The emulated CPU would not keep up with the card's clock.
prepare() {
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full waits for the compiles"
	RATE=$(<$FRAME_RATE)
	trap 'echo "$RATE" >$FRAME_RATE' EXIT
	echo 0 >$FRAME_RATE
	safedma card record card0 sent --slot 76800 --frames 100
}

# expect_frames FILE EXPRESSION: of the frames as they were `sent`, and those that came `before` them.
expect_frames() {
	"$PYTHON" -c "import numpy as np
sent = np.fromfile('sent', 'u1').reshape(100, -1).astype(int)
before = np.vstack([0 * sent[:1], sent[:-1]])
assert np.array_equal(np.fromfile('$1', 'u1'), ($2).ravel()), '$1 is wrong'"
}

test_the_readme_inverts_each_frame_from_the_shell_and_from_python() {
	prepare
	manual_block ../README.md opencl >invert.cl
	manual_run with ../README.md
	expect_frames frames.raw '255 - sent'
	manual_block ../README.md python >invert.py
	PYTHONPATH=$BUILD/python expect_status 0 "$PYTHON" invert.py
	"$PYTHON" -c "import numpy as np
for n, frame in enumerate(np.fromfile('frames.raw', 'u1').reshape(100, -1)): print(n, frame.mean())" |
		cmp - stdout
}

test_the_page_on_streams_inverts_and_finds_motion() {
	prepare
	manual_block streams.md opencl >invert.cl
	manual_block streams.md opencl 2 >motion.cl
	manual_run with streams.md
	expect_frames frames.raw '255 - sent'
	expect_frames motion.raw '255 * (abs(sent - before) > 20)'
	rm frames.raw
	expect_status 0 "$BUILD/manual/invert"
	expect_frames frames.raw '255 - sent'
}

test_the_first_card_is_looked_at_and_recorded() {
	prepare
	manual_run with first-card.md
	head -c 768000 sent | cmp - capture.raw
}

test_canny_takes_the_cards_frames() {
	prepare
	manual_run with builtins.md
	expect_text said '30 frames'
}

run_tests "$@"
