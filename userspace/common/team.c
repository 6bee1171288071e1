// SPDX-License-Identifier: MIT
#include "common/team.h"

#include <sched.h>
#include <signal.h>

#include "common/error.h"

unsigned int cpu_count(void)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		return MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return CPU_COUNT(&set);
}

int thread_start(pthread_t *thread, void *(*work)(void *), void *context)
{
	sigset_t blocked, before;
	int errnum;

	/* A fault must still reach the application's handler. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	errnum = pthread_create(thread, NULL, work, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return errnum ? error_system(errnum, "cannot start a thread") : 0;
}

void team_start(struct team *team, size_t wanted, void *(*work)(void *), void *context)
{
	team->count = 0;
	if (wanted) {
		size_t cpus = cpu_count();

		wanted = MIN(MIN(wanted, TEAM_MAX), cpus - (cpus > 4 ? 2 : 1));
	}
	while (team->count < wanted && !thread_start(&team->threads[team->count], work, context))
		team->count++;
}

void team_join(struct team *team)
{
	while (team->count)
		pthread_join(team->threads[--team->count], NULL);
}
