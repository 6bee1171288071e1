// SPDX-License-Identifier: MIT
#include "cli/canny/video.h"

#include <poll.h>
#include <string.h>

#include "cli/canny/file.h"
#include "common/error.h"

int video_open(struct video *video, const char *path)
{
	struct y4m *format = &video->format;
	int ret = input_open(&video->input, path);

	ret = ret ?: canny_file_open(video->input.fd, "r", &video->file);
	if (ret)
		return ret;
	ret = y4m_read_header(video->file, format);
	ret = ret ?: picture_init(&video->first, format->width, format->height);
	ret = ret ?: y4m_read_frame(video->file, format, &video->first);
	return ret < 0 ? error_context("'%s'", video->input.name) : 0;
}

void video_close(struct video *video)
{
	picture_uninit(&video->first);
	if (video->file)
		fclose(video->file);
	input_close(&video->input);
}

bool video_is_ready(const struct video *video)
{
	return poll(&(struct pollfd){ .fd = video->input.fd, .events = POLLIN }, 1, 0) != 0;
}

int video_read(struct video *video, void *pixels)
{
	struct picture frame = { .width = video->format.width,
				 .height = video->format.height,
				 .pixels = pixels,
				 .reserved_rows = video->format.height };
	int ret;

	if (video->first.pixels) {
		memcpy(pixels, video->first.pixels, (size_t)frame.width * frame.height);
		picture_uninit(&video->first);
		return 1;
	}
	ret = y4m_read_frame(video->file, &video->format, &frame);
	return ret < 0 ? error_context("'%s'", video->input.name) : ret;
}
