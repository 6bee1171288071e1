// SPDX-License-Identifier: MIT
#include "cli/launch/argument.h"

#include <endian.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "common/number.h"
#include "common/error.h"

static void value_store(struct argument *argument, uint64_t bits)
{
	bits = htole64(bits);
	memcpy(argument->value, &bits, argument->bytes);
}

static int unsigned_parse(struct argument *argument, const char *text)
{
	uint64_t value;
	int ret = number_parse_unsigned(text, "the value", 0,
					UINT64_MAX >> (64 - 8 * argument->bytes), &value);

	if (!ret)
		value_store(argument, value);
	return ret;
}

static int signed_parse(struct argument *argument, const char *text)
{
	int64_t max = INT64_MAX >> (64 - 8 * argument->bytes), value;
	int ret = number_parse_signed(text, "the value", -max - 1, max, &value);

	if (!ret)
		value_store(argument, value);
	return ret;
}

static int real_parse(struct argument *argument, const char *text)
{
	bool special = !strcasecmp(text + (*text == '-'), "inf") || !strcasecmp(text, "nan");
	union {
		double value;
		uint64_t bits;
	} wide = { strtod(text, NULL) };
	/* Not by way of the double, which would round twice. */
	union {
		float value;
		uint32_t bits;
	} narrow = { strtof(text, NULL) };
	int ret = special ? 0 : number_parse_real(text, "the value", &wide.value);

	if (ret)
		return ret;
	if (argument->bytes == sizeof(float) && !special && isinf(narrow.value))
		return error_set(EINVAL, "the value is too large for a float32; f64 holds it");
	value_store(argument, argument->bytes == sizeof(float) ? narrow.bits : wide.bits);
	return 0;
}

static int bytes_parse(struct argument *argument, const char *text)
{
	int ret = number_parse_size(text, "the size", &argument->bytes);

	if (!ret && !argument->bytes)
		return error_set(EINVAL, "the size must be 1 byte or more");
	return ret;
}

static int path_take(struct argument *argument, const char *text, size_t length)
{
	if (!length)
		return error_set(EINVAL, "the file's name is missing");
	argument->path = strndup(text, length);
	return argument->path ? 0 : error_no_memory();
}

static int path_parse(struct argument *argument, const char *text)
{
	return path_take(argument, text, strlen(text));
}

/* The last colon counts, so that a path may have others. */
static int path_and_bytes_parse(struct argument *argument, const char *text)
{
	const char *colon = strrchr(text, ':');

	if (!colon)
		return error_set(EINVAL, "an output needs its size, as in out:FILE:BYTES");
	return bytes_parse(argument, colon + 1) ?: path_take(argument, text, colon - text);
}

static const struct {
	const char *prefix;
	enum argument_kind kind;
	unsigned int bytes;
	int (*parse)(struct argument *argument, const char *text);
} forms[] = {
	{ "in:", ARGUMENT_IN, 0, path_parse },
	{ "out:", ARGUMENT_OUT, 0, path_and_bytes_parse },
	{ "inout:", ARGUMENT_INOUT, 0, path_parse },
	{ "local:", ARGUMENT_LOCAL, 0, bytes_parse },
	{ "u8:", ARGUMENT_SCALAR, 1, unsigned_parse },
	{ "u16:", ARGUMENT_SCALAR, 2, unsigned_parse },
	{ "u32:", ARGUMENT_SCALAR, 4, unsigned_parse },
	{ "u64:", ARGUMENT_SCALAR, 8, unsigned_parse },
	{ "i8:", ARGUMENT_SCALAR, 1, signed_parse },
	{ "i16:", ARGUMENT_SCALAR, 2, signed_parse },
	{ "i32:", ARGUMENT_SCALAR, 4, signed_parse },
	{ "i64:", ARGUMENT_SCALAR, 8, signed_parse },
	{ "f32:", ARGUMENT_SCALAR, 4, real_parse },
	{ "f64:", ARGUMENT_SCALAR, 8, real_parse },
};

int argument_parse(struct argument *argument, const char *text)
{
	*argument = (struct argument){};
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t length = strlen(forms[i].prefix);

		if (strncmp(text, forms[i].prefix, length) != 0)
			continue;
		argument->kind = forms[i].kind;
		argument->bytes = forms[i].bytes;
		return forms[i].parse(argument, text + length) ?
			       error_context("argument '%s'", text) :
			       0;
	}
	return error_set(
		EINVAL,
		"argument '%s' is none of in:FILE, out:FILE:BYTES, inout:FILE, local:BYTES and TYPE:VALUE, where TYPE is u8 to u64, i8 to i64, f32 or f64",
		text);
}

void argument_free(struct argument *argument)
{
	free(argument->path);
	argument->path = NULL;
}

int argument_parse_sizes(const char *text, const char *what, uint64_t max,
			 uint64_t sizes[LAUNCH_DIMENSIONS])
{
	char *copy = strdup(text), *rest = copy;
	int ret = copy ? 0 : error_no_memory();

	memset(sizes, 0, LAUNCH_DIMENSIONS * sizeof(*sizes));
	for (size_t i = 0; !ret && rest; i++) {
		const char *word = strsep(&rest, ",");

		if (i == LAUNCH_DIMENSIONS)
			ret = error_set(EINVAL, "%s takes at most three sizes, not '%s'", what,
					text);
		/* Or 100,000 with a thousands separator would be 100 by 0, and 1,024 one by 24. */
		else if (i && word[0] == '0' && word[1] >= '0' && word[1] <= '9')
			ret = error_set(EINVAL,
					"%s takes X,Y,Z with no thousands separators, not '%s'",
					what, text);
		else
			ret = number_parse_unsigned(word, what, 1, max, &sizes[i]);
	}
	free(copy);
	return ret;
}
