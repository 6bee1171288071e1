// SPDX-License-Identifier: MIT
#include "child.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "mapped_channel.h"

#define SKIP_STATUS 77

pid_t child_fork(void)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS };
	pid_t child;

	fflush(NULL);
	child = fork();
	assert_true(child >= 0);
	if (child)
		return child;
	/* cmocka would go on to run the other tests in the child. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setvbuf(stdout, NULL, _IONBF, 0);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		signal(crashes[i], SIG_DFL);
	return 0;
}

static int child_wait(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

void child_expect_success(pid_t child)
{
	assert_int_equal(child_wait(child), 0);
}

void child_kill(pid_t child)
{
	assert_int_equal(kill(child, SIGKILL), 0);
	assert_int_equal(child_wait(child), SIGKILL);
}

void child_become(uid_t uid)
{
	const struct rlimit memlock = { DEFAULT_MEMLOCK, DEFAULT_MEMLOCK };

	assert_int_equal(guest_run("chmod a+rw /dev/safedma/c*"), 0);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &memlock), 0);
	assert_int_equal(setresgid(uid, uid, uid), 0);
	assert_int_equal(setresuid(uid, uid, uid), 0);
}

void child_skip(const char *why)
{
	printf("# %s\n", why);
	_exit(SKIP_STATUS);
}

volatile bool *child_flag_new(void)
{
	return (bool *)memory_map(-1, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
}

void child_test_run(void **state)
{
	const struct child_test *test = *state;
	pid_t child = child_fork();
	int status;

	if (!child) {
		setpgid(0, 0);
		test->run();
		_exit(0);
	}
	status = child_wait(child);
	kill(-child, SIGKILL);
	/* cmocka's message ends in mid-line when it aborts. */
	if (WIFSIGNALED(status))
		fputc('\n', stderr);
	guest_restore_parameters();
	if (!access("/sys/module/safedma_sim", F_OK)) {
		subject_sim.mend();
		assert_int_equal(sim_counter("violations"), 0);
	}
	assert_eventually(guest_pinned_pages() == 0);
	if (WIFEXITED(status) && WEXITSTATUS(status) == SKIP_STATUS)
		skip();
	assert_int_equal(status, 0);
}
