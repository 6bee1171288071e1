// SPDX-License-Identifier: MIT
#include "page_trap.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/test.h"

int page_trap_set(void *page)
{
	struct uffdio_register watch = { .range = { (uintptr_t)page, getpagesize() },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	const int trap = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);

	assert_int_equal(ioctl(trap, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), 0);
	assert_int_equal(ioctl(trap, UFFDIO_REGISTER, &watch), 0);
	return trap;
}

bool page_trap_is_sprung(int trap)
{
	return poll(&(struct pollfd){ trap, POLLIN, 0 }, 1, 0) > 0;
}
