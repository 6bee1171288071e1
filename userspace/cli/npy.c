// SPDX-License-Identifier: MIT
#include "cli/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/error.h"

#define VERSION_AT 6
#define LENGTH_AT 8
#define DATA_ALIGNMENT 64

enum key {
	KEY_TYPE = 1 << 0,
	KEY_ORDER = 1 << 1,
	KEY_SHAPE = 1 << 2,
	KEY_ALL = (1 << 3) - 1,
};

/* The header's text is a Python dictionary. */
struct reader {
	const char *at;
	unsigned int keys;
	bool fortran_order;
};

static int refuse_header(const char *cause)
{
	error_set(EINVAL, "its .npy header %s", cause);
	return error_remedy("save the array again with numpy.save()");
}

static size_t text_start(const uint8_t *header)
{
	return LENGTH_AT + (header[VERSION_AT] == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
}

int npy_header_size(const uint8_t start[NPY_START_BYTES])
{
	uint64_t size = 0;

	if (start[VERSION_AT] < 1 || start[VERSION_AT] > 3)
		return refuse_header("is of an unknown version");
	for (size_t at = text_start(start); at-- > LENGTH_AT;)
		size = size << 8 | start[at];
	size += text_start(start);
	if (size < NPY_START_BYTES || size > NPY_MAX_HEADER_BYTES)
		return refuse_header("has a length that no array of numbers needs");
	return (int)size;
}

static bool take(struct reader *reader, const char *word)
{
	reader->at += strspn(reader->at, " \t\r\n");
	if (strncmp(reader->at, word, strlen(word)) != 0)
		return false;
	reader->at += strlen(word);
	return true;
}

static bool take_string(struct reader *reader, char *text, size_t size)
{
	const char *end;

	if (!take(reader, "'") && !take(reader, "\""))
		return false;
	end = strchr(reader->at, reader->at[-1]);
	if (!end)
		return false;
	snprintf(text, size, "%.*s", (int)(end - reader->at), reader->at);
	reader->at = end + 1;
	return true;
}

static int type_read(struct reader *reader, struct npy *npy)
{
	char text[24] = "", *end;

	if (take(reader, "[")) {
		error_set(EINVAL, "its array holds records, and not numbers");
		return error_remedy(
			"save array.view('uint8'), or write raw bytes with array.tofile()");
	}
	if (!take_string(reader, text, sizeof(text)) || strlen(text) < 2 || !strchr("<>|=", *text))
		return refuse_header("names no type");
	npy->kind = text[1];
	npy->item_bytes = MIN(strtoul(text + 2, &end, 10), UINT8_MAX);
	if (*end || !npy_type(npy)) {
		error_set(EINVAL, "its array has the type '%s', which no kernel takes", text);
		return error_remedy(
			"convert it with astype(), to integers or floats of up to 64 bits");
	}
	if (*text != '>' || npy->item_bytes == 1)
		return 0;
	error_set(EINVAL, "its array has the big-endian type '%s'", text);
	return error_remedy("convert it with astype('<%s')", text + 1);
}

static int shape_read(struct reader *reader, struct npy *npy)
{
	bool parted = take(reader, "(");

	for (npy->dimensions = 0; !take(reader, ")"); parted = take(reader, ",")) {
		char *end;

		if (!parted || !isdigit((unsigned char)*reader->at))
			return refuse_header("has no shape");
		if (npy->dimensions == NPY_MAX_DIMENSIONS)
			return refuse_header("has more than 32 dimensions");
		npy->shape[npy->dimensions++] = strtoull(reader->at, &end, 10);
		/* As Python 2 wrote them. */
		reader->at = end + (*end == 'L');
	}
	return 0;
}

static int entry_read(struct reader *reader, struct npy *npy)
{
	char key[16];

	if (!take_string(reader, key, sizeof(key)) || !take(reader, ":"))
		return refuse_header("is damaged");
	if (!strcmp(key, "descr")) {
		reader->keys |= KEY_TYPE;
		return type_read(reader, npy);
	}
	if (!strcmp(key, "shape")) {
		reader->keys |= KEY_SHAPE;
		return shape_read(reader, npy);
	}
	reader->keys |= KEY_ORDER;
	reader->fortran_order = take(reader, "True");
	if (strcmp(key, "fortran_order") != 0 || !(reader->fortran_order || take(reader, "False")))
		return refuse_header("is damaged");
	return 0;
}

static int order_check(const struct npy *npy)
{
	unsigned int long_sides = 0;

	for (uint32_t i = 0; i < npy->dimensions; i++)
		long_sides += npy->shape[i] > 1;
	if (long_sides < 2)
		return 0;
	error_set(EINVAL, "its array is in Fortran order, column by column");
	return error_remedy("save numpy.ascontiguousarray() of it");
}

int npy_parse(struct npy *npy, const uint8_t *header, size_t size)
{
	char text[NPY_MAX_HEADER_BYTES + 1];
	struct reader reader = { .at = text };
	bool parted;

	*npy = (struct npy){};
	snprintf(text, sizeof(text), "%.*s", (int)(size - text_start(header)),
		 header + text_start(header));
	for (parted = take(&reader, "{"); !take(&reader, "}"); parted = take(&reader, ",")) {
		int ret = parted ? entry_read(&reader, npy) : refuse_header("is damaged");

		if (ret)
			return ret;
	}
	if (reader.keys != KEY_ALL)
		return refuse_header("lacks the type, the order or the shape");
	if (npy_bytes(npy) == UINT64_MAX)
		return refuse_header("has a shape that overflows");
	return reader.fortran_order ? order_check(npy) : 0;
}

size_t npy_format(const struct npy *npy, uint8_t header[NPY_MAX_HEADER_BYTES])
{
	const size_t start = LENGTH_AT + sizeof(uint16_t);
	size_t used = start + snprintf((char *)header + start, NPY_MAX_HEADER_BYTES - start,
				       "{'descr': '%c%c%u', 'fortran_order': False, 'shape': %s, }",
				       npy->item_bytes == 1 ? '|' : '<', npy->kind, npy->item_bytes,
				       npy_shape_text(npy).text);
	size_t size = roundup(used + 1, DATA_ALIGNMENT);

	/* Version 1.0: the NUL is its second number. */
	memcpy(header, NPY_MAGIC "\1", sizeof(NPY_MAGIC "\1"));
	header[LENGTH_AT] = (size - start) & UINT8_MAX;
	header[LENGTH_AT + 1] = (size - start) >> 8;
	memset(header + used, ' ', size - used);
	header[size - 1] = '\n';
	return size;
}

struct npy npy_vector(enum safedma_type type, uint64_t count)
{
	return (struct npy){ (char)type_class(type), type_bytes(type), 1, { count } };
}

uint64_t npy_bytes(const struct npy *npy)
{
	uint64_t bytes = npy->item_bytes;

	for (uint32_t i = 0; i < npy->dimensions; i++) {
		if (npy->shape[i] == UINT64_MAX ||
		    __builtin_mul_overflow(bytes, npy->shape[i], &bytes))
			return UINT64_MAX;
	}
	return bytes;
}

enum safedma_type npy_type(const struct npy *npy)
{
	if (npy->kind == 'b')
		return npy->item_bytes == 1 ? SAFEDMA_TYPE_U8 : SAFEDMA_TYPE_UNKNOWN;
	if (npy->kind == 'c')
		return npy->item_bytes % 8 ? SAFEDMA_TYPE_UNKNOWN :
					     type_find(TYPE_REAL, npy->item_bytes / 2);
	return type_find((enum type_class)npy->kind, npy->item_bytes);
}

bool npy_same_shape(const struct npy *a, const struct npy *b)
{
	return a->dimensions == b->dimensions &&
	       !memcmp(a->shape, b->shape, a->dimensions * sizeof(*a->shape));
}

struct npy_text npy_shape_text(const struct npy *npy)
{
	struct npy_text shape = { "(" };
	size_t used = 1;

	for (uint32_t i = 0; i < npy->dimensions; i++)
		used += snprintf(shape.text + used, sizeof(shape.text) - used, "%s%" PRIu64,
				 i ? ", " : "", npy->shape[i]);
	snprintf(shape.text + used, sizeof(shape.text) - used, "%s)",
		 npy->dimensions == 1 ? "," : "");
	return shape;
}

struct npy_text npy_type_text(const struct npy *npy)
{
	struct npy_text type = { "bool" };
	const char *name = npy->kind == 'i' ? "int" :
			   npy->kind == 'u' ? "uint" :
			   npy->kind == 'f' ? "float" :
					      "complex";

	if (npy->kind != 'b')
		snprintf(type.text, sizeof(type.text), "%s%u", name, 8 * npy->item_bytes);
	return type;
}
