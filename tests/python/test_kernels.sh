#!/bin/bash
# SPDX-License-Identifier: MIT
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/python/python.sh
. "$ROOT/tests/python/python.sh"

run_cases kernels "$@"
