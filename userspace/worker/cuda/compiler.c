// SPDX-License-Identifier: MIT
#include "worker/cuda/compiler.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "image/image.h"
#include "worker/backend/facts.h"
#include "worker/backend/includes.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/headers.h"

#define MAX_ARCHITECTURES 128
#define MAX_HEADERS 512
/* The first NVRTC with a cache of its own, of which ours is to take the place. */
#define FIRST_CACHING_VERSION 12090

#define NVRTC_CALLS(CALL)                                   \
	CALL(get_version, nvrtcVersion)                     \
	CALL(error_string, nvrtcGetErrorString)             \
	CALL(architecture_count, nvrtcGetNumSupportedArchs) \
	CALL(architectures, nvrtcGetSupportedArchs)         \
	CALL(create, nvrtcCreateProgram)                    \
	CALL(destroy, nvrtcDestroyProgram)                  \
	CALL(add_name, nvrtcAddNameExpression)              \
	CALL(lowered_name, nvrtcGetLoweredName)             \
	CALL(compile, nvrtcCompileProgram)                  \
	CALL(log_size, nvrtcGetProgramLogSize)              \
	CALL(log, nvrtcGetProgramLog)                       \
	CALL(ptx_size, nvrtcGetPTXSize)                     \
	CALL(ptx, nvrtcGetPTX)                              \
	CALL(cubin_size, nvrtcGetCUBINSize)                 \
	CALL(cubin, nvrtcGetCUBIN)

struct cuda_compiler {
	const char *soname;
	unsigned int major;
	bool tried;
	/* 0 unless it is loaded. */
	unsigned int version;
#define NVRTC_MEMBER(member, symbol) typeof(symbol) *(member);
	NVRTC_CALLS(NVRTC_MEMBER)
};

/* Every NVRTC from 11.2 to 11.8 has the last name. Older ones cannot list their targets. */
static struct cuda_compiler compilers[] = {
	{ .soname = "libnvrtc.so.13", .major = 13 },
	{ .soname = "libnvrtc.so.12", .major = 12 },
	{ .soname = "libnvrtc.so.11.2", .major = 11 },
};

/* Those that NVRTC gets from memory. */
struct headers {
	const char *names[MAX_HEADERS];
	const char *texts[MAX_HEADERS];
	int count;
};

static void *library_open(const char *soname)
{
	const char *const roots[] = { getenv("CUDA_HOME"), "/usr/local/cuda" };
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
	char path[PATH_MAX];

	for (size_t i = 0; !library && i < ARRAY_SIZE(roots); i++) {
		if (!roots[i])
			continue;
		snprintf(path, sizeof(path), "%s/lib64/%s", roots[i], soname);
		library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	}
	return library;
}

static bool compiler_load(struct cuda_compiler *compiler)
{
	void *library = compiler->tried ? NULL : library_open(compiler->soname);
	bool whole = library;
	int major, minor;

	compiler->tried = true;
#define NVRTC_RESOLVE(member, symbol) whole = whole && (compiler->member = dlsym(library, #symbol));
	NVRTC_CALLS(NVRTC_RESOLVE)
	if (whole && compiler->get_version(&major, &minor) == NVRTC_SUCCESS)
		compiler->version = major * 1000 + minor * 10;
	return compiler->version;
}

/* The newest architecture that it knows and the device can run; 0 if there is none. */
static unsigned int compiler_target(const struct cuda_compiler *compiler, unsigned int device)
{
	int architectures[MAX_ARCHITECTURES], count = 0;
	unsigned int best = 0;

	if (compiler->architecture_count(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
	    compiler->architectures(architectures) != NVRTC_SUCCESS)
		return 0;
	for (int i = 0; i < count; i++)
		if ((unsigned int)architectures[i] == device ||
		    ((unsigned int)architectures[i] < device &&
		     !image_arch_is_tegra(architectures[i])))
			best = MAX(best, (unsigned int)architectures[i]);
	return best;
}

const struct cuda_compiler *cuda_compiler_find(struct backend_device_info *info)
{
	unsigned int driver = info->cuda_version / 1000;

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		struct cuda_compiler *compiler = &compilers[i];

		if (compiler->major > driver || !compiler_load(compiler) ||
		    !compiler_target(compiler, info->architecture))
			continue;
		info->flags |= BACKEND_DEVICE_COMPILER;
		snprintf(info->compiler, sizeof(info->compiler), "NVRTC %u.%u",
			 compiler->version / 1000, compiler->version % 1000 / 10);
		return compiler;
	}
	return NULL;
}

const void *cuda_compiler_address(const struct cuda_compiler *compiler)
{
	return compiler->compile;
}

struct options {
	char **list;
	int count;
	bool failed;
};

static __printf(2, 3) void options_add(struct options *options, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&options->list[options->count], format, arguments) < 0)
		options->failed = true;
	else
		options->count++;
	va_end(arguments);
}

/* For cuda_fp16.h and the like. They count as part of the compiler, not as headers of the source. */
static void options_add_toolkit(struct options *options, const struct cuda_compiler *compiler)
{
	/* From the library: as in NVIDIA's toolkit, in Debian's packages, and in pip's. */
	static const char *const ways[] = { "../include", "../../include",
					    "../../cuda_runtime/include" };
	const char *const roots[] = { variable("CUDA_HOME"), "/usr/local/cuda" };
	char library[PATH_MAX] = "", folder[2 * PATH_MAX], header[3 * PATH_MAX];
	Dl_info place;

	if (dladdr(compiler->compile, &place) && realpath(place.dli_fname, library))
		dirname(library);
	for (size_t i = 0; i < ARRAY_SIZE(ways) + ARRAY_SIZE(roots); i++) {
		if (i < ARRAY_SIZE(ways))
			snprintf(folder, sizeof(folder), "%s/%s", library, ways[i]);
		else
			snprintf(folder, sizeof(folder), "%s/include",
				 roots[i - ARRAY_SIZE(ways)] ?: library);
		snprintf(header, sizeof(header), "%s/cuda_fp16.h", folder);
		if (access(header, R_OK))
			continue;
		options_add(options, "-I%s", folder);
		options_add(options, "-I%s/cccl", folder);
		return;
	}
}

static bool build_names_architecture(const struct backend_build *build)
{
	for (size_t i = 0; i < build->option_count; i++) {
		if (!strncmp(build->options[i], "-arch", strlen("-arch")) ||
		    !strncmp(build->options[i], "--gpu-architecture", strlen("--gpu-architecture")))
			return true;
	}
	return false;
}

static int options_make(struct options *options, const struct cuda_compiler *compiler,
			const struct backend_build *build, unsigned int device)
{
	const size_t own_options = 4;
	unsigned int target = compiler_target(compiler, device);

	options->list = calloc(own_options + build->include_folder_count + build->define_count +
				       build->option_count,
			       sizeof(*options->list));
	if (!options->list)
		return error_no_memory();
	if (!build_names_architecture(build))
		options_add(options, "--gpu-architecture=%s_%u",
			    image_cubin_runs_on(target, device) ? "sm" : "compute", target);
	if (compiler->version >= FIRST_CACHING_VERSION)
		options_add(options, "--no-cache");
	for (size_t i = 0; i < build->include_folder_count; i++)
		options_add(options, "-I%s", build->include_folders[i]);
	options_add_toolkit(options, compiler);
	for (size_t i = 0; i < build->define_count; i++)
		options_add(options, "-D%s", build->defines[i]);
	for (size_t i = 0; i < build->option_count; i++)
		options_add(options, "%s", build->options[i]);
	return options->failed ? error_no_memory() : 0;
}

static void options_free(struct options *options)
{
	for (int i = 0; i < options->count; i++)
		free(options->list[i]);
	free(options->list);
}

/* Returns one of NVRTC's outputs, to free(), with a NUL after it. */
static char *output_get(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
			nvrtcResult (*get)(nvrtcProgram, char *), size_t *size)
{
	char *output = get_size(program, size) == NVRTC_SUCCESS ? calloc(1, *size + 1) : NULL;

	if (output && get(program, output) == NVRTC_SUCCESS)
		return output;
	free(output);
	return NULL;
}

static int instances_learn(const struct cuda_compiler *compiler, const struct compile_step *step,
			   nvrtcProgram program)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < step->build->instance_count; i++) {
		const char *instance = step->build->instances[i], *mangled;

		if (compiler->lowered_name(program, instance, &mangled) == NVRTC_SUCCESS)
			ret = facts_add(step->program, CUDA_FACT_INSTANCE, instance, mangled);
	}
	return ret;
}

/* For a virtual architecture there is no cubin, and the PTX is the result. */
static int outputs_take(const struct cuda_compiler *compiler, const struct compile_step *step,
			nvrtcProgram program, struct cache_entry *entry)
{
	size_t ptx_size = 0, cubin_size = 0;
	char *ptx = output_get(program, compiler->ptx_size, compiler->ptx, &ptx_size);
	int ret = ptx ? cuda_ptx_learn(step->program, ptx, ptx_size) : 0;

	compiler->cubin_size(program, &cubin_size);
	entry->binary = cubin_size ? output_get(program, compiler->cubin_size, compiler->cubin,
						&cubin_size) :
				     ptx;
	entry->size = cubin_size ?: ptx_size;
	if (cubin_size)
		free(ptx);
	if (!entry->size)
		return backend_program_refuse_options(step->program, step->build,
						      "they leave no code to run");
	if (!ret && !entry->binary)
		ret = error_no_memory();
	return ret ?: instances_learn(compiler, step, program);
}

static int program_compile(const struct cuda_compiler *compiler, const struct compile_step *step,
			   nvrtcProgram program, struct cache_entry *entry)
{
	const struct backend_build *build = step->build;
	struct options options = { 0 };
	int ret = options_make(&options, compiler, build, step->input.device->architecture);
	nvrtcResult result = NVRTC_SUCCESS;
	size_t log_size;

	for (size_t i = 0; result == NVRTC_SUCCESS && i < build->instance_count; i++)
		result = compiler->add_name(program, build->instances[i]);
	if (!ret && result == NVRTC_SUCCESS)
		result = compiler->compile(program, options.count,
					   (const char *const *)options.list);
	options_free(&options);
	if (ret)
		return ret;
	entry->log = output_get(program, compiler->log_size, compiler->log, &log_size);
	if (result == NVRTC_ERROR_INVALID_OPTION)
		return backend_program_refuse_options(step->program, build, entry->log);
	if (result != NVRTC_SUCCESS)
		return backend_program_refuse_source(
			step->program, step->form,
			entry->log && *entry->log ? entry->log : compiler->error_string(result));
	return outputs_take(compiler, step, program, entry);
}

static int source_compile(const struct cuda_compiler *compiler, const struct compile_step *step,
			  const struct headers *headers, struct cache_entry *entry)
{
	const char *text = step->form->data;
	size_t mark = includes_mark_length(text, step->form->size);
	char *source = strndup(text + mark, step->form->size - mark);
	/* With a folder in its name, NVRTC would look for headers where the cache's key does not. */
	const char *slash = strrchr(step->form->name, '/');
	nvrtcProgram program;
	nvrtcResult result;
	int ret;

	if (!source)
		return error_no_memory();
	result = compiler->create(&program, source, slash ? slash + 1 : step->form->name,
				  headers->count, headers->texts, headers->names);
	free(source);
	if (result != NVRTC_SUCCESS)
		return error_set(EIO, "cannot start NVRTC: %s", compiler->error_string(result));
	ret = program_compile(compiler, step, program, entry);
	compiler->destroy(&program);
	return ret;
}

/* False if the name already means something else, since NVRTC knows these by name alone. */
static bool headers_add(struct headers *headers, const char *name, const char *text)
{
	for (int i = 0; i < headers->count; i++)
		if (!strcmp(headers->names[i], name))
			return !strcmp(headers->texts[i], text);
	if (headers->count == MAX_HEADERS)
		return false;
	headers->names[headers->count] = name;
	headers->texts[headers->count++] = text;
	return true;
}

static bool headers_add_unmarked(struct headers *headers, const struct includes *includes)
{
	for (size_t i = 0; i < includes->use_count; i++) {
		const struct include_use *use = &includes->uses[i];
		const struct include_file *file = &includes->files[use->file];

		if (!use->rank &&
		    !headers_add(headers, use->name,
				 file->text + includes_mark_length(file->text, file->size)))
			return false;
	}
	return true;
}

/* A header of the user's own wins, but not the C library's, which NVRTC cannot read. */
static bool header_is_users(const struct backend_build *build, const char *name)
{
	return includes_folders_have(build, name) && !includes_folders_have(build, "features.h");
}

int cuda_compiler_run(const struct cuda_compiler *compiler, const struct compile_step *step,
		      struct cache_entry *entry)
{
	struct headers headers = { 0 };
	struct includes includes;
	int ret;

	for (const struct cuda_header *header = cuda_headers; header->name; header++) {
		if (!header_is_users(step->build, header->name))
			headers_add(&headers, header->name, header->text);
	}
	ret = source_compile(compiler, step, &headers, entry);
	if (!ret || !entry->log || !strstr(entry->log, "\xef\xbb\xbf"))
		return ret;
	/* Unlike nvcc, NVRTC stumbles over a byte order mark. Hand it the headers without theirs. */
	ret = includes_collect(&includes, step->build, step->form->data, step->form->size);
	if (ret || !headers_add_unmarked(&headers, &includes)) {
		backend_program_refuse_source(step->program, step->form, entry->log);
		ret = error_remedy("save the headers as UTF-8 without a byte order mark");
	} else {
		cache_entry_clear(entry);
		ret = source_compile(compiler, step, &headers, entry);
	}
	includes_free(&includes);
	return ret;
}
