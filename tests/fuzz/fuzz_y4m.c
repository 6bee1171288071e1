// SPDX-License-Identifier: MIT
#include <safedma/error.h>

#include "fuzz/fuzz.h"
#include "picture/y4m.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	struct picture luma = { 0 };
	struct y4m video;
	size_t taken = 0;
	int ret;

	fuzz_require(file);
	ret = y4m_read_header(file, &video);
	fuzz_require(ret || !picture_init(&luma, video.width, video.height));
	while (ret >= 0 && (ret = y4m_read_frame(file, &video, &luma)) > 0)
		taken += (size_t)video.width * video.height + video.chroma_size;
	fuzz_require(taken <= size && (!ret || *safedma_error_remedy()));
	/* Memory follows the data, whatever the header claims. */
	fuzz_require(!luma.reserved_rows ||
		     (size_t)(luma.reserved_rows - 1) * luma.width <= 2 * size);
	picture_uninit(&luma);
	fclose(file);
	return 0;
}
