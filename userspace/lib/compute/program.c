// SPDX-License-Identifier: MIT
#include "lib/compute/program.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "image/image.h"
#include "lib/compute/tether.h"
#include "lib/name.h"
#include "protocol/bundle.h"

#define PROGRAM_MAX_FILE_BYTES (2 * GIB)

struct safedma_program {
	_Atomic unsigned int references;
	/* Guards freezing, which any thread may be the first to ask for. */
	pthread_mutex_t lock;
	struct bundle_writer writer;
	unsigned int form_count;
	unsigned int define_count;
	unsigned int folder_count;
	char *folders[PROTOCOL_MAX_FOLDERS];
	/* A bit for each enum safedma_backend. */
	unsigned int backends;
	/* The frozen bundle, or -1. */
	int fd;
};

const char *safedma_form_name(uint32_t form)
{
	static const char *const names[] = {
		[SAFEDMA_FORM_CUDA_SOURCE] = "CUDA source",
		[SAFEDMA_FORM_PTX] = "PTX",
		[SAFEDMA_FORM_CUBIN] = "cubin",
		[SAFEDMA_FORM_FATBIN] = "fatbin",
		[SAFEDMA_FORM_OPENCL_SOURCE] = "OpenCL source",
		[SAFEDMA_FORM_OPENCL_BINARY] = "OpenCL binary",
	};

	return NAME_OF(names, form);
}

int safedma_program_new(struct safedma_program **out)
{
	struct safedma_program *program = malloc(sizeof(*program));

	*out = NULL;
	if (!program)
		return error_no_memory();
	*program = (struct safedma_program){ .references = 1,
					     .lock = PTHREAD_MUTEX_INITIALIZER,
					     .fd = -1 };
	*out = program;
	return 0;
}

struct safedma_program *program_get(struct safedma_program *program)
{
	atomic_fetch_add(&program->references, 1);
	return program;
}

void safedma_program_free(struct safedma_program *program)
{
	if (!program || atomic_fetch_sub(&program->references, 1) > 1)
		return;
	while (program->folder_count)
		free(program->folders[--program->folder_count]);
	free(program->writer.bytes);
	fd_close(&program->fd);
	free(program);
}

static int program_check_room(const struct safedma_program *program, unsigned int count,
			      unsigned int limit, const char *what)
{
	if (program->fd >= 0) {
		error_set(EBUSY, "a program cannot change once a device has seen it");
		return error_remedy("add everything first, or make another program");
	}
	if (count < limit)
		return 0;
	error_set(E2BIG, "a program can have at most %u %s", limit, what);
	return error_remedy("give it fewer");
}

static enum safedma_form source_form(const char *name, const void *data, size_t bytes)
{
	static const char cuda_mark[] = "__global__";
	const char *ending = strrchr(name, '.') ?: "";

	if (!strcmp(ending, ".cl"))
		return SAFEDMA_FORM_OPENCL_SOURCE;
	if (!strcmp(ending, ".cu") || memmem(data, bytes, cuda_mark, strlen(cuda_mark)))
		return SAFEDMA_FORM_CUDA_SOURCE;
	return SAFEDMA_FORM_OPENCL_SOURCE;
}

/* Returns the form, or why the bytes are none. */
static int detect_form(const char *name, const void *data, size_t bytes)
{
	struct image_list list;
	size_t count;

	switch (image_format_detect(data, bytes)) {
	case IMAGE_FORMAT_SOURCE:
		return source_form(name, data, bytes);
	case IMAGE_FORMAT_PTX:
		return SAFEDMA_FORM_PTX;
	case IMAGE_FORMAT_CUBIN:
		return SAFEDMA_FORM_CUBIN;
	case IMAGE_FORMAT_FATBIN:
		return SAFEDMA_FORM_FATBIN;
	case IMAGE_FORMAT_ELF:
	case IMAGE_FORMAT_ARCHIVE:
		if (image_list_parse(&list, data, bytes))
			return error_context("%s", name);
		count = list.count;
		image_list_free(&list);
		return count ? SAFEDMA_FORM_FATBIN : SAFEDMA_FORM_OPENCL_BINARY;
	default:
		return SAFEDMA_FORM_OPENCL_BINARY;
	}
}

/* Returns the form that it was added as. */
static int program_add_form(struct safedma_program *program, int form, const char *name,
			    const void *data, size_t bytes)
{
	int ret = program_check_room(program, program->form_count, BUNDLE_MAX_FORMS, "forms");

	if (ret)
		return ret;
	if (!bytes) {
		error_set(ENOEXEC, "%s is empty", name);
		return error_remedy("give CUDA or OpenCL source, or a binary built from it");
	}
	if (form < SAFEDMA_FORM_DETECT || form > SAFEDMA_FORM_OPENCL_BINARY) {
		error_set(EINVAL, "%s is given as form %d, which this library lacks", name, form);
		return error_remedy("use a value of enum safedma_form");
	}
	form = form ?: detect_form(name, data, bytes);
	ret = form < 0 ? form : bundle_append(&program->writer, form, name, data, bytes);
	if (ret)
		return ret;
	program->form_count++;
	program->backends |= 1U << (form < SAFEDMA_FORM_OPENCL_SOURCE ? SAFEDMA_BACKEND_CUDA :
									SAFEDMA_BACKEND_OPENCL);
	return form;
}

int safedma_program_add(struct safedma_program *program, enum safedma_form form, const char *name,
			const void *data, size_t bytes)
{
	int ret = program_add_form(program, (int)form, name ?: "the program", data, bytes);

	return MIN(ret, 0);
}

/* To its end, since a pipe has no size. */
static int read_program(int fd, const char *path, char **data, size_t *size)
{
	for (size_t room = 0;;) {
		ssize_t count;

		if (*size == PROGRAM_MAX_FILE_BYTES) {
			error_set(EFBIG, "%s has 2 GiB or more, which no program may", path);
			return error_remedy("name the kernel's source or binary");
		}
		if (*size == room) {
			char *larger = realloc(*data, room = room * 2 ?: 64 * KIB);

			if (!larger)
				return error_no_memory();
			*data = larger;
		}
		count = TEMP_FAILURE_RETRY(read(fd, *data + *size, room - *size));
		if (count <= 0)
			return count ? error_system(errno, "cannot read %s", path) : 0;
		*size += count;
	}
}

static int program_add_folder_of(struct safedma_program *program, const char *path)
{
	char *copy = strdup(path);
	int ret = copy ? safedma_program_add_include(program, dirname(copy)) : error_no_memory();

	free(copy);
	return ret;
}

int safedma_program_add_file(struct safedma_program *program, const char *path)
{
	int ret, fd = open(path, O_RDONLY | O_CLOEXEC);
	char *data = NULL;
	size_t size = 0;

	if (fd < 0)
		return error_system(errno, "cannot open %s", path);
	ret = read_program(fd, path, &data, &size) ?:
		      program_add_form(program, SAFEDMA_FORM_DETECT, path, data, size);
	free(data);
	close(fd);
	if (ret == SAFEDMA_FORM_CUDA_SOURCE || ret == SAFEDMA_FORM_OPENCL_SOURCE)
		return program_add_folder_of(program, path);
	return MIN(ret, 0);
}

int safedma_program_add_include(struct safedma_program *program, const char *folder)
{
	int ret = program_check_room(program, program->folder_count, PROTOCOL_MAX_FOLDERS,
				     "include folders");
	struct stat status;
	char *whole;

	if (ret)
		return ret;
	whole = realpath(folder, NULL);
	if (!whole || stat(whole, &status))
		ret = error_system(errno, "cannot use the include folder %s", folder);
	else if (!S_ISDIR(status.st_mode))
		ret = error_system(ENOTDIR, "cannot use the include folder %s", folder);
	else
		ret = bundle_append(&program->writer, BUNDLE_FOLDER, whole, NULL, 0);
	if (ret)
		free(whole);
	else
		program->folders[program->folder_count++] = whole;
	return ret;
}

int safedma_program_add_define(struct safedma_program *program, const char *definition)
{
	int ret = program_check_room(program, program->define_count, BUNDLE_MAX_DEFINES, "defines");
	size_t length = 0;

	if (ret)
		return ret;
	while (isalnum((unsigned char)definition[length]) || definition[length] == '_')
		length++;
	if (!length || isdigit((unsigned char)*definition) ||
	    (definition[length] && definition[length] != '=') || strpbrk(definition, "\r\n")) {
		error_set(EINVAL, "'%s' is not a definition", definition);
		return error_remedy(
			"write NAME or NAME=VALUE on one line, with a C identifier as NAME");
	}
	ret = bundle_append(&program->writer, BUNDLE_DEFINE, definition, NULL, 0);
	program->define_count += !ret;
	return ret;
}

int program_freeze(struct safedma_program *program)
{
	int ret = 0;

	if (!program->form_count) {
		error_set(EINVAL, "the program is empty");
		return error_remedy("add source or a binary to it first");
	}
	pthread_mutex_lock(&program->lock);
	if (program->fd < 0)
		ret = memfd_from_bytes(program->writer.bytes, program->writer.size, &program->fd);
	if (!ret) {
		free(program->writer.bytes);
		program->writer = (struct bundle_writer){ 0 };
	}
	pthread_mutex_unlock(&program->lock);
	return ret;
}

bool program_suits(const struct safedma_program *program, enum safedma_backend backend)
{
	return program->backends & (1U << backend);
}

int program_send(const struct safedma_program *program, struct safedma_device *device,
		 enum message_type type)
{
	struct message message = { .type = type, .fds = { program->fd }, .fd_count = 1 };
	int ret = 0;

	/* As descriptors too, since a system daemon may see other mounts than its client. */
	for (unsigned int i = 0; !ret && i < program->folder_count; i++) {
		int fd = open(program->folders[i], O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			ret = error_system(errno, "cannot use the include folder %s",
					   program->folders[i]);
		else
			message.fds[message.fd_count++] = fd;
	}
	ret = ret ?: tether_send(device, &message);
	wire_take_fd(&message, 0);
	wire_release(&message);
	return ret;
}

int program_check_fit(const struct safedma_program *program, struct safedma_device *device)
{
	struct message reply;
	int ret = program_send(program, device, MESSAGE_FIT);

	if (!ret)
		ret = tether_receive(device, &reply, SAFEDMA_FOREVER);
	return ret ?: wire_expect(&reply, MESSAGE_DONE);
}
