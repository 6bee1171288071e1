// SPDX-License-Identifier: MIT
#include "bench/service.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/error.h"
#include "common/spawn.h"

#define SETTLE_NS (60 * NS_PER_S)
/* Longer than the daemon waits before it starts a spare. */
#define SETTLE_STEP_US 200000

int service_start(struct service *service, bool spares)
{
	char path[PATH_MAX], folder[] = P_tmpdir "/safedma-bench-XXXXXX";
	int ret = spawn_find("bin/safedmad", path);
	pid_t parent = getpid();

	if (ret)
		return ret;
	if (!mkdtemp(folder))
		return error_system(errno, "cannot make a folder in " P_tmpdir);
	snprintf(service->socket, sizeof(service->socket), "%s/socket", folder);
	service->pid = fork();
	if (service->pid < 0)
		return error_system(errno, "cannot start %s", path);
	if (service->pid)
		return 0;
	/* It would log each worker among our results, and it must not outlive us. */
	dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
	if (!prctl(PR_SET_PDEATHSIG, SIGTERM) && getppid() == parent)
		execl(path, path, "--socket", service->socket, spares ? NULL : "--no-spares", NULL);
	_exit(EXIT_FAILURE);
}

int service_describe(struct safedma_session *session, struct safedma_status_daemon *daemon)
{
	struct safedma_status *status = NULL;
	int ret;

	*daemon = (struct safedma_status_daemon){ .size = sizeof(*daemon) };
	ret = safedma_status_get(session, &status) ?: safedma_status_get_daemon(status, daemon);
	safedma_status_free(status);
	return ret;
}

int service_open(struct service *service, struct safedma_session *session)
{
	struct safedma_status_daemon daemon;
	int ret = service_describe(session, &daemon);

	if (ret)
		return ret;
	if (daemon.flags & SAFEDMA_DAEMON_PRIVATE)
		return service_start(service, true);
	memcpy(service->socket, daemon.socket, sizeof(service->socket));
	return 0;
}

void service_close(struct service *service)
{
	if (service->pid > 0) {
		kill(service->pid, SIGTERM);
		waitpid(service->pid, NULL, 0);
	}
	if (service->pid) {
		unlink(service->socket);
		rmdir(dirname(service->socket));
	}
	*service = (struct service){};
}

static int workers_check(const struct safedma_status *status)
{
	struct safedma_status_daemon daemon = { .size = sizeof(daemon) };
	struct safedma_status_worker worker = { .size = sizeof(worker) };
	int ret = safedma_status_get_daemon(status, &daemon);

	for (size_t i = 0; !ret && i < daemon.worker_count; i++) {
		ret = safedma_status_get_worker(status, i, &worker);
		if (!ret && (worker.state == SAFEDMA_WORKER_STARTING ||
			     worker.state == SAFEDMA_WORKER_ENDING))
			ret = error_set(EBUSY, "the daemon keeps starting or ending workers");
	}
	return ret;
}

int service_connect(const char *socket, struct safedma_session **session)
{
	const struct safedma_connect_options options = { .size = sizeof(options),
							 .socket = socket };

	return safedma_connect(&options, session);
}

static int calm_check(const struct service *service)
{
	struct safedma_session *session = NULL;
	struct safedma_status *status = NULL;
	int ret = service_connect(service->socket, &session);

	if (!ret)
		ret = safedma_status_get(session, &status) ?: workers_check(status);
	safedma_status_free(status);
	safedma_disconnect(session);
	return ret;
}

int service_settle(const struct service *service)
{
	uint64_t deadline = monotonic_ns() + SETTLE_NS;
	int ret;

	do {
		usleep(SETTLE_STEP_US);
		ret = calm_check(service);
	} while (ret && monotonic_ns() < deadline);
	return ret;
}
