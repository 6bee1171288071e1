// SPDX-License-Identifier: MIT
#include "protocol/memfd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/error.h"
#include "common/standard_fds.h"
#include "common/team.h"

#define FIXED_SIZE_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define POPULATE_STEP (8 * MIB)

/* To the kernel shared memory is a file, and passing the limit on those would raise SIGXFSZ. */
static int memfd_open(const char *name, uint64_t size, int *fd)
{
	struct rlimit limit;

	*fd = -1;
	if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur) {
		error_set(EFBIG,
			  "%s cannot make %" PRIu64
			  " bytes of shared memory, since its limit on a file's size is %ju bytes",
			  program_invocation_short_name, size, (uintmax_t)limit.rlim_cur);
		error_remedy("raise that limit (ulimit -f, or a service's LimitFSIZE=)");
		return error_figures(0, size, limit.rlim_cur);
	}
	standard_fds_hold();
	*fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	return *fd < 0 ? error_system(errno, "cannot make shared memory") : 0;
}

static int memfd_seal(int *fd, int seals, bool filled, uint64_t size)
{
	int ret;

	if (filled && !fcntl(*fd, F_ADD_SEALS, seals))
		return 0;
	ret = error_system(errno, "cannot make %" PRIu64 " bytes of shared memory", size);
	fd_close(fd);
	return ret;
}

int memfd_new_shared(const char *name, uint64_t size, int *fd)
{
	return memfd_open(name, size, fd) ?:
		       memfd_seal(fd, FIXED_SIZE_SEALS, !ftruncate(*fd, (off_t)size), size);
}

static bool write_whole(int fd, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));

		if (written < 0)
			return false;
		bytes += written;
		size -= written;
	}
	return true;
}

int memfd_from_bytes(const void *bytes, size_t size, int *fd)
{
	return memfd_open("safedma-message", size, fd) ?:
		       memfd_seal(fd, FIXED_SIZE_SEALS | F_SEAL_WRITE,
				  write_whole(*fd, bytes, size), size);
}

int memfd_map(struct memfd_map *map, int fd, enum memfd_use use)
{
	bool frozen = use == MEMFD_FROZEN;
	int wanted = F_SEAL_SHRINK | (frozen ? F_SEAL_WRITE : 0);
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat status;
	void *data;

	/* On hugetlbfs a punched hole may find no page to refill it, whatever the seals. */
	if (seals < 0 || fstatfs(fd, &system) || system.f_type != TMPFS_MAGIC ||
	    (seals & wanted) != wanted) {
		error_set(EBADF, "the descriptor is not a memfd sealed against %s",
			  frozen ? "shrinking and writing" : "shrinking");
		return error_remedy("let libsafedma make the memory");
	}
	if (fstat(fd, &status))
		return error_system(errno, "cannot learn the size of shared memory");
	data = mmap(NULL, status.st_size, frozen ? PROT_READ : PROT_READ | PROT_WRITE,
		    frozen ? MAP_PRIVATE : MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		return error_system(errno, "cannot map %jd bytes of shared memory",
				    (intmax_t)status.st_size);
	*map = (struct memfd_map){ data, status.st_size };
	return 0;
}

void memfd_unmap(struct memfd_map *map)
{
	if (map->data)
		munmap(map->data, map->size);
	*map = (struct memfd_map){ 0 };
}

struct population {
	const struct memfd_map *map;
	int advice;
	_Atomic size_t next;
	_Atomic int errnum;
};

static void *populate_steps(void *context)
{
	struct population *work = context;
	size_t at;

	while (!work->errnum &&
	       (at = atomic_fetch_add(&work->next, POPULATE_STEP)) < work->map->size) {
		char *start = (char *)work->map->data + at;
		size_t size = MIN(POPULATE_STEP, work->map->size - at);

		if (!madvise(start, size, work->advice))
			continue;
		if (errno != EINVAL) {
			work->errnum = errno == EFAULT ? ENOMEM : errno;
			break;
		}
		/* Kernels before 5.14 lack that advice. */
		for (size_t i = 0; i < size; i += getpagesize())
			(void)((volatile char *)start)[i];
	}
	return NULL;
}

int memfd_populate(const struct memfd_map *map, bool allocate)
{
	/* A read maps the pages around it too, and shared memory is mapped writable either way. */
	struct population work = { .map = map,
				   .advice = allocate ? MADV_POPULATE_WRITE : MADV_POPULATE_READ };
	struct team team;

	madvise(map->data, map->size, MADV_HUGEPAGE);
	team_start(&team, map->size / (2 * POPULATE_STEP), populate_steps, &work);
	populate_steps(&work);
	team_join(&team);
	if (work.errnum)
		return error_system(work.errnum, "cannot get %zu bytes of shared memory",
				    map->size);
	return 0;
}

char *memfd_read_text(int fd)
{
	struct memfd_map map = { 0 };
	char *text;

	if (memfd_map(&map, fd, MEMFD_FROZEN) || !map.data)
		return NULL;
	text = strndup(map.data, map.size);
	memfd_unmap(&map);
	return text;
}
