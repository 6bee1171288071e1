/* SPDX-License-Identifier: MIT */
/* Forked children that can use cmocka's assertions, and tests that run in one. */
#ifndef TESTS_CHILD_H
#define TESTS_CHILD_H

#include <signal.h>

#include "guest.h"

#define CHILD_UID 4242
#define DEFAULT_MEMLOCK (8 * MIB)

/* As fork(). In the child a failed assertion ends the child alone; it should end with _exit(). */
pid_t child_fork(void);
void child_expect_success(pid_t child);
void child_kill(pid_t child);

/* Drops every privilege, takes the default memlock limit, and opens the nodes to all first. */
void child_become(uid_t uid);

/* Ends the test as skipped. */
__attribute__((noreturn)) void child_skip(const char *why);

/* A flag that one process raises and another waits for. Make it before the fork. */
volatile bool *child_flag_new(void);

/*
 * A test that runs in a child, so that its exit closes whatever it opened. Afterwards safedma's
 * parameters are put back, sim's faults are turned off, and every pin must come back.
 */
struct child_test {
	void (*run)(void);
};

void child_test_run(void **state);
#define child_test(test)                                                \
	{                                                               \
#test, child_test_run, NULL, NULL, &(struct child_test) \
		{                                                       \
			test                                            \
		}                                                       \
	}

#endif
