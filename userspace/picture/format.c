// SPDX-License-Identifier: MIT
#include "picture/format.h"

#include <string.h>

#include "common/error.h"
#include "picture/png_file.h"
#include "picture/pnm.h"

#define MAGIC_SIZE 2

static const struct {
	char magic[MAGIC_SIZE + 1];
	const char *name;
} foreign_formats[] = {
	{ "\xff\xd8", "JPEG" }, { "GI", "GIF" }, { "BM", "BMP" }, { "II", "TIFF" },
	{ "MM", "TIFF" },	{ "P1", "PBM" }, { "P4", "PBM" }, { "P7", "PAM" },
};

static int format_refuse(const char *magic)
{
	if (!memcmp(magic, "YU", MAGIC_SIZE)) {
		error_set(EBADMSG, "this looks like Y4M video, not a picture");
		return error_remedy("use 'safedma stream canny'");
	}
	if (!memcmp(magic, "\xff\xfe", MAGIC_SIZE) || !memcmp(magic, "\xfe\xff", MAGIC_SIZE)) {
		error_set(EBADMSG, "this looks like UTF-16 text, not a PNG, PGM or PPM picture");
		return error_remedy("save a text PGM or PPM as ASCII or UTF-8");
	}
	error_set(EBADMSG, "this is not a PNG, PGM or PPM picture");
	for (size_t i = 0; i < ARRAY_SIZE(foreign_formats); i++) {
		if (!memcmp(magic, foreign_formats[i].magic, MAGIC_SIZE))
			error_set(EBADMSG, "this looks like %s, not a PNG, PGM or PPM picture",
				  foreign_formats[i].name);
	}
	return error_remedy("convert it, for example with: ffmpeg -i FILE picture.png");
}

static __must_check int format_read_magic(FILE *file, char *magic)
{
	size_t count = fread(magic, 1, MAGIC_SIZE, file);

	/* Editors put a byte order mark before a text picture. */
	if (count == MAGIC_SIZE && !memcmp(magic, "\xef\xbb", MAGIC_SIZE) && getc(file) == 0xbf)
		count = fread(magic, 1, MAGIC_SIZE, file);
	if (count == MAGIC_SIZE)
		return 0;
	if (count || ferror(file))
		return picture_short_read(file, "after one byte");
	error_set(EBADMSG, "the file is empty");
	return error_remedy("give a PNG, PGM or PPM picture");
}

int format_read(FILE *file, struct picture *picture)
{
	char magic[MAGIC_SIZE];
	int ret;

	*picture = (struct picture){ 0 };
	ret = format_read_magic(file, magic);
	if (ret)
		return ret;
	if (!memcmp(magic, "\x89P", MAGIC_SIZE))
		ret = png_file_read(file, MAGIC_SIZE, picture);
	else if (magic[0] == 'P' && pnm_kind_is_known(magic[1]))
		ret = pnm_read(file, magic[1], picture);
	else
		ret = format_refuse(magic);
	if (ret)
		picture_uninit(picture);
	return ret;
}

format_writer *format_writer_for(const char *name)
{
	const char *extension = strrchr(basename(name), '.');

	if (!extension || !strcasecmp(extension, ".pgm"))
		return pnm_write;
	return strcasecmp(extension, ".png") ? NULL : png_file_write;
}

bool format_is_not_y4m(const char *name)
{
	static const char *const others[] = {
		".264",	 ".avi",  ".bmp",  ".flv",  ".gif",   ".h264", ".h265", ".hevc",
		".ivf",	 ".jpeg", ".jpg",  ".m4v",  ".mjpeg", ".mkv",  ".mov",	".mp4",
		".mpeg", ".mpg",  ".npy",  ".ogv",  ".pgm",   ".png",  ".ppm",	".tif",
		".tiff", ".ts",	  ".webm", ".webp", ".wmv",
	};
	const char *extension = strrchr(basename(name), '.');

	for (size_t i = 0; extension && i < ARRAY_SIZE(others); i++) {
		if (!strcasecmp(extension, others[i]))
			return true;
	}
	return false;
}
