#!/bin/bash
# SPDX-License-Identifier: MIT
# guest: --card xdma --card xdma-stream --card sim --kernel 6.12
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/standin/standin.sh
. "$ROOT/tests/standin/standin.sh"
# shellcheck source=tests/python/python.sh
. "$ROOT/tests/python/python.sh"

cd "$(mktemp -d)" || exit
standin_use
export STANDIN_CUDA_FAULTS='' STANDIN_CARDS='RTX A5000:86' STANDIN_PTX
run_cases cards "$@"
