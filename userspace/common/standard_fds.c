// SPDX-License-Identifier: MIT
#include "common/standard_fds.h"

#include <fcntl.h>
#include <unistd.h>

void standard_fds_hold(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		/* Not /dev/null, or /dev/stdout could be opened, and would swallow a result. */
		int holder = fcntl(fd, F_GETFD) < 0 ? open("/", O_PATH | O_CLOEXEC) : -1;

		/* Another thread was quicker. */
		if (holder > STDERR_FILENO)
			close(holder);
	}
}

bool standard_fd_is_closed(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags < 0 || flags & O_PATH;
}

bool standard_fd_is_original(int fd)
{
	return !fcntl(fd, F_GETFD);
}
