// SPDX-License-Identifier: MIT
#include "picture/y4m.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "common/canny_size.h"
#include "common/error.h"

#define VIDEO_MAGIC "YUV4MPEG2"
#define FRAME_MAGIC "FRAME"
#define MAX_LINE 4096
#define REMEDY "make the video with: ffmpeg -i FILE -pix_fmt gray -f yuv4mpegpipe -"

struct y4m_layout {
	const char *name;
	/* Planes after the luma, and by how much each is smaller than it. */
	uint32_t planes, x_divisor, y_divisor;
};

/* The first is the default. */
static const struct y4m_layout layouts[] = {
	{ "420jpeg", 2, 2, 2 }, { "420mpeg2", 2, 2, 2 }, { "420paldv", 2, 2, 2 },
	{ "420", 2, 2, 2 },	{ "411", 2, 4, 1 },	 { "422", 2, 2, 1 },
	{ "444", 2, 1, 1 },	{ "444alpha", 3, 1, 1 }, { "mono", 0, 1, 1 },
};

/* Reads the rest of a line into MAX_LINE bytes, without its end. */
static __must_check int y4m_read_line(FILE *file, char *line)
{
	for (size_t length = 0; length < MAX_LINE; length++) {
		int byte = getc(file);

		if (byte == EOF)
			return picture_short_read(file, "inside the header");
		line[length] = (char)(byte == '\n' ? 0 : byte);
		if (byte == '\n')
			return 0;
		if (!byte) {
			error_set(EBADMSG, "the header holds a zero byte");
			return error_remedy(REMEDY);
		}
	}
	error_set(EBADMSG, "the header is longer than %u bytes", MAX_LINE);
	return error_remedy(REMEDY);
}

/* Returns what follows the number and @end, or NULL. */
static const char *y4m_parse_number(const char *text, char end, uint32_t *number)
{
	unsigned long long value;
	char *rest;

	if (!text || !isdigit((unsigned char)*text))
		return NULL;
	value = strtoull(text, &rest, 10);
	if (value > UINT32_MAX || *rest != end)
		return NULL;
	*number = (uint32_t)value;
	return rest + 1;
}

static bool y4m_parse_ratio(const char *text, struct y4m_ratio *ratio)
{
	text = y4m_parse_number(text, ':', &ratio->numerator);
	return y4m_parse_number(text, '\0', &ratio->denominator);
}

static __must_check int y4m_parse_layout(const char *name, const struct y4m_layout **layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (!strcmp(name, layouts[i].name)) {
			*layout = &layouts[i];
			return 0;
		}
	}
	error_set(EBADMSG, "the colour space '%.32s' is not 8-bit mono, 411, 420, 422 or 444",
		  name);
	return error_remedy(REMEDY);
}

static __must_check int y4m_parse_field(const char *field, struct y4m *video,
					const struct y4m_layout **layout)
{
	const char *value = field + 1;
	const char *wanted = NULL;

	switch (*field) {
	case 'W':
		if (!y4m_parse_number(value, '\0', &video->width))
			wanted = "a width such as W640";
		break;
	case 'H':
		if (!y4m_parse_number(value, '\0', &video->height))
			wanted = "a height such as H480";
		break;
	case 'F':
		if (!y4m_parse_ratio(value, &video->rate))
			wanted = "a rate such as F25:1";
		break;
	case 'A':
		if (!y4m_parse_ratio(value, &video->aspect))
			wanted = "an aspect such as A1:1";
		break;
	case 'I':
		/* Mixed interlacing is told frame by frame, and that is not passed on. */
		if (*value == 'p' || *value == 't' || *value == 'b')
			video->interlacing = *value;
		break;
	case 'C':
		return y4m_parse_layout(value, layout);
	default:
		break;
	}
	if (!wanted)
		return 0;
	error_set(EBADMSG, "the header's field '%.32s' is not %s", field, wanted);
	return error_remedy(REMEDY);
}

static __must_check int y4m_parse_header(char *line, struct y4m *video)
{
	const struct y4m_layout *layout = &layouts[0];
	const char *field;
	int ret = 0;

	while (!ret && (field = strsep(&line, " \t\r")))
		ret = y4m_parse_field(field, video, &layout);
	if (ret)
		return ret;
	if (!video->width || !video->height) {
		error_set(EBADMSG, "the header lacks a %s above 0",
			  video->width ? "height (H)" : "width (W)");
		return error_remedy(REMEDY);
	}
	ret = canny_size_check(video->width, video->height);
	if (ret)
		return ret;
	video->chroma_size = (size_t)layout->planes * howmany(video->width, layout->x_divisor) *
			     howmany(video->height, layout->y_divisor);
	return 0;
}

int y4m_read_header(FILE *file, struct y4m *video)
{
	char line[MAX_LINE];
	size_t count = fread(line, 1, strlen(VIDEO_MAGIC), file);

	*video = (struct y4m){ .interlacing = '?' };
	if (ferror(file))
		return error_system(errno, "cannot read");
	if (!count || memcmp(line, VIDEO_MAGIC, count) != 0) {
		error_set(EBADMSG, "this is not Y4M video: it %s",
			  count ? "does not start with " VIDEO_MAGIC : "is empty");
		return error_remedy(REMEDY);
	}
	return y4m_read_line(file, line) ?: y4m_parse_header(line, video);
}

static size_t y4m_skip(FILE *file, size_t size)
{
	char scratch[64 * KIB];
	size_t done = 0, count;

	while (done < size && (count = fread(scratch, 1, MIN(size - done, sizeof(scratch)), file)))
		done += count;
	return done;
}

static __must_check int y4m_read_planes(FILE *file, const struct y4m *video, struct picture *luma)
{
	size_t frame_size = (size_t)video->width * video->height + video->chroma_size, count = 0;

	for (uint32_t y = 0; y < video->height && !feof(file) && !ferror(file);
	     y = luma->reserved_rows) {
		int ret = picture_reserve(luma, y + 1);

		if (ret)
			return ret;
		count += fread(picture_row(luma, y), 1,
			       (size_t)(luma->reserved_rows - y) * video->width, file);
	}
	count += y4m_skip(file, video->chroma_size);
	if (count != frame_size)
		return picture_short_read(file, "after %zu of the frame's %zu bytes", count,
					  frame_size);
	return 0;
}

int y4m_read_frame(FILE *file, struct y4m *video, struct picture *luma)
{
	char line[MAX_LINE];
	size_t count = fread(line, 1, strlen(FRAME_MAGIC), file);
	int ret;

	if (!count && !ferror(file))
		return 0;
	video->frames_read++;
	if (memcmp(line, FRAME_MAGIC, count) != 0) {
		error_set(EBADMSG, "it does not start with " FRAME_MAGIC);
		ret = error_remedy("check that the header's size and colour space fit the data");
	} else {
		ret = y4m_read_line(file, line) ?: y4m_read_planes(file, video, luma);
	}
	return ret ? error_context("frame %" PRIu64, video->frames_read) : 1;
}

int y4m_write_header(FILE *file, const struct y4m *video)
{
	if (fprintf(file, VIDEO_MAGIC " W%u H%u F%u:%u I%c A%u:%u Cmono XCOLORRANGE=FULL\n",
		    video->width, video->height, video->rate.numerator, video->rate.denominator,
		    video->interlacing, video->aspect.numerator, video->aspect.denominator) < 0)
		return error_system(errno, "cannot write");
	return 0;
}

int y4m_write_frame(FILE *file, const struct y4m *video, const uint8_t *luma)
{
	/* Flushed, so that a live reader does not wait for the end of a frame. */
	if (fputs(FRAME_MAGIC "\n", file) == EOF ||
	    fwrite(luma, video->width, video->height, file) != video->height || fflush(file))
		return error_system(errno, "cannot write");
	return 0;
}
