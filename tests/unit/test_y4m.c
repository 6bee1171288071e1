// SPDX-License-Identifier: MIT
#include <safedma/error.h>
#include <string.h>

#include "lib/test.h"
#include "picture/y4m.h"

#define MAX_LUMA 64

/* Gathers the luma of all frames as a string. */
static int read_video(const char *text, struct y4m *video, char *luma)
{
	FILE *file = fmemopen((void *)text, strlen(text), "r");
	int ret;

	assert_non_null(file);
	memset(luma, 0, MAX_LUMA);
	ret = y4m_read_header(file, video) ?: 1;
	while (ret > 0) {
		struct picture frame = { .width = video->width, .height = video->height };

		ret = y4m_read_frame(file, video, &frame);
		if (ret > 0)
			memcpy(luma + strlen(luma), frame.pixels,
			       (size_t)frame.width * frame.height);
		picture_uninit(&frame);
	}
	fclose(file);
	return ret;
}

static void expect_luma(const char *text, const char *expected)
{
	char luma[MAX_LUMA];
	struct y4m video;

	if (read_video(text, &video, luma))
		fail_msg("refused: %s", safedma_error_message());
	assert_string_equal(luma, expected);
}

static void expect_refusal(const char *text, const char *cause)
{
	char luma[MAX_LUMA];
	struct y4m video;

	assert_true(read_video(text, &video, luma) < 0);
	if (!strstr(safedma_error_message(), cause))
		fail_msg("'%s' lacks '%s'", safedma_error_message(), cause);
	assert_string_not_equal(safedma_error_remedy(), "");
}

static void test_chroma_of_odd_sizes_is_passed_over(void **state __maybe_unused)
{
	static const struct {
		const char *field;
		int chroma_size;
	} cases[] = {
		{ "", 12 },	{ "C420", 12 },	     { "C420jpeg", 12 },  { "C420mpeg2", 12 },
		{ "C411", 12 }, { "C422", 18 },	     { "C420paldv", 12 }, { "C444", 30 },
		{ "Cmono", 0 }, { "C444alpha", 45 },
	};
	char text[256];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text),
			 "YUV4MPEG2 W5 H3 %s\nFRAME\nabcdefghijklmno%*sFRAME\nABCDEFGHIJKLMNO%*s",
			 cases[i].field, cases[i].chroma_size, "", cases[i].chroma_size, "");
		expect_luma(text, "abcdefghijklmnoABCDEFGHIJKLMNO");
	}
}

static void test_unknown_fields_and_line_endings_are_accepted(void **state __maybe_unused)
{
	expect_luma("YUV4MPEG2 Cmono  H1 W2 Im XYSCSS=x Z9 \r\nFRAME Ipii\r\nabFRAME\n\n\r",
		    "ab\n\r");
	expect_luma("YUV4MPEG2 W2 H1\n", "");
}

static void test_malformed_video_is_refused_with_its_cause(void **state __maybe_unused)
{
	char endless[8192] = "YUV4MPEG2 ";

	expect_refusal("", "is empty");
	expect_refusal("P5 1 1 255 a", "does not start with YUV4MPEG2");
	expect_refusal("YUV4MPEG2 W2 H", "it ends inside the header");
	expect_refusal("YUV4MPEG2 W2\n", "lacks a height");
	expect_refusal("YUV4MPEG2 W0 H2\n", "lacks a width");
	expect_refusal("YUV4MPEG2 W-2 H2\n", "'W-2' is not a width");
	expect_refusal("YUV4MPEG2 W4294967298 H2\n", "'W4294967298' is not a width");
	expect_refusal("YUV4MPEG2 W2 H2 F25\n", "'F25' is not a rate");
	expect_refusal("YUV4MPEG2 W2 H2 C420p10\n", "'420p10' is not 8-bit");
	expect_refusal("YUV4MPEG2 W65535 H65535\n", "too large");
	expect_refusal("YUV4MPEG2 W2 H1 Cmono\nFRAME\nabFRA", "frame 2: the file is cut short");
	expect_refusal("YUV4MPEG2 W2 H2\nFRAME\nabcde", "after 5 of the frame's 6 bytes");
	expect_refusal("YUV4MPEG2 W2 H1 Cmono\nFRAME\nabcFRAME\nab", "frame 2: it does not start");
	memset(endless + strlen(endless), 'X', sizeof(endless) / 2);
	expect_refusal(endless, "longer than 4096 bytes");
}

static void test_written_video_keeps_rate_aspect_and_interlacing(void **state __maybe_unused)
{
	char luma[MAX_LUMA], text[128];
	FILE *file = fmemopen(text, sizeof(text), "w");
	struct y4m video;

	assert_int_equal(
		read_video("YUV4MPEG2 W2 H1 F30000:1001 It A4:3 C444\nFRAME\nabcdef", &video, luma),
		0);
	assert_int_equal(y4m_write_header(file, &video), 0);
	assert_int_equal(y4m_write_frame(file, &video, (uint8_t *)luma), 0);
	fclose(file);
	assert_string_equal(text, "YUV4MPEG2 W2 H1 F30000:1001 It A4:3 Cmono XCOLORRANGE=FULL\n"
				  "FRAME\nab");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_chroma_of_odd_sizes_is_passed_over),
		cmocka_unit_test(test_unknown_fields_and_line_endings_are_accepted),
		cmocka_unit_test(test_malformed_video_is_refused_with_its_cause),
		cmocka_unit_test(test_written_video_keeps_rate_aspect_and_interlacing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
