// SPDX-License-Identifier: MIT
/*
 * Neither NVRTC nor OpenCL tells which headers it read, and a hit must not run a compiler anyway.
 * So the text is scanned, erring on one side only: every name that might be included counts, with
 * every file that the name might mean. Too much costs a needless compile; too little would run
 * stale code.
 */
#include "worker/backend/key.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_HEADERS 4096
#define MAX_HEADER_SIZE (64 * MIB)

/* The folder counts too: a file linked into two of them includes different neighbours in each. */
struct identity {
	uint64_t device;
	uint64_t inode;
	uint64_t folder_inode;
};

struct header {
	char *path;
	struct identity identity;
};

struct scan {
	SHA2_CTX digest;
	const struct backend_build *build;
	/* In the order found, which is also the order in which they are scanned. */
	struct header *headers;
	size_t count;
};

/* The length keeps neighbouring parts from running into each other. */
static void digest_add(SHA2_CTX *digest, const void *data, size_t size)
{
	uint64_t length = size;

	SHA256Update(digest, (const uint8_t *)&length, sizeof(length));
	SHA256Update(digest, data, size);
}

static void digest_add_text(SHA2_CTX *digest, const char *text)
{
	digest_add(digest, text, strlen(text));
}

/* Version numbers miss a patch release; the library's file does not. */
static void digest_add_library(SHA2_CTX *digest, const void *address)
{
	struct stat status = { 0 };
	int64_t identity[2] = { 0 };
	Dl_info library;

	if (address && dladdr(address, &library) && !stat(library.dli_fname, &status)) {
		identity[0] = status.st_size;
		identity[1] = status.st_mtime;
	}
	digest_add(digest, identity, sizeof(identity));
}

static struct identity identity_of(const char *path, const struct stat *status)
{
	struct stat folder = { 0 };
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s", path);
	stat(dirname(copy), &folder);
	return (struct identity){ status->st_dev, status->st_ino, folder.st_ino };
}

static int scan_candidate(struct scan *scan, const char *folder, const char *name)
{
	char path[PATH_MAX];
	struct stat status;
	struct identity identity;
	uint64_t index = 0;

	if (snprintf(path, sizeof(path), "%s/%s", *name == '/' ? "" : folder, name) >= PATH_MAX ||
	    stat(path, &status) || S_ISDIR(status.st_mode))
		return 0;
	if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > MAX_HEADER_SIZE)
		return error_set(EINVAL, "header %s is not an ordinary file", name);
	identity = identity_of(path, &status);
	while (index < scan->count &&
	       memcmp(&scan->headers[index].identity, &identity, sizeof(identity)) != 0)
		index++;
	digest_add(&scan->digest, &index, sizeof(index));
	if (index < scan->count)
		return 0;
	if (index == MAX_HEADERS)
		return error_set(E2BIG, "it includes more than %d headers", MAX_HEADERS);
	scan->headers[scan->count++] = (struct header){ strdup(path), identity };
	return scan->headers[index].path ? 0 : error_no_memory();
}

static int scan_name(struct scan *scan, const char *folder, const char *name)
{
	int ret;

	digest_add_text(&scan->digest, name);
	ret = scan_candidate(scan, folder, name);
	for (size_t i = 0; !ret && i < scan->build->include_folder_count; i++)
		ret = scan_candidate(scan, scan->build->include_folders[i], name);
	/* Compilers differ on whether they look in the current folder. */
	return ret ?: scan_candidate(scan, ".", name);
}

static const char *skip_blanks(const char *text)
{
	for (;;) {
		const char *end;

		text += strspn(text, " \t\f\v(");
		end = strncmp(text, "/*", 2) == 0 ? strstr(text + 2, "*/") : NULL;
		if (!end)
			return text;
		text = end + 2;
	}
}

/* Whether the "include" at @word is the preprocessor's, as opposed to a word of a comment. */
static bool is_directive(const char *text, const char *word)
{
	const char *line = word;

	if (word - text >= 6 && !strncmp(word - 6, "__has_", 6))
		return word[strcspn(word, "()\n")] == '(';
	while (line > text && line[-1] != '\n')
		line--;
	line = skip_blanks(line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
	return *line == '#' && skip_blanks(line + 1) == word;
}

static int scan_includes(struct scan *scan, const char *folder, const char *text)
{
	for (const char *word = text; (word = strstr(word, "include")); word++) {
		const char *operand = word + strlen("include");
		char name[PATH_MAX];
		size_t length;
		int ret;

		operand = skip_blanks(operand + (strncmp(operand, "_next", 5) == 0 ? 5 : 0));
		if (*operand != '"' && *operand != '<') {
			if (is_directive(text, word))
				return error_set(ENOTSUP, "a macro names one of its headers");
			continue;
		}
		length = strcspn(operand + 1, *operand == '"' ? "\"\n" : ">\n");
		snprintf(name, sizeof(name), "%.*s", (int)MIN(length, sizeof(name) - 1),
			 operand + 1);
		ret = scan_name(scan, folder, name);
		if (ret)
			return ret;
	}
	return 0;
}

/* Joins continued lines, as the preprocessor does first. */
static int scan_text(struct scan *scan, const char *folder, const char *data, size_t size)
{
	char *text = malloc(size + 1);
	size_t length = 0;
	int ret;

	if (!text)
		return error_no_memory();
	digest_add(&scan->digest, data, size);
	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\r' && i + 1 < size && data[i + 1] == '\n')
			continue;
		if (data[i] == '\n' && length && text[length - 1] == '\\')
			length--;
		else
			text[length++] = data[i] ?: ' ';
	}
	text[length] = '\0';
	ret = scan_includes(scan, folder, text);
	free(text);
	return ret;
}

static int scan_header(struct scan *scan, char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	char *data = NULL;
	ssize_t size = -1;
	int ret;

	if (fd >= 0 && !fstat(fd, &status) && (data = malloc(status.st_size + 1)))
		size = read(fd, data, status.st_size + 1);
	if (size < 0)
		ret = error_system(errno, "cannot read header %s", path);
	else if (size != status.st_size)
		ret = error_set(EAGAIN, "header %s is changing", path);
	else
		ret = scan_text(scan, dirname(path), data, size);
	free(data);
	if (fd >= 0)
		close(fd);
	return ret;
}

static int scan_source(struct scan *scan, const char *data, size_t size)
{
	int ret;

	digest_add(&scan->digest, &scan->build->define_count, sizeof(scan->build->define_count));
	for (size_t i = 0; i < scan->build->define_count; i++)
		digest_add_text(&scan->digest, scan->build->defines[i]);
	scan->headers = calloc(MAX_HEADERS, sizeof(*scan->headers));
	if (!scan->headers)
		return error_no_memory();
	ret = scan_text(scan, ".", data, size);
	for (size_t i = 0; i < scan->count; i++) {
		ret = ret ?: scan_header(scan, scan->headers[i].path);
		free(scan->headers[i].path);
	}
	free(scan->headers);
	return ret;
}

int cache_key_make(struct cache_key *key, const struct cache_key_input *input)
{
	const struct backend_device_info *device = input->device;
	struct scan scan = { .build = input->source_build };
	int ret = 0;

	SHA256Init(&scan.digest);
	/* Our own version stands for the options that the back ends add. */
	digest_add_text(&scan.digest, SAFEDMA_VERSION);
	digest_add_text(&scan.digest, device->platform);
	digest_add_text(&scan.digest, device->name);
	digest_add_text(&scan.digest, device->driver_version);
	digest_add_text(&scan.digest, input->source_build ? device->compiler : "");
	digest_add(&scan.digest, &device->architecture, sizeof(device->architecture));
	digest_add_library(&scan.digest, input->driver);
	digest_add_library(&scan.digest, input->compiler);
	if (input->source_build)
		ret = scan_source(&scan, input->data, input->size);
	else
		digest_add(&scan.digest, input->data, input->size);
	SHA256Final(key->bytes, &scan.digest);
	return ret;
}

void cache_key_format(const struct cache_key *key, char text[CACHE_KEY_TEXT_SIZE])
{
	for (size_t i = 0; i < sizeof(key->bytes); i++)
		snprintf(text + 2 * i, 3, "%02x", key->bytes[i]);
}
