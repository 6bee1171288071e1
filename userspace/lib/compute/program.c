// SPDX-License-Identifier: MIT
#include "lib/compute/program.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "common/number.h"
#include "lib/compute/form.h"
#include "lib/compute/tether.h"
#include "protocol/bundle.h"

#define PROGRAM_MAX_FILE_BYTES (2 * GIB)
#define PROGRAM_MAX_PIPED_BYTES (256 * MIB)
#define BLANKS " \t\r\n"

struct safedma_program {
	_Atomic unsigned int references;
	/* Guards freezing, which any thread may be the first to ask for. */
	pthread_mutex_t lock;
	struct bundle_writer writer;
	unsigned int form_count;
	unsigned int define_count;
	unsigned int option_count;
	unsigned int instance_count;
	unsigned int folder_count;
	char *folders[PROTOCOL_MAX_FOLDERS];
	/* A bit for each enum safedma_backend. */
	unsigned int backends;
	/* Some source came from memory, and may include headers. */
	bool wants_working_folder;
	/* The name of a file that is of no known kind, or NULL. */
	char *unknown_file;
	/* Of a copy: the instance that it was made for. */
	char *instance;
	/* The frozen bundle, or -1. */
	int fd;
};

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
	free(program->unknown_file);
	free(program->instance);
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
	if (!form) {
		form = form_detect(name, data, bytes);
		if (form == SAFEDMA_FORM_OPENCL_BINARY && !form_is_known_binary(data, bytes))
			program->unknown_file = program->unknown_file ?: strdup(name);
	}
	ret = form < 0 ? form : bundle_append(&program->writer, form, name, data, bytes);
	if (ret)
		return ret;
	program->form_count++;
	program->backends |= 1U << (form < SAFEDMA_FORM_OPENCL_SOURCE ? SAFEDMA_BACKEND_CUDA :
									SAFEDMA_BACKEND_OPENCL);
	return form;
}

static bool form_is_source(int form)
{
	return form == SAFEDMA_FORM_CUDA_SOURCE || form == SAFEDMA_FORM_OPENCL_SOURCE;
}

int safedma_program_add(struct safedma_program *program, enum safedma_form form, const char *name,
			const void *data, size_t bytes)
{
	int ret = program_add_form(program, (int)form, name ?: "the program", data, bytes);

	if (form_is_source(ret) && memmem(data, bytes, "#", 1) &&
	    memmem(data, bytes, "include", strlen("include")))
		program->wants_working_folder = true;
	return MIN(ret, 0);
}

/* To its end, since a pipe has no size. */
static int read_program(int fd, const char *path, char **data, size_t *size)
{
	struct stat status;
	bool regular = !fstat(fd, &status) && S_ISREG(status.st_mode);
	uint64_t limit = regular ? PROGRAM_MAX_FILE_BYTES : PROGRAM_MAX_PIPED_BYTES;

	for (size_t room = 0;;) {
		ssize_t count;

		if (*size == limit || (regular && (uint64_t)status.st_size >= limit)) {
			error_set(EFBIG, "%s has %s or more, which no program %smay", path,
				  number_format_size(limit).text,
				  regular ? "" : "from a pipe or a device ");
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

/* @owner, unless NULL, is the index of the form whose own folder it is. */
static int program_add_folder(struct safedma_program *program, const char *folder,
			      const uint8_t *owner)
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
		ret = bundle_append(&program->writer, BUNDLE_FOLDER, whole, owner, !!owner);
	if (ret)
		free(whole);
	else
		program->folders[program->folder_count++] = whole;
	return ret;
}

static int program_add_folder_of(struct safedma_program *program, const char *path)
{
	char *copy = strdup(path);
	uint8_t form = program->form_count - 1;
	int ret = copy ? program_add_folder(program, dirname(copy), &form) : error_no_memory();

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
	return form_is_source(ret) ? program_add_folder_of(program, path) : MIN(ret, 0);
}

int safedma_program_add_include(struct safedma_program *program, const char *folder)
{
	return program_add_folder(program, folder, NULL);
}

/* Counts the item in *@count. */
static int program_add_word(struct safedma_program *program, enum bundle_kind kind,
			    const char *word, unsigned int *count)
{
	int ret = bundle_append(&program->writer, kind, word, NULL, 0);

	*count += !ret;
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
	return program_add_word(program, BUNDLE_DEFINE, definition, &program->define_count);
}

/* The cache must know of every file that the compiler reads, so no option may name one. */
static int program_add_option(struct safedma_program *program, const char *option)
{
	static const char *const naming_files[] = {
		"@", "-i", "--include", "--pre-include", "--options-file", "-optf"
	};

	for (size_t i = 0; i < ARRAY_SIZE(naming_files); i++) {
		if (strncmp(option, naming_files[i], strlen(naming_files[i])) != 0)
			continue;
		error_set(EINVAL, "the compiler option '%s' names a file that the cache would miss",
			  option);
		return error_remedy("give folders with -I, and #include headers in the source");
	}
	return program_check_room(program, program->option_count, BUNDLE_MAX_OPTIONS, "compiler options") ?:
		       program_add_word(program, BUNDLE_OPTION, option, &program->option_count);
}

int safedma_program_add_options(struct safedma_program *program, const char *options)
{
	char *copy = strdup(options), *rest = copy, *word;
	int ret = copy ? 0 : error_no_memory();

	while (!ret && (word = strtok_r(rest, BLANKS, &rest))) {
		bool is_folder = !strncmp(word, "-I", 2), is_macro = !strncmp(word, "-D", 2);
		const char *value = NULL;

		if (is_folder || is_macro)
			value = word[2] ? word + 2 : strtok_r(rest, BLANKS, &rest) ?: "";
		if (is_folder)
			ret = safedma_program_add_include(program, value);
		else if (is_macro)
			ret = safedma_program_add_define(program, value);
		else
			ret = program_add_option(program, word);
	}
	free(copy);
	return ret;
}

int safedma_program_add_kernel(struct safedma_program *program, const char *name)
{
	if (!kernel_name_is_instance(name))
		return 0;
	return program_check_room(program, program->instance_count, BUNDLE_MAX_INSTANCES, "instances of templates") ?:
		       program_add_word(program, BUNDLE_INSTANCE, name, &program->instance_count);
}

static int program_seal(struct safedma_program *program)
{
	/* A working folder that cannot be used holds no headers. */
	if (program->wants_working_folder)
		program_add_folder(program, ".", NULL);
	return memfd_from_bytes(program->writer.bytes, program->writer.size, &program->fd);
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
		ret = program_seal(program);
	if (!ret) {
		free(program->writer.bytes);
		program->writer = (struct bundle_writer){ 0 };
	}
	pthread_mutex_unlock(&program->lock);
	return ret;
}

static int program_copy(struct safedma_program *copy, const struct safedma_program *program)
{
	struct memfd_map map;
	int ret = memfd_map(&map, program->fd, MEMFD_FROZEN);

	if (ret)
		return ret;
	copy->writer = (struct bundle_writer){ malloc(map.size), map.size };
	if (copy->writer.bytes)
		memcpy(copy->writer.bytes, map.data, map.size);
	memfd_unmap(&map);
	copy->form_count = program->form_count;
	copy->instance_count = program->instance_count;
	for (; copy->folder_count < program->folder_count; copy->folder_count++) {
		copy->folders[copy->folder_count] = strdup(program->folders[copy->folder_count]);
		if (!copy->folders[copy->folder_count])
			return error_no_memory();
	}
	return copy->writer.bytes ? 0 : error_no_memory();
}

int program_copy_for(const struct safedma_program *program, const char *instance,
		     struct safedma_program **copy)
{
	int ret = safedma_program_new(copy);

	if (!*copy)
		return ret;
	(*copy)->instance = strdup(instance);
	ret = (*copy)->instance ? program_copy(*copy, program) : error_no_memory();
	return ret ?: safedma_program_add_kernel(*copy, instance) ?: program_freeze(*copy);
}

bool program_was_copied_for(const struct safedma_program *program, const char *instance)
{
	return program->instance && !strcmp(program->instance, instance);
}

int program_explain(const struct safedma_program *program, int ret)
{
	if (!program->unknown_file)
		return ret;
	return error_context(
		"%s is neither source nor a known binary, so it was tried as an OpenCL binary",
		program->unknown_file);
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

	if (program->option_count || program->instance_count)
		ret = session_require(device->session, 2, "a compiler option or a template");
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
