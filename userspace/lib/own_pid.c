// SPDX-License-Identifier: MIT
#include "lib/own_pid.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* A child finds it zero, however it was forked. */
static atomic_int *noted;

static void note_make(void)
{
	void *page = mmap(NULL, sizeof(*noted), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (page != MAP_FAILED && !madvise(page, sizeof(*noted), MADV_WIPEONFORK))
		noted = page;
}

pid_t own_pid(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, note_make);
	if (!noted)
		return getpid();
	if (!*noted)
		*noted = getpid();
	return *noted;
}
