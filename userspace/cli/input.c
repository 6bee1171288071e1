// SPDX-License-Identifier: MIT
#include "cli/input.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/number.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/standard_fds.h"

#define PIECE_SIZE (64 * KIB)
/* A character device that gives more is as good as endless. */
#define MAX_DEVICE_BYTES (16 * MIB)

static int standard_input_take(void)
{
	static bool taken;
	int fd;

	if (taken) {
		error_set(EINVAL, "standard input ('-') is named twice");
		return error_remedy("give a file for all inputs but one");
	}
	if (standard_fd_is_closed(STDIN_FILENO)) {
		error_set(EBADF, "standard input ('-') is closed");
		return error_remedy("redirect it, or name a file");
	}
	fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0)
		return error_system(errno, "cannot read standard input");
	taken = true;
	return fd;
}

static int input_examine(struct input *input)
{
	struct stat status;
	off_t start;

	if (fstat(input->fd, &status))
		return error_system(errno, "cannot read '%s'", input->name);
	if (S_ISDIR(status.st_mode))
		return error_system(EISDIR, "cannot read '%s'", input->name);
	/* Files under /proc claim to be empty, and stdin may have been read in part. */
	start = lseek(input->fd, 0, SEEK_CUR);
	input->sized = S_ISREG(status.st_mode) && start >= 0 && status.st_size > start;
	input->size = input->sized ? status.st_size - start : 0;
	return 0;
}

int input_open(struct input *input, const char *path)
{
	bool standard = !strcmp(path, "-");
	int fd = standard ? standard_input_take() : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int ret;

	*input = (struct input){};
	if (fd < 0)
		return standard ? fd : error_system(errno, "cannot read '%s'", path);
	input->name = standard ? "standard input" : path;
	input->fd = fd;
	ret = input_examine(input);
	if (ret)
		input_close(input);
	return ret;
}

void input_close(struct input *input)
{
	if (input->name)
		close(input->fd);
	*input = (struct input){};
}

int input_read(struct input *input, void *data, size_t length, size_t *got)
{
	for (*got = 0; *got < length;) {
		ssize_t count = read(input->fd, (char *)data + *got, length - *got);

		if (count < 0 && errno == EINTR)
			continue;
		if (count < 0)
			return error_system(errno, "cannot read '%s'", input->name);
		if (!count)
			break;
		*got += count;
		input->position += count;
	}
	return 0;
}

int input_read_exact(struct input *input, void *data, size_t length)
{
	size_t got;
	int ret = input_read(input, data, length, &got);

	if (ret || got == length)
		return ret;
	error_set(ENODATA, "'%s' ends after %" PRIu64 " bytes, %zu too early", input->name,
		  input->position, length - got);
	return error_remedy("check that the file is whole, and that nothing is still writing it");
}

/* An endless input must end in a message, and not in the OOM killer. What is read is copied again. */
static uint64_t input_drain_limit(const struct input *input, struct memory_room room)
{
	uint64_t quarter = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4;
	uint64_t limit = MIN(quarter, room.bytes / 2);
	struct stat status;

	return !fstat(input->fd, &status) && S_ISCHR(status.st_mode) ?
		       MIN(limit, MAX_DEVICE_BYTES) :
		       limit;
}

static int input_refuse_length(const struct input *input, uint64_t limit, struct memory_room room)
{
	error_set(ENOMEM, "'%s' has no known size, and goes on past %s", input->name,
		  number_format_size(limit).text);
	if (room.group_limit && limit == room.bytes / 2)
		return error_remedy(
			"give a regular file, or raise the control group's memory limit of %s",
			number_format_size(room.group_limit).text);
	return error_remedy("give a regular file");
}

static int input_drain(struct input *input, int copy, input_judge *judge)
{
	struct memory_room room = memory_room();
	uint64_t limit = input_drain_limit(input, room);
	char piece[PIECE_SIZE];
	size_t got;

	do {
		int ret = input_read(input, piece, sizeof(piece), &got);

		if (!ret && judge && input->position == sizeof(piece) && got)
			ret = judge(input->name, piece, got);
		if (ret)
			return ret;
		if (input->position > limit)
			return input_refuse_length(input, limit, room);
		errno = EFBIG;
		if (write(copy, piece, got) != (ssize_t)got)
			return error_system(errno, "cannot hold '%s' in memory", input->name);
	} while (got == sizeof(piece));
	if (lseek(copy, 0, SEEK_SET))
		return error_system(errno, "cannot read '%s'", input->name);
	return 0;
}

int input_measure_if(struct input *input, input_judge *judge)
{
	int copy, ret;

	if (input->sized)
		return 0;
	copy = memfd_create("safedma-input", MFD_CLOEXEC);
	if (copy < 0)
		return error_system(errno, "cannot hold '%s' in memory", input->name);
	ret = input_drain(input, copy, judge);
	if (ret) {
		close(copy);
		return ret;
	}
	close(input->fd);
	*input = (struct input){
		.name = input->name, .fd = copy, .sized = true, .size = input->position
	};
	return 0;
}

int input_measure(struct input *input)
{
	return input_measure_if(input, NULL);
}

static int input_read_all(struct input *input, size_t limit, char **data, size_t *size)
{
	size_t room = input->sized ? input->size + 1 : PIECE_SIZE;

	for (; MAX(input->size, *size) <= limit; room *= 2) {
		char *grown;
		size_t got;
		int ret;

		room = MIN(room - 1, limit) + 1;
		/* The caller copies it, and so needs as much again. */
		ret = memory_check(2 * room - *size, "a copy");
		if (ret)
			return error_context("'%s'", input->name);
		grown = realloc(*data, room);
		if (!grown)
			return error_no_memory();
		*data = grown;
		ret = input_read(input, grown + *size, room - *size, &got);
		if (ret)
			return ret;
		*size += got;
		if (*size < room && *size <= limit) {
			grown[*size] = '\0';
			return 0;
		}
	}
	error_set(EFBIG, "'%s' is larger than the limit of %s", input->name,
		  number_format_size(limit).text);
	return error_remedy("check that it is the right file");
}

int input_load(const char *path, size_t limit, char **data, size_t *size)
{
	struct input input;
	int ret = input_open(&input, path);

	*data = NULL;
	*size = 0;
	if (ret)
		return ret;
	ret = input_read_all(&input, limit, data, size);
	input_close(&input);
	if (ret) {
		free(*data);
		*data = NULL;
	}
	return ret;
}
