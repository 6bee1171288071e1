/* SPDX-License-Identifier: MIT */
/* Numbers as people type them. The whole text must be the number; errors start with @what. */
#ifndef COMMON_NUMBER_H
#define COMMON_NUMBER_H

#include "common/util.h"

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
__must_check int number_parse_unsigned(const char *text, const char *what, uint64_t min,
				       uint64_t max, uint64_t *value);
__must_check int number_parse_signed(const char *text, const char *what, int64_t min, int64_t max,
				     int64_t *value);

/* Bytes, with an optional K, M, G or T (also KiB and so on), each a power of 1024. */
__must_check int number_parse_size(const char *text, const char *what, uint64_t *bytes);

/* A finite number, which may have a fraction and an exponent. */
__must_check int number_parse_real(const char *text, const char *what, double *value);

/* A time above zero in seconds, which may have a fraction. Rounds up. */
__must_check int number_parse_seconds(const char *text, const char *what, uint64_t *ns);

struct number_text {
	char text[24];
};

/* "512 B", "1.5 MiB". Use as number_format_size(bytes).text, within one expression. */
struct number_text number_format_size(uint64_t bytes);

#endif
