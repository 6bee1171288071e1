// SPDX-License-Identifier: MIT
#include <png.h>
#include <safedma/canny.h>
#include <sha2.h>
#include <string.h>

#include "lib/test.h"
#include "picture/format.h"

/* A string literal as bytes and their count. */
#define BYTES(literal) (literal), sizeof(literal) - 1

struct blob {
	char *data;
	size_t size;
};

static int read_bytes(const void *data, size_t size, struct picture *picture)
{
	FILE *file = fmemopen((void *)data, size, "r");
	int ret;

	assert_non_null(file);
	ret = format_read(file, picture);
	fclose(file);
	return ret;
}

static void expect_pixels(const void *data, size_t size, uint32_t width, const void *pixels,
			  size_t count)
{
	struct picture picture;

	if (read_bytes(data, size, &picture))
		fail_msg("refused: %s", safedma_error_message());
	assert_int_equal(picture.width, width);
	assert_int_equal(picture.height, count / width);
	assert_memory_equal(picture.pixels, pixels, count);
	picture_uninit(&picture);
}

static void expect_refusal(const void *data, size_t size, const char *cause)
{
	struct picture picture;

	assert_true(read_bytes(data, size, &picture) < 0);
	assert_null(picture.pixels);
	if (!strstr(safedma_error_message(), cause))
		fail_msg("'%s' lacks '%s'", safedma_error_message(), cause);
	assert_string_not_equal(safedma_error_remedy(), "");
}

/* The digest is that of OpenCV 4.6's cvtColor(COLOR_RGB2GRAY) over the same colours. */
static void test_every_colour_gets_opencvs_grey(void **state __maybe_unused)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];
	uint8_t *greys = malloc(1 << 24);

	assert_non_null(greys);
	for (uint32_t colour = 0; colour < 1 << 24; colour++)
		greys[colour] = picture_grey(colour >> 16, colour >> 8, colour);
	assert_string_equal(SHA256Data(greys, 1 << 24, digest),
			    "6d4f6d7f4301c52d2672db66451b4a06a5502bef956dd81b577660f956f410ae");
	free(greys);
}

static void test_pnm_in_each_form(void **state __maybe_unused)
{
	expect_pixels(BYTES("P5\n2 2\n255\n\0\1\xfe\xff"), 2, BYTES("\0\1\xfe\xff"));
	expect_pixels(BYTES("P2 2 2 255 0 1 254 255"), 2, BYTES("\0\1\xfe\xff"));
	expect_pixels(BYTES("P6 3 1 255 \xff\0\0\0\xff\0\0\0\xff"), 3, BYTES("\x4c\x96\x1d"));
	expect_pixels(BYTES("P3 1 3 255 255 0 0 0 255 0 0 0 255\n"), 1, BYTES("\x4c\x96\x1d"));
}

static void test_pnm_samples_are_scaled_by_the_maximum(void **state __maybe_unused)
{
	expect_pixels(BYTES("P5 2 1 65535 \x12\xff\xff\x00"), 2, BYTES("\x12\xff"));
	expect_pixels(BYTES("P2 3 1 65535 255 256 65535"), 3, BYTES("\0\1\xff"));
	expect_pixels(BYTES("P2 3 1 1023 0 512 1023"), 3, BYTES("\0\x80\xff"));
	expect_pixels(BYTES("P5 3 1 15 \0\1\x0f"), 3, BYTES("\0\x11\xff"));
}

static void test_pnm_as_editors_save_it(void **state __maybe_unused)
{
	expect_pixels(BYTES("\xef\xbb\xbfP2\r\n# 9 9\r\n2 1\r\n255\r\n 007\t8 # end\r\n\r\n\x1a"),
		      2, BYTES("\7\10"));
	expect_pixels(BYTES("P2#a\r2#b\r1#c\r255#d\r7#e\r8"), 2, BYTES("\7\10"));
	expect_pixels(BYTES("P5 2 1 255# made by hand\nab\n"), 2, BYTES("ab"));
	expect_pixels(BYTES("P5 2 1 255\nabP5 2 1 255\ncd"), 2, BYTES("ab"));
}

static void test_first_pixel_may_look_like_a_line_ending(void **state __maybe_unused)
{
	expect_pixels(BYTES("P5\n2 1\n255\n\n#"), 2, BYTES("\n#"));
	expect_pixels(BYTES("P5\r2 1\r255\r\na"), 2, BYTES("\na"));
	expect_pixels(BYTES("P5\r\n2 1\r\n255\r\n\na"), 2, BYTES("\na"));
	expect_pixels(BYTES("P5 2 1 255\r\nab"), 2, BYTES("ab"));
	expect_pixels(BYTES("P5 2 1 255\rab"), 2, BYTES("ab"));
}

static void test_malformed_pnm_is_refused_with_its_cause(void **state __maybe_unused)
{
	expect_refusal(BYTES("P5 2"), "it ends before the height");
	expect_refusal(BYTES("P5 2 2 255 abc"), "row 2 of 2, column 2: the file is cut short");
	expect_refusal(BYTES("P5 1 1 256 \0"), "cut short");
	expect_refusal(BYTES("P5 -2 2 255 "), "the width must be a whole number, but has '-'");
	expect_refusal(BYTES("P2 2 1 255 1.5"), "a sample must be a whole number, but has '.'");
	expect_refusal(BYTES("P5 2 \x1b"), "the byte 0x1b");
	expect_refusal(BYTES("P5 2 1 0 ab"), "the maximum value is 0");
	expect_refusal(BYTES("P5 2 1 65536 ab"), "the maximum value is 65536");
	expect_refusal(BYTES("P2 1 1 100 101"), "the sample 101 is over");
	expect_refusal(BYTES("P5 2 1 255 abc"), "more data than the 2 x 1 pixels");
	expect_refusal(BYTES("P2 1 1 255 1 2"), "more data than the 1 x 1 pixels");
}

static void test_sizes_past_the_limits_are_refused(void **state __maybe_unused)
{
	expect_refusal(BYTES("P5 0 1 255 "), "0 x 1 pixels is empty");
	expect_refusal(BYTES("P5 1 65536 255 "), "65535 a side");
	expect_refusal(BYTES("P5 18446744073709551617 1 255 a"), "the width is too large");
	expect_refusal(BYTES("P5 16384 16384 255 "), "cut short");
	expect_refusal(BYTES("P5 16384 16385 255 "), "268435456 pixels in all");
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_PICTURE_SIZE);
	assert_int_equal(safedma_error_asked(), 16384 * 16385);
}

static void test_endless_header_is_refused(void **state __maybe_unused)
{
	static char text[2 * PICTURE_MAX_HEADER] = "P5";

	for (const char *filler = " #0"; *filler; filler++) {
		memset(text + 2, *filler, sizeof(text) - 2);
		expect_refusal(text, sizeof(text), "the width does not come within");
	}
}

static void test_other_formats_are_named(void **state __maybe_unused)
{
	expect_refusal(BYTES(""), "empty");
	expect_refusal(BYTES("\xff\xd8\xff\xe0"), "JPEG");
	expect_refusal(BYTES("YUV4MPEG2 W2 H2\n"), "Y4M");
	expect_refusal(BYTES("\xff\xfeP\0002\0"), "UTF-16");
	expect_refusal(BYTES("hello"), "not a PNG, PGM or PPM");
}

#define MAX_SIDE 19

struct png_form {
	int type, depth, interlace;
	uint32_t width, height;
};

/* One byte a sample, or two at 16 bits. Returns the pixel's grey. */
static uint8_t png_pixel_make(struct png_form form, const png_color *palette, unsigned int channels,
			      uint8_t *to)
{
	unsigned int bytes = form.depth == 16 ? 2 : 1, top = (1U << MIN(form.depth, 8)) - 1;

	for (unsigned int i = 0; i < channels * bytes; i++)
		to[i] = (uint8_t)(random() & top);
	if (form.type == PNG_COLOR_TYPE_PALETTE)
		return picture_grey(palette[*to].red, palette[*to].green, palette[*to].blue);
	if (channels >= 3)
		return picture_grey(to[0], to[bytes], to[(size_t)2 * bytes]);
	return (uint8_t)(*to * 255 / top);
}

/* Random pixels, with transparency and a gamma that must both be ignored. */
static struct blob png_make(struct png_form form, uint8_t *greys)
{
	png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
	png_infop info = png_create_info_struct(png);
	uint8_t samples[MAX_SIDE][MAX_SIDE * 8], *rows[MAX_SIDE], alphas[1] = { 0 };
	png_color_16 clear = { 0 };
	png_color palette[256];
	struct blob blob;
	FILE *file = open_memstream(&blob.data, &blob.size);
	size_t channels;

	for (size_t i = 0; i < sizeof(palette); i++)
		((uint8_t *)palette)[i] = (uint8_t)random();
	png_init_io(png, file);
	png_set_IHDR(png, info, form.width, form.height, form.depth, form.type, form.interlace, 0,
		     0);
	png_set_gAMA(png, info, 1.0);
	if (form.type == PNG_COLOR_TYPE_PALETTE)
		png_set_PLTE(png, info, palette, 1 << form.depth);
	if (!(form.type & PNG_COLOR_MASK_ALPHA))
		png_set_tRNS(png, info, alphas, 1, &clear);
	channels = png_get_channels(png, info);
	for (uint32_t y = 0; y < form.height; y++) {
		rows[y] = samples[y];
		for (size_t x = 0; x < form.width; x++)
			*greys++ = png_pixel_make(form, palette, channels,
						  &rows[y][x * channels * howmany(form.depth, 8)]);
	}
	png_set_rows(png, info, rows);
	png_write_png(png, info, PNG_TRANSFORM_PACKING, NULL);
	png_destroy_write_struct(&png, &info);
	fclose(file);
	return blob;
}

static void test_png_in_each_form(void **state __maybe_unused)
{
	static const struct {
		int type, least_depth, most_depth;
	} types[] = {
		{ PNG_COLOR_TYPE_GRAY, 1, 16 },	      { PNG_COLOR_TYPE_PALETTE, 1, 8 },
		{ PNG_COLOR_TYPE_GRAY_ALPHA, 8, 16 }, { PNG_COLOR_TYPE_RGB, 8, 16 },
		{ PNG_COLOR_TYPE_RGB_ALPHA, 8, 16 },
	};
	uint8_t greys[MAX_SIDE * MAX_SIDE];

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		for (int depth = types[i].least_depth; depth <= types[i].most_depth; depth *= 2) {
			for (uint32_t n = 0; n < 2 * MAX_SIDE * MAX_SIDE; n += 3) {
				struct png_form form = { types[i].type, depth, n % 2,
							 n / 2 % MAX_SIDE + 1,
							 n / 2 / MAX_SIDE + 1 };
				struct blob blob = png_make(form, greys);

				expect_pixels(blob.data, blob.size, form.width, greys,
					      (size_t)form.width * form.height);
				free(blob.data);
			}
		}
	}
}

static void test_cut_or_damaged_png_is_refused(void **state __maybe_unused)
{
	struct png_form form = { PNG_COLOR_TYPE_RGB, 8, PNG_INTERLACE_ADAM7, MAX_SIDE, MAX_SIDE };
	uint8_t greys[MAX_SIDE * MAX_SIDE];
	struct blob blob = png_make(form, greys);

	for (size_t size = 1; size < blob.size; size++)
		expect_refusal(blob.data, size, "cut short");
	blob.data[blob.size / 2] ^= 1;
	expect_refusal(blob.data, blob.size, "the PNG is malformed: IDAT");
	free(blob.data);
}

static void test_written_pictures_read_back(void **state __maybe_unused)
{
	static const char *const cases[][2] = { { "a.png", "\x89PNG" },
						{ "a.pgm/B.PNG", "\x89PNG" },
						{ "a.pgm", "P5\n3 2\n255\n" },
						{ "a.png/b", "P5" } };
	uint8_t pixels[] = { 0, 255, 10, 13, 255, 0 };
	const struct picture picture = { .width = 3, .height = 2, .pixels = pixels };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct blob blob;
		FILE *file = open_memstream(&blob.data, &blob.size);

		assert_int_equal(format_writer_for(cases[i][0])(file, &picture), 0);
		fclose(file);
		assert_memory_equal(blob.data, cases[i][1], strlen(cases[i][1]));
		expect_pixels(blob.data, blob.size, 3, pixels, sizeof(pixels));
		free(blob.data);
	}
	assert_null(format_writer_for("a.jpg"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_colour_gets_opencvs_grey),
		cmocka_unit_test(test_pnm_in_each_form),
		cmocka_unit_test(test_pnm_samples_are_scaled_by_the_maximum),
		cmocka_unit_test(test_pnm_as_editors_save_it),
		cmocka_unit_test(test_first_pixel_may_look_like_a_line_ending),
		cmocka_unit_test(test_malformed_pnm_is_refused_with_its_cause),
		cmocka_unit_test(test_sizes_past_the_limits_are_refused),
		cmocka_unit_test(test_endless_header_is_refused),
		cmocka_unit_test(test_other_formats_are_named),
		cmocka_unit_test(test_png_in_each_form),
		cmocka_unit_test(test_cut_or_damaged_png_is_refused),
		cmocka_unit_test(test_written_pictures_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
