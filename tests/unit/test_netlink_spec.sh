#!/bin/bash
# SPDX-License-Identifier: MIT
# The YNL specification against the UAPI header, and against the kernel's schema.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

SPEC=$ROOT/Documentation/netlink/safedma.yaml
HEADER=$ROOT/kmod/include/uapi/linux/safedma_netlink.h

claims_of() {
	/usr/bin/python3 -B "$ROOT/tests/unit/netlink_spec.py" "$1" >claims.c
}

claims_hold() {
	gcc -fsyntax-only -I "$ROOT/kmod/include/uapi" claims.c
}

test_every_number_in_the_specification_is_the_headers() {
	claims_of "$SPEC"
	claims_hold
	sed 's/ready, paused/paused, ready/' "$SPEC" >swapped.yaml
	claims_of swapped.yaml
	expect_status 1 claims_hold
}

test_every_name_in_the_header_is_in_the_specification_with_its_type() {
	local name type
	claims_of "$SPEC"
	while read -r name; do
		expect_text claims.c "($name"
	done < <(grep -oP '^(\t|#define )\KSAFEDMA_\w+' "$HEADER")
	while read -r name type; do
		grep -q "($name == [0-9]*, \"$type\")" claims.c || fail "$name is not of type $type"
	done < <(sed -nE 's,^\t(SAFEDMA_A_\w+)\,\s+/\* (u32|u64|string|nest).*,\1 \2,p' "$HEADER")
}

test_the_specification_fits_the_kernels_schema() {
	local folder
	[[ -n ${SAFEDMA_TEST_FULL:-} ]] || skip "only make test-full fetches the kernel's source"
	folder=$("$ROOT/scripts/kernel" netlink-schema)
	/usr/bin/python3 -c 'import sys, jsonschema, yaml
jsonschema.validate(*(yaml.safe_load(open(path)) for path in sys.argv[1:]))' \
		"$SPEC" "$folder/genetlink-legacy.yaml"
}

run_tests "$@"
