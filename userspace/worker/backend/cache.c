// SPDX-License-Identifier: MIT
/*
 * Workers share a cache without locks. An entry appears by rename, so it is whole or absent, and
 * its checksum catches what a crash or the disk did to it since.
 */
#include "worker/backend/cache.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define CACHE_MAGIC "SAFEDMAC"
#define CACHE_VERSION 1
#define MAX_ENTRY_SIZE GIB
#define BLOCK_SIZE 4096

/* Little-endian. The binary and then the log follow. */
struct cache_header {
	char magic[8];
	uint32_t version;
	uint32_t log_size;
	uint64_t binary_size;
	struct cache_key key;
	/* Of the binary and the log. */
	uint8_t checksum[SHA256_DIGEST_LENGTH];
};
_Static_assert(sizeof(struct cache_header) == 88, "the layout is stored on disk");

struct cache_file {
	char name[CACHE_KEY_TEXT_SIZE + 16];
	uint64_t size;
	struct timespec used;
};

void cache_entry_clear(struct cache_entry *entry)
{
	free(entry->binary);
	free(entry->log);
	*entry = (struct cache_entry){ 0 };
}

static bool is_private(const struct stat *status)
{
	return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int folder_make(const char *path)
{
	char part[PATH_MAX];

	for (size_t end = 1; end < sizeof(part) && path[end - 1]; end++) {
		if (path[end] && path[end] != '/')
			continue;
		memcpy(part, path, end);
		part[end] = '\0';
		if (access(part, F_OK) && mkdir(part, 0700) && errno != EEXIST)
			return error_system(errno, "cannot make %s", part);
	}
	return 0;
}

int cache_folder_open(const char *path)
{
	int ret = access(path, F_OK) ? folder_make(path) : 0;
	struct stat status;
	int folder;

	if (ret)
		return ret;
	folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return error_system(errno, "cannot open %s", path);
	if (!fstat(folder, &status) && is_private(&status))
		return folder;
	close(folder);
	return error_set(EPERM, "another user can write to %s", path);
}

static struct cache_header header_make(const struct cache_key *key, const struct cache_entry *entry)
{
	const char *log = entry->log ?: "";
	struct cache_header header = {
		.magic = CACHE_MAGIC,
		.version = htole32(CACHE_VERSION),
		.log_size = htole32(strlen(log)),
		.binary_size = htole64(entry->size),
		.key = *key,
	};
	SHA2_CTX digest;

	SHA256Init(&digest);
	SHA256Update(&digest, entry->binary, entry->size);
	SHA256Update(&digest, (const uint8_t *)log, strlen(log));
	SHA256Final(header.checksum, &digest);
	return header;
}

static bool entry_read(int fd, const struct cache_key *key, struct cache_entry *entry)
{
	struct cache_header header, expected;
	struct iovec parts[2];
	struct stat status;
	size_t log_size;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !is_private(&status) ||
	    (uint64_t)status.st_size > MAX_ENTRY_SIZE ||
	    read(fd, &header, sizeof(header)) != sizeof(header) ||
	    le64toh(header.binary_size) > MAX_ENTRY_SIZE)
		return false;
	entry->size = le64toh(header.binary_size);
	log_size = le32toh(header.log_size);
	if (sizeof(header) + (uint64_t)entry->size + log_size != (uint64_t)status.st_size)
		return false;
	/* A binary may be text, which its reader expects to end in a NUL. */
	entry->binary = calloc(1, entry->size + 1);
	entry->log = calloc(1, log_size + 1);
	parts[0] = (struct iovec){ entry->binary, entry->size };
	parts[1] = (struct iovec){ entry->log, log_size };
	if (!entry->binary || !entry->log ||
	    readv(fd, parts, 2) != (ssize_t)(entry->size + log_size))
		return false;
	expected = header_make(key, entry);
	return !memcmp(&header, &expected, sizeof(header));
}

int cache_read(int folder, const struct cache_key *key, struct cache_entry *entry)
{
	char name[CACHE_KEY_TEXT_SIZE];
	bool whole;
	int fd;

	*entry = (struct cache_entry){ 0 };
	cache_key_format(key, name);
	fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return errno == ENOENT ? -ENOENT : -EBADMSG;
	whole = entry_read(fd, key, entry);
	if (whole)
		futimens(fd, NULL);
	else
		cache_entry_clear(entry);
	close(fd);
	return whole ? 0 : -EBADMSG;
}

/* An entry, or what a killed writer left of one. Nothing else in the folder is ours to remove. */
static int is_ours(const struct dirent *file)
{
	size_t digits = strspn(file->d_name, "0123456789abcdef");

	return digits == CACHE_KEY_TEXT_SIZE - 1 &&
	       strlen(file->d_name) < sizeof(((struct cache_file *)NULL)->name) &&
	       (!file->d_name[digits] || !strncmp(file->d_name + digits, ".new", 4));
}

static int newest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct cache_file *)left)->used;
	const struct timespec *b = &((const struct cache_file *)right)->used;

	if (a->tv_sec != b->tv_sec)
		return a->tv_sec < b->tv_sec ? 1 : -1;
	return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

static void cache_trim(int folder, uint64_t limit)
{
	struct dirent **names;
	int count = scandirat(folder, ".", &names, is_ours, NULL);
	struct cache_file *files;
	uint64_t total = 0;
	size_t found = 0;

	if (count < 0)
		return;
	files = calloc(count + 1, sizeof(*files));
	for (int i = 0; i < count; i++) {
		struct stat status;

		if (files && !fstatat(folder, names[i]->d_name, &status, AT_SYMLINK_NOFOLLOW)) {
			memcpy(files[found].name, names[i]->d_name, strlen(names[i]->d_name));
			files[found].size = roundup(status.st_size, BLOCK_SIZE);
			files[found++].used = status.st_mtim;
		}
		free(names[i]);
	}
	free(names);
	if (found)
		qsort(files, found, sizeof(*files), newest_first);
	for (size_t i = 0; i < found; i++) {
		total += files[i].size;
		if (total > limit)
			unlinkat(folder, files[i].name, 0);
	}
	free(files);
}

/* Returns an errno. */
static int entry_write(int folder, const char *name, const struct iovec parts[3], size_t size)
{
	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t written;
	int errnum;

	if (fd < 0)
		return errno;
	written = writev(fd, parts, 3);
	errnum = written < 0 ? errno : (size_t)written < size ? ENOSPC : 0;
	return close(fd) && !errnum ? errno : errnum;
}

int cache_write(int folder, const struct cache_key *key, const struct cache_entry *entry,
		uint64_t limit)
{
	struct cache_header header = header_make(key, entry);
	const struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ entry->binary, entry->size },
		{ entry->log, le32toh(header.log_size) },
	};
	uint64_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
	char name[CACHE_KEY_TEXT_SIZE], draft[sizeof(name) + 16];
	struct rlimit file_limit;
	int errnum;

	if (roundup(size, BLOCK_SIZE) > MIN(limit, MAX_ENTRY_SIZE))
		return error_set(EFBIG, "its %" PRIu64 " bytes do not fit in a cache of %" PRIu64,
				 size, limit);
	/* Writing past this limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &file_limit) && size > file_limit.rlim_cur)
		return error_system(EFBIG, "cannot write an entry");
	cache_trim(folder, limit - roundup(size, BLOCK_SIZE));
	cache_key_format(key, name);
	snprintf(draft, sizeof(draft), "%s.new%d", name, gettid());
	errnum = entry_write(folder, draft, parts, size);
	if (!errnum && renameat(folder, draft, folder, name))
		errnum = errno;
	if (!errnum)
		return 0;
	unlinkat(folder, draft, 0);
	return error_system(errnum, "cannot write an entry");
}
