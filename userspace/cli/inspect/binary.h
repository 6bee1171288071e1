/* SPDX-License-Identifier: MIT */
/* A file that is looked at, and never run or loaded. */
#ifndef CLI_INSPECT_BINARY_H
#define CLI_INSPECT_BINARY_H

#include <sys/stat.h>

#include "image/bytes.h"
#include "image/image.h"

struct binary {
	char *path;
	struct stat status;
	struct bytes content;
	struct image_list images;
	/* The file that links it, and the next one that was found. */
	const struct binary *parent;
	struct binary *next;
};

/* Refuses a file that cannot hold images, or is cut or corrupt. */
__must_check int binary_open(const char *path, const struct binary *parent, struct binary **binary);

/* By its name. */
bool binary_is_nvidias(const struct binary *binary);

/* Whether it, or one that follows it, holds any. */
bool binary_holds_images(const struct binary *binary);

/* Closes those that follow it too. */
void binary_close(struct binary *binary);

#endif
