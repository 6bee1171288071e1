// SPDX-License-Identifier: MIT
#include "picture/picture.h"

#include <stdarg.h>

#include "common/canny_size.h"
#include "common/error.h"
#include "common/memory.h"

int picture_init(struct picture *picture, uint64_t width, uint64_t height)
{
	int ret = canny_size_check(width, height);

	if (ret)
		return ret;
	*picture = (struct picture){ .width = (uint32_t)width, .height = (uint32_t)height };
	return 0;
}

void picture_uninit(struct picture *picture)
{
	free(picture->pixels);
	*picture = (struct picture){ 0 };
}

int picture_reserve(struct picture *picture, uint32_t rows)
{
	uint8_t *pixels;

	if (rows <= picture->reserved_rows)
		return 0;
	rows = MIN(MAX(rows, 2 * picture->reserved_rows), picture->height);
	if (memory_check((size_t)(rows - picture->reserved_rows) * picture->width,
			 "a picture's next part"))
		return -ENOMEM;
	pixels = realloc(picture->pixels, (size_t)rows * picture->width);
	if (!pixels) {
		error_no_memory();
		return error_context("a picture of %u x %u pixels", picture->width,
				     picture->height);
	}
	picture->pixels = pixels;
	picture->reserved_rows = rows;
	return 0;
}

int picture_short_read(FILE *file, const char *where, ...)
{
	char place[128];
	va_list arguments;

	if (ferror(file))
		return error_system(errno, "cannot read");
	va_start(arguments, where);
	vsnprintf(place, sizeof(place), where, arguments);
	va_end(arguments);
	error_set(EBADMSG, "the file is cut short: it ends %s", place);
	return error_remedy("copy or make it again");
}
