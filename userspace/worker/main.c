// SPDX-License-Identifier: MIT
/* Does as the supervisor says: probes a driver, opens one of its devices, serves a client. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "common/spawn.h"
#include "protocol/launch.h"
#include "worker/worker.h"

void worker_die(void)
{
	error_log(NULL);
	wire_send_error(SPAWN_PARENT_FD, 0);
	_exit(EXIT_FAILURE);
}

static int worker_set_up(struct worker *worker, const struct message_setup *setup)
{
	int ret;

	if (setup->version != PROTOCOL_VERSION) {
		protocol_error("the worker speaks version %d, and the daemon %u", PROTOCOL_VERSION,
			       setup->version);
		return error_remedy("restart the daemon");
	}
	worker->setup = *setup;
	ret = confine_self(setup);
	/* Only now, since a change of user clears it. If it comes too late, the socket is closed. */
	if (!ret && prctl(PR_SET_PDEATHSIG, SIGKILL))
		ret = error_system(errno, "cannot tie the worker's life to the daemon's");
	return ret;
}

static int worker_probe(const struct worker *worker)
{
	static const struct message done = { .type = MESSAGE_DONE };
	static struct backend_device_info devices[PROTOCOL_MAX_DEVICES];
	int count = backend_driver_probe(&worker->setup.driver, devices, ARRAY_SIZE(devices));
	int ret = MIN(count, 0);

	for (int i = 0; !ret && i < count; i++) {
		struct message found = { .type = MESSAGE_DEVICE, .device = devices[i] };

		ret = wire_send(SPAWN_PARENT_FD, &found, 0);
	}
	return ret ?: wire_send(SPAWN_PARENT_FD, &done, 0);
}

static int worker_open(struct worker *worker, uint32_t ordinal)
{
	int ret = backend_device_open(&worker->setup.driver, ordinal, &worker->device);
	struct message opened = { .type = MESSAGE_DEVICE };

	if (ret)
		return ret;
	opened.device = *backend_device_info(worker->device);
	launch_limits_init(&worker->limits, &opened.device);
	return backend_device_self_test(worker->device) ?: wire_send(SPAWN_PARENT_FD, &opened, 0);
}

/* A spare shows that it and its driver still answer. */
static int worker_wake(const struct worker *worker)
{
	const struct message opened = { .type = MESSAGE_DEVICE,
					.device = *backend_device_info(worker->device) };
	struct backend_statistics statistics;

	backend_device_statistics(worker->device, &statistics);
	return wire_send(SPAWN_PARENT_FD, &opened, 0);
}

static int worker_serve(struct worker *worker, struct message *message)
{
	int ret = shared_queues_map(message->fds[SERVE_FD_QUEUES], &worker->shared);

	if (ret)
		return ret;
	worker->client = wire_take_fd(message, SERVE_FD_CLIENT);
	wire_release(message);
	serve_client(worker);
	_exit(EXIT_SUCCESS);
}

static int worker_obey(struct worker *worker, struct message *message)
{
	if (message->type == MESSAGE_SETUP && !worker->setup.version)
		return worker_set_up(worker, &message->setup);
	if (message->type == MESSAGE_VISIBILITY && !worker->device)
		return visibility_apply(&message->visibility);
	if (message->type == MESSAGE_PROBE && worker->setup.version)
		return worker_probe(worker);
	if (message->type == MESSAGE_START && worker->setup.version && !worker->device)
		return worker_open(worker, message->number);
	if (message->type == MESSAGE_START && worker->device)
		return worker_wake(worker);
	if (message->type == MESSAGE_SERVE && worker->device)
		return worker_serve(worker, message);
	return protocol_error("a worker was sent a message of type %u out of turn", message->type);
}

int main(int argc, char **argv)
{
	static struct worker worker = { .client = -1, .wake_fd = -1, .notify_fd = -1 };
	struct message message;

	/* A compiler's children are not to inherit the socket. */
	if (argc != 1 || fcntl(SPAWN_PARENT_FD, F_SETFD, FD_CLOEXEC) ||
	    wire_receive(SPAWN_PARENT_FD, &message, 0)) {
		fprintf(stderr, "%s: only safedmad starts this program\n", argv[0]);
		return 2;
	}
	/* After an upgrade it is started by the number of a descriptor. */
	prctl(PR_SET_NAME, "safedma-worker");
	/* For what kernels print. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (!worker_obey(&worker, &message) && !wire_receive(SPAWN_PARENT_FD, &message, 0))
		;
	worker_die();
}
