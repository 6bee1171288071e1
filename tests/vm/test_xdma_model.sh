#!/bin/bash
# SPDX-License-Identifier: MIT
# long: it builds the kernel's own driver, and boots guests of its own
# Checks the XDMA model against a driver that was written for the silicon: the kernel's own.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

folder=$BUILD/modules/mainline-xdma

skip_if_unavailable() {
	(($1 == SKIP_STATUS)) || exit "$1"
	printf '1..1\nok 1 - the model # SKIP the kernel, its source or the model is not available\n'
	exit 0
}

kernel=$("$ROOT/scripts/kernel" 6.12) || skip_if_unavailable $?
"$ROOT/scripts/providers" "$kernel/build" "$folder" || skip_if_unavailable $?
"$ROOT/tests/vm/run" --kernel 6.12 --card xdma -- tests/vm/mainline/exercise "$folder" "$@" ||
	skip_if_unavailable $?
