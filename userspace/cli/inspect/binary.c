// SPDX-License-Identifier: MIT
#include "cli/inspect/binary.h"

#include <sys/mman.h>

#include "cli/input.h"
#include "cli/inspect/unpack.h"
#include "common/error.h"

static int format_check(const char *name, const void *data, size_t size)
{
	enum image_format format = image_format_detect(data, size);

	if (bytes_start_with((struct bytes){ data, size }, "!<thin>\n")) {
		error_set(ENOEXEC, "'%s' is a thin archive, which only names its members", name);
		return error_remedy("inspect the files that 'ar t' lists");
	}
	if (format == IMAGE_FORMAT_SOURCE) {
		error_set(ENOEXEC, "'%s' is text, but not PTX, so it holds no images", name);
		return error_remedy(
			"if it is source, 'safedma warm' shows which devices compile it");
	}
	if (format == IMAGE_FORMAT_UNKNOWN) {
		error_set(ENOEXEC, "'%s' is no cubin, PTX, fatbin, executable or library", name);
		return error_remedy("if it is a package or compressed, unpack it first");
	}
	return 0;
}

static int content_map(struct binary *binary, struct input *input)
{
	void *data;
	int ret = input_measure_if(input, format_check);

	if (ret)
		return ret;
	if (!input->size) {
		error_set(ENOEXEC, "'%s' is empty", input->name);
		return error_remedy("copy or build it again");
	}
	if (fstat(input->fd, &binary->status))
		return error_system(errno, "cannot read '%s'", input->name);
	data = mmap(NULL, binary->status.st_size, PROT_READ, MAP_PRIVATE, input->fd, 0);
	if (data == MAP_FAILED)
		return error_system(errno, "cannot read '%s'", input->name);
	binary->content = (struct bytes){ data, binary->status.st_size };
	return 0;
}

static int images_read(struct binary *binary)
{
	const struct bytes content = binary->content;
	int ret = format_check(binary->path, content.data, content.size);

	if (!ret && (image_list_parse(&binary->images, content.data, content.size) ||
		     unpack_images(&binary->images, content.data)))
		return error_context("'%s'", binary->path);
	return ret;
}

bool binary_is_nvidias(const struct binary *binary)
{
	static const char *const names[] = {
		"libcublas", "libcudadevrt", "libcudnn",    "libcudss",	   "libcufft",
		"libcufile", "libcurand",    "libcusolver", "libcusparse", "libcutensor",
		"libnccl",   "libnpp",	     "libnvinfer",  "libnvjpeg",   "libnvshmem",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strncmp(basename(binary->path), names[i], strlen(names[i])))
			return true;
	}
	return false;
}

int binary_open(const char *path, const struct binary *parent, struct binary **binary)
{
	struct binary *new = calloc(1, sizeof(*new));
	struct input input;
	int ret;

	*binary = NULL;
	if (!new)
		return error_no_memory();
	new->parent = parent;
	new->path = strdup(path);
	ret = new->path ? input_open(&input, path) : error_no_memory();
	if (!ret) {
		ret = content_map(new, &input) ?: images_read(new);
		input_close(&input);
	}
	if (ret)
		binary_close(new);
	else
		*binary = new;
	return ret;
}

bool binary_holds_images(const struct binary *binary)
{
	while (binary && !binary->images.count)
		binary = binary->next;
	return binary;
}

void binary_close(struct binary *binary)
{
	while (binary) {
		struct binary *next = binary->next;

		image_list_free(&binary->images);
		if (binary->content.size)
			munmap((void *)binary->content.data, binary->content.size);
		free(binary->path);
		free(binary);
		binary = next;
	}
}
