// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "worker/backend/compile.h"
#include "worker/backend/includes.h"
#include "worker/opencl/opencl.h"

#define ARGUMENT_INFO "-cl-kernel-arg-info"
#define MAX_FOLDERS 256

/* Drivers split their options at spaces, and each treats quotes in its own way. */
struct options {
	char *text;
	int folders[MAX_FOLDERS];
	size_t folder_count;
};

static bool is_plain(const char *text)
{
	return !text[strcspn(text, " \t\n\r\"'\\")];
}

static void options_add_folder(struct options *options, FILE *stream, const char *path)
{
	int fd;

	if (is_plain(path)) {
		fprintf(stream, " -I%s", path);
		return;
	}
	fd = options->folder_count < MAX_FOLDERS ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) :
						   -1;
	if (fd < 0)
		return;
	options->folders[options->folder_count++] = fd;
	fprintf(stream, " -I/proc/self/fd/%d", fd);
}

static int options_make(struct options *options, const struct backend_build *build)
{
	size_t size;
	FILE *stream = open_memstream(&options->text, &size);

	if (!stream)
		return error_no_memory();
	fputs(ARGUMENT_INFO, stream);
	for (size_t i = 0; i < build->include_folder_count; i++)
		options_add_folder(options, stream, build->include_folders[i]);
	for (size_t i = 0; i < build->define_count; i++)
		if (is_plain(build->defines[i]))
			fprintf(stream, " -D%s", build->defines[i]);
	for (size_t i = 0; i < build->option_count; i++)
		fprintf(stream, " %s", build->options[i]);
	return fclose(stream) ? error_no_memory() : 0;
}

static void options_free(struct options *options)
{
	for (size_t i = 0; i < options->folder_count; i++)
		close(options->folders[i]);
	free(options->text);
}

/* The macros that no option can carry, and the name for the log. NVIDIA ignores #line. */
static void source_begin(const struct compile_step *step, FILE *stream)
{
	for (size_t i = 0; i < step->build->define_count; i++) {
		const char *define = step->build->defines[i];
		int name = (int)strcspn(define, "=");

		if (!is_plain(define))
			fprintf(stream, "#define %.*s %s\n", name, define,
				define[name] ? define + name + 1 : "1");
	}
	if (opencl_is_nvidia(step->input.device))
		return;
	fputs("#line 1 \"", stream);
	for (const char *name = step->form->name; *name; name++)
		fputc(strchr("\"\\\n\r", *name) ? '_' : *name, stream);
	fputs("\"\n", stream);
}

/* NVIDIA's own cache looks at the source alone, and without this would miss a changed header. */
static void source_end(const struct cache_key *key, FILE *stream)
{
	char text[CACHE_KEY_TEXT_SIZE];

	if (key)
		cache_key_format(key, text);
	else
		snprintf(text, sizeof(text), "%d_%" PRIu64, getpid(), monotonic_ns());
	fprintf(stream, "\n\n#define SAFEDMA_BUILD_%s\n", text);
}

static char *source_make(const struct compile_step *step, const struct cache_key *key)
{
	const char *data = step->form->data;
	size_t size = step->form->size, length;
	/* A byte order mark is legal only at the very start. */
	size_t skip = includes_mark_length(data, size);
	char *source = NULL;
	FILE *stream = open_memstream(&source, &length);

	if (!stream)
		return NULL;
	source_begin(step, stream);
	fwrite(data + skip, 1, size - skip, stream);
	source_end(key, stream);
	if (!fclose(stream))
		return source;
	free(source);
	return NULL;
}

/* NVIDIA's compiler says this of every kernel. */
static void log_drop_noise(char *log)
{
	char *line;

	while ((line = strstr(log, "is a kernel, so overriding noinline attribute"))) {
		const char *next = strchrnul(line, '\n');

		while (line > log && line[-1] != '\n')
			line--;
		next += *next == '\n';
		memmove(line, next, strlen(next) + 1);
	}
	if (!log[strspn(log, " \n")])
		log[0] = '\0';
}

static char *program_log(const struct backend_program *program)
{
	cl_device_id id = opencl_device(program->device)->id;
	size_t size = 0;
	char *log;

	cl->clGetProgramBuildInfo(program->handle, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
	log = calloc(1, size + 1);
	if (!log)
		return NULL;
	cl->clGetProgramBuildInfo(program->handle, id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
	log_drop_noise(log);
	return log;
}

/* This is also what makes PoCL generate code now rather than at the first launch. */
static void program_binary(cl_program program, struct cache_entry *entry)
{
	size_t size = 0;

	cl->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL);
	entry->binary = size ? malloc(size) : NULL;
	if (entry->binary &&
	    cl->clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(entry->binary),
				 &entry->binary, NULL) == CL_SUCCESS)
		entry->size = size;
}

static int source_build(const struct compile_step *step, const char *source, const char *options,
			struct cache_entry *entry)
{
	struct backend_program *program = step->program;
	const struct opencl_device *device = opencl_device(program->device);
	cl_int status;

	program->handle = cl->clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
	if (!program->handle)
		return opencl_check(status, "load the source");
	status = cl->clBuildProgram(program->handle, 1, &device->id, options, NULL, NULL);
	entry->log = program_log(program);
	if (status == CL_INVALID_BUILD_OPTIONS)
		return backend_program_refuse_options(program, step->build, entry->log);
	/* NVIDIA reports its assembler's refusals as a bad binary. */
	if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BINARY)
		return backend_program_refuse_source(program, step->form, entry->log);
	if (opencl_check(status, "compile the source"))
		return error_log(entry->log);
	program_binary(program->handle, entry);
	return 0;
}

static void binary_note_printing(struct backend_device *device, const void *binary, size_t size)
{
	if (opencl_is_nvidia(&device->info) && binary &&
	    memmem(binary, size, "vprintf", strlen("vprintf")))
		device->prints = true;
}

static int source_compile(const struct compile_step *step, const struct cache_key *key,
			  struct cache_entry *entry)
{
	struct options options = { 0 };
	char *source = source_make(step, key);
	int ret = source ? options_make(&options, step->build) : error_no_memory();

	opencl_pocl_mend_all();
	ret = ret ?: source_build(step, source, options.text, entry);
	/* For a kernel with no parameters, NVIDIA writes argument info that it cannot assemble. */
	if (ret && entry->log && strstr(entry->log, "ptxas")) {
		opencl_program_free(step->program);
		cache_entry_clear(entry);
		ret = source_build(step, source, options.text + strlen(ARGUMENT_INFO), entry);
	}
	if (!ret) {
		binary_note_printing(step->program->device, entry->binary, entry->size);
		ret = opencl_types_learn(step->program, source, options.text);
	}
	options_free(&options);
	free(source);
	return ret;
}

static int binary_load(struct backend_program *program, const unsigned char *binary, size_t size)
{
	const struct opencl_device *device = opencl_device(program->device);
	cl_int status;

	opencl_pocl_mend_binary(binary, size);
	binary_note_printing(program->device, binary, size);
	program->handle = cl->clCreateProgramWithBinary(device->context, 1, &device->id, &size,
							&binary, NULL, &status);
	if (program->handle)
		status = cl->clBuildProgram(program->handle, 1, &device->id, ARGUMENT_INFO, NULL,
					    NULL);
	if (status != CL_SUCCESS)
		opencl_program_free(program);
	return opencl_check(status, "load it");
}

static int source_recall(const struct compile_step *step, const struct cache_entry *entry)
{
	return binary_load(step->program, entry->binary, entry->size);
}

static int form_build(struct backend_program *program, const struct backend_build *build,
		      size_t index)
{
	const struct backend_form *form = &build->forms[index];
	bool source = form->kind == BACKEND_FORM_OPENCL_SOURCE;
	const struct compile_step step = {
		.program = program,
		.build = build,
		.form = form,
		.input = { .device = &program->device->info,
			   .driver = cl->clBuildProgram,
			   .data = form->data,
			   .size = form->size,
			   .source_build = build },
		.compile = source_compile,
		.load = source_recall,
	};

	opencl_pocl_restore();
	program->info.form = index;
	program->info.origin = source ? BACKEND_ORIGIN_SOURCE : BACKEND_ORIGIN_BINARY;
	snprintf(program->info.image, sizeof(program->info.image), "OpenCL %s",
		 source ? "source" : "binary");
	return source ? compile_step_run(&step) : binary_load(program, form->data, form->size);
}

static int program_refuse(const struct backend_program *program, const struct backend_build *build,
			  const struct backend_form *source)
{
	const struct backend_device_info *device = &program->device->info;

	if (program->info.note[0]) {
		error_set(ENOEXEC, "no OpenCL binary fits %s: %s", device->name,
			  program->info.note);
		return error_remedy("build the binary for this device and its driver %s%s",
				    device->driver_version,
				    device->compiler[0] ? ", or give the source" : "");
	}
	if (source) {
		error_set(ENOEXEC, "%s is source, but %s has no compiler and needs a binary",
			  source->name, device->name);
		return error_remedy(
			"build it with the offline compiler of the device's maker, and give that binary");
	}
	error_set(ENOEXEC, "%s is for CUDA, but %s is used through OpenCL",
		  build->form_count ? build->forms[0].name : "the program", device->name);
	return error_remedy("name a CUDA device, or give the program as OpenCL source");
}

/* Loads the first binary that the driver takes. Failing that, returns the source to compile. */
static int program_choose(struct backend_program *program, const struct backend_build *build,
			  const struct backend_form **source)
{
	*source = NULL;
	for (size_t i = 0; i < build->form_count; i++) {
		if (build->forms[i].kind != BACKEND_FORM_OPENCL_BINARY)
			continue;
		if (!form_build(program, build, i))
			return 0;
		backend_program_note(program, "passed over %s (%s)", build->forms[i].name,
				     safedma_error_message());
	}
	*source = backend_form_find(build, BACKEND_FORM_OPENCL_SOURCE);
	if (*source && program->device->info.flags & BACKEND_DEVICE_COMPILER)
		return 0;
	return program_refuse(program, build, *source);
}

/* Only the driver can judge a binary, and on an FPGA asking means loading it. */
int opencl_program_fits(struct backend_program *program, const struct backend_build *build)
{
	const struct backend_form *source;

	if (backend_form_find(build, BACKEND_FORM_OPENCL_BINARY))
		return 0;
	return program_choose(program, build, &source);
}

int opencl_program_build(struct backend_program *program, const struct backend_build *build)
{
	const struct backend_form *source;
	int ret = program_choose(program, build, &source);

	return ret || !source ? ret : form_build(program, build, source - build->forms);
}

void opencl_program_free(struct backend_program *program)
{
	if (program->handle)
		cl->clReleaseProgram(program->handle);
	program->handle = NULL;
}
