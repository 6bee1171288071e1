// SPDX-License-Identifier: MIT
/* A header that is taken can be written, and then reads as the same array. */
#include "cli/npy.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int length = size < NPY_START_BYTES ? -1 : npy_header_size(data);
	uint8_t header[NPY_MAX_HEADER_BYTES];
	struct npy first, second;

	if (length < 0 || (size_t)length > size || npy_parse(&first, data, length))
		return 0;
	fuzz_require(npy_type(&first) && npy_bytes(&first) != UINT64_MAX);
	size = npy_format(&first, header);
	fuzz_require(size % 64 == 0 && npy_header_size(header) == (int)size);
	fuzz_require(!npy_parse(&second, header, size) && npy_same_shape(&first, &second));
	fuzz_require(first.kind == second.kind && first.item_bytes == second.item_bytes);
	return 0;
}
