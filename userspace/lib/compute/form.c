// SPDX-License-Identifier: MIT
#include "lib/compute/form.h"

#include <safedma/program.h>
#include <string.h>

#include "common/error.h"
#include "image/image.h"
#include "lib/name.h"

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

bool form_is_known_binary(const void *data, size_t bytes)
{
	/* PoCL's, XRT's, ELF, LLVM's bitcode and SPIR-V. */
	static const char *const starts[] = { "poclbin", "xclbin", "\177ELF", "BC\xc0\xde",
					      "\x03\x02\x23\x07" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (bytes >= strlen(starts[i]) && !memcmp(data, starts[i], strlen(starts[i])))
			return true;
	}
	return false;
}

static int unknown_form(const char *name, const void *data, size_t bytes)
{
	static const char *const endings[] = { ".cu", ".cl", ".ptx", ".cubin", ".fatbin" };
	const char *ending = strrchr(name, '.') ?: "";

	if (bytes >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2))) {
		error_set(ENOEXEC,
			  "%s is neither source nor a known binary: it starts as UTF-16 does",
			  name);
		return error_remedy(
			"save it as UTF-8, or convert it with: iconv -f UTF-16 -t UTF-8");
	}
	for (size_t i = 0; i < ARRAY_SIZE(endings) && !form_is_known_binary(data, bytes); i++) {
		if (strcmp(ending, endings[i]) != 0)
			continue;
		error_set(ENOEXEC, "%s is neither source nor a known binary: it %s", name,
			  memchr(data, '\0', bytes) ? "has NUL bytes" : "holds no code");
		return error_remedy(
			"check that it is the right file, whole, and if source, in UTF-8");
	}
	return SAFEDMA_FORM_OPENCL_BINARY;
}

int form_detect(const char *name, const void *data, size_t bytes)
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
		return unknown_form(name, data, bytes);
	}
}
