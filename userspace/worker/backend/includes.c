// SPDX-License-Identifier: MIT
/*
 * Neither NVRTC nor OpenCL tells which headers it read, and a hit in the cache must not run a
 * compiler anyway. So the text is scanned, erring on one side only: every name that might be
 * included counts, with every file that the name might mean. Too much costs a needless compile; too
 * little would run stale code.
 */
#include "worker/backend/includes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILES 4096
#define MAX_USES (16 * MAX_FILES)
#define MAX_FILE_SIZE (64 * MIB)

struct scan {
	const struct backend_build *build;
	struct includes *found;
	/* Of the next file found for the name at hand. */
	size_t rank;
	/* Takes each name. @folder is that of the header which has it; NULL in the source itself. */
	int (*take)(struct scan *scan, const char *folder, const char *name, bool quoted);
};

struct folder {
	char path[PATH_MAX];
};

size_t includes_mark_length(const char *text, size_t size)
{
	return size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
}

static struct folder folder_of(const char *path)
{
	struct folder folder;

	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it lets an error be 0. */
	snprintf(folder.path, sizeof(folder.path), "%.*s", (int)(basename(path) - path), path);
	return folder;
}

static int file_read(struct include_file *file, size_t size)
{
	int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t got = -1;
	int ret = 0;

	file->text = fd < 0 ? NULL : calloc(1, size + 2);
	if (file->text)
		got = read(fd, file->text, size + 1);
	if (got < 0)
		ret = error_system(errno, "cannot read header %s", file->path);
	else if ((size_t)got != size)
		ret = error_set(EAGAIN, "header %s is changing", file->path);
	else
		file->size = size;
	fd_close(&fd);
	return ret;
}

/* Returns its index. */
static int file_add(struct includes *found, const char *path, const struct stat *status)
{
	struct include_identity identity = { status->st_dev, status->st_ino, 0 };
	struct include_file *file = &found->files[found->file_count];
	struct stat folder;

	if (!stat(folder_of(path).path, &folder))
		identity.folder_inode = folder.st_ino;
	for (size_t i = 0; i < found->file_count; i++)
		if (!memcmp(&found->files[i].identity, &identity, sizeof(identity)))
			return (int)i;
	*file = (struct include_file){ .identity = identity, .path = strdup(path) };
	if (!file->path)
		return error_no_memory();
	found->file_count++;
	return file_read(file, status->st_size) ?: (int)(file - found->files);
}

static int scan_candidate(struct scan *scan, const char *folder, const char *name)
{
	struct includes *found = scan->found;
	char path[PATH_MAX];
	struct stat status;
	int file;

	if (snprintf(path, sizeof(path), "%s/%s", *name == '/' ? "" : folder, name) >= PATH_MAX ||
	    stat(path, &status) || S_ISDIR(status.st_mode))
		return 0;
	if (!S_ISREG(status.st_mode))
		return error_set(EINVAL, "header %s is not an ordinary file", name);
	if ((uint64_t)status.st_size > MAX_FILE_SIZE)
		return error_set(EFBIG, "header %s is over %d MiB", name,
				 (int)(MAX_FILE_SIZE / MIB));
	if (found->file_count == MAX_FILES || found->use_count == MAX_USES)
		return error_set(E2BIG, "it includes too many headers");
	/* Most sources include nothing, and need no lists. */
	found->files = found->files ?: calloc(MAX_FILES, sizeof(*found->files));
	found->uses = found->uses ?: calloc(MAX_USES, sizeof(*found->uses));
	if (!found->files || !found->uses)
		return error_no_memory();
	file = file_add(found, path, &status);
	if (file < 0)
		return file;
	found->uses[found->use_count] = (struct include_use){ strdup(name), file, scan->rank++ };
	return found->uses[found->use_count++].name ? 0 : error_no_memory();
}

static int scan_name(struct scan *scan, const char *folder, const char *name, bool quoted)
{
	int ret;

	scan->rank = 0;
	ret = *name == '/' || (quoted && folder) ? scan_candidate(scan, folder, name) : 0;
	for (size_t i = 0; !ret && i < scan->build->include_folder_count; i++)
		ret = scan_candidate(scan, scan->build->include_folders[i], name);
	return ret;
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
	line = skip_blanks(line + includes_mark_length(line, word - line));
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
		ret = scan->take(scan, folder, name, *operand == '"');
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

int includes_collect(struct includes *includes, const struct backend_build *build,
		     const char *source, size_t size)
{
	struct scan scan = { .build = build, .found = includes, .take = scan_name };
	int ret;

	*includes = (struct includes){ 0 };
	ret = scan_text(&scan, NULL, source, size);
	for (size_t i = 0; !ret && i < includes->file_count; i++) {
		const struct include_file *file = &includes->files[i];

		ret = scan_text(&scan, folder_of(file->path).path, file->text, file->size);
	}
	return ret;
}

static bool folder_has(const char *folder, const char *name)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX &&
	       !access(path, F_OK);
}

static int scan_rivals(struct scan *scan, const char *folder, const char *name, bool quoted)
{
	const struct backend_build *build = scan->build;

	for (size_t i = 0; quoted && i < build->include_folder_count; i++) {
		if (build->include_folders[i] != folder && folder_has(folder, name) &&
		    folder_has(build->include_folders[i], name))
			return 1;
	}
	return 0;
}

bool includes_own_folder_is_rivalled(const struct backend_build *build,
				     const struct backend_form *source)
{
	struct scan scan = { .build = build, .take = scan_rivals };

	return scan_text(&scan, source->folder, source->data, source->size);
}

bool includes_folders_have(const struct backend_build *build, const char *name)
{
	for (size_t i = 0; i < build->include_folder_count; i++) {
		if (folder_has(build->include_folders[i], name))
			return true;
	}
	return false;
}

void includes_free(struct includes *includes)
{
	for (size_t i = 0; i < includes->file_count; i++) {
		free(includes->files[i].path);
		free(includes->files[i].text);
	}
	for (size_t i = 0; i < includes->use_count; i++)
		free(includes->uses[i].name);
	free(includes->files);
	free(includes->uses);
}
