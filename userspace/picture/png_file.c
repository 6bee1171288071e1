// SPDX-License-Identifier: MIT
#include "picture/png_file.h"

#include <png.h>

#include "common/error.h"

/* libpng leaves a failed call by longjmp(), so all that outlives one is kept here. */
struct png_file {
	FILE *file;
	png_structp png;
	png_infop info;
	uint8_t *row;
	int ret;
};

/* The pixels that one pass holds. A picture that is not interlaced is a single pass. */
struct png_file_pass {
	uint32_t x, y, x_step, y_step;
};

static _Noreturn void png_file_fail(struct png_file *codec, int ret)
{
	codec->ret = ret;
	png_longjmp(codec->png, 1);
}

static void png_file_on_read_error(png_structp png, png_const_charp message)
{
	error_set(EBADMSG, "the PNG is malformed: %s", message);
	png_file_fail(png_get_error_ptr(png), error_remedy("copy or make it again"));
}

static void png_file_on_write_error(png_structp png, png_const_charp message)
{
	png_file_fail(png_get_error_ptr(png), error_set(EIO, "cannot make a PNG: %s", message));
}

static void png_file_on_warning(png_structp png __maybe_unused,
				png_const_charp message __maybe_unused)
{
}

static void png_file_get(png_structp png, png_bytep data, size_t size)
{
	struct png_file *codec = png_get_io_ptr(png);

	if (fread(data, 1, size, codec->file) != size)
		png_file_fail(codec, picture_short_read(codec->file, "inside the PNG's data"));
}

static void png_file_put(png_structp png, png_bytep data, size_t size)
{
	struct png_file *codec = png_get_io_ptr(png);

	if (fwrite(data, 1, size, codec->file) != size)
		png_file_fail(codec, error_system(errno, "cannot write"));
}

/* libpng's own would take the codec for a FILE. The caller flushes. */
static void png_file_flush(png_structp png __maybe_unused)
{
}

static __must_check int png_file_read_pass(struct png_file *codec, struct picture *picture,
					   struct png_file_pass pass)
{
	unsigned int channels = png_get_channels(codec->png, codec->info);

	for (uint32_t y = pass.y; y < picture->height && pass.x < picture->width;
	     y += pass.y_step) {
		const uint8_t *from = codec->row;
		uint8_t *to;
		int ret;

		png_read_row(codec->png, codec->row, NULL);
		ret = picture_reserve(picture, y + 1);
		if (ret)
			return ret;
		to = picture_row(picture, y);
		for (uint32_t x = pass.x; x < picture->width; x += pass.x_step, from += channels)
			to[x] = channels < 3 ? from[0] : picture_grey(from[0], from[1], from[2]);
	}
	return 0;
}

/* Passes become grey as they come, so that a colour picture is never whole in memory. */
static __must_check int png_file_read_passes(struct png_file *codec, struct picture *picture)
{
	int ret = 0;

	if (png_get_interlace_type(codec->png, codec->info) == PNG_INTERLACE_NONE)
		return png_file_read_pass(codec, picture, (struct png_file_pass){ 0, 0, 1, 1 });
	for (int number = 0; !ret && number < PNG_INTERLACE_ADAM7_PASSES; number++) {
		struct png_file_pass pass = {
			.x = PNG_PASS_START_COL(number),
			.y = PNG_PASS_START_ROW(number),
			.x_step = PNG_PASS_COL_OFFSET(number),
			.y_step = PNG_PASS_ROW_OFFSET(number),
		};

		ret = png_file_read_pass(codec, picture, pass);
	}
	return ret;
}

static __must_check int png_file_decode(struct png_file *codec, int consumed,
					struct picture *picture)
{
	png_structp png = codec->png;
	int ret;

	if (setjmp(png_jmpbuf(png)))
		return codec->ret;
	png_set_read_fn(png, codec, png_file_get);
	png_set_sig_bytes(png, consumed);
	/* picture_init() applies the limits, and names them. */
	png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
	/* Text and profiles are skipped unread: they can inflate to any size. */
	png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
	png_read_info(png, codec->info);
	ret = picture_init(picture, png_get_image_width(png, codec->info),
			   png_get_image_height(png, codec->info));
	if (ret)
		return ret;

	picture->was_deep = png_get_bit_depth(png, codec->info) > 8;
	png_set_expand(png);
	png_set_strip_16(png);
	png_read_update_info(png, codec->info);
	codec->row = malloc(png_get_rowbytes(png, codec->info));
	if (!codec->row)
		return error_no_memory();
	ret = png_file_read_passes(codec, picture);
	if (!ret)
		png_read_end(png, NULL);
	return ret;
}

int png_file_read(FILE *file, int consumed, struct picture *picture)
{
	struct png_file codec = { .file = file };
	int ret;

	codec.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &codec, png_file_on_read_error,
					   png_file_on_warning);
	codec.info = png_create_info_struct(codec.png);
	ret = codec.info ? png_file_decode(&codec, consumed, picture) : error_no_memory();
	png_destroy_read_struct(&codec.png, &codec.info, NULL);
	free(codec.row);
	return ret;
}

static __must_check int png_file_encode(struct png_file *codec, const struct picture *picture)
{
	png_structp png = codec->png;

	if (setjmp(png_jmpbuf(png)))
		return codec->ret;
	png_set_write_fn(png, codec, png_file_put, png_file_flush);
	png_set_IHDR(png, codec->info, picture->width, picture->height, 8, PNG_COLOR_TYPE_GRAY,
		     PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
	/* Filters only harm a picture of two levels. */
	png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
	png_write_info(png, codec->info);
	for (uint32_t y = 0; y < picture->height; y++)
		png_write_row(png, picture_row(picture, y));
	png_write_end(png, NULL);
	return 0;
}

int png_file_write(FILE *file, const struct picture *picture)
{
	struct png_file codec = { .file = file };
	int ret;

	codec.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &codec, png_file_on_write_error,
					    png_file_on_warning);
	codec.info = png_create_info_struct(codec.png);
	ret = codec.info ? png_file_encode(&codec, picture) : error_no_memory();
	png_destroy_write_struct(&codec.png, &codec.info);
	return ret;
}
