// SPDX-License-Identifier: MIT
/* Files are read with the project's parsers, but whether an image fits is judged afresh here. */
#include <stdio.h>

#include "image/formats.h"
#include "standin/assembler.h"
#include "standin/cuda/standin.h"
#include "worker/cuda/cubin.h"

#define MAX_FUNCTIONS 64
#define MAX_VARIABLES 16
/* The stand-in does not read their sizes. */
#define VARIABLE_BYTES 16

struct CUmod_st {
	struct CUfunc_st functions[MAX_FUNCTIONS];
	unsigned int count;
	const char *variables[MAX_VARIABLES];
	CUdeviceptr addresses[MAX_VARIABLES];
};

struct CUlinkState_st {
	char *log;
	size_t log_size;
	void *cubin;
	size_t size;
};

static unsigned int newest_ptx(void)
{
	unsigned int major = fleet.driver / 1000, minor = fleet.driver % 1000 / 10;

	if (major == 11)
		return 70 + minor;
	if (major == 12)
		return minor <= 5 ? 80 + minor : 79 + minor;
	/* Later drivers than 13.0 take nothing newer here, so that only trying can tell. */
	return 90;
}

static bool is_tegra(unsigned int arch)
{
	return arch && arch < 128 && strchr((const char[]){ 53, 62, 72, 87, 101, 0 }, (int)arch);
}

static CUresult image_judge(const struct image *image)
{
	unsigned int card = context_card()->architecture;
	bool same_family = card == image->arch || (card / 10 == image->arch / 10 &&
						   !is_tegra(card) && !is_tegra(image->arch));
	CUresult misfit =
		image->kind == IMAGE_PTX ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_NO_BINARY_FOR_GPU;

	if (image->compression == IMAGE_ZSTD && fleet.driver < 12040)
		return CUDA_ERROR_INVALID_IMAGE;
	if (card < image->arch || (image->variant == 'a' && card != image->arch) ||
	    ((image->variant == 'f' || image->kind == IMAGE_CUBIN) && !same_family))
		return misfit;
	if (image->kind == IMAGE_PTX)
		return image->ptx_version > newest_ptx() ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION :
							   CUDA_SUCCESS;
	return image->toolkit / 1000 > fleet.driver / 1000 ? CUDA_ERROR_INVALID_IMAGE :
							     CUDA_SUCCESS;
}

/* Judges the first image of a file. The stand-in cannot unpack a compressed one. */
static CUresult file_judge(const void *data, size_t size, enum image_kind kind)
{
	CUresult result = context_check();
	struct image_list list;

	if (result || image_list_parse(&list, data, size))
		return result ?: CUDA_ERROR_INVALID_IMAGE;
	result = list.count && list.images->kind == kind ? image_judge(list.images) :
							   CUDA_ERROR_INVALID_IMAGE;
	if (!result && list.images->compression != IMAGE_PLAIN)
		result = CUDA_ERROR_NOT_SUPPORTED;
	image_list_free(&list);
	return result;
}

/* The call gives no size, so a driver has to believe the headers. */
static size_t file_size(const uint8_t *data)
{
	struct fatbin_header fatbin;
	Elf64_Shdr section;
	Elf64_Ehdr elf;
	size_t size;

	memcpy(&fatbin, data, sizeof(fatbin));
	if (!memcmp(data, FATBIN_MAGIC, sizeof(fatbin.magic)))
		return fatbin.header_size + fatbin.entries_size;
	if (memcmp(data, ELFMAG, SELFMAG) != 0)
		return 0;
	memcpy(&elf, data, sizeof(elf));
	size = MAX(elf.e_shoff + elf.e_shnum * sizeof(section),
		   elf.e_phoff + elf.e_phnum * sizeof(Elf64_Phdr));
	for (size_t i = 0; i < elf.e_shnum; i++) {
		memcpy(&section, data + elf.e_shoff + i * sizeof(section), sizeof(section));
		if (section.sh_type != SHT_NOBITS)
			size = MAX(size, section.sh_offset + section.sh_size);
	}
	return size;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	size_t size = file_size(image), cursor = 0;
	CUresult result = file_judge(image, size, IMAGE_CUBIN);
	struct elf_file cubin;
	const char *name;

	if (result || !cubin_open(&cubin, image, size))
		return result ?: CUDA_ERROR_INVALID_IMAGE;
	*module = calloc(1, sizeof(**module));
	if (!*module)
		return CUDA_ERROR_OUT_OF_MEMORY;
	while ((*module)->count < MAX_FUNCTIONS && (name = cubin_kernel_next(&cubin, &cursor))) {
		struct CUfunc_st *function = &(*module)->functions[(*module)->count++];

		function->name = name;
		cubin_kernel_describe(&cubin, name, &function->info);
	}
	cursor = 0;
	for (size_t i = 0; i < MAX_VARIABLES; i++)
		(*module)->variables[i] = cubin_variable_next(&cubin, &cursor);
	return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
	free(hmod);
	return context_check();
}

CUresult cuLinkCreate(unsigned int numOptions, CUjit_option *options, void **optionValues,
		      CUlinkState *stateOut)
{
	CUlinkState link = calloc(1, sizeof(*link));

	if (!link)
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (unsigned int i = 0; i < numOptions; i++) {
		if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
			link->log = optionValues[i];
		if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
			link->log_size = (uintptr_t)optionValues[i];
	}
	*stateOut = link;
	return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, __maybe_unused CUjitInputType type, void *data,
		       size_t size, __maybe_unused const char *name,
		       __maybe_unused unsigned int numOptions, __maybe_unused CUjit_option *options,
		       __maybe_unused void **optionValues)
{
	CUresult result = file_judge(data, size, IMAGE_PTX);
	const char *ptx = memmem(data, size, ".version", strlen(".version"));

	fleet_record("cuLinkAddData");
	if (result || !ptx)
		return result ?: CUDA_ERROR_INVALID_PTX;
	usleep(fleet.jit_ms * 1000);
	state->cubin = assembler_run(ptx, context_card()->architecture, fleet.driver, &state->size);
	if (state->cubin)
		return CUDA_SUCCESS;
	snprintf(state->log, state->log_size, "ptxas: Parsing error near 'syntax_error'");
	return CUDA_ERROR_INVALID_PTX;
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
	*cubinOut = state->cubin;
	*sizeOut = state->size;
	return context_check();
}

CUresult cuLinkDestroy(CUlinkState state)
{
	free(state->cubin);
	free(state);
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
	for (unsigned int i = 0; i < hmod->count; i++) {
		if (!strcmp(hmod->functions[i].name, name)) {
			*hfunc = &hmod->functions[i];
			return context_check();
		}
	}
	return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
	for (size_t i = 0; i < MAX_VARIABLES && hmod->variables[i]; i++) {
		CUresult result;

		if (strcmp(hmod->variables[i], name) != 0)
			continue;
		result = hmod->addresses[i] ? context_check() :
					      cuMemAlloc(&hmod->addresses[i], VARIABLE_BYTES);
		if (dptr)
			*dptr = hmod->addresses[i];
		*bytes = VARIABLE_BYTES;
		return result;
	}
	return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetFunctionCount(unsigned int *count, CUmodule mod)
{
	driver_require(12040, __func__);
	*count = mod->count;
	return context_check();
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned int numFunctions, CUmodule mod)
{
	driver_require(12040, __func__);
	for (unsigned int i = 0; i < MIN(numFunctions, mod->count); i++)
		functions[i] = &mod->functions[i];
	return context_check();
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
	driver_require(12030, __func__);
	*name = hfunc->name;
	return context_check();
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
			    size_t *paramSize)
{
	driver_require(12040, __func__);
	if (paramIndex >= func->info.parameter_count)
		return CUDA_ERROR_INVALID_VALUE;
	*paramOffset = 0;
	*paramSize =
		paramIndex < BACKEND_MAX_PARAMETERS ? func->info.parameters[paramIndex].size : 1;
	return context_check();
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, __maybe_unused CUfunction hfunc)
{
	*pi = 0;
	if (attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
		*pi = STANDIN_MAX_THREADS;
	if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
		*pi = STANDIN_SHARED_MEMORY;
	return context_check();
}

CUresult cuFuncSetAttribute(__maybe_unused CUfunction hfunc,
			    __maybe_unused CUfunction_attribute attrib, int value)
{
	return (unsigned int)value > STANDIN_SHARED_MEMORY ? CUDA_ERROR_INVALID_VALUE :
							     context_check();
}
