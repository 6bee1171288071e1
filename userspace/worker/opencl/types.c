// SPDX-License-Identifier: MIT
/*
 * OpenCL names a parameter's type as the source writes it, and never says what a typedef stands
 * for. So the source is built once more, with a kernel for each such name whose required group size
 * is the answer. That kernel never runs. A compiler that cannot build it leaves the types unknown.
 */
#include <string.h>

#include "worker/backend/facts.h"
#include "worker/backend/type_name.h"
#include "worker/opencl/opencl.h"

#define FACT_TYPE "type"
#define MAX_NAMES 64
/* An answer is the type times this, plus the lanes. */
#define LANES_END 32
#define ANSWER_SAMPLER 1

struct name {
	char text[128];
};

struct names {
	struct name of[MAX_NAMES];
	size_t count;
};

static struct name parameter_type_name(cl_kernel kernel, cl_uint index)
{
	struct name name = { "" };

	cl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof(name.text) - 1,
			       name.text, NULL);
	return name;
}

/* Only images and pipes have an access qualifier. */
static bool parameter_has_access(cl_kernel kernel, cl_uint index)
{
	cl_kernel_arg_access_qualifier access = 0;

	cl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof(access),
			       &access, NULL);
	return access == CL_KERNEL_ARG_ACCESS_READ_ONLY ||
	       access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY ||
	       access == CL_KERNEL_ARG_ACCESS_READ_WRITE;
}

static void names_add(struct names *names, cl_kernel kernel, cl_uint index)
{
	struct name name = parameter_type_name(kernel, index);
	struct backend_parameter_type type;

	type_name_parse(&type, name.text, strlen(name.text));
	if (!*name.text || type.element || parameter_has_access(kernel, index) ||
	    !strcmp(name.text, "void*") || !strcmp(name.text, "sampler_t") ||
	    (type.is_pointer && !strncmp(name.text, "struct ", strlen("struct "))))
		return;
	for (size_t i = 0; i < names->count; i++) {
		if (!strcmp(names->of[i].text, name.text))
			return;
	}
	if (names->count < MAX_NAMES)
		names->of[names->count++] = name;
}

static int names_collect(struct names *names, cl_program program)
{
	cl_kernel *kernels;
	cl_uint count = 0;

	cl->clCreateKernelsInProgram(program, 0, NULL, &count);
	kernels = calloc(count + 1, sizeof(cl_kernel));
	if (!kernels)
		return error_no_memory();
	if (count && cl->clCreateKernelsInProgram(program, count, kernels, NULL) != CL_SUCCESS)
		count = 0;
	for (cl_uint i = 0; i < count; i++) {
		cl_uint parameters = 0;

		cl->clGetKernelInfo(kernels[i], CL_KERNEL_NUM_ARGS, sizeof(parameters), &parameters,
				    NULL);
		for (cl_uint k = 0; k < parameters; k++)
			names_add(names, kernels[i], k);
		cl->clReleaseKernel(kernels[i]);
	}
	free(kernels);
	return 0;
}

/* Defines SAFEDMA_ANSWER(T). */
static void probe_write_macros(FILE *stream)
{
	static const struct {
		const char *name, *extension;
	} elements[] = {
		[SAFEDMA_TYPE_I8] = { "char" },
		[SAFEDMA_TYPE_I16] = { "short" },
		[SAFEDMA_TYPE_I32] = { "int" },
		[SAFEDMA_TYPE_I64] = { "long" },
		[SAFEDMA_TYPE_U8] = { "uchar" },
		[SAFEDMA_TYPE_U16] = { "ushort" },
		[SAFEDMA_TYPE_U32] = { "uint" },
		[SAFEDMA_TYPE_U64] = { "ulong" },
		[SAFEDMA_TYPE_F16] = { "half", "cl_khr_fp16" },
		[SAFEDMA_TYPE_F32] = { "float" },
		[SAFEDMA_TYPE_F64] = { "double", "cl_khr_fp64" },
	};

	fputs("#define SAFEDMA_IS(T, U) __builtin_types_compatible_p(T, U)\n"
	      "#define SAFEDMA_LANES(T, E) (SAFEDMA_IS(T, E) + 2 * SAFEDMA_IS(T, E##2) + "
	      "3 * SAFEDMA_IS(T, E##3) + 4 * SAFEDMA_IS(T, E##4) + 8 * SAFEDMA_IS(T, E##8) + "
	      "16 * SAFEDMA_IS(T, E##16))\n",
	      stream);
	for (unsigned int type = SAFEDMA_TYPE_I8; type < ARRAY_SIZE(elements); type++) {
		const char *name = elements[type].name, *extension = elements[type].extension;

		if (extension)
			fprintf(stream, "#ifdef %s\n#pragma OPENCL EXTENSION %s : enable\n",
				extension, extension);
		fprintf(stream,
			"#undef %s\n#define SAFEDMA_AS_%u(T) (SAFEDMA_LANES(T, %s) ? %u + SAFEDMA_LANES(T, %s) : 0)\n",
			name, type, name, type * LANES_END, name);
		if (extension)
			fprintf(stream, "#else\n#define SAFEDMA_AS_%u(T) 0\n#endif\n", type);
	}
	fprintf(stream, "#define SAFEDMA_ANSWER(T) (%d * SAFEDMA_IS(T, sampler_t)", ANSWER_SAMPLER);
	for (unsigned int type = SAFEDMA_TYPE_I8; type < ARRAY_SIZE(elements); type++)
		fprintf(stream, " + SAFEDMA_AS_%u(T)", type);
	fputs(")\n", stream);
}

static char *probe_make(const struct names *names, const char *source)
{
	char *probe = NULL;
	size_t size;
	FILE *stream = open_memstream(&probe, &size);

	if (!stream)
		return NULL;
	fputs(source, stream);
	probe_write_macros(stream);
	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->of[i].text;
		int length = (int)strcspn(name, "*");

		/* What a pointer points to may have no size. */
		fprintf(stream,
			"__kernel __attribute__((reqd_work_group_size(1 + SAFEDMA_ANSWER(%.*s), sizeof(%s), 1))) void safedma_type_%zu(int unused) {}\n",
			length, name, name[length] ? "char" : name, i);
	}
	if (!fclose(stream))
		return probe;
	free(probe);
	return NULL;
}

static int probe_read(struct backend_program *program, cl_program probe, size_t index,
		      const char *name)
{
	size_t answer[3] = { 0 };
	cl_kernel kernel;
	char text[64];

	snprintf(text, sizeof(text), "safedma_type_%zu", index);
	kernel = cl->clCreateKernel(probe, text, NULL);
	if (!kernel)
		return 0;
	cl->clGetKernelWorkGroupInfo(kernel, opencl_device(program->device)->id,
				     CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof(answer), answer,
				     NULL);
	cl->clReleaseKernel(kernel);
	snprintf(text, sizeof(text), "%zu %zu", answer[0] - 1, answer[1]);
	return answer[0] ? facts_add(program, FACT_TYPE, name, text) : 0;
}

int opencl_types_learn(struct backend_program *program, const char *source, const char *options)
{
	const struct opencl_device *device = opencl_device(program->device);
	struct names names = { .count = 0 };
	int ret = names_collect(&names, program->handle);
	char *text, *quiet;
	cl_program probe;

	if (ret || !names.count)
		return ret;
	text = probe_make(&names, source);
	if (!text || asprintf(&quiet, "%s -w", options) < 0) {
		free(text);
		return error_no_memory();
	}
	probe = cl->clCreateProgramWithSource(device->context, 1, (const char **)&text, NULL, NULL);
	if (probe && cl->clBuildProgram(probe, 1, &device->id, quiet, NULL, NULL) == CL_SUCCESS) {
		for (size_t i = 0; !ret && i < names.count; i++)
			ret = probe_read(program, probe, i, names.of[i].text);
	}
	if (probe)
		cl->clReleaseProgram(probe);
	free(quiet);
	free(text);
	return ret;
}

static int parameter_refuse(const struct backend_kernel *kernel, cl_uint index, const char *what,
			    const char *name)
{
	error_set(ENOTSUP, "parameter %u of kernel '%s' is %s (%s), which safedma cannot pass",
		  index + 1, kernel->name, what, name);
	error_remedy("rewrite the kernel to take its data in buffers");
	return error_figures(SAFEDMA_CODE_ARGUMENTS, 0, 0);
}

int opencl_type_describe(const struct backend_program *program, struct backend_kernel *kernel,
			 cl_uint index)
{
	struct backend_parameter *parameter = &kernel->info.parameters[index];
	struct backend_parameter_type *type = &kernel->types.of[index];
	struct name name = parameter_type_name(kernel->handle, index);
	const char *fact = facts_find(program, FACT_TYPE, name.text);
	char *rest = NULL;
	unsigned long answer = fact ? strtoul(fact, &rest, 10) : 0;

	if (parameter_has_access(kernel->handle, index))
		return parameter_refuse(
			kernel, index,
			strstr(name.text, "image") ? "an image" : "an image or a pipe", name.text);
	if (answer == ANSWER_SAMPLER || !strcmp(name.text, "sampler_t"))
		return parameter_refuse(kernel, index, "a sampler", name.text);
	if (!strcmp(name.text, "queue_t"))
		return parameter_refuse(kernel, index, "a device's queue", name.text);

	type_name_parse(type, name.text, strlen(name.text));
	type->is_pointer |= parameter->kind == BACKEND_PARAMETER_MEMORY;
	if (parameter->kind == BACKEND_PARAMETER_VALUE)
		parameter->size = type->size;
	if (fact) {
		type->element = answer / LANES_END;
		type->lanes = answer % LANES_END;
		type->size = strtoul(rest, NULL, 10);
	}
	if (type->is_pointer)
		type->size = 0;
	return 0;
}
