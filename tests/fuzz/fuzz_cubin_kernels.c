// SPDX-License-Identifier: MIT
#include "fuzz/fuzz.h"
#include "worker/cuda/cubin.h"

#define MAX_KERNELS 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_file cubin;
	size_t cursor = 0;
	const char *name;

	if (!cubin_open(&cubin, data, size))
		return 0;
	for (int i = 0; i < MAX_KERNELS && (name = cubin_kernel_next(&cubin, &cursor)); i++) {
		struct backend_kernel_info info = { 0 };
		const uint32_t *local = info.required_local;

		cubin_kernel_describe(&cubin, name, &info);
		fuzz_require(strlen(name) < size && info.parameter_count <= UINT16_MAX + 1);
		/* Launches divide by these. */
		fuzz_require(!local[0] == !local[1] && !local[0] == !local[2]);
	}
	for (cursor = 0; (name = cubin_variable_next(&cubin, &cursor));)
		fuzz_require(strlen(name) < size);
	return 0;
}
