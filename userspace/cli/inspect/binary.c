// SPDX-License-Identifier: MIT
#include "cli/inspect/binary.h"

#include <sys/mman.h>

#include "cli/input.h"
#include "common/error.h"

static int content_map(struct binary *binary, struct input *input)
{
	void *data;
	int ret = input_measure(input);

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
	if (image_list_parse(&binary->images, binary->content.data, binary->content.size))
		return error_context("'%s'", binary->path);
	if (binary->images.format == IMAGE_FORMAT_SOURCE) {
		error_set(ENOEXEC, "'%s' is text, but not PTX, so it holds no images",
			  binary->path);
		return error_remedy(
			"if it is source, 'safedma warm' shows which devices compile it");
	}
	if (binary->images.format == IMAGE_FORMAT_UNKNOWN) {
		error_set(ENOEXEC, "'%s' is no cubin, PTX, fatbin, executable or shared library",
			  binary->path);
		return error_remedy("if it is an archive or compressed, unpack it first");
	}
	return 0;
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
