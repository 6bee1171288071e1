// SPDX-License-Identifier: MIT
#include "daemon/system/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "common/error.h"

/* A grant takes five at once, and a probe or a worker three. */
#define HEADROOM 8

int descriptors_refuse(int errnum)
{
	struct rlimit limit = { 0 };

	if (errnum == ENFILE) {
		error_set(ENFILE, "the daemon has met the system's limit on open files");
		return error_remedy("raise the sysctl fs.file-max");
	}
	getrlimit(RLIMIT_NOFILE, &limit);
	error_set(EMFILE, "the daemon has reached its limit of %ju open files",
		  (uintmax_t)limit.rlim_cur);
	error_remedy(
		"raise its hard limit (ulimit -n, or the service's LimitNOFILE=), or wait for other clients to end");
	return error_figures(0, 0, limit.rlim_cur);
}

int descriptors_check(void)
{
	int copies[HEADROOM], count = 0, errnum;

	while (count < HEADROOM && (copies[count] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0)
		count++;
	errnum = count < HEADROOM ? errno : 0;
	while (count)
		close(copies[--count]);
	return errnum ? descriptors_refuse(errnum) : 0;
}
