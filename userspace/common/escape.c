// SPDX-License-Identifier: MIT
#include "common/escape.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define ESCAPED_BYTE_LENGTH 4

/* Returns the length of the UTF-8 sequence at @bytes, or 0. Locales play no part, unlike mbtowc(). */
static size_t utf8_decode(const unsigned char *bytes, size_t available, uint32_t *point)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*point = bytes[0];
	if (*point < 0x80)
		return *point ? 1 : 0;
	if (*point < 0xc0 || *point > 0xf4 || length > available)
		return 0;
	*point &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3f);
	}
	if (*point < smallest[length] || *point > 0x10ffff || (*point >= 0xd800 && *point < 0xe000))
		return 0;
	return length;
}

static bool is_control(uint32_t point)
{
	return (point < 0x20 && point != '\t') || (point >= 0x7f && point < 0xa0);
}

char *escape_text(const char *text, size_t length, enum escape_mode mode)
{
	const unsigned char *bytes = (const unsigned char *)text;
	char *escaped = calloc(length + 1, ESCAPED_BYTE_LENGTH);
	char *end = escaped;

	for (size_t i = 0; escaped && i < length;) {
		uint32_t point;
		size_t step = utf8_decode(bytes + i, length - i, &point);

		if (!step || (mode == ESCAPE_CONTROLS && is_control(point))) {
			end += snprintf(end, ESCAPED_BYTE_LENGTH + 1, "\\x%02x", bytes[i++]);
		} else {
			end = mempcpy(end, bytes + i, step);
			i += step;
		}
	}
	return escaped;
}
