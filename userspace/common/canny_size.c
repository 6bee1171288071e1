// SPDX-License-Identifier: MIT
#include "common/canny_size.h"

#include <inttypes.h>
#include <safedma/canny.h>

#include "common/error.h"

#define PICTURE "a picture of %" PRIu64 " x %" PRIu64 " pixels "

int canny_size_check(uint64_t width, uint64_t height)
{
	if (!width || !height) {
		error_set(EINVAL, PICTURE "is empty", width, height);
		error_remedy("give one of at least 1 x 1");
		return error_figures(SAFEDMA_CODE_PICTURE_SIZE, 0, 1);
	}
	if (MAX(width, height) > SAFEDMA_CANNY_MAX_SIDE) {
		error_set(EFBIG, PICTURE "is too large: the limit is %d a side", width, height,
			  SAFEDMA_CANNY_MAX_SIDE);
		error_figures(SAFEDMA_CODE_PICTURE_SIZE, MAX(width, height),
			      SAFEDMA_CANNY_MAX_SIDE);
	} else if (width * height > SAFEDMA_CANNY_MAX_PIXELS) {
		error_set(EFBIG, PICTURE "is too large: the limit is %d pixels in all", width,
			  height, SAFEDMA_CANNY_MAX_PIXELS);
		error_figures(SAFEDMA_CODE_PICTURE_SIZE, width * height, SAFEDMA_CANNY_MAX_PIXELS);
	} else {
		return 0;
	}
	return error_remedy("scale it down, or cut it into parts");
}
