// SPDX-License-Identifier: MIT
#include "bench/first.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "bench/service.h"
#include "bench/tally.h"
#include "common/error.h"
#include "common/spawn.h"

/* safedma bench --first-result WAY DEVICE SOCKET */
#define CHILD_OPTION "--first-result"
enum child_word {
	WORD_OPTION = 1,
	WORD_WAY,
	WORD_DEVICE,
	WORD_SOCKET,
	WORDS
};

bool first_result_is_child(int argc, char *const *argv)
{
	return argc == WORDS && !strcmp(argv[WORD_OPTION], CHILD_OPTION);
}

static int child_engine_open(char *const *argv, struct engine **engine)
{
	const struct job_options options = { .device = argv[WORD_DEVICE] };
	struct safedma_session *session;
	int ret;

	if (!strcmp(argv[WORD_WAY], "cuda"))
		return engine_cuda_open(argv[WORD_DEVICE], engine);
	if (!strcmp(argv[WORD_WAY], "opencl"))
		return engine_opencl_open(argv[WORD_DEVICE], engine);
	ret = service_connect(argv[WORD_SOCKET], &session);
	if (ret)
		return ret;
	ret = engine_safedma_open(session, &options, engine);
	safedma_disconnect(session);
	return ret;
}

int first_result_child(char *const *argv)
{
	struct engine *engine = NULL;
	struct tally tally = {};
	int ret = child_engine_open(argv, &engine);

	if (!ret)
		ret = tally_new(&tally, engine);
	if (!ret)
		ret = tally_run(&tally, 1) ?: tally_check(&tally, 1);
	if (!ret && send(SPAWN_PARENT_FD, "", 1, MSG_NOSIGNAL) != 1)
		ret = error_system(errno, "cannot report the first result");
	tally_free(&tally);
	engine_close(engine);
	return ret == BENCH_SKIPPED ? -EOPNOTSUPP : ret;
}

struct newcomer {
	const struct service *service;
	const char *way;
	/* The device, as that way names it. */
	const char *subject;
	pid_t pid;
};

static int newcomer_prepare(void *context, bool checked __maybe_unused)
{
	const struct newcomer *newcomer = context;

	return service_settle(newcomer->service);
}

/* The child has checked its result by the time that it reports, and its exit is not timed. */
static int newcomer_work(void *context)
{
	struct newcomer *newcomer = context;
	const char *argv[] = {
		"/proc/self/exe",	   "bench", CHILD_OPTION, newcomer->way, newcomer->subject,
		newcomer->service->socket, NULL
	};
	int socket, ret = spawn_start((char *const *)argv, false, &newcomer->pid, &socket);
	char byte;

	if (ret)
		return ret;
	if (recv(socket, &byte, 1, 0) != 1) {
		waitpid(newcomer->pid, NULL, 0);
		ret = error_set(ECHILD, "the new process ended without a result");
	}
	close(socket);
	return ret;
}

static int newcomer_finish(void *context, bool checked __maybe_unused)
{
	waitpid(((struct newcomer *)context)->pid, NULL, 0);
	return 0;
}

static int first_run(struct bench *bench)
{
	const struct safedma_device_info *device = &bench->device;
	bool cuda = device->backend == SAFEDMA_BACKEND_CUDA;
	struct service service = {};
	struct newcomer ours = { &service, "safedma", device->name, 0 };
	struct newcomer peer = { &service, cuda ? "cuda" : "opencl",
				 cuda ? device->bus_address : device->model, 0 };
	const struct bench_side sides[] = {
		{ NULL, &ours, newcomer_prepare, newcomer_work, newcomer_finish },
		{ cuda ? "cuInit, context, load, launch" : "platform, context, build, launch",
		  &peer, newcomer_prepare, newcomer_work, newcomer_finish },
	};
	struct engine *engines[ENGINE_SIDES];
	/* This says whether there is a peer, and keeps the device awake for it as the daemon does. */
	int ret = engines_get(bench, engines);

	if (!ret)
		ret = service_open(&service, bench->session);
	if (!ret)
		ret = bench_compare(bench, sides, ARRAY_SIZE(sides), 1);
	service_close(&service);
	return ret;
}

static const struct bench_row first_row = {
	.name = "first-result",
	.summary = "from the start of a new process to its first result, with a daemon running",
	.unit = BENCH_MS,
	.target = 0.1,
	.needs_device = true,
	.run = first_run,
};
BENCH_REGISTER(first_row);
