// SPDX-License-Identifier: MIT
#include "cli/launch/argument.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "common/number.h"
#include "common/error.h"

#define MAX_LANES 16

static void value_store(struct argument *argument, uint64_t bits)
{
	bits = htole64(bits);
	memcpy(argument->value + argument->value_bytes, &bits, type_bytes(argument->type));
	argument->value_bytes += type_bytes(argument->type);
}

static int unsigned_parse(struct argument *argument, const char *text)
{
	uint64_t value;
	int ret = number_parse_unsigned(
		text, "the value", 0, UINT64_MAX >> (64 - 8 * type_bytes(argument->type)), &value);

	if (!ret)
		value_store(argument, value);
	return ret;
}

static int signed_parse(struct argument *argument, const char *text)
{
	int64_t max = INT64_MAX >> (64 - 8 * type_bytes(argument->type)), value;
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
	if (argument->type == SAFEDMA_TYPE_F32 && !special && isinf(narrow.value))
		return error_set(EINVAL, "the value is too large for a float32; f64 holds it");
	value_store(argument, argument->type == SAFEDMA_TYPE_F32 ? narrow.bits : wide.bits);
	return 0;
}

static int lane_parse(struct argument *argument, const char *text)
{
	if (argument->value_bytes == MAX_LANES * type_bytes(argument->type))
		return error_set(EINVAL, "a vector has at most %d values", MAX_LANES);
	if (type_class(argument->type) == TYPE_REAL)
		return real_parse(argument, text);
	if (type_class(argument->type) == TYPE_SIGNED)
		return signed_parse(argument, text);
	return unsigned_parse(argument, text);
}

/* The type of "TYPE:...", if values of it can be written. */
static enum safedma_type value_type(const char *text)
{
	enum safedma_type type = type_by_name(text, strcspn(text, ":"));

	return type == SAFEDMA_TYPE_F16 || !strchr(text, ':') ? SAFEDMA_TYPE_UNKNOWN : type;
}

/* Takes the @length bytes of "TYPE:VALUE[,VALUE...]". */
static int value_parse(struct argument *argument, const char *text, size_t length)
{
	char *copy = strndup(text, length), *rest = copy;
	int ret = copy ? 0 : error_no_memory();

	argument->type = value_type(text);
	strsep(&rest, ":");
	while (!ret && rest)
		ret = lane_parse(argument, strsep(&rest, ","));
	free(copy);
	return ret;
}

static int scalar_parse(struct argument *argument, const char *text)
{
	int ret = value_parse(argument, text, strlen(text));

	argument->bytes = argument->value_bytes;
	return ret;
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

/* "480x640xf32" */
static int shape_parse(struct argument *argument, const char *text, enum safedma_type type)
{
	char *copy = strndup(text, strrchr(text, 'x') - text), *rest = copy;
	struct npy *npy = &argument->npy;
	int ret = copy ? 0 : error_no_memory();

	*npy = npy_vector(type, 0);
	for (npy->dimensions = 0; !ret && rest; npy->dimensions++) {
		if (npy->dimensions == NPY_MAX_DIMENSIONS)
			ret = error_set(EINVAL, "a shape has at most %d sides", NPY_MAX_DIMENSIONS);
		else
			ret = number_parse_unsigned(strsep(&rest, "x"), "a side of the shape", 1,
						    UINT64_MAX, &npy->shape[npy->dimensions]);
	}
	free(copy);
	if (ret)
		return ret;
	argument->bytes = npy_bytes(npy);
	return argument->bytes == UINT64_MAX ? error_set(EINVAL, "the shape overflows") : 0;
}

static int size_parse(struct argument *argument, const char *text)
{
	const char *last = strrchr(text, 'x');
	enum safedma_type type =
		last ? type_by_name(last + 1, strlen(last + 1)) : SAFEDMA_TYPE_UNKNOWN;

	/* 0xf32 is a number. */
	if (type && strncmp(text, "0x", 2) != 0)
		return shape_parse(argument, text, type);
	return bytes_parse(argument, text);
}

/* The last colon counts, so that a path may have others. */
static int path_and_bytes_parse(struct argument *argument, const char *text)
{
	const char *colon = strrchr(text, ':');

	if (!colon)
		return error_set(EINVAL, "an output needs its size, as in out:FILE:BYTES");
	return size_parse(argument, colon + 1) ?: path_take(argument, text, colon - text);
}

static int fill_parse(struct argument *argument, const char *text)
{
	const char *colon = value_type(text) ? strchr(strchr(text, ':') + 1, ':') : NULL;
	int ret;

	if (!colon)
		return error_set(EINVAL, "write it as fill:TYPE:VALUE:FILE:BYTES");
	ret = value_parse(argument, text, colon - text) ?:
							  path_and_bytes_parse(argument, colon + 1);
	if (ret)
		return ret;
	if (argument->npy.kind && npy_type(&argument->npy) != argument->type)
		return error_set(EINVAL, "the value and the shape have different types");
	if (!powerof2(argument->value_bytes) || argument->bytes % argument->value_bytes)
		return error_set(EINVAL,
				 "the value must have 1, 2, 4, 8 or 16 lanes, and divide the size");
	return 0;
}

static const struct {
	const char *prefix;
	enum argument_kind kind;
	int (*parse)(struct argument *argument, const char *text);
} forms[] = {
	{ "in:", ARGUMENT_IN, path_parse },	   { "out:", ARGUMENT_OUT, path_and_bytes_parse },
	{ "fill:", ARGUMENT_OUT, fill_parse },	   { "inout:", ARGUMENT_INOUT, path_parse },
	{ "local:", ARGUMENT_LOCAL, bytes_parse }, { "bytes:", ARGUMENT_STRUCT, path_parse },
};

static int argument_finish(struct argument *argument, const char *text, int ret)
{
	if (!ret)
		return 0;
	argument_free(argument);
	return error_context("argument '%s'", text);
}

int argument_parse(struct argument *argument, const char *text)
{
	*argument = (struct argument){ .kind = ARGUMENT_NULL };
	if (!strcmp(text, "null"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t length = strlen(forms[i].prefix);

		if (strncmp(text, forms[i].prefix, length) != 0)
			continue;
		argument->kind = forms[i].kind;
		return argument_finish(argument, text, forms[i].parse(argument, text + length));
	}
	argument->kind = ARGUMENT_SCALAR;
	if (value_type(text))
		return argument_finish(argument, text, scalar_parse(argument, text));
	return error_set(
		EINVAL,
		"argument '%s' is none of in:FILE, out:FILE:BYTES, fill:TYPE:VALUE:FILE:BYTES, inout:FILE, local:BYTES, bytes:FILE, null and TYPE:VALUE, where TYPE is u8 to u64, i8 to i64, f32 or f64",
		text);
}

void argument_free(struct argument *argument)
{
	free(argument->path);
	free(argument->loaded);
	argument->path = argument->loaded = NULL;
}

struct safedma_arg argument_describe(const struct argument *argument)
{
	switch (argument->kind) {
	case ARGUMENT_SCALAR:
		return (struct safedma_arg)SAFEDMA_ARG_TYPED(argument->type, argument->value,
							     argument->bytes);
	case ARGUMENT_STRUCT:
		return (struct safedma_arg)SAFEDMA_ARG_TYPED(SAFEDMA_TYPE_BYTES, argument->loaded,
							     argument->bytes);
	case ARGUMENT_LOCAL:
		return (struct safedma_arg)SAFEDMA_ARG_LOCAL(argument->bytes);
	case ARGUMENT_NULL:
		return (struct safedma_arg)SAFEDMA_ARG_NULL;
	default:
		return (struct safedma_arg)SAFEDMA_ARG_TYPED_BUFFER(npy_type(&argument->npy) ?:
									    argument->type   ?:
									    SAFEDMA_TYPE_BYTES,
								    NULL);
	}
}

static int count_parse(const char *word, const char *what, uint64_t min, uint64_t max,
		       uint64_t *count)
{
	if (!number_parse_size(word, what, count) && *count >= min && *count <= max)
		return 0;
	return error_set(EINVAL,
			 "%s must be a whole number from %" PRIu64 " to %" PRIu64
			 ", such as 4096 or 1M, not '%s'",
			 what, min, max, word);
}

static int counts_parse(const char *text, const char *what, uint64_t min, uint64_t max,
			uint64_t counts[LAUNCH_DIMENSIONS])
{
	char *copy = strdup(text), *rest = copy;
	int ret = copy ? 0 : error_no_memory();

	memset(counts, 0, LAUNCH_DIMENSIONS * sizeof(*counts));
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
			ret = count_parse(word, what, min, max, &counts[i]);
	}
	free(copy);
	return ret;
}

int argument_parse_offsets(const char *text, const char *what, uint64_t offsets[LAUNCH_DIMENSIONS])
{
	return counts_parse(text, what, 0, UINT64_MAX, offsets);
}

int argument_parse_sizes(const char *text, const char *what, uint64_t max,
			 uint64_t sizes[LAUNCH_DIMENSIONS])
{
	return counts_parse(text, what, 1, max, sizes);
}
