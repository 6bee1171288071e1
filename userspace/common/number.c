// SPDX-License-Identifier: MIT
#include "common/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"

#define MAX_SECONDS 1e9

static const char size_prefixes[] = "KMGT";

/* Returns the text after the digits, or NULL if there are none. */
static const char *scan_digits(const char *text, uint64_t *value, bool *overflow)
{
	bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, hex ? 16 : 10);
	*overflow = errno == ERANGE;
	return end;
}

int number_parse_unsigned(const char *text, const char *what, uint64_t min, uint64_t max,
			  uint64_t *value)
{
	bool overflow;
	const char *end = scan_digits(text, value, &overflow);

	if (!end || *end || overflow || *value < min || *value > max)
		return error_set(EINVAL,
				 "%s must be a whole number from %" PRIu64 " to %" PRIu64
				 ", not '%s'",
				 what, min, max, text);
	return 0;
}

int number_parse_signed(const char *text, const char *what, int64_t min, int64_t max,
			int64_t *value)
{
	bool negative = text[0] == '-', overflow;
	uint64_t magnitude;
	const char *end = scan_digits(text + (negative || text[0] == '+'), &magnitude, &overflow);

	if (!end || *end || overflow ||
	    __builtin_mul_overflow(magnitude, negative ? -1 : 1, value) || *value < min ||
	    *value > max)
		return error_set(EINVAL,
				 "%s must be a whole number from %" PRId64 " to %" PRId64
				 ", not '%s'",
				 what, min, max, text);
	return 0;
}

/* Returns 0 for no known unit. "MB" is one: half the world means 1000 by it. */
static uint64_t size_unit(const char *unit)
{
	const char *prefix;

	if (!*unit)
		return 1;
	prefix = strchr(size_prefixes, toupper((unsigned char)*unit));
	if (!prefix || (unit[1] && strcasecmp(unit + 1, "iB") != 0))
		return 0;
	return KIB << (10 * (prefix - size_prefixes));
}

int number_parse_size(const char *text, const char *what, uint64_t *bytes)
{
	bool overflow;
	const char *end = scan_digits(text, bytes, &overflow);
	uint64_t unit = end ? size_unit(end) : 0;

	if (!unit)
		return error_set(
			EINVAL,
			"%s must be a whole number of bytes, such as 4096, 64K or 2GiB, not '%s'",
			what, text);
	if (overflow || __builtin_mul_overflow(*bytes, unit, bytes))
		return error_set(EINVAL, "%s must be less than 2^64 bytes, not '%s'", what, text);
	return 0;
}

int number_parse_real(const char *text, const char *what, double *value)
{
	char *end;

	*value = strtod(text, &end);
	if (end == text || *end || isspace((unsigned char)text[0]) || !isfinite(*value))
		return error_set(EINVAL, "%s must be a finite number, such as 2 or 0.5, not '%s'",
				 what, text);
	return 0;
}

int number_parse_seconds(const char *text, const char *what, uint64_t *ns)
{
	double seconds;

	if (number_parse_real(text, what, &seconds) || seconds <= 0 || seconds > MAX_SECONDS)
		return error_set(EINVAL,
				 "%s must be seconds above 0 and up to %.0f, such as 0.5, not '%s'",
				 what, MAX_SECONDS, text);
	*ns = (uint64_t)ceil(seconds * NS_PER_S);
	return 0;
}

struct number_text number_format_size(uint64_t bytes)
{
	struct number_text result;
	double value = (double)bytes / KIB;
	const char *prefix = size_prefixes;

	if (bytes < KIB) {
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " B", bytes);
		return result;
	}
	for (; value >= KIB && prefix[1]; prefix++)
		value /= KIB;
	snprintf(result.text, sizeof(result.text), "%.*f %ciB", value != floor(value), value,
		 *prefix);
	return result;
}
