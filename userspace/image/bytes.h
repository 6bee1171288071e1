/* SPDX-License-Identifier: MIT */
/* A stretch of untrusted bytes, and the checked ways to look into it. */
#ifndef IMAGE_BYTES_H
#define IMAGE_BYTES_H

#include <stdbool.h>
#include <string.h>

#include "common/util.h"

struct bytes {
	const uint8_t *data;
	size_t size;
};

static inline __must_check bool bytes_slice(struct bytes whole, uint64_t offset, uint64_t size,
					    struct bytes *part)
{
	if (offset > whole.size || size > whole.size - offset)
		return false;
	*part = (struct bytes){ whole.data + offset, size };
	return true;
}

/* What follows @offset; empty past the end. */
static inline struct bytes bytes_from(struct bytes whole, uint64_t offset)
{
	if (offset >= whole.size)
		return (struct bytes){ whole.data, 0 };
	return (struct bytes){ whole.data + offset, whole.size - offset };
}

/* Copies, since nothing here need be aligned. */
static inline __must_check bool bytes_get(struct bytes whole, uint64_t offset, void *to,
					  size_t size)
{
	struct bytes part;

	if (!bytes_slice(whole, offset, size, &part))
		return false;
	memcpy(to, part.data, size);
	return true;
}

static inline bool bytes_start_with(struct bytes whole, const char *text)
{
	return whole.size >= strlen(text) && !memcmp(whole.data, text, strlen(text));
}

/* NULL unless a terminated string lies at @offset. */
static inline const char *bytes_string(struct bytes whole, uint64_t offset)
{
	struct bytes rest = bytes_from(whole, offset);

	return rest.size && memchr(rest.data, '\0', rest.size) ? (const char *)rest.data : NULL;
}

#endif
