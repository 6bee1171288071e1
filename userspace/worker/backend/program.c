// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "protocol/bundle.h"
#include "worker/backend/includes.h"
#include "worker/backend/ops.h"

static int program_failure(int ret)
{
	if (ret == -ENOEXEC && !safedma_error_code())
		return error_figures(SAFEDMA_CODE_NO_IMAGE, 0, 0);
	return ret;
}

int backend_program_fits(struct backend_device *device, const struct backend_build *build)
{
	struct backend_program program = { .device = device };

	return program_failure(device->ops->program_fits(&program, build));
}

/* A build as one back end's compiler is to see it. */
struct tailored {
	struct backend_build build;
	const char *folders[PROTOCOL_MAX_FOLDERS];
	const char *options[BUNDLE_MAX_OPTIONS];
};

/*
 * Compilers that take their source from memory have one list of folders, where C has two. So the
 * source's own folder comes last, as it should for <name>, unless a "name" in it would then lose.
 */
static void tailor_folders(struct tailored *tailored, const struct backend_build *build,
			   const struct backend_form *source)
{
	size_t count = build->include_folder_count, next;

	if (!source->folder || count < 2)
		return;
	next = includes_own_folder_is_rivalled(build, source);
	tailored->folders[next ? 0 : count - 1] = source->folder;
	for (size_t i = 0; i < count; i++) {
		if (build->include_folders[i] != source->folder)
			tailored->folders[next++] = build->include_folders[i];
	}
	tailored->build.include_folders = tailored->folders;
}

static void tailor(struct tailored *tailored, const struct backend_build *build, bool cuda)
{
	const struct backend_form *for_cuda = backend_form_find(build, BACKEND_FORM_CUDA_SOURCE);
	const struct backend_form *for_opencl =
		backend_form_find(build, BACKEND_FORM_OPENCL_SOURCE);
	const struct backend_form *source = cuda ? for_cuda : for_opencl;

	tailored->build = *build;
	tailored->build.options = tailored->options;
	tailored->build.option_count = 0;
	for (size_t i = 0; i < build->option_count; i++) {
		bool is_opencl = !strncmp(build->options[i], "-cl-", strlen("-cl-"));

		if (!for_cuda || !for_opencl || is_opencl != cuda)
			tailored->options[tailored->build.option_count++] = build->options[i];
	}
	if (!cuda)
		tailored->build.instance_count = 0;
	if (source)
		tailor_folders(tailored, build, source);
}

static int program_build(struct backend_program *program, const struct backend_build *build)
{
	struct backend_device *device = program->device;
	struct tailored tailored;
	int ret;

	tailor(&tailored, build, device->info.type == BACKEND_CUDA);
	ret = device->ops->program_build(program, &tailored.build);
	if (ret)
		return ret;
	if (program->info.origin != BACKEND_ORIGIN_SOURCE && tailored.build.option_count)
		backend_program_note(program, "the compiler options do not apply to %s",
				     program->info.image);
	if (atomic_exchange(&device->blank, false))
		ret = backend_device_self_test(device);
	/* Or a second try would go untested. */
	if (ret)
		device->blank = true;
	return ret;
}

int backend_program_build(struct backend_device *device, const struct backend_build *build,
			  struct backend_program **out)
{
	struct backend_program *program = calloc(1, sizeof(*program));
	uint64_t start = monotonic_ns();
	int ret;

	if (!program)
		return error_no_memory();
	program->device = device;
	ret = program_build(program, build);
	if (ret) {
		backend_program_free(program);
		return program_failure(ret);
	}
	program->info.build_ns = monotonic_ns() - start;
	*out = program;
	return 0;
}

void backend_program_free(struct backend_program *program)
{
	if (!program)
		return;
	while (program->kernels) {
		struct backend_kernel *kernel = program->kernels;

		program->kernels = kernel->next;
		if (program->device->ops->kernel_free)
			program->device->ops->kernel_free(kernel);
		free(kernel);
	}
	program->device->ops->program_free(program);
	free(program->facts);
	free(program->log);
	free(program);
}

const struct backend_program_info *backend_program_info(const struct backend_program *program)
{
	return &program->info;
}

const char *backend_program_log(const struct backend_program *program)
{
	return program->log ?: "";
}

bool backend_program_has_variables(const struct backend_program *program)
{
	return program->has_variables;
}

const struct backend_form *backend_form_find(const struct backend_build *build,
					     enum backend_form_kind kind)
{
	for (size_t i = 0; i < build->form_count; i++)
		if (build->forms[i].kind == kind)
			return &build->forms[i];
	return NULL;
}

void backend_program_note(struct backend_program *program, const char *format, ...)
{
	char *note = program->info.note;
	char phrase[sizeof(program->info.note)];
	size_t used = strlen(note);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase, sizeof(phrase), format, arguments);
	va_end(arguments);
	if (!strstr(note, phrase))
		snprintf(note + used, sizeof(phrase) - used, "%s%s", used ? "; " : "", phrase);
}

void backend_program_compiling(const struct backend_program *program,
			       const struct backend_build *build)
{
	char what[sizeof(program->info.image) + sizeof(program->device->info.name) + 8];

	snprintf(what, sizeof(what), "%s for %s", program->info.image, program->device->info.name);
	if (build->compiling)
		build->compiling(build->context, what);
}

int backend_program_refuse_source(const struct backend_program *program,
				  const struct backend_form *form, const char *log)
{
	error_set(ENOEXEC, "%s does not compile for %s", form->name, program->device->info.name);
	error_figures(SAFEDMA_CODE_COMPILE, 0, 0);
	error_remedy("mend what the compiler's log names%s",
		     form->kind == BACKEND_FORM_CUDA_BINARY ?
			     "" :
			     "; -I adds a folder of headers, -D a macro");
	return error_log(log);
}

int backend_program_refuse_options(const struct backend_program *program,
				   const struct backend_build *build, const char *log)
{
	const struct backend_device_info *device = &program->device->info;
	char words[512] = "";

	for (size_t i = 0, used = 0; i < build->option_count && used < sizeof(words); i++)
		used += snprintf(words + used, sizeof(words) - used, "%s%s", i ? " " : ": ",
				 build->options[i]);
	error_set(ENOEXEC, "the compiler for %s (%s) does not take its options%s", device->name,
		  device->compiler, words);
	error_figures(SAFEDMA_CODE_COMPILE, 0, 0);
	error_remedy("give options that it knows, such as %s",
		     device->type == BACKEND_CUDA ? "--use_fast_math or -std=c++17" :
						    "-cl-fast-relaxed-math or -cl-std=CL1.2");
	return error_log(log);
}

int backend_kernel_refuse_name(const struct backend_kernel *kernel, const char *known)
{
	if (!known) {
		error_set(ENOENT, "the program has no kernel '%s'", kernel->name);
		return error_remedy("give its full mangled name, or declare it extern \"C\"");
	}
	if (!*known) {
		error_set(ENOENT, "the program has no kernel '%s', nor any other", kernel->name);
		return error_remedy(
			"mark the function __global__ (CUDA) or __kernel (OpenCL); name a template with its arguments, as in 'scale<float>'");
	}
	error_set(ENOENT, "the program has no kernel '%s'; it has: %s", kernel->name, known);
	return error_remedy("name one of those");
}

static int kernel_create(struct backend_program *program, const char *name,
			 struct backend_kernel **out)
{
	size_t size = strlen(name) + 1;
	struct backend_kernel *kernel = calloc(1, sizeof(*kernel) + size);
	int ret;

	if (!kernel)
		return error_no_memory();
	memcpy(kernel->name, name, size);
	ret = program->device->ops->kernel_find(program, kernel);
	if (ret) {
		free(kernel);
		return ret == -ENOENT ? error_figures(SAFEDMA_CODE_NO_KERNEL, 0, 0) : ret;
	}
	pthread_mutex_lock(&program->device->lock);
	kernel->next = program->kernels;
	program->kernels = kernel;
	pthread_mutex_unlock(&program->device->lock);
	*out = kernel;
	return 0;
}

int backend_kernel_find(struct backend_program *program, const char *name,
			struct backend_kernel **out)
{
	struct backend_kernel *kernel;
	uint32_t count;
	int ret;

	pthread_mutex_lock(&program->device->lock);
	kernel = program->kernels;
	while (kernel && strcmp(kernel->name, name) != 0)
		kernel = kernel->next;
	pthread_mutex_unlock(&program->device->lock);
	ret = kernel ? 0 : kernel_create(program, name, &kernel);
	if (!kernel)
		return ret;
	count = kernel->info.parameter_count;
	if (count != BACKEND_PARAMETERS_UNKNOWN && count > BACKEND_MAX_PARAMETERS) {
		error_set(E2BIG, "kernel '%s' has %u parameters, and %d are allowed", name, count,
			  BACKEND_MAX_PARAMETERS);
		return error_remedy("pass some of them in a buffer");
	}
	*out = kernel;
	return 0;
}

const struct backend_kernel_info *backend_kernel_info(const struct backend_kernel *kernel)
{
	return &kernel->info;
}

const struct backend_kernel_types *backend_kernel_types(const struct backend_kernel *kernel)
{
	return &kernel->types;
}
