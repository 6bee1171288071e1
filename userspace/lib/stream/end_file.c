// SPDX-License-Identifier: MIT
/* A file, a pipe or a device. Each move() makes one read or write, so the ends take turns. */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/standard_fds.h"
#include "lib/stream/end.h"

struct end_file {
	struct end end;
	char *path;
	int fd;
	bool regular;
	/* A sink that was opened by its name, and is to be emptied. */
	bool replaces;
	/* The slot in hand, and how much of it has been read or written. */
	struct slot *slot;
	uint64_t position;
	/* Slots that a source may still read. */
	uint64_t wanted;
};

static struct end_file *file_of(struct end *end)
{
	return container_of(end, struct end_file, end);
}

static void file_deliver(struct end_file *file, struct slot_list *done)
{
	if (!file->position)
		return;
	file->slot->facts =
		(struct slot_facts){ .bytes = file->position, .time_ns = monotonic_ns() };
	slot_push(done, file->slot);
	file->slot = NULL;
	file->position = 0;
	file->wanted--;
}

static int file_flush(struct end *end, struct slot_list *done)
{
	file_deliver(file_of(end), done);
	return 0;
}

static int file_read(struct end *end, __maybe_unused struct slot_list *waiting,
		     struct slot_list *done)
{
	struct end_file *file = file_of(end);
	uint64_t slot_bytes = end->pool->slot_bytes;
	ssize_t count;

	file->slot = file->slot ?: slot_pop(&end->pool->idle);
	end->watch.fd = file->slot ? file->fd : -1;
	if (!file->slot || (!file->regular && poll(&end->watch, 1, 0) <= 0))
		return 0;
	count = read(file->fd, file->slot->data + file->position, slot_bytes - file->position);
	if (count < 0 && errno != EINTR && errno != EAGAIN)
		return error_system(errno, "cannot read '%s'", file->path);
	if (count < 0)
		return 0;
	file->position += count;
	if (!count || file->position == slot_bytes)
		file_deliver(file, done);
	return count && file->wanted ? END_MOVED : END_EXHAUSTED;
}

/* A file that ends in part of a slot would be taken for one with a short last slot. */
static int file_fail_write(struct end_file *file, int errnum)
{
	off_t whole = lseek(file->fd, 0, SEEK_CUR) - (off_t)file->position;

	if (file->regular && file->position && !ftruncate(file->fd, whole))
		lseek(file->fd, whole, SEEK_SET);
	return error_system(errnum, "cannot write '%s'", file->path);
}

static int file_write(struct end *end, struct slot_list *waiting, struct slot_list *done)
{
	struct end_file *file = file_of(end);
	ssize_t count;

	file->slot = file->slot ?: slot_pop(waiting);
	end->watch.fd = file->slot ? file->fd : -1;
	if (!file->slot)
		return 0;
	count = write(file->fd, file->slot->data + file->position,
		      file->slot->facts.bytes - file->position);
	/* After a signal the stream must look at its flags before it sleeps. */
	if (count < 0 && (errno == EAGAIN || errno == EINTR))
		return errno == EINTR ? END_MOVED : 0;
	if (count < 0 || (!count && file->slot->facts.bytes))
		return file_fail_write(file, count ? errno : ENOSPC);
	file->position += count;
	if (file->position == file->slot->facts.bytes) {
		slot_push(done, file->slot);
		file->slot = NULL;
		file->position = 0;
	}
	return END_MOVED;
}

/* Only now, so that a stream which is refused leaves the old file as it was. */
static int file_start_writing(struct end *end)
{
	struct end_file *file = file_of(end);

	if (file->replaces && ftruncate(file->fd, 0))
		return error_system(errno, "cannot write '%s'", file->path);
	return 0;
}

/* Some file systems tell of a failed write only now. */
static int file_finish(struct end *end)
{
	struct end_file *file = file_of(end);
	int ret = close(file->fd) ? error_system(errno, "cannot write '%s'", file->path) : 0;

	file->fd = -1;
	return ret;
}

static void file_close(struct end *end)
{
	struct end_file *file = file_of(end);

	fd_close(&file->fd);
	free(file->path);
	free(file);
}

static int refuse_array(const char *name)
{
	error_set(EINVAL, "'%s' is NumPy's kind of file, with a header, and a stream has raw bytes",
		  name);
	return error_remedy("use a raw file, as NumPy's tofile() writes and fromfile() reads");
}

int end_file_open(const struct end_options *options, struct end **end)
{
	static const struct end_ops source_ops = { .move = file_read,
						   .flush = file_flush,
						   .close = file_close };
	static const struct end_ops sink_ops = { .start = file_start_writing,
						 .move = file_write,
						 .finish = file_finish,
						 .close = file_close };
	bool reads = options->direction == SAFEDMA_FROM_CARD;
	const char *name = options->name;
	int given = options->fd;
	struct end_file *file;
	struct stat status;

	if (given < 0 && !fnmatch("*.np[yz]", name, FNM_CASEFOLD))
		return refuse_array(name);
	file = calloc(1, sizeof(*file));
	if (!file)
		return error_no_memory();
	if (given < 0 && !strcmp(name, "-")) {
		given = reads ? STDIN_FILENO : STDOUT_FILENO;
		name = reads ? "standard input" : "standard output";
	}
	*end = &file->end;
	file->end = (struct end){ .ops = reads ? &source_ops : &sink_ops,
				  .watch = { .fd = -1, .events = reads ? POLLIN : POLLOUT } };
	TEXT_COPY(file->end.name, name);
	file->wanted = options->limit;
	file->path = strdup(name);
	standard_fds_hold();
	file->fd = given >= 0 ? fcntl(given, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
				open(name,
				     (reads ? O_RDONLY : O_WRONLY | O_CREAT) | O_CLOEXEC | O_NOCTTY,
				     DEFFILEMODE);
	if (file->fd < 0 || fstat(file->fd, &status))
		return error_system(errno, "cannot %s '%s'", reads ? "read" : "write", name);
	if (standard_fd_is_closed(file->fd) ||
	    (given != options->fd && !standard_fd_is_original(given))) {
		error_set(EBADF, "%s is closed", name);
		return error_remedy("redirect it, or name a file");
	}
	if (S_ISDIR(status.st_mode))
		return error_system(EISDIR, "cannot read '%s'", name);
	file->regular = S_ISREG(status.st_mode);
	file->replaces = file->regular && given < 0;
	if (file->regular) {
		file->end.file_device = status.st_dev;
		file->end.file_inode = status.st_ino;
	}
	return file->path ? 0 : error_no_memory();
}
