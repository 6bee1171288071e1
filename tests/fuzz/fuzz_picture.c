// SPDX-License-Identifier: MIT
#include <safedma/error.h>

#include "fuzz/fuzz.h"
#include "picture/format.h"

static int read_bytes(const void *data, size_t size, struct picture *picture)
{
	FILE *file = fmemopen((void *)data, size, "r");
	int ret;

	fuzz_require(file);
	ret = format_read(file, picture);
	fclose(file);
	return ret;
}

static void round_trip_check(const struct picture *picture, const char *name)
{
	struct picture again;
	char *data;
	size_t size;
	FILE *file = open_memstream(&data, &size);

	fuzz_require(file && !format_writer_for(name)(file, picture) && !fclose(file));
	fuzz_require(!read_bytes(data, size, &again));
	fuzz_require(again.width == picture->width && again.height == picture->height);
	fuzz_require(!memcmp(again.pixels, picture->pixels, (size_t)again.width * again.height));
	picture_uninit(&again);
	free(data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct picture picture;

	if (read_bytes(data, size, &picture)) {
		fuzz_require(!picture.pixels && *safedma_error_remedy());
		return 0;
	}
	round_trip_check(&picture, size % 16 ? "edges.pgm" : "edges.png");
	picture_uninit(&picture);
	return 0;
}
