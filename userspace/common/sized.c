// SPDX-License-Identifier: MIT
#include "common/sized.h"

#include <string.h>

#include "common/error.h"

#define SIZED_MAX 4096

static __must_check int sized_read_size(const void *theirs, const char *name, uint32_t *size)
{
	memcpy(size, theirs, sizeof(*size));
	if (*size >= sizeof(*size) && *size <= SIZED_MAX)
		return 0;
	error_set(EINVAL, "struct %s gives its size as %u", name, *size);
	return error_remedy("set its first field to sizeof(struct %s)", name);
}

int sized_import(void *ours, size_t our_size, const void *theirs, const char *name)
{
	const unsigned char *bytes = theirs;
	uint32_t size;
	int ret;

	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	ret = sized_read_size(theirs, name, &size);
	if (ret)
		return ret;
	for (size_t i = our_size; i < size; i++) {
		if (bytes[i]) {
			error_set(E2BIG, "struct %s sets a field that this library lacks", name);
			return error_remedy("install a newer libsafedma, or leave that field zero");
		}
	}
	memcpy(ours, theirs, MIN(our_size, size));
	return 0;
}

int sized_export(void *theirs, const void *ours, size_t our_size, const char *name)
{
	uint32_t size;
	int ret = sized_read_size(theirs, name, &size);

	if (ret)
		return ret;
	memset(theirs, 0, size);
	memcpy(theirs, ours, MIN(our_size, size));
	memcpy(theirs, &size, sizeof(size));
	return 0;
}
