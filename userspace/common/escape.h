/* SPDX-License-Identifier: MIT */
/* Keeps a name or a log from acting on a terminal, or from forging a line in a log. */
#ifndef COMMON_ESCAPE_H
#define COMMON_ESCAPE_H

#include "common/util.h"

enum escape_mode {
	ESCAPE_INVALID_ONLY,
	/* Control characters too, except the tab. */
	ESCAPE_CONTROLS,
};

/* Returns a copy to free(), in which bytes that are not UTF-8 read \xNN; NULL without memory. */
__must_check char *escape_text(const char *text, size_t length, enum escape_mode mode);

#endif
