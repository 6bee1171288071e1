// SPDX-License-Identifier: MIT
/*
 * PoCL trusts any file in its own cache, and crashes on one that a power cut has left short. It
 * makes a missing one again.
 */
#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <string.h>

#include "worker/opencl/opencl.h"

/* Near its start, a binary names its folder in the cache: "IF/CMAA...", in letters from A to P. */
#define BINARY_HEADER_BYTES 128
#define HASH_LETTERS "ABCDEFGHIJKLMNOP"
#define HASH_HEAD 2
#define HASH_MIN_TAIL 32
/* So that a large cache adds little to a compile. */
#define MAX_ENTRIES_CHECKED 1024

/* A linker writes the table of sections last. */
static bool library_is_whole(int fd, uint64_t size)
{
	Elf64_Ehdr elf;

	return pread(fd, &elf, sizeof(elf), 0) == sizeof(elf) &&
	       !memcmp(elf.e_ident, ELFMAG, SELFMAG) &&
	       elf.e_shoff + (uint64_t)elf.e_shnum * elf.e_shentsize <= size;
}

/* After its magic number it is a row of blocks, each with its length in its second word. */
static bool bitcode_is_whole(int fd, uint64_t size)
{
	uint64_t at = sizeof(uint32_t);
	uint32_t block[2];

	while (pread(fd, block, sizeof(block), (off_t)at) == sizeof(block))
		at += sizeof(block) + (uint64_t)block[1] * sizeof(uint32_t);
	return at == size && size > sizeof(uint32_t);
}

static void file_check(const char *path, uint64_t size)
{
	bool is_library = !strcmp(strrchr(path, '.') ?: "", ".so");
	int fd = -1;

	if (is_library || !strcmp(basename(path), "program.bc"))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && !(is_library ? library_is_whole : bitcode_is_whole)(fd, size))
		unlink(path);
	fd_close(&fd);
}

static int entry_visit(const char *path, const struct stat *status, int type,
		       __maybe_unused struct FTW *place)
{
	if (type == FTW_F)
		file_check(path, status->st_size);
	return 0;
}

static void entry_mend(const char *folder)
{
	nftw(folder, entry_visit, 4, FTW_PHYS);
}

/* Returns the length of the entry's name at the start of @text, or 0. */
static size_t entry_name_length(const char *text)
{
	size_t tail = strspn(text, HASH_LETTERS) == HASH_HEAD && text[HASH_HEAD] == '/' ?
			      strspn(text + HASH_HEAD + 1, HASH_LETTERS) :
			      0;

	return tail < HASH_MIN_TAIL ? 0 : HASH_HEAD + 1 + tail;
}

void opencl_pocl_mend_binary(const void *binary, size_t size)
{
	const char *cache = variable("POCL_CACHE_DIR");
	char header[BINARY_HEADER_BYTES + 1] = "", path[PATH_MAX];

	if (!cache || size < BINARY_HEADER_BYTES ||
	    memcmp(binary, "poclbin", strlen("poclbin")) != 0)
		return;
	memcpy(header, binary, BINARY_HEADER_BYTES);
	for (const char *at = header; at < header + BINARY_HEADER_BYTES; at++) {
		if (!entry_name_length(at))
			continue;
		snprintf(path, sizeof(path), "%s/%.*s", cache, (int)entry_name_length(at), at);
		entry_mend(path);
	}
}

/* Which entry a source belongs to shows only once PoCL has used it. */
void opencl_pocl_mend_all(void)
{
	const char *cache = variable("POCL_CACHE_DIR");
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/[A-P][A-P]/*", cache ?: "");
	if (!cache || glob(pattern, GLOB_NOSORT, NULL, &found))
		return;
	for (size_t i = 0; i < MIN(found.gl_pathc, MAX_ENTRIES_CHECKED); i++) {
		if (entry_name_length(found.gl_pathv[i] +
				      strnlen(found.gl_pathv[i], strlen(cache) + 1)))
			entry_mend(found.gl_pathv[i]);
	}
	globfree(&found);
}
