#!/bin/bash
# SPDX-License-Identifier: MIT
# The library's headers, exports and manual pages agree, and the headers suit the promised languages.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

INCLUDE=$ROOT/userspace/lib/include
INCLUDES=(-I"$INCLUDE" -I"$ROOT/kmod/include/uapi")
PAGES=("$ROOT"/Documentation/man/*.3)
export LC_ALL=C

# section NAME PAGE...
section() {
	sed -sn "/^\.SH $1/,/^\.SH/{/^\.SH/!p}" "${@:2}"
}

# Of C on stdin, each declaration of a call, with no spaces.
prototypes() {
	sed 's/__attribute__((warn_unused_result))//; s/\b_Bool\b/bool/g' | tr -d ' \t\n' | tr ';' '\n' |
		grep 'safedma_\w*(' | sort
}

calls() {
	grep -o '\bsafedma_\w*' | sort -u
}

test_each_export_is_named_by_a_page() {
	nm -D --defined-only "$BUILD/lib/libsafedma.so" | calls >exported
	expect_text exported safedma_connect
	section NAME "${PAGES[@]}" | calls | diff exported -
}

test_the_synopses_are_the_headers() {
	cc -E -P "${INCLUDES[@]}" "$INCLUDE/safedma.h" | prototypes >declared
	expect_text declared 'voidsafedma_disconnect(structsafedma_session*session)'
	section SYNOPSIS "${PAGES[@]}" | sed -nE 's/^\.BI? "//p' | tr -d '"' | prototypes |
		diff declared -
}

test_a_page_declares_and_describes_what_it_names() {
	local page name
	for page in "${PAGES[@]}"; do
		section NAME "$page" | calls >named
		section SYNOPSIS "$page" | grep -o 'safedma_\w*(' | calls | diff named -
		section DESCRIPTION "$page" >description
		while read -r name; do
			expect_text description "$name\\fP()"
		done <named
	done
}

test_each_header_stands_alone_in_c99_and_cxx11() {
	local strict=(-pedantic -Wall -Wextra -Wshadow -Werror -fsyntax-only "${INCLUDES[@]}")
	cc -std=c99 "${strict[@]}" -x c "$INCLUDE"/safedma/*.h
	cat >use.cc <<-'END'
		#include <safedma.h>
		int at, bytes;
		safedma_arg args[] = { SAFEDMA_ARG_BUFFER_RANGE(nullptr, at, bytes),
				       SAFEDMA_ARG_LOCAL(bytes), SAFEDMA_ARG_VALUE(at) };
		safedma_status_daemon status;
		safedma_event event;
		const char *name = safedma_event_name(event.type);
		#if SAFEDMA_HEADER_VERSION < SAFEDMA_MAKE_VERSION(0, 1, 0)
		#error
		#endif
	END
	c++ -std=c++11 "${strict[@]}" use.cc
}

run_tests "$@"
