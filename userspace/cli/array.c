// SPDX-License-Identifier: MIT
#include "cli/array.h"

#include <inttypes.h>
#include <string.h>

#include "common/error.h"

static bool name_ends_in(const char *path, const char *ending)
{
	return !strcasecmp(strrchr(path, '.') ?: "", ending);
}

bool array_is_named(const char *path)
{
	return name_ends_in(path, ".npy");
}

static int refuse_size(const struct array *array, const struct input *input, uint64_t size)
{
	error_set(
		EINVAL,
		"'%s' has %" PRIu64 " bytes of data%s, and its %s array of shape %s takes %" PRIu64,
		input->name, size, input->sized || size < npy_bytes(&array->npy) ? "" : " or more",
		npy_type_text(&array->npy).text, npy_shape_text(&array->npy).text,
		npy_bytes(&array->npy));
	return error_remedy("check that the file is whole, and holds one array");
}

static int raw_open(struct array *array, struct input *input)
{
	if (array_is_named(input->name) || name_ends_in(input->name, ".npz")) {
		error_set(EINVAL, "'%s' is named as NumPy's files are, but has no .npy header",
			  input->name);
		return error_remedy(
			"save one array with numpy.save(); if these are raw bytes, give the file another ending");
	}
	if (input->sized && lseek(input->fd, -(off_t)array->start_bytes, SEEK_CUR) < 0)
		return error_system(errno, "cannot read '%s'", input->name);
	if (input->sized)
		array->start_bytes = 0;
	input->position = 0;
	return 0;
}

/* After the magic number. */
static int header_read(struct npy *npy, struct input *input)
{
	uint8_t header[NPY_MAX_HEADER_BYTES];
	int size, ret = input_read_exact(input, header + NPY_MAGIC_BYTES,
					 NPY_START_BYTES - NPY_MAGIC_BYTES);

	if (ret)
		return ret;
	size = npy_header_size(header);
	if (size < 0)
		return error_context("'%s'", input->name);
	ret = input_read_exact(input, header + NPY_START_BYTES, size - NPY_START_BYTES);
	if (!ret && npy_parse(npy, header, size))
		return error_context("'%s'", input->name);
	return ret;
}

int array_open(struct array *array, struct input *input)
{
	int ret;

	*array = (struct array){};
	ret = input_read(input, array->start, sizeof(array->start), &array->start_bytes);
	if (ret || memcmp(array->start, NPY_MAGIC, NPY_MAGIC_BYTES) != 0)
		return ret ?: raw_open(array, input);
	array->start_bytes = 0;
	ret = header_read(&array->npy, input);
	if (ret)
		return ret;
	if (input->sized)
		input->size -= input->position;
	input->position = 0;
	if (input->sized && input->size != npy_bytes(&array->npy))
		return refuse_size(array, input, input->size);
	return 0;
}

int array_read(struct array *array, struct input *input, void *data, size_t length, size_t *got)
{
	size_t early = array->start_bytes;
	int ret = input_read(input, mempcpy(data, array->start, early), length - early, got);

	array->start_bytes = 0;
	input->position += early;
	*got += early;
	if (ret || !array->npy.kind || input->position == npy_bytes(&array->npy))
		return ret;
	if (*got < length || input->position > npy_bytes(&array->npy))
		return refuse_size(array, input, input->position);
	return 0;
}

int array_write_header(struct output *output, const struct npy *npy)
{
	uint8_t header[NPY_MAX_HEADER_BYTES];

	return npy->kind ? output_write(output, header, npy_format(npy, header)) : 0;
}
