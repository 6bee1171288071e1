// SPDX-License-Identifier: MIT
/*
 * The new file has no name until it is whole (O_TMPFILE), so even SIGKILL leaves nothing behind.
 * Where the file system cannot do that, it is a hidden draft, which a signal handler removes.
 */
#include "cli/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/error.h"
#include "common/memory.h"
#include "common/standard_fds.h"

#define MAX_LINKS 40
#define FD_FOLDER "/proc/self/fd"

static struct output *volatile drafts;

static void drafts_remove(int signal_number)
{
	for (const struct output *each = drafts; each; each = each->next_draft)
		unlink(each->draft);
	raise(signal_number);
}

/* A signal that is ignored, or that the command handles itself, does not end the program. */
static void drafts_guard(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM };
	const struct sigaction action = { .sa_handler = drafts_remove, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
}

static int output_error(const struct output *output, int errnum)
{
	return error_system(errnum, "cannot write '%s'", output->name);
}

/* Returns @name in the folder of @path, to free(). */
static char *path_beside(const char *path, const char *name)
{
	const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
	char *result;

	if (asprintf(&result, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) < 0)
		return NULL;
	return result;
}

static int draft_name(struct output *output)
{
	char name[64];

	snprintf(name, sizeof(name), ".safedma-%d-%" PRIx64, getpid(), monotonic_ns());
	output->draft = path_beside(output->target, name);
	if (!output->draft)
		return error_no_memory();
	output->next_draft = drafts;
	drafts = output;
	drafts_guard();
	return 0;
}

static void draft_forget(struct output *output)
{
	struct output *volatile *link = &drafts;

	while (*link != output)
		link = &(*link)->next_draft;
	*link = output->next_draft;
	free(output->draft);
	output->draft = NULL;
}

/* /dev/stdout and /dev/fd/N lead to such a link: it stands for an open file, not for a name. */
static bool link_is_descriptor(const char *path)
{
	int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct statfs system;
	bool answer;

	if (fd < 0)
		return false;
	answer = !fstatfs(fd, &system) && system.f_type == PROC_SUPER_MAGIC;
	close(fd);
	return answer;
}

/* Unlike realpath(), follows a link to a file that does not exist yet. */
static int target_resolve(struct output *output)
{
	output->target = strdup(output->name);
	for (int links = 0; output->target; links++) {
		char text[PATH_MAX], *link = output->target;
		ssize_t length = readlink(link, text, sizeof(text) - 1);
		bool descriptor;

		if (length < 0)
			return 0;
		if (links == MAX_LINKS)
			return output_error(output, ELOOP);
		text[length] = '\0';
		descriptor = link_is_descriptor(link);
		output->target = descriptor ? NULL : path_beside(link, text);
		free(link);
		if (descriptor)
			return 0;
	}
	return error_no_memory();
}

static int new_file_create(struct output *output, mode_t mode)
{
	char *folder = path_beside(output->target, ".");
	int ret;

	if (!folder)
		return error_no_memory();
	if (!access(FD_FOLDER, X_OK))
		output->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	free(folder);
	if (output->fd >= 0)
		return 0;
	ret = draft_name(output);
	if (ret)
		return ret;
	output->fd = open(output->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	if (output->fd < 0) {
		ret = output_error(output, errno);
		draft_forget(output);
	}
	return ret;
}

static int new_file_create_like(struct output *output, const struct stat *old)
{
	mode_t mode = old->st_mode & ACCESSPERMS;
	int ret;

	if (faccessat(AT_FDCWD, output->target, W_OK, AT_EACCESS))
		return output_error(output, errno);
	ret = new_file_create(output, S_IRUSR | S_IWUSR);
	if (ret)
		return ret;
	output->replaces = true;
	/* Our own group must not inherit what the old file's group was allowed. */
	if (fchown(output->fd, old->st_uid, old->st_gid) && fchown(output->fd, -1, old->st_gid))
		mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
	/* Some file systems have no modes, and say so. */
	if (fchmod(output->fd, mode) && errno != EPERM && errno != EOPNOTSUPP)
		return output_error(output, errno);
	return 0;
}

static int output_open_path(struct output *output)
{
	struct stat old;
	bool exists = !stat(output->name, &old);

	if (!exists && (errno != ENOENT || !*output->name))
		return output_error(output, errno);
	if (!exists || S_ISREG(old.st_mode)) {
		int ret = target_resolve(output);

		if (ret)
			return ret;
	}
	if (output->target)
		return exists ? new_file_create_like(output, &old) :
				new_file_create(output, DEFFILEMODE);
	output->fd = open(output->name, O_WRONLY | O_CLOEXEC | O_NOCTTY |
						(exists && S_ISREG(old.st_mode) ? O_APPEND : 0));
	return output->fd < 0 ? output_error(output, errno) : 0;
}

static int output_open_standard(struct output *output)
{
	output->name = "standard output";
	if (standard_fd_is_closed(STDOUT_FILENO)) {
		error_set(EBADF, "standard output is closed");
		return error_remedy("redirect it, or name a file");
	}
	if (isatty(STDOUT_FILENO)) {
		error_set(EINVAL, "standard output is a terminal, and the result is not text");
		return error_remedy("redirect it, or name a file");
	}
	output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return output->fd < 0 ? output_error(output, errno) : 0;
}

int output_open(struct output *output, const char *path)
{
	int ret;

	*output = (struct output){ .name = path, .fd = -1 };
	ret = strcmp(path, "-") ? output_open_path(output) : output_open_standard(output);
	if (ret)
		output_close(output);
	return ret;
}

void output_close(struct output *output)
{
	if (output->name && output->fd >= 0)
		close(output->fd);
	if (output->draft) {
		unlink(output->draft);
		draft_forget(output);
	}
	free(output->target);
	*output = (struct output){};
}

int output_reserve(struct output *output, uint64_t size)
{
	struct statfs system;

	if (output->target && !fstatfs(output->fd, &system) && system.f_type == TMPFS_MAGIC &&
	    memory_check(size, "on tmpfs, a file"))
		return error_context("cannot write '%s'", output->name);
	if (!output->target || !size ||
	    !fallocate(output->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)MIN(size, INT64_MAX)))
		return 0;
	if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG)
		return 0;
	return error_system(errno, "cannot write %" PRIu64 " bytes to '%s'", size, output->name);
}

int output_write(struct output *output, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count = write(output->fd, (const char *)data + done, length - done);

		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return output_error(output, count ? errno : ENOSPC);
		done += count;
	}
	return 0;
}

static int new_file_link(struct output *output)
{
	char path[sizeof(FD_FOLDER) + 16];
	int ret = draft_name(output);

	if (ret)
		return ret;
	snprintf(path, sizeof(path), FD_FOLDER "/%d", output->fd);
	if (linkat(AT_FDCWD, path, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW)) {
		ret = output_error(output, errno);
		draft_forget(output);
	}
	return ret;
}

/* Does all that can still run out of space. The disk is waited for only if there is data to lose. */
static int output_finish(struct output *output)
{
	int ret = 0;

	if (output->replaces && fdatasync(output->fd) && errno != EINVAL)
		return output_error(output, errno);
	if (output->target && !output->draft)
		ret = new_file_link(output);
	if (close(output->fd) && !ret)
		ret = output_error(output, errno);
	output->fd = -1;
	return ret;
}

int output_commit_all(struct output *outputs, size_t count)
{
	for (struct output *each = outputs; each < outputs + count; each++) {
		int ret = each->name ? output_finish(each) : 0;

		if (ret)
			return ret;
	}
	for (struct output *each = outputs; each < outputs + count; each++) {
		if (!each->draft)
			continue;
		if (rename(each->draft, each->target))
			return output_error(each, errno);
		draft_forget(each);
	}
	return 0;
}

int output_commit(struct output *output)
{
	return output_commit_all(output, 1);
}

int output_put_text(const char *path, const char *text)
{
	struct output output;
	int ret;

	if (!strcmp(path, "-")) {
		if (fputs(text, stdout) == EOF || fflush(stdout))
			return error_system(errno, "cannot write 'standard output'");
		return 0;
	}
	ret = output_open(&output, path);
	if (ret)
		return ret;
	ret = output_write(&output, text, strlen(text)) ?: output_commit(&output);
	output_close(&output);
	return ret;
}

static bool target_folder_stat(const struct output *output, struct stat *status)
{
	char *folder = output->target ? path_beside(output->target, ".") : NULL;
	bool found = folder && !stat(folder, status);

	free(folder);
	return found;
}

bool output_same_target(const struct output *a, const struct output *b)
{
	struct stat folder_a, folder_b;

	return target_folder_stat(a, &folder_a) && target_folder_stat(b, &folder_b) &&
	       folder_a.st_dev == folder_b.st_dev && folder_a.st_ino == folder_b.st_ino &&
	       !strcmp(basename(a->target), basename(b->target));
}
